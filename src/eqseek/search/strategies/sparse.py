"""Writes the target, or a transform of it, as a short sum or product of small expressions."""

from __future__ import annotations

from eqseek.search.episodes import Episode, count_terms
from eqseek.search.pursuit import Pursuit
from eqseek.search.situation import Situation
from eqseek.search.strategy import Opening, Strategy

TERMS = (5, 6, 7, 9)
FITS_PER_TERM = 200  # a guess that is right needs very few
EFFORT = 1800


class Sparse(Strategy):
    SHARES = 3.5, 3, 3

    def open(self, situation: Situation) -> Opening:
        problem, rng, setting = situation.problem, situation.rng, situation.draw(shifts=False)
        guesses = Pursuit(situation.data, problem.operators).guess(
            setting.sample, setting.weights, setting.frame, situation.some_known(3), rng
        )
        terms = max([rng.choice(TERMS), *map(count_terms, guesses[:1])])
        episode = Episode.begin(situation, setting, guesses, terms, FITS_PER_TERM)
        return Opening(episode, effort=EFFORT * episode.effort**0.5)

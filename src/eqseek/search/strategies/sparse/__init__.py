"""Writes the target, or a transform of it, as a short sum or product of small expressions."""

from __future__ import annotations

from eqseek.search.context import Situation
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.sparse.pursuit import Pursuit
from eqseek.search.strategy import Opening, Strategy

TERMS = (5, 6, 7, 9)
FITS_PER_TERM = 200  # a guess that is right needs very few
# More expressions reach further, but leave time for fewer turns. So the first turns have fewer.
EXPRESSIONS, EARLY_TURNS = (3000, 5000, 5000, 8000, 16_000, 16_000), 2
EFFORT, EXPRESSION_EFFORT = 300, 0.12


class Sparse(Strategy):
    SHARES = 3.5, 3, 3

    def open(self, situation: Situation) -> Opening:
        problem, rng, setting = situation.problem, situation.rng, situation.draw(shifts=False)
        count = rng.choice(
            EXPRESSIONS[: 1 + situation.turn // EARLY_TURNS + (len(setting.frame.columns) > 2)]
        )
        guesses = Pursuit(situation.data, problem.operators, count).guess(
            setting.sample, setting.weights, setting.frame, situation.some_known(3), rng
        )
        terms = max([rng.choice(TERMS), *map(count_terms, guesses[:1])])
        episode = Episode.begin(situation, setting, guesses, terms, FITS_PER_TERM)
        return Opening(episode, effort=EFFORT + EXPRESSION_EFFORT * count * episode.effort**0.5)

"""Writes the target, or a transform of it, as a short sum or product of small expressions."""

from __future__ import annotations

from eqseek.search.context import SearchContext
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

    def open(self, context: SearchContext) -> Opening:
        problem, rng, subsample = context.problem, context.rng, context.draw(shifts=False)
        count = rng.choice(
            EXPRESSIONS[: 1 + context.turn // EARLY_TURNS + (len(subsample.frame.columns) > 2)]
        )
        guesses = Pursuit(context.data, problem.operators, count).guess(
            subsample.sample, subsample.weights, subsample.frame, context.some_known(3), rng
        )
        terms = max([rng.choice(TERMS), *map(count_terms, guesses[:1])])
        episode = Episode.begin(context, subsample, guesses, terms, FITS_PER_TERM)
        return Opening(episode, effort=EFFORT + EXPRESSION_EFFORT * count * episode.effort**0.5)

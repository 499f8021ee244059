"""Writes the target, or a transform of it, as a short sum or product of small expressions."""

from __future__ import annotations

from eqseek.search.context import ROWS, SearchContext
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.sparse.pool import Pool
from eqseek.search.strategies.sparse.pursuit import Pursuit
from eqseek.search.strategy import Opening, Sprint, Strategy

TERMS = (5, 6, 7, 9)
FITS_PER_TERM = 200  # a guess that is right needs very few
# More expressions reach further, but leave time for fewer turns. So the first turns have fewer.
EXPRESSIONS, EARLY_TURNS = (3000, 5000, 5000, 8000, 16_000, 16_000), 2  # on 64 rows
SPRINT_EXPRESSIONS = 500, 750  # for each of the first four columns: at first, and then
FORMS = 2  # that one pool serves
EFFORT, EXPRESSION_EFFORT = 130, 0.04  # of each form


class Sparse(Strategy):
    SHARES, SPRINT, EXACT_WAIT = (3.5, 3, 3), Sprint(4, 100), 250

    def open(self, context: SearchContext) -> Opening:
        problem, rng, turn = context.problem, context.rng, context.turn
        subsample = context.draw(ROWS[0] if context.is_sprint else None, shifts=False)
        (frame, sample, _), weights = subsample, subsample.weights
        if context.is_sprint:
            count = SPRINT_EXPRESSIONS[turn > 0] * min(len(frame.columns), 4)
        else:
            sizes = EXPRESSIONS[: 1 + turn // EARLY_TURNS + (len(frame.columns) > 2)]
            count = rng.choice(sizes)
        slowness = max(len(sample) / ROWS[0], 1) ** 0.5
        pool = Pool(len(sample), int(count / slowness), problem.operators)
        pursuit = Pursuit(context.data, sample, weights, frame, pool)
        guesses = pursuit.guess(context.some_known(3), FORMS, not turn, rng)
        terms = max([rng.choice(TERMS), *map(count_terms, guesses[:1])])
        episode = Episode.begin(context, subsample, guesses, terms, FITS_PER_TERM)
        return Opening(
            episode, effort=(FORMS + 0.5) * (EFFORT + EXPRESSION_EFFORT * count * slowness)
        )

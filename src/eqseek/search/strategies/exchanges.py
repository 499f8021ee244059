"""Puts a short sum of library terms in place of the most tangled part of a good formula.

A close fit is often right but for one part, where it mimics a simple function with several
constants. The rest has bent to make up for that, so its constants are left free, to first order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import total, variables
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate, gradient
from eqseek.search.context import SearchContext
from eqseek.search.strategies.reduction.separability import Cut, cut, separate
from eqseek.search.strategies.sparse.beam import orthonormal
from eqseek.search.strategies.terms.attempt import Plan, draw_vocabulary, some_parts
from eqseek.search.strategies.terms.library import Library
from eqseek.search.strategies.terms.stepwise import GREEDS, Stepwise
from eqseek.search.strategy import Opening, Strategy
from eqseek.search.subexpressions import plain_functions
from eqseek.selection.proposer import Snapshot

LEAST_ROWS = 201  # on fewer, evolution sees every row, and a wider search mostly fits chance
LEAST_SIZE, MOST_COLUMNS = 6, 3  # of a part
# Rows, terms for each column, and rounds. Noise needs many rows, and leaves only short sums.
CLEAN, NOISY = (64, 800, 5), (320, 300, 3)
CUTS, JITTER = 4, 0.3  # the cuts to choose among, and the chance in that choice
SEPARATED_SHARE, FAMILY_SHARE, PARTS_SHARE = 0.3, 0.6, 0.4
PICK_SHARE, CLOSEST = 0.6, 4  # the other turns take one of the closest formulas
IDLE_EFFORT, LIBRARY_EFFORT, ROUND_EFFORT = 150, 500, 230


class _Linearised(NamedTuple):
    """A part t fits if weights*t, with some of the free lines, is near the target."""

    weights: Array
    target: Array  # of length one
    free: Array


class Exchanges(Strategy):
    SHARES = 1.5, 2, 0
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        is_tangled = len(snapshot.pick.formula.constants) > 1
        return super().share(snapshot) * (is_tangled and len(self.problem.data) >= LEAST_ROWS)

    def open(self, context: SearchContext) -> Opening:
        rows, count, rounds = NOISY if context.is_noisy else CLEAN
        rng, sample = context.rng, context.some_rows(rows)
        tangle = _tangle(context, sample)
        if not (tangle and (posed := _linearised(tangle, context, sample))):
            return Opening(effort=IDLE_EFFORT)
        columns = tangle.part.columns
        vocabulary = draw_vocabulary(context, sample.X, columns, _plan(context, tangle))
        library = Library(
            sample.X, posed.weights, vocabulary, count * len(columns), free=posed.free
        )
        search = Stepwise(library, library.beside(posed.target), rng)
        for _ in range(rounds if len(library) else 0):
            search.advance()
        sums = dict.fromkeys(search.best(greed) for greed in (*GREEDS[1:], len(sample) / 2))
        parts = (total(own.written(library)) for own in sums if own and own.terms)
        found = (tangle.context.compose(*variables(sample.X.shape[1]), part) for part in parts)
        return Opening(None, tuple(found), LIBRARY_EFFORT + ROUND_EFFORT * rounds)


def _tangle(context: SearchContext, sample: Dataset) -> Cut | None:
    """Of a few cuts, the one whose part is longest for the columns that it reads."""
    rng, known = context.rng, context.known[-CLOSEST:]
    formula = context.pick if rng.random() < PICK_SHARE else known[rng.integers(len(known))]
    if not formula.columns:
        return None
    cuts = [cut(formula, sample.X.shape[1], rng) for _ in range(CUTS)]
    cuts = [each for each in cuts if len(each.context) > 1]
    if not cuts or rng.random() < SEPARATED_SHARE:
        separated = separate(formula, sample, context.noise.deviations(sample, sample.y), rng)
        cuts = [separated] if separated else cuts
    scores = {
        each: rng.lognormal(0, JITTER) * len(each.part) / len(each.part.columns)
        for each in cuts
        if len(each.part) >= LEAST_SIZE and 0 < len(each.part.columns) <= MOST_COLUMNS
    }
    return max(scores, key=scores.__getitem__, default=None)


def _plan(context: SearchContext, tangle: Cut) -> Plan:
    """On a clean table, the formula's functions of the same columns may be used again."""
    rng, own = context.rng, set(tangle.part.columns)
    parts = plain_functions(list(tangle)) * (not context.is_noisy and rng.random() < PARTS_SHARE)
    chosen = some_parts(context, [part for part in parts if set(part.columns) <= own])
    return Plan(tangle.part, parts=chosen, has_families=rng.random() < FAMILY_SHARE)


def _linearised(tangle: Cut, context: SearchContext, sample: Dataset) -> _Linearised | None:
    X = np.column_stack([sample.X, evaluate(tangle.part, sample.X)])
    values, slopes = differentiate(tangle.context, to_blocks(X), len(X))
    scales = np.sqrt(sample.shares) / context.noise.deviations(sample, sample.y)
    weights = gradient(tangle.context, X)[1][-1] * scales
    own = weights * X[:, -1]
    target, lines = own + scales * (sample.y - values), np.vstack([own, slopes * scales])
    size = np.linalg.norm(target)
    if not (np.isfinite(lines).all() and own.any() and 0 < size < np.inf):
        return None
    # The other constants may not stand in for the part itself, as an overall scale would.
    span = orthonormal(lines / (np.abs(lines).max(axis=1, keepdims=True) + 1e-300))
    free = np.linalg.svd((span @ own)[None] / size)[2][1:] @ span
    return _Linearised(weights / size, target / size, free)

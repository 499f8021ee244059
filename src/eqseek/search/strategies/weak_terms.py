"""Finds a term that is too weak to see on a few noisy rows, by score tests on all of them.

A small term t in any part p of the pick, as p*(1 + c*t) or p + c*t, changes it by c*t times a known
slope. So matrix products test thousands of terms in every part, and no formula has to be fitted.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import monomial, step, times, variables
from eqseek.expression.formula import FIXED, Formula
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate_all, gradient
from eqseek.search.context import SearchContext
from eqseek.search.strategies.ratios.relations import cheapest_products
from eqseek.search.strategies.sparse.beam import orthonormal
from eqseek.search.strategy import Opening, Strategy
from eqseek.selection.proposer import Snapshot
from eqseek.trees.monomials import monomial_values

ROWS, LEAST_ROWS, MOST_COLUMNS = 2000, 201, 40
CELLS = 1_200_000  # terms times rows
EXPONENTS = {0: 0.0, 1: 1.0, -1: 1.3, 2: 1.7, -2: 2.3, 3: 3.0, 4: 3.5}  # and their costs, in nats
FUNCTIONS, FUNCTION_COST = ("sin(u)", "cos(u)", "log(u)", "sqrt(u)"), 2.5
JITTER = 0.25
MOST_PLACES, OFFERED = 10, 3
LEAST_GAIN = 4.0  # nats beyond what chance gives the best of so many terms
EFFORT = 2500
# Ways to write a weak factor. They agree to first order, so the scorer must choose.
FACTORS = ("u*(1 + w*v)", "u/(1 - w*v)", "u*sqrt(1 + 2*w*v)", "u/sqrt(1 - 2*w*v)")
SUMMANDS = ("u + w*v",)


class _Place(NamedTuple):
    surround: Formula  # the pick, with a further column for the part
    part: Formula
    ways: tuple[str, ...]


class WeakTerms(Strategy):
    SHARES = 0.3, 1.5, 0
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        is_useful = len(self.problem.data) >= LEAST_ROWS and bool(snapshot.pick.formula.columns)
        return super().share(snapshot) * is_useful

    def open(self, context: SearchContext) -> Opening:
        rng, sample, pick = context.rng, context.some_rows(ROWS), context.pick
        values, slopes = differentiate(pick, to_blocks(sample.X), len(sample))
        weights = np.sqrt(sample.shares) / context.noise.deviations(sample, values)
        vectors = np.vstack([slopes, values]) * weights
        if not np.isfinite(vectors).all():
            return Opening(effort=EFFORT)
        span = orthonormal(vectors / (np.abs(vectors).max(axis=1, keepdims=True) + 1e-300))
        left = (sample.y - values) * weights
        left -= span.T @ (span @ left)
        terms, finds = _Terms(context, sample.X), []
        places = list(_places(pick, sample.X.shape[1]))
        for k in [0, 1, *(2 + rng.permutation(len(places) - 2)[: MOST_PLACES - 2])]:
            (part,) = evaluate_all([places[k].part], sample.X)
            slope = gradient(places[k].surround, np.column_stack([sample.X, part]))[1][-1]
            slope *= weights * (part if places[k].ways is FACTORS else 1)
            finds.append((*terms.test(slope, span, left), places[k]))
        finds = sorted((find for find in finds if find[0] > 0), key=lambda find: -find[0])
        columns = variables(sample.X.shape[1])
        found = (
            place.surround.compose(*columns, step(way).compose(place.part, term, times(size)))
            for _, term, size, place in finds[:OFFERED]
            for way in place.ways
        )
        operators = context.problem.operators
        return Opening(None, tuple(each for each in found if each.operators <= operators), EFFORT)


def _places(formula: Formula, width: int) -> Iterator[_Place]:
    """The whole, then each sum's terms and each function's or power's argument."""

    def within(outer: Formula, own: Formula) -> Iterator[_Place]:
        name, operands = own.split()
        for k, operand in enumerate(operands):
            if operand.columns or next(iter(operand)).role != FIXED or name in ("+", "-"):
                inner = Formula.apply(name, *operands[:k], hole, *operands[k + 1 :])
                surround = outer.compose(*variables(width), inner)
                if name not in ("*", "/", "neg"):
                    yield _Place(surround, operand, FACTORS)
                if name not in ("+", "-", "neg") and operand.columns:
                    yield _Place(surround, operand, SUMMANDS)
                yield from within(surround, operand)

    hole = Formula.variable(width)
    yield from (_Place(hole, formula, ways) for ways in (FACTORS, SUMMANDS))
    yield from within(hole, formula)


class _Terms:
    """The cheapest monomials in the columns and in a few functions of them, by their values."""

    def __init__(self, context: SearchContext, X: Array) -> None:
        rng, usable = context.rng, context.problem.columns
        columns = usable.relevant(len(usable))
        turns = context.turn * MOST_COLUMNS + np.arange(min(MOST_COLUMNS, len(columns)))
        columns = list(
            dict.fromkeys([*context.pick.columns, *np.take(columns, turns, mode="wrap")])
        )
        plain = [Formula.variable(int(j)) for j in columns]
        bent = [step(text).compose(each) for each in plain[:12] for text in FUNCTIONS]
        table = evaluate_all(bases := [*plain, *bent], X)
        prices = np.outer(rng.lognormal(0, JITTER, len(bases)), list(EXPONENTS.values()))
        prices[:, 1:] += math.log(len(columns)) / 2
        prices[len(plain) :, 1:] += FUNCTION_COST
        prices[np.ix_(~table.all(axis=1), np.array(list(EXPONENTS)) < 0)] = np.inf
        kept = np.flatnonzero(np.isfinite(table).all(axis=1))
        chosen = cheapest_products(prices[kept], CELLS // max(len(X), 600))
        self._bases, self._exponents = [bases[k] for k in kept], np.array(list(EXPONENTS))[chosen]
        lines = monomial_values(self._exponents.astype(float), table[kept].T)
        self._sizes = np.abs(lines).max(axis=1) + 1e-300
        self._lines = np.nan_to_num(lines / self._sizes[:, None], copy=False)
        self._squares = self._lines**2
        self._prices = np.log(np.arange(len(lines)) + len(columns)) + LEAST_GAIN

    def test(self, slope: Array, span: Array, left: Array) -> tuple[float, Formula, float]:
        """The best term at a place with this slope: the nats that it gains, and its coefficient."""
        unit = np.abs(slope).max()
        products = self._lines @ (np.vstack([left, span]) * (slope / unit)).T
        squares = self._squares @ (slope / unit) ** 2
        news = np.abs(squares - np.sum(products[:, 1:] ** 2, axis=1)) + 1e-10 * squares
        shares = np.minimum(products[:, 0] ** 2 / news / (left @ left), 1 - 1e-9)
        gains = np.nan_to_num(-len(left) / 2 * np.log1p(-shares)) - self._prices
        best = int(gains.argmax())
        size = products[best, 0] / news[best] / unit / self._sizes[best]
        return gains[best], monomial(self._bases, self._exponents[best].tolist()), float(size)

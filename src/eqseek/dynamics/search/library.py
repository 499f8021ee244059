"""Thousands of terms that an equation might gain, each as a column of its regression."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np

from eqseek.data.dataset import Array
from eqseek.dynamics.search.families import common_factors, own_factors
from eqseek.dynamics.search.prices import Known, Prices
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.terms import Factor, Powers, Term, times
from eqseek.kernels.evaluate import evaluate_all
from eqseek.selection.description_length import CONSTANT_COST

HIGHEST_DEGREE, MOST_MONOMIALS = 5, 130  # the degree falls as the columns grow in number
MOST_TERMS = 9000  # that have a factor. More find rarer forms, and slow every step of the search
LEFT = 1e-14  # of a column's squares: less than this outside a span is rounding


def monomials(columns: Sequence[int], degree: int) -> list[Powers]:
    """Up to a degree, from the lowest."""
    return [
        reduce(times, (((column, 1),) for column in chosen), ())
        for count in range(degree + 1)
        for chosen in combinations_with_replacement(columns, count)
    ]


class Regressors:
    """Terms, with the unit vector that the regression maps each to. Like terms are adjacent."""

    def __init__(
        self, regression: LinearProblem, powers: Sequence[Powers], factors: Sequence[Factor | None]
    ) -> None:
        self.powers, self.factors = powers, factors
        self._regression = regression
        self._monomials = evaluate_all([Term(each).formula for each in powers], regression.X)
        self._factors = evaluate_all([Term((), each).formula for each in factors], regression.X)

    def select(self, pairs: Array, costs: Array) -> Regressors:
        """Keep some pairs of a monomial and a factor, given in the order of their places."""
        values = self._monomials[pairs[:, 0]] * self._factors[pairs[:, 1]]
        vectors = values @ self._regression.matrix.T
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        usable = (lengths > 0) & (lengths + costs < math.inf)
        self.pairs, self.costs = pairs[usable], costs[usable]
        self.vectors = np.ascontiguousarray((vectors[usable] / lengths[usable, None]).T)
        skeletons = [each and each.skeleton for each in self.factors]
        forms = np.cumsum([a != b for a, b in zip(skeletons, [0, *skeletons], strict=False)])
        self.shapes = self.pairs[:, 0] * (len(forms) + 1) + forms[self.pairs[:, 1]]
        counts = np.array([len(set(each.constants)) if each else 0 for each in self.factors])
        self.inner = counts[self.pairs[:, 1]]
        self.is_plain = np.array([each is None for each in self.factors])[self.pairs[:, 1]]
        return self

    def __len__(self) -> int:
        return len(self.pairs)

    def term(self, place: int) -> Term:
        monomial, factor = self.pairs[place].tolist()
        return Term(self.powers[monomial], self.factors[factor])

    def gains(self, span: Array) -> Array:
        """The squares that each term would save. The last line of `span` is the residuals."""
        products = span @ self.vectors
        rest = 1 - np.einsum("ij,ij->j", products[:-1], products[:-1])
        return np.asarray(products[-1] ** 2 / np.maximum(rest, LEFT) * (rest > LEFT))

    def best(self, scores: Array, among: Array, count: int) -> Iterator[int]:
        """The places of the lowest scores, with one start for each shape."""
        places = np.flatnonzero(among)
        if len(places) > (most := 8 * count):
            places = places[np.argpartition(scores[places], most)[:most]]
        places = places[np.argsort(scores[places], kind="stable")]
        firsts = np.sort(np.unique(self.shapes[places], return_index=True)[1])
        return map(int, places[firsts[:count]])


class RateLibrary:
    def __init__(
        self,
        regression: LinearProblem,
        prices: Prices,
        known: Known,
        others: Sequence[Factor],
        is_rich: bool = True,
    ) -> None:
        """`others` are factors that the rest of the system has. A poor library has no family."""
        self._regression, self._prices, self._known = regression, prices, known
        X, columns = regression.X, prices.columns
        self.multipliers = monomials(columns, 3 if len(columns) == 1 else 2 - (len(columns) > 8))
        found = list(others)
        if is_rich:
            found += common_factors(
                X, columns, prices.clock if prices.time is None else prices.time
            )
            found += dict.fromkeys(own_factors(X, columns, prices.rules.functions))
        factors = [None, *(each for each in found if prices.allows(each))]
        powers = list(dict.fromkeys([*self.multipliers, *self._monomials()]))
        self.columns = self._selected(powers, factors)

    def _monomials(self) -> list[Powers]:
        X, columns, time = self._regression.X, self._prices.columns, self._prices.time
        degrees = range(2, HIGHEST_DEGREE + 1)
        fitting = [k for k in degrees if math.comb(len(columns) + k, k) <= MOST_MONOMIALS]
        found = monomials(columns, max(fitting, default=2))
        for column in columns:
            low, high = X[:, column].min(), X[:, column].max()
            exponents = [-1, -2] * bool(low > 0 or high < 0) + [0.5] * bool(low >= 0)
            bases = self.multipliers[: MOST_MONOMIALS // len(columns)]
            found += [times(base, ((column, 1),), power) for power in exponents for base in bases]
        if time is not None:
            found += [
                times(base, ((time, 1),), k) for k in (1, -1) for base in monomials(columns, 1)
            ]
        return found

    def _selected(self, powers: list[Powers], factors: list[Factor | None]) -> Regressors:
        prices, known = self._prices, self._known
        own = np.array([prices.of_monomial(each) for each in powers])
        rest = np.array([prices.of_factor(each, known) if each else 0.0 for each in factors])
        costs = own[:, None] + rest
        is_multiplier = [
            k < len(self.multipliers) or [power for _, power in each] in ([-1], [1, -1], [-1, 1])
            for k, each in enumerate(powers)
        ]
        is_fixed = np.array([not (each and each.constants) for each in factors])
        costs[len(self.multipliers) :, ~is_fixed] = costs[np.logical_not(is_multiplier), 1:] = (
            np.inf
        )
        if np.isfinite(costs).sum() > MOST_TERMS:
            costs[:, 1:][costs[:, 1:] > np.partition(costs, MOST_TERMS, None)[MOST_TERMS]] = np.inf
        pairs = np.argwhere(costs < math.inf)
        costs = costs[pairs[:, 0], pairs[:, 1]]
        seen, skeletons = {each for each, _ in known.shapes}, {each for _, each in known.shapes}
        is_seen = np.array([each in seen for each in powers])[pairs[:, 0]]
        is_seen &= np.array([Term((), f).shape[1] in skeletons for f in factors])[pairs[:, 1]]
        for place in np.flatnonzero(is_seen | (pairs[:, 1] == 0) | prices.is_ruled).tolist():
            monomial, factor = pairs[place].tolist()
            costs[place] = prices.of_term(Term(powers[monomial], factors[factor]), known)
        return Regressors(self._regression, powers, factors).select(pairs, costs)

    def sharing(self, factors: Sequence[Factor]) -> Regressors:
        """Further terms with these very factors, as over a common denominator."""
        pairs = np.argwhere(np.ones((len(self.multipliers), len(factors))))
        costs = np.array([self._prices.of_monomial(each) for each in self.multipliers])
        columns = Regressors(self._regression, self.multipliers, factors)
        columns.select(pairs, costs[pairs[:, 0]]).inner[:] = 0
        return columns


def scores(columns: Regressors, span: Array, regression: LinearProblem) -> tuple[Array, Array]:
    """With each term added: the squares, and a rough description length."""
    rows, squares = len(regression.target), float(span[-1] @ span[-1])
    left = np.maximum(squares - columns.gains(span), 1e-12 * squares)
    level = np.maximum(left / max(rows - len(span), 1), regression.least_level**2)
    nll = (rows * np.log(level) + left / level) / 2
    return left, nll + columns.costs + 2 * CONSTANT_COST * columns.inner

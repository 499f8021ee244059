"""Thousands of terms, held by their values on a few rows. Each is a monomial times some factors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import powers
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all
from eqseek.search.strategies.ratios.relations import cheapest_products
from eqseek.search.strategies.terms.factors import EXPONENTS, OUTERS, POWER, Factor

MONOMIALS, PAIRED = 400, 40  # the cheapest so many factors are also multiplied by each other
TERM_COST, PAIR_COST, BELOW_COST = 1.5, 0.5, 0.7
CONSTANT = 0.01  # a smaller relative spread of a factor's quartiles counts as none
LARGEST = 1e140  # beyond it, squares overflow
ZERO_LOG = -1e4  # stands in for log(0) under a fitted power


def outer_values(outers: Array, arguments: Array) -> tuple[Array, Array]:
    """Each line's outer function, and its slope."""
    values, slopes = np.empty_like(arguments), np.empty_like(arguments)
    for outer in set(outers.tolist()):
        own, (_, value, slope) = outers == outer, OUTERS[outer]
        values[own] = found = value(arguments[own])
        slopes[own] = slope(arguments[own], found)
    return values, slopes


class Ingredients(NamedTuple):
    """What terms are made of, each with its cost."""

    inputs: Mapping[Formula, float]  # the bases of monomials
    stems: Mapping[Formula, float]  # products that have proved useful, to multiply further
    factors: Sequence[Factor]


class Library:
    """The cheapest terms, weighted and of length one. Those of families come last."""

    def __init__(
        self,
        X: Array,
        weights: Array,
        vocabulary: Ingredients,
        count: int,
        target: Array | None = None,
        free: Array | None = None,
    ) -> None:
        """With a `target`, there are also terms times that, which stand for a denominator's.

        `free` holds orthonormal lines that any sum may use, and so are taken out of every term.
        """
        self._free = free
        self._monomials = _Monomials(X, vocabulary, target)
        monomials, costs = self._monomials.values, self._monomials.costs
        self._factors = [Factor(Formula.number(1), 0.0), *vocabulary.factors]
        own, self._inners, values, tangents = _tabulate(self._factors, X)
        pairs, prices = _pairs(own, np.isfinite(values + tangents).all(axis=1))
        totals, monomial, pair = _cheapest(np.add.outer(costs, prices), count)
        plain, last = pairs[pair].T
        fixed = (monomials * weights)[monomial] * values[plain]
        lines = self.beside(fixed * values[last])
        is_below, means = self._monomials.is_below[monomial], np.zeros(len(lines))
        if target is not None:
            lines[is_below], means[is_below] = _centred(lines[is_below], target * weights)
            lines[is_below & (own["outer"][last] >= 0)] = 0
        sizes = np.sqrt(np.einsum("kr,kr->k", lines, lines))
        usable = _distinct(lines, sizes)
        usable = usable[np.argsort(own["outer"][last[usable]] >= 0, kind="stable")]

        self._parts = np.column_stack([monomial, plain, last])[usable]
        self.costs, self.sizes = totals[usable] + TERM_COST, sizes[usable]
        self.members, self.lines = own[last[usable]], lines[usable] / self.sizes[:, None]
        self.is_below, self.means = is_below[usable], means[usable]
        self.constants = 1 + (self.members["outer"] >= 0) + np.isfinite(self.members["centre"])
        self.first_family = first = int(np.sum(self.members["outer"] < 0))
        self._fixed = fixed[usable[first:]] / self.sizes[first:, None]
        self.tangents = self.beside(self._fixed * tangents[last[usable[first:]]])
        self.crossed = np.einsum("kr,kr->k", self.lines[first:], self.tangents)
        self.bent = np.einsum("kr,kr->k", self.tangents, self.tangents)

    def __len__(self) -> int:
        return len(self.lines)

    def moved(self, places: Array, rates: Array, centres: Array) -> tuple[Array, Array, Array]:
        """Families' terms at other constants; their slopes by log(rate), and by -rate*centre."""
        inners = self._inners[self._parts[places, -1]]
        arguments = rates[:, None] * (inners - np.where(np.isnan(centres), 0, centres)[:, None])
        values, slopes = outer_values(self.members["outer"][places], arguments)
        fixed = self._fixed[places - self.first_family]
        slopes *= fixed
        return self.beside(fixed * values), self.beside(slopes * arguments), self.beside(slopes)

    def beside(self, lines: Array) -> Array:
        """What the free lines leave of these."""
        return lines if self._free is None else lines - lines @ self._free.T @ self._free

    def factors(self, place: int, rate: float, centre: float) -> list[Formula]:
        monomial, *others = self._parts[place].tolist()
        written = [self._factors[k].written(rate, centre) for k in others if k]
        return [*self._monomials.factors(monomial), *written]


class _Monomials:
    """The cheapest products of powers of the inputs, each times a stem or 1."""

    def __init__(self, X: Array, vocabulary: Ingredients, target: Array | None) -> None:
        self._inputs, self._stems = list(vocabulary.inputs), [Formula.number(1), *vocabulary.stems]
        exponents, each = np.array([0, *EXPONENTS]), np.arange(len(self._inputs))
        table = evaluate_all(self._inputs, X)[:, None] ** exponents[:, None]
        costs = np.add.outer(list(vocabulary.inputs.values()), [0, *EXPONENTS.values()])
        costs[~np.isfinite(table).all(axis=2)], costs[:, 0] = np.inf, 0
        chosen = cheapest_products(costs, MONOMIALS)
        stems, prices = evaluate_all(self._stems, X), np.array([0, *vocabulary.stems.values()])
        if target is not None:
            stems, prices = np.vstack([stems, stems * target]), np.r_[prices, prices + BELOW_COST]
        totals = np.add.outer(prices, costs[each, chosen].sum(axis=1))
        self.costs, stem, own = _cheapest(totals, MONOMIALS)
        self.values = stems[stem] * table[each, chosen[own]].prod(axis=1)
        self.is_below, self._stem = stem >= len(self._stems), stem % len(self._stems)
        self._exponents = exponents[chosen[own]]

    def factors(self, place: int) -> list[Formula]:
        stem = [self._stems[k] for k in [self._stem[place]] if k]
        return [*stem, *powers(self._inputs, self._exponents[place].tolist())]


def _centred(lines: Array, target: Array) -> tuple[Array, Array]:
    """The target times each factor less its mean; and the means. The target is of length one.

    So a denominator has a mean of one, and cannot fit the target by vanishing. It could still do so
    on most rows with a factor that is mostly constant, so such a line becomes zero.
    """
    means, quarter = lines @ target, len(target) // 4
    low, high = np.sort(lines / target)[:, [quarter, -1 - quarter]].T
    is_varied = high - low > CONSTANT * np.abs(high + low)
    return (lines - np.outer(means, target)) * is_varied[:, None], means


def _distinct(lines: Array, sizes: Array) -> Array:
    """The places of the first of each set of parallel lines, leaving out any of no usable size."""
    usable = np.flatnonzero((sizes > 1 / LARGEST) & (sizes < LARGEST))
    probe = np.sqrt(np.arange(lines.shape[1]) + 2.0)
    keys = np.abs(lines @ probe / sizes)[usable].view(np.int64) >> 8
    return np.sort(usable[np.unique(keys, return_index=True)[1]])


def _cheapest(costs: Array, count: int) -> tuple[Array, Array, Array]:
    """The least finite entries of a table, in order; their lines, and their places in those."""
    flat = costs.ravel()
    kept = np.flatnonzero(flat <= np.partition(flat, min(count, len(flat) - 1))[:count].max())
    kept = kept[np.argsort(flat[kept], kind="stable")[:count]]
    kept = kept[np.isfinite(flat[kept])]
    return flat[kept], *np.divmod(kept, costs.shape[1])


def _tabulate(factors: Sequence[Factor], X: Array) -> tuple[Array, Array, Array, Array]:
    """The factors' numbers, inner parts and values, and how far those move within their reach."""
    fields = [(name, int if name == "outer" else float) for name in Factor._fields[1:]]
    own = np.array([factor[1:] for factor in factors], fields)
    inners = evaluate_all([factor.formula for factor in factors], X)
    inners[own["outer"] == POWER] = np.maximum(inners[own["outer"] == POWER], ZERO_LOG)
    values, tangents, has = inners.copy(), np.zeros_like(inners), own["outer"] >= 0
    arguments = own["rate"][has, None] * (inners[has] - np.nan_to_num(own["centre"][has, None]))
    values[has], slopes = outer_values(own["outer"][has], arguments)
    tangents[has] = slopes * arguments * own["reach"][has, None]
    return own, inners, values, tangents


def _pairs(factors: Array, is_defined: Array) -> tuple[Array, Array]:
    """Each factor alone, after the factor 1; and a cheap plain one times another. With costs."""
    order = np.flatnonzero(is_defined)
    order = order[np.argsort(factors["cost"][order], kind="stable")]
    plain = order[(factors["outer"][order] < 0) & (order > 0)][:PAIRED]
    first, second = np.triu_indices(len(plain), 1)
    pairs = np.column_stack([np.r_[0 * order, plain[first]], np.r_[order, plain[second]]])
    return pairs, factors["cost"][pairs].sum(axis=1) + PAIR_COST * (pairs[:, 0] > 0)

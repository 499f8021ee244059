"""Finds, from a function's slopes, fewer inputs that it depends on.

Columns whose slopes keep one ratio enter only through a sum, and likewise for their powers. Such a
sum is a column in its turn, which finds nests such as (a - b)**2 + c*d. And if the function is a
monomial times a function of k monomials, its logarithmic slopes vary in only k directions.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import monomial, step
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array

# Slopes come from an approximation. What a symmetry leaves out must be within a few times its
# error, by a factor that each attempt draws; and be small beside what is kept.
LENIENCE = (1.0, 3.0, 10.0)
NEGLIGIBLE, TOLERANCE = 0.05, 0.3  # a column's effect against the largest; the scatter of a ratio
GAP = 0.3  # between the last direction in which slopes vary and the first in which they do not
NEAR_HALF, HEAVIEST = 0.12, 0.7
# The powers of two columns that may be summed. A product is a sum of logarithms, the power zero.
POWER_PAIRS = ((1, 1), (2, 2), (-1, -1), (1, 2), (2, 1), (1, -1), (-1, 1), (1, 0), (0, 1))
PRODUCT = (0, 0)
NESTED_SHARE = 0.6  # of attempts that go beyond plain sums, and so have more ways to be misled
UNUSUAL = 2.0  # times better than a plain sum that any other must fit


class Inputs(NamedTuple):
    """The function is `prefactor` times a function of `formulas`."""

    formulas: list[Formula]
    prefactor: Formula


class _Column(NamedTuple):
    formula: Formula
    values: Array
    slopes: Array


def find_inputs(
    X: Array, values: Array, slopes: Array, target: Array, weights: Array, rng: np.random.Generator
) -> Inputs:
    """From an approximation of `target`, with a line of slopes for each column of X."""
    sizes = np.linalg.norm(np.vstack([slopes * _spreads(X.T), values]) * weights, axis=0)
    weights = weights / np.maximum(sizes, np.quantile(sizes, HEAVIEST))  # no few rows may decide
    leeway = rng.choice(LENIENCE) * np.linalg.norm((values - target) * weights) + 1e-9
    values, slopes = np.nan_to_num(values * weights), np.nan_to_num(slopes * weights)
    effects = np.linalg.norm(slopes * _spreads(X.T), axis=1)
    columns = [
        _Column(Formula.variable(j), X[:, j], slopes[j])
        for j in np.flatnonzero(effects > min(leeway, NEGLIGIBLE * effects.max())).tolist()
    ]
    columns = _merged(columns, leeway, rng)
    if not columns:
        return Inputs([], Formula.number(1))
    groups, outside = _scalings(columns, values, leeway, rng)
    bases = [column.formula for column in columns]
    return Inputs([monomial(bases, group) for group in groups], monomial(bases, outside))


def _spreads(vectors: Array) -> Array:
    """A typical change of each column, at each row."""
    logs = np.log(np.abs(vectors) + 1e-300).std(axis=1, keepdims=True)
    one_sign = ((vectors.min(axis=1) > 0) | (vectors.max(axis=1) < 0))[:, None]
    return np.asarray(
        np.where(one_sign, np.abs(vectors) * logs, vectors.std(axis=1, keepdims=True))
    )


def _merged(columns: list[_Column], leeway: float, rng: np.random.Generator) -> list[_Column]:
    """Pairs are merged for as long as any can be. A product counts only if it joins a sum."""
    pairs = POWER_PAIRS if rng.random() < NESTED_SHARE else POWER_PAIRS[:1]
    kept = columns
    while True:
        if merged := _merge_a_pair(columns, pairs, leeway):
            kept = columns = merged
        elif len(pairs) > 1 and (merged := _merge_a_pair(columns, [PRODUCT], leeway)):
            columns = merged
        else:
            return kept


def _merge_a_pair(
    columns: list[_Column], pairs: Sequence[tuple[int, int]], leeway: float
) -> list[_Column] | None:
    """If a and b enter only through a**p + c*b**q, their slopes by those powers keep one ratio."""
    if len(columns) < 2:
        return None
    first, second = np.transpose(list(combinations(range(len(columns)), 2)))
    values, slopes = (np.array([column[k] for column in columns]) for k in (1, 2))
    tried = list(dict.fromkeys([*pairs, PRODUCT]))
    by = {p: slopes / ((p or 1) * values ** (p - 1)) for pair in tried for p in pair}
    ratios = np.nan_to_num([by[q][second] / by[p][first] for p, q in tried], nan=np.inf)
    middles = np.median(ratios, axis=2)
    scatters = np.median(np.abs(ratios / middles[..., None] - 1), axis=2)
    effects = np.linalg.norm(slopes * _spreads(values), axis=1)
    is_within = scatters * np.minimum(effects[first], effects[second]) < leeway
    if PRODUCT not in pairs:  # on a narrow range, a product would pass for a sum
        is_within &= scatters < 0.5 * scatters[-1]
        scatters[1:] *= UNUSUAL
    doubts = np.where(is_within, scatters, np.inf)[: len(pairs)]
    kind, best = map(int, np.unravel_index(doubts.argmin(), doubts.shape))
    if not doubts[kind, best] < TOLERANCE:
        return None
    a, b = columns[first[best]], columns[second[best]]
    ratio, reach = float(middles[kind, best]), max(3 * doubts[kind, best], 0.02)
    if pairs[kind] == PRODUCT:
        merged = _product(a, b, ratio) or _product(b, a, 1 / ratio)
    else:
        merged = _sum(_power(a, pairs[kind][0]), _power(b, pairs[kind][1]), ratio, reach)
    rest = [column for column in columns if column is not a and column is not b]
    return [merged, *rest] if merged and np.isfinite(merged.values + merged.slopes).all() else None


def _power(column: _Column, p: int) -> _Column:
    """The power of zero is the logarithm."""
    formula, values, slopes = column
    if not p:
        return _Column(Formula.apply("log", formula), np.log(values), slopes * values)
    return _Column(monomial([formula], [p]), values**p, slopes / (p * values ** (p - 1)))


def _sum(a: _Column, b: _Column, ratio: float, reach: float) -> _Column:
    if abs(abs(ratio) - 1) < reach:
        ratio = np.sign(ratio)
        formula = Formula.apply("+" if ratio > 0 else "-", a.formula, b.formula)
    else:
        formula = step("u + v*w").compose(a.formula, Formula.constant(ratio), b.formula)
    return _Column(formula, a.values + ratio * b.values, a.slopes)


def _product(a: _Column, b: _Column, exponent: float) -> _Column | None:
    """a*b**exponent, if that is about whole."""
    if not (whole := round(exponent)) or abs(exponent - whole) > NEAR_HALF:
        return None
    scale = b.values**whole
    return _Column(monomial([a.formula, b.formula], [1, whole]), a.values * scale, a.slopes / scale)


def _scalings(
    columns: list[_Column], values: Array, leeway: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The exponents of the inner monomials, and of the outer one."""
    X, slopes = (np.array([column[k] for column in columns]) for k in (1, 2))
    reach = np.clip(np.log(np.abs(X) + 1e-300).std(axis=1), 1e-3, 1)
    vectors = np.vstack([X * slopes * reach[:, None], values])
    mean = vectors[:-1] @ vectors[-1] / (vectors[-1] @ vectors[-1] + 1e-300)
    left, singular, _ = np.linalg.svd(
        vectors[:-1] - np.outer(mean, vectors[-1]), full_matrices=False
    )
    falls = singular / (np.append(0.01 * np.linalg.norm(vectors[:-1]), singular[:-1]) + 1e-300)
    odds = np.log(GAP / np.clip(falls, 1e-4, GAP)) * (singular < leeway)
    odds[1:] *= singular[:-1] > 1e-9  # past an exact symmetry there is only rounding
    if not odds.any():
        return np.eye(len(X)), np.zeros(len(X))
    groups, outside = left.T[: rng.choice(len(odds), p=odds / odds.sum())] / reach, mean / reach
    for k in range(len(groups)):  # Gauss-Jordan elimination, with pivots that vary
        pivot = (np.abs(groups[k]) * reach * rng.uniform(0.3, 1, len(X))).argmax()
        line = groups[k] / groups[k, pivot]
        groups, outside = groups - np.outer(groups[:, pivot], line), outside - outside[pivot] * line
        groups[k] = line
    halves = np.rint(2 * outside) / 2
    outside = np.where(np.abs(outside - halves) < NEAR_HALF, halves, np.round(outside * 6) / 6)
    outside = np.where(X.min(axis=1) < 0, np.rint(outside), outside)
    return np.array([_whole(group) for group in groups]), outside


def _whole(exponents: Array) -> Array:
    """The multiple that is nearest to small whole numbers."""
    options = np.outer([1, 2, 3], exponents)
    misses = np.abs(options - np.rint(options)).max(axis=1) + np.array([0, 0.1, 0.2])
    return np.asarray(np.rint(options[misses.argmin()]))

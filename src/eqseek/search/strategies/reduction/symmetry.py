"""Finds, from a function's slopes, fewer inputs that it depends on.

Columns whose slopes keep one ratio enter only through a sum. And if the function is a monomial
times a function of k monomials, its logarithmic slopes vary in only k directions.
"""

from __future__ import annotations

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
    while merged := _merge_a_pair(columns, leeway):
        columns = merged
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


def _merge_a_pair(columns: list[_Column], leeway: float) -> list[_Column] | None:
    if len(columns) < 2:
        return None
    first, second = np.transpose(list(combinations(range(len(columns)), 2)))
    values, slopes = (np.array([column[k] for column in columns]) for k in (1, 2))
    ratios = slopes[second] / slopes[first]
    both = np.nan_to_num([ratios, ratios * values[second] / values[first]], nan=np.inf)
    middles = np.median(both, axis=2)
    as_sum, as_product = np.median(np.abs(both / middles[..., None] - 1), axis=2)
    effects = np.linalg.norm(slopes * _spreads(values), axis=1)
    is_within = as_sum * np.minimum(effects[first], effects[second]) < leeway
    doubts = np.where(is_within & (as_sum < 0.5 * as_product), as_sum, np.inf)
    if not doubts[best := doubts.argmin()] < TOLERANCE:
        return None
    a, b, ratio = columns[first[best]], columns[second[best]], middles[0, best]
    if abs(abs(ratio) - 1) < max(3 * doubts[best], 0.02):
        ratio = np.sign(ratio)
        formula = Formula.apply("+" if ratio > 0 else "-", a.formula, b.formula)
    else:
        formula = step("u + v*w").compose(a.formula, Formula.constant(ratio), b.formula)
    rest = [column for column in columns if column is not a and column is not b]
    return [_Column(formula, a.values + ratio * b.values, a.slopes), *rest]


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

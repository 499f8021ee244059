"""What it costs to match a table's digits with no law at all, by a polynomial.

Any smooth function can be matched so. A formula that is about as long may be just another way.
"""

from __future__ import annotations

import math
from functools import cache
from itertools import combinations_with_replacement, count, islice

import numpy as np

from eqseek.data.dataset import Array
from eqseek.selection.description_length import CONSTANT_COST

MOST_ROWS, MOST_TERMS, MOST_DEGREE = 200, 300, 24
FALL = 2.0  # nats by which a smooth function's coefficients typically fall, from one to the next


def approximation_cost(X: Array, y: Array, tolerance: Array, enough: float) -> float:
    """Nats for the coefficients that bring every row within its tolerance, counted up to `enough`.

    Terms enter by orthogonal matching pursuit. A smooth function's coefficients fade away, and a
    polynomial law's stop dead: so each is priced as at least what the one before makes likely.
    """
    scale, rows = math.sqrt(len(y) / min(len(y), MOST_ROWS)), slice(MOST_ROWS)
    weights = 1 / tolerance[rows]
    terms, rest = _chebyshev(X[rows]) * (weights / weights.max()), y[rows] * weights
    norms = np.sqrt(np.einsum("kr,kr->k", terms, terms))
    cost, digits, best = 0.0, 0.0, 0
    for taken in count():
        unit = terms[best] / np.linalg.norm(terms[best])
        coefficient = unit @ rest
        rest -= coefficient * unit
        terms -= np.outer(terms @ unit, unit)
        digits = max(math.log1p(scale * abs(coefficient)), digits - FALL if taken > 1 else 0)
        cost += CONSTANT_COST + digits
        left = np.sqrt(np.einsum("kr,kr->k", terms, terms))
        if np.mean(rest**2) < 1 / 3:
            return cost + sum(CONSTANT_COST + d for d in np.arange(digits - FALL, FALL, -FALL))
        if cost > enough or not np.any(is_new := left > 1e-10 * norms):
            return math.inf
        best = int(np.argmax(np.where(is_new, np.abs(terms @ rest) / (left + 1e-300), -1)))
    raise AssertionError


def _chebyshev(X: Array) -> Array:
    """Products of the columns' Chebyshev polynomials, a line each, from the lowest degree."""
    X = X[:, np.ptp(X, axis=0) > 0]
    angles = np.arccos(np.clip(2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, -1, 1)).T
    degrees = _degrees(len(angles))
    table = np.cos(np.arange(degrees.max(initial=0) + 1)[:, None] * angles[:, None])
    terms = np.ones((len(degrees), len(X)))
    for own, column in zip(degrees.T, table, strict=True):
        terms *= column[own]
    return terms


@cache
def _degrees(width: int) -> Array:
    """Of each product, in each column."""
    columns = range(width)
    products = (
        p for d in range(MOST_DEGREE + 1) for p in combinations_with_replacement(columns, d)
    )
    return np.array([[p.count(j) for j in columns] for p in islice(products, MOST_TERMS)], int)

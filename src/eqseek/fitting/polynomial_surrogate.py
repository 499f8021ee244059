"""Polynomials in all columns at once: no law, but a fair picture of one."""

from __future__ import annotations

from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array

MOST_TERMS, HIGHEST_DEGREE = 130, 5


class _Polynomial(NamedTuple):
    factors: Array  # the standardised inputs, and a line of ones
    spreads: Array
    terms: Array  # each lists its factors
    coefficients: Array
    values: Array


def _fit(inputs: Array, target: Array, weights: Array, most: int) -> _Polynomial:
    spreads = inputs.std(axis=1, keepdims=True) + 1e-300
    z = np.vstack([(inputs - inputs.mean(axis=1, keepdims=True)) / spreads, np.ones(len(target))])
    degrees = (d for d in range(2, HIGHEST_DEGREE + 1) if comb(len(z) + d - 1, d) <= most)
    terms = np.array(list(combinations_with_replacement(range(len(z)), max(degrees, default=1))))
    design = z[terms].prod(axis=1)
    weighted = design * (weights / weights.max()) ** 2
    normal = weighted @ design.T
    normal += np.diag(1e-9 * np.diag(normal) + 1e-30)
    coefficients = np.linalg.solve(normal, weighted @ target)
    return _Polynomial(z, spreads, terms, coefficients, coefficients @ design)


def _keeps_sign(table: Array) -> Array:
    return np.asarray((table.min(axis=0) > 0) | (table.max(axis=0) < 0))


def smooth(X: Array, y: Array, weights: Array, terms: int) -> Array:
    """The part of y that so many terms can follow."""
    return _fit(np.where(_keeps_sign(X), np.log(np.abs(X) + 1e-300), X).T, y, weights, terms).values


def fit_surface(X: Array, y: Array, weights: Array, logs: bool) -> tuple[Array, Array]:
    """Values and slopes, which show symmetries before any formula comes close.

    With `logs`, the polynomial is in the logarithms of whatever keeps one sign.
    """
    table = np.column_stack([X, y])
    is_log = logs & _keeps_sign(table)
    vectors = np.where(is_log, np.log(np.abs(table) + 1e-300), table).T
    weights = weights * (np.abs(y) if is_log[-1] else 1)
    weights = np.minimum(weights, np.quantile(weights, 0.8))
    z, spreads, terms, coefficients, values = _fit(
        vectors[:-1], vectors[-1], weights, min(MOST_TERMS, len(y) // 3)
    )
    slopes = np.zeros_like(z)
    for k in range(terms.shape[1]):
        others = z[np.delete(terms, k, axis=1)].prod(axis=1)
        slopes += ((terms[:, k] == np.arange(len(z))[:, None]) * coefficients) @ others
    slopes = slopes[:-1] / spreads / np.where(is_log[:-1], X, 1).T
    if is_log[-1]:
        values = np.sign(y) * np.exp(values)
        slopes *= values
    return values, slopes

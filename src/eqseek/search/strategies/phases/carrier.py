"""Tells a fast wave from noise. Neither shows a pattern, but a wave spends its time at its ends."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import monomial, variables
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.trees.monomials import fit_plane

ROWS, LEAST_ROWS, MOST_COLUMNS = 1000, 200, 12
HIGHEST_POWER = 3
LOUD_SHARE = 0.6  # of the rows, where the envelope is largest: elsewhere the trend's errors show
SIGNIFICANCE = 3.5  # standard errors by which the kurtosis must be under a normal distribution's
ROUNDED = 1e-5  # of the target: smaller residuals may be its rounding, which is bounded too


class Carrier(NamedTuple):
    """What a formula leaves, as an envelope times a signal of constant amplitude."""

    envelope: Formula
    rows: Array
    signal: Array  # on those rows, with a variance of one


@lru_cache(maxsize=32)
def find_carrier(trend: Formula, data: Dataset) -> Carrier | None:
    """None unless the signal's tails are lighter than noise's. A wave has a kurtosis of 1.5."""
    X, y = data.X[:ROWS], data.y[:ROWS]
    if len(y) < LEAST_ROWS or X.shape[1] > MOST_COLUMNS:
        return None
    left = y - evaluate(trend, X)
    if not ROUNDED * np.median(np.abs(y)) < np.median(np.abs(left)) <= np.abs(left).max() < np.inf:
        return None
    usable = (left != 0) & X.all(axis=1)
    slopes = fit_plane(np.log(np.abs(X[usable])), np.log(np.abs(left[usable])))[:-1]
    exponents = np.rint(slopes) * (np.abs(slopes) < HIGHEST_POWER + 0.5)
    envelope = monomial(variables(len(exponents)), exponents.tolist())
    sizes = evaluate(envelope, X)
    rows = np.flatnonzero(np.abs(sizes) >= np.quantile(np.abs(sizes), 1 - LOUD_SHARE))
    if not len(rows):  # the envelope is undefined somewhere
        return None
    signal = left[rows] / sizes[rows]
    signal = (signal - signal.mean()) / signal.std()
    is_wave = np.mean(signal**4) < 3 - SIGNIFICANCE * math.sqrt(24 / len(rows))
    # Counts and levels are bounded too, but take few values.
    return Carrier(envelope, rows, signal) if is_wave and 2 * len(np.unique(y)) > len(y) else None

"""The classical tests for a trend along a column: F tests, and Spearman's.

A description length pays for every formula that could have been tried. Among a handful of rows
that hides even a plain line, so the constant must also pass these tests to be the pick.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array, Dataset

# That noise fails each of the three, over all columns. They overlap, so 2% of it fails any.
CHANCE = 0.008
RANKED_ROWS = 9  # with fewer, a rank correlation's chance is far from a plain one's
TESTED_ROWS = 2000


def trend_gain(data: Dataset) -> float:
    """The nats that the best line or parabola saves; infinite if chance could have saved them."""
    data = data.take(slice(TESTED_ROWS))
    weights = np.sqrt(data.shares) / (1 if data.sigma is None else data.sigma)
    weights, columns = weights / weights.max(), np.flatnonzero(np.ptp(data.X, axis=0))
    if not np.ptp(data.y) or not len(columns) or len(data) < 4:
        return math.inf
    X, y = data.X[:, columns].T, weights * (data.y - data.y.mean()) / np.ptp(data.y)
    scaled = (X - X.mean(axis=1, keepdims=True)) / np.ptp(X, axis=1, keepdims=True)
    powers = weights * np.stack([np.ones(X.shape), scaled, scaled**2], axis=1)
    basis = np.linalg.qr(powers.mT)[0].transpose(2, 0, 1).copy()  # by degree, column and row
    residuals = y - np.cumsum(basis * (basis @ y)[:, :, None], axis=0)
    left_out = np.sum((residuals / np.maximum(1 - np.cumsum(basis**2, axis=0), 1e-9)) ** 2, 2).T
    squares = np.sum(residuals**2, axis=2).T
    unexplained = np.clip(squares[:, 1:] / squares[:, :1], 1e-30, 1 - 1e-9)
    chances = np.column_stack(
        [_line_chance(unexplained[:, 0], data.count), unexplained[:, 1] ** ((data.count - 3) / 2)]
    )
    # Under heavy tails one row can make a trend, which then fails to predict that row.
    is_shown = (chances < CHANCE / len(columns)) & (left_out[:, 1:] < left_out[:, :1])
    if is_shown.any():
        return -data.count / 2 * math.log(unexplained[is_shown].max())
    # A trend that only the ranks show may be slight by least squares: so, the least that counts.
    is_monotone = len(data) >= RANKED_ROWS and _rank_chance(X, data.y) < CHANCE / len(columns)
    return -math.log(CHANCE / len(columns)) if is_monotone else math.inf


def _line_chance(unexplained: Array, count: float) -> Array:
    """A close bound on the chance that a line leaves so small a share of the variance of noise."""
    spare = (count - 2) / 2
    return np.asarray(unexplained**spare / np.sqrt(math.pi * spare * (1 - unexplained)))


def _rank_chance(X: Array, y: Array) -> float:
    """Of the closest rank correlation between y and a line of X."""
    ranks = np.array([_ranks(line) for line in (y, *X)]) - float(len(y))
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True)
    correlations = ranks[1:] @ ranks[0]
    return float(_line_chance(np.clip(1 - correlations**2, 1e-30, 1 - 1e-9), len(y)).min())


def _ranks(values: Array) -> Array:
    """Doubled, so that their mean is the number of values. Ties share theirs."""
    ordered = np.sort(values)
    return np.asarray(ordered.searchsorted(values) + ordered.searchsorted(values, "right"))

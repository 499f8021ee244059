"""The classical F test for a trend along a column.

A description length pays for every formula that could have been tried. Among a handful of rows
that hides even a plain line, so the constant must also pass this test to be the pick.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Dataset

CHANCE = 0.02  # that noise fails it, over all columns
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
    basis = np.linalg.qr(weights[:, None] * scaled[:, :, None] ** np.arange(3))[0]
    # By column, row and degree.
    residuals = y[:, None] - np.cumsum(basis * (y @ basis)[:, None], axis=2)
    left_out = np.sum((residuals / np.maximum(1 - np.cumsum(basis**2, axis=2), 1e-9)) ** 2, axis=1)
    squares = np.sum(residuals**2, axis=1)
    unexplained = np.clip(squares[:, 1:] / squares[:, :1], 1e-30, 1 - 1e-9)
    spare = (data.count - np.array([2, 3])) / 2
    chances = unexplained**spare  # exact for the parabola, and with this factor a close bound
    chances[:, 0] /= np.sqrt(math.pi * spare[0] * (1 - unexplained[:, 0]))
    # Under heavy tails one row can make a trend, which then fails to predict that row.
    is_shown = (chances < CHANCE / chances.size) & (left_out[:, 1:] < left_out[:, :1])
    return -data.count / 2 * math.log(unexplained[is_shown].max()) if is_shown.any() else math.inf

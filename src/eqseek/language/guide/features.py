"""What the guide sees of a table: nothing that a change of units would alter.

The best monomial is divided out, since the fitter finds that by itself. The columns are then put
in order of how much they bend what is left, so the network need not learn each order apart.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.guide.tokens import COLUMNS

ROWS, POINTS = 128, 48  # for the monomial and the order; and, of those, for the network
WIDTH = 3 * COLUMNS + 5

# The shipped weights were trained with all of these. After a change, train the guide again.
RIDGE = 1e-2  # more steadies the monomial of collinear columns, and leaves more of it behind
SIGNED_GAIN = 1.7  # about the root of 3, which gives a uniform column on -1 to 1 a spread of one
MOST_DEVIATIONS = 3  # of a log; more lets a few rows near zero decide the order
CUBIC_SHIFT = 1.8  # so that z**3 - 1.8*z, the mark of a wave, holds no line if z is uniform
SIGNED_MARK = -2  # stands for a signed column's spread, below any that a real one has
LEAST_SPREAD, LEAST_LEFT = 0.05, 1e-6  # smaller ones look alike; lower floors stretch the inputs
# These bring each input to about size one, so that none drowns the others early in training.
SPREAD_DIVISOR, LEFT_DIVISOR, LOG_SHIFT, INDEX_GAIN, TARGET_GAIN = 2, 3, 0.5, 2, 2


class Seen(NamedTuple):
    points: Array  # (sets, POINTS, WIDTH), in float32
    order: Array  # of the columns, from the most bent


def _standardise(values: Array) -> tuple[Array, Array]:
    centred = values - values.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
    return centred / (spread + 1e-9), spread


def _logs(values: Array) -> tuple[Array, Array]:
    """Values of size one, and their log-magnitudes, with zeros held a little below the rest."""
    values = values / (np.abs(values).max(axis=1, keepdims=True) + 1e-300)
    sizes = np.abs(values)
    least = np.where(sizes > 0, sizes, 1).min(axis=1, keepdims=True)
    return values.astype(np.float32), np.log(np.maximum(sizes, least / 2)).astype(np.float32)


def see(X: Array, y: Array) -> Seen:
    """X is (sets, rows, columns) and y is (sets, rows)."""
    (X, logs), (y, target) = _logs(X), _logs(y[..., None])
    (logs, spreads), (target, scale) = _standardise(logs), _standardise(target)
    across = logs.transpose(0, 2, 1)
    normal = across @ logs + np.float32(RIDGE) * np.eye(X.shape[2], dtype=np.float32)
    left, size = _standardise(target - logs @ np.linalg.solve(normal, across @ target))
    left = np.nan_to_num(np.arcsinh(left))
    is_signed = (X.min(axis=1, keepdims=True) < 0) & (X.max(axis=1, keepdims=True) > 0)
    z = np.where(is_signed, SIGNED_GAIN * X, np.clip(logs, -MOST_DEVIATIONS, MOST_DEVIATIONS))
    bends = (z * (left - left.mean(axis=1, keepdims=True))).transpose(0, 2, 1) @ z / X.shape[1]
    strengths, directions = np.linalg.eigh(bends)
    sets = np.arange(len(X))
    index = directions[sets, :, np.abs(strengths).argmax(axis=1)]
    waves = np.mean(left * z * (z * z - CUBIC_SHIFT), axis=1)
    order = np.argsort(-np.sum(bends**2, axis=2) - waves**2, axis=1)
    index = (index * np.sign(index[sets, order[:, 0]])[:, None])[:, None]
    log_spreads = np.log(spreads + LEAST_SPREAD) / SPREAD_DIVISOR + LOG_SHIFT
    each = z, np.where(is_signed, SIGNED_MARK, log_spreads), INDEX_GAIN * index
    signs = np.sign(y) * np.where(np.sign(y).sum(axis=1, keepdims=True) < 0, -1, 1)
    whole = (
        left,
        np.log(size * scale + LEAST_LEFT) / LEFT_DIVISOR + LOG_SHIFT,
        signs - 1,
        z @ index.transpose(0, 2, 1),
        signs * np.abs(y) * TARGET_GAIN,
    )
    points = np.zeros((len(X), POINTS, WIDTH), np.float32)
    rows = np.arange(POINTS) % X.shape[1]
    for k, part in enumerate(each):
        part = part[:, rows] if part.shape[1] > 1 else part
        points[..., k * COLUMNS : k * COLUMNS + X.shape[2]] = np.take_along_axis(
            part, order[:, None], 2
        )
    for k, part in enumerate(whole, 3 * COLUMNS):
        points[..., k] = part[:, rows if part.shape[1] > 1 else [0], 0]
    return Seen(np.nan_to_num(points), order)

"""What a network sees of each point. A new kind of features is one entry in FEATURES."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array

LEAST_SKEW = 1e-3  # below this, rounding could decide the sign
# How much of a column's width, and of its distance from zero, shows. More blurs the shape.
WIDTH_TRACE, ORIGIN_TRACE = 0.15, 0.3


class Features(NamedTuple):
    """`compute` takes X (sets, points, columns), y (sets, points, 1) and each point's share."""

    compute: Callable[[Array, Array, Array], list[Array]]
    per_column: int  # numbers for each column, and for the target


def _mean(values: Array, shares: Array) -> Array:
    return np.asarray((values * shares).sum(axis=1, keepdims=True))


def _standardise(values: Array, shares: Array) -> tuple[Array, Array, Array]:
    """The z-scores, mean and deviation. Values that differ only by rounding score zero."""
    unit = np.abs(values).max(axis=1, keepdims=True) + 1e-300  # so that squares cannot overflow
    mean = _mean(values / unit, shares)
    centred = values / unit - mean
    deviation = np.maximum(np.sqrt(_mean(centred * centred, shares)), 1e-12)
    return centred * ((deviation > 1e-12) / deviation), mean * unit, deviation * unit


def _raw(X: Array, y: Array, shares: Array) -> list[Array]:
    return [X, _standardise(y, shares)[0]]


def _standardised(X: Array, y: Array, shares: Array) -> list[Array]:
    """Z-scores, so that a shape looks alike on any range, with a trace of the range left in.

    The fitter supplies the sign, so y is turned to skew upwards: half as much to learn.
    """
    (scores, mean, deviation), z = _standardise(X, shares), _standardise(y, shares)[0]
    stretch = deviation.clip(0.1, 10) ** WIDTH_TRACE
    shift = ORIGIN_TRACE * np.arcsinh((mean / deviation).clip(-20, 20))
    return [scores * stretch + shift, np.where(_mean(z * z * z, shares) < -LEAST_SKEW, -z, z)]


def _scale_free(X: Array, y: Array, shares: Array) -> list[Array]:
    """Signs and centred log-magnitudes, which no change of units alters."""
    table = np.concatenate([X, y], axis=2)
    present = table != 0
    logs = np.log(np.where(present, np.abs(table), 1))
    centre = _mean(logs, shares) / (_mean(present, shares) + 1e-300)
    return [np.sign(table), np.arcsinh(logs - centre) * present]


FEATURES = {
    "standardised": Features(_standardised, 1),
    "raw": Features(_raw, 1),
    "scale-free": Features(_scale_free, 2),
}


def describe(kind: str, X: Array, y: Array, counts: Array, columns: int) -> Array:
    """Features in float32, as (sets, points, width). Rows beyond a set's count are ignored."""
    real = (np.arange(X.shape[1]) < counts[:, None])[..., None]
    padded = np.zeros((*X.shape[:2], columns))
    padded[..., : X.shape[2]] = np.where(real, X, 0)
    target = np.where(real, y[..., None], 0).astype(float)
    parts = FEATURES[kind].compute(padded, target, real / counts[:, None, None])
    return np.concatenate(parts, axis=2, dtype=np.float32) * real

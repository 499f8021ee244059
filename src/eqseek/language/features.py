"""What a network sees of each point. A new kind of features is one entry in FEATURES."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array

LEAST_SKEW = 1e-3  # below this, rounding could decide the sign


class Features(NamedTuple):
    """`compute` takes X (sets, points, columns), y (sets, points, 1) and each point's share."""

    compute: Callable[[Array, Array, Array], list[Array]]
    per_column: int  # numbers for each column, and for the target


def _mean(values: Array, shares: Array) -> Array:
    return np.asarray((values * shares).sum(axis=1, keepdims=True))


def _z_score(values: Array, shares: Array) -> Array:
    centred = values - _mean(values, shares)
    centred /= np.abs(centred * (shares > 0)).max(axis=1, keepdims=True) + 1e-300  # no overflow
    return np.asarray(centred / (np.sqrt(_mean(centred * centred, shares)) + 1e-300))


def _raw(X: Array, y: Array, shares: Array) -> list[Array]:
    return [X, _z_score(y, shares)]


def _squashed(X: Array, y: Array, shares: Array) -> list[Array]:
    """The fitter supplies the sign, so y is turned to skew upwards: half as much to learn."""
    z = _z_score(y, shares)
    squashed = np.arcsinh(X.clip(-1e30, 1e30).astype(np.float32))
    return [squashed, np.where(_mean(z * z * z, shares) < -LEAST_SKEW, -z, z)]


def _scale_free(X: Array, y: Array, shares: Array) -> list[Array]:
    """Signs and centred log-magnitudes, which no change of units alters."""
    table = np.concatenate([X, y], axis=2)
    present = table != 0
    logs = np.log(np.abs(table), out=np.zeros_like(table), where=present)
    centre = _mean(logs, shares) / (_mean(present, shares) + 1e-300)
    return [np.sign(table), np.arcsinh(logs - centre) * present]


FEATURES = {
    "squashed": Features(_squashed, 1),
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

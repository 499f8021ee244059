"""Ranges of the inputs, as a user gives them, and points that cover them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqseek.data.dataset import Array
from eqseek.data.stated_shape import read_span
from eqseek.expression.names import find_column

DECADES = 100.0  # a positive range this wide gets half its points evenly in the logarithm


def read_ranges(
    given: Mapping[str, Any] | None, columns: Sequence[str]
) -> dict[int, tuple[float, float]]:
    """By the place of the column."""
    spans = (given or {}).items()
    return {find_column(name, columns, "a range"): read_span(name, pair) for name, pair in spans}


def points_within(limits: Array, count: int, seed: int) -> Array:
    """A Latin hypercube, with some points moved to its faces, where errors tend to be worst."""
    rng, (low, high) = np.random.default_rng(seed), limits.T
    shares = rng.permuted(np.tile(np.linspace(0, 1, count)[:, None], len(low)), axis=0)
    ends = rng.random(shares.shape) < 0.1 * (len(low) > 1)
    shares = np.where(ends, np.round(shares), shares)
    is_wide = (low > 0) & (high > DECADES * low) & (rng.random(shares.shape) < 0.5)
    with np.errstate(all="ignore"):
        points = np.where(is_wide, low * (high / low) ** shares, low + (high - low) * shares)
    return np.asarray(np.clip(points, low, high))

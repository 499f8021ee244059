"""The plain measures of a fit, whatever its objective."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array, Dataset


def closeness(data: Dataset, values: Array) -> tuple[float, float]:
    """R² and the root mean square error."""
    unit = float(np.abs(data.y).max()) or 1.0  # so that squares neither overflow nor vanish
    y, values = data.y / unit, values / unit
    missed = np.average((values - y) ** 2, weights=data.shares)
    spread = np.average((y - np.average(y, weights=data.shares)) ** 2, weights=data.shares)
    return float(1 - missed / spread if np.ptp(y) else 1.0), unit * math.sqrt(missed)

"""Rows that lie far outside the range over which a model was fitted."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from eqseek.data.dataset import SCANNED_ROWS, Dataset
from eqseek.expression.lookups import collapse
from eqseek.result.record import Member, Result
from eqseek.result.time_axes import fitted_range

MEDIAN_ROWS = 2000  # a dataset's first rows are a fair sample
# In widths of the range. A few rows cover less of their population, so they are given more.
LEAST_MARGIN, MOST_MARGIN, FEW_ROWS = 0.5, 1.0, 10
MOST_SKEW = 10.0  # by which a long tail can multiply the margin on its side
NAMED_COLUMNS = 3


def medians(data: Dataset) -> tuple[float, ...]:
    return tuple(np.median(data.X[:MEDIAN_ROWS], axis=0).tolist())


def extrapolation_notice(result: Result, member: Member, X: NDArray[np.float64]) -> str | None:
    """What to tell a user if some rows are far out in an input that the formula reads."""
    fences = {k: _fences(result, k) for k in collapse(member.formula).columns if result.ranges}
    count, faulty = 0, set()
    for start in range(0, len(X), SCANNED_ROWS):  # so that the rows stay in the cache
        rows = X[start : start + SCANNED_ROWS]
        is_far = np.zeros(len(rows), bool)
        for column, (low, high) in fences.items():
            line = rows[:, column]
            if (beyond := (line < low) | (line > high)).any():
                is_far |= beyond
                faulty.add(column)
        count += int(np.count_nonzero(is_far))
    if not count:
        return None
    named = sorted(faulty)[:NAMED_COLUMNS]
    spans = "; ".join(f"{result.columns[k]!r} from {fitted_range(result, k)}" for k in named)
    return (
        f"{count} of {len(X)} rows lie far outside the fitted range ({spans}), where the "
        "formula is an untested extrapolation"
    )


def _fences(result: Result, column: int) -> tuple[float, float]:
    """The values between which more rows of the same population would fall."""
    low, high = result.ranges[column]
    margin = (high - low) * min(LEAST_MARGIN + FEW_ROWS / max(result.rows, 1), MOST_MARGIN)
    median = result.medians[column] if result.medians else (low + high) / 2
    below, above = median - low, high - median
    floor = low - margin * _skew(below, above)
    if low > 0 and high > MOST_SKEW * low and median < 2 * math.sqrt(low) * math.sqrt(high):
        floor = low * (low / high)  # the values are spread over decades
    return floor, high + margin * _skew(above, below)


def _skew(own: float, other: float) -> float:
    return max(own / max(other, own / MOST_SKEW), 1) if own > 0 else 1

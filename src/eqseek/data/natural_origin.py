"""The natural origin of a column that lies far from zero, as years and clock times do."""

from __future__ import annotations

import math

FAR = 4.0  # ranges between a column and zero, beyond which zero says little about its shape
ROUND = 0.5  # of the range: how far below the column a rounder origin may lie


def natural_origin(low: float, high: float) -> float:
    """Zero, or the roundest number at or just below the least value: 1970 for 1972 to 2020."""
    span = high - low
    if not 0 < FAR * span < min(abs(low), abs(high)):
        return 0.0
    decade = math.ceil(math.log10(abs(low)))
    while (
        low - (origin := float(f"{math.floor(low / 10.0**decade + 1e-9)}e{decade}")) > ROUND * span
    ):
        decade -= 1
    return origin


def is_near_origin(number: float, origin: float) -> bool:
    """Whether it may be the natural origin of some of a far column's rows."""
    return FAR * abs(number - origin) < abs(origin)

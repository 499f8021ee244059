"""Numbers such as -9999, which instruments and archives write for a missing value."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError

NONE = "none"  # given as the only code, it says that every number is measured

_NEGATIVE = re.compile(r"-(9{2,}(\.9+)?|9\.99+|999\.25|6999|7999|7777|8888|32767|32768|2147483648)")
_POSITIVE = re.compile(r"9{3,}(\.9+)?|32767|65535|2147483647")
# Of either sign: a meter's overload and its NaN, netCDF's fill, float32's end, and customary ones.
_HUGE = (9.9e37, 9.91e37, 9.96921e36, 3.402823e38, 1e20, 1e30, 1e31, 9.99e37, 9.999e37)
# How many times wider than the next gaps between a column's values a code's own must be. A
# measured series such as 9, 99, 999 has leaps of ten, and is seldom negative.
_NEGATIVE_LEAP, _POSITIVE_LEAP, _GAPS = 3, 20, 4
_LONE_NEGATIVE = -999  # this or less is a code at any distance, if no other value is negative


def read_codes(given: Sequence[str]) -> list[float] | None:
    """The codes that the user named; None leaves them to be found."""
    words = [word.strip() for entry in given for word in entry.split(",")]
    try:
        return [float(word) for word in words if word.lower() != NONE] if words else None
    except ValueError:
        raise InputError(f"--missing has {','.join(words)!r}; give numbers, or {NONE}") from None


def find_codes(values: NDArray[np.float64]) -> list[float]:
    """The values at a column's ends that are written as codes are, and lie apart from the rest."""
    if not (np.isfinite(values).all() or len(values := values[np.isfinite(values)])):
        return []
    if not (is_code(values.min()) or is_code(values.max())):
        return []
    distinct = np.unique(values)
    return [*_leading_codes(distinct), *_leading_codes(distinct[::-1])]


def is_code(value: float) -> bool:
    text = f"{value:.7g}" if value % 1 else f"{value:.0f}"  # seven digits survive float32
    is_huge = any(math.isclose(abs(value), huge, rel_tol=1e-6) for huge in _HUGE)
    return is_huge or bool(_NEGATIVE.fullmatch(text) or _POSITIVE.fullmatch(text))


def _leading_codes(ordered: NDArray[np.float64]) -> list[float]:
    """`ordered` runs inwards from one end. Codes beyond one that lies apart count too."""
    run = next((k for k, value in enumerate(ordered) if not is_code(value)), 0)
    for count in range(run, 0, -1):
        code, inner = ordered[count - 1], ordered[count : count + _GAPS + 1]
        spacing = np.abs(np.diff(inner)).max() if len(inner) > 1 else abs(inner[0])
        leap = _NEGATIVE_LEAP if code < 0 else _POSITIVE_LEAP
        is_apart = abs(code - inner[0]) > leap * spacing and abs(code) > abs(inner[0])
        if is_apart or (code <= _LONE_NEGATIVE and inner[0] >= 0):
            return list(ordered[:count].tolist())
    return []

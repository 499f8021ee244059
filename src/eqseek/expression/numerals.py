"""Which exact number a fixed node's float stands for, and how any float is written."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

import numpy as np

# Beyond these a ratio reads worse than its decimals: 9.81 is not 981/100.
MAX_DENOMINATOR = 64
MAX_NUMERATOR = 100
MAX_INTEGER = 10**15  # every integer up to here is a float, and is still legible
LONG_NUMBER = 1e6  # from here on, digits before the point have to be counted


@lru_cache(maxsize=1024)
def as_fraction(value: float) -> Fraction | None:
    """The integer or simple fraction whose float is exactly `value`, if there is one."""
    if not abs(value) < MAX_INTEGER:
        return None
    if value == int(value):
        return Fraction(int(value))
    fraction = Fraction(value).limit_denominator(MAX_DENOMINATOR)
    above, below = abs(fraction.numerator), fraction.denominator
    decimal = below % 5 == 0 and 1000 % below == 0 and max(above, below) >= 10  # 9.8, but 7/5
    return fraction if float(fraction) == value and above <= MAX_NUMERATOR and not decimal else None


def scientific(value: float) -> str:
    """The fewest digits that read back as `value`, with a power of ten."""
    return np.format_float_scientific(value, trim="-")


def decimal(value: float) -> str:
    """Every digit, but no long whole number to count them in: 9.98e+12."""
    text = repr(float(value))
    return scientific(value) if abs(value) >= LONG_NUMBER and text.endswith(".0") else text

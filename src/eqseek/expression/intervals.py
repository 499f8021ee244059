"""Interval arithmetic on arrays, rounded outward.

An interval is an array of two lines: the lower ends, and the upper ends. A result holds every value
that the operation has on its operands, wherever it has one. Results that are known to be exact are
not widened, and rounding never crosses zero, so that 1 - x/c can be shown not to be negative.
Callers silence NumPy's warnings, since infinite ends are ordinary here.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Interval = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Relative errors: of one IEEE operation; and, with a wide margin, of NumPy's and SciPy's functions.
ROUNDING, LIBRARY = 2.0**-51, 2.0**-42
TINY = 1e-300  # covers underflow
EVERYTHING = np.array([[-math.inf], [math.inf]])


def point(values: Any) -> Interval:
    return np.array([values, values], float).reshape(2, -1)


def has_zero(x: Interval) -> Mask:
    return np.asarray((x[0] <= 0) & (x[1] >= 0))


def hull(a: Interval, b: Interval) -> Interval:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])


def around(values: NDArray[np.float64], is_exact: Any, error: float = ROUNDING) -> Interval:
    """The interval that holds some lines of rounded values."""
    sizes = np.abs(values)
    inner = np.minimum(np.maximum(sizes * (1 - error) - TINY, 0), sys.float_info.max)
    ends = np.where(is_exact, values, np.copysign([inner, sizes * (1 + error) + TINY], values))
    ends = ends.reshape(-1, values.shape[-1])
    return _sound(np.array([ends.min(axis=0), ends.max(axis=0)]))


def _sound(x: Interval) -> Interval:
    return np.where(x == x, x, EVERYTHING)


def negate(x: Interval) -> Interval:
    return -x[::-1]


def add(a: Interval, b: Interval) -> Interval:
    """Knuth's two-sum gives the rounding error, and so the way in which to step."""
    total = a + b
    share = total - a
    error = (a - (total - share)) + (b - share)
    is_outside = error * np.sign(EVERYTHING) <= 0
    return _sound(np.where(is_outside, total, np.nextafter(total, EVERYTHING)))


def subtract(a: Interval, b: Interval) -> Interval:
    return add(a, negate(b))


def _is_unit(x: Interval) -> Mask:
    return np.asarray(x == np.sign(x))


def _is_short(x: Interval) -> Mask:
    """The product of two such numbers is exact."""
    return np.asarray(x.astype(np.float32) == x)


def multiply(a: Interval, b: Interval) -> Interval:
    """Zero times an infinite end is zero, since the end itself is never reached."""
    a, products = a[:, None], a[:, None] * b
    is_exact = _is_unit(a) | _is_unit(b) | (_is_short(a) & _is_short(b))
    return around(np.where(products == products, products, 0), is_exact)


def divide(a: Interval, b: Interval) -> Interval:
    b = np.where(b == 0, [[0.0], [-0.0]], b)  # an end at zero is approached from within
    a, ratios = a[:, None], a[:, None] / b
    is_exact = (a == 0) | np.isinf(b) | (np.abs(ratios) == 1) | _is_unit(b)
    is_exact |= _is_short(ratios) & _is_short(b) & (ratios * b == a)
    found = around(np.where(ratios == ratios, ratios, 0), is_exact)
    return np.where(np.signbit(b[0]) & ~np.signbit(b[1]) | (b == 0).all(axis=0), EVERYTHING, found)


def absolute(x: Interval) -> Interval:
    return np.array([np.maximum(np.maximum(x[0], -x[1]), 0), np.abs(x).max(axis=0)])


def monotone(function: Callable[..., Any], x: Interval) -> Interval:
    """For a function that only rises, or only falls, between the two ends."""
    values = function(x)
    return around(values, _is_unit(x) & _is_unit(values), LIBRARY)


def raise_to(x: Interval, exponent: float) -> Interval:
    """A fractional power is that of the part of the interval that is not negative."""
    if exponent in (0, 1):
        return x if exponent else point(1)
    if exponent < 0:
        return divide(point(1), raise_to(x, -exponent))
    base = np.maximum(x, 0) if exponent % 1 else x if exponent % 2 else absolute(x)
    is_exact = _is_unit(base) | _is_short(base) if exponent == 2 else _is_unit(base)
    return around(base**exponent, is_exact, LIBRARY)


def power(base: Interval, exponent: Interval) -> Interval:
    if exponent.min() == exponent.max():
        return raise_to(base, float(exponent[0, 0]))
    sizes = absolute(base)[:, None]
    found = around(sizes**exponent, _is_unit(sizes) | (exponent == 0), LIBRARY)
    # A negative base has a value, of either sign, wherever the exponent is whole.
    return np.where(base[0] < 0, hull(found, negate(found)), found)


def meets(x: Interval, first: float, period: float) -> Mask:
    """Whether it may hold first + k*period, for some whole k."""
    turns = (x - first) / period
    doubt = 8 * ROUNDING * (1 + np.abs(turns).max(axis=0))
    return np.asarray(~(np.ceil(turns[0] - doubt) > np.floor(turns[1] + doubt)))


def wave(function: Callable[..., Any], crest: float, x: Interval) -> Interval:
    """Of the sine or the cosine."""
    turns = [meets(x, crest + math.pi, math.tau), meets(x, crest, math.tau)]
    return np.where(turns, [[-1.0], [1.0]], monotone(function, x).clip(-1, 1))

"""Elementary functions on blocks, good to a few units in the last place in either precision.

Each reduces its argument to a short interval and evaluates a polynomial there. Overflow,
underflow, infinities and NaN come out as they do in NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.jit.lanes import Lanes, Mask
from eqseek.jit.target import processor

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254")
_PI = Fraction("3.141592653589793238462643383279502884197169399375105820974944")


class _Format(NamedTuple):
    mantissa: int
    bias: int
    angle_limit: float  # the largest angle that three parts of pi reduce accurately
    count_bits: int  # without FMA, the bits that a constant's parts leave for their multiplier


_FORMATS = {32: _Format(23, 127, 1e6, 11), 64: _Format(52, 1023, 1e13, 26)}


def fma(a: Lanes, b: Lanes | float, c: Lanes | float) -> Lanes:
    """a*b + c, rounded once if the processor can. Emulating that is hundreds of times slower."""
    return a.call("fma", b, c) if processor().has_fma else a * b + c


def sqrt(x: Lanes) -> Lanes:
    return x.call("sqrt")


def copysign(magnitude: Lanes, source: Lanes) -> Lanes:
    return magnitude.call("copysign", source)


def sign(x: Lanes) -> Lanes:
    return x.unless(x > 0, 1).unless(x < 0, -1)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return b.unless((a < b) | ~a.equals(a), a)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return b.unless((a > b) | ~a.equals(a), a)


def select(mask: Mask, a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """A branch by the comparison of a with b. The other branch has no effect, even if NaN."""
    return otherwise.unless(mask, then).unless(~(a.equals(a) & b.equals(b)), math.nan)


def indicator(a: Lanes, b: Lanes) -> Lanes:
    """One where a < b, and zero elsewhere."""
    return a.like(0).unless(a < b, 1)


def finite_or_zero(x: Lanes) -> Lanes:
    return x.like(0).unless(abs(x) < math.inf, x)


@cache
def _economise(
    term: Callable[[int], Fraction], low: float, high: float, mantissa: int
) -> Sequence[float]:
    """Shorten a power series on [low, high] for as long as the error stays below rounding.

    Each step cancels the highest power with a Chebyshev polynomial of the interval.
    """
    reach, tolerance = max(-low, high), 2.0 ** -(mantissa + 2)
    count = next(n for n in range(2, 99) if abs(term(n)) * reach**n < tolerance / 16)
    series = np.array([float(term(n)) for n in range(count)])
    while abs(series[-1]) * 2 * ((high - low) / 4) ** (len(series) - 1) < tolerance:
        nodes = np.polynomial.chebyshev.chebpts1(len(series) - 1)
        monic = np.polynomial.polynomial.polyfromroots(low + (high - low) * (nodes + 1) / 2)
        series = (series - series[-1] * monic)[:-1]
    return tuple(series)


def _series(x: Lanes, term: Callable[[int], Fraction], low: float, high: float) -> Lanes:
    *rest, last = _economise(term, low, high, _FORMATS[x.width].mantissa)
    total = x.like(last)
    for coefficient in reversed(rest):
        total = fma(total, x, coefficient)
    return total


def _expm1_term(n: int) -> Fraction:
    return Fraction(1, math.factorial(n + 2))


def _atanh_term(n: int) -> Fraction:
    return Fraction(1, 2 * n + 3)


def _sin_term(n: int) -> Fraction:
    return Fraction((-1) ** (n + 1), math.factorial(2 * n + 3))


def _rounder(x: Lanes) -> float:
    """Adding this rounds a small number to an integer, which it leaves in the low bits."""
    return 1.5 * 2.0 ** _FORMATS[x.width].mantissa


def _subtract_multiple(x: Lanes, count: Lanes, constant: Fraction, parts: int) -> Lanes:
    """x - count*constant, with the constant carried in several floats (Cody and Waite).

    Without FMA, a product is exact only if its factors are short, so there is one part more.
    """
    form = _FORMATS[x.width]
    whole = form.mantissa + 1
    lengths = (
        [whole] * parts if processor().has_fma else [whole - form.count_bits] * parts + [whole]
    )
    for bits in lengths:
        fraction, exponent = math.frexp(constant)
        part = math.ldexp(round(fraction * 2**bits), exponent - bits)
        x, constant = fma(count, -part, x), constant - Fraction(part)
    return x


def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return p, a and b with exp(x) = (1 + p)*a*b. Two factors reach the subnormals."""
    form = _FORMATS[x.width]
    limit = (form.bias + form.mantissa + 3) * math.log(2)
    x = x.unless(x > limit, limit)
    x = x.unless(x < -limit, -limit)
    rounder = _rounder(x) + 2 * form.bias  # so the low bits are the sum of a's and b's exponents
    shifted = fma(x, 1 / math.log(2), rounder)
    r = _subtract_multiple(x, shifted - rounder, _LN2, 2)
    a = (shifted.bits() >> 1) << form.mantissa
    b = (shifted.bits() << form.mantissa) - a
    return fma(r * r, _series(r, _expm1_term, -0.35, 0.35), r), a.floats(), b.floats()


def exp(x: Lanes) -> Lanes:
    p, a, b = _exp_parts(x)
    return fma(p, a, a) * b


def _expm1(x: Lanes) -> Lanes:
    """exp(x) - 1, for x that does not overflow."""
    p, a, b = _exp_parts(x)
    return fma(p, a * b, a * b - 1)


def _log_positive(x: Lanes, tiny: Mask | None = None) -> Lanes:
    """The logarithm of a positive, finite number. `tiny` marks the subnormal ones."""
    form = _FORMATS[x.width]
    offset, lift = x.like(_rounder(x) + form.bias), form.mantissa + 1
    if tiny:
        x, offset = x.unless(tiny, x * 2.0**lift), offset.unless(tiny, offset + lift)
    one = x.like(1).bits()
    twos = (x.bits() + (one - x.like(math.sqrt(0.5)).bits())) >> form.mantissa  # with its bias
    f = (x.bits() - (twos << form.mantissa) + one).floats() - 1
    count = (twos + x.like(_rounder(x)).bits()).floats() - offset
    z = f / (f + 2)
    square = z * z
    # log(1 + f) = 2*atanh(z), arranged so that the leading term is the exact f.
    small = fma(z, fma(square + square, _series(square, _atanh_term, 0, 0.03), -f), f)
    return fma(count, math.log(2), small)


def log(x: Lanes) -> Lanes:
    value = _log_positive(x, x < 2.0 ** (1 - _FORMATS[x.width].bias))
    return x.unless(x < math.inf, value).unless(x < 0, math.nan).unless(x.equals(0), -math.inf)


def _sine(x: Lanes, quarter_turns: int, name: str) -> Lanes:
    """sin(x + quarter_turns*pi/2). Huge angles go to the C library's `name`."""
    offset = quarter_turns / 2
    shifted = fma(x, 1 / math.pi, offset) + _rounder(x)
    r = _subtract_multiple(x, shifted - _rounder(x) - offset, _PI, 3)
    square = r * r
    value = fma(r * square, _series(square, _sin_term, 0, 2.8), r)
    value = (value.bits() ^ (shifted.bits() << (x.width - 1))).floats()
    form = _FORMATS[x.width]
    limit = form.angle_limit if processor().has_fma else 2.0**form.count_bits
    return value.unless_rare(abs(x) > limit, lambda: x.lane_by_lane(name))


def sin(x: Lanes) -> Lanes:
    return _sine(x, 0, "sin")


def cos(x: Lanes) -> Lanes:
    return _sine(x, 1, "cos")


def tan(x: Lanes) -> Lanes:
    return sin(x) / cos(x)


def _angle(opposite: Lanes, adjacent: Lanes) -> Lanes:
    """The angle of a right triangle, whose sides are not negative."""
    steep, shallow = opposite > adjacent * (1 + math.sqrt(2)), opposite * (1 + math.sqrt(2))
    flat = shallow < adjacent
    above = (opposite - adjacent).unless(flat, opposite).unless(steep, -adjacent)
    t = above / (opposite + adjacent).unless(flat, adjacent).unless(steep, opposite)
    base = t.like(math.pi / 4).unless(flat, 0).unless(steep, math.pi / 2)
    square = -(t * t)
    return base + fma(t * square, _series(square, _atanh_term, -0.172, 0), t)


def atan(x: Lanes) -> Lanes:
    return copysign(_angle(abs(x), x.like(1)), x)


def cathetus(x: Lanes) -> Lanes:
    """sqrt(1 - x*x), without cancellation near one."""
    return sqrt(fma(-x, x, 1) if processor().has_fma else (1 - x) * (1 + x))


def asin(x: Lanes) -> Lanes:
    return copysign(_angle(abs(x), cathetus(x)), x)


def acos(x: Lanes) -> Lanes:
    angle = _angle(cathetus(x), abs(x))
    return angle.unless(x < 0, math.pi - angle)


def cosh(x: Lanes) -> Lanes:
    p, a, b = _exp_parts(abs(x))
    half = fma(p, a, a) * (b * 0.5)
    return half + 0.25 / half


def sinh(x: Lanes) -> Lanes:
    p, a, b = _exp_parts(abs(x))
    m = fma(p, a * b, a * b - 1)
    value = ((m + m / (m + 1)) * 0.5).unless(abs(x) > 40, fma(p, a, a) * (b * 0.5))
    return copysign(value, x)


def tanh(x: Lanes) -> Lanes:
    m = _expm1(abs(x).unless(abs(x) > 20, 20) * 2)
    return copysign(m / (m + 2), x)


def asinh_and_slope(x: Lanes) -> tuple[Lanes, Lanes]:
    """asinh(x) and its derivative. The error is absolute, which suits residuals."""
    root = sqrt(fma(x, x, 1))
    return root.unless(root < math.inf, copysign(_log_positive(abs(x) + root), x)), 1 / root


def power(base: Lanes, exponent: Lanes) -> Lanes:
    """base**exponent. The relative error grows with the logarithm of the result."""
    value = exp(exponent * log(abs(base)))
    whole = exponent.equals(exponent.call("trunc"))
    odd = whole & ~(exponent * 0.5).equals((exponent * 0.5).call("trunc"))
    value = value.unless(odd, copysign(value, base))
    value = value.unless((base < 0) & (base > -math.inf) & ~whole, math.nan)
    unit = base.equals(1) | (base.equals(-1) & abs(exponent).equals(math.inf))
    return value.unless(unit | exponent.equals(0), 1)

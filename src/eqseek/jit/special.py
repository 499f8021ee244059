"""Special functions on blocks.

They are off by default, so all but the sigmoid run one lane at a time: a scalar loop costs next
to nothing to compile into every kernel, where a whole block of the same arithmetic costs seconds.
"""

from __future__ import annotations

import math
import sys

from eqseek.jit.lanes import Lanes
from eqseek.jit.maths import exp, sqrt

_BESSEL = "_j" if sys.platform == "win32" else "j"
# The Bernoulli numbers B(2n), over 2n. From DIGAMMA_SHIFT on, the next term is below rounding.
_DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
DIGAMMA_SHIFT = 10
LAMBERT_STEPS = 5  # each doubles the digits, from one


def sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp(-x))


def sigmoid_slope(x: Lanes) -> Lanes:
    """v*(1 - v) would lose its digits where v is near one."""
    small = exp(-abs(x))
    return small / ((1 + small) * (1 + small))


def erf(x: Lanes) -> Lanes:
    return x.lane_by_lane("erf")


def erfc(x: Lanes) -> Lanes:
    return x.lane_by_lane("erfc")


def gamma(x: Lanes) -> Lanes:
    return x.lane_by_lane("tgamma")


def _digamma(x: Lanes) -> Lanes:
    """By reflection, recurrence and the asymptotic series."""
    z, total = x.unless(x < 0, 1 - x), x.like(0)
    for _ in range(DIGAMMA_SHIFT):
        total, z = total - 1 / z, z + 1
    square, series = 1 / (z * z), x.like(0)
    for coefficient in reversed(_DIGAMMA_SERIES):
        series = (series + coefficient) * square
    total = total + z.library("log") - 0.5 / z - series
    turn = (x - x.library("round")) * math.pi
    return total.unless_rare(x < 0, lambda: total - math.pi / turn.library("tan"))


def digamma(x: Lanes) -> Lanes:
    return x.each_lane(_digamma)


def j0(x: Lanes) -> Lanes:
    return x.lane_by_lane(f"{_BESSEL}0")


def j1(x: Lanes) -> Lanes:
    return x.lane_by_lane(f"{_BESSEL}1")


def j1_slope(x: Lanes, value: Lanes) -> Lanes:
    return (j0(x) - value / x).unless(x.equals(0), 0.5)


def _lambertw(x: Lanes) -> Lanes:
    """Newton's method on w + log(w) = log(x). Series serve where it would divide by nothing."""
    y = sqrt(x + 1 / math.e) * math.sqrt(math.e)
    w = (1 - 1 / y) * (1 + y).library("log")
    for _ in range(LAMBERT_STEPS):
        w = (1 + (x / w).library("log")) / (1 + 1 / w)
    w = w.unless(y < 1e-4, y * (math.sqrt(2) - y * (2 / 3)) - 1)
    return w.unless(abs(x) < 1e-8, x * (1 - x)).unless(x.equals(math.inf), x)


def lambertw(x: Lanes) -> Lanes:
    """The principal branch. It has no value below -1/e."""
    return x.each_lane(_lambertw)


def lambertw_slope(x: Lanes, value: Lanes) -> Lanes:
    return (value / x / (1 + value)).unless(x.equals(0), 1)

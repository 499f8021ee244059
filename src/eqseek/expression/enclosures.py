"""The operator table's column for proofs: each operator over intervals, and its derivative.

A derivative is written with other rules, so those of any order follow. That of a step is Dirac's
delta, which is enclosed as anything from zero to infinity on an interval that holds the step.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from eqseek.expression import intervals as i
from eqseek.expression.intervals import EVERYTHING, Interval, Mask

INF = math.inf
GAMMA_LEAST = (1.4616321, 1.4616322), 0.8856031944  # where it is, and just under its value
BESSEL_ERROR = 1e-13  # absolute, for each unit of the argument


@dataclass(frozen=True, eq=False)
class Enclosure:
    bounds: Callable[..., Interval]  # from the operands' intervals
    # (operands..., value) -> the derivative by each operand, in the terms of `shapes.algebra`.
    # The algebra itself knows arithmetic and `where`.
    slopes: Callable[..., Any] | None = None
    is_defined: Callable[..., Mask] | None = None  # whether it surely has a finite value
    edge: Callable[[Any], Any] | None = None  # is zero where the domain ends, and a cusp may be


def _special(name: str, *first: int) -> Callable[[Interval], Interval]:
    def function(x: Interval) -> Interval:
        from scipy import special  # slow to import

        return np.asarray(getattr(special, name)(*first, x).real)

    return function


def _monotone(
    function: Callable[..., Any],
    slope: Callable[[Any, Any], Any],
    values: tuple[float, float] = (-INF, INF),
    domain: tuple[float, float] = (-INF, INF),
    edge: Callable[[Any], Any] | None = None,
) -> Enclosure:
    """The domain includes its ends if it has an `edge`."""

    def is_defined(x: Interval) -> Mask:
        is_above = x[0] >= domain[0] if edge else x[0] > domain[0]
        return np.asarray(is_above & (x[1] <= domain[1]))

    def bounds(x: Interval) -> Interval:
        return i.monotone(function, x.clip(*domain) + 0.0).clip(*values)

    return Enclosure(bounds, slope, is_defined if domain[0] > -INF else None, edge)


def _is_power_defined(base: Interval, exponent: Interval) -> Mask:
    is_whole = (exponent[0] == exponent[1]) & (exponent[0] % 1 == 0)
    is_finite = ~i.has_zero(base) | (exponent[0] >= 0)
    return np.asarray(is_finite & (is_whole | (base[0] >= 0)))


def _misses_tan_poles(x: Interval) -> Mask:
    return ~i.meets(x, math.pi / 2, math.pi)


def _misses_gamma_poles(x: Interval) -> Mask:
    return np.asarray((x[0] > 0) | (np.ceil(x[0]) > x[1]))


def _positive_gamma(x: Interval) -> Interval:
    (left, right), least = GAMMA_LEAST
    found = i.monotone(_special("gamma"), x)
    return np.array([np.where((x[0] <= right) & (x[1] >= left), least, found[0]), found[1]])


def _gamma(x: Interval) -> Interval:
    """Below zero, by Euler's reflection formula."""
    pi = i.around(i.point(math.pi), False)
    mirrored = _positive_gamma(np.maximum(i.subtract(i.point(1), x), 1))
    reflected = i.divide(pi, i.multiply(SIN.bounds(i.multiply(pi, x)), mirrored))
    found = np.where(x[0] > 0, _positive_gamma(x), reflected)
    return np.where(_misses_gamma_poles(x), found, EVERYTHING)


@cache
def _polygamma(order: int) -> Enclosure:
    def bounds(x: Interval) -> Interval:
        found = i.monotone(_special("polygamma", order), np.maximum(x, i.TINY))
        doubt = np.sign(EVERYTHING) * i.LIBRARY * (order == 0)  # digamma's, near its zero
        return np.where(x[0] > 0, found + doubt, EVERYTHING)

    return Enclosure(bounds, lambda u, v: u.then(_polygamma(order + 1)))


@cache
def _bessel(order: int) -> Enclosure:
    def bounds(x: Interval) -> Interval:
        """No derivative exceeds one, which bounds how far it bends away from its chord."""
        doubt = (x[1] - x[0]) ** 2 / 8 + BESSEL_ERROR * (1 + np.abs(x).max(axis=0))
        ends = i.around(_special("jv", order)(x), False, i.LIBRARY)
        found = (ends + np.sign(EVERYTHING) * doubt).clip(-1, 1)
        return np.where((x == 0).all(axis=0), float(order == 0), found)

    def slope(u: Any, v: Any) -> Any:
        above = u.then(_bessel(order + 1))
        return (u.then(_bessel(order - 1)) - above) / 2 if order else -above

    return Enclosure(bounds, slope)


def _lambert(x: Interval) -> Interval:
    """It is steep at its branch point, so there the argument's own rounding counts."""
    wider = i.around(x, x == 0, i.LIBRARY)
    found = i.monotone(_special("lambertw"), wider)
    return np.where(wider < -1 / math.e + 1e-6, [[-1.0], [-0.99]], found)


@cache
def delta(of: str, order: int = 0) -> Enclosure:
    """Each kind of step has its own, as they differ at zero and so must not cancel."""
    spike = EVERYTHING if order else np.array([[0], [INF]])
    return Enclosure(
        lambda x: np.where(i.has_zero(x), spike, 0.0), lambda u, v: u.then(delta(of, order + 1))
    )


def outcomes(relation: str, a: Interval, b: Interval) -> tuple[Mask, Mask]:
    """Whether a comparison surely holds, and whether it surely fails."""
    a, b = (b, a) if ">" in relation else (a, b)
    return (a[1] <= b[0], a[0] > b[1]) if "=" in relation else (a[1] < b[0], a[0] >= b[1])


@cache
def where(relation: str) -> Enclosure:
    def bounds(a: Interval, b: Interval, f: Interval, g: Interval) -> Interval:
        holds, fails = outcomes(relation, a, b)
        return np.where(holds, f, np.where(fails, g, i.hull(f, g)))

    return Enclosure(bounds)


def _constant(rule: Enclosure, u: Any, value: float) -> Any:
    """An irrational number, as the rule's value at a float."""
    return (0 * u + value).then(rule)


def _gaussian(u: Any) -> Any:
    return 2 * (-(u**2)).then(EXP) * _constant(ACOS, u, -1) ** -0.5


def _shares(a: Any, b: Any) -> tuple[Any, Any]:
    """Each is one where its operand is the greater."""
    return (a - b).then(STEP), 1 - (a - b).then(STEP)


# fmt: off
ADD, SUBTRACT = Enclosure(i.add), Enclosure(i.subtract)
MULTIPLY, NEGATE = Enclosure(i.multiply), Enclosure(i.negate)
DIVIDE = Enclosure(i.divide, None, lambda a, b: ~i.has_zero(b))
POWER: Enclosure = Enclosure(i.power, lambda a, b, v: (b * a.then(POWER, b - 1), v * a.then(LOG)),
                             _is_power_defined, lambda u: u)
SQRT = _monotone(np.sqrt, lambda u, v: 0.5 / v, (0, INF), (0, INF), lambda u: u)
EXP = _monotone(np.exp, lambda u, v: v, (0, INF))
LOG: Enclosure = _monotone(np.log, lambda u, v: 1 / u, domain=(0, INF))
LOG10 = _monotone(np.log10, lambda u, v: 1 / u / _constant(LOG, u, 10), domain=(0, INF))
SIN = Enclosure(partial(i.wave, np.sin, math.pi / 2), lambda u, v: u.then(COS))
COS: Enclosure = Enclosure(partial(i.wave, np.cos, 0.0), lambda u, v: -u.then(SIN))
TAN = Enclosure(lambda x: np.where(_misses_tan_poles(x), i.monotone(np.tan, x), EVERYTHING),
                lambda u, v: 1 + v**2, _misses_tan_poles)
ASIN = _monotone(np.arcsin, lambda u, v: (1 - u**2) ** -0.5, domain=(-1, 1),
                 edge=lambda u: 1 - u**2)
ACOS = _monotone(np.arccos, lambda u, v: -((1 - u**2) ** -0.5), domain=(-1, 1),
                 edge=lambda u: 1 - u**2)
ATAN = _monotone(np.arctan, lambda u, v: 1 / (1 + u**2))
SINH = _monotone(np.sinh, lambda u, v: u.then(COSH))
COSH: Enclosure = Enclosure(lambda x: np.maximum(i.monotone(np.cosh, i.absolute(x)), 1),
                            lambda u, v: u.then(SINH))
TANH = _monotone(np.tanh, lambda u, v: u.then(COSH) ** -2, (-1, 1))
ABS = Enclosure(i.absolute, lambda u, v: u.then(SIGN))
SIGN: Enclosure = Enclosure(np.sign, lambda u, v: 2 * u.then(delta("sign")))
STEP = Enclosure(lambda x: np.array([x[0] > 0, x[1] >= 0], float),
                 lambda u, v: u.then(delta("kink")))
MIN = Enclosure(np.minimum, lambda a, b, v: _shares(a, b)[::-1])
MAX = Enclosure(np.maximum, lambda a, b, v: _shares(a, b))
ERF = _monotone(_special("erf"), lambda u, v: _gaussian(u), (-1, 1))
ERFC = _monotone(_special("erfc"), lambda u, v: -_gaussian(u), (0, 2))
SIGMOID: Enclosure = _monotone(_special("expit"), lambda u, v: v * (-u).then(SIGMOID), (0, 1))
GAMMA = Enclosure(_gamma, lambda u, v: v * u.then(_polygamma(0)), _misses_gamma_poles)
J0, J1 = _bessel(0), _bessel(1)
LAMBERTW = Enclosure(_lambert, lambda u, v: (-v).then(EXP) / (1 + v),
                     lambda x: x[0] > -1 / math.e)
# fmt: on

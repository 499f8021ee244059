"""The functions that a library's terms are made of, and what each costs, in nats.

A *plain* factor has no constant to fit. A *family* is outer(rate*(inner - centre)), with a member
at each point of a grid, from which a fit can reach every other rate.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import step, times
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array

# fmt: off
EXPONENTS = {1: 0.8, 2: 1.4, 3: 2.3, 4: 3.5, -1: 2.0, -2: 3.0, 0.5: 2.2, 1.5: 3.5, -0.5: 3.5,
             1 / 3: 3.2, 5: 4.5, 6: 5.0, -3: 4.0, -4: 4.5, 2.5: 4.5, -1.5: 4.5, 0.25: 4.5}
FUNCTIONS = {"sin(u)": 2.3, "cos(u)": 2.6, "exp(u)": 2.8, "exp(-u)": 2.8, "log(u)": 2.3,
             "log(1 + u)": 3.0, "log(1 - u)": 3.0, "tanh(u)": 5.0, "1/(1 + u)": 4.0,
             "1/(1 - u)": 4.5}
ARGUMENTS = {"u": 0.0, "u**2": 2.0, "sqrt(u)": 1.5, "1/u": 2.0}
PAIRS = {"u*v": 2.0, "u + v": 2.5, "u - v": 2.5, "v - u": 2.6, "u/v": 3.0, "v/u": 3.0}
NESTED = {"sin(u)": 1.8, "cos(u)": 2.1, "exp(u)": 2.3, "exp(-u)": 2.6, "log(u)": 1.8}
POWERS = {"u**2": 2.0, "1/u": 1.8, "sqrt(u)": 2.5, "1/u**2": 3.5}
SIZES = {"abs(u)": 3.0, "sqrt(abs(u))": 3.5, "abs(u)**(1/3)": 4.0}  # of a column of both signs
# fmt: on
SIZE_COST = 1.0  # of taking such a column's size for an argument


class Outer(NamedTuple):
    """A fit calls these thousands of times on a few rows, where a kernel's call would cost most."""

    text: str
    value: Callable[[Array], Array]
    slope: Callable[[Array, Array], Array]  # from the argument and the value


EXPONENTIAL, WAVE, COSINE, SATURATION, LOGARITHM, ROOT, LOGISTIC, BELL, POWER = range(9)
OUTERS = (
    Outer("exp(u)", np.exp, lambda u, v: v),
    Outer("sin(u)", np.sin, lambda u, v: np.cos(u)),
    Outer("cos(u)", np.cos, lambda u, v: -np.sin(u)),
    Outer("1/(1 + u)", lambda u: 1 / (1 + u), lambda u, v: -v * v),
    Outer("log(1 + u)", np.log1p, lambda u, v: 1 / (1 + u)),
    Outer("sqrt(1 + u)", lambda u: np.sqrt(1 + u), lambda u, v: 0.5 / v),
    Outer("1/(1 + exp(u))", lambda u: 1 / (1 + np.exp(u)), lambda u, v: v * (v - 1)),
    Outer("exp(-u**2)", lambda u: np.exp(-u * u), lambda u, v: -2 * u * v),
    Outer("exp(u)", np.exp, lambda u, v: v),  # of a logarithm, and written as a power
)
RATE_STEP = 0.7  # between members, in the logarithm of the rate
WAVE_STEP, WAVE_REACH = 1.5, 60.0  # likewise in radians at the far end, and the last member's
CENTRES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles
GRID_PRICE = 0.6  # of each nat that naming a member takes: its neighbours share the rest


class Factor(NamedTuple):
    formula: Formula  # of a family's member, the inner part
    cost: float
    outer: int = -1
    rate: float = 0.0
    reach: float = 0.0  # halfway to the next member, in the logarithm of the rate
    centre: float = math.nan  # if it has one to fit

    def written(self, rate: float, centre: float) -> Formula:
        if self.outer < 0:
            return self.formula
        if self.outer == POWER:
            return Formula.apply("**", self.formula.split()[1][0], times(rate))
        inner = self.formula
        inner = inner if math.isnan(centre) else Formula.apply("-", inner, times(centre))
        return step(OUTERS[self.outer].text).compose(times(rate, inner))


def _applied(steps: dict[str, float], operands: Sequence[Factor]) -> list[Factor]:
    return [
        Factor(step(text).compose(operand.formula), operand.cost + cost)
        for text, cost in steps.items()
        for operand in operands
    ]


@lru_cache(maxsize=256)
def functions_of_input(formula: Formula, is_signed: bool) -> list[Factor]:
    """Functions of it, their powers, and functions of those."""
    own = [Factor(formula, 0.0)]
    arguments = _applied(ARGUMENTS, own) + _applied({"abs(u)": SIZE_COST}, own * is_signed)
    simple = _applied(FUNCTIONS, own)
    once = _applied(FUNCTIONS, arguments) + _applied(SIZES, own * is_signed)
    return once + _applied(POWERS, simple) + _applied(NESTED, simple)


@lru_cache(maxsize=256)
def functions_of_pair(first: Formula, second: Formula) -> list[Factor]:
    pairs = [Factor(step(text).compose(first, second), cost) for text, cost in PAIRS.items()]
    sums = [pair for pair in pairs if pair.formula.split()[0] in "+-"]
    return _applied(NESTED, pairs) + _applied({"1/u": 1.0, "sqrt(u)": 2.5}, sums)


def families(column: int, x: Array) -> Iterator[Factor]:
    """Every member of every family, for a column with these values."""
    variable, is_signed = Formula.variable(column), x.min() < 0 < x.max()
    span, size, typical = np.ptp(x), np.abs(x).max(), np.median(np.abs(x))
    if not span:
        return

    def members(
        outer: int, text: str, cost: float, rates: Array, centres: Sequence[float] = (math.nan,)
    ) -> Iterator[Factor]:
        inner, count = step(text).compose(variable), len(rates) * len(centres)
        cost += GRID_PRICE * math.log(count)
        for rate in rates[np.isfinite(rates) & (rates != 0)].tolist():
            reach = RATE_STEP / 2
            if outer in (WAVE, COSINE) and text == "u":
                reach = min(reach, WAVE_STEP / 2 / rate / size)
            for centre in centres:
                yield Factor(inner, cost, outer, rate, reach, centre)

    def spaced(low: float, high: float) -> Array:
        return np.asarray(np.exp(np.arange(math.log(low), math.log(high), RATE_STEP)))

    growths = np.concatenate([-spaced(0.3, 30), spaced(0.3, 10)])
    yield from members(EXPONENTIAL, "u", 2.5, growths / span)
    yield from members(EXPONENTIAL, "u**2", 5.0, -spaced(0.3, 30) / size**2)
    for outer, cost in ((WAVE, 3.0), (COSINE, 3.5)):
        yield from members(outer, "u", cost, np.r_[0.5, 1.0, np.arange(2, 8, WAVE_STEP)] / size)
        yield from members(outer, "u", cost, np.arange(8, WAVE_REACH, WAVE_STEP) / size)
        yield from members(outer, "1/u", 5.5, spaced(0.5, 8) * np.quantile(np.abs(x), 0.1))
    for power, cost in ((1, 3.0), (2, 3.5), (3, 4.5), (4, 4.0)):
        if not (is_signed and power % 2):
            text = f"u**{power}" if power > 1 else "u"
            yield from members(SATURATION, text, cost, spaced(0.1, 20) / typical**power)
    yield from members(ROOT, "u**2", 5.5, spaced(0.1, 20) / typical**2)
    yield from members(ROOT, "u**2", 5.5, -spaced(0.1, 0.9) / size**2)
    centres = np.quantile(x, CENTRES).tolist()
    yield from members(LOGISTIC, "u", 3.5, -np.array([4, 12, 40, 120]) / span, centres)
    yield from members(BELL, "u", 5.0, np.array([2, 5, 12]) / span, centres)
    exponents = np.array([0.2, 0.4, 0.7, 1.3, 1.7, 2.5, -0.3, -0.7, -1.5])
    if is_signed:
        yield from members(POWER, "log(abs(u))", 4.5, exponents[exponents > 0])
    elif x.min() >= 0:
        yield from members(POWER, "log(u)", 2.5, exponents)
        yield from members(LOGARITHM, "u", 3.5, spaced(0.2, 40) / typical)
        yield from members(EXPONENTIAL, "1/u", 4.5, -spaced(0.1, 30) / np.ptp(1 / x))

"""What a constant's role and a table's own ranges make plausible for its value.

Each prior is uniform over an interval, of the value or of its logarithm, with exponential tails.
The same interval gives the starts of a fit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse

LINEAR = ("level", "coefficient", "amplitude")  # an amplitude is a coefficient that is positive


@dataclass(frozen=True)
class Role:
    kind: str
    axis: Formula  # of the entry's inputs: what the constant is measured along
    is_signed: bool  # whether either sign is usual

    @staticmethod
    @cache
    def of(text: str) -> Role:
        """From text such as "width", "signed rate" or "rate of 1/x"."""
        words, _, axis = text.partition(" of ")
        kind = words.removeprefix("signed ")
        is_signed = kind != words or kind in _ANY_SIGN
        return Role(kind, parse(axis or "x", ("x", "z")), is_signed)

    @property
    def is_linear(self) -> bool:
        return self.kind in LINEAR


class Axis(NamedTuple):
    """How the values along an axis lie."""

    low: float
    high: float
    gap: float  # between neighbours, typically
    onset: float  # from the lowest to the lower quartile: less than a quarter, if they crowd there
    least: float  # the smallest above zero; NaN if zero is no natural end

    @staticmethod
    def of(values: Array) -> Axis | None:
        levels = np.unique(values)
        if len(levels) < 2 or not np.isfinite(levels).all():
            return None
        onset = levels[max(len(levels) // 4, 1)] - levels[0]
        least = levels[int(levels[0] == 0)] if levels[0] >= 0 else math.nan
        gap = np.median(np.diff(levels))
        return Axis(*map(float, (levels[0], levels[-1], gap, onset, least)))

    @property
    def span(self) -> float:
        return self.high - self.low


class Interval(NamedTuple):
    """A prior. On a logarithmic one, the value is `anchor + direction*exp(u)`."""

    low: float
    high: float
    below: float  # how far beyond each end the density has fallen by a factor of e
    above: float
    direction: int = 0  # zero if it is not logarithmic
    anchor: float = 0.0
    is_signed: bool = False

    def surprise(self, value: float) -> float:
        """The nats by which the density at a value is below its peak."""
        if self.direction:
            distance = (value - self.anchor) * self.direction
            distance = abs(distance) if self.is_signed else distance
            if not distance > 0:
                return math.inf
            value = math.log(distance)
        return max((self.low - value) / self.below, (value - self.high) / self.above, 0.0)

    def width(self, value: float) -> float:
        """The reciprocal of the peak density, in the units of a value near this one."""
        whole = self.high - self.low + self.below + self.above
        return whole * abs(value - self.anchor) * (1 + self.is_signed) if self.direction else whole

    def spread(self, shares: Array) -> Array:
        """The values at these shares of the way through it. A signed one goes through twice."""
        signs = np.where(shares < 0.5, -1, 1) if self.is_signed else 1
        shares = 2 * shares % 1 if self.is_signed else shares
        places = self.low + (self.high - self.low) * shares
        return self.anchor + signs * self.direction * np.exp(places) if self.direction else places


def logarithmic(low: float, high: float, below: float, above: float) -> Interval:
    return Interval(math.log(low), math.log(max(low, high)), below, above, 1)


def _beside(end: float, direction: int, axis: Axis) -> Interval:
    distances = logarithmic(min(axis.onset, axis.span / 4) / 4, 4 * axis.span, 0.7, 0.7)
    return distances._replace(direction=direction, anchor=end)


_ANY_SIGN = (
    "level",
    "coefficient",
    "location",
    "centre",
    "threshold",
    "limit",
    "exponent",
    "phase",
)
_INTERVALS: dict[str, Callable[[Axis], Interval]] = {
    # Places: among the rows, below them all, and above them all.
    "location": lambda x: Interval(x.low, x.high, x.span / 4, x.span / 4),
    # That of a peak is further in, since one flank alone could be any other bend.
    "centre": lambda x: Interval(
        x.low + x.span / 10, x.high - x.span / 10, x.span / 20, x.span / 20
    ),
    "threshold": lambda x: _beside(x.low, -1, x),
    "limit": lambda x: _beside(x.high, 1, x),
    # Spans and their reciprocals. What is narrower than the rows' spacing fits single rows.
    "width": lambda x: logarithmic(max(x.gap, x.span / 200), x.span / 3, 0.15, 0.4),
    "steepness": lambda x: logarithmic(2 / x.span, min(2 / x.gap, 100 / x.span), 0.5, 0.4),
    "rate": lambda x: logarithmic(0.3 / x.span, max(3 / x.onset, 10 / x.span), 1.0, 0.5),
    "energy": lambda x: logarithmic(x.span / 2, 100 * x.span, 0.7, 0.7),
    # A wave needs several rows to a cycle, and more than a cycle in all.
    "frequency": lambda x: logarithmic(1.5 * math.tau / x.span, math.pi / x.gap, 0.12, 0.1),
    # Distances from zero, such as a half-saturation constant, and their reciprocals.
    "scale": lambda x: logarithmic(min(x.least, x.high / 4), 2 * x.high, 0.7, 0.7),
    "affinity": lambda x: logarithmic(0.5 / x.high, max(1 / x.least, 4 / x.high), 0.7, 0.7),
    # Pure numbers.
    "exponent": lambda _: Interval(-2.0, 3.0, 0.8, 0.5),
    "shape": lambda _: logarithmic(0.5, 4.0, 0.5, 0.35),
    "ratio": lambda _: logarithmic(0.3, 50.0, 0.7, 0.7),
    "fraction": lambda _: Interval(0.0, 1.0, 0.05, 0.05),
    "phase": lambda _: Interval(-math.pi, math.pi, 1e-9, 1e-9),
}
KINDS = (*LINEAR, *_INTERVALS)


def plausible(role: Role, axis: Axis | None) -> Interval | None:
    """None if the role means nothing on this axis, as a scale does where values are negative."""
    if axis is None or (role.kind in ("scale", "affinity") and math.isnan(axis.least)):
        return None
    interval = _INTERVALS[role.kind](axis)
    return interval._replace(is_signed=role.is_signed and role.kind not in _ANY_SIGN)

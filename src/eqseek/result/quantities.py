"""Functions of a fit's constants, with their errors by the delta method."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.units import Units
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.kernels.evaluate import gradient
from eqseek.result.constants import Constant

NEGLIGIBLE = 1e-7  # a quantity that changes by a smaller share than a constant does not follow it
UNSEEN = 1e-6  # the share of its gradient that may lie where the data say nothing


@dataclass(frozen=True)
class Quantity(Constant):
    """Its error is zero if the formula's exact numbers fix it."""

    meaning: str = ""
    # Its derivative by each parameter of the fit that it follows.
    slopes: Mapping[int, float] = field(default_factory=dict, repr=False, compare=False)

    def __str__(self) -> str:
        """To the digits that its error allows."""
        if not self.stderr or not math.isfinite(self.value):
            return f"{self.value:.10g}" + f" {self.unit}" * (self.unit not in ("", "1"))
        known = abs(self.value) / self.stderr
        digits = min(max(int(math.log10(known)) + 3, 3), 12) if known > 0 else 6
        return str(Constant(float(f"{self.value:.{digits}g}"), self.stderr, self.unit))


class Parameters(NamedTuple):
    """All that a fit adjusted, in the order of its covariance."""

    values: Array
    stderrs: Sequence[float]
    uncertainty: Uncertainty | None

    def quantity(
        self, value: float, slopes: Mapping[int, float], unit: str = "", meaning: str = ""
    ) -> Quantity:
        error = self._error(value, slopes)
        return Quantity(value, error, unit, None, self.uncertainty, meaning=meaning, slopes=slopes)

    def apply(self, formula: Formula, arguments: Sequence[Quantity]) -> Quantity:
        """A formula whose columns are these quantities."""
        point = np.array([[*(each.value for each in arguments), 0.0]])  # never without a column
        values, by_argument = gradient(formula, point)
        slopes: dict[int, float] = defaultdict(float)
        for argument, outer in zip(arguments, by_argument[:, 0].tolist(), strict=False):
            for place, inner in argument.slopes.items():
                slopes[place] += outer * inner
        unit = _unit(formula, [each.unit for each in arguments])
        return self.quantity(float(values[0]), dict(slopes), unit)

    def _error(self, value: float, slopes: Mapping[int, float]) -> float:
        if not math.isfinite(value + sum(slopes.values())):
            return math.inf
        followed = {
            k: slope
            for k, slope in slopes.items()
            if slope and (abs(slope * self.values[k]) >= NEGLIGIBLE * abs(value) or abs(slope) == 1)
        }
        if len(followed) <= 1:
            return float(sum(abs(slope) * self.stderrs[k] for k, slope in followed.items()))
        doubt, places, line = self.uncertainty, list(followed), np.array([*followed.values()])
        if doubt is None:
            return math.nan if math.isnan(self.stderrs[places[0]]) else math.inf
        spread = line @ doubt.root[places]
        is_fixed = np.isfinite(doubt.precision.errors[places]).all()
        if is_fixed or _is_estimable(doubt, places, line):
            return float(np.hypot.reduce(spread, initial=0.0))
        return math.inf


def _is_estimable(doubt: Uncertainty, places: list[int], line: Array) -> bool:
    """The data may fix a*b, though neither a nor b: its gradient is then in their row space."""
    root = doubt.precision.dense()
    slopes, sizes = np.zeros(root.shape[1]), np.hypot.reduce(root, axis=0)
    slopes[places] = line
    if not sizes[places].all():
        return False
    seen = root.T @ (root @ doubt.root) @ (slopes @ doubt.root)
    missed, whole = (np.abs(each[sizes > 0] / sizes[sizes > 0]) for each in (slopes - seen, slopes))
    return bool(missed.max() <= UNSEEN * whole.max())


def _unit(formula: Formula, texts: Sequence[str]) -> str:
    """From the units of its columns. Empty if it is unknown, or a pure number."""
    units = Units.stored([*texts, "1"]) if any(texts) else None
    ratio = Formula.apply("/", formula, Formula.constant(1.0))
    unit = units.of_constants(ratio)[-1] if units else ""
    return "" if unit == "1" else unit

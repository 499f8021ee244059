"""The largest error on any row, whose optimum is the minimax fit; and a goal for that error."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import UNDEFINED, Scatter
from eqseek.objectives.relative import Relative

# Under a tolerance, a formula's cost is its size. So these are in nodes: for missing the goal at
# all, which is more than any size; and for each factor of e beyond it.
MISSED, STEEPNESS = 1000.0, 1000.0


@dataclass(frozen=True)
class Largest(Loss):
    """Its likelihood is that of uniform noise. A relative error is a share of the target."""

    has_errors = False

    def residuals(self, data: Dataset, values: Array) -> Array:
        return np.asarray((values - data.y) / self.deviations(data, values))

    def deviations(self, data: Dataset, values: Array) -> Array:
        if isinstance(self.noise, Relative):
            return np.abs(data.y)
        return self.noise.deviations(data, values)

    def total(self, data: Dataset, values: Array) -> float:
        return float(np.abs(self.residuals(data, values)).max())

    def level(self, data: Dataset, values: Array) -> float:
        return self.total(data, values) * math.sqrt(2 / math.pi / math.e)

    def baseline(self, data: Dataset) -> float:
        return float(data.y.min() + data.y.max()) / 2


@dataclass(frozen=True)
class Tolerance(Largest):
    """All formulas within the goal are as good as each other, and better than any beyond it."""

    goal: float = 1.0  # in the residuals' terms

    is_continuous = False  # matching further digits earns nothing

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        if not (error := self.total(data, values)) < math.inf:
            return UNDEFINED
        # A constant's error is then the change that there is room for.
        room = max(self.goal - error, 1e-6 * self.goal) if error <= self.goal else error / 10
        level = room * math.sqrt(data.count) / 4
        return Scatter(self.excess(error), error**2 * data.count, level, error, level)

    def excess(self, error: float) -> float:
        """What stands for the NLL."""
        return MISSED + STEEPNESS * math.log(error / self.goal) if error > self.goal else 0.0

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        return replace(data, loss="squares", noise=self.noise.kind)

"""Least absolute deviations: the median curve, on which a wild row pulls no more than any other."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.huber import Huber
from eqseek.objectives.loss import MEDIAN_SIZE, middle
from eqseek.objectives.objective import Objective, Scatter, Working
from eqseek.objectives.quantile import Quantile
from eqseek.objectives.robust import WILD


@dataclass(frozen=True)
class Absolute(Quantile):
    is_centred, is_reweighted = True, True

    @property
    def base(self) -> Objective:
        return self.noise

    def reported(self, data: Dataset, values: Array) -> float:
        return 2 * super().reported(data, values)

    def level(self, data: Dataset, values: Array) -> float:
        """A wild row counts by its logarithm, or it would drown the difference between formulas."""
        sizes = np.abs(self.residuals(data, values))
        if not sizes.max() < math.inf:
            return math.inf
        cap = WILD * self._sound_level(data, sizes)
        beyond = float(data.shares @ np.log(np.maximum(sizes / cap, 1))) / data.count
        within = float(data.shares @ np.minimum(sizes, cap)) / data.count
        return within * math.exp(beyond) * math.sqrt(math.pi / 2)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        sound = self._sound_level(data, np.abs(self.residuals(data, values)), parameters)
        found = super().scatter(data, values, parameters)
        return found._replace(noise_level=sound, nuisance=(sound,))

    def _sound_level(self, data: Dataset, sizes: Array, parameters: int = 0) -> float:
        """The fit passes through a row for each parameter, and those say nothing of the noise."""
        met = min(parameters, len(sizes) - 1)
        others = np.partition(sizes, met)[met:] if met else sizes
        return max(middle(others) / MEDIAN_SIZE, self.noise.footing(data)[1])

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        return Huber(self.noise).working(data, values, parameters, turn)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        return Huber(self.noise).posed(data, values, parameters, variant)

    def discounted(self, data: Dataset, values: Array, scatter: Scatter) -> Array:
        return Huber(self.noise).discounted(data, values, scatter)

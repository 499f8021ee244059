"""Noise in proportion to the value, which turns additive near zero.

A residual is a difference of inverse hyperbolic sines: far from zero, the logarithm of a ratio. To
minimise those gives the median curve, so reported constants take a last step by quasi-likelihood,
which gives the mean.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import ASINH, Rows, make_rows
from eqseek.objectives.objective import Objective, Scatter, Working

# A rough formula misses large values by more, which passes for relative noise but would trade away
# the plain accuracy that R² measures. So it pays nats on each row, in step with its level.
ROUGHNESS_COST, MOST_ROUGHNESS_COST = 3.0, 0.3
# Where a rough formula crosses zero and the data do not, that row would decide the fit. So this
# share of the measured value's deviation is a floor.
LEAST_DEVIATION = 0.3


@dataclass(frozen=True)
class Relative(Objective):
    scale: float = 1.0  # the knee: a deviation is in proportion to hypot(value, scale)

    kind, description, is_reweighted = "relative", "noise in proportion to the target", True
    reason = "the residuals grow in proportion to {}, so they were fitted as relative noise"

    @staticmethod
    def of(data: Dataset) -> Relative:
        sizes = np.abs(data.y[data.y != 0])
        one_sign = data.y.min() > 0 or data.y.max() < 0
        knee = 0.1 * sizes.min() if one_sign else np.quantile(sizes, 0.1)
        # Squares of value/knee must not overflow.
        return Relative(max(float(knee), 1e-100 * float(sizes.max())))

    def deviations(self, data: Dataset, values: Array) -> Array:
        return np.asarray(np.hypot(values, self.scale))

    def residuals(self, data: Dataset, values: Array) -> Array:
        return np.asarray(np.arcsinh(values / self.scale) - np.arcsinh(data.y / self.scale))

    def of_squares(self, data: Dataset, squares: float, parameters: int) -> Scatter:
        found = super().of_squares(data, squares, parameters)
        roughness = min(ROUGHNESS_COST * found.level, MOST_ROUGHNESS_COST)
        return found._replace(penalty=data.count * roughness)

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        deviations = self.deviations(data, data.y if values is None else values)
        if values is not None and np.ptp(values):
            deviations = np.maximum(deviations, LEAST_DEVIATION * self.deviations(data, data.y))
        return Working(data.y, np.sqrt(data.shares) / deviations)

    def rows(self, data: Dataset, X: Array, unit: float = 1.0) -> Rows:
        return make_rows(X, data.y / unit, np.sqrt(data.shares), ASINH, unit / self.scale)

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        return scatter.noise_level * self.scale, scatter.noise_level

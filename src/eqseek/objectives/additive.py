"""Gaussian noise of one size: ordinary least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import Rows, make_rows
from eqseek.objectives.objective import Objective, Scatter


@dataclass(frozen=True)
class Additive(Objective):
    scale: float = 1.0  # keeps the squares within a float's range

    kind, description = "additive", "noise of one size"

    @staticmethod
    def of(data: Dataset) -> Additive:
        return Additive(float(np.abs(data.y).max()) or 1.0)

    def deviations(self, data: Dataset, values: Array) -> Array:
        return np.full(len(data), self.scale)

    def rows(self, data: Dataset, X: Array, unit: float = 1.0) -> Rows:
        return make_rows(X, data.y / unit, np.sqrt(data.shares), gain=unit / self.scale)

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        return scatter.noise_level * self.scale, 0.0

    def chi_square(self, squares: float) -> float:
        return squares * self.scale**2

"""Gaussian noise with a deviation for each row: weighted least squares."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.objective import NoiseKind, Objective, Scatter

TYPICAL_ROWS = 1_000_000  # that give the typical error bar
DOUBT_COST = 3.0  # nats, at most, for taking all the error bars to be too small


@dataclass(frozen=True)
class Weighted(Objective):
    """The error bars are right only in proportion."""

    description = "noise as the weights imply"

    @property
    def kind(self) -> NoiseKind:
        return "stated" if self.is_known else "weighted"

    def deviations(self, data: Dataset, values: Array) -> Array:
        assert data.sigma is not None
        return data.sigma

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        typical = np.median(self.deviations(data, data.y)[:TYPICAL_ROWS])
        return scatter.noise_level * float(typical), 0.0


@dataclass(frozen=True)
class Stated(Weighted):
    """The error bars are standard deviations."""

    description, is_known = "the given error bars", True

    def of_squares(self, data: Dataset, squares: float, parameters: int) -> Scatter:
        found = super().of_squares(data, squares, parameters)
        return found._replace(penalty=min(data.count * math.log(found.level), DOUBT_COST))

"""The Cauchy loss, under which a wild row has almost no pull."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.robust import CAUCHY_WIDTH, Robust

BEND = 2.385  # deviations; it keeps 95% of the precision under Gaussian noise


@dataclass(frozen=True)
class Cauchy(Robust):
    def trust(self, misses: Array) -> tuple[Array, Array]:
        trust = 1 / (1 + (misses / BEND) ** 2)
        return trust, trust * (2 * trust - 1)

    def likelihood(
        self, data: Dataset, sizes: Array, level: float, spare: float
    ) -> tuple[float, float]:
        width = CAUCHY_WIDTH * level
        loss = float(data.shares @ np.log1p((sizes / width) ** 2))
        return level, data.count * math.log(width * math.sqrt(math.pi / 2)) + loss

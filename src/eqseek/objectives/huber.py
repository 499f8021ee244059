"""Huber's loss: squares near the curve, and absolute values beyond a bend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.robust import WIDTH_STEPS, Robust

BEND = 1.345  # deviations; it keeps 95% of the precision under Gaussian noise
# The integral of exp(-loss), over that of a Gaussian.
_MASS = math.erf(BEND / math.sqrt(2)) + 2 * math.exp(-(BEND**2) / 2) / BEND / math.sqrt(math.tau)


@dataclass(frozen=True)
class Huber(Robust):
    def trust(self, misses: Array) -> tuple[Array, Array]:
        return 1 / np.maximum(misses / BEND, 1), 1.0 * (misses <= BEND)

    def likelihood(
        self, data: Dataset, sizes: Array, level: float, spare: float
    ) -> tuple[float, float]:
        """By maximum likelihood. Once it is known which rows are beyond the bend, a quadratic."""
        squares, least = data.shares * sizes**2, self.noise.footing(data)[1]
        for _ in range(WIDTH_STEPS):
            before, is_beyond = level, sizes > BEND * level
            half = BEND * float((data.shares * sizes) @ is_beyond) / (2 * spare)
            level = max(half + math.sqrt(half**2 + float(squares @ ~is_beyond) / spare), least)
            if level == before:
                break
        within = np.minimum(sizes / level, BEND)
        loss = float(data.shares @ (within * (sizes / level - within / 2)))
        return level, data.count * math.log(level * _MASS) + loss

"""How a formula does by a loss that is no likelihood, and what else can then be said of it."""

from __future__ import annotations

import sys
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.losses import ABSOLUTE, LARGEST
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import Objective


@dataclass(frozen=True)
class LossScore:
    loss: str  # as the user gave it
    value: float  # the largest error; or else the mean over the rows
    is_relative: bool = False  # whether errors are shares of the target
    below: float = 0.5  # the share of the rows that lie below the curve

    @staticmethod
    def of(objective: Objective, data: Dataset, values: Array) -> LossScore | None:
        if not isinstance(objective, Loss):
            return None
        # A row that the curve passes through counts on both sides.
        gaps = (values - data.y) / (np.abs(data.y) + 1e-300)
        below = np.average(
            0.5 + np.where(gaps > 0, 1, -1) * (np.abs(gaps) > 1e-9) / 2, weights=data.shares
        )
        value = float(np.nan_to_num(objective.reported(data, values), nan=sys.float_info.max))
        return LossScore(data.loss, value, objective.kind == "relative", float(below))

    @property
    def is_largest(self) -> bool:
        return self.loss == LARGEST

    @property
    def has_prediction_band(self) -> bool:
        """The other losses say nothing of where the rest of the rows lie."""
        return self.loss == ABSOLUTE

    @property
    def title(self) -> str:
        return {LARGEST: "largest error", ABSOLUTE: "mean error"}.get(self.loss, "mean loss")

    def written(self, value: float) -> str:
        return f"{100 * value:.3g}%" if self.is_relative else f"{value:.3g}"

    def __str__(self) -> str:
        return self.written(self.value)

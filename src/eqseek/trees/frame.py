"""The coordinates that an episode works in: a few columns, and the target, all of order one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset

ZERO_LOG = -80.0  # stands in for log(0): even its square root is below rounding


@dataclass(frozen=True)
class Frame:
    """Coordinate j is (X[:, columns[j]] - shifts[j]) / units[j]."""

    columns: tuple[int, ...]
    shifts: tuple[float, ...]
    units: tuple[float, ...]  # negative for a column that is never positive
    signed: int  # a bit for each coordinate that takes both signs
    zeros: int  # and for each that reaches zero
    unit: float  # of the target

    @staticmethod
    def of(data: Dataset, columns: Array, shifts: Array) -> Frame:
        X = data.X[:, columns] - shifts
        sides = np.where(X.max(axis=0) <= 0, -1, 1)
        bits = 1 << np.arange(len(columns))
        return Frame(
            tuple(columns.tolist()),
            tuple(shifts.tolist()),
            tuple((sides * _geometric_mean(X)).tolist()),
            int(bits @ (X * sides < 0).any(axis=0)),
            int(bits @ (X == 0).any(axis=0)),
            float(_geometric_mean(data.y[:, None])[0]),
        )

    def features(self, X: Array) -> Array:
        """The coordinates, then their log-magnitudes, as the kernels' monomials read them."""
        values = (X[:, self.columns] - self.shifts) / self.units
        return np.hstack([values, np.where(values == 0, ZERO_LOG, np.log(np.abs(values)))])


def _geometric_mean(table: Array) -> Array:
    present = table != 0
    logs = np.log(np.abs(np.where(present, table, 1)))
    return np.asarray(np.exp(logs.sum(axis=0) / np.maximum(present.sum(axis=0), 1)))

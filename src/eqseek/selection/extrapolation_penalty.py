"""How a formula behaves a little beyond a table's rows, where its users will soon take it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate

REACHES = (0.2, 0.6)  # shares of a column's range, by which rows are moved out of it
EDGE_ROWS = 8  # at each end of a column
WILD = 30.0  # times the target's range; having no value counts as straying this far


class Margin:
    """Points just outside the range: the rows at a column's ends, moved further along it."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._points = data, cache(self._beyond)
        self._low, self._high = data.y.min(), data.y.max()

    def around(self, columns: Iterable[int]) -> tuple[Array, Array]:
        """The points by reach, point and column; and the row that each was moved from."""
        points, rows = zip(*map(self._points, sorted(columns)), strict=True)
        return np.concatenate(points, axis=1), np.concatenate(rows)

    def wildness(self, formula: Formula) -> float:
        """From 0 if it stays near the target's range, to 1 if it explodes or has no value."""
        points = self.around(formula.columns)[0]
        if not points.size or self._low == self._high:
            return 0.0
        values = evaluate(formula, points.reshape(-1, points.shape[2])).reshape(len(REACHES), -1)
        excess = np.maximum(values - self._high, self._low - values) / (self._high - self._low)
        # A line leaves the range by as much as its input does, and twice that is still gentle.
        strays = np.nan_to_num(excess, nan=np.inf).max(axis=1) / (2 * np.array(REACHES))
        return float(np.mean(np.log(strays.clip(1, WILD)) / np.log(WILD)))

    def _beyond(self, column: int) -> tuple[Array, Array]:
        """A column of one sign keeps it, and an indicator stays put."""
        X, line = self._data.X, self._data.X[:, column]
        low, high = line.min(), line.max()
        order = np.argsort(line)
        rows = np.concatenate([order[:EDGE_ROWS], order[-EDGE_ROWS:]])
        rows = rows if np.any((low < line) & (line < high)) else rows[:0]
        points = np.tile(X[rows], (len(REACHES), 1, 1))
        for own, reach in zip(points, REACHES, strict=True):
            step = reach * (high - low)
            below = max(low - step, low / (1 + reach)) if low >= 0 else low - step
            above = min(high + step, high / (1 + reach)) if high <= 0 else high + step
            own[:, column] = np.repeat([below, above], len(rows) // 2)
        return points, rows

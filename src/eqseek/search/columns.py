"""Chooses the columns that an episode works with, and where each is counted from."""

from __future__ import annotations

import numpy as np

from eqseek.scoring.dataset import Array, Dataset
from eqseek.search.frame import Frame
from eqseek.search.tree import WIDTH

NARROW = 0.02  # a range below this share of its distance from zero may have another origin


class Columns:
    """The columns that vary, without those that repeat an earlier one."""

    def __init__(self, data: Dataset) -> None:
        varying = np.flatnonzero(data.lowest < data.highest)
        distinct = {data.X[:, j].tobytes(): j for j in varying[::-1]}
        self._data, self._usable = data, np.array(sorted(distinct.values()), int)
        self._frames: dict[bool, Frame] = {}
        if len(self) > WIDTH:
            self._relevance = _relevance(data.X[:, self._usable], data.y)

    def __len__(self) -> int:
        return len(self._usable)

    def relevant(self, count: int) -> list[int]:
        """All the columns, or so many that look most relevant."""
        order = np.argsort(-self._relevance)[:count] if len(self) > WIDTH else slice(None)
        return [int(j) for j in self._usable[order]]

    def frame(self, wanted: list[int], rng: np.random.Generator, shifted: bool) -> Frame:
        """All the columns or, from a wide table, the wanted ones and others that look relevant."""
        if len(self) <= WIDTH:
            if shifted not in self._frames:
                self._frames[shifted] = self._frame(self._usable, shifted)
            return self._frames[shifted]
        priority = self._relevance / rng.exponential(size=len(self))
        priority[np.isin(self._usable, wanted) & (rng.random(len(self)) < 0.8)] = np.inf
        count = rng.integers(WIDTH // 2, WIDTH + 1)
        return self._frame(np.sort(self._usable[np.argsort(-priority)[:count]]), shifted)

    def _frame(self, columns: Array, shifted: bool) -> Frame:
        ranges = zip(self._data.lowest[columns], self._data.highest[columns], strict=True)
        shifts = [_origin(low, high) if shifted else 0.0 for low, high in ranges]
        return Frame.of(self._data, columns, np.array(shifts))


def _origin(low: float, high: float) -> float:
    """Zero or, for a narrow range such as clock times, a round number just below it."""
    if high - low >= NARROW * abs(low):
        return 0.0
    decade = int(np.ceil(np.log10(high - low)))
    return float(f"{int(low // 10.0**decade)}e{decade}")


def _relevance(X: Array, y: Array) -> Array:
    """How much each column's rank, or its distance from the middle, says of y's or of |y|'s."""

    def standard_ranks(table: Array) -> Array:
        ranks = np.argsort(np.argsort(table, axis=0, kind="stable"), axis=0)
        return np.asarray((ranks - ranks.mean(axis=0)) / ranks.std(axis=0))

    inputs, targets = standard_ranks(X), standard_ranks(np.column_stack([y, np.abs(y)]))
    shapes = np.stack([inputs, inputs**2 - 1])
    correlations = targets.T @ shapes / len(y)
    return np.asarray((correlations**2).max(axis=(0, 1)) + 1 / len(y))

"""Chooses the columns that an episode works with, and where each is counted from."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.screening import Screening, screen
from eqseek.trees.frame import Frame
from eqseek.trees.tree import WIDTH

FOCUS = 0.6  # of a wide table's episodes, which take hardly any column that may not matter


class UsableColumns:
    """The columns that vary, without those that repeat an earlier one."""

    def __init__(self, data: Dataset, width: int = WIDTH) -> None:
        self._width = width  # the most in a frame
        varying = np.flatnonzero(data.lowest < data.highest)
        last = sorted(varying, key=lambda j: (j in data.rules.required, -j))  # the last twin stays
        distinct = {data.X[:, j].tobytes(): j for j in last}
        self._data, self._usable = data, np.array(sorted(distinct.values()), int)
        self._frames: dict[bool, Frame] = {}

    @cached_property
    def _screening(self) -> Screening:
        return screen(self._data.X[:, self._usable], self._data.y)

    def __len__(self) -> int:
        return len(self._usable)

    def relevant(self, count: int) -> list[int]:
        """All the columns, or so many that look most relevant."""
        is_wide = len(self) > self._width
        order = np.argsort(-self._screening.relevance)[:count] if is_wide else slice(None)
        return [int(j) for j in self._usable[order]]

    def frame(self, wanted: list[int], rng: np.random.Generator, shifted: bool) -> Frame:
        """All the columns or, from a wide table, the wanted ones and others that look relevant."""
        if len(self) <= self._width:
            if shifted not in self._frames:
                self._frames[shifted] = self._frame(self._usable, shifted)
            return self._frames[shifted]
        relevance, chosen = self._screening
        priority = relevance / rng.exponential(size=len(self))
        priority[np.isin(self._usable, wanted) & (rng.random(len(self)) < 0.8)] = np.inf
        count = int(rng.integers(self._width // 2, self._width + 1))
        if chosen and rng.random() < FOCUS:
            priority[chosen] = np.inf
            count = min(np.isinf(priority).sum() + rng.geometric(0.7) - 1, self._width)
        return self._frame(np.sort(self._usable[np.argsort(-priority)[:count]]), shifted)

    def _frame(self, columns: Array, shifted: bool) -> Frame:
        shifts = np.array(self._data.natural_origins)[columns] * shifted
        return Frame.of(self._data, columns, shifts)

"""A run of a table's rows, from whatever kind of file."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.tables.cells import Mark, plain_numbers

BLOCK_CELLS = 1 << 18  # where the file does not decide them


class Block(ABC):
    """Columns of plain numbers are kept as numbers, and only the others as text."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values = values  # rows by columns; meaningless in those of `texts`
        self.texts: dict[int, NDArray[Any]] = {}

    def __len__(self) -> int:
        return len(self.values)

    def fill(self, place: int, cells: list[str], mark: Mark | None) -> None:
        if (numbers := plain_numbers(cells, mark)) is None:
            self.texts[place] = np.array(cells, np.dtypes.StringDType())
        else:
            self.values[:, place] = numbers

    def cells(self, place: int) -> list[str]:
        return self.texts[place].tolist() if place in self.texts else self.written([place])[0]

    @abstractmethod
    def written(self, places: Sequence[int]) -> list[list[str]]:
        """The cells of these columns, as the file has them."""

    def line(self, row: int) -> int | None:
        """Where the row is in the file, if that has lines."""
        return None

"""Typed inputs as a table of one row, so that they are read just as a file's cells are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from eqseek.errors import InputError
from eqseek.tables.block import Block
from eqseek.tables.cells import to_number
from eqseek.tables.table import Table


class _Row(Block):
    def __init__(self, cells: Sequence[str]) -> None:
        super().__init__(np.full((1, len(cells)), np.nan))
        self._cells = cells
        for place, cell in enumerate(cells):
            self.fill(place, [cell], ".")

    def written(self, places: Sequence[int]) -> list[list[str]]:
        return [[self._cells[place]] for place in places]


def as_table(cells: Mapping[str, str]) -> Table:
    return Table(tuple(cells), [_Row([cell.strip() for cell in cells.values()])])


def as_number(name: str, text: str) -> float:
    """With a decimal point or a decimal comma, unless the comma might separate thousands."""
    found = {to_number(text.strip(), mark) for mark in (".", ",") if mark == "." or "," in text}
    values = [value for value in found if value is not None and np.isfinite(value)]
    if len(values) != 1:
        wanted = "write it without a comma" if values else "give a number"
        raise InputError(f"{name!r} has {text!r}; {wanted}" if text else f"give {name!r} a value")
    return values[0]

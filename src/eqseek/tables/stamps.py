"""A column of days beside a column of clock times: loggers write one time stamp so."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from eqseek.tables.block import Block
from eqseek.tables.cells import is_missing
from eqseek.tables.dates import MINUTES_NAME, ORDERS, to_day
from eqseek.tables.table import Table

_CLOCK = re.compile(r"([01]?\d|2[0-4]):\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\.?)?", re.IGNORECASE)
_CELLS_JUDGED = 20  # at the top. The reader of dates reports any later cell that is unlike them


def stamp_name(names: Sequence[str]) -> str:
    return " ".join(names)


def join_stamps(table: Table, is_wanted: Callable[[Sequence[str]], bool]) -> Table:
    """With one column in place of each such pair. `is_wanted` is asked about a pair's names."""
    for first in reversed(range(len(table.header) - 1)):
        names = table.names[first : first + 2]
        for day, clock in ((first, first + 1), (first + 1, first)):
            is_stamp = _has_clocks(table, clock) and _has_days(table, day)
            if is_stamp and is_wanted(names) and not table.matches(stamp_name(names)):
                table = _joined(table, day, clock)
                break
    return table


def _first_cells(table: Table, place: int) -> list[str]:
    return [cell for cell in table.blocks[0].cells(place)[:_CELLS_JUDGED] if not is_missing(cell)]


def _has_clocks(table: Table, place: int) -> bool:
    if place not in table.blocks[0].texts or MINUTES_NAME.search(table.header[place]):
        return False
    return bool(cells := _first_cells(table, place)) and all(map(_CLOCK.fullmatch, cells))


def _has_days(table: Table, place: int) -> bool:
    cells = _first_cells(table, place)
    return bool(cells) and all(map(_is_day, cells)) and table.has_times(place)


def _is_day(cell: str) -> bool:
    """A year, a month and a day, with no clock."""
    is_whole = len(re.findall(r"[^\W_]+", cell)) > 2 or (cell.isdecimal() and len(cell) == 8)
    return any(to_day(cell, order) is not None for order in ORDERS) and is_whole


def _joined(table: Table, day: int, clock: int) -> Table:
    first = min(day, clock)
    name = stamp_name(table.names[first : first + 2])
    after = table.names[first + 2 :]  # a nameless one is still called by its place in the file
    return replace(
        table,
        header=(*table.header[:first], name, *after),
        blocks=[_JoinedBlock(block, day, clock) for block in table.blocks],
        doubts=frozenset(place - (place > first) for place in table.doubts),
    )


class _JoinedBlock(Block):
    def __init__(self, block: Block, day: int, clock: int) -> None:
        self.block, self.first = block, min(day, clock)
        super().__init__(np.delete(block.values, self.first + 1, axis=1))
        self.texts = {k - (k > self.first): cells for k, cells in block.texts.items()}
        pairs = zip(block.cells(day), block.cells(clock), strict=True)
        stamps = ["" if any(map(is_missing, pair)) else " ".join(pair) for pair in pairs]
        self.texts[self.first] = np.array(stamps, np.dtypes.StringDType())

    def written(self, places: Sequence[int]) -> list[list[str]]:
        columns = self.block.written([k + (k > self.first) for k in places])
        pairs = zip(places, columns, strict=True)
        return [self.cells(k) if k == self.first else cells for k, cells in pairs]

    def line(self, row: int) -> int | None:
        return self.block.line(row)

"""A table that the user gave: its cells, what each column holds, and what it may be used for."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.names import split_unit
from eqseek.tables.formats import WORKBOOKS
from eqseek.tables.label_target import FEW_CLASSES, JUDGED_ROWS
from eqseek.tables.reader import read_table
from eqseek.tables.source import Source
from eqseek.tables.stamps import join_stamps
from eqseek.tables.table import Table

Kind = Literal["numbers", "labels", "times", "nothing"]

PASTED = "pasted.txt"  # the title of cells that came with no file
ROWS_A_CLASS = 4  # on average, for a column to be offered as classes
AROUND, LONGEST_SHOWN = 3, 200  # lines on each side of a faulty one, and letters in each
_TIME_NAME = re.compile(
    r"(?:^|[\W_])(?:(?-i:t)|times?|years?|months?|weeks?|days?|hours?|minutes?|seconds?)(?:$|[\W_])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Named(Source):
    """A file that goes by the user's name for it, wherever it is kept."""

    title: str = ""

    @property
    def name(self) -> str:
        return repr(self.title)


class ColumnKind(NamedTuple):
    name: str
    kind: Kind
    has_classes: bool = False  # a few labels or whole numbers, each on many rows
    is_binary: bool = False

    @property
    def unit(self) -> str:
        """In its header."""
        return split_unit(self.name)[1]


class Cell(NamedTuple):
    row: int | None
    place: int | None


@dataclass(frozen=True, eq=False)
class Spreadsheet:
    source: Named
    table: Table  # with each date and its clock time as one column
    columns: tuple[ColumnKind, ...] = field(repr=False)
    others: tuple[str, ...] = ()  # a workbook's sheets, if it has several

    @staticmethod
    def of(source: Named) -> Spreadsheet:
        table = join_stamps(read_table(source), lambda _: True)
        columns = tuple(_describe(table, place) for place in range(len(table.names)))
        sheet = Spreadsheet(source, table, columns, sheet_names(source) if table.is_sheet else ())
        _ = sheet.clock  # found here, off the page's thread
        return sheet

    @property
    def title(self) -> str:
        return self.source.title

    def places(self, *kinds: Kind) -> list[int]:
        return [k for k, column in enumerate(self.columns) if column.kind in kinds]

    @cached_property
    def clock(self) -> int | None:
        """The column that a time course would have as its time."""
        numbers = self.places("numbers")
        named = [k for k in numbers if _TIME_NAME.search(split_unit(self.columns[k].name)[0])]
        rising = [k for k in numbers[:1] if np.all(np.diff(_head(self.table, k)) > 0)]
        found = (k for k in (*self.places("times"), *named, *rising) if set(numbers) - {k})
        return next(found, None)

    def is_repeated(self, place: int) -> bool:
        cells = list(islice(self.table.cells(place), JUDGED_ROWS))
        return len(set(cells)) < len(cells)

    def cells(self, rows: range, places: Sequence[int]) -> list[list[str]]:
        """By row, as the file has them."""
        found, start = list[list[str]](), 0
        for block in self.table.blocks:
            if start < rows.stop and rows.start < start + len(block):
                own = slice(max(rows.start - start, 0), rows.stop - start)
                found += map(list, zip(*(line[own] for line in block.written(places)), strict=True))
            start += len(block)
        return found

    def blamed(self, message: str) -> Cell:
        """What a refusal is about. A row counts only if the table itself would word it so."""
        names = self.table.names
        said = sorted((at, k) for k, n in enumerate(names) if (at := message.find(repr(n))) >= 0)
        if line := re.match(r"line (\d{1,9})\b", message):  # a whole row, such as one of means
            rows, number = range(len(self.table)), int(line[1])
            row = bisect_left(rows, number, key=lambda k: self.table.line(k) or 0)
            return Cell(row if row in rows else None, None)
        for number in re.findall(r"\brow (\d{1,9})\b", message):
            if 0 <= (row := int(number) - 1) < len(self.table):
                for _, place in said:
                    if self.table.locate(row, place) in message:
                        return Cell(row, place)
                return Cell(row, None)
        return Cell(None, said[0][1] if said else None)


def _head(table: Table, place: int) -> np.ndarray:
    """The first values, or none if the column is not of plain numbers."""
    block = table.blocks[0]
    return np.full(2, np.nan) if place in block.texts else block.values[:JUDGED_ROWS, place]


def _describe(table: Table, place: int) -> ColumnKind:
    name = table.names[place]
    if table.has_times(place):
        return ColumnKind(name, "times")
    if table.is_blank(place):
        return ColumnKind(name, "nothing")
    if table.wording(place):
        cells = list(filter(None, islice(table.cells(place), JUDGED_ROWS)))
        return ColumnKind(name, "labels", 1 < len(set(cells)) <= len(cells) / ROWS_A_CLASS)
    block = table.blocks[0]
    if place in block.texts or np.any((head := _head(table, place))[np.isfinite(head)] % 1):
        return ColumnKind(name, "numbers")
    line = np.concatenate([b.values[:, place] for b in table.blocks if place not in b.texts])
    values = np.unique(line[np.isfinite(line)])
    is_few = 1 < len(values) <= min(FEW_CLASSES, len(line) / ROWS_A_CLASS)
    return ColumnKind(name, "numbers", is_few, values.tolist() == [0, 1])


def sheet_names(source: Source) -> tuple[str, ...]:
    """Those of a workbook that has several."""
    from eqseek.tables.workbook import visible_sheets

    with suppress(Exception):  # it may be damaged in any way
        if (content := source.read()).startswith(WORKBOOKS):
            names = visible_sheets(content)
            return tuple(names) if names[1:] else ()
    return ()


def excerpt(source: Source, message: str) -> list[tuple[int, str, bool]]:
    """The lines of a refused file about the one that the message names, and which that is."""
    if not (named := re.search(r"\bline (\d{1,9})\b", message)):
        return []
    with suppress(InputError):
        if (content := source.read()).startswith(WORKBOOKS):
            return []
        line = int(named[1])
        lines = enumerate(content.splitlines()[: line + AROUND], 1)
        return [
            (k, text[:LONGEST_SHOWN].decode(errors="replace"), k == line)
            for k, text in islice(lines, max(line - AROUND - 1, 0), None)
        ]
    return []

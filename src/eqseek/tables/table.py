"""A table read from a file: named columns, whose cells become numbers on request."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.expression.names import split_unit
from eqseek.tables.cells import is_label, is_missing, is_number, to_number
from eqseek.tables.layout import Layout, find_layout
from eqseek.tables.lines import SPACES, Line, Record, filled_width, read_lines, split

_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average):?", re.IGNORECASE)
_NAMES_LISTED = 12  # in a message about an unknown column


def read_table(path: Path) -> Table:
    lines, comments = read_lines(path)
    layout = find_layout(lines, comments)
    return Table(layout, [line for line in lines if line[0] >= layout.first_line])


@dataclass(frozen=True)
class Table:
    layout: Layout
    lines: Sequence[Line]  # those of the rows

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The header, with x0, x1, ... by position where a name is lacking."""
        return tuple(name or f"x{place}" for place, name in enumerate(self.layout.header))

    @property
    def _separator(self) -> str | None:
        """The delimiter as `str.split` and NumPy take it."""
        return None if self.layout.delimiter == SPACES else self.layout.delimiter

    @cached_property
    def records(self) -> list[Record]:
        """The rows, each with one cell for each column."""
        records = list(split(self.lines, self.layout.delimiter))
        width = len(self.names)
        for line, cells in records:
            if len(cells) != width and not filled_width(cells) <= width < len(cells):
                raise InputError(
                    f"line {line} has {len(cells)} cell(s) but the table has {width} columns; "
                    "fix the line, or begin it with # to skip it"
                )
            del cells[width:]
        if len(records) < len(self.lines):
            self._check_quotes(records)
        return records

    def _check_quotes(self, records: Sequence[Record]) -> None:
        """A stray quotation mark makes one cell of the rows after it."""
        starts = {record.line for record in records}
        opened = None  # the line that starts the present record, if it is a whole row by itself
        for number, text in self.lines:
            cells = [cell.strip() for cell in text.split(self._separator)]
            is_row = len(cells) >= len(self.names) and any(map(is_number, cells))
            if number in starts:
                opened = number if is_row else None
            elif is_row and opened:
                raise InputError(f"line {opened} has an unclosed quotation mark; remove it")

    @cached_property
    def _matrix(self) -> NDArray[np.float64] | None:
        """All cells, if all are plain numbers: NumPy reads those ten times as fast."""
        texts = (text for _, text in self.lines)
        with suppress(ValueError):
            matrix = np.loadtxt(texts, delimiter=self._separator, comments=None, ndmin=2)
            if matrix.shape[1] == len(self.names) and self.layout.mark != ",":
                return matrix
        return None

    def find(self, name: str) -> list[int]:
        """The places of the columns with this name; there is at least one."""
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        if places := [place for place, own in enumerate(self.names) if own == name]:
            return places
        if places := [place for place, own in enumerate(self.names) if split_unit(own)[0] == name]:
            return places
        folded = {own.casefold(): own for own in self.names}
        if close := difflib.get_close_matches(name.casefold(), folded, n=1):
            raise InputError(f"there is no column {name!r}; did you mean {folded[close[0]]!r}?")
        listed = ", ".join(map(repr, self.names[:_NAMES_LISTED]))
        more = ", ..." if len(self.names) > _NAMES_LISTED else ""
        raise InputError(f"there is no column {name!r}; the columns are {listed}{more}")

    def place(self, name: str) -> int:
        """The place of the one column with this name."""
        first, *others = self.find(name)
        if others:
            raise InputError(
                f"duplicate column name {name!r} in columns {first + 1} and {others[0] + 1}; "
                "rename one of them"
            )
        return first

    def cells(self, place: int) -> list[str]:
        return [cells[place] for _, cells in self.records]

    def labels(self, place: int) -> NDArray[np.str_]:
        """The column as the labels of groups. A missing one is empty."""
        return np.array([cell.strip() for cell in self.cells(place)])

    def is_blank(self, place: int) -> bool:
        return self._matrix is None and not any(cells[place] for _, cells in self.records)

    def has_labels(self, place: int) -> bool:
        """Whether the column holds words or dates, and not one number."""
        if self._matrix is not None:
            return False
        cells = [cell for cell in self.cells(place) if not is_missing(cell)]
        return not any(map(is_number, cells)) and 2 * sum(map(is_label, cells)) > len(cells)

    def check_no_summary(self) -> None:
        """Refuse a row of totals, which would pass for a measurement under a column of labels."""
        if self._matrix is not None:
            return
        for line, cells in self.records[-3:]:
            for place, cell in enumerate(cells):
                if _SUMMARY.fullmatch(cell) and self.cells(place).count(cell) == 1:
                    raise InputError(
                        f"line {line} is a summary ({cell!r}) and not a measurement; "
                        "delete it, or begin it with #"
                    )

    def locate(self, row: int, place: int) -> str:
        """A cell's position and content, for a message."""
        line, cells = self.records[row]
        return f"row {row + 1} (line {line}: {cells[place][:40]!r})"

    def numbers(self, place: int, remedy: str = "fix it") -> NDArray[np.float64]:
        """The column's values, with NaN for missing ones."""
        if self._matrix is not None:
            return self._matrix[:, place]
        cells = self.cells(place)
        text = "".join(cells)
        if "_" not in text and not (self.layout.mark == "," and "." in text):
            with suppress(ValueError):
                return np.array([float(cell or "nan") for cell in cells])
        values = self._spelled_numbers(place, cells)
        if None in values:
            where = self.locate(values.index(None), place)
            raise InputError(f"column {self.names[place]!r} has text in {where}; {remedy}")
        return np.array(values)

    def _spelled_numbers(self, place: int, cells: Sequence[str]) -> list[float | None]:
        """Read with the decimal mark that fits this column, or else with the table's."""
        by_point = [to_number(cell, ".") for cell in cells]
        by_comma = [to_number(cell, ",") for cell in cells]
        if by_point.count(None) != by_comma.count(None) or None in by_point:
            return min(by_point, by_comma, key=lambda values: values.count(None))
        # Now any mark in a number is followed by three digits, and may separate thousands.
        doubtful = {None: ",", ",": ".", ".": None}[self.layout.mark]
        for row, cell in enumerate(cells):
            if doubtful and doubtful in cell and is_number(cell):
                raise InputError(
                    f"column {self.names[place]!r} has an ambiguous number in "
                    f"{self.locate(row, place)}, where {doubtful!r} may mark decimals or "
                    "thousands; save all numbers with decimal points and no thousands marks"
                )
        return by_comma if self.layout.mark == "," else by_point

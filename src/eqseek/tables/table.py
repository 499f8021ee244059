"""A table read from a file: named columns, whose cells become numbers on request."""

from __future__ import annotations

import difflib
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.expression.names import split_unit
from eqseek.tables.block import Block
from eqseek.tables.cells import (
    PLUS_MINUS,
    Mark,
    has_number,
    has_value,
    is_date,
    is_label,
    is_missing,
    is_percentage,
    shifted,
    tidy_name,
    to_number,
    with_error,
)
from eqseek.tables.compact_dates import DATE_NAME, compact_dates, separated
from eqseek.tables.lines import listed

_NAMES_LISTED = 12  # in a message about an unknown column
_CELLS_JUDGED = 1000  # to tell labels from numbers with units, in a column with no plain number


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]  # one name for each column; empty where there is none
    blocks: Sequence[Block]
    mark: Mark | None = None  # the decimal mark, if the first rows show it
    notes: tuple[str, ...] = ()  # what was decided that the user should know
    doubts: frozenset[int] = frozenset()  # the columns whose decimal marks may separate thousands
    is_sheet: bool = False
    origin: str = ""  # a note on which sheet this is, if there are others
    has_uncalculated: bool = False  # formulas, whose cells are empty

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The header, with x0, x1, ... by position where a name is lacking."""
        return tuple(name or f"x{place}" for place, name in enumerate(self.header))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """By name, or else by the name without its unit."""
        whole, bare = defaultdict(list), defaultdict(list)
        for place, name in enumerate(self.names):
            whole[name].append(place)
            bare[split_unit(name)[0]].append(place)
        return {**bare, **whole}

    def matches(self, name: str) -> list[int]:
        """The places of the columns with this name."""
        return self._places.get(tidy_name(name), [])

    def find(self, name: str) -> list[int]:
        """As `matches`, but there is at least one."""
        if places := self.matches(name := tidy_name(name)):
            return places
        folded = {own.casefold(): own for own in self.names}
        if close := difflib.get_close_matches(name.casefold(), folded, n=1):
            raise InputError(f"there is no column {name!r}; did you mean {folded[close[0]]!r}?")
        names = listed(map(repr, self.names), _NAMES_LISTED)
        raise InputError(f"there is no column {name!r}; the columns are {names}")

    def place(self, name: str) -> int:
        """The place of the one column with this name."""
        first, *others = self.find(name)
        if others:
            raise InputError(
                f"duplicate column name {name!r} in columns {first + 1} and {others[0] + 1}; "
                "rename one of them"
            )
        return first

    def ignoring(self, place: int) -> str:
        """The option that leaves the column out."""
        return f"--ignore {shlex.quote(self.names[place])}"

    def cells(self, place: int) -> Iterator[str]:
        for block in self.blocks:
            yield from block.cells(place)

    def labels(self, place: int, known: Sequence[str] = ()) -> NDArray[np.str_]:
        """The column as the labels of groups. A missing one is empty, unless it is `known`."""
        labels = np.concatenate([np.array(block.cells(place)) for block in self.blocks])
        found = set(np.unique(labels).tolist())
        # A control is often called `none`, or `-` beside `+`.
        names = {*known, "none", "None", "NONE", *("-" if "+" in found else "")}
        return np.where(np.isin(labels, list(filter(is_missing, found - names))), "", labels)

    def is_blank(self, place: int) -> bool:
        return all(place not in block.texts and _is_void(block, place) for block in self.blocks)

    def wording(self, place: int) -> Literal["labels", "dates"] | None:
        """What the column holds, if that is words or dates and not one number."""
        if not all(place in block.texts or _is_void(block, place) for block in self.blocks):
            return None
        worded = [block for block in self.blocks if place in block.texts]
        if any(has_number(block.cells(place)) for block in worded):
            return None
        present = (cell for block in worded for cell in block.cells(place) if not is_missing(cell))
        cells = list(islice(present, _CELLS_JUDGED))
        if 2 * sum(map(is_label, cells)) <= len(cells):
            return None
        return "dates" if 2 * sum(map(is_date, cells)) > len(cells) else "labels"

    def has_times(self, place: int) -> bool:
        """Whether the column holds dates, times or durations, be they words or like 20240120."""
        if self.wording(place) == "dates" or self.compact_dates(place) is not None:
            return True
        return self.separated_dates(place) is not None

    def separated_dates(self, place: int) -> list[str] | None:
        """Bare digits in any other order are dates only if the name says so."""
        return separated(list(self.cells(place))) if DATE_NAME.search(self.header[place]) else None

    def compact_dates(self, place: int) -> NDArray[np.datetime64] | None:
        name, first = self.header[place], self.blocks[0].values[:, place]
        if any(place in block.texts for block in self.blocks) or compact_dates(first, name) is None:
            return None
        return compact_dates(np.concatenate([each.values[:, place] for each in self.blocks]), name)

    def _find_row(self, row: int) -> tuple[Block, int]:
        for block in self.blocks:
            if row < len(block):
                break
            row -= len(block)
        return block, row

    def line(self, row: int) -> int | None:
        """Where the row is in the file, if that has lines."""
        block, within = self._find_row(row)
        return block.line(within)

    def where(self, row: int) -> str:
        return f"line {line}" if (line := self.line(row)) else f"row {row + 1}"

    def cell(self, row: int, place: int) -> str:
        block, within = self._find_row(row)
        return block.cells(place)[within]

    def locate(self, row: int, place: int) -> str:
        """A cell's position and content, for a message."""
        line, content = self.line(row), repr(self.cell(row, place)[:40])
        return f"row {row + 1} ({f'line {line}: ' if line else ''}{content})"

    def numbers(self, place: int, remedy: str = "fix it") -> NDArray[np.float64]:
        """The column's values, with NaN for missing ones."""
        if not any(place in block.texts for block in self.blocks):
            if place in self.doubts:
                self._refuse_mark(place, self.mark or ".")
            return np.concatenate([block.values[:, place] for block in self.blocks])
        cells = list(self.cells(place))
        values = self._spelled_numbers(place, cells)[0]
        if None in values:
            row = values.index(None)
            where, remedy = self.locate(row, place), self._line_remedy(row) or remedy
            raise InputError(f"column {self.names[place]!r} has text in {where}; {remedy}")
        if self.has_percentages(place):
            self._check_percentages(place, cells, np.array(values))
        return self._in_own_unit(place, np.array(values))

    def error_bars(self, place: int) -> NDArray[np.float64] | None:
        """Of a column like `12.3 ± 0.4`, with NaN where a cell has none."""
        if not any(self._contains(place, sign) for sign in PLUS_MINUS):
            return None
        cells = list(self.cells(place))
        mark = self._spelled_numbers(place, cells)[1]
        bars = [(with_error(cell, mark) or (np.nan, np.nan))[1] for cell in cells]
        return self._in_own_unit(place, np.array(bars))

    def has_percentages(self, place: int) -> bool:
        if not self._contains(place, "%"):
            return False
        return any(is_percentage(cell) and has_value(cell) for cell in self.cells(place))

    def is_in_percent(self, place: int) -> bool:
        """Whether the header has the unit. Then `12%` is 12, and otherwise 0.12."""
        return split_unit(self.names[place])[1] == "%"

    def _contains(self, place: int, sign: str) -> bool:
        texts = (block.texts[place] for block in self.blocks if place in block.texts)
        return any((np.strings.find(cells, sign) >= 0).any() for cells in texts)

    def _in_own_unit(self, place: int, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if not (self.is_in_percent(place) and self.has_percentages(place)):
            return values
        pairs = zip(values.tolist(), self.cells(place), strict=True)
        return np.array([shifted(value, 2 * is_percentage(cell)) for value, cell in pairs])

    def _check_percentages(self, place: int, cells: list[str], values: NDArray[np.float64]) -> None:
        """Among percentages, a bare 12 may be 12% or 1200%."""
        is_bare = ~np.array(list(map(is_percentage, cells))) & (np.nan_to_num(values) != 0)
        if is_bare.any() and not self.is_in_percent(place):
            raise InputError(
                f"column {self.names[place]!r} holds percentages, but has no % in "
                f"{self.locate(int(is_bare.argmax()), place)}; write every cell alike"
            )

    def _line_remedy(self, row: int) -> str | None:
        """The way out where the fault is a whole line, and not the column."""
        block, within = self._find_row(row)
        if not block.line(within):
            return None
        cells = {column[within] for column in block.written(range(len(self.header)))}
        if len(self.header) > 1 and not any(map(has_value, cells - {"1"})):  # 1 is also a unit
            return "fix it, or begin the line with # if it is a remark, a header or units"
        if row == 0 and not any(self.header):
            return "fix it; if the line is the header, give no column a number for a name"
        return None

    def _refuse_mark(self, place: int, mark: str) -> None:
        """Refuse a number with this mark, which three digits follow."""
        for row, cell in enumerate(self.cells(place)):
            if mark in cell and has_value(cell):
                whole = f"{cell}{'.' if mark == ',' else ','}0"
                advice = (
                    f"write this one as {cell + '0'!r} for decimals or {whole!r} for thousands, "
                    "and the column will be read likewise"
                )
                raise InputError(
                    f"column {self.names[place]!r} has an ambiguous number in "
                    f"{self.locate(row, place)}, where {mark!r} may mark decimals or thousands; "
                    + ("convert the column from text to numbers" if self.is_sheet else advice)
                )

    def _spelled_numbers(self, place: int, cells: Sequence[str]) -> tuple[list[float | None], Mark]:
        """Read with the decimal mark that fits this column, or else the table's; and that mark."""
        by_point = [to_number(cell, ".") for cell in cells]
        if self.mark != "," and not any("," in cell for cell in cells):
            return by_point, "."
        by_comma = [to_number(cell, ",") for cell in cells]
        if by_point.count(None) != by_comma.count(None) or None in by_point:
            is_comma = by_comma.count(None) < by_point.count(None)
            return (by_comma, ",") if is_comma else (by_point, ".")
        # Now any mark in a number is followed by three digits, and may separate thousands.
        if self.mark != ".":
            self._refuse_mark(place, "." if self.mark else ",")
        return (by_comma, ",") if self.mark == "," else (by_point, ".")


def _is_void(block: Block, place: int) -> bool:
    return bool(np.isnan(block.values[:, place]).all())

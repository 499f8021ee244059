"""The rows of a text table. NumPy reads each regular page, and `csv` reads any other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.tables.block import Block
from eqseek.tables.cells import is_number
from eqseek.tables.layout import Layout
from eqseek.tables.lines import SPACES, Line, TextRow, filled_width, split
from eqseek.tables.pages import Page


def read_blocks(pages: Sequence[Page], layout: Layout, keep_empty: bool) -> Iterator[Block]:
    loose: set[int] = set()  # the columns that have had text or gaps, which NumPy would refuse
    for whole in pages:
        page = whole.starting_at(layout.first_line)
        if page.text and len(block := _PageBlock(page, layout, loose, keep_empty)):
            yield block


class _PageBlock(Block):
    def __init__(self, page: Page, layout: Layout, loose: set[int], keep_empty: bool) -> None:
        self.page, self.layout, self.width = page, layout, len(layout.header)
        self.keep_empty = keep_empty
        respell = _swap_marks if layout.mark == "," else str
        kinds = [("", object if place in loose else float) for place in range(self.width)]
        grid = None
        has_blank_rows = keep_empty and self.width == 1 and page.has_blank()
        # If all were loose, NumPy would take bare delimiters for a row.
        if len(loose) < self.width and not has_blank_rows and not page.text.isspace():
            grid = self._load(respell(page.text), respell(layout.delimiter), kinds)
        self.is_regular = grid is not None
        if grid is None:
            columns = self.written(range(self.width))
            super().__init__(np.zeros((len(columns[0]), self.width)))
            for place, cells in enumerate(columns):
                self.fill(place, cells, layout.mark)
            loose.update(self.texts, np.flatnonzero(np.isnan(self.values).any(axis=0)).tolist())
            return
        super().__init__(np.zeros((len(grid), self.width)))
        for place, field in enumerate(grid.dtype.names or ()):
            if place in loose:
                cells = respell("\n".join(grid[field].tolist())).split("\n")
                self.fill(place, list(map(str.strip, cells)), layout.mark)
            else:
                self.values[:, place] = grid[field]

    def _load(self, text: str, delimiter: str, kinds: list[Any]) -> NDArray[Any] | None:
        """A record for each line; None if NumPy might not read the page as `csv` does."""
        if delimiter != SPACES:
            if ' "' in text:
                return None
            if (first := text.partition("\n")[0]).count(delimiter) == self.width:
                text = text.replace(delimiter + "\n", "\n") if first[-1] == delimiter else text
        lines = text.split("\n")
        separator = None if delimiter == SPACES else delimiter
        try:
            grid = np.loadtxt(lines, kinds, None, separator, quotechar='"', ndmin=1)
        except ValueError:
            return None
        return grid if len(grid) == len(lines) - lines.count("") else None

    def written(self, places: Sequence[int]) -> list[list[str]]:
        kinds = [("", object)] * self.width
        grid = self._load(self.page.text, self.layout.delimiter, kinds) if self.is_regular else None
        if grid is not None:
            return [list(map(str.strip, grid[f"f{place}"].tolist())) for place in places]
        records = self._records()
        return [[cells[place] for _, cells in records] for place in places]

    def line(self, row: int) -> int:
        numbered = list(self.page.lines()) if self.is_regular else self._records()
        return numbered[row][0]

    def _records(self) -> list[TextRow]:
        """The rows, each with a cell for each column."""
        lines, width = list(self.page.lines(with_blank=True)), self.width
        records = list(split(lines, self.layout.delimiter, self.keep_empty))
        if self.keep_empty:
            records = [row for record in records if (row := self._as_row(record))]
        for line, cells in records:
            is_remarked = self.layout.has_remarks and len(cells) == width + 1
            if is_remarked and not is_number(cells[-1]):
                continue
            if len(cells) != width and not filled_width(cells) <= width < len(cells):
                raise InputError(
                    f"line {line} has {len(cells)} cell(s) but the table has {width} columns; "
                    "fix the line, or begin it with # to skip it; keep one table in a file"
                )
        if len(records) < len(lines):
            self._check_quotes(lines, records)
        return records

    def _as_row(self, record: TextRow) -> TextRow | None:
        """Bare delimiters are a row of missing values, as a blank line is in a single column."""
        if any(record.cells):
            return record
        is_row = (len(record.cells) > 1 or self.width == 1) and record.line not in self.page.asides
        return TextRow(record.line, [""] * self.width) if is_row else None

    def _check_quotes(self, lines: Sequence[Line], records: Sequence[TextRow]) -> None:
        """A stray quotation mark makes one cell of the rows after it."""
        starts = {record.line for record in records}
        separator = None if self.layout.delimiter == SPACES else self.layout.delimiter
        opened = None  # the line that starts the present record, if it is a whole row by itself
        for number, text in lines:
            cells = [cell.strip() for cell in text.split(separator)]
            is_row = len(cells) >= self.width and any(map(is_number, cells))
            if number in starts:
                opened = number if is_row else None
            elif is_row and opened:
                raise InputError(f"line {opened} has an unclosed quotation mark; remove it")


def _swap_marks(text: str) -> str:
    """NumPy then reads decimal commas, and refuses the points that may mark thousands."""
    return text.translate({ord(","): ".", ord("."): ","})

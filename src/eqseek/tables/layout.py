"""Finds where a table's rows start and what its columns are called.

No line that could be a row is passed over: what is unclear is refused, with its line number.
"""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.cells import DASHES, Mark, is_date, is_missing, is_number, tidy_name
from eqseek.tables.header import Top
from eqseek.tables.lines import Line, Record, choose_delimiter, split
from eqseek.tables.marks import proven_mark

# Lines read to decide the layout: more allow a longer preamble, and slow every start.
SAMPLE_LINES = 200
# Of a very wide table fewer are read: this many characters, or else this many lines.
_SAMPLE_SIZE, _LEAST_LINES = 100_000, 8
_TAG = re.compile(r"\s*#(\d+|[0-9A-Fa-f]{6})\s*([,;|\s]|$)")  # a sample's number, or a colour


class NoRowsError(InputError):
    """Nothing in the text is a table."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: Mark | None  # the decimal mark, if the sample or the delimiter shows it
    is_mark_proven: bool
    header: tuple[str, ...]  # one name for each column; empty where there is none
    first_line: int  # of the rows, which may be empty at first
    notes: tuple[str, ...]  # what was decided that the user should know


def find_layout(lines: Iterable[Line], comments: Sequence[Line], delimiter: str | None) -> Layout:
    top = _find_top(lines, delimiter)
    remarks = [(number, text) for number, text in comments if number < top.rows[0].line]
    header = tuple(map(tidy_name, top.take_names(remarks)))
    if among := [number for number, _ in comments[len(remarks) :]]:
        top.notes.append(f"skipped {len(among)} line(s) that begin with #, from line {among[0]}")
    limits.check_shape(columns=len(header))
    cells = [cell for row in top.rows for cell in row.cells]
    mark = proven = proven_mark(cells)
    # Spreadsheets write semicolons where the comma is the decimal mark.
    if not proven and top.delimiter == ";" and any("," in c and is_number(c) for c in cells):
        mark = ","
    return Layout(top.delimiter, mark, bool(proven), header, _first_line(top), tuple(top.notes))


def _first_line(top: Top) -> int:
    """The one after the header, or after its units: empty rows may come first."""
    first, bare = top.rows[0].line, top.delimiter + " \n"
    above = (k for k, text in top.texts.items() if k < first and text.replace('""', "").strip(bare))
    return 1 + max(above, default=first - 1)


def tagged_rows(
    lines: Iterable[Line], comments: Sequence[Line], delimiter: str | None
) -> list[Line]:
    """The comments that are rows with a label such as `#1`.

    Where other rows begin with a number or a date, such a line is one that was commented out.
    """
    if not (tagged := [(number, text) for number, text in comments if _TAG.match(text)]):
        return []
    top = _find_top(heapq.merge(lines, tagged), delimiter)
    firsts = [row.cells[0] for row in top.rows if not row.cells[0].startswith("#")]
    if 2 * sum(is_number(cell) or is_date(cell) for cell in firsts) > len(firsts):
        return []
    return [
        line
        for line in tagged
        for _, cells in split([line], top.delimiter)
        if _TAG.fullmatch(cells[0]) and len(cells) == top.width and line[0] >= top.rows[0].line
    ]


def _find_top(lines: Iterable[Line], delimiter: str | None) -> Top:
    sample = _sample(lines)
    delimiter = delimiter or choose_delimiter(sample)
    records = list(split(sample, delimiter))
    start, width = _find_rows(records)
    return Top(records[:start], records[start:], width, delimiter, dict(sample))


def _sample(lines: Iterable[Line]) -> list[Line]:
    sample: list[Line] = []
    size = 0
    for line in lines:
        # No column has more than three of these: its delimiter, and commas in its number.
        signs = max(map(line[1].count, ",;|\t")) or len(line[1].split())
        limits.check_shape(columns=signs // 3)
        sample.append(line)
        size += len(line[1])
        if len(sample) == SAMPLE_LINES or (size > _SAMPLE_SIZE and len(sample) >= _LEAST_LINES):
            break
    return sample


def _find_rows(records: Sequence[Record]) -> tuple[int, int]:
    """The place of the first row among the records, and the usual number of cells."""
    numbers = [[is_number(cell) for cell in record.cells] for record in records]
    widths = Counter(len(row) for row in numbers if any(row))
    if not widths:
        raise NoRowsError(
            "the table has no rows of numbers; give one row for each measurement, "
            "with plain numbers between commas, semicolons, tabs or spaces, and no # before it"
        )
    width = widths.most_common(1)[0][0]
    usual = [place for place, row in enumerate(numbers) if len(row) == width and any(row)]
    numeric = [c for c in range(width) if 2 * sum(numbers[r][c] for r in usual) > len(usual)]

    def is_clean(place: int) -> bool:
        return all(numbers[place][c] or is_missing(records[place].cells[c]) for c in numeric)

    start = next(filter(is_clean, usual), usual[0])
    # A damaged or empty first row is still a row, to be reported, and not a header.
    while start and (
        any(numbers[start - 1]) or (start > 1 and _is_void(records[start - 1], numeric))
    ):
        start -= 1
    return start, width


def _is_void(record: Record, numeric: Sequence[int]) -> bool:
    cells = [record.cells[c] for c in numeric if c < len(record.cells)]
    return bool(cells) and all(map(is_missing, cells)) and not set(record.cells) <= DASHES

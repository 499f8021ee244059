"""Finds where a table's rows start and end, and what its columns are called.

No line that could be a row is passed over: what is unclear is refused, with its line number.
"""

from __future__ import annotations

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from eqseek.tables import limits
from eqseek.tables.cells import DASHES, Mark, is_label, tidy_name
from eqseek.tables.footer import find_footer
from eqseek.tables.header import Top
from eqseek.tables.lines import SPACES, Line, TextRow, skipped, split
from eqseek.tables.marks import proven_mark
from eqseek.tables.pages import Page, all_lines
from eqseek.tables.shape import (
    RowPattern,
    find_shape,
    is_quantity,
    is_setting,
    kind_of,
    take_sample,
)

# A sample's number, a colour, or a label such as `@ann` or `%Fe`.
_TAG = re.compile(r"\s*(#(\d+|[0-9A-Fa-f]{6})|[%!@][^\s,;|]*)\s*([,;|\s]|$)")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: Mark | None  # the decimal mark, if the sample or the delimiter shows it
    is_mark_proven: bool
    header: tuple[str, ...]  # one name for each column; empty where there is none
    has_remarks: bool  # whether a row may have one more cell, of free text
    first_line: int  # of the rows, which may be empty at first
    footer_line: int | None  # the first below the rows
    notes: tuple[str, ...]  # what was decided that the user should know


def find_layout(pages: Sequence[Page], comments: Sequence[Line], delimiter: str | None) -> Layout:
    sample = take_sample(all_lines(pages))
    shape = find_shape(sample, delimiter)
    footer = find_footer(pages, shape)
    footer_line = footer[0].line if footer else None
    top = _find_top([line for line in sample if not footer or line[0] < footer[0].line], shape)
    remarks = [(number, text) for number, text in comments if number < top.rows[0].line]
    header = tuple(map(tidy_name, top.take_names(remarks)))
    if among := comments[len(remarks) :]:
        marks = " or ".join(sorted({text[0] for _, text in among}))
        top.notes.append(
            f"skipped {len(among)} line(s) that begin with {marks}, from line {among[0][0]}"
        )
    if footer:
        top.notes.append(skipped(footer, "below the rows"))
    limits.check_shape(columns=len(header))
    cells = [cell for row in top.rows for cell in row.cells]
    mark = proven = proven_mark(cells)
    # Spreadsheets write semicolons where the comma is the decimal mark.
    if not proven and shape.delimiter == ";" and any("," in c and is_quantity(c) for c in cells):
        mark = ","
    return Layout(
        shape.delimiter,
        mark,
        bool(proven),
        header,
        top.has_remarks,
        _first_line(top),
        footer_line,
        tuple(top.notes),
    )


def _first_line(top: Top) -> int:
    """The one after the header, or after its units: empty rows may come first."""
    first, bare = top.rows[0].line, top.shape.delimiter + " \n"
    above = (k for k, text in top.texts.items() if k < first and text.replace('""', "").strip(bare))
    return 1 + max(above, default=first - 1)


def tagged_rows(
    pages: Sequence[Page], comments: Sequence[Line], delimiter: str | None
) -> list[Line]:
    """The comments that are rows with a label such as `#1`.

    Where other rows begin with a number or a date, such a line is one that was commented out.
    """
    if not (tagged := [(number, text) for number, text in comments if _TAG.match(text)]):
        return []
    sample = take_sample(heapq.merge(all_lines(pages), tagged))
    top = _find_top(sample, shape := find_shape(sample, delimiter))
    firsts = [row.cells[0] for row in top.rows if not _TAG.fullmatch(row.cells[0])]
    if 2 * sum(bool(kind_of(cell)) for cell in firsts) > len(firsts):
        return []
    return [
        line
        for line in tagged
        for _, cells in split([line], shape.delimiter)
        if _TAG.fullmatch(cells[0]) and len(cells) == shape.width and line[0] >= top.rows[0].line
        if cells[0].startswith("#") or (len(cells[0]) > 1 and shape.may_be_row(cells))
    ]


def _find_top(sample: Sequence[Line], shape: RowPattern) -> Top:
    records = list(split(sample, shape.delimiter))
    start = _find_start(records, shape)
    return Top(records[:start], records[start:], shape, dict(sample))


def _find_start(records: Sequence[TextRow], shape: RowPattern) -> int:
    """The place of the first row among the records."""
    rows = [cells for _, cells in records]
    usual = [k for k, cells in enumerate(rows) if len(cells) == shape.width and shape.data(cells)]
    start = clean = next((k for k in usual if shape.is_clean(rows[k])), usual[0] if usual else 0)
    # A damaged or empty first row is still a row, to be reported, and not a header.
    while start and _may_start(rows[start - 1], shape, has_line_above=start > 1):
        start -= 1
    doubtful = rows[start:clean]
    is_headed = start and _may_head(rows[start - 1], shape)
    is_header = len(doubtful) == 1 and len(doubtful[0]) == shape.width  # such as `dose,25`
    if is_headed or is_header or 0 not in shape.kinds:
        return start
    # With no names above them, lines such as `Gain,3` are settings.
    return start + len([*takewhile(lambda c: is_label(c[0]) and not shape.may_be_row(c), doubtful)])


def _may_head(cells: list[str], shape: RowPattern) -> bool:
    return len(cells) >= shape.width and not is_setting(cells, shape.delimiter)


def _may_start(cells: list[str], shape: RowPattern, has_line_above: bool) -> bool:
    if is_setting(cells, shape.delimiter) and 0 not in shape.data(cells):
        return False
    if not shape.data(cells):
        return has_line_above and shape.is_void(cells) and not set(cells) <= DASHES
    is_sentence = shape.delimiter == SPACES and len(cells) > shape.width and is_label(cells[0])
    return shape.may_be_row(cells) or not is_sentence

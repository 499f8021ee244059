"""Finds the text below a table's rows. A damaged last row is no footer: it gets reported."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

from eqseek.tables.cells import is_date, is_gap, is_label, is_missing
from eqseek.tables.lines import SPACES, Line, TextRow, filled_width, split
from eqseek.tables.pages import Page
from eqseek.tables.shape import MOST_TEXT_LINES, RowPattern, is_setting


def find_footer(pages: Sequence[Page], shape: RowPattern) -> list[TextRow]:
    """The lines that follow the last row, if none of them could be one."""
    # A cell may span lines, so records are read forwards, from a line that is surely a row.
    records = list(split(_tail(pages, shape), shape.delimiter))
    if not records:
        return []
    spacing = records[1].line - records[0].line if len(records) > 1 else 1
    end = 1 + max((k for k, row in enumerate(records) if _is_row(row.cells, shape)), default=0)
    while end < len(records):
        line, cells = records[end]
        is_set_apart = line - records[end - 1].line > spacing
        if is_set_apart or not _continues(cells, shape):
            break
        end += 1
    return records[end:]


def _tail(pages: Sequence[Page], shape: RowPattern) -> list[Line]:
    """From the last clean row but one. It is empty if no clean row is near the end."""
    backwards = (line for page in reversed(pages) for line in page.lines_backwards())
    tail: list[Line] = []
    clean: list[int] = []
    for line in islice(backwards, MOST_TEXT_LINES):
        tail.append(line)
        records = split([line], shape.delimiter)
        if line[1].count('"') % 2 == 0 and any(shape.is_clean(cells) for _, cells in records):
            clean.append(len(tail))
            if len(clean) == 2:
                break
    return tail[: max(clean, default=0)][::-1]


def _is_row(cells: Sequence[str], shape: RowPattern) -> bool:
    """Wherever it stands. One that has another delimiter, or none, is mostly numbers."""
    if shape.may_be_row(cells) or all(map(is_gap, cells)):
        return True
    words = re.findall(r"[^\s,;|]+", " ".join(cells))
    numeric = [not (is_label(word) or is_missing(word) or is_date(word)) for word in words]
    return 2 * sum(numeric) > len(numeric) and not is_setting(cells, shape.delimiter)


def _continues(cells: Sequence[str], shape: RowPattern) -> bool:
    """Whether a line right below a row may be one too, with words for numbers or cut short."""
    if is_setting(cells, shape.delimiter):
        return False
    if shape.delimiter == SPACES:  # Fortran fills a field that overflows with asterisks
        is_alike = len(set(cells)) == 1 or bool(shape.data(cells))
        if len(cells) == shape.width > 1 and is_alike:
            return True
    elif filled_width(cells) > 1:
        return True
    if not cells[0][:1].isalnum():
        return False
    is_labelled = 0 not in shape.kinds and (len(cells) == shape.width or " " not in cells[0])
    return is_labelled or len(cells) == shape.width == 1

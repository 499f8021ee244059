"""From lines to records of cells."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from eqseek.errors import InputError

SPACES = " "  # as a delimiter: any run of spaces and tabs
_PLUS_MINUS = re.compile(r"(?<! ) ++(±|\+/-) +")  # joins a value and its error bar in one cell
_QUOTED = 40  # characters of a line, in a note
_LISTED = 6  # cells, keys or rows, in a message

# Its number in the file, from 1, and its text. A named tuple would triple the time to read.
Line = tuple[int, str]


class TextRow(NamedTuple):
    line: int  # where it starts
    cells: list[str]


def split(lines: Sequence[Line], delimiter: str, with_empty: bool = False) -> Iterator[TextRow]:
    """The records, with their cells stripped."""
    texts = (text for _, text in lines)
    if delimiter == SPACES:
        texts = (_PLUS_MINUS.sub(r"\1", text.replace("\t", " ")).strip() + "\n" for text in texts)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]) or with_empty:
                yield TextRow(lines[start][0], cells)
            start = reader.line_num
    except csv.Error:
        message = f"line {lines[start][0]} has a very long cell; check its quotation marks"
        raise InputError(message) from None


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def skipped(records: Sequence[TextRow], where: str) -> str:
    """The note on lines of text that were passed over."""
    line, cells = records[0]
    text = " ".join(filter(None, cells))
    shown = text[:_QUOTED] + "..." * (len(text) > _QUOTED)
    return f"skipped {len(records)} line(s) of text {where}, from line {line} ({shown!r})"


def listed(items: Iterable[str], most: int = _LISTED) -> str:
    """The first few, for a message."""
    first = list(islice(items, most + 1))
    return ", ".join(first[:most]) + ", ..." * (len(first) > most)

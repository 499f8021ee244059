"""From lines to records of cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.tables.cells import is_number

SPACES = " "  # as a delimiter: any run of spaces and tabs
_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # the first of equals wins

# Its number in the file, from 1, and its text. A named tuple would triple the time to read.
Line = tuple[int, str]


class Record(NamedTuple):
    line: int  # where it starts
    cells: list[str]


def split(lines: Sequence[Line], delimiter: str, with_empty: bool = False) -> Iterator[Record]:
    """The records, with their cells stripped."""
    texts = (text for _, text in lines)
    if delimiter == SPACES:
        texts = (text.replace("\t", " ").strip() + "\n" for text in texts)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]) or with_empty:
                yield Record(lines[start][0], cells)
            start = reader.line_num
    except csv.Error:
        message = f"line {lines[start][0]} has a very long cell; check its quotation marks"
        raise InputError(message) from None


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def choose_delimiter(sample: Sequence[Line]) -> str:
    """The delimiter that cuts the most lines into equally many cells, and no number in two."""

    def merit(delimiter: str) -> int:
        rows = [cells for _, cells in split(sample, delimiter) if any(map(is_number, cells))]
        widths = Counter(width for width in map(filled_width, rows) if width > 1)
        badly_cut = sum(any(_hides_number(cell, delimiter) for cell in row) for row in rows)
        return 2 * max(widths.values(), default=0) - badly_cut

    text = "".join(line for _, line in sample).replace("\t", "\t ")
    return max((each for each in _DELIMITERS if each in text), key=merit, default=",")


def _hides_number(cell: str, delimiter: str) -> bool:
    """Whether another delimiter would free a number: the cell `5;2` of `1,5;2,5` cut at commas."""
    if not cell or is_number(cell):
        return False
    pieces = re.split("[{}]".format(",;|\t".replace(delimiter, "")), cell)
    return any(is_number(piece.strip()) for piece in pieces) or all(map(is_number, cell.split()))

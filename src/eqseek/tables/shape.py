"""What the rows of a text look like: the delimiter, the number of cells, and which hold data.

Each line votes, and the more so the more it consists of digits. So a long list of settings
cannot outvote a short block of numbers. All else in the text is told from rows by this shape.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeVar

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.cells import has_value, is_censored, is_date, is_gap, is_number, is_percentage
from eqseek.tables.lines import SPACES, Line, TextRow, filled_width, split

Kind = Literal["number", "percentage", "date"]
_Choice = TypeVar("_Choice")

MOST_TEXT_LINES = 2000  # above or below the rows: more would slow the reading of any worded table
_SAMPLE_ROWS = 200  # lines of mostly digits that decide the shape
# Of a very wide table fewer are read: this many characters, or else this many lines.
_SAMPLE_SIZE, _LEAST_LINES = 200_000, 8
_LEAST_VOTE = 0.01  # of a row with no digits, such as `TRUE,inf`
_FEW_LINES = 3  # fewer than this are no evidence of a block
_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # the first of equals wins
_SETTING = re.compile(r"[^\W\d][^:=]*(:|\s=)(\s|$)")


class NoRowsError(InputError):
    """Nothing in the text is a table."""


@lru_cache(maxsize=1 << 14)
def kind_of(cell: str) -> Kind | None:
    """What data a cell holds. A limit, or a value with its error bar, counts as a number."""
    if has_value(cell):
        return "percentage" if is_percentage(cell) else "number"
    if is_censored(cell) and not cell[0].isalpha():  # `Nd` or `LOD` may be a name
        return "number"
    return "date" if is_date(cell) else None


def is_quantity(cell: str) -> bool:
    return kind_of(cell) in ("number", "percentage")


def is_setting(cells: Sequence[str], delimiter: str) -> bool:
    """Whether a line is like `Bench: 2`, in one cell or several, and so neither names nor data."""
    filled = [cell for cell in cells if cell]
    if len(filled) > 1 and all(cell.endswith(":") for cell in filled):
        return False
    if delimiter == SPACES or len(filled) == 1:
        return bool(_SETTING.match(" ".join(filled)))
    return bool(filled) and filled[0].endswith((":", "="))


@dataclass(frozen=True)
class RowPattern:
    delimiter: str
    width: int
    kinds: Mapping[int, Kind]  # of the columns that mostly hold data, by place

    def data(self, cells: Sequence[str]) -> list[int]:
        """The places of a line's data. Above plain numbers, `25%` or a date is a name."""
        kinds = enumerate(map(kind_of, cells))
        return [
            place for place, kind in kinds if kind and kind in ("number", self.kinds.get(place))
        ]

    def is_clean(self, cells: Sequence[str]) -> bool:
        """Whether a line is beyond doubt a row."""
        data = set(self.data(cells))
        if len(cells) != self.width or len(data) < min(len(self.kinds), 2):
            return False
        return bool(data) and all(k in data or is_gap(cells[k]) for k in self.kinds)

    def may_be_row(self, cells: Sequence[str]) -> bool:
        """Whether a line, however damaged, starts as rows do or has most of their data."""
        data = self.data(cells)
        if 0 in data or self.is_clean(cells):
            return True
        is_full = 2 * len(self.kinds.keys() & data) > len(self.kinds)
        return is_full and not is_setting(cells, self.delimiter)

    def is_void(self, cells: Sequence[str]) -> bool:
        """Whether a line has only missing values where rows have data."""
        found = [cells[place] for place in self.kinds if place < len(cells)]
        return bool(found) and all(map(is_gap, found))


def take_sample(lines: Iterable[Line]) -> list[Line]:
    """The first lines, which reach well into the rows."""
    sample: list[Line] = []
    size = rows = 0
    for line in lines:
        # No column has more than three of these: its delimiter, and commas in its number.
        signs = max(map(line[1].count, ",;|\t")) or len(line[1].split())
        limits.check_shape(columns=signs // 3)
        sample.append(line)
        size, rows = size + len(line[1]), rows + (_digit_share(line[1]) > 0.5)
        is_large = size > _SAMPLE_SIZE and len(sample) >= _LEAST_LINES
        if is_large or rows == _SAMPLE_ROWS or len(sample) == MOST_TEXT_LINES + _SAMPLE_ROWS:
            break
    return sample


def find_shape(sample: Sequence[Line], delimiter: str | None) -> RowPattern:
    votes = {number: _digit_share(text) ** 3 + _LEAST_VOTE for number, text in sample}
    delimiter = delimiter or _choose_delimiter(sample, votes)
    records = list(split(sample, delimiter))
    rows = _voters(records, delimiter) or [row for row in records if any(map(kind_of, row.cells))]
    if not rows:
        raise NoRowsError(
            "the table has no rows of numbers; give one row for each measurement, "
            "with plain numbers between commas, semicolons, tabs or spaces, and no # before it"
        )
    width, _ = _elect((len(cells), votes[line]) for line, cells in rows)
    usual = [row for row in rows if len(row.cells) == width]
    kinds = (_usual_kind(usual, place, votes) for place in range(width))
    return RowPattern(delimiter, width, {place: kind for place, kind in enumerate(kinds) if kind})


def _voters(records: Iterable[TextRow], delimiter: str) -> list[TextRow]:
    """The lines with data. Settings and bare dates are titles, unless there is little else.

    A last line of nothing but numbers is a row, however many titles stand above it.
    """
    found = [row for row in records if any(map(kind_of, row.cells))]
    plain = [
        row
        for row in found
        if any(map(is_quantity, row.cells)) and not is_setting(row.cells, delimiter)
    ]
    is_outvoted = len(plain) < _FEW_LINES <= len(found) - len(plain)
    return found if is_outvoted and not all(map(is_quantity, found[-1].cells)) else plain


def _usual_kind(rows: Sequence[TextRow], place: int, votes: Mapping[int, float]) -> Kind | None:
    return _elect((kind_of(cells[place]), votes[line]) for line, cells in rows)[0]


def _elect(ballots: Iterable[tuple[_Choice, float]]) -> tuple[_Choice, float]:
    """The choice with the most votes, and their sum. One line alone is hardly a block."""
    cast: dict[_Choice, list[float]] = defaultdict(list)
    for choice, vote in ballots:
        cast[choice].append(vote)
    winner = max(cast, key=lambda each: sum(cast[each]) - (1 - _LEAST_VOTE) * max(cast[each]))
    return winner, sum(cast[winner])


def _digit_share(text: str) -> float:
    return sum(map(str.isdigit, text)) / max(sum(map(str.isalnum, text)), 1)


def _choose_delimiter(sample: Sequence[Line], votes: Mapping[int, float]) -> str:
    """The delimiter that cuts the most lines into equally many cells, and no number in two."""

    def merit(delimiter: str) -> float:
        rows = _voters(split(sample, delimiter), delimiter)
        widths = ((filled_width(cells), votes[line]) for line, cells in rows)
        _, regular = _elect([(0, 0.0), *(ballot for ballot in widths if ballot[0] > 1)])
        cut = (line for line, cells in rows if any(_hides_number(c, delimiter) for c in cells))
        return round(2 * regular - sum(votes[line] for line in cut), 6)

    numeric = [text.strip() for _, text in sample if _digit_share(text)]
    # Dates above a short table may outnumber its rows.
    if 2 * sum(map(_is_one_cell, numeric)) > len(numeric) and not _is_numbers(numeric[-1]):
        return "\t"
    text = "".join(line for _, line in sample).replace("\t", "\t ")
    return max((each for each in _DELIMITERS if each in text), key=merit, default=",")


def _is_numbers(text: str) -> bool:
    return all(map(is_number, re.split(r"[,;|\s]+", text)))


def _is_one_cell(text: str) -> bool:
    """Whether a line is a single datum with a space in it: a date and its time, or `3 ± 1`."""
    if " " not in text or re.search("[,;|\t]", text):
        return False
    first, *others = words = text.split()
    if is_date(first):
        return len(others) == 1 and ":" in others[0] and ":" not in first
    return is_quantity(text) and len(words) <= 3


def _hides_number(cell: str, delimiter: str) -> bool:
    """Whether another delimiter would free a number: the cell `5;2` of `1,5;2,5` cut at commas."""
    if not cell or is_number(cell):
        return False
    pieces = re.split("[{}]".format(",;|\t".replace(delimiter, "")), cell)
    if is_quantity(cell) and not re.search("[;|\t]", cell):
        return False
    is_freed = len(pieces) > 1 and any(is_quantity(piece.strip()) for piece in pieces)
    return is_freed or all(map(is_number, cell.split()))

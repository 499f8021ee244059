"""Finds where a table's rows start and what its columns are called.

No line that could be a row is passed over: what is unclear is refused, with its line number.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from eqseek.errors import InputError
from eqseek.expression.units import is_unit
from eqseek.tables import limits
from eqseek.tables.cells import Mark, is_missing, is_number, tidy_name, to_number
from eqseek.tables.lines import SPACES, Line, Record, choose_delimiter, filled_width, split

# Lines read to decide the layout: more allow a longer preamble, and slow every start.
SAMPLE_LINES = 200
# Of a very wide table fewer are read: this many characters, or else this many lines.
_SAMPLE_SIZE, _LEAST_LINES = 100_000, 8
_DASHES = {"", "-", "\u2013", "\u2014"}
_BRACKETED = re.compile(r"\[.*\]|\(.*\)")


class NoRowsError(InputError):
    """Nothing in the text is a table."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: Mark | None  # the decimal mark, if the sample shows it
    header: tuple[str, ...]  # one name for each column; empty where there is none
    first_line: int  # of the rows
    notes: tuple[str, ...]  # what was decided that the user should know


def find_layout(lines: Iterable[Line], comments: Sequence[Line], delimiter: str | None) -> Layout:
    sample = _sample(lines)
    delimiter = delimiter or choose_delimiter(sample)
    records = list(split(sample, delimiter))
    start, width = _find_rows(records)
    above, rows = records[:start], records[start:]
    texts, notes = dict(sample), []
    if len(above) > 1 and _holds_units(above[-1], above[-2], texts):
        notes.append(f"skipped the units in line {above.pop().line}; --units makes use of them")
    _check_preamble(above, texts)

    remarks = [(number, text) for number, text in comments if number < rows[0].line]
    header = _names(above[-1], texts[above[-1].line], delimiter, rows, width) if above else None
    if header is not None:
        above = above[:-1]
    elif remarks and (header := _commented_names(remarks[-1], delimiter, rows, width)):
        notes.append(f"took the column names from the comment in line {remarks[-1][0]}")
    elif above:
        raise InputError(
            f"line {above[-1].line} does not name each of the {width} columns below it; "
            "give it one name for each, or begin it with # if it is a title"
        )
    else:
        header = [""] * max(filled_width(row.cells[:width]) for row in rows)
        notes.append("the table has no header, so its columns are called x0, x1, ...")
    if above:
        notes.append(f"skipped {len(above)} line(s) of text above the header")
    if among := [number for number, _ in comments[len(remarks) :]]:
        notes.append(f"skipped {len(among)} line(s) that begin with #, from line {among[0]}")
    limits.check_shape(columns=len(header))
    names = tuple(map(tidy_name, header))
    return Layout(delimiter, _decimal_mark(rows, delimiter), names, rows[0].line, tuple(notes))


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
            "with plain numbers between commas, semicolons, tabs or spaces"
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
    return start + _is_numbered_header(records[start:]), width


def _is_void(record: Record, numeric: Sequence[int]) -> bool:
    cells = [record.cells[c] for c in numeric if c < len(record.cells)]
    return bool(cells) and all(map(is_missing, cells)) and not set(record.cells) <= _DASHES


def _holds_units(lower: Record, upper: Record, texts: dict[int, str]) -> bool:
    """Whether a line plainly gives the units of the names above it."""
    units = [cell for cell in lower.cells if cell not in _DASHES]
    if filled_width(upper.cells) > 1 and all(map(_BRACKETED.fullmatch, units)):
        return True
    if not _are_both_names(upper, lower, texts):
        return False
    if any(cell and cell in _DASHES for cell in lower.cells):
        return True
    # Most single letters are units, and as likely to be names.
    is_spelled = any(len(cell) > 1 for cell in units) and all(map(is_unit, units))
    return is_spelled and not all(map(is_unit, upper.cells))


def _are_both_names(upper: Record, lower: Record, texts: dict[int, str]) -> bool:
    is_prose = ", " in texts[upper.line] and ", " not in texts[lower.line]
    is_as_full = sum(map(bool, upper.cells)) >= sum(map(bool, lower.cells)) > 1
    is_alike = len(upper.cells) == len(lower.cells) and not any(map(is_number, upper.cells))
    return lower.line == upper.line + 1 and is_as_full and is_alike and not is_prose


def _is_numbered_header(rows: Sequence[Record]) -> bool:
    """Whether the first row is the `0,1,2` that pandas writes above an array's columns."""
    cells = rows[0].cells
    counted = cells if cells[0] else cells[1:]
    if len(cells) < 3 or counted != [str(k) for k in range(len(counted))]:
        return False
    return len(rows) > 1 and all("." in cell for cell in rows[1].cells[-len(counted) :])


def _check_preamble(above: Sequence[Record], texts: dict[int, str]) -> None:
    for line, cells in above[:-1]:
        if len(cells) > 1 and all(map(is_number, cells)):
            raise InputError(
                f"line {line} has numbers above the header in line {above[-1].line}; "
                "keep one table in a file, or begin the line with #"
            )
    if len(above) > 1 and _are_both_names(above[-2], above[-1], texts):
        raise InputError(
            f"lines {above[-2].line} and {above[-1].line} both look like column names; "
            "begin the one that is not (a title, or a row of units) with #"
        )


def _names(
    record: Record, text: str, delimiter: str, rows: Sequence[Record], width: int
) -> list[str] | None:
    """The record as one name for each column, if it can be read so."""
    needed = max(filled_width(row.cells[:width]) for row in rows)
    for cells in _readings(record.cells, text.strip(), delimiter):
        if filled_width(cells) <= width and len(cells) >= needed:
            return cells[: max(needed, filled_width(cells))]
    return None


def _readings(cells: list[str], text: str, delimiter: str) -> Iterator[list[str]]:
    yield cells
    if cells[0].endswith(":"):  # a caption, as in `Data:  y  x`
        yield cells[1:]
    if text.startswith('"') and len(cells) > 1:  # R does not name its column of row names
        yield ["", *cells]
    if delimiter == SPACES:  # names with spaces in them: `flow rate   T (K)`
        yield re.split(r"\s{2,}|\t", text)
        yield re.split(r"(?<!\s)\s++(?![(\[])", text)


def _commented_names(
    comment: Line, delimiter: str, rows: Sequence[Record], width: int
) -> list[str] | None:
    """The names in a header like NumPy's `# x y`."""
    number, text = comment[0], comment[1].lstrip().lstrip("#")
    for mark in (delimiter, SPACES):
        for record in split([(number, text)], mark):
            if not any(is_number(cell) or cell.endswith(":") for cell in record.cells) and (
                names := _names(record, text, mark, rows, width)
            ):
                return names
    return None


def _decimal_mark(rows: Sequence[Record], delimiter: str) -> Mark | None:
    """The mark that numbers such as `0,5` prove. `1,234` proves nothing."""
    cells = {cell for row in rows for cell in row.cells}
    points = [cell for cell in cells if "." in cell and to_number(cell, ".") is not None]
    commas = [cell for cell in cells if "," in cell and to_number(cell, ",") is not None]
    if any(to_number(cell, ".") is None for cell in commas):
        return ","
    if any(to_number(cell, ",") is None for cell in points):
        return "."
    # Spreadsheets write semicolons where the comma is the decimal mark.
    return "," if commas and delimiter == ";" else None

"""Finds what a table's columns are called, in the lines above its rows or in the first of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.units import is_unit
from eqseek.tables.cells import DASHES, is_label, is_missing, is_number, to_number
from eqseek.tables.lines import SPACES, Line, Record, filled_width, split

_BRACKETED = re.compile(r"\[.*\]|\(.*\)")
# How much rougher than the rest a curve's first step may be: a decay's is several times so.
_ROUGHNESS = 4
_CELLS_SHOWN = 6  # of a row, in a message
_CUTS = {
    ",": "if commas mark decimals or thousands, save it with semicolons between the cells",
    SPACES: "if a date or a number has a space in it, save it with commas between the cells",
}


@dataclass
class Top:
    """The first lines of a table. `take_names` moves all that is not a row out of `rows`."""

    above: list[Record]
    rows: list[Record]
    width: int  # the usual number of cells in a row
    delimiter: str
    texts: Mapping[int, str]  # by line
    notes: list[str] = field(default_factory=list)

    def take_names(self, comments: Sequence[Line]) -> list[str]:
        """One for each column; empty where there is none. The comments are those above the rows."""
        self._drop_units()
        self._check_preamble()
        names = self._written_names() or self._commented_names(comments) or self._numeric_names()
        if self.above and not names:
            raise self._misfit()
        if self.above:
            self.notes.append(f"skipped {len(self.above)} line(s) of text above the header")
        if not names:
            self.notes.append("the table has no header, so its columns are called x0, x1, ...")
        return names or [""] * self._needed()

    def _needed(self) -> int:
        return max(filled_width(row.cells[: self.width]) for row in self.rows)

    def _drop_units(self) -> None:
        # The unit of a pure number, 1, makes a line of units pass for a row.
        numbers = set(filter(is_number, self.rows[0].cells))
        is_candidate = self.above and numbers == {"1"} and _has_name(self.rows)
        if is_candidate and self._holds_units(self.rows[0], self.above[-1]):
            self._tell_units(self.rows.pop(0))
        elif len(self.above) > 1 and self._holds_units(self.above[-1], self.above[-2]):
            self._tell_units(self.above.pop())

    def _tell_units(self, units: Record) -> None:
        self.notes.append(f"skipped the units in line {units.line}; `fit --units` can use them")

    def _holds_units(self, lower: Record, upper: Record) -> bool:
        """Whether a line plainly gives the units of the names above it."""
        units = [cell for cell in lower.cells if cell not in DASHES]
        if filled_width(upper.cells) > 1 and all(map(_BRACKETED.fullmatch, units)):
            return True
        if not self._are_both_names(upper, lower):
            return False
        if any(cell and cell in DASHES for cell in lower.cells):
            return True
        # Most single letters are units, and as likely to be names.
        is_spelled = any(len(cell) > 1 for cell in units) and all(map(is_unit, units))
        return is_spelled and not all(map(is_unit, upper.cells))

    def _are_both_names(self, upper: Record, lower: Record) -> bool:
        is_prose = [", " in self.texts.get(each.line, "") for each in (upper, lower)] == [
            True,
            False,
        ]
        is_as_full = sum(map(bool, upper.cells)) >= max(sum(map(bool, lower.cells)), 2)
        is_alike = len(upper.cells) == len(lower.cells) and not any(map(is_number, upper.cells))
        return lower.line == upper.line + 1 and is_as_full and is_alike and not is_prose

    def _check_preamble(self) -> None:
        above = self.above
        for line, cells in above[:-1]:
            if len(cells) > 1 and all(map(is_number, cells)):
                raise InputError(
                    f"line {line} has numbers above the header in line {above[-1].line}; "
                    "keep one table in a file, or begin the line with #"
                )
        if len(above) > 1 and self._are_both_names(above[-2], above[-1]):
            raise InputError(
                f"lines {above[-2].line} and {above[-1].line} both look like column names; "
                "begin the one that is not (a title, or a row of units) with #"
            )

    def _written_names(self) -> list[str] | None:
        if not self.above:
            return None
        line, cells = self.above[-1]
        if names := self._names(cells, self.texts[line], self.delimiter):
            self.above.pop()
        return names

    def _commented_names(self, comments: Sequence[Line]) -> list[str] | None:
        """The names in a header like NumPy's `# x y`, which may have `# m kg` under it."""
        found = [Record(line, self._uncommented(line, text)) for line, text in comments[-2:]]
        if not found or not found[-1].cells:
            return None
        if len(found) > 1 and found[0].cells and self._holds_units(found[1], found[0]):
            self._tell_units(found.pop())
        self.notes.append(f"took the column names from the comment in line {found[-1].line}")
        return found[-1].cells

    def _uncommented(self, line: int, text: str) -> list[str]:
        text = text.lstrip().lstrip("#")
        for delimiter in (self.delimiter, SPACES):
            for _, cells in split([(line, text)], delimiter):
                if not any(is_number(cell) or cell.endswith(":") for cell in cells) and (
                    names := self._names(cells, text, delimiter)
                ):
                    return names
        return []

    def _numeric_names(self) -> list[str] | None:
        """A header with numbers in it, which was taken for a row: `dose,25`, or pandas' `0,1`."""
        line, cells = self.rows[0]
        is_worded = _has_name(self.rows) and not any("." in c for c in filter(is_number, cells))
        if not (is_worded or _is_numbering(self.rows)):
            return None
        if names := self._names(cells, self.texts[line], self.delimiter):
            self.rows.pop(0)
            self.notes.append(f"took line {line} for the header, although it has numbers")
        return names

    def _names(self, cells: list[str], text: str, delimiter: str) -> list[str] | None:
        """The cells of a line as one name for each column, if they can be read so."""
        needed = self._needed()
        for names in self._readings(cells, text.strip(), delimiter):
            if filled_width(names) <= self.width and len(names) >= needed:
                return names[: max(needed, filled_width(names))]
        return None

    def _readings(self, cells: list[str], text: str, delimiter: str) -> Iterator[list[str]]:
        yield cells
        if cells[0].endswith(":"):  # a caption, as in `Data:  y  x`
            yield cells[1:]
        if text.startswith('"') and len(cells) > 1:  # R does not name its column of row names
            yield ["", *cells]
        if delimiter == SPACES:  # names with spaces in them: `flow rate   T (K)`
            yield re.split(r"\s{2,}|\t", text)
            yield re.split(r"(?<!\s)\s++(?![(\[])", text)
            if "  " in text and all(row.cells[0] == str(k) for k, row in enumerate(self.rows)):
                yield ["", *cells]  # nor does pandas name its index, when it prints a frame

    def _misfit(self) -> InputError:
        line, names = self.above[-1]
        row = next(row for row in self.rows if len(row.cells) == self.width)
        shown = [repr(cell[:20]) for cell in row.cells[:_CELLS_SHOWN]]
        shown += ["..."] * (self.width > _CELLS_SHOWN)
        advice = "give each row a cell for each name, even an empty one"
        if filled_width(names) < self.width:
            advice = "; ".join(filter(None, ["name each column", _CUTS.get(self.delimiter)]))
        return InputError(
            f"line {line} has {filled_width(names)} name(s), but line {row.line} has {self.width} "
            f"cell(s): {', '.join(shown)}; {advice}; if line {line} is a title, begin it with #"
        )


def _has_name(rows: Sequence[Record]) -> bool:
    """Whether the first row has a word above a column of nothing but numbers."""
    for place, cell in enumerate(rows[0].cells):
        below = (each for row in rows[1:] for each in row.cells[place : place + 1])
        if is_label(cell) and {is_number(each) for each in below if not is_missing(each)} == {True}:
            return True
    return False


def _is_numbering(rows: Sequence[Record]) -> bool:
    """Whether the first row is the `0,1,2` that pandas writes above an array's columns."""
    line, cells = rows[0]
    counted = cells if cells[0] else cells[1:]
    if len(rows) < 2 or len(counted) < 2 or counted != [str(k) for k in range(len(counted))]:
        return False
    if not cells[0]:
        return True
    below = [row.cells for row in rows[1:] if len(row.cells) == len(cells)]
    marked = [[not cell.lstrip("-").isdigit() for cell in row] for row in below]
    # pandas gives every float its point, so would not have written this row's numbers bare.
    is_floats = bool(np.all(marked))
    if not (is_floats and len(cells) > 2) and _starts_curve([cells, *below], is_floats):
        return False
    if below and np.all(np.mean(marked, axis=0) > 0.5):
        return True
    raise InputError(
        f"line {line} counts 0, 1, ..., so may be a header or a row; replace it with the "
        "columns' names if it is a header, or put their names above it"
    )


def _starts_curve(rows: Sequence[list[str]], must_be_even: bool) -> bool:
    """Whether the first row goes with the rest, as `0,1` does in a table of exp(x)."""
    values = np.array(
        [[to_number(cell.replace(",", "."), ".") for cell in row] for row in rows], float
    )
    with np.errstate(all="ignore"):
        steps, bends = np.diff(values[:, :-1], axis=0), abs(np.diff(values, 3, axis=0))
        if not np.all(steps > 0) or (must_be_even and not np.allclose(steps[:2, 0], steps[:1, 0])):
            return False
        return len(bends) < 2 or not np.any(bends[0] > _ROUGHNESS * bends[1:].max(axis=0) + 1e-9)

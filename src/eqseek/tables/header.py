"""Finds what a table's columns are called, in the lines above its rows or in the first of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from eqseek.errors import InputError
from eqseek.expression.units import is_unit
from eqseek.tables.cells import DASHES, is_date, is_gap, is_label, is_number
from eqseek.tables.lines import SPACES, Line, TextRow, filled_width, listed, skipped, split
from eqseek.tables.numeric_header import is_numeric_header
from eqseek.tables.shape import RowPattern, is_quantity, is_setting

NO_HEADER = "the table has no header, so its columns are called x0, x1, ..."

_BRACKETED = re.compile(r"\[.*\]|\(.*\)")
_BANNER = re.compile(r"([*<>=~_-])\1|\[[^\]]*\]$|;\s")  # `***End***`, `[Data]` or `; remark`
REMARKS_NAME = re.compile(r"(comment|note|remark)s?", re.IGNORECASE)
_NAMING_MARKS = re.compile(r"\s*(#+|%+|//)")  # of the comments that programs put names in
_CUTS = {
    ",": "if commas mark decimals or thousands, save it with semicolons between the cells",
    SPACES: "if a date or a number has a space in it, save it with commas between the cells",
}


@dataclass
class Top:
    """The first lines of a table. `take_names` moves all that is not a row out of `rows`."""

    above: list[TextRow]
    rows: list[TextRow]
    shape: RowPattern
    texts: Mapping[int, str]  # by line
    notes: list[str] = field(default_factory=list)
    has_remarks: bool = False  # whether a last name is for free text, which rows may leave out

    def take_names(self, comments: Sequence[Line]) -> list[str]:
        """One for each column; empty where there is none. The comments are those above the rows."""
        self._drop_marker()
        self._drop_annotations()
        self._check_preamble()
        names = self._written_names() or self._commented_names(comments) or self._numeric_names()
        if not names:
            self._check_no_names()
        if self.above:
            where = "header" if names else "rows"
            self.notes.append(skipped(self.above, f"above the {where}"))
        if not names:
            self.notes.append(NO_HEADER)
        return names or [""] * self._needed()

    def _needed(self) -> int:
        return max(filled_width(row.cells[: self.shape.width]) for row in self.rows)

    def _drop_marker(self) -> None:
        """A line such as `BEGIN` below the names. Two cells below a title may be a setting."""
        if len(self.above) < 2 or self.shape.delimiter == SPACES:
            return
        *preamble, names, marker = self.above
        is_names = len(names.cells) == self.shape.width and (len(names.cells) > 2 or not preamble)
        is_names = is_names and not (self._is_prose(names) or any(map(is_quantity, names.cells)))
        if is_names and filled_width(marker.cells) == 1 < filled_width(names.cells):
            self.notes.append(skipped([self.above.pop()], "below the header"))

    def _drop_annotations(self) -> None:
        """The lines between the names and the rows: units, and such as `,,Avg,Avg`."""
        # The unit of a pure number, 1, makes a line of units pass for a row.
        numbers = set(filter(is_number, self.rows[0].cells))
        is_candidate = self.above and numbers == {"1"} and _has_name(self.rows)
        if is_candidate and self._holds_units(self.rows[0], self.above[-1]):
            self._tell_units(self.rows.pop(0))
        stack = self.above[-1:]
        for upper in reversed(self.above[:-1]):
            if not (self._are_both_names(upper, stack[0]) or self._holds_units(stack[0], upper)):
                break
            stack.insert(0, upper)
        if len(stack) < 2:
            return
        names, *lower = stack
        is_told = [self._holds_units(each, names) or _cannot_name(each.cells) for each in lower]
        # Two lines of two words may as well be a setting, above the names.
        if all(is_told) or (any(is_told) and len(names.cells) > 2):
            if not _cannot_name(names.cells) or len(lower) == 1:
                self._drop(lower)
        elif self._holds_units(stack[-1], stack[-2]):
            self._drop(lower[-1:])

    def _drop(self, annotations: Sequence[TextRow]) -> None:
        del self.above[-len(annotations) :]
        self._tell_units(annotations[0])
        if annotations[1:]:
            self.notes.append(skipped(annotations[1:], "below the header"))

    def _tell_units(self, units: TextRow) -> None:
        self.notes.append(f"skipped the units in line {units.line}; `fit --units` can use them")

    def _holds_units(self, lower: TextRow, upper: TextRow) -> bool:
        """Whether a line plainly gives the units of the names above it."""
        units = [cell for cell in lower.cells if cell not in DASHES]
        is_bracketed = all(map(_BRACKETED.fullmatch, units))
        if is_bracketed and filled_width(upper.cells) > 1 and not self._is_prose(upper):
            return True
        if not self._are_alike(upper, lower):
            return False
        if any(cell and cell in DASHES for cell in lower.cells):
            return True
        # Most single letters are units, and as likely to be names.
        known = [*filter(is_unit, units)]
        is_spelled = any(len(cell) > 1 for cell in known) and 2 * len(known) > len(units)
        share_above = sum(map(is_unit, upper.cells)) / len(upper.cells)
        return is_spelled and share_above < len(known) / len(units)

    def _are_both_names(self, upper: TextRow, lower: TextRow) -> bool:
        return lower.line == upper.line + 1 and self._are_alike(upper, lower)

    def _are_alike(self, upper: TextRow, lower: TextRow) -> bool:
        upper_text, lower_text = (self.texts.get(each.line, "") for each in (upper, lower))
        is_title = ", " in upper_text and ", " not in lower_text
        is_title |= len(upper.cells) == 2 and is_date(upper.cells[1])  # as `Start,2024-01-20` is
        is_as_full = sum(map(bool, upper.cells)) >= max(sum(map(bool, lower.cells)), 2)
        is_alike = len(upper.cells) == len(lower.cells) and not any(map(is_number, upper.cells))
        is_prose = is_title or self._is_prose(upper) or self._is_prose(lower)
        return is_as_full and is_alike and not is_prose

    def _is_prose(self, record: TextRow) -> bool:
        """Whether a line is a setting or a banner, whatever its number of cells."""
        text = self.texts.get(record.line, "").strip(f"{self.shape.delimiter} \t\n")
        return is_setting(record.cells, self.shape.delimiter) or bool(_BANNER.match(text))

    def _check_preamble(self) -> None:
        """Nothing that is skipped may be a row, of this table or of another."""
        above = self.above
        for before, (line, cells) in zip([None, *above], above[:-1], strict=False):
            width = filled_width(cells)
            is_numbers = width > 1 and all(map(is_quantity, cells[:width]))
            is_tabular = before and filled_width(before.cells) == width and before.line == line - 1
            is_row = len(cells) == self.shape.width > 1 and 0 in self.shape.data(cells)
            # A title may start with a number, but is not set below the same names.
            is_headed = before and before.cells == above[-1].cells
            if (is_numbers and is_tabular) or (is_row and is_headed):
                raise InputError(
                    f"line {line} has numbers above the header in line {above[-1].line}; "
                    "keep one table in a file, or begin the line with #"
                )
        is_stacked = len(above) > 1 and self._are_both_names(above[-2], above[-1])
        if is_stacked and filled_width(above[-1].cells) >= self._needed():
            raise InputError(
                f"lines {above[-2].line} and {above[-1].line} both look like column names; "
                "begin the one that is not (a title, or a row of units) with #"
            )

    def _written_names(self) -> list[str] | None:
        if not self.above:
            return None
        line, cells = record = self.above[-1]
        text, delimiter = self.texts[line], self.shape.delimiter
        if len(cells) == self.shape.width == 1 or not self._is_prose(record):
            names = self._names(cells, text, delimiter) or self._names_before_remarks(cells)
        else:  # only a caption may come before names, as in `Data:  y  x`
            names = self._names(cells[1:], "", ",") if cells[0].endswith(":") else None
        if not names or self.shape.data(names):  # a setting, such as `Gain,3`
            return None
        self.above.pop()
        return names

    def _names_before_remarks(self, cells: list[str]) -> list[str] | None:
        *names, last = cells
        if len(names) != self.shape.width or not REMARKS_NAME.fullmatch(last):
            return None
        self.has_remarks = True
        self.notes.append(f"left out column {last!r}, for which most rows have no cell")
        return names

    def _commented_names(self, comments: Sequence[Line]) -> list[str] | None:
        """The names in a header like NumPy's `# x y`, which may have `# m kg` under it."""
        is_alone = len(comments) == 1
        found = [TextRow(k, self._uncommented(k, text, is_alone)) for k, text in comments[-2:]]
        if not found or not found[-1].cells:
            return None
        if len(found) > 1 and found[0].cells and self._holds_units(found[1], found[0]):
            self._tell_units(found.pop())
        self.notes.append(f"took the column names from the comment in line {found[-1].line}")
        return found[-1].cells

    def _uncommented(self, line: int, text: str, is_alone: bool) -> list[str]:
        readings = []
        if is_alone and self.shape.delimiter != SPACES and re.match(r"[%@]\S", text):
            readings.append((text, self.shape.delimiter))  # a name, such as `%RH` or `@timestamp`
        if mark := _NAMING_MARKS.match(text):
            readings += [(text[mark.end() :].lstrip(), d) for d in (self.shape.delimiter, SPACES)]
            readings.append((text[mark.end() :], self.shape.delimiter))
        for rest, delimiter in readings:
            for _, cells in split([(line, rest)], delimiter):
                if not any(is_number(cell) or cell.endswith(":") for cell in cells) and (
                    names := self._names(cells, rest, delimiter)
                ):
                    return names
        return []

    def _numeric_names(self) -> list[str] | None:
        """A header with numbers in it, which was taken for a row: `dose,25`, or pandas' `0,1`."""
        line, cells = self.rows[0]
        is_worded = _has_name(self.rows) and not any("." in c for c in filter(is_number, cells))
        if not (is_worded or is_numeric_header(self.rows)):
            return None
        if names := self._names(cells, self.texts[line], self.shape.delimiter):
            self.rows.pop(0)
            self.notes.append(f"took line {line} for the header, although it has numbers")
        return names

    def _names(self, cells: list[str], text: str, delimiter: str) -> list[str] | None:
        """The cells of a line as one name for each column, if they can be read so."""
        needed = self._needed()
        for names in self._readings(cells, text.strip(), delimiter):
            if filled_width(names) <= self.shape.width and len(names) >= needed:
                return names[: max(needed, filled_width(names))]
        return None

    def _readings(self, cells: list[str], text: str, delimiter: str) -> Iterator[list[str]]:
        yield cells
        if text.startswith('"') and len(cells) > 1:  # R does not name its column of row names
            yield ["", *cells]
        if delimiter == SPACES:  # names with spaces in them: `flow rate   T (K)`
            yield re.split(r"\s{2,}|\t", text)
            yield re.split(r"(?<!\s)\s++(?![(\[])", text)
            if "  " in text and all(row.cells[0] == str(k) for k, row in enumerate(self.rows)):
                yield ["", *cells]  # nor does pandas name its index, when it prints a frame

    def _check_no_names(self) -> None:
        """Refuse to skip a line of names that does not fit, since the rows may be wrongly cut."""
        for record in self.above:
            if len(record.cells) == self.shape.width and self.shape.may_be_row(record.cells):
                raise InputError(
                    f"line {self.above[-1].line} has text among the rows, which begin in line "
                    f"{record.line}; fix it, or begin it with # to skip it"
                )
        if not self.above or self._is_prose(last := self.above[-1]) or self.shape.data(last.cells):
            return
        cells, delimiter = last.cells, self.shape.delimiter
        count = filled_width(cells)
        if delimiter == SPACES:
            is_names = 1 < count < self.shape.width
        else:  # one name above `1,5` may be for a decimal comma
            has_points = any("." in cell for row in self.rows for cell in row.cells)
            is_names = count > 1 or (delimiter == "," and not has_points)
            words = re.split(r"[\s,;|]+", cells[0])  # the names may have another delimiter
            is_names = is_names or (len(self.above) == 1 and len(words) == self.shape.width)
        if is_names:
            raise self._mismatch()

    def _mismatch(self) -> InputError:
        line, names = self.above[-1]
        width = self.shape.width
        row = next(row for row in self.rows if len(row.cells) == width)
        shown = listed(repr(cell[:20]) for cell in row.cells)
        advice = "give each row a cell for each name, even an empty one"
        if filled_width(names) < width:
            advice = "; ".join(filter(None, ["name each column", _CUTS.get(self.shape.delimiter)]))
        return InputError(
            f"line {line} has {filled_width(names)} name(s), but line {row.line} has {width} "
            f"cell(s): {shown}; {advice}; if line {line} is a title, begin it with #"
        )


def _cannot_name(cells: Sequence[str]) -> bool:
    """Whether a line repeats a word, or has a gap after the first cell, which an index may have."""
    return len(set(cells)) < len(cells) or not all(cells[1:])


def _has_name(rows: Sequence[TextRow]) -> bool:
    """Whether the first row has a word above a column of nothing but numbers."""
    for place, cell in enumerate(rows[0].cells):
        below = (each for row in rows[1:] for each in row.cells[place : place + 1])
        kinds = {is_quantity(each) for each in below if not is_gap(each)}
        if is_label(cell) and not is_gap(cell) and kinds == {True}:
            return True
    return False

"""A sheet of an Excel or OpenDocument workbook, as the text that a spreadsheet would export."""

from __future__ import annotations

import csv
import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.source import Source
from eqseek.tables.uncalculated import Area, find_uncalculated

_EXTENT = re.compile(rb'<dimension ref="([A-Z]{1,3}\d{1,7}):([A-Z]{1,3}\d{1,7})"')
_SHEET_CELLS = 100_000_000  # the reader takes 32 bytes for each cell in the used range
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError)


class Sheet(NamedTuple):
    text: str  # as CSV
    choice: str  # a note on which sheet this is, if there are others
    uncalculated: str  # a note on the formulas that have no results, whose cells were left empty


def read_sheets(data: bytes, source: Source) -> Iterator[Sheet]:
    """The chosen sheet, or else each visible one."""
    try:
        if data.startswith(b"PK"):
            _check_archive(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if source.sheet is not None:
            name = _find(source.sheet, _names(book, is_any=True))
            yield _read_sheet(data, book, name, "")
            return
        names = _names(book)
        for name in names:
            others = ", ".join(repr(other) for other in names if other != name)
            choice = others and f"read sheet {name!r}; --sheet chooses another: {others}"
            yield _read_sheet(data, book, name, choice)
    except PasswordError:
        raise InputError(f"{source.name} has a password; save a copy without one") from None
    except _DAMAGE as error:
        raise source.damaged(error) from None


def visible_sheets(data: bytes) -> list[str]:
    """Of a workbook that has been read."""
    return _names(CalamineWorkbook.from_filelike(io.BytesIO(data)))


def _names(book: CalamineWorkbook, is_any: bool = False) -> list[str]:
    sheets = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    return [each.name for each in sheets if is_any or each.visible == SheetVisibleEnum.Visible]


def _check_archive(data: bytes, source: Source) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if not any(name.startswith("xl/") or name == "content.xml" for name in names):
            raise InputError(f"{source.name} is an archive but not a workbook; unpack its table")
        limits.check_bytes(sum(part.file_size for part in archive.infolist()))
        for name in (name for name in names if name.startswith("xl/worksheets/sheet")):
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent:
                first, last = (corner.decode() for corner in extent.groups())
                (top, left), (bottom, right) = xl_cell_to_rowcol(first), xl_cell_to_rowcol(last)
                if (bottom - top + 1) * (right - left + 1) > _SHEET_CELLS:
                    raise InputError(
                        f"a sheet of {source.name} spans {first}:{last}, which is more than "
                        f"{_SHEET_CELLS:,} cells; copy the table to a new workbook"
                    )


def _find(wanted: str, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    folded = {name.strip().casefold(): name for name in names}
    if name := (numbered | folded).get(wanted.strip().casefold()):
        return name
    raise InputError(f"there is no sheet {wanted!r}; the sheets are {', '.join(map(repr, names))}")


def _read_sheet(data: bytes, book: CalamineWorkbook, name: str, choice: str) -> Sheet:
    areas = find_uncalculated(data, name) if data.startswith(b"PK") else []
    note = ""
    if areas:
        first = xl_rowcol_to_cell(areas[0].rows[0], areas[0].columns[0])
        note = (
            f"{len(areas)} formula(s), from cell {first}, were never calculated and so have no "
            "values; recalculate the workbook in a spreadsheet program, and save it"
        )
    return Sheet(_to_csv(book, name, areas), choice, note)


def _to_csv(book: CalamineWorkbook, name: str, emptied: Sequence[Area]) -> str:
    """One line for each row, so that messages give the sheet's own row numbers."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    limits.check_shape(sheet.height, sheet.width)
    text = io.StringIO()
    top, left = sheet.start or (0, 0)
    text.write("\n" * top)
    rows = sheet.to_python()
    for area in emptied:
        for row in rows[max(area.rows.start - top, 0) : max(area.rows.stop - top, 0)]:
            places = slice(max(area.columns.start - left, 0), max(area.columns.stop - left, 0))
            row[places] = [""] * len(row[places])
    for (first, column), (last, _) in merges:
        if first >= top and 0 <= column - left < sheet.width:
            _fill_down(rows[first - top : last - top + 1], column - left)
    csv.writer(text, lineterminator="\n").writerows([*map(_spell, row)] for row in rows)
    return text.getvalue()


def _fill_down(rows: list[list[Any]], column: int) -> None:
    """A merged cell holds for each measurement beside it. In a header it stays one name."""
    for row in rows[1:]:
        if any(isinstance(cell, float | int) for cell in row):
            row[column] = rows[0][column]


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, rest = divmod(abs(cell), datetime.timedelta(minutes=1))
        seconds = f"{rest.total_seconds():09.6f}".rstrip("0").rstrip(".")
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return " ".join(str(cell).splitlines())

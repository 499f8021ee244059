"""Finds the formulas of an Excel sheet whose results were never calculated.

A library that writes formulas cannot work them out. It stores 0 or nothing, and marks the
workbook to be calculated when it is opened. A spreadsheet program clears that mark on saving.
"""

from __future__ import annotations

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol


class Area(NamedTuple):
    rows: range
    columns: range


def find_uncalculated(data: bytes, sheet: str) -> list[Area]:
    """Where the formulas are in columns in which none has a result other than 0."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if (path := _marked_sheet(archive, sheet)) is None:
            return []
        with archive.open(path) as part:
            formulas = list(_formulas(part))
    calculated = {area.columns[0] for area, result in formulas if result not in ("", "0")}
    return [area for area, _ in formulas if area.columns[0] not in calculated]


def _marked_sheet(archive: zipfile.ZipFile, name: str) -> str | None:
    """The sheet's place in the archive, if it has formulas and the workbook has the mark."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    if not any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")):
        return None
    sheets = (each for each in book.iterfind("{*}sheets/*") if each.get("name") == name)
    ids = [value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")]
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        if link.get("Id") in ids:
            path = posixpath.join("xl", link.get("Target", "")).lstrip("/")
            content = archive.read(path)  # far quicker to search than to parse
            return path if b"</f>" in content or b":f>" in content else None
    return None


def _formulas(sheet: IO[bytes]) -> Iterator[tuple[Area, str]]:
    """The cells that each formula fills, and its stored result."""
    for _, row in ElementTree.iterparse(sheet):
        if not row.tag.endswith("}row"):
            continue
        for cell in row:
            if (formula := cell.find("{*}f")) is not None and cell.get("r"):
                span = formula.get("ref") if formula.get("t") == "array" else None
                corners = [*map(xl_cell_to_rowcol, (span or cell.attrib["r"]).split(":"))]
                (top, left), (bottom, right) = min(corners), max(corners)
                area = Area(range(top, bottom + 1), range(left, max(left, right) + 1))
                yield area, cell.findtext("{*}v", "")
        row.clear()

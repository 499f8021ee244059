"""Writes a table back as CSV, with further columns."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from numpy.typing import NDArray

from eqseek.tables.cells import has_value, to_number
from eqseek.tables.marks import proven_mark
from eqseek.tables.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@")
_POINTS = str.maketrans(",", ".", ".")


def csv_pages(table: Table, added: Mapping[str, NDArray[Any]]) -> Iterator[str]:
    """The table's cells, then the added columns. What is not finite is left empty.

    Decimal commas become points: beside the added numbers, `1,250` would be read as 1250.
    """
    header = [*(table.header if any(table.header) else table.names)]
    for name in added:
        while name in (*table.names, *header):
            name += "_"
        header.append(name)
    yield _to_csv([[_inert(name)] for name in header])
    start, places = 0, range(len(table.header))
    with_commas = [place for place in places if table.mark == "," and _has_commas(table, place)]
    for block in table.blocks:
        columns = block.written(places)
        for place in with_commas:
            columns[place] = _with_points(columns[place], is_plain=place not in block.texts)
        for place in block.texts:
            columns[place] = list(map(_inert, columns[place]))
        rows = slice(start, start := start + len(block))
        yield _to_csv([*columns, *(_spell(values[rows]) for values in added.values())])


def csv_of(columns: Mapping[str, NDArray[Any]]) -> str:
    """Columns of numbers alone. What is not finite is left empty."""
    return _to_csv([[_inert(name), *_spell(values)] for name, values in columns.items()])


def _has_commas(table: Table, place: int) -> bool:
    """Whether the column's numbers have the table's decimal comma, and not points of their own."""
    if table.wording(place):
        return False
    worded = (cell for block in table.blocks if place in block.texts for cell in block.cells(place))
    marked = [cell for cell in worded if ("," in cell or "." in cell) and has_value(cell)]
    return not marked or proven_mark(marked) == "," or all("," in cell for cell in marked)


def _with_points(cells: list[str], is_plain: bool) -> list[str]:
    if is_plain:
        return "\n".join(cells).replace(",", ".").split("\n")
    return [
        c.translate(_POINTS) if has_value(c) and to_number(c, ",") is not None else c for c in cells
    ]


def _to_csv(columns: Sequence[Sequence[str]]) -> str:
    rows: Iterable[Sequence[str]] = zip(*columns, strict=True)
    whole = "".join(map("".join, columns))
    if not any(sign in whole for sign in ',"\n\r'):  # with nothing to quote, joining is quicker
        return "\n".join(map(",".join, rows)) + "\n"
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _spell(values: NDArray[Any]) -> list[str]:
    """The shortest digits that read back exactly, as `repr` gives them but sooner."""
    if values.dtype.kind == "U":
        return list(map(_inert, values.tolist()))
    return msgspec.json.encode(values.tolist()).decode()[1:-1].replace("null", "").split(",")


def _inert(cell: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    is_live = cell.startswith(_FORMULA_STARTS) and len(cell) > 1 and not has_value(cell)
    return f"'{cell}" if is_live else cell

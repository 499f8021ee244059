"""Writes a table back as CSV, with one more column."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator

from eqseek.tables.cells import is_number
from eqseek.tables.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_lines(table: Table, name: str, values: Iterable[float]) -> Iterator[str]:
    """The table's cells as they were, then `values`. One that is not finite is left empty."""
    while name in table.names:
        name += "_"
    header = table.layout.header if any(table.layout.header) else table.names
    writer = csv.writer(_Echo(), lineterminator="\n")
    yield writer.writerow(map(_inert, [*header, name]))
    for (_, cells), value in zip(table.records, values, strict=True):
        yield writer.writerow([*map(_inert, cells), repr(value) if math.isfinite(value) else ""])


class _Echo:
    """A file for `csv.writer` that hands each line back."""

    def write(self, line: str) -> str:
        return line


def _inert(cell: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    is_live = cell.startswith(_FORMULA_STARTS) and len(cell) > 1 and not is_number(cell)
    return f"'{cell}" if is_live else cell

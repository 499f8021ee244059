"""Writes a table back as CSV, with further columns."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Iterator, Mapping

from eqseek.tables.cells import is_number
from eqseek.tables.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_lines(table: Table, added: Mapping[str, Iterable[float]]) -> Iterator[str]:
    """The table's cells as they were, then the added columns. What is not finite is left empty."""
    header = [*(table.layout.header if any(table.layout.header) else table.names)]
    for name in added:
        while name in (*table.names, *header):
            name += "_"
        header.append(name)
    writer = csv.writer(_Echo(), lineterminator="\n")
    yield writer.writerow(map(_inert, header))
    for (_, cells), *values in zip(table.records, *added.values(), strict=True):
        numbers = [repr(value) if math.isfinite(value) else "" for value in values]
        yield writer.writerow([*map(_inert, cells), *numbers])


class _Echo:
    """A file for `csv.writer` that hands each line back."""

    def write(self, line: str) -> str:
        return line


def _inert(cell: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    is_live = cell.startswith(_FORMULA_STARTS) and len(cell) > 1 and not is_number(cell)
    return f"'{cell}" if is_live else cell

"""How large a table's file may be. Each limit is checked before the work that it bounds."""

from __future__ import annotations

from eqseek.data.dataset import MOST_COLUMNS, MOST_ROWS
from eqseek.errors import InputError

MOST_BYTES = 4 * 10**9  # after decompression
MOST_CELLS = 500_000_000  # of a workbook or a Parquet file, where a cell may take no bytes
LONGEST_LINE = 1_000_000  # bytes
_FEW_COLUMNS = 8  # a table with no more is taken as it stands


def check_shape(rows: int = 0, columns: int = 0) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"the table has more than {MOST_ROWS:,} rows; give a sample of them")
    if columns > MOST_COLUMNS:
        raise InputError(
            f"the table has more than {MOST_COLUMNS:,} columns; give one column for each "
            "variable, and one row for each measurement"
        )
    if rows * columns > MOST_CELLS:
        raise InputError(f"the table has more than {MOST_CELLS:,} cells; give a part of it")


def is_on_its_side(rows: int, columns: int) -> bool:
    """Of a table with no names: whether its rows are likelier to be the variables."""
    return columns > max(2 * rows, _FEW_COLUMNS)


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"the table takes more than {MOST_BYTES / 1e9:g} GB uncompressed; give a sample of "
            "its rows"
        )

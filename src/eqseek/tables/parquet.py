"""Parquet files, through Arrow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.block import BLOCK_CELLS, Block
from eqseek.tables.cells import tidy_name
from eqseek.tables.source import Source
from eqseek.tables.table import Table

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_BAD_METADATA = (AttributeError, KeyError, TypeError)  # pandas' JSON, in another shape


def read_parquet(data: bytes, source: Source) -> Table:
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        schema, facts = file.schema_arrow, file.metadata
        limits.check_shape(facts.num_rows, len(schema))
        groups = map(facts.row_group, range(facts.num_row_groups))
        limits.check_bytes(sum(group.total_byte_size for group in groups))
        if not facts.num_rows or not len(schema):
            raise source.rowless()
        # pandas stores its index last, where it would pass for the target; in a CSV it is first.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(schema)), key=lambda place: schema.field(place).name not in index)
        counters = _counters(index, schema.names, facts.num_rows)
        blocks, start = [], 0
        for batch in file.iter_batches(BLOCK_CELLS // len(schema), use_threads=False):
            rows = slice(start, start := start + len(batch))
            counts = [pa.array(counter[rows], pa.int64()) for counter in counters.values()]
            blocks.append(_ArrowBlock([*counts, *map(batch.column, order)]))
        if start != facts.num_rows:
            raise ValueError("rows are missing")
        names = [*counters, *(schema.field(place).name for place in order)]
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, *_BAD_METADATA) as error:
        raise source.damaged(error) from None
    header = ("" if name.startswith("__index_level_") else tidy_name(name) for name in names)
    return Table(tuple(header), blocks)


def _counters(index: Sequence[Any], columns: Sequence[str], count: int) -> dict[str, range]:
    """A named index of evenly spaced whole numbers, which pandas describes and does not store."""
    ranges = {
        str(level["name"]): range(level["start"], level["stop"], level["step"])
        for level in index
        if isinstance(level, dict) and level["name"] not in (None, *columns)
    }
    # Another program may have taken rows out, and kept the description.
    return {name: values for name, values in ranges.items() if len(values) == count}


class _ArrowBlock(Block):
    def __init__(self, columns: Sequence[Any]) -> None:
        super().__init__(np.zeros((len(columns[0]), len(columns))))
        self.columns = columns
        for place, column in enumerate(columns):
            kind = column.type
            if types.is_floating(kind) or types.is_integer(kind):
                self.values[:, place] = _to_numpy(column.cast(pa.float64(), safe=False))
            else:
                self.fill(place, _to_cells(column), None)

    def written(self, places: Sequence[int]) -> list[list[str]]:
        return [_to_cells(self.columns[place]) for place in places]


def _to_numpy(column: Any) -> Any:
    """Arrow's own `to_numpy` imports pandas, which takes longer than reading most files."""
    if column.null_count:
        return np.array(column.to_pylist(), float)
    return np.from_dlpack(column)


def _to_cells(column: Any) -> list[str]:
    if types.is_duration(column.type):  # Arrow would spell it as a number, with no unit
        counts, digits = column.cast(pa.int64()).to_pylist(), _DIGITS[column.type.unit]
        return ["" if count is None else _spell_duration(count, digits) for count in counts]
    try:
        cells = column.cast(pa.string()).to_pylist()
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        cells = [None if cell is None else f"<{column.type}>" for cell in column.to_pylist()]
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _spell_duration(count: int, digits: int) -> str:
    """As pandas does. `count` is in seconds, with this many decimals."""
    seconds, fraction = divmod(count, 10**digits)
    days, seconds = divmod(seconds, 86_400)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{days} days {'+' * (days < 0)}{clock}" + f".{fraction:0{digits}}" * bool(fraction)

"""The dates and times in a column of NumPy, pandas, polars or Arrow."""

from __future__ import annotations

from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np

from eqseek.data.time_axis import TimeAxis, Times
from eqseek.tables.cells import is_date, is_missing
from eqseek.tables.compact_dates import compact_dates
from eqseek.tables.dates import DateReader

_GAPS = ("NaT", "<NA>")  # as pandas prints them


def read_times(column: Any, name: str, axis: TimeAxis | None, may_be_compact: bool) -> Times | None:
    """None if the column holds anything else. `axis` is a model's, for this column."""
    kind = column.dtype if hasattr(column, "dtype") else column.type
    is_zoned = bool(getattr(kind, "tz", None) or getattr(kind, "time_zone", None))
    is_pandas = hasattr(column, "iloc")  # the others give UTC unasked
    values = np.asarray(column.dt.tz_convert(None) if is_zoned and is_pandas else column)
    if values.dtype.kind in "OU":
        first = next((cell for cell in values if not _is_gap(cell)), None)
        if isinstance(first, np.timedelta64):
            values = np.array(values.tolist())
        elif isinstance(first, Real):
            values = values.astype(float) if may_be_compact and axis else values
        elif is_date(str(first).strip()):
            times = _from_text(values, name, axis)
            return times._replace(kind="durations") if isinstance(first, timedelta) else times
    if values.dtype.kind == "m":
        return Times(values, "durations")
    if values.dtype.kind == "M":
        return Times(values, "dates with a time zone" if is_zoned else "dates")
    is_numeric = may_be_compact and values.dtype.kind in "iuf" and values.ndim == 1
    dates = compact_dates(values, name) if is_numeric else None
    return None if dates is None else Times(dates, "dates")


def _is_gap(cell: object) -> bool:
    return is_missing(str(cell)) or str(cell) in _GAPS


def _from_text(values: Any, name: str, axis: TimeAxis | None) -> Times:
    """Python's own dates, times and durations print in forms that a file could have."""
    cells = ["" if cell in _GAPS else cell.strip() for cell in map(str, values)]
    way_out = "convert the column to datetimes, as pandas.to_datetime does with `dayfirst`"

    def locate(row: int) -> str:
        return f"row {row + 1} ({cells[row][:40]!r})"

    return DateReader(name, locate, way_out, usual=axis.order if axis else None).read(cells)

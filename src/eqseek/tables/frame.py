"""`read_table`: the commands' reader, for Python."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from eqseek.data.input_errors import PREFIX
from eqseek.data.time_axis import DateOrder
from eqseek.errors import InputError
from eqseek.result.record import Result
from eqseek.tables import sentinels, summaries
from eqseek.tables.columns import Columns
from eqseek.tables.reader import open_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.tables.stamps import join_stamps
from eqseek.tables.table import Table

BARS = "{} ±"  # the name of the error bars that were in a column's cells


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    missing: str | float | Iterable[str | float] = (),
    date_order: DateOrder | None = None,
) -> Any:
    """Read a file as `eqseek fit` does, into a pandas data frame. The options are its flags.

    Missing values are NaN. A column `y` like `12.3 ± 0.4` also gives one called `y ±`.
    """
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise InputError("read_table gives a pandas data frame; run: pip install pandas") from None
    codes = tuple(map(str, [missing] if isinstance(missing, str | int | float) else missing))
    roles, tell = Roles(missing=codes, date_order=date_order), logging.getLogger("eqseek").warning
    sentinels.read_codes(codes)
    with open_table(Source(Path(path), None if sheet is None else str(sheet))) as table:
        summaries.check_labels(table)
        table = join_stamps(table, lambda _: True)
    for note in table.notes:
        tell(note)
    columns, lines = Columns(table, roles, tell), []
    for place, name in enumerate(table.names):
        lines.append(_series(pandas, columns, place).rename(name))
        if lines[-1].dtype.kind == "f" and (bars := table.error_bars(place)) is not None:
            lines.append(pandas.Series(bars, name=BARS.format(name)))
    for place in columns.codes:
        tell(columns.describe_codes(place))
    return pandas.concat(lines, axis=1)


def _series(pandas: Any, columns: Columns, place: int) -> Any:
    """What cannot be read stays text, and is refused only by a fit that uses it."""
    table = columns.table
    with suppress(InputError):
        if table.has_times(place):
            times = columns.times(place)
            if times.values.dtype.kind == "M":  # a time of day has no type that says so
                dates = pandas.Series(times.values)
                return dates if times.kind == "dates" else dates.dt.tz_localize("UTC")
        elif not table.wording(place):
            return pandas.Series(columns.values(place)).replace([np.inf, -np.inf], np.nan)
    return pandas.Series([label or None for label in table.labels(place).tolist()])


def with_bars(result: Result, table: Table) -> Result:
    """With a role for each column of `read_table` that the fit read from another's cells."""
    known, roles = result.knowledge, dict(result.roles)
    stated = Roles(
        sigma=roles.get("sigma"), weights=roles.get("weights"),
        noise=known.noise, loss=known.loss, tolerance=known.tolerance,
    )  # fmt: skip
    columns = Columns(table, stated, lambda _: None)
    if any(columns.error_bars(k) is not None for k in table.matches(result.measured)):
        roles["sigma"] = BARS.format(result.measured)
    for name in result.columns:
        if name not in result.categories and columns.input_error_bars(table.matches(name)):
            roles.setdefault(PREFIX + name, BARS.format(name))
    return replace(result, roles=roles)

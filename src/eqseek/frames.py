"""Arrays and data frames, as the Python interface takes them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import X_SIGMA, named_errors
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.expression.names import unnamed
from eqseek.result.record import ROW_ROLES, Result
from eqseek.tables.dates import check_midnight
from eqseek.tables.roles import unit_of
from eqseek.tables.sentinels import find_codes, is_code
from eqseek.tables.series import read_times


def to_dataset(
    X: Any, y: Any, columns: Sequence[str], target: str, rows: Mapping[str, Any]
) -> Dataset:
    """`rows` holds sigma and the like. Their names let commands find them in a table later."""
    known = (*ROW_ROLES, X_SIGMA)
    for role in (role for role in rows if role not in known):
        raise InputError(f"unknown argument {role!r}; choose from: {' '.join(known)}")
    errors = named_errors(rows.get(X_SIGMA), columns)
    rows = {role: given for role, given in rows.items() if role != X_SIGMA} | errors
    names = {role: getattr(given, "name", None) for role, given in rows.items()}
    roles = {role: name for role, name in names.items() if isinstance(name, str)}
    return replace(Dataset.build(X, y, columns, target, **rows), roles=roles)


def warn_of_codes(data: Dataset) -> None:
    """An array can hold NaN, so its -9999 is not refused as a file's is."""
    lines = zip(data.columns, data.X.T, data.ranges, strict=True)
    suspects = {name: line for name, line, ends in lines if any(map(is_code, ends))}
    for name, line in (suspects | {data.target: data.y}).items():
        if codes := find_codes(line):
            warnings.warn(
                f"{name!r} holds {codes[0]:.10g}, which looks like a code for a missing value; "
                "if it is one, remove those rows",
                UserWarning,
                stacklevel=3,
            )


def column_names(X: Any) -> list[Any] | None:
    """Of a pandas, polars or Arrow table; None for an array."""
    names = X.column_names if _is_arrow(X) else getattr(X, "columns", None)
    return None if names is None else list(names)


def select(X: Any, names: list[str]) -> Any:
    return X.select(names) if _is_arrow(X) else X[names]


def _is_arrow(X: Any) -> bool:
    return hasattr(type(X), "column_names")  # pandas gives a frame an attribute for each column


def _columns(X: Any) -> list[tuple[str, Any]]:
    """Each with its name; none for an array of plain numbers, or for what is not a table."""
    if (names := column_names(X)) is not None:
        is_pandas = hasattr(type(X), "items")
        return [
            (str(k), line) for k, line in (X.items() if is_pandas else ((k, X[k]) for k in names))
        ]
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        X = None if all(isinstance(cell, float) for cell in X[0]) else np.array(X, object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mMOU":
        return list(zip(unnamed(X.shape[1]), np.asarray(X).T, strict=True))
    return []


def count_times(
    X: Any, model: Result | None, units: Mapping[str, str]
) -> tuple[Any, dict[int, TimeAxis]]:
    """X with its dates and times as the time elapsed; and their axes, by the columns' places.

    They are a model's, if there is one. An X with no times is returned as it is.
    """
    _refuse_mask(X, "X")
    columns, is_frame = _columns(X), column_names(X) is not None
    saved = dict(enumerate(map(model.times.get, model.columns))) if model else {}
    if not columns and any(saved.values()) and np.ndim(X) == 2:
        columns = list(zip(unnamed(np.shape(X)[1]), np.asarray(X).T, strict=True))
    lines: list[Any] = []
    axes: dict[int, TimeAxis] = {}
    for place, (name, column) in enumerate(columns):
        axis = saved.get(place)
        times = read_times(column, name, axis, may_be_compact=bool(axis) if model else is_frame)
        if times is None:
            if is_frame:
                refuse_non_numbers(column, f"column {name!r}")
            lines.append(column)
            continue
        if model and not axis:
            raise InputError(
                f"column {name!r} holds {times.kind}, where the model was fitted to numbers; "
                "give the columns as they were then, in that order"
            )
        if not (model or any(each.has_dates for each in axes.values())):
            check_midnight(times, name, lambda row: f"row {row + 1}")
        axes[place] = axis = axis or TimeAxis.of(times, name, unit_of(name, units))
        lines.append(axis.elapsed(times, name))
    return (np.column_stack([np.asarray(line, float) for line in lines]) if axes else X), axes


def refuse_non_numbers(given: Any, what: str) -> None:
    """Name what NumPy would misread: it drops a mask, and gives a duration a unit of its own."""
    _refuse_mask(given, what)
    if column_names(given) is not None:
        for name, column in _columns(given):
            refuse_non_numbers(column, f"column {name!r}")
        return
    is_column = hasattr(given, "name") or hasattr(given, "null_count")
    kind = np.asarray(given).dtype.kind if is_column or isinstance(given, np.ndarray) else "f"
    if kind in "mM":
        raise InputError(f"{what} holds dates or durations; convert them to numbers, in your unit")
    if kind in "OU" and is_column:
        try:
            np.asarray(given, float)
        except (TypeError, ValueError):
            raise InputError(f"{what} holds text; convert it to numbers or leave it out") from None


def _refuse_mask(given: Any, what: str) -> None:
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked values; fill them in or remove their rows")


def target_name(y: Any, columns: Sequence[str]) -> str:
    given = (column_names(y) or [getattr(y, "name", None)])[0]
    name = given if isinstance(given, str) and given else "y"
    while name in columns:
        name += "_"
    return name

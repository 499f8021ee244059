"""Arrays and data frames, as the Python interface takes them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.categories import AUTO, NONE, Category
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import X_SIGMA, named_errors
from eqseek.data.time_axis import TimeAxis, Times
from eqseek.errors import InputError, warn
from eqseek.expression.names import unnamed
from eqseek.result.record import ROW_ROLES, Result
from eqseek.tables.category_series import read_category
from eqseek.tables.dates import check_midnight
from eqseek.tables.roles import spellings, unit_of
from eqseek.tables.sentinels import find_codes, is_code
from eqseek.tables.series import read_times

_OR_LABELS = ", list it among the categories if it holds labels,"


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
            warn(
                f"{name!r} holds {codes[0]:.10g}, which looks like a code for a missing value; "
                "if it is one, remove those rows",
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


class NumericInputs(NamedTuple):
    """X as numbers, and what became of some columns, by their places."""

    numbers: Any  # X itself, if it was numbers already
    axes: dict[int, TimeAxis]  # of the dates and times, which are now the time elapsed
    categories: dict[int, Category]  # of the labels, which are now codes

    def added_to(self, data: Dataset) -> Dataset:
        categories = {data.columns[k]: each for k, each in self.categories.items()}
        times = frozenset(data.columns[k] for k in self.axes)
        return replace(data, categories=categories, times=times) if categories or times else data


def read_inputs(
    X: Any, model: Result | None, units: Mapping[str, str], categories: Collection[str] = ()
) -> NumericInputs:
    """As a model has them, if there is one. `categories` names columns that hold labels."""
    _refuse_mask(X, "X")
    columns, is_frame = _columns(X), column_names(X) is not None
    saved = dict(enumerate(map(model.times.get, model.columns))) if model else {}
    known = dict(enumerate(map(model.categories.get, model.columns))) if model else {}
    texts = {place: own for place, own in known.items() if own and own.is_text}
    named = set(categories) - {AUTO, NONE}
    if not columns and (any(saved.values()) or texts or named) and np.ndim(X) == 2:
        columns = list(zip(unnamed(np.shape(X)[1]), np.asarray(X).T, strict=True))
    lines, found = list[Any](), NumericInputs(X, {}, {})
    for place, (name, column) in enumerate(columns):
        axis, is_named = saved.get(place), bool(named) and not named.isdisjoint(spellings(name))
        may_be_compact = bool(axis) if model else is_frame
        is_text = is_named or place in texts
        times = None if is_text else read_times(column, name, axis, may_be_compact)
        if times is not None:
            found.axes[place] = axis = axis or _axis(times, name, model, found.axes, units)
            column = axis.elapsed(times, name)
        elif (is_text or not model) and (
            labels := read_category(column, name, texts.get(place), is_named)
        ):
            column, found.categories[place] = labels
        elif is_frame:
            refuse_non_numbers(column, f"column {name!r}", _OR_LABELS * (not model))
        lines.append(column)
    if not (found.axes or found.categories):
        return found
    numbers = [_as_numbers(line, name) for line, (name, _) in zip(lines, columns, strict=True)]
    return found._replace(numbers=np.column_stack(numbers))


def _axis(
    times: Times,
    name: str,
    model: Result | None,
    earlier: Mapping[int, TimeAxis],
    units: Mapping[str, str],
) -> TimeAxis:
    if model:
        raise InputError(
            f"column {name!r} holds {times.kind}, where the model was fitted to numbers; "
            "give the columns as they were then, in that order"
        )
    if not any(each.has_dates for each in earlier.values()):
        check_midnight(times, name, lambda row: f"row {row + 1}")
    return TimeAxis.of(times, name, unit_of(name, units))


def _as_numbers(line: Any, name: str) -> Any:
    try:
        return np.asarray(line, float)
    except (TypeError, ValueError):
        raise InputError(
            f"column {name!r} holds text; convert it to numbers{_OR_LABELS} or leave it out"
        ) from None


def refuse_non_numbers(given: Any, what: str, way_out: str = "") -> None:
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
            raise InputError(
                f"{what} holds text; convert it to numbers{way_out} or leave it out"
            ) from None


def _refuse_mask(given: Any, what: str) -> None:
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked values; fill them in or remove their rows")


def target_name(y: Any, columns: Sequence[str]) -> str:
    given = (column_names(y) or [getattr(y, "name", None)])[0]
    name = given if isinstance(given, str) and given else "y"
    while name in columns:
        name += "_"
    return name

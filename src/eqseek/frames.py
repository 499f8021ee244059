"""Arrays and data frames, as the Python interface takes them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqseek.errors import InputError
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.result import ROW_ROLES
from eqseek.tables.sentinels import find_codes, is_code


def to_dataset(
    X: Any, y: Any, columns: Sequence[str], target: str, rows: Mapping[str, Any]
) -> Dataset:
    """`rows` holds sigma and the like. Their names let commands find them in a table later."""
    for role in (role for role in rows if role not in ROW_ROLES):
        raise InputError(f"unknown argument {role!r}; choose from: {' '.join(ROW_ROLES)}")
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


def refuse_non_numbers(given: Any, what: str) -> None:
    """Name what NumPy would misread: it drops a mask, and gives a duration a unit of its own."""
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked values; fill them in or remove their rows")
    if hasattr(given, "columns") and hasattr(given, "items"):
        for name, column in given.items():
            refuse_non_numbers(column, f"column {name!r}")
    kind = getattr(getattr(given, "dtype", None), "kind", "f")
    if kind in "mM":
        raise InputError(f"{what} holds dates or durations; convert them to numbers, in your unit")
    if kind == "O" and hasattr(given, "name"):
        try:
            np.asarray(given, float)
        except (TypeError, ValueError):
            raise InputError(f"{what} holds text; convert it to numbers or leave it out") from None


def target_name(y: Any, columns: Sequence[str]) -> str:
    given = next(iter(y.columns)) if hasattr(y, "columns") else getattr(y, "name", None)
    name = given if isinstance(given, str) and given else "y"
    while name in columns:
        name += "_"
    return name

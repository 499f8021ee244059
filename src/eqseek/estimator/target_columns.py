"""Takes a y with several columns apart, and its error bars and the like with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqseek.data.input_errors import X_SIGMA
from eqseek.errors import InputError
from eqseek.frames import column_names


def columns_of(table: Any) -> list[Any]:
    """Of a frame or an array that has several; otherwise none."""
    if (names := column_names(table)) is not None:
        if len(set(names)) < len(names):
            raise InputError("two targets have one name; give each its own")
        return [table[name] for name in names] if names[1:] else []
    array = table if hasattr(table, "ndim") else np.asarray(table)
    return [array[:, k] for k in range(array.shape[1])] if _is_wide(array) else []


def _is_wide(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.ndim == 2 and array.shape[1] > 1


def target_names(y: Any, count: int, inputs: Sequence[Any]) -> list[str]:
    """A frame's own, or else y0, y1, ..."""
    given = column_names(y) or [None] * count
    names = [name if isinstance(name, str) and name else f"y{k}" for k, name in enumerate(given)]
    for k in range(count):
        while names[k] in inputs:
            names[k] += "_"
    return names


def rows_of(rows: Mapping[str, Any], place: int, count: int) -> dict[str, Any]:
    """Sigma and the like for one target. Each is one column for all, or a column for each."""
    own = dict(rows)
    for role, given in rows.items():
        if not (isinstance(given, Mapping) or role == X_SIGMA) and (lines := columns_of(given)):
            if len(lines) != count:
                raise InputError(
                    f"{role} has {len(lines)} columns; give one, or one for each of {count} targets"
                )
            own[role] = lines[place]
    return own

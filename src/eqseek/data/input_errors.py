"""The inputs' error bars. A dataset keeps each among its `per_row`, under the input's name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.errors import InputError
from eqseek.expression.names import find_column

X_SIGMA = "x_sigma"
PREFIX = f"{X_SIGMA} of "  # and then an input's name: a key of `per_row`, and a column's role


def named_errors(given: Any, columns: Sequence[str]) -> dict[str, Any]:
    """The user's `x_sigma`, as arguments to `Dataset.build`. A table has X's columns."""
    if given is None:
        return {}
    if hasattr(given, "items") and not hasattr(given, "name"):  # a mapping, or a data frame
        places = {_place(name, columns): errors for name, errors in given.items()}
    elif np.ndim(given) == 2 and np.shape(given)[1] == len(columns):
        places = dict(enumerate(np.asarray(given).T))
    elif np.ndim(given) < 2 and len(columns) == 1:
        places = {0: given}
    else:
        raise InputError(
            f"{X_SIGMA} does not say whose errors it holds; give them by input, as in "
            f"{{{columns[0]!r}: errors}}, or as a table of X's shape"
        )
    return {PREFIX + columns[place]: errors for place, errors in places.items()}


def _place(name: object, columns: Sequence[str]) -> int:
    if isinstance(name, int | np.integer) and 0 <= name < len(columns):
        return int(name)
    return find_column(str(name), columns, X_SIGMA)


def among(entries: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of `per_row`, or of the roles, that are inputs' errors; by the input."""
    return {k.removeprefix(PREFIX): v for k, v in entries.items() if k.startswith(PREFIX)}


def input_errors(data: Dataset) -> tuple[list[int], Array]:
    """The inputs that have errors, and a column of them for each."""
    given = among(data.per_row)
    columns = [k for k, name in enumerate(data.columns) if name in given]
    lines = [given[data.columns[k]] for k in columns]
    return columns, np.column_stack(lines) if lines else np.zeros((len(data), 0))


def check_input_errors(data: Dataset) -> None:
    for name, errors in among(data.per_row).items():
        if errors.ndim > 1:
            raise InputError(f"the errors of {name!r} are a table; give one for each row")
        if (errors < 0).any():
            raise InputError(
                f"the error of {name!r} is negative in row {data.origins[errors < 0].min() + 1}; "
                "give a standard deviation, or zero for an exact value"
            )

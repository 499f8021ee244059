"""The inputs that only other forms than the pick read. A table to predict need not have them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.result.record import Result
from eqseek.tables.columns import Columns
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table


def with_other_inputs(
    X: Array, table: Table, roles: Roles, result: Result, others: Sequence[int]
) -> tuple[Array, list[str]]:
    """X with those columns filled in, or NaN where they cannot be read; and notes on that."""
    X, notes = X.copy() if others else X, list[str]()
    columns = Columns(table, roles, notes.append, result)
    for column in others:
        name = result.columns[column]
        try:
            X[:, column] = columns.inputs(table.place(name))
        except InputError as error:
            X[:, column] = np.nan
            notes.append(f"the band leaves out the other forms that read {name!r} ({error})")
    return X, notes

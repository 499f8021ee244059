"""The rows that a command was given: in a table, or typed as lists."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eqseek.cli.streams import note
from eqseek.data.dataset import Dataset
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.tables.cells import to_number
from eqseek.tables.reader import open_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.workflows import rows
from eqseek.workflows.opened import Opened


def from_table(source: Source, roles: Roles) -> Dataset:
    return for_one(source, roles)[0]


def for_one(source: Source, roles: Roles) -> tuple[Dataset, dict[str, TimeAxis]]:
    with open_table(source) as table:
        (first, *others), times = rows.for_fit(table, roles, note)
    if others:
        raise InputError("this command takes one target; give --target one column")
    return first, times


def for_models(source: Source, opened: Opened, roles: Roles) -> tuple[list[Dataset], list[str]]:
    with open_table(source) as table:
        return rows.for_models(table, opened, roles, note)


def from_lists(x: Sequence[str], y: str) -> Dataset:
    """One list is the column x; several are x0, x1, ..."""
    columns, values = [_numbers("--x", text) for text in x], _numbers("--y", y)
    for column in columns:
        if len(column) != len(values):
            raise InputError(
                f"--x has {len(column)} values and --y has {len(values)}; give one y for each x"
            )
    return Dataset.build(np.transpose(columns), values, ["x"] if len(columns) == 1 else None)


def _numbers(flag: str, text: str) -> list[float]:
    cells = [cell.strip() for cell in text.split("," if "," in text else None)]
    numbers = [to_number(cell, ".") if cell else None for cell in cells]
    if None in numbers:
        place = numbers.index(None)
        raise InputError(
            f"value {place + 1} of {flag} is {cells[place]!r}; give numbers with decimal points "
            'and commas between them, as in "1.5, 2, 1000"'
        )
    return [number for number in numbers if number is not None]

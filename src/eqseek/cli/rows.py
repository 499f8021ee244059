"""The rows that a command was given: in a table, or typed as lists."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from eqseek.cli.models import Opened
from eqseek.cli.streams import note
from eqseek.data.dataset import Dataset
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.result.alignment import align
from eqseek.result.probabilities import ClassModel
from eqseek.tables.cells import to_number
from eqseek.tables.datasets import as_fitted, to_model_dataset, to_timed_dataset
from eqseek.tables.reader import open_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.tables.targets import for_each, split_targets


def from_table(source: Source, roles: Roles) -> Dataset:
    return for_one(source, roles)[0]


def for_one(source: Source, roles: Roles) -> tuple[Dataset, dict[str, TimeAxis]]:
    (first, *others), times = for_fit(source, roles)
    if others:
        raise InputError("this command takes one target; give --target one column")
    return first, times


def for_fit(source: Source, roles: Roles) -> tuple[list[Dataset], dict[str, TimeAxis]]:
    """A table's rows for each target; and how those of its inputs that are times became numbers."""
    with open_table(source) as rows:
        read = [to_timed_dataset(rows, each) for each in split_targets(roles, rows.names)]
    datasets, times, notes = zip(*read, strict=True)
    tell_once(notes)
    return list(datasets), times[0]


def for_models(source: Source, opened: Opened, roles: Roles) -> tuple[list[Dataset], list[str]]:
    """A table's rows in each model's columns; and the columns that had no part in their fits."""
    with open_table(source) as rows:
        if opened[0][0].classes:  # whose formulas all need the same rows
            read = [to_model_dataset(rows, roles, opened[0][0], ClassModel(opened).inputs)]
        else:
            own = for_each(roles, len(opened), rows.names)
            read = [
                to_model_dataset(rows, each, result, equation.member.formula.columns)
                for (result, equation), each in zip(opened, own, strict=True)
            ]
    datasets, notes = zip(*read, strict=True)
    tell_once(notes)
    used = {name for r, _ in opened for name in (*r.columns, r.measured, *r.roles.values())}
    return list(datasets), [n for n in as_fitted(rows, opened[0][0]).names if n not in used]


def aligned(datasets: Sequence[Dataset], opened: Opened) -> list[Dataset]:
    """Those of `for_models`, on the footing of each formula."""
    if opened[0][0].classes:
        return ClassModel(opened).aligned(datasets[0])
    return [align(data, r, each.member) for data, (r, each) in zip(datasets, opened, strict=True)]


def tell_once(notes: Iterable[Iterable[str]]) -> None:
    """The targets' notes on one table are mostly the same."""
    for message in dict.fromkeys(chain.from_iterable(notes)):
        note(message)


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

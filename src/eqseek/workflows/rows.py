"""A table's rows, for a fit or for a saved model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from eqseek.data.dataset import Dataset
from eqseek.data.time_axis import TimeAxis
from eqseek.result.alignment import align
from eqseek.result.probabilities import ClassModel
from eqseek.tables.datasets import as_fitted, to_model_dataset, to_timed_dataset
from eqseek.tables.roles import Roles
from eqseek.tables.table import Table
from eqseek.tables.targets import for_each, split_targets
from eqseek.workflows.opened import Opened

Tell = Callable[[str], None]  # hears the notes on how a table was read


def unheard(note: str) -> None:
    """For a reading whose notes are told elsewhere."""


class FitRows(NamedTuple):
    datasets: list[Dataset]  # one for each target
    times: dict[str, TimeAxis]  # how the inputs that are times became numbers


def for_fit(table: Table, roles: Roles, tell: Tell) -> FitRows:
    read = [to_timed_dataset(table, each) for each in split_targets(roles, table.names)]
    datasets, times, notes = zip(*read, strict=True)
    tell_once(notes, tell)
    return FitRows(list(datasets), times[0])


def for_models(
    table: Table, opened: Opened, roles: Roles, tell: Tell
) -> tuple[list[Dataset], list[str]]:
    """In each model's columns; and the columns that had no part in their fits."""
    if opened[0][0].classes:  # whose formulas all need the same rows
        read = [to_model_dataset(table, roles, opened[0][0], ClassModel(opened).inputs)]
    else:
        own = for_each(roles, len(opened), table.names)
        read = [
            to_model_dataset(table, each, result, equation.member.formula.columns)
            for (result, equation), each in zip(opened, own, strict=True)
        ]
    datasets, notes = zip(*read, strict=True)
    tell_once(notes, tell)
    return list(datasets), unused(table, opened)


def unused(table: Table, opened: Opened) -> list[str]:
    used = {name for r, _ in opened for name in (*r.columns, r.measured, *r.roles.values())}
    return [name for name in as_fitted(table, opened[0][0]).names if name not in used]


def aligned(datasets: Sequence[Dataset], opened: Opened) -> list[Dataset]:
    """Those of `for_models`, on the footing of each formula."""
    if opened[0][0].classes:
        return ClassModel(opened).aligned(datasets[0])
    return [align(data, r, each.member) for data, (r, each) in zip(datasets, opened, strict=True)]


def tell_once(notes: Iterable[Iterable[str]], tell: Tell) -> None:
    """The targets' notes on one table are mostly the same."""
    for message in dict.fromkeys(chain.from_iterable(notes)):
        tell(message)

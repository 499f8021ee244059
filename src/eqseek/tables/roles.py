"""Gives each column of a table its role in a fit: input, target, error bar, or none."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.scoring.dataset import Dataset
from eqseek.tables.table import Table

_INDEX_NAME = re.compile(r"|unnamed: \d+|index|idx", re.IGNORECASE)
_ERROR_WORD = re.compile(
    r"±|\+/-|(?<![a-z])(err(or)?s?|errorbars?|sig(ma)?|std(ev|dev|err)?|sd|sem|unc(ert(ainty)?)?)"
    r"(?![a-z])"
)
_ERROR_OF = r"(d|e|u|s|sig|sigma|err|std|delta|δ|\u03c3)_?{0}|{0}_?(e|se|sd|std|err|error|sigma)"


@dataclass(frozen=True)
class Roles:
    """The user's choices. Columns are given by name."""

    target: str | None = None
    sigma: str | None = None
    ignore: tuple[str, ...] = ()
    drop_missing: bool = False


def to_dataset(table: Table, roles: Roles) -> tuple[Dataset, list[str]]:
    """The rows and columns to fit, and notes on all that was left out."""
    table.check_no_summary()
    notes = list(table.layout.notes)
    inputs, target, sigma = _assign(table, roles, notes.append)
    places = [*inputs, target] if sigma is None else [*inputs, target, sigma]
    for place in places:
        table.place(table.names[place])  # refuses a duplicate name
    columns = [table.numbers(place, _remedy(table, place, inputs)) for place in places]
    values = np.column_stack(columns)
    complete = _complete_rows(table, places, values, roles.drop_missing, notes.append)
    values = values if complete is None else values[complete]
    dataset = Dataset.build(
        values[:, : len(inputs)],
        values[:, len(inputs)],
        columns=[table.names[place] for place in inputs],
        target=table.names[target],
        sigma=None if sigma is None else values[:, -1],
        origins=complete,
    )
    return dataset, notes


def _assign(
    table: Table, roles: Roles, tell: Callable[[str], None]
) -> tuple[list[int], int, int | None]:
    """The places of the inputs, the target and the error bars."""
    target = None if roles.target is None else table.place(roles.target)
    sigma = None if roles.sigma is None else table.place(roles.sigma)
    ignored = set(_ignored(table, roles.ignore))
    named = [place for place in (target, sigma) if place is not None]
    if clash := [place for place in named if place in ignored or target == sigma]:
        name = table.names[clash[0]]
        raise InputError(f"column {name!r} has two roles; use one of --target, --sigma, --ignore")

    free = [place for place in range(len(table.names)) if place not in {*ignored, *named}]
    inputs = _variables(table, free, 2 if target is None else 1, tell)
    if target is None:
        target = inputs.pop()
        if sigma is None and len(inputs) > 1 and _is_error_bar(table, target, inputs[-1]):
            last, before = (shlex.quote(table.names[place]) for place in (target, inputs[-1]))
            raise InputError(
                f"the last column, {table.names[target]!r}, looks like an error bar; pass "
                f"--target {before} --sigma {last}, or --target {last} to fit it"
            )
    elif sigma is None and target + 1 in inputs and _is_error_bar(table, target + 1, target):
        tell(f"column {table.names[target + 1]!r} is an input; if it is an error bar, use --sigma")
    return inputs, target, sigma


def _ignored(table: Table, given: Sequence[str]) -> Iterator[int]:
    for entry in given:
        for name in [entry] if entry in table.names else entry.split(","):
            yield from table.find(name)


def _variables(
    table: Table, places: Sequence[int], needed: int, tell: Callable[[str], None]
) -> list[int]:
    """Those of the columns that hold measurements."""
    kept = []
    for place in places:
        if table.has_labels(place):
            tell(f"left out column {table.names[place]!r}, which holds labels or dates")
        elif table.layout.header[place] or not table.is_blank(place):
            kept.append(place)
    if len(kept) > needed and _is_index(table, kept[0]):
        name = table.layout.header[kept.pop(0)]
        tell(f"left out the index column {name!r}" if name else "left out the unnamed index column")
    if len(kept) < needed:
        raise InputError(
            "a fit needs two columns of numbers, an input and a target; check the table's "
            "columns and that commas, semicolons, tabs or spaces separate them"
        )
    return kept


def _is_index(table: Table, place: int) -> bool:
    name = table.layout.header[place]
    if not any(table.layout.header) or not _INDEX_NAME.fullmatch(name):
        return False
    values = table.numbers(place, _remedy(table, place, [place]))
    # An unnamed index may be shuffled or have gaps. A named one may be a refractive index.
    return bool(np.all(values == np.round(values)) and values.min() >= 0)


def _is_error_bar(table: Table, place: int, measured: int) -> bool:
    name, other = (
        re.sub(r"\s*[(\[].*|\s+(?=\S$)", "", table.names[each].lower())
        for each in (place, measured)
    )
    if not (_ERROR_WORD.search(name) or re.fullmatch(_ERROR_OF.format(re.escape(other)), name)):
        return False
    return not np.any(table.numbers(place) < 0)


def _remedy(table: Table, place: int, inputs: Sequence[int]) -> str:
    name = shlex.quote(table.names[place])
    return f"fix it or pass --ignore {name}" if place in inputs else "make it a plain number"


def _complete_rows(
    table: Table,
    places: Sequence[int],
    values: NDArray[np.float64],
    may_drop: bool,
    tell: Callable[[str], None],
) -> NDArray[np.intp] | None:
    """The rows that lack no value; None if that is all of them."""
    lacking = ~np.isfinite(values)
    if not lacking.any():
        return None
    for place, gaps in zip(places, lacking.T, strict=True):
        if gaps.all():
            name = table.names[place]
            raise InputError(f"column {name!r} has no values; pass --ignore {shlex.quote(name)}")
    incomplete = lacking.any(axis=1)
    if not may_drop:
        row, column = np.argwhere(lacking)[0]
        name = table.names[places[column]]
        kind = "an infinite" if np.isinf(values[row, column]) else "a missing"
        raise InputError(
            f"column {name!r} has {kind} value in {table.locate(row, places[column])}; "
            f"pass --drop-missing to leave out {incomplete.sum()} such row(s), "
            f"or --ignore {shlex.quote(name)}"
        )
    tell(f"dropped {incomplete.sum()} of {len(values)} rows for missing or infinite values")
    return np.flatnonzero(~incomplete)

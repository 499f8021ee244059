"""Gives each column of a table its role in a fit: input, target, error bar, or none."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.result import ROW_ROLES, Result
from eqseek.tables.table import Table

_NO_NAME = re.compile(r"|unnamed: [\d.]+", re.IGNORECASE)
_INDEX_NAME = re.compile(r"#|index|idx|row([ _.]?(index|id|no\.?|num(ber)?|names))?", re.IGNORECASE)
_DATE_NAME = re.compile(r"(.*[ _])?(date|datum|fecha)", re.IGNORECASE)
_SERIAL_DATES = (20_000, 60_000)  # a spreadsheet's count of days, from 1954 to 2064
_WORDING_ADVICE = {
    "labels": "--groups {} fits constants for each",
    "dates": "to use them, convert them to elapsed time",
}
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
    weights: str | None = None
    sample_weight: str | None = None
    groups: str | None = None
    inputs: tuple[str, ...] = ()  # if none are named, all columns with no other role

    def places(self, table: Table) -> dict[str, int]:
        """The columns that describe rows, by their arguments to `Dataset.build`."""
        named = {role: vars(self)[role] for role in ROW_ROLES}
        return {role: table.place(name) for role, name in named.items() if name is not None}


def to_dataset(table: Table, roles: Roles) -> tuple[Dataset, list[str]]:
    """The rows and columns to fit, and notes on all that was left out."""
    table.check_no_summary()
    notes = list(table.notes)
    inputs, target = _assign(table, roles, notes.append)
    return _build(table, inputs, target, roles, notes.append), notes


def to_model_dataset(
    table: Table, roles: Roles, result: Result, needed: Sequence[int]
) -> tuple[Dataset, list[str]]:
    """With a model's columns, of which those that are not needed are zero.

    The model's own roles serve where none are given, and the table has those columns.
    """
    table.check_no_summary()
    notes = list(table.notes)
    saved = {role: name for role, name in result.roles.items() if vars(roles)[role] is None}
    if roles.sigma or roles.weights:
        saved = {role: name for role, name in saved.items() if role not in ("sigma", "weights")}
    for role in [role for role, name in saved.items() if name not in table.names]:
        notes.append(f"the table lacks the model's column {saved.pop(role)!r}, its {role}")
    roles = replace(roles, **cast(dict[str, Any], saved))
    target = table.place(roles.target or result.target)
    inputs = [table.place(result.columns[k]) for k in needed]
    data = _build(table, inputs or [target], target, roles, notes.append)
    X = np.zeros((len(data), len(result.columns)))
    X[:, list(needed)] = data.X[:, : len(needed)]
    return replace(data, X=X, columns=result.columns), notes


def _build(
    table: Table, inputs: list[int], target: int, roles: Roles, tell: Callable[[str], None]
) -> Dataset:
    described = roles.places(table)
    numeric = {role: place for role, place in described.items() if role != "groups"}
    places = [*inputs, target, *numeric.values()]
    for place in places:
        table.place(table.names[place])  # refuses a duplicate name
    values = np.empty((len(table), len(places) + ("groups" in described)))
    for column, place in enumerate(places):
        values[:, column] = table.numbers(place, _remedy(table, place, column < len(inputs)))
    if "groups" in described:
        labels = table.labels(described["groups"])
        places.append(described["groups"])
        values[:, -1] = np.where(labels == "", np.nan, 0)
    complete = _complete_rows(table, places, values, roles.drop_missing, tell)
    rows = slice(None) if complete is None else complete
    if "sigma" in numeric:
        _check_positive(table, numeric["sigma"])
    lines: dict[str, Any] = dict(zip(numeric, values[rows, len(inputs) + 1 :].T, strict=False))
    dataset = Dataset.build(
        values[rows, : len(inputs)],
        values[rows, len(inputs)],
        columns=[table.names[place] for place in inputs],
        target=table.names[target],
        origins=complete,
        groups=labels[rows] if "groups" in described else None,
        **lines,
    )
    return replace(dataset, roles={role: table.names[place] for role, place in described.items()})


def _check_positive(table: Table, place: int) -> None:
    if (faulty := table.numbers(place) <= 0).any():
        raise InputError(
            f"sigma, in column {table.names[place]!r}, is zero or negative in "
            f"{table.locate(int(faulty.argmax()), place)}; error bars must be positive, and counts "
            "can take --noise poisson instead"
        )


def _assign(table: Table, roles: Roles, tell: Callable[[str], None]) -> tuple[list[int], int]:
    """The places of the inputs and of the target."""
    target = None if roles.target is None else table.place(roles.target)
    described = roles.places(table)
    chosen, ignored = (set(_listed(table, names)) for names in (roles.inputs, roles.ignore))
    named = [place for place in (target, *described.values(), *chosen) if place is not None]
    if clash := [place for place, uses in Counter([*named, *ignored]).items() if uses > 1]:
        raise InputError(f"column {table.names[clash[0]]!r} has two roles; give it one")
    if chosen and target is not None:
        return sorted(chosen), target

    free = sorted(set(range(len(table.names))) - {*ignored, *named})
    if chosen and not free:
        raise InputError("no column is left to be the target; leave the target out of --inputs")
    needed = (target is None) + (not chosen)
    inputs = _variables(table, free, needed, (lambda _: None) if chosen else tell)
    has_errors = "sigma" in described
    if target is None:
        target = inputs.pop()
        others = sorted([*inputs, *chosen])
        if not has_errors and len(others) > 1 and _is_error_bar(table, target, others[-1]):
            last, before = (shlex.quote(table.names[place]) for place in (target, others[-1]))
            raise InputError(
                f"the last column, {table.names[target]!r}, looks like an error bar; pass "
                f"--target {before} --sigma {last}, or --target {last} to fit it"
            )
        name = table.header[target]
        if re.fullmatch(r"x\d*", name) and "y" in (table.header[place] for place in inputs):
            tell(f"the target is the last column, {name!r}; to explain 'y', pass --target y")
    elif not has_errors and target + 1 in inputs and _is_error_bar(table, target + 1, target):
        tell(f"column {table.names[target + 1]!r} is an input; if it is an error bar, use --sigma")
    return sorted(chosen) or inputs, target


def _listed(table: Table, given: Sequence[str]) -> Iterator[int]:
    for entry in given:
        for name in [entry] if entry in table.names else entry.split(","):
            yield from table.find(name)


def _variables(
    table: Table, places: Sequence[int], needed: int, tell: Callable[[str], None]
) -> list[int]:
    """Those of the columns that hold measurements."""
    kept, worded = [], []
    for place in places:
        if wording := table.wording(place):
            worded.append(f"column {table.names[place]!r} holds {wording}")
            advice = _WORDING_ADVICE[wording].format(shlex.quote(table.names[place]))
            tell(f"left out column {table.names[place]!r}, which holds {wording}; {advice}")
        elif table.header[place] or not table.is_blank(place):
            kept.append(place)
    for place in kept[:]:
        if len(kept) > needed and (what := _bookkeeping(table, place, place == kept[0])):
            kept.remove(place)
            tell(f"left out {what}; --inputs can choose it")
    if len(kept) < needed:
        advice = "check the columns, and that commas, semicolons, tabs or spaces separate them"
        raise InputError(
            "a fit needs two columns of numbers, an input and a target; "
            + (f"{worded[0]}, so convert it to numbers" if worded else advice)
        )
    return kept


def _bookkeeping(table: Table, place: int, is_first: bool) -> str | None:
    """What to call a column whose header and numbers both say that it is not a measurement."""
    name = table.header[place]
    is_unnamed = bool(_NO_NAME.fullmatch(name)) and is_first and any(table.header)
    if not (is_unnamed or _INDEX_NAME.fullmatch(name) or _DATE_NAME.fullmatch(name)):
        return None
    values = table.numbers(place, _remedy(table, place, True))
    if _DATE_NAME.fullmatch(name):
        is_serial = _SERIAL_DATES[0] < values.min() and values.max() < _SERIAL_DATES[1]
        return f"column {name!r}, which holds a spreadsheet's dates" if is_serial else None
    # An index may be shuffled or have gaps. A named one may be a refractive index, or a seat's row.
    if not (np.all(values == np.round(values)) and values.min() >= 0):
        return None
    if not is_unnamed and len(np.unique(values)) < len(values):
        return None
    return f"the index column {name!r}" if name else f"the unnamed index column, x{place}"


def _is_error_bar(table: Table, place: int, measured: int) -> bool:
    name, other = (
        re.sub(r"\s*[(\[].*|\s+(?=\S$)", "", table.names[each].lower())
        for each in (place, measured)
    )
    if not (_ERROR_WORD.search(name) or re.fullmatch(_ERROR_OF.format(re.escape(other)), name)):
        return False
    return not np.any(table.numbers(place) < 0)


def _remedy(table: Table, place: int, is_input: bool) -> str:
    name = shlex.quote(table.names[place])
    return f"fix it or pass --ignore {name}" if is_input else "make it a plain number"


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

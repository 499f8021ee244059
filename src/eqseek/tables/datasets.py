"""Takes the numbers that a fit or a saved model needs out of a table."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import PREFIX, among
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError
from eqseek.result.levels import refuse_unseen
from eqseek.result.record import Member, Result
from eqseek.tables import summaries
from eqseek.tables.cells import is_censored
from eqseek.tables.columns import Columns
from eqseek.tables.error_columns import input_error_places
from eqseek.tables.label_target import as_places, read_labels, with_label_target
from eqseek.tables.roles import Roles, assign
from eqseek.tables.stamps import join_stamps, stamp_name
from eqseek.tables.table import Table

_UNSAVED = "if it holds formulas, open the workbook and save it, which stores their results"


def to_timed_dataset(table: Table, roles: Roles) -> tuple[Dataset, dict[str, TimeAxis], list[str]]:
    """The rows and columns to fit, how their times are counted, and notes on what was left out."""
    summaries.check_labels(table)
    table = join_stamps(table, lambda names: not any(map(roles.names, names)))
    notes = list(table.notes)
    roles = with_label_target(table, roles, notes.append)
    inputs, target = assign(table, roles, notes.append)
    unnamed = inputs if roles.target else [*inputs, target]
    spare = unnamed if len(inputs) > 1 and not roles.inputs else []
    columns = Columns(table, roles, notes.append)
    return _build(columns, inputs, target, spare), columns.axes, notes


def as_fitted(table: Table, result: Result) -> Table:
    """With its dates and clock times joined as they were for the model."""
    return join_stamps(table, lambda names: stamp_name(names) in result.times)


def to_model_dataset(
    table: Table, roles: Roles, result: Result, needed: Sequence[int]
) -> tuple[Dataset, list[str]]:
    """With a model's columns, of which those that are not needed are zero.

    The model's own roles serve where none are given, and the table has those columns.
    """
    summaries.check_labels(table)
    table, notes = as_fitted(table, result), list(table.notes)
    saved = {role: name for role, name in result.roles.items() if not vars(roles).get(role)}
    if roles.sigma or roles.weights:
        saved = {role: name for role, name in saved.items() if role not in ("sigma", "weights")}
    for role in [role for role, name in saved.items() if name not in table.names]:
        notes.append(f"the table lacks the model's column {saved.pop(role)!r}, its {role}")
    read, known = {result.columns[k] for k in needed}, result.knowledge
    errors = tuple(f"{name}={bars}" for name, bars in among(saved).items() if name in read)
    saved = {role: name for role, name in saved.items() if not role.startswith(PREFIX)}
    roles = replace(roles, noise=known.noise, **cast(dict[str, Any], saved))
    roles = replace(roles, x_sigma=roles.x_sigma or errors, loss=known.loss)
    roles = replace(roles, tolerance=known.tolerance)
    target = table.place(roles.target or result.measured)
    inputs = [table.place(result.columns[k]) for k in needed]
    data = _build(Columns(table, roles, notes.append, result), inputs or [target], target)
    X = np.zeros((len(data), len(result.columns)))
    X[:, list(needed)] = data.X[:, : len(needed)]
    return replace(data, X=X, columns=result.columns), notes


class Query(NamedTuple):
    """The rows to predict. One that lacks an input or its group has NaN."""

    X: NDArray[np.float64]
    groups: NDArray[np.str_] | None
    sigma: NDArray[np.float64] | None
    notes: list[str]


def to_query(table: Table, roles: Roles, result: Result, member: Member, has_errors: bool) -> Query:
    """In a model's columns. The error bars are read only if `has_errors`."""
    table, notes = as_fitted(table, result), list(table.notes)
    X = np.zeros((len(table), len(result.columns)))
    columns = Columns(table, roles, notes.append, result)
    for column in member.formula.columns:
        X[:, column] = columns.inputs(table.place(result.columns[column]))
    refuse_unseen(result, member, X, columns.categories)
    notes += map(columns.describe_codes, columns.codes)
    groups = roles.groups or (result.roles.get("groups") if member.by_group else None)
    saved = result.roles.get("sigma")
    sigma = roles.sigma or (saved if saved in table.names else None)
    labels = None if groups is None else table.labels(table.place(groups), result.labels)
    errors = table.numbers(table.place(sigma)) if sigma and has_errors else None
    if has_errors and not sigma and member.noise == "stated" and result.target in table.names:
        bars = table.error_bars(table.place(result.target))
        errors = bars if bars is not None and np.all(bars > 0) else None
    # Rows that get no prediction are given any group and error bar, and so keep their numbers.
    if labels is not None and result.labels:
        X[labels == ""] = np.nan
        labels = np.where(labels == "", result.labels[0], labels)
    if errors is not None:
        errors = np.where(np.isfinite(X).all(axis=1), errors, 1.0)
    return Query(X, labels, errors, notes)


def _build(columns: Columns, inputs: list[int], target: int, spare: Sequence[int] = ()) -> Dataset:
    """`spare` are the columns that --ignore could leave out."""
    table, roles = columns.table, columns.roles
    ways_out = {place: f", or pass {table.ignoring(place)} if it is not needed" for place in spare}
    errors = input_error_places(table, roles.x_sigma, inputs)
    described = roles.places(table) | {PREFIX + table.names[k]: bar for k, bar in errors.items()}
    numeric = {role: place for role, place in described.items() if role != "groups"}
    places = [*inputs, target, *numeric.values()]
    for place in places:
        table.place(table.names[place])  # refuses a duplicate name
    values = np.empty((len(table), len(places) + ("groups" in described)))
    found = read_labels(columns, target)
    for column, place in enumerate(places):
        remedy = "make it a plain number" + ways_out.get(place, "")
        if column < len(inputs) and roles.reads_labels:
            remedy += f", or --categories {shlex.quote(table.names[place])} if it holds labels"
        read = columns.inputs if column < len(inputs) else columns.values
        values[:, column] = found[1] if found and place == target else read(place, remedy)
    labelled = list(filter(columns.has_labels, inputs))
    if not found:
        _check_no_summary(table, inputs, labelled, values)
    lines: dict[str, Any] = dict(zip(numeric, values[:, len(inputs) + 1 :].T, strict=False))
    bare = [k for k in inputs if k not in (*errors, *labelled, target)]
    in_cells = columns.input_error_bars(bare)
    lines |= {PREFIX + table.names[k]: line for k, line in in_cells.items()}
    if (bars := columns.error_bars(target)) is not None:
        lines["sigma"] = bars
        values[np.isnan(bars), len(inputs)] = np.nan
    if "groups" in described:
        known = columns.model.labels if columns.model else ()
        lines["groups"] = table.labels(described["groups"], known)
        ways_out[described["groups"]] = ", or rename it if it is a group"
        places.append(described["groups"])
        values[:, -1] = np.where(lines["groups"] == "", np.nan, 0)
    complete = _complete_rows(columns, places, values, ways_out)
    rows = slice(None) if complete is None else complete
    if "sigma" in lines:
        _check_positive(table, numeric.get("sigma", target), lines["sigma"])
    classes = None
    if found:
        fitted = columns.model.classes if columns.model else None
        values[rows, len(inputs)], classes = as_places(found[0][rows], table.names[target], fitted)
    dataset = Dataset.build(
        values[rows, : len(inputs)],
        values[rows, len(inputs)],
        columns=[table.names[place] for place in inputs],
        target=table.names[target],
        origins=complete,
        **{role: line[rows] for role, line in lines.items()},
    )
    names = {role: table.names[place] for role, place in described.items()}
    dataset = replace(dataset, categories=columns.categories, times=frozenset(columns.axes))
    return replace(dataset, classes=classes, roles=names)


def _check_no_summary(
    table: Table, inputs: list[int], labelled: list[int], values: NDArray[np.float64]
) -> None:
    """`values` begins with the inputs and the target. A row with a date is no summary."""
    if not any(map(table.has_times, inputs)):
        measured = [k for k, place in enumerate(inputs) if place not in labelled]
        own = values[:, [*measured, len(inputs)]] if labelled else values[:, : len(inputs) + 1]
        summaries.check_numbers(table, own)


def _check_positive(table: Table, place: int, sigma: NDArray[np.float64]) -> None:
    if (faulty := sigma <= 0).any():
        raise InputError(
            f"sigma, in column {table.names[place]!r}, is zero or negative in "
            f"{table.locate(int(faulty.argmax()), place)}; error bars must be positive, and counts "
            "can take `fit --noise poisson` instead"
        )


def _complete_rows(
    columns: Columns,
    places: Sequence[int],
    values: NDArray[np.float64],
    ways_out: Mapping[int, str],
) -> NDArray[np.intp] | None:
    """The rows that lack no value; None if that is all of them."""
    table, lacking = columns.table, ~np.isfinite(values)
    if not lacking.any():
        return None
    for place, gaps in zip(places, lacking.T, strict=True):
        if gaps.all():
            advice = _UNSAVED if table.is_sheet else "fill it in"
            raise InputError(
                f"column {table.names[place]!r} has no values; {advice}{ways_out.get(place, '')}"
            )
    incomplete = lacking.any(axis=1)
    if not columns.roles.drop_missing:
        row, column = np.argwhere(lacking)[0]
        place = places[column]
        what, way_out = columns.describe_gap(row, place, values[row, column])
        raise InputError(
            f"column {table.names[place]!r} has {what} in {table.locate(row, place)}; "
            f"pass --drop-missing to leave out {incomplete.sum()} such row(s)"
            + (way_out or ways_out.get(place, ""))
        )
    columns.tell(f"dropped {incomplete.sum()} of {len(values)} rows for missing or infinite values")
    for place in columns.codes:
        columns.tell(columns.describe_codes(place))
    for place, gaps in zip(places, lacking.T, strict=True):
        if gaps.any() and (count := sum(map(is_censored, compress(table.cells(place), gaps)))):
            columns.tell(
                f"{count} of them gave only a limit for {table.names[place]!r}; the rows that "
                "remain near that limit may be a biased sample"
            )
    return np.flatnonzero(~incomplete)

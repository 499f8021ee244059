"""Time courses from a table in a file, or from Python's arrays and data frames."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from eqseek.data.time_axis import TimeAxis
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.dynamics.study import Measurements
from eqseek.errors import InputError
from eqseek.expression.names import find_column, unnamed
from eqseek.frames import column_names, refuse_non_numbers
from eqseek.tables import summaries
from eqseek.tables.columns import Columns
from eqseek.tables.counters import counter
from eqseek.tables.roles import Roles, unit_of
from eqseek.tables.series import read_times
from eqseek.tables.stamps import join_stamps, stamp_name
from eqseek.tables.table import Table


def from_table(
    table: Table,
    time: str,
    roles: Roles,
    tell: Callable[[str], None],
    states: Sequence[str] = (),
    model: SystemResult | None = None,
) -> Measurements:
    """Every column of numbers with no other role is a state. An empty cell was not measured."""
    summaries.check_labels(table)
    table, time = joined(table, time)
    for message in table.notes:
        tell(message)
    groups = roles.groups
    if model and not groups and (saved := model.record.roles.get("groups")):
        groups = saved if table.matches(saved) else None
    clock, runs = table.place(time), None if groups is None else table.place(groups)
    inputs, ignored, chosen = (
        [place for entry in given for name in _split(entry, table) for place in table.find(name)]
        for given in (model.inputs if model else roles.inputs, roles.ignore, states)
    )
    taken = [clock, *inputs, *ignored, *chosen, *([] if runs is None else [runs])]
    for place in (place for place in taken if taken.count(place) > 1):
        raise InputError(f"column {table.names[place]!r} has two roles; give it one")
    if model:
        names = [name for name in model.states if table.matches(name)] or model.states[:1]
        chosen = list(map(table.place, names))
    else:
        chosen = sorted(chosen) or _states(
            table, [k for k in range(len(table.names)) if k not in taken], roles, tell
        )
        names = [table.names[place] for place in chosen]
    columns = Columns(table, roles, tell, model.record if model else None)
    t = columns.inputs(clock)
    X, U = (
        np.reshape(
            [columns.values(k, f"fix it, or pass {table.ignoring(k)}") for k in own], (-1, len(t))
        ).T
        for own in (chosen, inputs)
    )
    for place in columns.codes:
        tell(columns.describe_codes(place))
    forces = model.inputs if model else [table.names[place] for place in inputs]
    labels = None if runs is None else table.labels(runs)
    courses = TimeCourses.build(
        X, t, names, groups=labels, U=U, inputs=forces, time=table.names[clock]
    )
    axis = model.record.times.get(model.time) if model else columns.axes.get(courses.time)
    order = tuple(
        name for _, name in sorted(zip([*chosen, *inputs], [*names, *forces], strict=True))
    )
    return Measurements(courses, order, axis, {} if runs is None else {"groups": table.names[runs]})


def joined(table: Table, time: str) -> tuple[Table, str]:
    """With a date and a clock time as one column, if the time is one of them; and its name."""
    found = [time]

    def is_wanted(names: Sequence[str]) -> bool:
        if time in (*names, stamp_name(names)):
            found.append(stamp_name(names))
        return found[-1] == stamp_name(names)

    table = join_stamps(table, is_wanted)
    return table, found[-1] if table.matches(found[-1]) else time


def _split(entry: str, table: Table) -> list[str]:
    return [entry] if entry in table.names else entry.split(",")


def _states(
    table: Table, places: list[int], roles: Roles, tell: Callable[[str], None]
) -> list[int]:
    kept = []
    for place in places:
        name = table.names[place]
        is_count = place == 0 and places[1:] and not roles.mentions(name)
        if table.has_times(place) or table.wording(place):
            advice = f"if it names the runs, pass --groups {shlex.quote(name)}"
            tell(f"left out column {name!r}, which holds no measurements; {advice}")
        elif table.is_blank(place):
            tell(f"left out column {name!r}, which has no values")
        elif is_count and (what := counter(table, place, True, False)):
            tell(f"left out {what}; --states can choose it")
        else:
            kept.append(place)
    if not kept:
        raise InputError(
            "no column of numbers is left to be a state; give a table with one besides the time"
        )
    return kept


def named_columns(X: Any) -> dict[str, Any]:
    """A frame's columns, or an array's as x0, x1, ..."""
    if isinstance(X, Mapping):
        return {str(name): line for name, line in X.items()}
    if (names := column_names(X)) is not None:
        if len(set(names)) < len(names):
            raise InputError("two columns have one name; give each its own")
        if all(isinstance(name, str) for name in names):
            return {name: X[name] for name in names}
    elif isinstance(name := getattr(X, "name", None), str) and name:
        return {name: X}
    values = as_numbers(X, "X")
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"X has shape {values.shape}; give a row for each time and a column for each state, "
            "and stack several runs, with groups to label them"
        )
    lines = values.reshape(len(values), -1).T
    return dict(zip(unnamed(len(lines)), lines, strict=True))


def as_numbers(given: Any, what: str) -> Array:
    """With NaN for what is masked."""
    if np.ma.isMaskedArray(given):
        return np.asarray(np.ma.filled(given.astype(float), np.nan))
    refuse_non_numbers(given, what)
    try:
        if np.iscomplexobj(given):
            raise TypeError
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be an array of real numbers, with NaN for any gap") from None


def as_times(
    t: Any, name: str, axis: TimeAxis | None, unit: str | None = None
) -> tuple[Array, TimeAxis | None]:
    """As numbers; and how dates were counted. Without a `unit`, a model has settled that."""
    line = t if hasattr(t, "dt") or hasattr(t, "null_count") else np.asarray(t)
    times = read_times(line, name, axis, may_be_compact=False) if np.ndim(line) == 1 else None
    if times is None:
        return as_numbers(t, f"the time {name!r}"), axis
    if axis is None and unit is None:
        raise InputError(
            f"the time holds {times.kind}, where the model was fitted to numbers; give numbers"
        )
    axis = axis or TimeAxis.of(times, name, unit or "")
    return axis.elapsed(times, name), axis


def from_arrays(
    X: Any,
    t: Any,
    groups: Any,
    inputs: str | int | Iterable[str | int] | None = None,
    units: Mapping[str, str] | None = None,
    model: SystemResult | None = None,
) -> Measurements:
    """`t` and `groups` may name columns of X. So do `inputs`, by name or by place."""
    columns = named_columns(X)
    (t, time), (groups, label) = (_taken(columns, given) for given in (t, groups))
    if model:
        columns, time, forces = (
            as_fitted(columns, model.measured, model.states),
            model.time,
            model.inputs,
        )
        if lacking := [name for name in forces if name not in columns]:
            raise InputError(f"X lacks the input {lacking[0]!r}; give it")
    else:
        time, forces = time or "t" + "_" * ("t" in columns), _chosen(inputs, list(columns))
    states = [name for name in columns if name not in forces]
    if not states:
        raise InputError(
            "no column of X is left to be a state; give one besides the time and the inputs"
        )
    if t is None:
        raise InputError("t is None; give the time of each row")
    axis = model.record.times.get(time) if model else None
    times, axis = as_times(t, time, axis, None if model else unit_of(time, units or {}))
    lines = {name: as_numbers(line, f"column {name!r}") for name, line in columns.items()}
    values, U = (np.transpose([lines[name] for name in own]) for own in (states, forces))
    courses = TimeCourses.build(
        values, times, states, groups=groups, U=U if forces else None, inputs=forces, time=time
    )
    return Measurements(courses, tuple(columns), axis, {"groups": label} if label else {})


def as_fitted(
    columns: dict[str, Any], measured: Sequence[str], states: Sequence[str]
) -> dict[str, Any]:
    """By a model's names. An array has the fitted columns in order, then any other states."""
    names = list(dict.fromkeys([*measured, *states]))
    if tuple(columns) != unnamed(len(columns)):
        if not (found := {name: columns[name] for name in names if name in columns}):
            raise InputError(f"X has none of the model's columns; give {', '.join(measured)}")
        return found
    if len(columns) not in (len(measured), len(names)):
        raise InputError(f"X has {len(columns)} columns; give {', '.join(names)}, in that order")
    return dict(zip(names, columns.values(), strict=False))


def _taken(columns: dict[str, Any], given: Any) -> tuple[Any, str | None]:
    """The values and their name. A column of that name is no state."""
    if isinstance(given, str):
        if given not in columns:
            raise InputError(
                f"X has no column {given!r}; choose from: {', '.join(list(columns)[:12])}"
            )
        return columns.pop(given), given
    name = getattr(given, "name", None)
    if not (isinstance(name, str) and name):
        return given, None
    columns.pop(name, None)
    return given, name


def _chosen(inputs: str | int | Iterable[str | int] | None, names: list[str]) -> tuple[str, ...]:
    given = [] if inputs is None else [inputs] if isinstance(inputs, str | int) else list(inputs)
    places = []
    for each in given:
        if not (
            isinstance(each, str)
            or (isinstance(each, Integral) and -len(names) <= each < len(names))
        ):
            raise InputError(f"inputs holds {each!r}; give the names or the places of columns of X")
        places.append(find_column(each, names, "inputs") if isinstance(each, str) else int(each))
    return tuple(dict.fromkeys(names[place] for place in places))


def to_evaluate(X: Any, t: Any, equations: Equations) -> Array:
    """The table that the rates read: the states, the inputs and the time."""
    model, columns = equations.result, named_columns(X)
    own = columns.pop(model.time, None)
    t = _taken(columns, t)[0] if t is not None else own
    columns = as_fitted(columns, model.measured, model.states)
    lines = {name: as_numbers(line, f"column {name!r}") for name, line in columns.items()}
    table = np.zeros((len(next(iter(lines.values()))), len(model.record.columns)))
    if t is not None:
        lines[model.time] = as_times(t, model.time, model.record.times.get(model.time))[0]
    for k in sorted({k for rate in equations.system.rates for k in rate.columns}):
        if (name := model.record.columns[k]) not in lines:
            way = "t" if name == model.time else "it as a further column of X"
            raise InputError(f"the rates depend on {name!r}; give {way}")
        if lines[name].shape not in ((), (len(table),)):
            raise InputError(f"{name!r} has {lines[name].size} values; give one for each row")
        table[:, k] = lines[name]
    return table

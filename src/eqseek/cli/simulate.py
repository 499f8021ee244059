"""`eqseek simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eqseek.cli import options
from eqseek.cli.options import option
from eqseek.cli.streams import compiling_as_note, note, write_table
from eqseek.errors import InputError, check_whole
from eqseek.workflows.arguments import number, pairs

if TYPE_CHECKING:
    from eqseek.dynamics.courses import Array
    from eqseek.dynamics.record import Equations, SystemResult

MOST_POINTS = 1_000_000

_MODEL = typer.Argument(metavar="MODEL", help="A file from `dynamics --out`.")
_START = option("NAME=VALUE", "A state's first value. Repeat it. Default: as it was fitted.")
_UNTIL = option("T", "The last time. Default: that of the fitted run.")
_FROM = typer.Option(
    "--from", metavar="T", help="The time of the start. Default: the fitted run's, or 0."
)
_POINTS = option("N", "Evenly spaced times to print. Default: 101.")
_INPUTS = option("NAME=VALUE", "A driving input's steady value; or a table of them over time.")
_GROUP = option("LABEL", "The fitted run to start as. Default: the first.")


def simulate(
    model: Annotated[Path, _MODEL],
    start: Annotated[list[str] | None, _START] = None,
    until: Annotated[str | None, _UNTIL] = None,
    since: Annotated[str | None, _FROM] = None,
    points: Annotated[int, _POINTS] = 101,
    inputs: Annotated[list[str] | None, _INPUTS] = None,
    band: Annotated[str | None, options.BAND] = None,
    level: Annotated[float, options.LEVEL] = 0.95,
    group: Annotated[str | None, _GROUP] = None,
    size: Annotated[int | None, options.SIZE] = None,
    rival: Annotated[int | None, options.RIVAL] = None,
    as_json: Annotated[bool, options.JSON] = False,
) -> None:
    """Integrate a saved system of equations, and print its trajectory as CSV."""
    import numpy as np

    from eqseek.documents import as_ascii
    from eqseek.dynamics.model_file import load_system
    from eqseek.dynamics.simulation import Simulation
    from eqseek.tables.writer import csv_of

    check_whole("the number of points", points, 2, MOST_POINTS)
    equations = load_system(model).front.choose(size, rival)
    result = equations.result
    given = {name: number("--start", text) for name, text in pairs("--start", start).items()}
    shown = np.linspace(*_span(equations, len(given), since, until, group), points)
    t, forces = _driving(result, inputs or [], shown)
    simulation = Simulation.of(equations, given, t, forces, group)
    for k in np.flatnonzero(simulation.is_fitted & bool(given)).tolist():
        note(f"{result.states[k]!r} starts as it was fitted, at {simulation.start[k]:.6g}")
    with compiling_as_note():
        values, notice = simulation.path()
        edges = (
            dict(zip(("low", "high"), simulation.band(band, level), strict=True)) if band else {}
        )
    rows, columns = np.isin(t, shown), {result.time: shown}
    columns |= dict(zip(result.states, values[rows].T, strict=True))
    for k, name in enumerate(result.states):
        columns |= {f"{name}_{side}": edge[rows, k] for side, edge in edges.items()}
    if result.time in result.record.times:
        note(f"{result.time!r} is in {result.record.times[result.time]}")
    text = (
        as_ascii({n: line.tolist() for n, line in columns.items()}) + "\n"
        if as_json
        else csv_of(columns)
    )
    write_table([text])
    if notice:
        note(notice)


def _time(flag: str, text: str, result: SystemResult) -> float:
    """A number, or a date if the model was fitted to dates."""
    from eqseek.dynamics.reading import as_times
    from eqseek.tables.cells import is_date

    axis = result.record.times.get(result.time)
    if axis and is_date(text):
        return float(as_times([text], flag, axis)[0][0])
    return float(number(flag, text))


def _span(
    equations: Equations, started: int, since: str | None, until: str | None, group: str | None
) -> tuple[float, float]:
    result, (first, last) = equations.result, equations.run(group).span
    end = last if until is None else _time("--until", until, result)
    is_timeless = all(
        k < len(result.states) for rate in equations.system.rates for k in rate.columns
    )
    # A new experiment begins at zero, unless the clock is a calendar's.
    is_new = is_timeless and started == len(result.states) and 0 < first < last - first
    if since is not None:
        first = _time("--from", since, result)
    elif is_timeless and (is_new or 0 < end <= first):
        first = 0.0
    elif end < first:
        raise InputError(
            f"--until is before the fitted start, {first:g}; to run backwards, give --from too"
        )
    if not 0 < abs(end - first) < float("inf"):
        raise InputError(
            f"the simulation would run from {first:g} to {end:g}; give another --until"
        )
    return first, end


def _driving(result: SystemResult, entries: list[str], shown: Array) -> tuple[Array, Any]:
    """The times to integrate over, which take in a table's own; and the inputs there."""
    import numpy as np

    from eqseek.dynamics.reading import joined
    from eqseek.tables.columns import Columns
    from eqseek.tables.reader import open_table
    from eqseek.tables.roles import Roles
    from eqseek.tables.source import Source

    if result.inputs and not entries:
        listed = ", ".join(result.inputs)
        raise InputError(
            f"the system is driven by {listed}; give --inputs NAME=VALUE, or --inputs TABLE"
        )
    if len(entries) != 1 or ("=" in entries[0] and not Path(entries[0]).is_file()):
        return shown, {
            n: number("--inputs", v) for n, v in pairs("--inputs", entries).items()
        } or None
    with open_table(Source(Path(entries[0]), None)) as rows:
        table, time = joined(rows, result.time)
        columns = Columns(table, Roles(), note, result.record)
        clock, *lines = (columns.inputs(table.place(name)) for name in (time, *result.inputs))
    low, high = sorted(shown[[0, -1]])
    t = np.union1d(shown, clock[(low < clock) & (clock < high)])[:: 1 if shown[0] == low else -1]
    forces = {}
    for name, line in zip(result.inputs, lines, strict=True):
        known = np.isfinite(clock + line)
        times, values = np.unique([clock[known], line[known]], axis=1)
        if not (len(times) and times[0] <= low and high <= times[-1] and np.diff(times).all()):
            raise InputError(
                f"the table does not give one course of {name!r} from {low:g} to {high:g}; give a "
                "single run that covers those times, or change --from and --until"
            )
        forces[name] = np.interp(t, times, values)
    return t, forces

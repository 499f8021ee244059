"""The rows as the next search would read them, with the reader's notes; or why it would refuse."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eqseek.dynamics.study import Measurements
from eqseek.errors import InputError
from eqseek.expression.units import Units
from eqseek.ui.state import plots
from eqseek.ui.state.lanes import guarded, noting
from eqseek.ui.state.run import Launch
from eqseek.ui.state.setup import Setup
from eqseek.ui.state.sheet import Cell
from eqseek.workflows.dynamics import SystemRequest
from eqseek.workflows.fit import FitRequest
from eqseek.workflows.rows import FitRows

MOST_AXES = 200  # in the menu of a plot's inputs


@dataclass(frozen=True, eq=False)
class Preview:
    rows: FitRows | Measurements | None = None
    notes: list[str] = field(default_factory=list)
    refusal: str = ""
    blamed: Cell = Cell(None, None)  # noqa: RUF009

    @cached_property
    def axes(self) -> dict[int, str]:
        """The inputs to plot the target against: quantities first, from the most correlated."""
        if not isinstance(self.rows, FitRows):
            return {}
        data = self.rows.datasets[0].take(slice(plots.DRAWN_ROWS))
        with np.errstate(all="ignore"):
            strengths = np.abs((data.y - data.y.mean()) @ (data.X / data.X.std(axis=0)))
        strengths[[*data.category_columns, *np.flatnonzero(np.ptp(data.X, axis=0) == 0)]] = -1
        places = np.argsort(-strengths, kind="stable")[:MOST_AXES].tolist()
        return {k: data.columns[k] for k in places}

    @property
    def targets(self) -> dict[int, str]:
        datasets = self.rows.datasets if isinstance(self.rows, FitRows) else []
        return {k: data.target for k, data in enumerate(datasets)}

    def plot(self, column: int | None, target: int = 0) -> plots.Plot:
        if isinstance(self.rows, Measurements):
            return plots.of_courses(self.rows.courses)
        assert self.rows
        datasets, axes = self.rows.datasets, self.axes
        column = column if column in axes else next(iter(axes))
        plot = plots.of_rows(datasets[min(target, len(datasets) - 1)], column or 0)
        axis = self.rows.times.get(axes[column or 0])
        return replace(plot, x_label=f"{plot.x_label} [{axis}]") if axis else plot


def launch_of(setup: Setup) -> Launch:
    kind = SystemRequest if setup.task == "dynamics" else FitRequest
    return Launch(kind(setup.arguments()), setup.sheet)


def reading_of(launch: Launch) -> Hashable:
    """Equal for two launches that would read the same rows."""
    given, roles = launch.request.arguments, launch.request.roles
    return launch.sheet, repr((roles, given["time"], given["states"]))


def preview_of(launch: Launch) -> Preview:
    notes: list[str] = []

    def read() -> FitRows | Measurements:
        return launch.request.read(launch.sheet.table, notes.append)

    try:
        with noting(notes):
            rows = guarded(read)
            _check_units(launch, rows)
    except InputError as error:
        told = list(dict.fromkeys([*launch.sheet.table.notes, *notes]))
        return Preview(None, told, str(error), launch.sheet.blamed(str(error)))
    return Preview(rows, notes)


def _check_units(launch: Launch, rows: FitRows | Measurements) -> None:
    """Now, while the user is looking at them."""
    if units := dict(launch.request.roles.time_units):
        times = rows.times if isinstance(rows, FitRows) else [rows.courses.time] * bool(rows.axis)
        for name in units.keys() - set(times):
            Units.of([name], "", {name: units[name]})

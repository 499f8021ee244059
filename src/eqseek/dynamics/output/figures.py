"""The report's figures of a system: its trajectories, their residuals and the phase plane."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.record import Equations
from eqseek.dynamics.runge_kutta import Control, Pieces
from eqseek.dynamics.shooting import Shooting
from eqseek.dynamics.verdict import residuals
from eqseek.report.figures import (
    ACCENT,
    FAINT,
    INK,
    MOST_DRAWN,
    MOST_KEYED,
    VECTOR_POINTS,
    Panel,
    dress,
)

CURVE_POINTS, DRAWN_ROWS = 800, 3000
MOST_STATES, MOST_PLANES = 12, 3


@dataclass(frozen=True)
class Portrait:
    """A system, and its trajectories through some rows."""

    equations: Equations
    shooting: Shooting
    fit: SystemFit

    @property
    def courses(self) -> TimeCourses:
        return self.shooting.courses

    @cached_property
    def curves(self) -> list[tuple[Array, Array]]:
        """Each run's times and states, filled in between the rows by integrating from each."""
        return [self._curve(run) for run in self.courses.runs[:MOST_DRAWN]]

    def _curve(self, run: slice) -> tuple[Array, Array]:
        courses, values = self.courses, self.fit.values[run]
        count, parts = len(values) - 1, CURVE_POINTS // len(values)
        if parts < 2 or not count:
            step = len(values) // (10 * DRAWN_ROWS) + 1
            return courses.t[run][::step], values[::step]
        places = np.arange(count * parts + 1) / parts
        lines = (
            np.interp(places, np.arange(count + 1), line[run]) for line in (*courses.U.T, courses.t)
        )
        drive, firsts = np.column_stack(list(lines)), parts * np.arange(count)
        out, sizes = (
            np.full((len(drive), values.shape[1]), np.nan),
            np.abs(values).max(axis=0) + 1e-300,
        )
        integrator = Integrator(
            self.fit.system, len(courses.inputs), sensitivities=False, may_be_stiff=True
        )
        control = Control(1e-6, 1e-3 * sizes, np.inf * sizes, 1e-14, 200, 2000, False)
        pieces = Pieces(drive, firsts, np.full(count, parts - 1), firsts)
        integrator.run(
            pieces, values[:-1].copy(), np.array([self.fit.system.constants]), control, out
        )
        out[-1] = values[-1]
        return drive[:, -1], out

    def runs(self) -> Iterator[tuple[Array, Array, Array, Any, Any]]:
        """Each run's drawn rows; its curve's times and states; and the colours of both."""
        count, step = len(self.curves), len(self.courses) // DRAWN_ROWS + 1
        for k, (run, curve) in enumerate(zip(self.courses.runs, self.curves, strict=False)):
            colour = (
                colormaps["tab10"](k) if count <= MOST_KEYED else colormaps["viridis"](k / count)
            )
            dots, line = (colour, colour) if count > 1 else (INK, ACCENT)
            yield np.arange(run.start, run.stop, step), curve[0], curve[1], dots, line

    @property
    def time_label(self) -> str:
        axis = self.equations.result.record.times.get(self.courses.time)
        return self.courses.time + (f", in {axis}" if axis else "")


def panels(portrait: Portrait) -> Iterator[Panel]:
    count = min(len(portrait.courses.states), MOST_STATES)
    note = "The equations, integrated from fitted starts. The band should hold 95% of rows."
    note += " A dashed state was not measured." * (not portrait.courses.measured.all())
    yield Panel(
        "The trajectories", note, 0.5 + 1.9 * math.ceil(count / _columns(count)), _trajectories
    )
    yield Panel(
        "Residuals",
        "Measured less fitted, in standard deviations. Noise has no pattern.",
        2.4,
        _residuals,
    )
    if count == 1:
        yield Panel(
            "The phase line",
            "The rate against the state. Rings mark where it is zero.",
            3.0,
            _phase_line,
        )
        return
    note = "One state against another. A square marks the start"
    note += ", and the grey lines show the flow from any other." if _has_flow(portrait) else "."
    yield Panel("The phase plane", note, 4.6 if count == 2 else 3.1, _phase_planes)


def _columns(count: int) -> int:
    return 1 if count <= 3 else 2


def _points(axes: Any, x: Array, y: Array, colour: Any, is_dense: bool, **more: Any) -> None:
    style = {"markersize": 2 if is_dense else 3.5, "alpha": 0.5 if is_dense else 0.9}
    axes.plot(
        x, y, "o", color=colour, markeredgewidth=0, rasterized=is_dense, zorder=3, **style, **more
    )


def _key(axes: Any, names: Any, handles: Any) -> None:
    if 1 < len(names) <= MOST_KEYED:
        legend = axes.legend(
            handles, names, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)


def _trajectories(figure: Any, portrait: Portrait) -> None:
    courses, count = portrait.courses, min(len(portrait.courses.states), MOST_STATES)
    grid = figure.subplots(
        math.ceil(count / _columns(count)), _columns(count), sharex=True, squeeze=False
    )
    for k, axes in enumerate(grid.flat):
        if k >= count:
            axes.set_visible(False)
            continue
        handles = []
        for rows, t, values, dots, colour in portrait.runs():
            x, style = values[:, k], "-" if courses.measured[k] else "--"
            is_dense = len(t) > 2 * CURVE_POINTS
            handles += axes.plot(
                t, x, style, color=colour, linewidth=0.7 if is_dense else 1.5, rasterized=is_dense
            )
            if courses.measured[k]:
                reach = (
                    1.96
                    * portrait.fit.levels[k]
                    * np.hypot(1, x / portrait.shooting.noise.knees[k])
                )
                axes.fill_between(
                    t,
                    x - reach,
                    x + reach,
                    color=colour,
                    alpha=0.14,
                    linewidth=0,
                    rasterized=is_dense,
                )
            _points(axes, courses.t[rows], courses.X[rows, k], dots, len(courses) > VECTOR_POINTS)
        is_lowest = k + _columns(count) >= count
        dress(axes, portrait.time_label * is_lowest, courses.states[k])
        axes.tick_params(labelbottom=is_lowest)
        _time_axis(axes, courses)
        if k == _columns(count) - 1:
            _key(axes, courses.labels, handles)


def _time_axis(axes: Any, courses: TimeCourses) -> None:
    t = courses.t
    if t.min() >= 0 and np.median(t - t.min()) < 0.01 * courses.span:
        axes.set_xscale("symlog", linthresh=t[t > 0].min(), linscale=0.4)
    elif not np.any(t % 1):
        axes.locator_params(axis="x", integer=True)


def _residuals(figure: Any, portrait: Portrait) -> None:
    axes, courses, z = (
        figure.subplots(),
        portrait.courses,
        residuals(portrait.shooting, portrait.fit),
    )
    rows, shown = (
        slice(None, None, len(courses) // DRAWN_ROWS + 1),
        np.flatnonzero(portrait.shooting.is_noisy),
    )
    for place, k in enumerate(shown):
        colour = colormaps["tab10"](place % 10) if len(shown) > 1 else INK
        _points(axes, courses.t[rows], z[rows, k], colour, courses.count > VECTOR_POINTS)
    _key(axes, [courses.states[k] for k in shown], list(axes.lines))
    axes.axhline(0, color=FAINT, linewidth=1)
    dress(axes, portrait.time_label, "residual")
    _time_axis(axes, courses)


def _is_autonomous(portrait: Portrait) -> bool:
    system = portrait.equations.system
    return all(column < len(system) for rate in system.rates for column in rate.columns)


def _has_flow(portrait: Portrait) -> bool:
    return len(portrait.equations.system) == 2 and _is_autonomous(portrait)


def _table(portrait: Portrait, *states: Array) -> Array:
    rest = np.zeros((states[0].size, len(portrait.courses.inputs) + 1))
    return np.column_stack([*(each.ravel() for each in states), rest])


def _phase_line(figure: Any, portrait: Portrait) -> None:
    axes, courses, equations = figure.subplots(), portrait.courses, portrait.equations
    values = portrait.fit.values
    rates = equations.rates(np.column_stack([values, courses.U, courses.t]))
    if _is_autonomous(portrait):
        margin = 0.12 * np.ptp(values)
        x = np.linspace(values.min() - margin, values.max() + margin, 400)
        curve = equations.rates(_table(portrait, x))[:, 0]
        curve[np.abs(curve) > 3 * np.abs(rates).max()] = np.nan
        axes.plot(x, curve, color=ACCENT, linewidth=1.5)
        zeros = x[:-1][curve[:-1] * curve[1:] < 0]
        axes.plot(zeros, 0 * zeros, "o", markerfacecolor="white", color=ACCENT, zorder=4)
    for rows, _, _, dots, _ in portrait.runs():
        _points(axes, values[rows, 0], rates[rows, 0], dots, len(courses) > VECTOR_POINTS)
    axes.axhline(0, color=FAINT, linewidth=1)
    dress(axes, courses.states[0], f"{equations.symbols[0]}', at the fitted states")


def _phase_planes(figure: Any, portrait: Portrait) -> None:
    courses, count = portrait.courses, len(portrait.courses.states)
    pairs = (
        [(k, k + count // 2) for k in range(count // 2)]
        if courses.order == 2
        else [*combinations(range(count), 2)]
    )
    pairs = sorted(pairs, key=max)[:MOST_PLANES]
    for axes, (i, j) in zip(figure.subplots(1, len(pairs), squeeze=False).flat, pairs, strict=True):
        for rows, t, values, dots, colour in portrait.runs():
            is_dense = len(t) > 2 * CURVE_POINTS
            axes.plot(
                values[:, i],
                values[:, j],
                color=colour,
                linewidth=0.5 if is_dense else 1.2,
                rasterized=is_dense,
            )
            axes.plot(values[0, i], values[0, j], "s", color=colour, markersize=6, zorder=4)
            _points(
                axes, courses.X[rows, i], courses.X[rows, j], dots, len(courses) > VECTOR_POINTS
            )
        if _has_flow(portrait):
            limits = axes.get_xlim(), axes.get_ylim()
            x, y = np.meshgrid(*(np.linspace(low, high, 40) for low, high in limits))
            flow = np.ma.masked_invalid(
                portrait.equations.rates(_table(portrait, x, y)).T.reshape(2, *x.shape)
            )
            axes.streamplot(
                x, y, *flow, color="#d1d5db", linewidth=0.7, density=0.8, arrowsize=0.8, zorder=1
            )
            axes.set(xlim=limits[0], ylim=limits[1])
        dress(axes, courses.states[i], courses.states[j])

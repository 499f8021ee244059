"""Mistakes in a table of time courses: a lone wild value, and runs stacked with no labels.

Both show in how far a value lies from the line between its neighbours in time, so no equations are
needed to find them, and a search never sees a wild value.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqseek.data.time_axis import TimeAxis
from eqseek.diagnostics.outliers import MOST_SHARE
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.finish import FOLLOWS
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.noise import filled
from eqseek.dynamics.shooting import Shooting
from eqseek.dynamics.verdict import mean_r2

# Times the sharpest bend in the rest of its state, and times the largest step. Less would catch
# milder mistakes, and also real peaks that were sampled coarsely.
WILD, STEEP = 4.0, 2.0
LEAST_VALUES, MOST_SPIKES, NAMED = 12, 20, 5  # in a state; and of the spikes, in a caution
# Means of true replicates miss their neighbours' line by about 1.2 of their standard errors. Chance
# gives a median under this on so many rows once in 2,000 tables.
SMOOTH, LEAST_REPLICATED = 0.2, 12


def _bends(courses: TimeCourses, state: int, rows: Array) -> Array:
    """How far each row is from the line between the two beside it; NaN at a run's ends."""
    t, x, runs = courses.t[rows], courses.X[rows, state], courses.edges.searchsorted(rows, "right")
    spans = np.where(runs[2:] == runs[:-2], t[2:] - t[:-2], np.nan)
    found = np.full(len(rows), np.nan)
    found[1:-1] = np.abs(x[1:-1] - x[:-2] - (t[1:-1] - t[:-2]) / spans * (x[2:] - x[:-2]))
    return found


def _spikes_in(courses: TimeCourses, state: int) -> list[int]:
    """The sharpest bends are peeled off in turn, as far as the last that dwarfs all the rest."""
    rows = every = np.flatnonzero(courses.counts[:, state])
    if len(rows) < LEAST_VALUES:
        return []
    peeled, count, least = list[int](), 0, np.inf
    for _ in range(int(np.clip(MOST_SHARE * len(rows), 1, MOST_SPIKES)) + 1):
        bends = np.nan_to_num(_bends(courses, state, rows))
        worst = int(bends.argmax())
        is_within = np.diff(courses.edges.searchsorted(rows, "right")) == 0
        step = np.abs(np.diff(courses.X[rows, state]))[is_within].max(initial=0)
        # Without a state's only motion, such as one pulse, there would be nothing to explain.
        if step and least > max(WILD * bends[worst], STEEP * step):
            count = len(peeled)
        peeled.append(int(rows[worst]))
        rows, least = np.delete(rows, worst), min(least, bends[worst])
    spikes = sorted(peeled[:count])
    is_peak = np.any(np.diff(every.searchsorted(spikes)) == 1)
    return [] if is_peak else spikes


@dataclass(frozen=True, eq=False)
class Spikes:
    """A few lone values that stand far out of their state's course."""

    whole: TimeCourses
    cells: Array  # whether each is one

    @staticmethod
    def of(courses: TimeCourses, keep_outliers: bool = False) -> Spikes:
        cells = np.zeros(courses.X.shape, bool)
        for state in range(0 if keep_outliers else len(courses.states)):
            cells[_spikes_in(courses, state), state] = True
        return Spikes(courses, cells)

    @property
    def cleaned(self) -> TimeCourses:
        return self._filled(self.whole, np.nan, 0, 0) if self.cells.any() else self.whole

    def _filled(self, courses: TimeCourses, X: Any, counts: Any, scatter: Any) -> TimeCourses:
        return replace(
            courses,
            X=np.where(self.cells, X, courses.X),
            counts=np.where(self.cells, counts, courses.counts),
            scatter=np.where(self.cells, scatter, courses.scatter),
        )

    def restored(self, cleaned: TimeCourses, fit: SystemFit) -> TimeCourses | None:
        """With them back, if a system fitted without them can meet them, or is no law anyway."""
        if not self.cells.any() or len(fit.values) != len(cleaned):
            return None
        again = self._filled(cleaned, self.whole.X, self.whole.counts, self.whole.scatter)
        if mean_r2(cleaned, fit.values) < FOLLOWS:
            return again
        if not (trial := Shooting(again).fit(fit.system, fit.slack, fit, may_be_stiff=True)):
            return None
        heights, misses = (
            np.abs(again.X - values)[self.cells] for values in (filled(cleaned), trial.values)
        )
        is_met = np.all(WILD * misses < heights) and mean_r2(cleaned, trial.values) >= FOLLOWS
        return again if is_met else None

    def cautions(self, axis: TimeAxis | None) -> list[str]:
        if not (found := np.argwhere(self.cells).tolist()):
            return []
        listed = [self._place(row, state, axis) for row, state in found[:NAMED]]
        listed += [f"and {len(found) - NAMED} more"] * (len(found) > NAMED)
        return [
            f"set aside as outliers: {'; '.join(listed)}. Correct them, or fit every value with "
            "--keep-outliers or keep_outliers=True"
        ]

    def _place(self, row: int, state: int, axis: TimeAxis | None) -> str:
        courses = self.whole
        t, run = courses.t[row], courses.edges.searchsorted(row, "right") - 1
        return (
            f"{courses.states[state]!r} is {courses.X[row, state]:.6g} at {courses.time} = "
            + (axis.spell(t) if axis else f"{t:.10g}")
            + (f" in run {courses.labels[run]!r}" if courses.labels else "")
        )


def stacking_cautions(courses: TimeCourses) -> list[str]:
    """Rows of one time that differ by far more than the noise along time are of different runs."""
    for state, name in enumerate(courses.states):
        rows = np.flatnonzero(courses.scatter[:, state])
        counts = courses.counts[rows, state]
        errors = np.sqrt(courses.scatter[rows, state] / counts / (counts - 1))
        ratios = _bends(courses, state, rows) / errors
        ratios = ratios[np.isfinite(ratios)]
        if len(ratios) >= LEAST_REPLICATED and np.median(ratios) < SMOOTH:
            return [
                f"rows that share a time differ in {name!r} by far more than its noise, yet were "
                "averaged as replicates; if they are from different runs, give groups to label them"
            ]
    return []

"""The time limit, and how much of it must be left for what follows the search."""

from __future__ import annotations

import time
from dataclasses import replace

from eqseek.data.dataset import Dataset
from eqseek.diagnostics.outliers import NONE
from eqseek.refit import long_tables
from eqseek.refit.finish import affordable
from eqseek.refit.sweep import Sweep
from eqseek.run.sample import SCORED_ROWS
from eqseek.run.settings import Settings
from eqseek.run.state import SearchState
from eqseek.selection.front import Front

LEAST_SHARE = 0.2  # of the limit, that the search has however slow the rest is
# Roughly what a short table's refit takes for each row and constant, and its fixed cost in rows.
FINISH_SECONDS, FINISH_OVERHEAD = 6.5e-8, 24_000
REWEIGHTING_WORK, GROUPED_WORK = 4, 3  # times as much, for counts or a robust loss, and for groups
PROGRAM_WORK = 2.5  # times that again, where each step is a convex program on a long table
VALUE_SECONDS = 4e-4  # for each value that a group has of its own
SETTLE_SECONDS = 2.5e-4  # for each node that waits
JOIN_SECONDS = 5e-3  # for refitting each formula by which the front will then grow
PROOF_SECONDS = 2e-4  # for each claim of a shape, and each node on the front
# For each row of a long table: reading it in each pass, and looking for outliers; and leaving out.
READING_WORK, OUTLIER_WORK = 110, 70


def now() -> float:
    return time.perf_counter()


def less(settings: Settings, spent: float) -> Settings:
    """With the time limit that remains."""
    left = max(settings.seconds - spent, LEAST_SHARE * settings.seconds)
    return replace(settings, time_limit=left)


class Clock:
    def __init__(self, limit: float, data: Dataset) -> None:
        self._began, self._limit, self._data = now(), limit, data
        self._pace: float | None = None
        self.owed = 0.0  # the seconds that other targets' runs will take to conclude

    @property
    def elapsed(self) -> float:
        return now() - self._began

    def left(self, state: SearchState, has_outliers: bool) -> float:
        """The seconds that the search may yet take."""
        reserve = self.reserve(state, has_outliers) + self.owed
        return max(self._limit - reserve, LEAST_SHARE * self._limit) - self.elapsed

    def reserve(self, state: SearchState, has_outliers: bool) -> float:
        front, backlog = state.front, state.front.backlog(state.is_hasty)
        settling = SETTLE_SECONDS * sum(map(len, backlog))
        settling += JOIN_SECONDS * max(len(backlog) + 1 - len(front.members), 0)
        settling *= max(len(front.scorer.data) / SCORED_ROWS, 1)
        claims = len(shape.claims) if (shape := self._data.rules.shape) else 0
        proving = PROOF_SECONDS * claims * sum(len(fit.formula) for fit in front.members)
        return settling + proving + self._finishing(front, has_outliers)

    def _finishing(self, front: Front, has_outliers: bool) -> float:
        rows = len(self._data)
        if not long_tables.suits(self._data, front.pick.objective):
            members = affordable(front.members, front.pick, self._data)
            work = float(rows + FINISH_OVERHEAD) * sum(
                len(fit.precision_root) + 2 for fit in members
            )
            work *= 1 if front.pick.objective.is_least_squares else REWEIGHTING_WORK
            work *= (
                PROGRAM_WORK if front.pick.objective.is_slow and rows > long_tables.LONG_ROWS else 1
            )
            values = sum(len(fit.model.local) for fit in members) * len(self._data.labels)
            return FINISH_SECONDS * work * (GROUPED_WORK if values else 1) + VALUE_SECONDS * values
        self._pace = self._pace or self._time_a_sweep(front)
        work = long_tables.expected_work(front.members, front.pick, rows, has_outliers)
        return self._pace * (work + (READING_WORK + OUTLIER_WORK * has_outliers) * rows)

    def _time_a_sweep(self, front: Front) -> float:
        """This machine's seconds for a unit of work, as busy as it is."""
        fit, rows = front.members[-1], long_tables.LONG_ROWS
        sweep = Sweep(self._data.take(slice(rows)), NONE, front.scorer)
        began = now()
        sweep.refit([front.baseline, fit])
        work = long_tables.fitting_work(front.baseline) + long_tables.fitting_work(fit)
        return (now() - began) / (rows * work)

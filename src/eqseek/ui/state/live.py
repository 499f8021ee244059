"""What the page shows of a search while it runs."""

from __future__ import annotations

import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from eqseek.dynamics.progress import SystemProgress
from eqseek.dynamics.verdict import mean_r2
from eqseek.errors import InputError
from eqseek.result.equations import format_r2
from eqseek.run.progress import Progress
from eqseek.ui.state import plots
from eqseek.ui.state.answer import Choice, Contender, Contenders
from eqseek.ui.state.formula_answer import front_of
from eqseek.ui.state.lanes import guarded
from eqseek.ui.state.run import LiveRun
from eqseek.workflows.rows import FitRows

FRAME_SECONDS = 0.25  # shorter looks livelier, and takes time from the search


@dataclass(frozen=True, eq=False)
class Live:
    lines: list[str]  # of the best so far
    front: Contenders
    plot: plots.Plot


class Frames:
    """Makes them on the search's own thread. Another would wait for the GIL at every array."""

    def __init__(self) -> None:
        self.latest: Live | None = None
        self._shown: Hashable = None
        self._due = 0.0

    def __call__(self, run: LiveRun) -> None:
        progress, now = run.progress, time.monotonic()
        is_due = now >= self._due or isinstance(progress, SystemProgress)  # which are rare
        if progress and is_due and (change := _change_in(progress)) != self._shown:
            self._shown, self._due = change, now + FRAME_SECONDS
            with suppress(InputError):  # a fault in a picture must not cost the search
                self.latest = guarded(partial(_live, run, progress))


def _change_in(progress: Progress | SystemProgress) -> Hashable:
    """It differs only if there is something new to show."""
    if isinstance(progress, SystemProgress):
        return progress.evaluations, id(progress.system)
    return progress.target, progress.pick, tuple(each.formula for each in progress.members)


def _live(run: LiveRun, progress: Progress | SystemProgress) -> Live:
    if isinstance(progress, SystemProgress):
        systems = sorted(run.systems.items())
        front = Contenders([_system(each, each is progress) for _, each in systems], "1 - R²")
        return Live(
            progress.frame.lines, front, plots.of_courses(progress.courses, progress.values)
        )
    rows = run.launch.rows
    assert isinstance(rows, FitRows)
    data = next((d for d in rows.datasets if d.target == progress.target), rows.datasets[0])
    data, pick, subject = data.sample(plots.DRAWN_ROWS), progress.front.choose(), data.target
    front = front_of(progress.front, 0, is_named=False)
    if classes := data.classes:
        own = next((each for each in classes.each() if each.event == progress.target), None)
        if own is None and classes.is_joint:  # a later round, which does not say whose it is
            return Live([f"score = {pick.text}"], front, plots.Plot("", ""))
        own = own or classes.each()[0]
        subject = f"{'score' if classes.is_joint else 'log-odds'}({own.event})"
        data = replace(data, y=np.asarray(data.y == own.own, float))
    return Live([f"{subject} = {pick.text}"], front, plots.of_fit(pick, data))


def _system(progress: SystemProgress, is_best: bool) -> Contender:
    size, r2 = progress.system.size, mean_r2(progress.courses, progress.values)
    choice, text = Choice(size=None if is_best else size), "; ".join(progress.frame.lines)
    return Contender(choice, size, f"R² {format_r2(r2)}", 1 - r2, text)

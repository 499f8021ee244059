"""One search or fit: what it is asked, and how far it has got."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from eqseek.dynamics.options import Leads
from eqseek.dynamics.progress import SystemProgress
from eqseek.dynamics.study import Measurements
from eqseek.result.record import Result
from eqseek.run.progress import Progress
from eqseek.run.settings import DEFAULT_SECONDS
from eqseek.ui.state.sheet import Spreadsheet
from eqseek.workflows.dynamics import SystemRequest
from eqseek.workflows.fit import FitRequest
from eqseek.workflows.rows import FitRows

LONGER, LONGEST_SECONDS = 2, 3600.0  # each further search has this times the time, up to this


@dataclass(frozen=True, eq=False)
class Launch:
    """A command's request, and the table that it is for."""

    request: FitRequest | SystemRequest
    sheet: Spreadsheet
    rows: FitRows | Measurements | None = None  # if they have been read
    earlier: Sequence[Result] = ()
    leads: Leads = field(default_factory=Leads)
    title: str = "Search"

    def longer(self, earlier: Sequence[Result]) -> Launch:
        """Going on from its results. A template's search starts afresh, as in Python."""
        given = self.request.arguments
        seconds = min(LONGER * (given["time_limit"] or DEFAULT_SECONDS), LONGEST_SECONDS)
        more = {"time_limit": seconds, "max_evaluations": None}
        more["seed"] = earlier[0].seed if given["holdout"] or given["template"] else None
        return replace(
            self,
            request=type(self.request)(given | more),
            earlier=() if given["template"] else earlier,
            leads=replace(self.leads),
            title="Longer search",
        )


class LiveRun:
    def __init__(self, launch: Launch, listener: Callable[[LiveRun], None]) -> None:
        self._listener = listener
        self.launch, self.stop = launch, threading.Event()
        self.progress: Progress | SystemProgress | None = None
        self.began: float | None = None  # until its turn comes, after the kernels have loaded
        self.systems: dict[int, SystemProgress] = {}  # the latest best of each size

    def observe(self, progress: Progress | SystemProgress) -> None:
        if isinstance(progress, SystemProgress):
            self.systems = self.systems | {progress.system.size: progress}
        self.progress = progress
        self._listener(self)

    def complete(self) -> Any:
        """The result. The rows must have been read."""
        request, rows = self.launch.request, self.launch.rows
        self.began = time.monotonic()
        if isinstance(request, SystemRequest):
            assert isinstance(rows, Measurements)
            return request.run(rows, self.observe, self.stop, self.launch.leads)
        assert isinstance(rows, FitRows)
        return request.run(rows, self.observe, self.stop, self.launch.earlier)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began if self.began else 0.0

    @property
    def fraction(self) -> float | None:
        """None while nothing is known. Systems report only as they improve, so the clock helps."""
        if self.progress is None:
            return None
        given = self.launch.request.arguments
        limit = given["time_limit"] or (None if given["max_evaluations"] else DEFAULT_SECONDS)
        by_clock = self.seconds / limit if limit and self.systems else 0.0
        return min(max(self.progress.fraction, by_clock), 1.0)

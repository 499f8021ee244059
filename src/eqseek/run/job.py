"""One problem to solve, as every route takes it, and the record of what came of it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.model.templates import Template
from eqseek.result.record import Outcome, Result, Stop
from eqseek.run.checkpoint.memory import Journal
from eqseek.run.progress import Observer
from eqseek.run.settings import Settings


@dataclass
class Job:
    data: Dataset
    settings: Settings
    guesses: Sequence[Formula] = ()
    observe: Observer | None = None
    journal: Journal = field(default_factory=Journal)
    stop: threading.Event = field(default_factory=threading.Event)  # any thread may set it
    template: Template | None = None

    def __post_init__(self) -> None:
        self.seed = self.settings.draw_seed()

    def result(self, outcome: Outcome, stop: Stop, evaluations: int, seconds: float) -> Result:
        """`evaluations` count those of the run that it goes on from, and `seconds` do not."""
        data, settings, past = self.data, self.settings, self.journal.past
        return Result(
            data.columns, data.target, *outcome, data.rows,
            self.seed, evaluations, past.seconds + seconds, stop,
            settings.allowed_operators, settings.size_limit, settings.engine, None,
            settings.keep_outliers, settings.guide, replayable=not past.evaluations,
            categories=data.categories,
        )  # fmt: skip

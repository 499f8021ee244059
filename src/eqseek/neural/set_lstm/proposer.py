"""Self-training as an engine.

A stream trains one copy of the shipped network until its rewards level off. By then the copy
writes little but its own elites, so the stream starts again with a fresh copy and a fresh split.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.neural.episodes import advance
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.self_training import SelfTrainer, SelfTraining
from eqseek.selection.proposer import Proposal, Snapshot, Task

EPISODE = SelfTraining(
    rounds=1000,
    candidates=400,
    threshold=1.0,  # the driver knows better than R² when a law is exact
    patience=15,
    random_share=0.04,
    recombined_share=0.02,
    max_rows=92,  # so 64 to fit, which is two blocks
)
NOISY_ROWS = 366  # once the noise floor is in sight, it takes more rows to tell rivals apart
ROUNDS_A_TASK = 3  # more would hide the cost of copying the trainer, and overrun the clock
STREAMS, LONE_WORK = 4, 4000  # easy laws are found by one stream, without waiting for others


@cache
def _shipped() -> SymbolicRegressionModel:
    """Loaded and tried once, so that the driver's first tiny run compiles all that a round uses."""
    model, x = SymbolicRegressionModel.from_pretrained(), np.linspace(1, 2, 20)
    SelfTrainer(model, Dataset.build(x[:, None], x), SelfTraining(), seed=0).run_round()
    return model


@dataclass(frozen=True)
class SelfTrainingProposer:
    """A stream's state is its trainer, or None between episodes."""

    data: Dataset
    operators: frozenset[str]
    learn: bool = True

    def __post_init__(self) -> None:
        _shipped().check_columns(self.data.X.shape[1])

    def streams(self, evaluations: int) -> int:
        return 1 if evaluations < LONE_WORK else STREAMS

    def share(self, snapshot: Snapshot) -> float:
        return 1

    def quota(self, state: SelfTrainer | None, evaluations: int) -> int:
        return EPISODE.candidates * (ROUNDS_A_TASK if evaluations else 1)

    def propose(self, task: Task) -> Proposal:
        return advance(task, self._begin)

    def _begin(self, task: Task) -> SelfTrainer:
        settings = replace(EPISODE, operators=self.operators)
        if not self.learn:
            settings = replace(settings, learning_rate=0.0)
        if task.snapshot.verdict == "noise-level":
            settings = replace(settings, max_rows=NOISY_ROWS)
        return SelfTrainer(_shipped(), self.data, settings, task.seed)

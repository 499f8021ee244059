"""Self-training as an engine.

A stream trains one copy of the network until its rewards level off. By then the copy writes little
but its own elites, so the stream starts again with a fresh copy and fresh rows.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.neural.episodes import advance
from eqseek.neural.grading import Grading
from eqseek.neural.set_lstm.model import WEIGHTS_FILE, SymbolicRegressionModel
from eqseek.neural.set_lstm.self_training import SelfTrainer, SelfTraining
from eqseek.neural.set_lstm.skeleton_episode import FIRST_ROUND, SkeletonEpisode
from eqseek.neural.set_lstm.skeleton_model import SkeletonModel
from eqseek.selection.proposer import Proposal, Proposer, Snapshot, Task

# For a network that writes skeletons: the share of episodes that start from the run's best
# formulas. More refines those further, and fewer escapes them sooner.
CARRIED_SHARE = 0.5
FITS = 5  # that a skeleton gets, about. The rules for stopping count fits

# For one that writes infix.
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


def self_training(data: Dataset, operators: frozenset[str], place: str, learn: bool) -> Proposer:
    """`place` is a shipped network's name, a folder, or hf://owner/name."""
    saved_at = 0
    with suppress(OSError, ValueError):  # a folder may be saved to again while Python runs
        saved_at = (Path(place).absolute() / WEIGHTS_FILE).stat().st_ctime_ns
    model = _load(place, saved_at)
    if isinstance(model, SkeletonModel):
        return SkeletonSelfTraining(model, Grading(data, operators), learn)
    model.check_columns(data.X.shape[1])
    return SelfTrainingProposer(model, data, operators, learn)


@lru_cache(maxsize=4)
def _load(place: str, saved_at: int) -> SymbolicRegressionModel:
    """Tried once, so that the driver's first tiny run compiles all that a round uses."""
    model, x = SymbolicRegressionModel.from_pretrained(place), np.linspace(1, 2, 20)
    data = Dataset.build(x[:, None], 1 / (1 + x))
    if isinstance(model, SkeletonModel):
        grader = Grading(data, DEFAULT_OPERATORS).draw(None, np.random.default_rng(0))
        episode = SkeletonEpisode(model, grader, (), True, 0)
        for _ in range(2):
            episode.run_round(8)
    else:
        SelfTrainer(model, data, SelfTraining(), seed=0).run_round()
    return model


@dataclass(frozen=True)
class SkeletonSelfTraining:
    """A task is one round. The stream's state is its episode, or None between episodes."""

    model: SkeletonModel
    grading: Grading
    learn: bool

    def streams(self, evaluations: int) -> int:
        return 1

    def share(self, snapshot: Snapshot) -> float:
        return float(len(self.grading.columns) > 0)

    def quota(self, state: SkeletonEpisode | None, evaluations: int) -> int:
        return FITS * (state.round_size if state else FIRST_ROUND)

    def propose(self, task: Task) -> Proposal:
        own = replace(task, quota=max(task.quota // FITS, 1))
        proposal = advance(own, self._begin, offer=SkeletonEpisode.offers)
        return replace(proposal, work=min(FITS * proposal.work, task.quota))

    def _begin(self, task: Task) -> SkeletonEpisode:
        rng, now = np.random.default_rng(task.seed), task.snapshot
        is_carried = not task.turn or rng.random() < CARRIED_SHARE
        known = (*now.leads, now.pick.formula) if is_carried else ()
        known = tuple(formula for formula in known if formula.columns)
        grader = self.grading.draw(now, rng)
        return SkeletonEpisode(self.model, grader, known, self.learn, int(rng.integers(2**62)))


@dataclass(frozen=True)
class SelfTrainingProposer:
    """A stream's state is its trainer, or None between episodes."""

    model: SymbolicRegressionModel
    data: Dataset
    operators: frozenset[str]
    learn: bool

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
        return SelfTrainer(self.model, self.data, settings, task.seed)

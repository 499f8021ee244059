"""PPO as an engine.

A stream trains one copy of the fine-tuned model until its best reward levels off. By then the
copy writes little but variations of its elites, so the stream starts again with a fresh one.

Episodes must differ, or the same approximations would win every time. Over leaves, each has its
own rows and loss, and some take up the run's best formulas. In the published notations, most are
offered only a few of the allowed functions, since a law seldom has more.
"""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from random import Random

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import BY_NAME, DEFAULT_OPERATORS
from eqseek.expression.random_formulas import Odds
from eqseek.language.prompts import FUNCTIONS
from eqseek.neural.episodes import advance
from eqseek.neural.gpt2.episode import PPO, Episode, Round, known_operators, prompt_for
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.storage import LABEL_FILE, LEAVES, load_model, ready_for_ppo
from eqseek.neural.grading import Grading
from eqseek.selection.proposer import Proposal, Snapshot, Task

LOG = logging.getLogger("eqseek.ppo")
ROUNDS_A_TASK = 3  # more would hide the cost of copying the episode, and overrun the clock
STREAMS, LONE_WORK = 2, 8000  # easy laws are found by one stream, without waiting for others
RECALLED_SHARE = 0.4  # of episodes over leaves, that begin with the run's best formulas as elites
TRIAL_ROWS = 4  # in the driver's first tiny run, on which a whole round would be wasted
NOISY_ROWS = 384  # once the noise floor is in sight, it takes more rows to tell rivals apart
FUNCTION_COUNTS = Odds({0: 3, 1: 4, 2: 2, len(FUNCTIONS): 1})  # that a later episode is offered


@lru_cache(maxsize=2)
def _loaded(name: str, version: object) -> ExpressionModel:
    """Loaded and tried once, so that the driver's first tiny run compiles all that a round uses."""
    model, x = ready_for_ppo(load_model(name)), np.linspace(1, 2, 20)
    Episode(model, Dataset.build(x[:, None], x)).run_round(2)
    return model


@dataclass(frozen=True)
class PPOProposer:
    """A stream's state is its episode, or None between two."""

    data: Dataset
    operators: frozenset[str]
    name: str = LEAVES
    learn: bool = True

    def __post_init__(self) -> None:
        offered = known_operators(self.model, self.operators)
        if not self._has_leaves:
            prompt_for(self.model, self.data.X.shape[1], offered)
        if self.operators != DEFAULT_OPERATORS and (unused := self.operators - {"neg", *offered}):
            LOG.warning("the model was not trained to write %s", " ".join(sorted(unused)))

    @property
    def model(self) -> ExpressionModel:
        label = Path(self.name, LABEL_FILE)  # a folder may be trained again while Python runs
        return _loaded(self.name, label.is_file() and (label.resolve(), label.stat().st_mtime_ns))

    @property
    def _has_leaves(self) -> bool:
        return self.model.label.notation == "leaves"

    @cached_property
    def _grading(self) -> Grading:
        return Grading(self.data, self.operators)

    def streams(self, evaluations: int) -> int:
        return 1 if evaluations < LONE_WORK or self.model.is_large else STREAMS

    def share(self, snapshot: Snapshot) -> float:
        return float(not self._has_leaves or len(self._grading.columns) > 0)

    def quota(self, state: Episode | None, evaluations: int) -> int:
        if not evaluations and len(self.data) <= TRIAL_ROWS:
            return 1
        rounds = ROUNDS_A_TASK if evaluations and not self.model.is_large else 1
        return rounds * PPO.suiting(self.model).batch_size

    def propose(self, task: Task) -> Proposal:
        record = _record if LOG.isEnabledFor(logging.INFO) else None
        return advance(task, self._begin, record, Episode.offers)

    def _begin(self, task: Task) -> Episode:
        settings, now = PPO.suiting(self.model), task.snapshot
        settings = settings if self.learn else settings.frozen
        if self._has_leaves:
            grader = self._grading.draw(now, chance := np.random.default_rng([task.seed, 1]))
            is_recalling = not task.turn or chance.random() < RECALLED_SHARE
            best = [f for f in (*now.leads, now.pick.formula) if is_recalling and f.columns]
            return Episode(self.model, grader, settings, task.seed, elites=grader.recall(best))
        if now.verdict == "noise-level":
            settings = replace(settings, max_rows=NOISY_ROWS)
        operators = known_operators(self.model, self.operators)
        if now.evaluations:
            operators = _narrowed(operators, Random(task.seed))
        return Episode(self.model, self.data, settings, task.seed, operators)


def _record(last: Round) -> logging.LogRecord:
    fields = {"name": LOG.name, "levelno": logging.INFO, "levelname": "INFO"}
    return logging.makeLogRecord(fields | {"msg": str(last), "round": last})


def _narrowed(operators: set[str], chance: Random) -> set[str]:
    """The arithmetic, and some functions. Those that are cheap to describe come more often."""
    functions = sorted(operators.intersection(FUNCTIONS))
    functions.sort(key=lambda name: chance.expovariate(math.exp(-BY_NAME[name].cost / 2)))
    return operators.difference(functions[FUNCTION_COUNTS(chance) :]) or operators

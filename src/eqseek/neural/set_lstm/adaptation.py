"""Self-training from start to end: a table in, a formula and the adapted network out."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from eqseek.data.dataset import Dataset
from eqseek.errors import check_whole
from eqseek.expression.names import symbols_for
from eqseek.expression.text import to_text
from eqseek.neural.elites import Elite
from eqseek.neural.rewards import FEW_ROWS
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.rounds import Round
from eqseek.neural.set_lstm.self_training import SelfTrainer, SelfTraining
from eqseek.neural.set_lstm.skeleton_training import SkeletonTrainer
from eqseek.refit.finish import finish
from eqseek.result.record import Outcome, Result
from eqseek.selection.front import Front
from eqseek.selection.scorer import Scorer

# On a handful of rows hardly any formula repays its description. One that predicts left-out rows
# to this R² is still the pick, though its verdict claims no more than an approximation. On fewer
# rows, some formula always does so by chance.
HANDFUL, PREDICTIVE = range(7, FEW_ROWS), 0.9


class Adapted(NamedTuple):
    result: Result  # of the best formulas, simplified and refitted on all rows
    model: SymbolicRegressionModel
    rounds: list[Round]

    @property
    def formula(self) -> str:
        """The pick, in Python syntax."""
        pick = self.result.front[self.result.pick]
        return to_text(pick.formula, symbols_for(self.result.columns))

    @property
    def r2(self) -> float:
        return self.result.front[self.result.pick].r2


def self_train(
    X: ArrayLike,
    y: ArrayLike,
    settings: SelfTraining | None = None,
    *,
    model: SymbolicRegressionModel | None = None,
    seed: int | None = None,
) -> Adapted:
    """Train a copy of `model`, by default the shipped one, on rows X and targets y."""
    names = [str(name) for name in getattr(X, "columns", ())]
    X, y = (a.detach().numpy() if isinstance(a, Tensor) else a for a in (X, y))
    data = Dataset.build(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X, y, names)
    network = model or SymbolicRegressionModel.from_pretrained()
    return adapt(data, settings or SelfTraining(), network, seed)


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def adapt(
    data: Dataset,
    settings: SelfTraining,
    model: SymbolicRegressionModel,
    seed: int | None,
    observe: Callable[[Round], None] | None = None,
) -> Adapted:
    """Ctrl-C ends the rounds, and keeps the best so far."""
    check_whole("the seed", seed, 0)
    seed = secrets.randbelow(10**6) if seed is None else int(seed)
    kind = SkeletonTrainer if model.config.writes_skeletons else SelfTrainer
    trainer, rounds = kind(model, data, settings, seed), []
    began = time.perf_counter()
    try:
        for last in trainer:
            rounds.append(last)
            if observe:
                observe(last)
    except KeyboardInterrupt:
        pass
    largest = 2 * model.config.max_length  # the fitted scales add nodes to those written
    result = Result(
        data.columns, data.target, *_conclude(trainer, data, largest), data.rows, seed,
        len(rounds) * settings.candidates, time.perf_counter() - began,
        trainer.last.stop or "interrupted", settings.operators, largest, "selftrain",
        roles=data.roles, ranges=data.ranges, replayable=False,
    )  # fmt: skip
    trainer.model.history.append(f"# then {len(rounds)} rounds of self-training, with seed {seed}")
    return Adapted(result, trainer.model, rounds)


def _conclude(trainer: SelfTrainer, data: Dataset, max_size: int) -> Outcome:
    settings, best = trainer.settings, [trainer.last.best] if trainer.last.best else []

    def outcome_of(elites: list[Elite]) -> Outcome:
        front = Front(Scorer(data.sample(settings.max_rows)), settings.operators, max_size)
        front.offer([trainer.judge.in_given_units(elite.formula) for elite in elites])
        front.settle()
        return finish(front, data)

    outcome = outcome_of([*best, *trainer.leaders])
    if len(data) not in HANDFUL or outcome.verdict != "nothing-found" or not best:
        return outcome
    elites = [*best, *trainer.elites]  # the front may refuse the best, as it does one with a pole
    for elite, r2 in zip(elites, trainer.judge.validate([e.formula for e in elites]), strict=True):
        if r2 > PREDICTIVE and len(front := outcome_of([elite]).front) > 1:
            return Outcome(front, len(front) - 1, "approximate")
    return outcome

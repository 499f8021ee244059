"""Pre-training on random formulas. A step's batch depends only on the seed and the step."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from eqseek.errors import check_whole
from eqseek.neural.checkpoints import Moments, another_run, check_step, restore_state_dicts
from eqseek.neural.descent import descend
from eqseek.neural.folders import Place, blaming
from eqseek.neural.seeding import seeded
from eqseek.neural.set_lstm.assessment import Assessment, SkeletonAssessment
from eqseek.neural.set_lstm.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from eqseek.neural.set_lstm.config import LARGE, SymbolicRegressionConfig
from eqseek.neural.set_lstm.courses import TrainingStep, course_for
from eqseek.neural.set_lstm.model import WEIGHTS_FILE, SymbolicRegressionModel, claim
from eqseek.neural.threads import torch_threads

CHECKPOINT_FILE = "checkpoint.pt"


@dataclass(frozen=True)
class Pretraining:
    sets: int = 20_000_000
    seed: int = 0
    batch_size: int = 256
    jobs: int = 1  # it sets the order of sums, so it is part of the recipe

    def __post_init__(self) -> None:
        check_whole("the number of sets", self.sets, 1)
        check_whole("the seed", self.seed, 0, 2**32)
        check_whole("the batch size", self.batch_size, 1, 2**16)
        check_whole("the number of jobs", self.jobs, 1, 1024)

    @property
    def steps(self) -> int:
        return math.ceil(self.sets / self.batch_size)


PLANS = {"small": Pretraining(), "large": Pretraining(sets=6_500_000, batch_size=512)}  # as shipped


class Step(NamedTuple):
    sets: int  # trained on so far
    loss: float
    assessment: Assessment | SkeletonAssessment | None  # made whenever a checkpoint is


class Pretrainer:
    """One run, which lives in a folder. If that holds a checkpoint of the same run, it resumes."""

    def __init__(
        self,
        config: SymbolicRegressionConfig,
        plan: Pretraining,
        folder: Place,
        checkpoint_sets: int = 1_000_000,
    ) -> None:
        check_whole("the number of sets between checkpoints", checkpoint_sets, 1)
        self.interval = max(checkpoint_sets // plan.batch_size, 1)
        self.plan, self.folder, self.done = plan, Path(folder), 0
        with seeded(plan.seed):
            self.model = SymbolicRegressionModel(config)
        self.course = course_for(self.model, plan.sets, plan.seed)
        self.optimiser = self.course.optimiser
        if (path := self.folder / CHECKPOINT_FILE).exists():
            self._resume(path)
        self._is_saved = self.done == plan.steps and (self.folder / WEIGHTS_FILE).exists()
        if not self._is_saved:
            claim(folder)

    def _resume(self, path: Path) -> None:
        model, training = load_checkpoint(path)
        if model.config != self.model.config or training.get("plan") != asdict(self.plan):
            raise another_run(path, model.history[0] if model.history else "other settings")
        with blaming(path):
            self.done = msgspec.convert(training.get("step"), int)
            check_step(self.done, self.plan.steps)
            moments = msgspec.convert(training.get("moments"), Moments)
            restore_state_dicts(self.model, self.optimiser, model.state_dict(), moments)

    def run(self) -> Iterator[Step]:
        """Train to the end, yielding after each step. The folder then holds the finished model."""
        plan = self.plan
        while self.done < plan.steps:
            with torch_threads(plan.jobs):
                loss, assessment = self._step(), None
            if self.done % self.interval == 0 or self.done == plan.steps:
                self._save()
                assessment = self.course.assess()
            yield Step(self.done * plan.batch_size, loss, assessment)
        self.model.history = self._history()
        if not self._is_saved:
            self.model.save_pretrained(self.folder)

    def _step(self) -> float:
        plan, step = self.plan, self.done
        seed = int(np.random.SeedSequence([plan.seed, step]).generate_state(1, np.uint64)[0]) >> 2
        loss = self.course.loss(TrainingStep(step, plan.steps, plan.batch_size, seed))
        descend(self.optimiser, loss)
        self.done += 1
        return loss.item()

    def _save(self) -> None:
        self.model.history = self._history()
        moments = self.optimiser.state_dict()["state"]
        training = {"plan": asdict(self.plan), "step": self.done, "moments": moments}
        save_checkpoint(Checkpoint(self.model, training), self.folder / CHECKPOINT_FILE)

    def _history(self) -> list[str]:
        plan, config = self.plan, self.model.config
        command = (
            f"eqseek train set-lstm --sets {plan.sets} --seed {plan.seed} "
            f"--batch-size {plan.batch_size} "
        )
        if config.writes_skeletons:
            command, usual = command + "--preset large", LARGE
        else:
            command += f"--variables {config.max_variables}"
            usual = SymbolicRegressionConfig(config.max_variables)
        if plan.jobs != 1:
            command += f" --jobs {plan.jobs}"
        if config != usual:
            command += " --config config.json"
        left = f"  # stopped after {self.done} of {plan.steps} steps" * (self.done < plan.steps)
        return [command + left]

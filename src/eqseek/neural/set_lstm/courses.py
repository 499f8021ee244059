"""What each kind of network learns from in pre-training, and how it is examined."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eqseek.language.problems import FormulaPool, Problems
from eqseek.language.skeletons.problems import LawPool, TrainingBatch
from eqseek.neural.descent import set_rate
from eqseek.neural.muon import Muon
from eqseek.neural.set_lstm.assessment import (
    Assessment,
    SkeletonAssessment,
    assess,
    assess_skeletons,
)
from eqseek.neural.set_lstm.loss import teacher_forced
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.skeleton_model import SkeletonModel

UNSEEN = 500  # problems to report on


class TrainingStep(NamedTuple):
    step: int
    steps: int
    size: int  # in sets
    seed: int  # of this step alone


class FormulaCourse:
    """For a network that writes infix formulas."""

    RATE, DECAY = 1e-3, 0.4  # the rate falls to zero over this last share of the run
    # In a set. Steps take turns, so no batch is padded.
    POINTS = (8, 16, 12, 20, 16, 32, 12, 16, 20, 16, 12, 64)
    NOISY = 0.3  # the share of sets with noise
    SETS_A_FORMULA, MOST_FORMULAS = 200, 300_000  # too many for the network to learn by heart

    def __init__(self, model: SymbolicRegressionModel, sets: int, seed: int) -> None:
        self._model, self._sets, self._seed = model, sets, seed
        self._shape = model.tokenizer, model.config.max_variables, model.config.max_length
        self.optimiser = torch.optim.Adam(model.parameters(), self.RATE, fused=True)

    @cached_property
    def pool(self) -> FormulaPool:
        size = min(max(self._sets // self.SETS_A_FORMULA, 100), self.MOST_FORMULAS)
        return FormulaPool(*self._shape, size, self._seed)

    def unseen(self, count: int, seed: int) -> Problems:
        """Problems whose forms were never trained on. That leaves out all the simplest."""
        pool = FormulaPool(*self._shape, count, seed, excluded=self.pool.spellings)
        return pool.draw(count, max(self.POINTS), seed)

    def loss(self, lesson: TrainingStep) -> Tensor:
        """It also sets the rate."""
        model, points = self._model, self.POINTS[lesson.step % len(self.POINTS)]
        batch = self.pool.draw(lesson.size, points, lesson.seed, self.NOISY)
        set_rate(self.optimiser, self.RATE, lesson.step / lesson.steps, self.DECAY)
        code, answers = model.encode(batch.X, batch.y), torch.from_numpy(batch.tokens)
        return teacher_forced(model.decoder, code, answers, model.config.max_length).total

    @cached_property
    def _exam(self) -> Problems:
        return self.unseen(UNSEEN, self._seed + 1)

    def assess(self) -> Assessment:
        return assess(self._model, self._exam)


class SkeletonCourse:
    """For a network that writes skeletons. Its pool of laws and tables is renewed as it goes."""

    RATE, DECAY, WARM_STEPS = 3e-3, 0.75, 30
    # A pool's life, and how often it uses each law and each table: more is faster, and less varied.
    SETS_A_POOL, SETS_A_LAW, SETS_A_TABLE = 400_000, 10, 800

    def __init__(self, model: SkeletonModel, sets: int, seed: int) -> None:
        self._model, self._seed, self._life = model, seed, min(sets, self.SETS_A_POOL)
        self._pools: dict[int, LawPool] = {}
        self.optimiser = Muon(model.parameters(), self.RATE)

    def _pool(self, era: int) -> LawPool:
        """Era 0 is for the exam."""
        life = self._life if era else min(self._life, UNSEEN * 50)
        sizes = life // self.SETS_A_LAW, life // self.SETS_A_TABLE + 2
        return LawPool(*sizes, seed=self._seed << 32 | era)

    def loss(self, lesson: TrainingStep) -> Tensor:
        """It also sets the rate."""
        if (era := 1 + lesson.step * lesson.size // self._life) not in self._pools:
            self._pools = {era: self._pool(era)}
        seen, tokens = self._pools[era].draw(lesson.size, lesson.seed)
        warmth = (lesson.step + 1) / self.WARM_STEPS
        set_rate(self.optimiser, self.RATE, lesson.step / lesson.steps, self.DECAY, warmth)
        code, columns = self._model.embed(seen), np.sum(seen.order >= 0, axis=1)
        logits, answers, *_ = self._model.follow(code, torch.from_numpy(tokens), columns)
        return functional.cross_entropy(logits, answers)

    @cached_property
    def _exam(self) -> TrainingBatch:
        return self._pool(0).draw(min(self._life, 4 * UNSEEN), self._seed)

    def assess(self) -> SkeletonAssessment:
        return assess_skeletons(self._model, self._exam)


def course_for(
    model: SymbolicRegressionModel, sets: int, seed: int
) -> FormulaCourse | SkeletonCourse:
    if isinstance(model, SkeletonModel):
        return SkeletonCourse(model, sets, seed)
    return FormulaCourse(model, sets, seed)

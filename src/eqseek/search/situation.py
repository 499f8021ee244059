"""What a strategy has to go on: the table, what the run knows of it, and random draws."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.scoring.dataset import Array, Dataset
from eqseek.scoring.noise import Noise
from eqseek.scoring.proposer import Brief, Standing
from eqseek.scoring.rounding import Format
from eqseek.search.columns import Columns
from eqseek.search.evolution import MOST_TERMS
from eqseek.search.frame import Frame
from eqseek.search.space import make_space

ROWS = (64, 64, 64, 128)  # few rows tell a law from an approximation, if they are clean
NOISY_ROWS = (128, 256, 512)  # at the noise floor, only more rows tell rivals apart
KNEES = (0.1, 0.5)  # quantiles of the target, below which a relative loss turns additive
RELATIVE_SHARE = 0.7  # of episodes with a relative loss, which sees the small values too


class Problem:
    """A brief, with what every episode would otherwise work out from it."""

    def __init__(self, brief: Brief) -> None:
        self.brief, self.data, self.operators = brief, brief.data, brief.operators
        self.columns, self.space = Columns(self.data), make_space(self.operators)
        self.most_terms = min(MOST_TERMS, (brief.max_size + 1) // 2, self.data.most_constants)
        self.noises, self.format = Noise.candidates(self.data), Format.of(self.data.y)


class Setting(NamedTuple):
    """The columns, rows and loss of one episode."""

    frame: Frame
    sample: Dataset
    noise: Noise

    @property
    def weights(self) -> Array:
        return 1 / self.noise.deviations(self.sample, self.sample.y)


@dataclass(frozen=True)
class Situation:
    problem: Problem
    known: tuple[Formula, ...]  # good formulas, from the simplest to the closest
    pick: Formula
    noise: Noise  # the pick's
    is_noisy: bool  # whether the pick is at the noise floor
    most_terms: int  # of a tree that could still win
    turn: int
    rng: np.random.Generator

    @staticmethod
    def of(problem: Problem, standing: Standing, turn: int, rng: np.random.Generator) -> Situation:
        pick, terms = standing.pick, problem.most_terms
        known = standing.leads or tuple(fit.formula for fit in standing.front)
        if standing.verdict == "exact":  # only a shorter form can win now
            terms, known = min(terms, max(2, len(pick.formula) // 3)), (*known, pick.formula)
        is_noisy = standing.verdict == "noise-level"
        return Situation(problem, known, pick.formula, pick.noise, is_noisy, terms, turn, rng)

    def some_known(self, count: int) -> list[Formula]:
        return [self.known[k] for k in self.rng.integers(len(self.known), size=count)]

    def draw(self, rows: int | None = None, shifts: bool = True) -> Setting:
        """Each episode has its own setting, so that what traps one does not trap the next."""
        data, rng = self.problem.data, self.rng
        frame = self.problem.columns.frame(self.pick.columns, rng, shifts and rng.random() < 0.5)
        count = rows or rng.choice(NOISY_ROWS if self.is_noisy else ROWS)
        sample = data.take(rng.permutation(len(data))[:count])
        return Setting(frame, sample, self.noise if self.is_noisy else self._some_noise())

    def _some_noise(self) -> Noise:
        y, rng = self.problem.data.y, self.rng
        noise = self.problem.noises[-1 if rng.random() < RELATIVE_SHARE else 0]
        if noise.kind == "relative" and rng.random() < 0.5:
            knee = float(np.quantile(np.abs(y[y != 0]), rng.choice(KNEES)))
            return Noise("relative", max(knee, noise.scale))
        return noise

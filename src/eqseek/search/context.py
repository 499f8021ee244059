"""What a strategy has to go on: the table, what the run knows of it, and random draws."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.fitting.polynomial_surrogate import smooth
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.objectives.objective import Objective
from eqseek.objectives.rounding import Format
from eqseek.search.evolution.loop import MOST_TERMS
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Snapshot
from eqseek.trees.columns import UsableColumns
from eqseek.trees.space import Body, make_space
from eqseek.trees.subsample import Subsample, open_noises, some_noise
from eqseek.trees.tree import WIDTH

ROWS = (64, 64, 64, 128)  # few rows tell a law from an approximation, if they are clean
NOISY_ROWS = (128, 256, 512)  # at the noise floor, only more rows tell rivals apart
SMOOTHERS, SMOOTHED_ROWS = 3, 64  # close formulas that are averaged, and rows of them to fit
SMOOTHING_TERMS = 36  # more keep more of what the fit misses, and more noise
ROUGH_WORK, ROUGH_NATS = 8000, 3.5  # a rough pick explains less for each row: an R² of 0.999
SPRINT_WORK = 1500  # evaluations; after so many, short turns find no more than long ones


class PreparedProblem:
    """A problem, with what every episode would otherwise work out from it."""

    def __init__(self, original: Problem) -> None:
        self.original, self.data, self.operators = original, original.data, original.operators
        self.functions = functions_of(self.operators)
        bodies = tuple(Body(function.body, function.row.cost) for function in self.functions)
        self.columns, self.space = UsableColumns(self.data), make_space(self.operators, bodies)
        self.most_terms = min(MOST_TERMS, (original.max_size + 1) // 2, self.data.most_constants)
        self.noises, self.format = open_noises(self.data), Format.of(self.data.y)


def is_sprint(snapshot: Snapshot) -> bool:
    """Whether the run has just begun, and so wants whatever finds most laws in a second."""
    return snapshot.evaluations < SPRINT_WORK and snapshot.verdict not in ("exact", "noise-level")


def is_rough(snapshot: Snapshot, data: Dataset) -> bool:
    """Whether the search has had time to come close, and has not."""
    explained = (snapshot.front[0].nll - snapshot.pick.nll) / data.count
    return snapshot.evaluations > ROUGH_WORK and explained < ROUGH_NATS


@dataclass(frozen=True)
class SearchContext:
    problem: PreparedProblem
    data: Dataset  # the problem's, unless it is smoothed
    front: tuple[Fit, ...]
    known: tuple[Formula, ...]  # good formulas, from the simplest to the closest
    pick: Formula
    noise: Objective  # the pick's
    is_noisy: bool  # whether the pick is at the noise floor
    most_terms: int  # of a tree that could still win
    turn: int
    rng: np.random.Generator
    is_sprint: bool
    removed: float = 0.0  # the level of the noise that smoothing took out

    @staticmethod
    def of(
        problem: PreparedProblem, snapshot: Snapshot, turn: int, rng: np.random.Generator
    ) -> SearchContext:
        front, pick, terms = snapshot.front, snapshot.pick, problem.most_terms
        known = snapshot.leads or tuple(fit.formula for fit in front)
        if snapshot.verdict == "exact":  # only a shorter form can win now
            terms, known = min(terms, max(2, len(pick.formula) // 3)), (*known, pick.formula)
        is_noisy = snapshot.verdict == "noise-level"
        return SearchContext(
            problem, problem.data, front, known, pick.formula, pick.objective, is_noisy, terms,
            turn, rng, is_sprint(snapshot),
        )  # fmt: skip

    def smoothed(self) -> SearchContext:
        """With the noise taken out of the target, a few rows say what all the noisy ones do.

        The new target is a good fit, plus the smooth part of its residuals.
        """
        data, rng = self.data, self.rng
        if len(data) < 2 * SMOOTHED_ROWS:
            return self
        fits = [self.pick, *self.known[-SMOOTHERS:]]
        values = rng.dirichlet(np.full(len(fits), 0.5)) @ evaluate_blocks(fits, to_blocks(data.X))
        values, X = values[: len(data)], data.X[:, self.problem.columns.relevant(WIDTH)]
        deviations = self.noise.deviations(data, values)
        residuals = self.noise.residuals(data, values) * deviations
        sizes = np.hypot(values, deviations * np.std(residuals / deviations) * 3)
        if not np.isfinite(sizes * residuals / deviations).all() or not sizes.all():
            return self
        values -= sizes * smooth(X, residuals / sizes, sizes / deviations, SMOOTHING_TERMS)
        level = np.sqrt(np.average(self.noise.residuals(data, values) ** 2, weights=data.shares))
        is_sound = 0 < level < np.inf
        return (
            replace(self, data=replace(data, y=values), removed=float(level)) if is_sound else self
        )

    def reduced(self, data: Dataset) -> SearchContext:
        """The same search, on other columns and another target, whose errors are `data.sigma`."""
        assert data.sigma is not None
        low, high = np.quantile(data.sigma / np.abs(data.y), [0.1, 0.9])
        removed = self.removed
        if high < 2 * low:  # a relative loss is the same, and copes better with a poor start
            data, removed = replace(data, sigma=None), removed * np.sqrt(low * high)
        problem = PreparedProblem(replace(self.problem.original, data=data))
        turn, nothing = int(self.rng.geometric(0.4)) - 1, Formula.constant(1)
        return replace(
            self, problem=problem, data=data, front=(), known=(nothing,), pick=nothing,
            noise=problem.noises[-1], turn=turn, removed=float(removed),
        )  # fmt: skip

    def some_known(self, count: int) -> list[Formula]:
        return [self.known[k] for k in self.rng.integers(len(self.known), size=count)]

    def some_rows(self, count: int) -> Dataset:
        return self.data.take(self.rng.permutation(len(self.data))[:count])

    def some_columns(self) -> list[int]:
        """All of them, unless the table is wide."""
        return list(self.problem.columns.frame(self.pick.columns, self.rng, False).columns)

    def draw(self, rows: int | None = None, shifts: bool = True) -> Subsample:
        """Each episode has its own setting, so that what traps one does not trap the next."""
        rng = self.rng
        frame = self.problem.columns.frame(self.pick.columns, rng, shifts and rng.random() < 0.5)
        if self.removed:
            return Subsample(frame, self._telling_rows(), self.noise)
        count = rows or rng.choice(NOISY_ROWS if self.is_noisy else ROWS)
        sample, noises = self.some_rows(count), self.problem.noises
        noise = self.noise if self.is_noisy else some_noise(noises, self.data.y, rng)
        return Subsample(frame, sample, noise)

    def _telling_rows(self) -> Dataset:
        """Those with a strong signal come more often, and weigh less for it."""
        data = self.data
        signals = np.abs(data.y) / self.noise.deviations(data, data.y)
        chances = data.shares * (signals + signals.mean())
        chances = np.minimum(SMOOTHED_ROWS * chances / chances.sum(), 1)
        rows = np.argsort(self.rng.random(len(data)) / chances)[:SMOOTHED_ROWS]
        return replace(data.take(rows), repeats=(data.shares / chances)[rows], recurring=False)

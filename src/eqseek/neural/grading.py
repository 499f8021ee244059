"""Fits and ranks the skeletons that a network writes, on one episode's columns, rows and loss.

Other objectives reach an engine as weighted least squares, as they do any proposer.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.language.skeletons.surrogate import ROWS as SHOWN_ROWS
from eqseek.language.skeletons.tokens import COLUMNS, Skeleton
from eqseek.neural.hindsight import cleared_tree, rounded_skeleton, to_skeleton
from eqseek.objectives.objective import Objective
from eqseek.objectives.rounding import Format
from eqseek.selection.proposer import Snapshot
from eqseek.trees.batch import NOTHING, FittedTrees, Fitter, count_numbers, loss_grades
from eqseek.trees.columns import UsableColumns
from eqseek.trees.frame import Frame
from eqseek.trees.multistart import MARK
from eqseek.trees.reading import to_tree
from eqseek.trees.sketches import FREE
from eqseek.trees.space import allowed_powers, make_space
from eqseek.trees.starts import Aim
from eqseek.trees.subsample import Subsample, lead, open_noises, some_noise
from eqseek.trees.tree import TERM
from eqseek.trees.writing import to_formula

ROWS, NOISY_ROWS = 64, (128, 256)  # few rows tell a law from an approximation, if they are clean
FLOORS = (1e-5, 1e-8, 1e-12)  # below which a closer approximation earns little; one is drawn
SHIFTED_SHARE = 0.35  # of later episodes, which count a year or the like from its natural origin
# Elites compete only with those that have as many fitted numbers, so that long approximations
# cannot crowd out short laws. Beyond so many numbers, all are of one size.
ELITES_A_SIZE, LARGEST_SIZE = 2, 13
OFFERED, NOISY_OFFERED = 2, 6  # beyond the best of each size; a sample cannot rank close rivals
TIE = 1e-3  # in score, by which a newcomer must win
OTHER_ODDS, LEAST_LOSS = 0.15, 1e-24  # higher odds spread the work over more elites
REWARD_SCALE = 4.0  # in score: the logarithm of a loss


@dataclass(frozen=True, eq=False)
class SkeletonElite:
    """One of the best fits of an episode."""

    tree: Array
    loss: float
    cost: float
    score: float  # lower is better
    size: int  # its fitted numbers
    frame: Frame

    @cached_property
    def cleared(self) -> Array:
        return cleared_tree(self.tree)

    @cached_property
    def skeleton(self) -> Skeleton:
        """In hindsight, over the frame's columns. Empty if no network could write it."""
        return to_skeleton(self.cleared) or []

    @cached_property
    def rounded(self) -> Skeleton:
        return rounded_skeleton(self.cleared)

    @cached_property
    def formula(self) -> Formula:
        return to_formula(self.tree, self.frame)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


Elites = tuple[SkeletonElite, ...]  # from the best


class Remainder(NamedTuple):
    """For sketches that add one free term to some of an elite's."""

    values: Array  # what those leave of the target, on the rows that are shown
    elite: SkeletonElite


def front(elites: Elites) -> Elites:
    """Each that fits better than all smaller ones, from the smallest."""
    kept: list[SkeletonElite] = []
    for elite in sorted(elites, key=lambda elite: elite.size):
        kept += [elite] * (not kept or (elite.loss < kept[-1].loss and elite.size > kept[-1].size))
    return tuple(kept)


def odds(elites: Elites) -> list[float]:
    """Of being built on. A law's parts are likeliest in a fit that is far closer than the next
    smaller one, whatever its size."""
    leaders, last = {}, 1.0
    for elite in front(elites):
        loss = max(elite.loss, LEAST_LOSS)
        leaders[elite], last = max(math.log(last / loss), 0) / math.sqrt(elite.size), loss
    return [leaders.get(elite, 0.0) + OTHER_ODDS for elite in elites]


def rewards(fitted: FittedTrees) -> Array:
    """Within 0 to 1: a half for the best constant, and 0 for what is undefined on a row."""
    return np.asarray(0.5 - 0.5 * np.tanh(fitted.marks["score"] / (2 * REWARD_SCALE)))


class Grading:
    """What all the episodes on one table share."""

    def __init__(self, data: Dataset, operators: frozenset[str], width: int = COLUMNS) -> None:
        self.data, self.operators, self.space = data, operators, make_space(operators)
        self.columns, self.noises = UsableColumns(data, width), open_noises(data)
        self.format = Format.of(data.y)

    def draw(self, snapshot: Snapshot | None, rng: np.random.Generator) -> Grader:
        """Each episode has its own rows and loss, so that what traps one does not trap the next."""
        wanted = snapshot.pick.formula.columns if snapshot else []
        is_shifted = bool(wanted) and rng.random() < SHIFTED_SHARE
        frame = self.columns.frame(wanted, rng, is_shifted)
        noise: Objective
        if snapshot and snapshot.verdict == "noise-level":
            noise, rows, floor = snapshot.pick.objective, int(rng.choice(NOISY_ROWS)), None
        else:
            noise, rows, floor = some_noise(self.noises, self.data.y, rng), ROWS, rng.choice(FLOORS)
        order = rng.permutation(len(self.data))
        subsample = Subsample(frame, self.data.take(order[:rows]), noise)
        return Grader(self, subsample, self.data.take(order[: max(rows, SHOWN_ROWS)]), floor)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Grader:
    """One episode's. It never changes, so copies of the episode share it."""

    def __init__(
        self, grading: Grading, subsample: Subsample, shown: Dataset, floor: float | None
    ) -> None:
        self.subsample, self.frame, self.shown = subsample, subsample.frame, shown
        self.operators, self.width = grading.operators, len(self.frame.columns)
        self.X = shown.X[:, self.frame.columns] - self.frame.shifts  # what a network is shown
        rows, space, features, _ = subsample.lay_out(grading.space, grading.format, floor)
        self._features = features
        self._fitter = Fitter(rows, space, self._aim(subsample.sample.y))
        self.is_noisy, self.price = floor is None, float(space["price"][0])
        self.exact = float(space["exact"][0])  # a loss that rounding alone could cause
        self._most = 2 * grading.data.most_constants + 1  # numbers; some only repeat a scale

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _aim(self, left: Array) -> Aim:
        unit, subsample = self.frame.unit, self.subsample
        return Aim.at(self._features, subsample.sample.y / unit, left / unit, subsample.weights)

    @np.errstate(all="ignore")
    def grade(
        self, strokes: Array, elites: Elites, seed: int, remainder: Remainder | None = None
    ) -> FittedTrees:
        """Parts that are like the elites' start from their numbers."""
        subsample, fitter, strokes = self.subsample, self._fitter, strokes.copy()
        lenders = [(elite.cleared, elite) for elite in elites]
        if remainder:
            left = remainder.values[: len(subsample.sample)]
            lenders.insert(0, (remainder.elite.tree, remainder.elite))
            subsample = subsample._replace(sample=replace(subsample.sample, y=left))
            fitter = replace(fitter, aim=self._aim(left))
        if self.frame.zeros:  # such a column's exponent is fitted only if it starts in use
            is_outer = (strokes["parent"] == 0) & (strokes["freedom"] == FREE)
            is_outer &= ~strokes["exponents"].any(axis=2)
            lead(strokes, is_outer, subsample, np.random.default_rng(seed))
        if not elites:
            return fitter.fit(strokes, seed)
        marks = np.array([(e.loss, e.cost, e.score, e.score) for _, e in lenders], MARK)
        donors = FittedTrees(np.stack([tree for tree, _ in lenders]), marks)
        return fitter.fit(strokes, seed, donors, float(np.median(marks["loss"])))

    def recall(self, formulas: Sequence[Formula]) -> Elites:
        """Formulas of earlier episodes, as elites of this one."""
        trees = [tree for each in formulas if (tree := to_tree(each, self.frame)) is not None]
        return self.admit((), self._fitter.refit(np.stack(trees)) if trees else NOTHING)

    def elite(self, fitted: FittedTrees, place: int) -> SkeletonElite:
        loss, cost, score, _ = fitted.marks[place].tolist()
        tree = fitted.trees[place].copy()
        return SkeletonElite(tree, loss, cost, score, int(count_numbers(tree)), self.frame)

    def admit(self, elites: Elites, fitted: FittedTrees) -> Elites:
        """The best of both. Those that fit equally are one function, whose cheapest form stays."""
        marks, sizes = fitted.marks, count_numbers(fitted.trees)
        is_usable = "**" in self.operators or _keeps_to(self.operators, fitted.trees)
        scores = np.r_[
            [elite.score for elite in elites], np.where(is_usable, marks["score"] + TIE, np.inf)
        ]
        losses = np.r_[[elite.loss for elite in elites], marks["loss"]]
        sizes = np.r_[[elite.size for elite in elites], sizes].tolist()
        grades = loss_grades(np.maximum(losses, self.exact)).tolist()
        kept: dict[float, SkeletonElite] = {}
        counts: Counter[float] = Counter()
        for k in np.argsort(scores, kind="stable")[: np.isfinite(scores).sum()].tolist():
            cell = min(sizes[k], LARGEST_SIZE)
            if grades[k] not in kept and counts[cell] < ELITES_A_SIZE and sizes[k] <= self._most:
                elite = elites[k] if k < len(elites) else self.elite(fitted, k - len(elites))
                if elite.skeleton:
                    kept[grades[k]], counts[cell] = elite, counts[cell] + 1
        return tuple(kept.values())

    def offers(self, elites: Elites) -> list[Formula]:
        """The best, and each that fits better than all smaller ones."""
        best = dict.fromkeys(elites[: NOISY_OFFERED if self.is_noisy else OFFERED] + front(elites))
        return [elite.formula for elite in best]


def _keeps_to(operators: frozenset[str], trees: Array) -> Array:
    """Whether each tree's powers can be written, where the user has taken `**` away."""
    powers = np.where(trees["op"] == TERM, 1, trees["value"])[..., None]
    powers = np.concatenate([powers, trees["exponents"]], axis=2)
    allowed = allowed_powers(dict.fromkeys(np.unique(powers).tolist(), 1.0), operators)
    is_unused = np.arange(trees.shape[1]) >= trees["end"][:, :1]
    return np.asarray((np.isin(powers, [0, *allowed]).all(axis=2) | is_unused).all(axis=1))

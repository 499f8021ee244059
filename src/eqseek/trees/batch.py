"""Finds the numbers of thousands of sketches, by successive halving.

Every sketch gets one start. The more promising get more, and the best of those are rounded and
pruned. Only the neural engines use this, so a plain fit never compiles it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import make_state
from eqseek.kernels.least_squares import Rows
from eqseek.trees.fitting import make_tree_workspace
from eqseek.trees.multistart import MARK, PLAN, SketchBatch, work
from eqseek.trees.sketches import make_strokes
from eqseek.trees.starts import Aim
from eqseek.trees.tree import DEAD, MAX_PARTS, PART, TERM

SIZE_HANDICAP = 3  # the nth best of its size ranks no lower than so many times n, among all
SAME_LOSS = 1e-4  # fits whose losses differ by a smaller share are one function


class Heat(NamedTuple):
    """One stage of the race. The fields after `share` are those of a `PLAN`."""

    share: float  # of the batch, that takes part
    starts: int = 0
    warm: float = 0.0
    free: float = 0.0
    plain: float = 0.4
    faster: float = 0.0
    refits: int = 0


# More starts miss fewer right sketches, and leave time for fewer sketches.
RACE = (
    Heat(1.0, starts=1, warm=1.0),
    Heat(0.6, starts=1, warm=0.3, free=0.5, faster=0.7),
    Heat(0.15, starts=3, warm=0.2, free=0.3, faster=1.5),
    Heat(0.2, refits=1),
    Heat(0.025, refits=80),
)


class FittedTrees(NamedTuple):
    """A line for each sketch. One that is undefined on a row has an infinite loss and score."""

    trees: Array
    marks: Array  # with the fields loss, cost and score


NOTHING = FittedTrees(np.zeros((0, MAX_PARTS), PART), np.zeros(0, MARK))


@dataclass(frozen=True)
class Fitter:
    """For one episode's rows, on which the best constant has a loss of one."""

    rows: Rows
    space: Array
    aim: Aim

    def fit(
        self, strokes: Array, seed: int, donors: FittedTrees = NOTHING, bar: float = math.inf
    ) -> FittedTrees:
        """`donors` lend their numbers to parts like their own, and are not polished again.

        A fit that would not get below a loss of `bar` is given up early.
        """
        strokes, ops = strokes[:, : MAX_PARTS - 1].copy(), strokes["op"]
        trees, marks = np.zeros((len(ops), MAX_PARTS), PART), np.full(len(ops), np.inf, MARK)
        batch = SketchBatch(strokes, self.aim, donors.trees, trees, marks)
        run = self._runner(batch, seed, bar, donors.marks["loss"].min(initial=1.0))
        places = np.flatnonzero((ops[:, 0] != DEAD) & (ops[:, MAX_PARTS - 1 :] == DEAD).all(axis=1))
        count, terms = len(places), (ops == TERM).sum(axis=1)
        for heat in RACE:
            key = "score" if heat.refits > 1 else "promise"
            places = _leaders(marks, key, places, terms, donors.marks)
            run(heat, places[: math.ceil(heat.share * count)])
        return FittedTrees(trees, marks)

    def refit(self, trees: Array) -> FittedTrees:
        """Trees that have numbers already, and need not be tidy."""
        marks, trees = np.full(len(trees), np.inf, MARK), trees.copy()
        marks["loss"] = 1.0
        batch = SketchBatch(make_strokes(0), self.aim, NOTHING.trees, trees, marks)
        self._runner(batch, 0, math.inf, 1.0)(Heat(1.0, refits=1), np.arange(len(trees)))
        marks["loss"][marks["score"] == np.inf] = np.inf
        return FittedTrees(trees[:, :MAX_PARTS].copy(), marks)

    def _runner(
        self, batch: SketchBatch, seed: int, bar: float, record: float
    ) -> Callable[[Heat, Array], None]:
        plans, workspace, rng = (
            np.zeros(1, PLAN),
            make_tree_workspace(len(self.rows.data)),
            make_state(seed),
        )
        plans["bar"], plans["record"] = bar, record
        rows = self.rows._replace(goal=self.rows.goal.copy())  # the kernel scales its weights

        def run(heat: Heat, places: Array) -> None:
            for name, value in zip(heat._fields[1:], heat[1:], strict=True):
                plans[name] = value
            work(batch, places, plans, self.space, rows, workspace, rng)

        return run


def count_numbers(trees: Array) -> Array:
    """That are fitted in each tree: its coefficients, and its free exponents and powers."""
    is_used = np.arange(trees.shape[-1]) < trees["end"][..., :1]
    return np.asarray(
        ((trees["op"] == TERM) + np.bitwise_count(trees["free"])).sum(-1, int, where=is_used)
    )


def _leaders(marks: Array, key: str, places: Array, terms: Array, known: Array) -> Array:
    """From the best, with the best of each number of terms among them.

    Those that fit just as a better or a known one does go last.
    """
    places = places[np.argsort(marks[key][places], kind="stable")]
    is_like = terms[places] == np.unique(terms[places])[:, None]
    ranks = SIZE_HANDICAP * (is_like.cumsum(axis=1) * is_like).sum(axis=0)
    places = places[np.argsort(np.minimum(np.arange(len(places)), ranks), kind="stable")]
    grades = loss_grades(np.concatenate([known["loss"], marks["loss"][places]]))
    is_repeat = np.ones(len(grades), bool)
    is_repeat[np.unique(grades, return_index=True)[1]] = False
    return places[np.argsort(is_repeat[len(known) :], kind="stable")]


def loss_grades(losses: Array) -> Array:
    """Equal for fits that are one function."""
    return np.asarray(np.rint(np.log(np.clip(losses, 1e-300, 1e300)) / SAME_LOSS))

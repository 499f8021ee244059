"""An episode: a few thousand fits of evolution, on its own columns, rows and loss."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eqseek.data.dataset import Array
from eqseek.errors import InputError
from eqseek.expression.assembly import Lift
from eqseek.expression.formula import Formula
from eqseek.expression.operators import CODES, OPERATORS
from eqseek.expression.user_functions import Functions
from eqseek.jit.chance import make_state
from eqseek.kernels.least_squares import Rows
from eqseek.search.context import SearchContext
from eqseek.search.evolution.loop import CELL, HELD, Population, evolve, make_population
from eqseek.search.evolution.seeds import make_seeds
from eqseek.trees.fitting import make_tree_workspace
from eqseek.trees.frame import Frame
from eqseek.trees.reading import to_tree
from eqseek.trees.subsample import Subsample
from eqseek.trees.writing import to_formula

FLOORS = (1e-3, 1e-4, 1e-5, 1e-7)  # an episode draws one
MOST_FITS = 2400  # many short episodes beat a few long ones
LONG_TERMS, LONG_FITS = 9, 400  # longer trees are slow to fit, and seldom laws
SMOOTHED_PRICE = 9.0  # of a unit of cost, in log-loss: this, over the table's rows
SMOOTHED_LENGTH = 0.5  # what survives at the noise floor is short, and soon found
SLACK = 3.0  # units of cost that rounding may save a tree, on smoothed data
STRIDE = 30  # fits between looks for an exact one; and then, for making it simpler
RIVALS, RIVAL_COST = 12, 5.0  # the most that a noisy episode hands over, and how far behind
_SUMS = {CODES["+"], CODES["-"]}
_ADDING = _SUMS | {row.code for row in OPERATORS if row.name.isalnum()}


@dataclass(frozen=True)
class Episode:
    frame: Frame
    rows: Rows
    space: Array
    population: Population
    length: int
    is_noisy: bool
    functions: Functions  # the user's own
    lift: Lift | None = None
    is_brief: bool = False  # whether it hands over only its best tree: the front has shorter ones

    @staticmethod
    def begin(
        context: SearchContext,
        subsample: Subsample,
        formulas: Sequence[Formula],
        terms: int,
        fits_per_term: int,
    ) -> Episode:
        """It tries the plainest forms and `formulas`, and then edits the best."""
        (frame, sample, _), problem, noisy = subsample, context.problem, context.is_noisy
        floor, functions = None if noisy else context.rng.choice(FLOORS), problem.functions
        rows, space, features, spread = subsample.lay_out(problem.space, problem.format, floor)
        trees = [t for f in formulas[::-1] if (t := to_tree(f, frame, functions)) is not None]
        plain = make_seeds(features[:, : len(frame.columns)], sample.y / frame.unit, frame.signed)
        space["most_terms"] = terms = min(terms, context.most_terms)
        if context.removed:  # closeness counts for as much as it would on all the noisy rows
            space["floor"] = sample.count * (context.removed / spread) ** 2
            space["price"], space["depth"] = SMOOTHED_PRICE / context.data.count, 0
            space["exact"], space["slack"] = 0, SLACK * space["floor"] * space["price"]
        length = LONG_FITS if terms > LONG_TERMS else min(fits_per_term * terms, MOST_FITS)
        length = int(length * SMOOTHED_LENGTH) if context.removed else length
        population = make_population(np.stack([*trees, *plain]))
        return Episode(frame, rows, space, population, length, noisy, functions)

    @property
    def fits_left(self) -> int:
        """It runs for its length, and for half of that after its last gain."""
        status = self.population.status[0]
        end = max(self.length, status["gained"] + self.length // 2)
        return max(int(end - status["fits"]), 0)

    @property
    def effort(self) -> float:
        """Of one of its fits."""
        return 0.3 + 0.35 * len(self.rows.data)

    @property
    def is_exact(self) -> bool:
        return bool(self.population.entries["loss"].min() < self.space["exact"][0])

    def evolved(self, seed: int, most: int) -> tuple[Episode, int]:
        """After at most so many fits, and their count. It pauses at a first exact fit."""
        later = replace(self, population=Population(*(array.copy() for array in self.population)))
        workspace, rng, work = make_tree_workspace(len(self.rows.data)), make_state(seed), 0
        is_awaited = not self.is_exact
        while fits := min(most - work, later.fits_left, max(STRIDE, work // 3)):  # gains prolong it
            evolve(later.population, self.space, self.rows, workspace, rng, fits)
            work += fits
            if is_awaited and later.is_exact:
                is_awaited, most = False, min(most, work + STRIDE)
        return later, work

    def harvest(self) -> tuple[Formula, ...]:
        """The best tree of each number of terms, if it is new and fits better than shorter ones."""
        entries, found, least = self.population.entries, [], np.inf
        scores = entries["score"][:HELD]
        for k in scores.reshape(-1, CELL).argmin(axis=1) + np.arange(0, HELD, CELL):
            found += [k] * bool(entries["loss"][k] < least)
            least = min(least, entries["loss"][k])
        if self.is_brief and not self.is_exact:
            found = [int(scores.argmin())]
        if self.is_noisy and not self.fits_left:
            # A sample cannot tell close rivals apart, so they all go on to be judged on every row.
            close = np.flatnonzero(scores < scores.min() + RIVAL_COST * self.space["price"][0])
            found += close[np.argsort(scores[close])][:RIVALS].tolist()
        new = [k for k in dict.fromkeys(found) if entries["new"][k]]
        entries["new"][new] = False
        formulas = []
        for k in new:
            with suppress(InputError):  # nested calls may be too long to write out
                formulas.append(to_formula(self.population.trees[k], self.frame, self.functions))
        return tuple(map(self.lift, formulas) if self.lift else formulas)


def count_terms(formula: Formula) -> int:
    """About as many as its tree has: each sign, function and bracket adds one."""
    ops = formula.ops
    brackets = sum(op in _SUMS and after not in _ADDING for op, after in pairwise(ops))
    return 1 + sum(op in _ADDING for op in ops) + brackets

"""One search for a sum: its rows, its view of the target, and a library to suit what is known."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import product, times, total
from eqseek.expression.formula import Formula
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate, evaluate_all
from eqseek.objectives.rounding import FULL_DIGITS, Rounding
from eqseek.search.context import SearchContext
from eqseek.search.strategies.terms import factors
from eqseek.search.strategies.terms.library import Ingredients, Library
from eqseek.search.strategies.terms.stepwise import GREEDS, CandidateSum, Stepwise
from eqseek.search.transforms import PLAIN, Transform

ROWS, SPREAD_AMONG, RANDOM_ROWS, WORST_ROWS = 64, 1000, 20, 20
TERMS, PART_TERMS = (3000, 3000, 6000), 2000
SMOOTHED_FLOOR = 30.0  # rows' worth of the noise that is left in a smoothed target
KNEES = (0.02, 0.1, 0.5, 0.9)  # quantiles of the target, below which a relative loss turns additive
# Of attempts on a rounded table: those that weigh each row by its rounding errors, if a formula is
# so close that its slopes tell what the inputs' errors do.
ROUNDING_SHARE, CLOSE = 0.8, 0.01
JITTER, FAMILY_JITTER = 0.4, 0.7  # of costs, so that each library reaches further in some direction
CHOICE_PRICE = 0.7  # of each nat that naming a column takes
MOST_PARTS = 3
NESTING_COST, STEM_COST = 1.0, 2.0
CANCELLATION = 1e-13  # the most relative error that arithmetic may excuse
UNSEEN_MARGIN = 10.0  # times their rounding, for rows that the constants were not fitted to
HIGHEST_FLOOR = 1e-6  # a formula whose slopes excuse more than this loss is wild
CERTAIN_FLOOR = 1e-20
NEGLIGIBLE = 1e-10  # a denominator's constant term, against its mean
FRUGAL_GREED = 2.0
LAST_ROUNDS = 4  # that cheaper sums get, once one is exact


class Plan(NamedTuple):
    """What one attempt hands on to the next."""

    latest: Formula  # whose worst rows are among the next ones
    view: Transform = PLAIN
    is_ratio: bool = False
    parts: tuple[Formula, ...] = ()  # further inputs
    stems: tuple[Formula, ...] = ()
    left: int = 0  # attempts after this one
    rounds: int = 9
    has_families: bool = True
    is_part: bool = False  # of a larger formula, so that its target is known only to `data.sigma`


class Attempt:
    def __init__(self, context: SearchContext, plan: Plan, rounding: Rounding) -> None:
        rng, columns = context.rng, context.some_columns()
        self._plan, self._rounding = plan, rounding
        self._table = table = context.some_rows(SPREAD_AMONG)
        self._knee = knee = np.quantile(np.abs(table.y[table.y != 0]), rng.choice(KNEES))
        misses = self._misses(plan.latest)
        self._sample = sample = _spread_rows(table, columns, misses)
        target, slopes = plan.view.transform(sample.y)
        errors = np.hypot(sample.y, knee)
        if plan.is_part:
            errors = context.noise.deviations(sample, sample.y)
        elif rounding.target.digits < FULL_DIGITS and rng.random() < ROUNDING_SHARE:
            own = self._errors(plan.latest, sample)
            is_sound = np.isfinite(own).all() and np.median(misses) < CLOSE
            errors = own + 0.1 * np.median(own) if is_sound else errors
        weights = 1 / errors / np.abs(slopes)
        weights /= np.linalg.norm(weights * target)
        self._weights = weights * np.abs(slopes)  # of the table's own residuals
        vocabulary = draw_vocabulary(context, sample.X, columns, plan)
        count = PART_TERMS if plan.is_part else rng.choice(TERMS)
        library = Library(sample.X, weights, vocabulary, count, target if plan.is_ratio else None)
        self._search = Stepwise(library, target * weights, rng)
        if context.removed:  # a closer sum would only follow the smoother's own errors
            noise = np.sum((context.removed * errors * self._weights) ** 2)
            self._search.floor = float(SMOOTHED_FLOOR * noise / context.data.count)
        self._least_floor = self._search.floor if context.removed else 0.0
        self.formula: Formula | None = None  # with the shortest description so far
        self.is_exact = False

    def run(self, rounds: int) -> int:
        """Return the rounds that it took."""
        search, best, done, end = self._search, None, 0, rounds
        while done < end and len(search.library):
            search.advance()
            done += 1
            if (own := search.best(len(self._sample) / 2)) is not best and own and own.terms:
                best, self.formula = own, self._written(own)
                errors = self._errors(self.formula, self._sample)
                if 0 < (floor := float(np.sum((errors * self._weights) ** 2))) < HIGHEST_FLOOR:
                    search.floor = max(floor, self._least_floor)
                if own.loss < search.floor:
                    self.is_exact, search.most_constants = self._holds(self.formula), own.constants
                    # Few digits leave room for a lucky approximation, so the search goes on.
                    if self.is_exact and (search.floor < CERTAIN_FLOOR or own.constants < 3):
                        end = min(done + LAST_ROUNDS, rounds)
        return max(done, 1)

    def beats(self, rival: Formula) -> bool:
        """Whether its formula is the closer, mostly on rows that it was not fitted to."""
        assert self.formula
        return bool(np.mean(self._misses(self.formula)) < np.mean(self._misses(rival)))

    @property
    def options(self) -> tuple[Formula, ...]:
        """Its best sums, from the frugal to the close, for a target that is itself a little off."""
        sums = (self._search.best(greed) for greed in (*GREEDS, len(self._sample) / 2))
        return tuple(dict.fromkeys(self._written(own) for own in sums if own and own.terms))

    @property
    def stems(self) -> tuple[Formula, ...]:
        """The terms of its best sums, without their coefficients or their families' members."""
        search = self._search
        sums = [search.best(greed) for greed in (len(self._sample) / 2, FRUGAL_GREED)]
        lists = (search.library.factors(*term) for own in sums if own for term in own.terms)
        plain = ([factor for factor in own if not factor.constants] for own in lists)
        return tuple(dict.fromkeys(product(own) for own in plain if own))

    def _misses(self, formula: Formula) -> Array:
        X, y = self._table.X, self._table.y
        return np.asarray(np.abs(evaluate(formula, X) - y) / np.hypot(y, self._knee))

    def _errors(self, formula: Formula, data: Dataset) -> Array:
        """What the table's rounding could explain on each row, were this the law."""
        written, whole = self._rounding.tolerances(formula, data, to_blocks(data.X))
        return np.asarray(np.minimum(whole, written + CANCELLATION * np.hypot(data.y, self._knee)))

    def _holds(self, formula: Formula) -> bool:
        """Whether it is about as close on the other rows."""
        table = self._table
        misses = np.abs(evaluate(formula, table.X) - table.y) / self._errors(formula, table)
        return bool(np.quantile(misses, 0.99) < UNSEEN_MARGIN)

    def _written(self, found: CandidateSum) -> Formula:
        library, places = self._search.library, [term.place for term in found.terms]
        values, is_below = found.coefficients / library.sizes[places], library.is_below[places]
        offset = 1 + values @ library.means[places]
        has_offset = not abs(offset) < NEGLIGIBLE
        divisor = offset if has_offset else -values[is_below][0]
        terms = found.written(library, np.where(is_below, -1, 1) / divisor)
        whole = total(list(compress(terms, ~is_below)) or [times(0)])
        if is_below.any():
            below = [*[Formula.number(1)] * int(has_offset), *compress(terms, is_below)]
            whole = Formula.apply("/", whole, total(below))
        return self._plan.view.wrap(whole)


def some_parts(context: SearchContext, parts: Sequence[Formula]) -> tuple[Formula, ...]:
    """A few that vary, and are defined on every row. Those that are listed often are likelier."""
    rng, operators = context.rng, context.problem.operators
    order = dict.fromkeys(parts[k] for k in rng.permutation(len(parts)))
    allowed = [part for part in order if part.operators <= operators]
    spreads = np.ptp(evaluate_all(allowed, context.data.X), axis=1) if allowed else []
    usable = [part for part, spread in zip(allowed, spreads, strict=True) if 0 < spread < np.inf]
    return tuple(usable[: rng.integers(1, MOST_PARTS + 1)])


def draw_vocabulary(
    context: SearchContext, X: Array, columns: Sequence[int], plan: Plan
) -> Ingredients:
    rng, operators = context.rng, context.problem.operators
    formulas = [*map(Formula.variable, columns), *plan.parts]
    costs = CHOICE_PRICE * math.log(len(formulas)) + rng.normal(0, JITTER, len(formulas))
    inputs = dict(zip(formulas, np.maximum(costs, 0).tolist(), strict=True))
    found = list(_factors(inputs, X, plan.has_families, rng))
    if not operators >= DEFAULT_OPERATORS:
        found = [own for own in found if own.written(1, own.centre).operators <= operators]
    return Ingredients(inputs, dict.fromkeys(plan.stems, STEM_COST), found)


def _factors(
    inputs: dict[Formula, float], X: Array, has_families: bool, rng: np.random.Generator
) -> Iterator[factors.Factor]:
    for (formula, cost), x in zip(inputs.items(), evaluate_all(list(inputs), X), strict=True):
        own = factors.functions_of_input(formula, bool(x.min() < 0 < x.max()))
        if has_families and len(formula) == 1:
            own = [*own, *factors.families(formula.columns[0], x)]
        cost += NESTING_COST * (len(formula) > 1)
        extra = [*(cost + rng.normal(0, FAMILY_JITTER, len(factors.OUTERS))).tolist(), cost]
        yield from (factors.Factor(f[0], f[1] + extra[f.outer], *f[2:]) for f in own)
    for pair in combinations(inputs, 2):
        cost = sum(inputs[formula] for formula in pair)
        yield from (factors.Factor(f[0], f[1] + cost) for f in factors.functions_of_pair(*pair))


def _spread_rows(data: Dataset, columns: list[int], misses: Array) -> Dataset:
    """Some at random, and some that are badly missed, since a term may show on few rows.

    The rest are each far from all before, since a trajectory lingers in one place.
    """
    X = data.X[:, columns] / (np.ptp(data.X[:, columns], axis=0) + 1e-300)
    worst = np.argsort(-misses[RANDOM_ROWS:])[: 2 * WORST_ROWS : 2] + RANDOM_ROWS
    rows = [*range(min(RANDOM_ROWS, len(X))), *worst.tolist()]
    distances = np.sum((X[:, None] - X[rows]) ** 2, axis=2).min(axis=1)
    distances[rows] = -1
    while len(rows) < min(ROWS, len(X)):
        rows.append(int(distances.argmax()))
        distances = np.minimum(distances, np.sum((X - X[rows[-1]]) ** 2, axis=1))
        distances[rows[-1]] = -1
    return data.take(np.array(rows))

"""Finds a shorter formula that equals a given one, or stays within a tolerance of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.knowledge import checked_tolerance
from eqseek.data.ranges import points_within, read_ranges
from eqseek.data.shape import Shape
from eqseek.errors import InputError
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import lookups, spelt
from eqseek.expression.loosening import free_decimals, loosen, pruned
from eqseek.expression.names import FUNCTIONS, symbols_for
from eqseek.expression.operators import DEFAULT_OPERATORS, VARIABLE
from eqseek.expression.parser import names_in
from eqseek.expression.text import to_text
from eqseek.fitting.solver import COARSE, Solver
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model
from eqseek.model.template_reader import read_formula, right_side
from eqseek.objectives.error_bars import Weighted
from eqseek.objectives.largest import Largest
from eqseek.result.equations import Equation
from eqseek.result.record import Result
from eqseek.run.driver import discover
from eqseek.run.job import Job
from eqseek.run.settings import LARGEST_SIZE, Settings

WORK = 10_000  # evaluations, by default; three times as many within a tolerance
NEARLY_WHOLE = 0.01
SEARCHED_POINTS, FITTED_POINTS, TESTED_POINTS = 500, 2000, 50_000
LEAST_POINTS, WIDER_RANGES = 100, 4  # on which a formula must agree; and ranges beyond ANYWHERE
EQUAL = 1e-11  # of a value, plus a typical one
ANYWHERE, NEARBY = 8.0, (0.4, 2.5)  # with no range: where equality is tested, and searched for


@dataclass(frozen=True)
class Simplified:
    formula: str
    size: int
    original_size: int
    worst_error: float  # on the tested points; zero if it was found by algebra
    method: str  # "algebra", "search" or "none"

    def __str__(self) -> str:
        return self.formula


class Goal(NamedTuple):
    ranges: Mapping[str, Any] | None = None
    tolerance: float | None = None  # None asks for an equal formula
    relative: bool = False  # whether the tolerance is a share of the value


def simplify_text(text: str, goal: Goal, settings: Settings) -> Simplified:
    """Every name in it is a variable."""
    columns = [name for name in names_in(right_side(text)) if name not in ("pi", *FUNCTIONS)]
    return _simplify(read_formula(text, columns), columns, {}, goal, settings)


def simplify_member(
    equation: Equation, result: Result, goal: Goal, settings: Settings
) -> Simplified:
    """Over the ranges that it was fitted on, where the goal gives no others.

    A lookup keeps its name and its values: it is one more variable, over the range of those.
    """
    member, width = equation.member, len(result.columns)
    if member.by_group:
        raise InputError("the constants differ between groups; give one group's formula as text")
    formula, symbols, _ = spelt(member.formula, equation.symbols, equation.names)
    spans = [(min(each.values), max(each.values)) for each in lookups(member.formula)]
    ranges, looked_up = [*result.ranges, *spans], symbols[width:]
    shape = _shape_of(formula, result, ranges, looked_up)
    fitted = dict(enumerate(ranges))
    return _simplify(formula, result.columns, fitted, goal, settings, shape, looked_up)


def _shape_of(
    formula: Formula, result: Result, ranges: list[tuple[float, float]], looked_up: list[str]
) -> Shape | None:
    """A model holds no rows, so its own values stand in for the target's."""
    if not result.knowledge.shape:
        return None
    X, columns = points_within(np.array(ranges), SEARCHED_POINTS, 0), [*result.columns, *looked_up]
    y = np.nan_to_num(evaluate(formula, X), posinf=0, neginf=0)
    return Shape.of(result.knowledge, Dataset.build(X, y, columns, result.target))


@np.errstate(all="ignore")
def _simplify(
    original: Formula,
    columns: Sequence[str],
    fitted: dict[int, tuple[float, float]],
    goal: Goal,
    settings: Settings,
    shape: Shape | None = None,
    looked_up: Sequence[str] = (),
) -> Simplified:
    """The variables after the columns are lookups, written as `looked_up` has them."""
    ranges, tolerance, _ = goal
    given, symbols = fitted | read_ranges(ranges, columns), [*symbols_for(columns), *looked_up]
    _check(tolerance, [symbols[k] for k in original.columns if k not in given])
    limits = np.array([given.get(k, (-ANYWHERE, ANYWHERE)) for k in range(len(symbols))])
    operators = DEFAULT_OPERATORS | original.operators
    positive = frozenset(k for k, (low, _) in given.items() if low >= 0)
    nonzero = frozenset(k for k, (low, high) in given.items() if low * high > 0)

    def tidy(each: Formula) -> Formula:
        return canonical(each, operators, positive=positive, nonzero=nonzero)

    def size(each: Formula) -> int:
        return len(each) + sum(n.op == VARIABLE and n.link >= len(columns) for n in each)

    best, error = min(original, tidy(original), key=size), 0.0
    best = best if _keeps(shape, original, best) else original
    method = "algebra" if size(best) < size(original) else "none"
    if best.columns and len(best) > (1 if tolerance else 2 * len(best.columns) + 1):
        near = np.array([given.get(k, NEARBY) for k in range(len(symbols))])
        # With no range, equal means equal wherever the formula's own numbers could matter.
        sizes = {abs(node.value) for node in original if abs(node.value) > ANYWHERE / 2}
        reaches = sorted(sizes)[-WIDER_RANGES:] if set(original.columns) - set(given) else []
        wider = [
            np.array([given.get(k, (-3 * size, 3 * size)) for k in range(len(symbols))])
            for size in reaches
        ]
        target = _Target(original, limits, near, wider, goal, shape)
        settings = replace(settings, operators=operators, keep_outliers=True)
        for found in sorted(map(tidy, target.candidates(best, settings)), key=size):
            if size(found) < size(best) and (met := target.meet(found)):
                (best, error), method = met, "search"
    return Simplified(to_text(best, symbols), size(best), size(original), error, method)


def _keeps(shape: Shape | None, original: Formula, other: Formula) -> bool:
    """Whether all that is proved of the one is proved of the other, and nothing refuted."""
    if shape is None or other == original:
        return True
    from eqseek.shapes.proofs import ROUNDS, prove_groups

    before, after = (prove_groups(Model(each), shape, ROUNDS)[0] for each in (original, other))
    return all(after[claim].status in ("proved", before[claim].status) for claim in shape.claims)


def _check(tolerance: float | None, lacking: list[str]) -> None:
    if tolerance is None:
        return
    checked_tolerance(tolerance)
    if lacking:
        raise InputError(f"a tolerance holds over a range; give one for {', '.join(lacking)}")


def _with_whole_numbers(formula: Formula) -> Formula:
    """A factor of 1.0001 may be left out, if the tolerance allows."""
    values = enumerate(formula.constants)
    near = {k: round(v) for k, v in values if abs(v - round(v)) < NEARLY_WHOLE * abs(v) < 1}
    return formula.substitute({k: Formula.number(whole) for k, whole in near.items()})


class _Target:
    """The original's values, wherever it has any, and how far each may be missed."""

    def __init__(
        self, original: Formula, limits: Array, near: Array, wider: Sequence[Array], goal: Goal,
        shape: Shape | None,
    ) -> None:  # fmt: skip
        self.shape = shape
        self.original, self.tolerance, self.relative = original, goal.tolerance, goal.relative
        self.fitted = self._points(near, FITTED_POINTS)
        if len(self.fitted[0]) < SEARCHED_POINTS / 10:
            self.fitted = self._points(limits, TESTED_POINTS)
        tested = zip(self.fitted, self._points(limits, TESTED_POINTS), strict=True)
        self.tested = [np.concatenate(pair) for pair in tested]
        if len(wider):
            further = zip(
                self.tested, *(self._points(each, FITTED_POINTS) for each in wider), strict=True
            )
            self.tested = [np.concatenate(parts) for parts in further]

    def _points(self, limits: Array, count: int) -> tuple[Array, Array, Array]:
        X = points_within(limits, count, count)
        y = evaluate(self.original, X)
        X, y = X[np.isfinite(y)], y[np.isfinite(y)]
        allowed = EQUAL * (
            np.abs(y) + (np.median(np.abs(y)) if len(y) else 0) + 1e-5 * (not y.any())
        )
        if self.tolerance:
            allowed = np.maximum(
                self.tolerance * (np.abs(y) if self.relative else 1), allowed / 100
            )
        return X, y, allowed

    def candidates(self, best: Formula, settings: Settings) -> Iterator[Formula]:
        X, y, allowed = (each[:SEARCHED_POINTS] for each in self.fitted)
        X = X * np.isin(range(X.shape[1]), best.columns)
        shorter = [free_decimals(rest) for _, rest in pruned(best)]
        yield from shorter
        with suppress(InputError):  # it is hardly ever defined, or its values are out of reach
            data = Dataset.build(X, y, sigma=allowed / 2 if self.tolerance else None)
            data = replace(data, rules=replace(data.rules, shape=self.shape))
            own = replace(settings, max_size=min(len(best) - 1, LARGEST_SIZE))
            if settings.time_limit is None and settings.max_evaluations is None:
                own = replace(own, max_evaluations=WORK * (3 if self.tolerance else 1))
            for member in discover(Job(data, own, [*map(loosen, shorter)])).front:
                yield from (member.formula, _with_whole_numbers(member.formula))

    def meet(self, formula: Formula) -> tuple[Formula, float] | None:
        """The formula with the fewest digits that meet the goal, and its worst error."""
        closest = formula
        with suppress(InputError):  # as for the search
            closest = self._minimax(formula) if self.tolerance and formula.constants else formula
        # The search's own constants obey any shape, which the minimax ones know nothing of.
        return self._rounded(closest) or (self._rounded(formula) if self.shape else None)

    def _rounded(self, formula: Formula) -> tuple[Formula, float] | None:
        X, y, allowed = self.tested
        if len(y) < LEAST_POINTS or not np.all(np.abs(evaluate(formula, X) - y) <= allowed):
            return None
        if not _keeps(self.shape, self.original, formula):
            return None
        for digits in range(3, 18):
            rounded = formula.with_constants(float(f"{v:.{digits}g}") for v in formula.constants)
            errors = np.abs(evaluate(rounded, X) - y)
            if np.all(errors <= allowed) and _keeps(self.shape, self.original, rounded):
                break
        return rounded, float(np.nanmax(errors / (np.abs(y) if self.relative else 1), initial=0))

    def _minimax(self, formula: Formula) -> Formula:
        X, y, allowed = self.fitted
        solver = Solver(Dataset.build(X, y, sigma=allowed))
        found = solver.settle(Model(formula), Largest(Weighted()), COARSE._replace(passes=20))
        return found[0].formula if found else formula

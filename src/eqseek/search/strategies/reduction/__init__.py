"""Makes a smaller problem, by symmetry, separability and derived inputs, and searches that."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import Lift, step, times
from eqseek.expression.formula import Formula
from eqseek.fitting.polynomial_surrogate import fit_surface
from eqseek.kernels.evaluate import evaluate, gradient
from eqseek.search import transforms
from eqseek.search.context import SearchContext
from eqseek.search.strategies.fresh import Fresh
from eqseek.search.strategies.guide import Guide
from eqseek.search.strategies.ratios import FoundRatios, find_ratios
from eqseek.search.strategies.reduction.separability import cut, plain_terms, separate
from eqseek.search.strategies.reduction.symmetry import Inputs, find_inputs
from eqseek.search.strategies.sparse import Sparse
from eqseek.search.strategies.terms import SHORT_ROWS, Terms
from eqseek.search.strategy import Opening, Sprint, Strategy
from eqseek.search.subexpressions import plainer
from eqseek.selection.proposer import Snapshot
from eqseek.trees.tree import WIDTH

ROWS, SLOPED_ROWS = 600, 160  # of the smaller problem, and for finding symmetries
ATTEMPTS, ATTEMPT_EFFORT = 4, 70
BREVITY = 0.5  # of an episode on the smaller problem: where it is the right one, few fits solve it
CUT_SHARE, SURFACE_SHARE, VIEW_SHARE = 0.47, 0.17, 0.14  # the rest take a good formula whole
UNREDUCED_SHARE = 0.25  # of cuts and views that keep their columns, since slopes can mislead
LONE_SHARE = 0.2  # of its effort, on one column, where only cuts and views are left
SEPARATED_SHARE = 0.6  # of cuts, where the values allow it
USABLE_SHARE = 0.8  # of the rows, on which the smaller problem must be defined
CLOSEST = 4  # good formulas to choose among
PLAIN_REACH = 2e-3  # a constant outside the cut that is this near a plain number is taken to be it
# Of attempts, on so many rows, that take plain terms off the target if they leave this share of it.
REMAINDER_SHARE, REMAINDER_ROWS, SMALL = 0.4, 100, 0.1
TRANSFORMS = {
    transforms.LOGARITHM: 2,
    transforms.NEGATIVE_LOGARITHM: 1,
    transforms.Transform("log(1 + u)", "exp(u) - 1"): 1,
    transforms.Transform("-log(1 - u)", "1 - exp(-u)"): 1,
    transforms.ROOT: 1,
    transforms.SQUARE: 0.5,
    transforms.ARCSINE: 1,
    transforms.ARCCOSINE: 1,
    transforms.ARCTANGENT: 0.5,
}
# Who searches a smaller problem of one input, and of more.
SOLVERS: dict[type[Strategy | Terms], tuple[float, float]] = {
    Guide: (0.7, 0.6),
    Sparse: (0.12, 0.3),
    Fresh: (0.13, 0.35),
    Terms: (0.2, 0.25),
}


class _Question(NamedTuple):
    """What should stand in a context's last column, and an approximation of it."""

    surround: Formula
    target: Array
    errors: Array
    values: Array
    slopes: Array


class Reduction(Strategy):
    SHARES, SPRINT, EXACT_WAIT = (5, 3, 2), Sprint(5, 100), 250
    SMOOTHED_SHARE, ROUGH_SHARE = 1.0, 0.0

    def share(self, snapshot: Snapshot) -> float:
        return (
            super().share(snapshot)
            * bool(snapshot.leads)
            * (1 if len(self.problem.columns) > 1 else LONE_SHARE)
        )

    def open(self, context: SearchContext) -> Opening:
        sample = context.some_rows(ROWS)
        for attempt in range(1, ATTEMPTS + 1):
            question = _ask(context, sample, is_first=not context.turn and attempt == 1)
            if inputs := _fewer_inputs(context, sample, question):
                opening = _search(context, sample, question, inputs)
                return opening._replace(effort=opening.effort + attempt * ATTEMPT_EFFORT)
        return Opening(effort=2 * ATTEMPTS * ATTEMPT_EFFORT)  # so that it is not soon asked again


def _ask(context: SearchContext, sample: Dataset, is_first: bool) -> _Question:
    """The first is put to a polynomial, whose slopes are truer than an early formula's."""
    rng, (X, y) = context.rng, (sample.X, sample.y)
    hole, errors = Formula.variable(X.shape[1]), context.noise.deviations(sample, y)
    closest = [formula for formula in context.known[-CLOSEST:] if formula.columns]
    # At first no formula is right enough in part for a cut.
    kind, surround = rng.random() * (1 - CUT_SHARE * context.is_sprint), hole
    if large := None if is_first else _large_terms(context, sample):
        surround, y = Formula.apply("+", large, hole), y - evaluate(large, X)
    if is_first or large or not closest or kind < SURFACE_SHARE:
        columns = context.some_columns()
        slopes = np.zeros(X.T.shape)
        has_logs = is_first or rng.random() < 0.75
        values, slopes[columns] = fit_surface(X[:, columns], y, 1 / errors, has_logs)
        return _Question(surround, y, errors, values, slopes)
    formula = closest[rng.integers(len(closest))]
    if kind > 1 - CUT_SHARE:
        separated = separate(formula, sample.take(slice(SLOPED_ROWS)), errors[:SLOPED_ROWS], rng)
        surround, part = (
            separated
            if separated and rng.random() < SEPARATED_SHARE
            else cut(formula, X.shape[1], rng)
        )
        surround, (values, slopes) = plainer(surround, PLAIN_REACH), gradient(part, X)
        whole, by = gradient(surround, np.column_stack([X, values]))
        return _Question(
            surround, values + (y - whole) / by[-1], errors / abs(by[-1]), values, slopes
        )
    view = transforms.PLAIN
    if kind < SURFACE_SHARE + VIEW_SHARE:
        view = transforms.draw_view(TRANSFORMS, y, context.problem.operators, rng)
    target, by = view.transform(y)
    values, slopes = gradient(step(view.inner).compose(formula), X)
    return _Question(view.wrap(hole), target, errors * np.abs(by), values, slopes)


def _large_terms(context: SearchContext, sample: Dataset) -> Formula | None:
    """Now and then, the plain terms of a good formula, if they are nearly all of the target."""
    rng = context.rng.spawn(1)[0]  # so that a table with no such terms is searched as without them
    if context.is_noisy or rng.random() > REMAINDER_SHARE or len(sample) < REMAINDER_ROWS:
        return None
    known = (context.pick, *context.known)
    large = plain_terms(known[rng.integers(len(known))], PLAIN_REACH * rng.choice([1, 10]))
    left = np.abs(sample.y - evaluate(large, sample.X)) if large else np.zeros(1)
    spread = np.median(np.abs(sample.y - np.median(sample.y)))
    return large if 0 < left.max() < np.inf and np.median(left) < SMALL * spread else None


def _fewer_inputs(context: SearchContext, sample: Dataset, question: _Question) -> Inputs | None:
    """What the answer depends on, if that makes the problem smaller."""
    (surround, target, errors, values, slopes), rng = question, context.rng
    usable = np.isfinite(target + values + 1 / errors + errors + slopes.sum(axis=0))
    if usable.mean() <= USABLE_SHARE:
        return None
    rows, is_part = np.flatnonzero(usable)[:SLOPED_ROWS], len(surround) > 1
    if is_part and rng.random() < UNREDUCED_SHARE:
        used = np.flatnonzero(slopes[:, rows].any(axis=1)).tolist()
        inputs = Inputs(list(map(Formula.variable, used)), Formula.number(1))
    else:
        vectors = sample.X[rows], values[rows], slopes[:, rows], target[rows], 1 / errors[rows]
        inputs = find_inputs(*vectors, rng)
    is_smaller = is_part or 0 < len(inputs.formulas) < len(context.problem.columns)
    return inputs if is_smaller and len(inputs.formulas) <= WIDTH else None


def _search(
    context: SearchContext, sample: Dataset, question: _Question, inputs: Inputs
) -> Opening:
    width, scales = sample.X.shape[1], evaluate(inputs.prefactor, sample.X)
    lift = Lift.scaling(inputs.prefactor, width, inputs.formulas).within(question.surround)
    y, errors = question.target / scales, question.errors / np.abs(scales)
    if not inputs.formulas:
        return Opening(candidates=(lift(times(float(np.nanmedian(y)))),))
    X = np.column_stack([evaluate(formula, sample.X) for formula in inputs.formulas])
    usable = (np.abs(np.column_stack([X, y, errors, 1 / errors])) < 1e100).all(axis=1)
    if usable.mean() < USABLE_SHARE or not np.ptp(X[usable], axis=0).all() or not y[usable].any():
        return Opening()
    smaller = context.reduced(replace(sample, X=X, y=y, sigma=errors).take(usable))
    first = replace(smaller, turn=0 if context.is_sprint else int(context.rng.integers(3)))
    found, more, is_exact = FoundRatios((), 0, False) if context.is_noisy else find_ratios(first)
    if is_exact and context.is_sprint:
        return Opening(None, tuple(map(lift, found)), more)
    is_due = len(context.data) > SHORT_ROWS and not context.is_sprint
    is_able = {Guide: context.problem.original.guide and not context.is_sprint, Terms: is_due}
    shares = [pair[len(inputs.formulas) > 1] * is_able.get(k, 1) for k, pair in SOLVERS.items()]
    solver = list(SOLVERS)[context.rng.choice(len(SOLVERS), p=np.divide(shares, sum(shares)))]
    if context.is_sprint and not context.turn:
        solver, smaller = Sparse if len(inputs.formulas) > 1 else Fresh, first
    episode, sums, effort = solver(smaller.problem).open(smaller)
    return Opening(
        episode and replace(episode, lift=lift, length=int(BREVITY * episode.length)),
        tuple(map(lift, (*sums, *found))),
        effort + more,
    )

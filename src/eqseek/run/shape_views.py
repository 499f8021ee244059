"""Lets a point or a symmetry steer the search, by tables on which formulas meet it by themselves.

| Claim | A twin of each proposer sees |
|---|---|
| A point | The inputs and the target counted from it; and the target divided by that input |
| Even or odd | The input's square, and for odd the target divided by the input |
| Symmetric | The two inputs' sum and product |
| Any symmetry | The rows together with their mirror images |
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import MIN_ROWS, Dataset
from eqseek.data.shape import SYMMETRIES, Claim, Shape
from eqseek.expression.assembly import Lift, product, step, variables
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate, gradient
from eqseek.objectives import objectives_for
from eqseek.run.dimensionless import DimensionlessTwin, Twin
from eqseek.search.subproblems.delegate import Make
from eqseek.selection.proposer import Problem, Proposer

MOST_POINTS, MOST_MIRRORS = 2, 2  # that get views; each thins the effort, or doubles the rows


def steered(make: Make, problem: Problem, shape: Shape) -> tuple[Make, Problem]:
    """The proposers' own tables have no shape, since they may have other columns and targets."""
    data = replace(problem.data, rules=replace(problem.data.rules, shape=None))
    own = make if problem.template else partial(_with_twins, make, shape)
    return own, replace(problem, data=data)


def _with_twins(make: Make, shape: Shape, problem: Problem) -> Sequence[Proposer]:
    plain, data = make(problem), problem.data
    if data.X.shape[1] != len(shape.box):
        return plain
    bare = replace(data, rules=Rules(nesting=data.rules.nesting, catalogue=data.rules.catalogue))
    tables = ((_reduced(rows, lift), lift, lower) for rows, lift, lower in _changes(shape, bare))
    views = [
        DimensionlessTwin(make(replace(problem, data=table)), lift, lower, objectives_for(table))
        for table, lift, lower in tables
        if len(table) >= MIN_ROWS
    ]
    count = min((len(view.proposers) for view in views), default=0)
    twins = [Twin(views, kind, bare.rules) for kind in range(count)]
    pairs = (each for pair in zip(twins, plain, strict=False) for each in pair)
    return [*pairs, *plain[count:]]


def _reduced(data: Dataset, lift: Lift) -> Dataset:
    """A lift is linear in the target. Rows on which it ignores the target are left out."""
    X = np.column_stack([evaluate(each, data.X) for each in lift.inputs])
    offsets, units = gradient(lift.outer, np.column_stack([data.X, np.zeros(len(data))]))
    y = (data.y - offsets) / units[-1]
    sigma = None if data.sigma is None else data.sigma / np.abs(units[-1])
    return replace(data, X=X, y=y, sigma=sigma).take(np.isfinite(y))


def _changes(shape: Shape, data: Dataset) -> Iterator[tuple[Dataset, Lift, Lift]]:
    """Some rows; the way from a view's formulas to the table's; and the way back."""
    width = len(shape.box)
    for claim in islice(shape.of_kind("through"), MOST_POINTS):
        yield from ((data, *lifts) for lifts in _from_point(claim, data))
    if symmetries := shape.of_kind(*SYMMETRIES):
        yield data, *_invariants(symmetries, data)
        for claim in symmetries[:MOST_MIRRORS]:
            X = np.vstack([data.X, claim.mirrored(data.X)])
            y = np.append(data.y, SYMMETRIES[claim.kind] * data.y)
            both = replace(data.take(np.tile(np.arange(len(data)), 2)), X=X, y=y)
            data = both.take(np.random.default_rng(0).permutation(len(y)))
        same = Lift(Formula.variable(width), width, tuple(variables(width)))
        yield data, same, same


def _plus(part: Formula, number: float) -> Formula:
    name = "+" if number > 0 else "-"
    return Formula.apply(name, part, Formula.number(abs(number))) if number else part


def _from_point(claim: Claim, data: Dataset) -> Iterator[tuple[Lift, Lift]]:
    """A distance is positive on the rows' side of the point, so that it can have any power."""
    width, value = data.X.shape[1], claim.value or 0.0
    columns, target = variables(width), Formula.variable(width)
    forth, back = list(columns), list(columns)
    for k, x in zip(claim.columns, claim.at, strict=True):
        if data.highest[k] <= x:
            forth[k] = back[k] = Formula.apply("-", Formula.number(x), columns[k])
        else:
            forth[k], back[k] = _plus(columns[k], -x), _plus(columns[k], x)
    pairs = [(target, _plus(target, -value))] * (forth != columns or value != 0)
    for k in claim.columns[:1] * (len(claim.columns) == 1):
        pairs += [
            (product([forth[k], target]), step("u/v").compose(_plus(target, -value), columns[k]))
        ]
    for outer, inner in pairs:
        yield Lift(_plus(outer, value), width, tuple(forth)), Lift(inner, width, tuple(back))


def _invariants(claims: list[Claim], data: Dataset) -> tuple[Lift, Lift]:
    """Of the symmetries that share no input."""
    width = data.X.shape[1]
    columns, outer = variables(width), Formula.variable(width)
    forth, back, inner = list(columns), list(columns), outer
    for claim in claims:
        own = [columns[k] for k in claim.columns]
        if [forth[k] for k in claim.columns] != own:
            continue
        texts = ["u**2"], ["sqrt(u)"]
        if claim.kind == "symmetric":
            texts = ["u + v", "u*v"], ["(u + sqrt(u**2 - 4*v))/2", "(u - sqrt(u**2 - 4*v))/2"]
        for k, there, again in zip(claim.columns, *texts, strict=True):
            forth[k], back[k] = step(there).compose(*own), step(again).compose(*own)
        if claim.kind == "odd":
            outer, inner = product([*own, outer]), step("u/sqrt(v)").compose(inner, *own)
    return Lift(outer, width, tuple(forth)), Lift(inner, width, tuple(back))

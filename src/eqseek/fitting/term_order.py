"""Keeps interchangeable terms, such as two exponentials, in one order across groups.

Otherwise a constant would be the fast rate in one group and the slow rate in the next. This is the
label switching of mixture models, and the remedy is theirs: an ordering constraint.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations

import numpy as np

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import Operator
from eqseek.fitting.arrowhead import squares_of
from eqseek.fitting.solver import Solver
from eqseek.fitting.starts import linear_slots
from eqseek.model.model import Model
from eqseek.model.roles import roles, tagged
from eqseek.objectives.objective import Objective

SWEEPS = 3  # of exchanges, which sort up to four terms
EQUAL = 1e-6  # squares this close are those of one curve, written in two ways


def in_one_order(model: Model, objective: Objective, solver: Solver) -> Model:
    """The same curves, with like terms exchanged in each group that differs from the most."""
    local = set(model.local)
    pairs = [pair for pair in _like_terms(model.formula.skeleton) if local >= {*pair[0], *pair[1]}]
    for _ in range(SWEEPS):
        before = model
        for first, second in pairs:
            model = _exchanged(model, first, second, objective, solver)
        if model is before:
            break
    return model


def _exchanged(
    model: Model, first: list[int], second: list[int], objective: Objective, solver: Solver
) -> Model:
    table, local = model.table, model.local
    low, high = np.sort([table[:, first], table[:, second]], axis=0)
    # The constant that tells the terms apart most clearly, as a peak's centre may, sets the order.
    key = np.argmax(np.median(high - low, axis=0) / (low.std(axis=0) + high.std(axis=0) + 1e-300))
    is_rising = table[:, first[key]] < table[:, second[key]]
    is_odd = is_rising != (is_rising.mean() > 0.5)
    if not is_odd.any():
        return model
    trial, working = table.copy(), solver.working(model, objective)
    trial[:, first + second] = table[:, second + first]
    # Coefficients go with their terms, perhaps with another sign, so they are solved for.
    linear = [slot for slot in linear_slots(model.formula) if slot in local]
    lines = solver.grouped.triangles(model.formula, trial, working)
    if linear:
        lines = np.where(np.isfinite(squares_of(lines))[:, None, None], lines, 0)
        norms = np.abs(lines[:, :, linear]).max(axis=1, keepdims=True) + 1e-300
        steps = np.linalg.pinv(lines[:, :, linear] / norms) @ lines[:, :, -1:]
        trial[:, linear] -= steps[:, :, 0] / norms[:, 0]
    old, new = (
        squares_of(solver.grouped.triangles(model.formula, each, working))
        for each in (table, trial)
    )
    finest = 1e-24 * np.sum(np.prod(working, axis=0) ** 2)
    is_odd &= new <= old * (1 + EQUAL) + finest
    is_odd &= np.all(trial == np.clip(trial, *model.limits), axis=1)
    return (
        model.with_table(np.where(is_odd[:, None], trial, table), local) if is_odd.any() else model
    )


@lru_cache(maxsize=256)
def _like_terms(skeleton: Formula) -> list[tuple[list[int], list[int]]]:
    """The nonlinear constants of each two parts that have one shape, from the largest parts."""
    shapes: dict[Formula, list[list[int]]] = {}
    linear = set(linear_slots(skeleton))

    def branch(row: Operator, *operands: Formula) -> Formula:
        part = Formula.apply(row.name, *operands)
        if part.columns and (slots := [r - 1 for r in roles(part) if r - 1 not in linear]):
            shape = Formula.of(map(_without_role, part))
            shapes.setdefault(shape, []).append(slots)
        return part

    tagged(skeleton, 1).fold(lambda node: Formula.of([node]), branch)
    found: list[tuple[list[int], list[int]]] = []
    for shape in sorted(shapes, key=len, reverse=True):
        for both in combinations(shapes[shape], 2):
            first, second = ([k for k in a if k not in b] for a, b in (both, both[::-1]))
            is_within = any({*first} <= {*a} and {*second} <= {*b} for a, b in found)
            if len(first) == len(second) > 0 and not is_within:
                found.append((first, second))
    return found


def _without_role(node: Node) -> Node:
    return node if node.role == FIXED else node._replace(role=0)

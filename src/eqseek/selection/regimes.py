"""The price of a change of regime, in nats beyond what its nodes and constants cost."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import BY_NAME
from eqseek.kernels.evaluate import evaluate
from eqseek.model.breaks import (
    LEAST_ROWS,
    SMOOTH_STEPS,
    Switch,
    gaps,
    is_sharp,
    switches,
)
from eqseek.model.roles import arguments_of
from eqseek.selection.description_length import LEAF_COST, TIE_COST, number_cost

# Dearer breaks keep smooth curves smooth under more noise, and miss more faint real ones.
JOIN_COST, JUMP_COST = 3.0, 3.5
DISGUISE_COST = 2.0  # of abs(x - c) for a hinge, or a steep tanh for a jump: less plain


def regime_cost(formula: Formula, X: Array) -> float:
    """For each break: that there is one and, for a jump, which gap it lies in."""
    return sum(_break_cost(switch, X) for switch in _breaks(formula, X))


def _breaks(formula: Formula, X: Array) -> Iterator[Switch]:
    """The switches whose place was chosen, as that of max(x, y) was not."""
    for switch in switches(formula, X):
        if switch.word == "where" or any(each.constants for each in switch.operands):
            yield switch


def _break_cost(switch: Switch, X: Array) -> float:
    if switch.word == "abs":
        return (JOIN_COST + DISGUISE_COST) * bool(0 < switch.is_first.sum() < len(switch.rows))
    if switch.word != "where":  # where two curves cross, no constant says where the break is
        first, second = (each.columns for each in switch.operands)
        return JOIN_COST + DISGUISE_COST * (first == second and len(first) == 1)
    if _is_joined(switch, X):
        return JOIN_COST
    if switch.limit is None or switch.operands[1].constants:
        return JUMP_COST
    (limit,), positions = switch.operands[1], evaluate(switch.operands[0], X)[switch.rows]
    place_cost = math.log(max(len(gaps(np.sort(positions))), 1))
    return float(JUMP_COST + place_cost - number_cost(limit.value))


def _is_joined(switch: Switch, X: Array) -> bool:
    """Whether the branches of where(x < c, f, g) share c, and meet there."""
    if switch.limit is None:
        return False
    side, (node,), *branches = switch.operands
    if len(side) > 1 or not side.columns or node.role <= FREE:
        return False
    points = X[:LEAST_ROWS].copy()
    points[:, side.columns[0]] = node.value
    below, above = (evaluate(each, points) for each in branches)
    return bool(np.allclose(below, above, rtol=1e-9, atol=0))


def join_rebate(formula: Formula, X: Array) -> float:
    """That two pieces meet is one fact, however often it repeats the break and the level there."""
    rebate = 0.0
    for switch in switches(formula, X[:0]) if "where" in formula.operators else ():
        if _is_joined(switch, X):
            roles = [node.role for part in switch.operands[1:] for node in part if node.role > FREE]
            anchors = roles.count(roles[0]) - 1  # each a further leaf and operator, as in x - c
            rebate += TIE_COST * (len(roles) - len(set(roles)))
            rebate += anchors * (LEAF_COST + BY_NAME["/"].cost)
    return rebate


def unresolved_cost(formula: Formula, X: Array) -> float:
    """For pieces with too few rows, and for smooth steps with hardly a row on their slope.

    The rows cannot fix such a part's constants, which therefore seem to cost nothing.
    """
    lacking = sum(_rows_lacking(each) for each in _breaks(formula, X) if each.word != "abs")
    lacking += sum(_is_idle(each) for each in switches(formula, X) if each.word != "abs")
    steps = (
        [] if formula.operators.isdisjoint(SMOOTH_STEPS) else arguments_of(formula, SMOOTH_STEPS)
    )
    jumps = sum(is_sharp(evaluate(each, X)) for _, each in steps if each.constants)
    # A nat on every row for each that is lacking is more than a piece gains by meeting an outlier.
    return len(X) * lacking + jumps * (math.log(len(X)) + JUMP_COST + DISGUISE_COST)


def _is_idle(switch: Switch) -> bool:
    return bool(switch.is_first.all() or not switch.is_first.any())


def _rows_lacking(switch: Switch) -> int:
    counts = int(switch.is_first.sum()), int((~switch.is_first).sum())
    own = [len(each.constants) * (switch.word == "where") for each in switch.operands[-2:]]
    return sum(max(max(LEAST_ROWS, k + 1) - rows, 0) for k, rows in zip(own, counts, strict=True))

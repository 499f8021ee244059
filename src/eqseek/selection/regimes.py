"""The price of a change of regime, in nats beyond what its nodes and constants cost."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import BY_NAME
from eqseek.kernels.evaluate import evaluate
from eqseek.model.breaks import LEAST_ROWS, SMOOTH_STEPS, SWITCHING, Switch, gaps, is_sharp, switches
from eqseek.model.forms import arguments_of
from eqseek.selection.description_length import LEAF_COST, TIE_COST, number_cost

# Dearer breaks keep smooth curves smooth under more noise, and miss more faint real ones.
JOIN_COST, JUMP_COST = 1.5, 3.0
DISGUISE_COST = 2.0  # of abs(x - c) for a hinge, or a steep tanh for a jump: less plain


def regime_cost(formula: Formula, X: Array) -> float:
    """For each break: that there is one, where it lies, and any rows that its pieces lack."""
    if formula.operators.isdisjoint(SWITCHING):
        return 0.0
    return sum(_cost(switch, X) for switch in switches(formula, X))


def _cost(switch: Switch, X: Array) -> float:
    counts = int(switch.is_first.sum()), int((~switch.is_first).sum())
    if switch.word != "where" and not any(each.constants for each in switch.operands):
        return 0.0  # as in max(x, y), nothing chose its place
    if switch.word == "abs":
        return (JOIN_COST + DISGUISE_COST) * all(counts)
    wanted = [LEAST_ROWS] * 2
    if switch.word == "where":
        wanted = [max(LEAST_ROWS, len(each.constants) + 1) for each in switch.operands[2:]]
    # A nat on every row, for each that is lacking: more than a piece gains by meeting an outlier.
    cost = float(len(X) * np.maximum(np.subtract(wanted, counts), 0).sum())
    if switch.word != "where" or _is_joined(switch, X):
        return cost + JOIN_COST
    if switch.limit is not None and not switch.operands[1].constants:
        (limit,) = switch.operands[1]
        positions = np.sort(evaluate(switch.operands[0], X)[switch.rows])
        cost += math.log(max(len(gaps(positions)), 1)) - number_cost(limit.value)
    return cost + JUMP_COST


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


def imitation_cost(formula: Formula, X: Array) -> float:
    """For each smooth step that is steeper than the rows can show, and so is a jump in disguise.

    No slope fixes its place, so its constants seem to cost nothing.
    """
    if formula.operators.isdisjoint(SMOOTH_STEPS):
        return 0.0
    arguments = [each for _, each in arguments_of(formula, SMOOTH_STEPS) if each.constants]
    count = sum(is_sharp(evaluate(each, X)) for each in arguments)
    return count * (math.log(len(X)) + JUMP_COST + DISGUISE_COST)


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

"""The parts that laws seldom have, but with which a search can imitate any curve."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.operators import CONSTANT, Operator
from eqseek.kernels.evaluate import evaluate

USUAL_POWER, POWER_COST = 3.0, 1.5  # for each unit beyond it
STEEP_POWER, STEEP_COST = 8.0, 8.0  # beyond which handbooks have hardly any
ODD_ROOT_COST = 1.0  # of thirds and quarters, which a rough exponent is too often near
# Of a power of a fitted sum, with only one input. It is then mostly a cheap way to bend.
BRACKET_COST = 2.5
NESTING_COST = 3.0  # of a function of a function
# A wave with a fitted argument; and one that is not linear, or has less than a cycle in range.
WAVE_COST, CHIRP_COST, PART_CYCLE_COST = 1.5, 4.0, 5.0
ARC_COST = 3.0  # of an inverse sine with a fitted argument, which is then only a way to bend
PLAIN = 0.01
_WAVES, _ARCS = ("sin", "cos", "tan"), ("asin", "acos")


class _Part(NamedTuple):
    formula: Formula
    has_function: bool = False
    is_linear: bool = True  # in each column


def form_penalty(formula: Formula, X: Array) -> float:
    """In nats, beyond what the nodes themselves cost."""
    costs, has_one_input = [], len(formula.columns) == 1

    def branch(row: Operator, *operands: _Part) -> _Part:
        first, last = operands[0].formula, operands[-1].formula
        has_function = any(each.has_function for each in operands)
        is_function = row.arity == 1 and row.degree is None and bool(first.columns)
        if row.name == "**" and len(last) == 1 and (root := next(iter(last))).op == CONSTANT:
            costs.append(_power_cost(abs(root.value), not last.constants))
            is_bracket = bool(first.constants) and not first.operators.isdisjoint({"+", "-"})
            costs.append(BRACKET_COST * (is_bracket and abs(root.value) > 1 and has_one_input))
        if is_function:
            costs.append(NESTING_COST * has_function)
        is_fitted = is_function and not all(map(_is_plain, first.constants))
        if is_fitted and row.name in _WAVES:
            is_part = np.ptp(evaluate(first, X)) < math.tau
            costs.append(WAVE_COST + CHIRP_COST * (not operands[0].is_linear))
            costs.append(PART_CYCLE_COST * is_part)
        costs.append(ARC_COST * (is_fitted and row.name in _ARCS))
        is_linear = all(each.is_linear for each in operands) and row.name in (
            "+",
            "-",
            "*",
            "/",
            "neg",
        )
        whole = Formula.apply(row.name, *(each.formula for each in operands))
        return _Part(whole, has_function or is_function, is_linear)

    formula.fold(lambda node: _Part(Formula.of([node])), branch)
    return sum(costs)


def _is_plain(value: float) -> bool:
    """Whether it is all but 1, 2 or a half, as where an angle is simply in radians."""
    return any(math.isclose(abs(value), plain, rel_tol=PLAIN) for plain in (0.5, 1, 2))


def _power_cost(size: float, is_fixed: bool) -> float:
    steep = POWER_COST * max(size - USUAL_POWER, 0) + STEEP_COST * (size > STEEP_POWER)
    return steep + ODD_ROOT_COST * (is_fixed and size % 0.5 != 0)

"""A numeral that a column is counted from, as in T - 280, has that column's unit."""

from __future__ import annotations

from collections.abc import Callable

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT, VARIABLE, Operator


def without_origins(formula: Formula, is_origin: Callable[[int, float], bool]) -> Formula:
    """With the same units and constants. `is_origin` is asked of a column and a number."""

    def branch(row: Operator, *operands: Formula) -> Formula:
        if row.name in ("+", "-") and all(len(each) == 1 for each in operands):
            (left,), (right,) = operands
            is_shift = left.op == VARIABLE and right.op == CONSTANT and right.role == FIXED
            if is_shift and is_origin(left.link, right.value if row.name == "-" else -right.value):
                return operands[0]
        return Formula.apply(row.name, *operands)

    return formula.fold(lambda node: Formula.of([node]), branch)

"""Writes as a jump what a formula imitates with a steep function, such as exp(-(3/x)**200)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.model.breaks import between

# A part is a step if this share of the rows lie within so much of its height from either level.
SETTLED_SHARE, LEVEL_WIDTH = 0.85, 0.02


def hardened(formula: Formula, X: Array) -> Iterator[Formula]:
    """For each part that is a step along one column, the formula on either side of it.

    One that has a jump already may need no step beside that, so each side comes alone.
    """
    for part in dict.fromkeys(_functions(formula)):
        values = evaluate(part, X)
        with np.errstate(all="ignore"):  # a divisor may step from one to all but infinity
            steps = [(values, False), (1 / values, True)]
        for levels, is_inverse in steps:
            if step := _step(levels, X, part.columns):
                column, limit, *sides = step
                branches = (canonical(_put(formula, part, side, is_inverse)) for side in sides)
                if "where" in formula.operators:
                    yield from branches
                else:
                    test = Formula.variable(column), Formula.number(limit)
                    yield Formula.apply("where", *test, *branches)
                break


def _functions(formula: Formula) -> Iterator[Formula]:
    """The calls and the powers in it, and its divisors."""
    name, operands = formula.split()
    if formula.columns and (name.isalnum() or name == "**"):
        yield formula
    if name == "/" and operands[1].columns:
        yield operands[1]
    for operand in operands:
        yield from _functions(operand)


def _step(values: Array, X: Array, columns: list[int]) -> tuple[int, float, float, float] | None:
    """The column that parts two levels, where it does so, and the levels below and above that."""
    if not np.isfinite(values).all() or not (height := np.ptp(values)):
        return None
    shares = (values - values.min()) / height
    if np.mean(np.minimum(shares, 1 - shares) < LEVEL_WIDTH) < SETTLED_SHARE:
        return None
    for is_below in (shares < 0.5, shares >= 0.5):
        for column in columns:
            last, first = X[is_below, column].max(), X[~is_below, column].min()
            if last < first and 1 < is_below.sum() < len(X) - 1:
                below, above = (np.median(values[side]) for side in (is_below, ~is_below))
                return column, between(last, first), float(below), float(above)
    return None


def _put(formula: Formula, part: Formula, level: float, is_inverse: bool) -> Formula:
    """With a level for the part; or for its reciprocal, wherever it divides."""
    is_whole = abs(level - round(level)) < LEVEL_WIDTH**2
    value = Formula.number(round(level)) if is_whole else Formula.constant(level)
    name, operands = formula.split()
    if formula == part and not is_inverse:
        return value
    if name == "/" and operands[1] == part and is_inverse:
        return Formula.apply("*", value, _put(operands[0], part, level, is_inverse))
    inner = (_put(operand, part, level, is_inverse) for operand in operands)
    return Formula.apply(name, *inner) if operands else formula

"""Takes good formulas apart. Even a wrong one tends to hold pieces of the law."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import Operator
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all

LONGEST_PART = 14
SIMPLE = ("log", "sin", "cos", "exp", "sqrt")


def inner_parts(formulas: Sequence[Formula]) -> tuple[list[Formula], list[Formula]]:
    """The sums and functions within formulas; and the arguments and ratios that they depend on."""
    parts, groups = [], []

    def branch(row: Operator, *operands: Formula) -> Formula:
        whole = Formula.apply(row.name, *operands)
        if row.name not in ("*", "/", "**", "neg"):
            parts.append(whole)
            groups.append(Formula.apply("/", *operands) if row.arity == 2 else operands[0])
        return whole

    for formula in formulas:
        formula.fold(lambda node: Formula.of([node]), branch)
    return [part for part in parts if len(part) <= LONGEST_PART], groups


def known_motifs(known: Sequence[Formula], table: Array, columns: Sequence[int]) -> Array:
    """The exponents of the monomials nearest to what formulas bend, each with a largest of one."""
    groups, X = inner_parts(known)[1], table[:, columns]
    if not groups:
        return np.zeros((0, len(columns)))
    logs = np.log(np.abs(evaluate_all(groups, table)) + 1e-300)
    logs, inputs = logs[np.isfinite(logs).all(axis=1)], np.log(np.abs(X) + 1e-300)
    slopes = np.linalg.lstsq(inputs - inputs.mean(axis=0), logs.T, rcond=None)[0].T
    slopes = slopes[np.abs(slopes).max(axis=1) > 0.05]
    return np.asarray(slopes / np.abs(slopes).max(axis=1, keepdims=True))


def plainer(formula: Formula, reach: float) -> Formula:
    """With each constant that is this near a half, or a half of pi, moved there."""

    def nearest(value: float) -> float:
        for unit in (0.5, math.pi / 2) if abs(value) < 8 else ():
            if abs(value - unit * round(value / unit)) < reach * abs(value):
                return unit * round(value / unit)
        return value

    return formula.with_constants(map(nearest, formula.constants))


def plain_functions(formulas: Sequence[Formula]) -> list[Formula]:
    """The functions within formulas, without their fitted constants: log(x) for log(1.3*x**0.9)."""
    found: list[Formula] = []

    def branch(row: Operator, *operands: Formula | None) -> Formula | None:
        kept = [operand for operand in operands if operand]
        if len(kept) < len(operands):
            return kept[0] if kept and (row.name != "**" or operands[0]) else None
        whole = Formula.apply(row.name, *kept)
        if row.arity == 1 and row.name != "neg" and whole.columns and len(whole) <= LONGEST_PART:
            found.append(whole)
        return whole

    for formula in formulas:
        formula.fold(lambda node: None if node.role != FIXED else Formula.of([node]), branch)
    return found


def simple_functions(columns: Sequence[int]) -> list[Formula]:
    """The parts to try where no formula suggests any."""
    return [Formula.apply(name, Formula.variable(j)) for j in columns for name in SIMPLE]

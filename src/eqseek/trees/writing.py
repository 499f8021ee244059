"""From a tree, which is in an episode's frame, to a formula over the table's own columns."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import product, total
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import BY_CODE
from eqseek.expression.ties import renumbered
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.jit.blocks import Array
from eqseek.trees.frame import Frame
from eqseek.trees.tree import BRACKET, FIRST_DEFINED, TERM


class _Part(NamedTuple):
    """The fields of a tree's part that its formula depends on."""

    value: float
    exponents: Array
    free: int
    odd: int
    op: int
    parent: int
    side: int


def _power(base: Formula, exponent: float, free: int) -> Formula:
    if exponent == 1 and not free:
        return base
    if not free:  # thirds have drifted in the arithmetic of edits
        near = round(exponent * 60) / 60
        exponent = near if abs(exponent - near) < 1e-11 else exponent
    return Formula.apply("**", base, (Formula.constant if free else Formula.number)(exponent))


def _coefficient(term: _Part, frame: Frame) -> float:
    """In the table's own units."""
    logs = np.log(np.abs(frame.units))
    return float(term.value * np.exp(-term.exponents[: len(logs)] @ logs))


def _fix_gauges(parts: list[_Part], scales: list[float], frame: Frame) -> set[int]:
    """Move each bracket's scale outside it. Return the terms whose coefficients become one."""
    units: dict[int, int] = {}
    for k in range(len(parts) - 1, 0, -1):
        power, _, free, _, op, parent, _ = parts[k]
        if op == BRACKET and not free:
            terms = [place for place, part in enumerate(parts) if part.parent == k]
            unit = min(terms, key=lambda place: np.count_nonzero(parts[place].exponents))
            size = abs(_coefficient(parts[unit], frame) * scales[unit])
            if 1e-60 < size < 1e60 and abs(power) < 4:
                units[k], scales[parent] = unit, scales[parent] * size**power
                for place in terms:
                    scales[place] /= size
    return set(units.values())


def _monomial(term: _Part, frame: Frame, scale: float, is_unit: bool) -> Formula:
    coefficient, exponents = scale * _coefficient(term, frame), term.exponents.tolist()
    factors = [
        Formula.number(math.copysign(1, coefficient)) if is_unit else Formula.constant(coefficient)
    ]
    for j, (column, shift, unit) in enumerate(
        zip(frame.columns, frame.shifts, frame.units, strict=True)
    ):
        exponent, free, odd = exponents[j], term.free >> j & 1, term.odd >> j & 1
        if not (exponent or free or odd):
            continue
        base = Formula.variable(column)
        base = Formula.apply("-", base, Formula.number(shift)) if shift else base
        if frame.signed >> j & 1 and (free or exponent % 2 != odd):
            factors += [Formula.apply("sign", base)] * odd
            base = Formula.apply("abs", base)
        elif unit < 0:
            base = Formula.apply("neg", base)
        factors += [_power(base, exponent, free)] * bool(exponent or free)
    return product(factors)


def to_formula(tree: Array, frame: Frame, functions: Functions = NO_FUNCTIONS) -> Formula:
    """The formula of a tidy tree."""
    roles = itertools.count(FREE + 1)

    def repeatable(operand: Formula) -> Formula:
        return Formula.of(n._replace(role=next(roles)) if n.role == FREE else n for n in operand)

    parts = list(map(_Part._make, tree[: tree[0]["end"]][list(_Part._fields)].tolist()))
    scales = [1.0 if part.parent else frame.unit for part in parts]
    units = _fix_gauges(parts, scales, frame)
    sides = range(1 + max(part.side for part in parts))
    below: list[list[list[Formula]]] = [[[] for _ in sides] for _ in parts]
    for k in range(len(parts) - 1, 0, -1):
        value, _, free, _, op, parent, side = parts[k]
        if op == TERM:
            monomial = _monomial(parts[k], frame, scales[k], k in units)
            below[parent][side].append(product([monomial, *below[k][0]]))
        else:
            sums = [total(terms) for terms in below[k] if terms]
            if op >= FIRST_DEFINED:
                base = functions.members[op - FIRST_DEFINED](*map(repeatable, sums))
            else:
                base = sums[0] if op == BRACKET else Formula.apply(BY_CODE[op].name, *sums)
            below[parent][0].append(_power(base, value, free))
    return renumbered(total(below[0][0])) if functions else total(below[0][0])

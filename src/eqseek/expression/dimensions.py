"""Dimensional analysis: the units that a formula's constants must have, and where none would do.

A unit is a vector of exponents, over any basis. Each sum and each function then gives a linear
equation in the constants' units.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.operators import VARIABLE, Operator

Array = NDArray[Any]
ZERO = 1e-9


class Clash(NamedTuple):
    operator: str  # "=" if the whole formula is not in the target's unit
    part: Formula
    excess: Array  # the unit by which it is off


class Balance(NamedTuple):
    constants: Array  # a line for each; NaN where it depends on an unknown unit
    clashes: list[Clash]
    logarithms: list[Clash]  # of quantities with units, which a change of unit only shifts


class _Piece(NamedTuple):
    unit: Array  # multiples of each unknown unit, then a known one
    formula: Formula
    value: float | None  # known if it reads no column


def balance(formula: Formula, units: Array) -> Balance:
    """`units` has a line for each column and one for the target, of NaN where it is unknown."""
    system = _System(formula, units)
    whole = formula.fold(system.leaf, system.branch)
    system.require(whole.unit - system.column(len(units) - 1), "=", formula)
    logarithms = [system.require(unit, "log", part, False) for unit, part in system.logarithms]
    return Balance(system.solution(), system.clashes, list(filter(None, logarithms)))


class _System:
    """Equations in reduced echelon form. The unknowns are the constants, then unknown columns."""

    def __init__(self, formula: Formula, units: Array) -> None:
        self.units, self.count = units, len(formula.constants)
        self.vague = np.flatnonzero(np.isnan(units).any(axis=1)).tolist()
        self.size = self.count + len(self.vague)
        self.slots = formula.leaf_slots()
        self.none = np.zeros(self.size + units.shape[1])
        self.pivots: dict[int, Array] = {}
        self.clashes: list[Clash] = []
        self.logarithms: list[tuple[Array, Formula]] = []

    def unknown(self, place: int) -> Array:
        return np.eye(1, len(self.none), place).ravel()

    def column(self, place: int) -> Array:
        if place in self.vague:
            return self.unknown(self.count + self.vague.index(place))
        return np.concatenate([self.none[: self.size], self.units[place]])

    def leaf(self, node: Node) -> _Piece:
        slot, formula = next(self.slots), Formula.of([node])
        if node.op == VARIABLE:
            return _Piece(self.column(node.link), formula, None)
        return _Piece(self.none if slot == FIXED else self.unknown(slot), formula, node.value)

    def branch(self, row: Operator, *operands: _Piece) -> _Piece:
        left, right = operands[0], operands[-1]
        part, unit = Formula.apply(row.name, *(each.formula for each in operands)), self.none
        if row.name in ("*", "/"):
            unit = left.unit + right.unit if row.name == "*" else left.unit - right.unit
        elif row.name == "**" and right.value is not None:
            self.require(right.unit, row.name, part)
            unit = left.unit * right.value
        elif row.name.startswith("log"):
            self.logarithms.append((left.unit, part))
        elif row.degree is None:
            for operand in operands:
                self.require(operand.unit, row.name, part)
        elif row.relation:
            self.common(left, operands[1], row.word, part)
            unit = self.common(operands[2], right, row.word, part)
        else:
            unit = self.common(left, right, row.name, part) * row.degree
        return _Piece(unit, part, _folded(row, operands))

    def common(self, left: _Piece, right: _Piece, name: str, part: Formula) -> Array:
        """The unit of two things that must have the same. Zero is zero in any unit."""
        for zero, other in ((left, right), (right, left)):
            if zero.value == 0 and not zero.formula.constants:
                return other.unit
        self.require(left.unit - right.unit, name, part)
        return left.unit

    def require(self, unit: Array, name: str, part: Formula, must: bool = True) -> Clash | None:
        """Ask that this be no unit at all. Return the clash, if it cannot be."""
        for place, line in self.pivots.items():
            unit = unit - unit[place] * line
        open_places = np.flatnonzero(np.abs(unit[: self.size]) > ZERO)
        if len(open_places):
            place = int(open_places[0])
            unit = unit / unit[place]
            self.pivots = {k: line - line[place] * unit for k, line in self.pivots.items()}
            self.pivots[place] = unit
        elif np.any(np.abs(unit) > ZERO):
            clash = Clash(name, part, unit[self.size :])
            self.clashes += [clash] * must
            return clash
        return None

    def solution(self) -> Array:
        """Constants that nothing determines are pure numbers."""
        lines = np.zeros((self.count, self.units.shape[1]))
        for place, line in self.pivots.items():
            if place < self.count:
                is_vague = np.any(np.abs(line[self.count : self.size]) > ZERO)
                lines[place] = np.nan if is_vague else -line[self.size :]
        return np.where(np.abs(lines) <= ZERO, 0, lines)


def _folded(row: Operator, operands: tuple[_Piece, ...]) -> float | None:
    values = [operand.value for operand in operands if operand.value is not None]
    try:
        value = float(row.fold(*values)) if len(values) == row.arity else math.nan
    except (ArithmeticError, ValueError):
        return None
    return value if math.isfinite(value) else None

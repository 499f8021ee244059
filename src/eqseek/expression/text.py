"""Formulas as Python text, which evaluates in the same order as the formula does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.numerals import as_fraction
from eqseek.expression.operators import VARIABLE, Operator
from eqseek.expression.precedence import ATOM, INFIX, PRODUCT, SIGNED, SUM


class _Piece(NamedTuple):
    text: str
    level: int
    is_negative: bool = False  # whether it begins with the sign of a fitted constant

    def within(self, least: int) -> str:
        return self.text if self.level >= least else f"({self.text})"


def to_text(
    formula: Formula, symbols: Sequence[str], constant_names: Sequence[str] | None = None
) -> str:
    """Print with the fewest brackets. Fitted constants appear by name, or with every digit."""
    slots = formula.leaf_slots()
    pi_is_free = "pi" not in symbols and "pi" not in (constant_names or ())

    def leaf(node: Node) -> _Piece:
        slot = next(slots)
        if node.op == VARIABLE:
            return _Piece(symbols[node.link], ATOM)
        if slot == FIXED:
            return _numeral(_exact(node.value, pi_is_free))
        if constant_names is not None:
            return _numeral(constant_names[slot])
        return _numeral(_decimal(node.value))._replace(is_negative=node.value < 0)

    return formula.fold(leaf, _branch).text


def _decimal(value: float) -> str:
    """Every digit, but no long run of zeros to count: 9.98e+12."""
    text = repr(value)
    return np.format_float_scientific(value, trim="-") if text.endswith("00000.0") else text


def _exact(value: float, pi_is_free: bool) -> str:
    sign = "-" if math.copysign(1, value) < 0 else ""
    if abs(value) == math.pi and pi_is_free:
        return f"{sign}pi"
    fraction = as_fraction(abs(value))
    return repr(value) if fraction is None else f"{sign}{fraction}"


def _numeral(text: str) -> _Piece:
    return _Piece(text, PRODUCT if "/" in text else SIGNED if text.startswith("-") else ATOM)


def _branch(row: Operator, *operands: _Piece) -> _Piece:
    if row.name == "neg":
        return _Piece(f"-{operands[0].within(SIGNED)}", SIGNED)
    if row.name not in INFIX:
        return _Piece(f"{row.name}({', '.join(operand.text for operand in operands)})", ATOM)
    level, left, right = INFIX[row.name]
    first, second = operands[0].within(left), operands[1].within(right)
    if level != SUM:
        return _Piece(first + row.name + second, level, operands[0].is_negative and first[0] == "-")
    if operands[1].is_negative:  # a + -2*x is a - 2*x, to the last bit
        return _Piece(f"{first} {'-' if row.name == '+' else '+'} {second[1:]}", level)
    return _Piece(f"{first} {row.name} {second}", level)

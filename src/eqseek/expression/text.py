"""Formulas as Python text, which evaluates to the same bits as the formula does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.lookups import lookups, spelt
from eqseek.expression.numerals import as_fraction, decimal
from eqseek.expression.operators import VARIABLE, Operator
from eqseek.expression.precedence import ATOM, INFIX, PRODUCT, SIGNED, SUM
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions

_ONES = ("1", "1.0")


class _Piece(NamedTuple):
    text: str
    level: int
    unsigned: _Piece | None = None  # without its leading minus, if that may cancel or move
    is_numeral: bool = False

    def within(self, least: int) -> str:
        return self.text if self.level >= least else f"({self.text})"


def to_text(
    formula: Formula,
    symbols: Sequence[str],
    constant_names: Sequence[str] | None = None,
    functions: Functions = NO_FUNCTIONS,
) -> str:
    """Print for a reader, with every digit of the fitted constants, and no sign that cancels.

    With `constant_names`, print for a file: the text reads back as the same formula, node for node.
    """
    return _print(
        formula, symbols, constant_names, functions, is_verbatim=constant_names is not None
    )


def to_form(
    formula: Formula,
    symbols: Sequence[str],
    constant_names: Sequence[str],
    functions: Functions = NO_FUNCTIONS,
) -> str:
    """Print for a reader, with the fitted constants by name."""
    return _print(formula, symbols, constant_names, functions, is_verbatim=False)


def _print(
    formula: Formula,
    symbols: Sequence[str],
    constant_names: Sequence[str] | None,
    functions: Functions,
    is_verbatim: bool,
) -> str:
    if lookups(formula):
        formula, symbols, constant_names = spelt(formula, symbols, constant_names)
    slots = formula.leaf_slots()
    pi_is_free = "pi" not in symbols and "pi" not in (constant_names or ())

    def leaf(node: Node) -> _Piece:
        slot = next(slots)
        if node.op == VARIABLE:
            return _Piece(symbols[node.link], ATOM)
        if slot == FIXED:
            return number(_exact(node.value, pi_is_free))
        return number(decimal(node.value) if constant_names is None else constant_names[slot])

    number, branch = (_numeral, _branch) if is_verbatim else (_signed_numeral, _shortest_branch)
    return functions.fold(formula, leaf, branch).text


def _exact(value: float, pi_is_free: bool) -> str:
    sign = "-" if math.copysign(1, value) < 0 else ""
    if abs(value) == math.pi and pi_is_free:
        return f"{sign}pi"
    fraction = as_fraction(abs(value))
    return decimal(value) if fraction is None else f"{sign}{fraction}"


def _numeral(text: str) -> _Piece:
    return _Piece(text, PRODUCT if "/" in text else SIGNED if text.startswith("-") else ATOM)


def _signed_numeral(text: str) -> _Piece:
    unsigned = _numeral(text[1:]) if text[0] == "-" else None
    return _numeral(text)._replace(unsigned=unsigned, is_numeral=True)


def _shortest_branch(row: Operator, *operands: _Piece) -> _Piece:
    """It also leaves out the operators that change nothing: 1.0*x is x, and a + -x is a - x."""
    left, right = operands[0], operands[-1]
    if row.name in ("*", "/", "**") and right.text in _ONES:
        return left
    if row.name == "neg":
        return _negated(left)
    if row.name in ("*", "/") and (right.unsigned or left.text in ("-1", "-1.0")):
        sizes = [each.unsigned or each for each in operands]
        if row.name == "*" and right.is_numeral and sizes[0].level > PRODUCT:
            sizes.reverse()  # x*-2.5 is -2.5*x
        size = _shortest_branch(row, *sizes)
        return size if left.unsigned and right.unsigned else _negated(size, PRODUCT)
    return right if row.name == "*" and left.text in _ONES else _branch(row, *operands)


def _negated(piece: _Piece, least: int = SIGNED) -> _Piece:
    """Before a product, a minus sign may go without brackets: it changes no bit of the size."""
    level = PRODUCT if piece.level == least == PRODUCT else SIGNED
    return piece.unsigned or _Piece(f"-{piece.within(least)}", level, piece)


def _branch(row: Operator, *operands: _Piece) -> _Piece:
    left, right = operands[0], operands[-1]
    if row.name == "neg":
        return _Piece(f"-{left.within(SIGNED)}", SIGNED)
    if row.relation:
        a, b, then, otherwise = (operand.text for operand in operands)
        return _Piece(f"where({a} {row.relation} {b}, {then}, {otherwise})", ATOM)
    if row.name not in INFIX:
        return _Piece(f"{row.name}({', '.join(operand.text for operand in operands)})", ATOM)
    level, least_left, least_right = INFIX[row.name]
    if level == SUM:
        sign = "+" if (row.name == "+") == (right.unsigned is None) else "-"
        term = (right.unsigned or right).within(least_right)
        return _Piece(f"{left.text} {sign} {term}", level)
    rest = row.name + right.within(least_right)
    piece = _Piece(left.within(least_left) + rest, level)
    if level == PRODUCT and left.unsigned:  # -2*x is -(2*x), to the last bit
        return piece._replace(unsigned=_Piece(left.unsigned.within(least_left) + rest, level))
    return piece

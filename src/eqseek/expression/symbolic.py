"""Formulas as SymPy expressions.

Nothing here lets SymPy evaluate. It would multiply out c*(t - 1700000000), move the constant out
of an exponential, where it underflows, and try to work out 9**9**9. Sums and products are instead
laid out as SymPy lays them out, so that they compare equal to ones written by hand.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cmp_to_key
from typing import Any, NamedTuple

import sympy

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.numerals import MAX_INTEGER, as_fraction
from eqseek.expression.operators import VARIABLE, Operator

_DEFAULT_DIGITS = 15  # SymPy's own
_MAX_MERGED_POWER = 64  # larger powers of numbers are left standing


class _Piece(NamedTuple):
    expression: Any
    value: float | None = None  # known if it reads no column


def to_sympy(formula: Formula, symbols: Sequence[str], parts: Sequence[Any] = ()) -> Any:
    """The formula over plain symbols. Fitted constants are Floats; fixed ones are exact.

    `parts` are expressions for any columns after those with symbols.
    """

    def leaf(node: Node) -> _Piece:
        if node.op == VARIABLE:
            later = node.link - len(symbols)
            return _Piece(sympy.Symbol(symbols[node.link]) if later < 0 else parts[later])
        if node.role == FIXED and abs(node.value) == math.pi and "pi" not in symbols:
            return _Piece(sympy.pi if node.value > 0 else _negate(sympy.pi), node.value)
        return _Piece((_exact if node.role == FIXED else _float)(node.value), node.value)

    return formula.fold(leaf, _branch).expression


def by_level(symbol: str, values: Mapping[str, float], is_text: bool) -> Any:
    """A lookup: a case for each number; or for text, a term in each level's indicator."""
    if is_text:
        terms = (_float(v) * sympy.Symbol(f"{symbol}={level}") for level, v in values.items())
        return sympy.Add(*terms)
    column = sympy.Symbol(symbol)
    cases = ((_float(v), sympy.Eq(column, int(level))) for level, v in values.items())
    return sympy.Piecewise(*cases, evaluate=False)


def _float(value: float) -> Any:
    if not math.isfinite(value):
        return sympy.Float(value)
    digits = len(Decimal(repr(value)).normalize().as_tuple().digits)
    return sympy.Float(repr(value), max(digits, _DEFAULT_DIGITS))


def _exact(value: float) -> Any:
    if math.isfinite(value):
        fraction = as_fraction(value) or Fraction(repr(value))
        # NumPy cannot take the integers of a longer ratio.
        if max(abs(fraction.numerator), fraction.denominator) < MAX_INTEGER:
            return sympy.Rational(fraction.numerator, fraction.denominator)
    return _float(value)


def _branch(row: Operator, *operands: _Piece) -> _Piece:
    values = [operand.value for operand in operands if operand.value is not None]
    value = None
    if len(values) == row.arity:
        try:
            value = float(row.fold(*values))
        except OverflowError:
            negative = values[0] < 0 and (row.parity < 0 or (row.arity == 2 and values[1] % 2 == 1))
            return _Piece(-sympy.oo, -math.inf) if negative else _Piece(sympy.oo, math.inf)
        except (ValueError, ZeroDivisionError):
            return _Piece(sympy.nan, math.nan)
    return _Piece(_apply(row, *(operand.expression for operand in operands)), value)


def _apply(row: Operator, *operands: Any) -> Any:
    left, right = operands[0], operands[-1]
    if row.relation:
        test = sympy.Rel(left, operands[1], row.relation, evaluate=False)
        return sympy.Piecewise((operands[2], test), (right, True), evaluate=False)
    match row.name:
        case "+" | "-":
            return _join(sympy.Add, left, right if row.name == "+" else _negate(right))
        case "*" | "/":
            return _multiply(left, right if row.name == "*" else _power(right, sympy.S.NegativeOne))
        case "neg":
            return _negate(left)
        case "**":
            return _power(left, right)
        case "sqrt":
            return _power(left, sympy.S.Half)
        case "log10":
            ten = sympy.log(10, evaluate=False)
            return _multiply(sympy.log(left, evaluate=False), _power(ten, sympy.S.NegativeOne))
        case "sigmoid":
            below = _join(sympy.Add, sympy.S.One, sympy.exp(_negate(left), evaluate=False))
            return _power(below, sympy.S.NegativeOne)
        case "j0" | "j1":
            return sympy.besselj(int(row.name[1]), left, evaluate=False)
    return getattr(sympy, row.sympy)(*operands, evaluate=False)


def _join(kind: Any, *operands: Any) -> Any:
    parts = [part for operand in operands for part in kind.make_args(operand)]
    parts.sort(key=cmp_to_key(sympy.Basic.compare))
    return kind(*sorted(parts, key=lambda part: not part.is_Number), evaluate=False)


def _multiply(*operands: Any) -> Any:
    parts = [part for operand in operands for part in sympy.Mul.make_args(operand)]
    ratio = math.prod((part for part in parts if part.is_Rational), start=sympy.S.One)
    floats = [part for part in parts if part.is_Float]
    if floats and ratio.is_negative:
        floats[0], ratio = -floats[0], -ratio
    rest = [part for part in parts if not (part.is_Rational or part.is_Float)]
    return _join(sympy.Mul, *floats, *[ratio] * (ratio != 1), *rest)


def _negate(operand: Any) -> Any:
    return _multiply(sympy.S.NegativeOne, operand)


def _power(base: Any, exponent: Any) -> Any:
    if exponent.is_Integer and 0 < abs(exponent) <= _MAX_MERGED_POWER:
        if base.is_Rational and 0 < abs(base.p) * base.q < MAX_INTEGER ** (1 / abs(exponent.p)):
            return base**exponent
        if base.is_Mul and (exponent == -1 or not any(part.is_Number for part in base.args)):
            return _multiply(*(_power(part, exponent) for part in base.args))
        if base.is_Pow and base.exp.is_Rational and (base.exp.is_Integer or exponent == -1):
            base, exponent = base.base, base.exp * exponent
    return base if exponent is sympy.S.One else sympy.Pow(base, exponent, evaluate=False)

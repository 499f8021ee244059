"""Postfix code for numbers, powers and products, within a set of operators.

Many writings are made only to be measured, so they stay bare `bytes` until one is chosen.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from eqseek.expression.canonical.terms import Number, ratio, tidy
from eqseek.expression.formula import FIXED, FREE, NODE, Formula, Node
from eqseek.expression.numerals import as_fraction
from eqseek.expression.operators import CODES, CONSTANT

NODE_BYTES = NODE.itemsize
_MAX_REPEATS = 8  # higher powers are not spelt out as products
_MAX_SPELT_OUT = 200 * NODE_BYTES  # nor are long bases, or nested powers would grow without bound
_MAX_DIVISOR = 10**6  # x/1000, but 1e-09*x
_MAX_RATIO = 10**4  # 5*x/137 stays exact; a longer ratio is written in decimals


@lru_cache(maxsize=4096)
def _root(name: str, link: int) -> bytes:
    return Formula.of([Node(0.0, link // NODE_BYTES, FIXED, CODES[name], 0)]).code


def unary(name: str, operand: bytes) -> bytes:
    return operand + _root(name, 0)


def binary(name: str, left: bytes, right: bytes) -> bytes:
    return left + right + _root(name, len(right))


def chain(name: str, operands: Sequence[bytes]) -> bytes:
    code = operands[0]
    for operand in operands[1:]:
        code += operand + _root(name, len(operand))
    return code


def negative(code: bytes) -> bytes:
    """The parser reads -2 as one number, so it is written as one."""
    node = next(iter(Formula(code)))
    if len(code) == NODE_BYTES and node.op == CONSTANT and node.role == FIXED:
        return _fixed(-node.value)
    return unary("neg", code)


@lru_cache(maxsize=1024)
def _fixed(value: float) -> bytes:
    return Formula.number(value).code


def numeral(number: Number) -> bytes:
    """One node."""
    return Formula.constant(number).code if type(number) is float else _fixed(float(number))


def is_numeral(number: Number) -> bool:
    """Whether one node holds it exactly."""
    if type(number) is not Fraction:
        return True
    value = float(number)
    return (as_fraction(value) or Fraction(repr(value))) == number


def as_ratio(number: Number, beside_division: bool) -> tuple[Number, int]:
    """A coefficient's parts above and below the fraction bar."""
    if type(number) is Fraction:
        above, below = number.as_integer_ratio()
        if abs(above) == 1 and below <= _MAX_DIVISOR:
            return above, below
        simple = as_fraction(above / below) is not None
        if simple and beside_division:
            return above, below
        if not is_numeral(number) and max(abs(above), below) <= _MAX_RATIO:
            return above, below
    return number, 1


class Coder:
    """Spells powers and quotients with the operators that are allowed."""

    def __init__(self, operators: frozenset[str], first_role: int) -> None:
        self.operators = operators
        self.roles = itertools.count(first_role)

    def number(self, number: Number) -> bytes:
        above, below = (number, 1) if is_numeral(number) else as_ratio(number, True)
        return self.quotient([numeral(above)], [numeral(below)] * (below != 1))

    def quotient(self, above: Sequence[bytes], below: Sequence[bytes]) -> bytes:
        if below and "/" not in self.operators and "**" in self.operators:
            return chain("*", [*above, binary("**", chain("*", below), numeral(-1))])
        code = chain("*", above or [numeral(1)])
        return binary("/", code, chain("*", below)) if below else code

    def power(self, base: bytes, power: Number) -> list[bytes]:
        """The factors that spell a power."""
        if type(power) is not float:
            halves = 2 * power
            if halves == 2:
                return [base]
            if halves == 1 and ("sqrt" in self.operators or "**" not in self.operators):
                return [unary("sqrt", base)]
            small = 0 < power <= _MAX_REPEATS and len(base) * power <= _MAX_SPELT_OUT
            if "**" not in self.operators and small and type(tidy(4 * power)) is int:
                whole, base = int(power), self.shareable(base)
                if power == whole:
                    return [base] * whole
                rest = chain("*", self.power(base, tidy(2 * (power - whole))))
                return [*[base] * whole, unary("sqrt", rest)]
        return [binary("**", base, self.number(power))]

    def absolute(self, base: bytes, power: Number) -> list[bytes]:
        """The factors that spell a power of a magnitude."""
        if "abs" in self.operators:
            return self.power(unary("abs", base), power)
        return self.power(chain("*", self.power(base, 2)), ratio(power, 2))

    def shareable(self, code: bytes) -> bytes:
        """The code with its free constants tied, so that a copy of it adds none."""
        nodes = Formula(code)
        return Formula.of(
            node._replace(role=next(self.roles)) if node.role == FREE else node for node in nodes
        ).code

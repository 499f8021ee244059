"""Expressions over x_1, x_2, ... and C, in infix and prefix. Each C is a constant of its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Literal, get_args

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.expression.precedence import INFIX
from eqseek.expression.text import to_text
from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS, LAST_VARIABLE

Notation = Literal["infix", "prefix", "leaves"]  # the last is that of language/leaves.py
NOTATIONS: tuple[Notation, ...] = get_args(Notation)

# In prefix a whole power is a unary operator, so that no numeral stands alone.
POWERS = {f"pow{exponent}": exponent for exponent in range(2, 10)}
ARITIES = {**dict.fromkeys(INFIX, 2), **dict.fromkeys((*FUNCTIONS, *POWERS), 1)}

_SYMBOLS = tuple(f"x_{number}" for number in range(1, LAST_VARIABLE + 1))
_COLUMNS = {symbol: column for column, symbol in enumerate(_SYMBOLS)}
_WORD = re.compile(r" ?(?:[a-z][a-z0-9]*\(|\*\*|\w+|\S)")


def words_of(text: str) -> list[str]:
    """Each keeps the space before it, and a function's name keeps its bracket."""
    return _WORD.findall(text)


def offered_as(word: str) -> str:
    """The name of a prefix operator in a prompt."""
    return "**" if word in POWERS else word


def to_infix(formula: Formula) -> str:
    return to_text(formula, _SYMBOLS, [CONSTANT_NAME] * len(formula))


def read_expression(text: str, notation: Notation) -> Formula:
    """Anything that is not one whole expression raises InputError. Nothing in it is run."""
    if notation == "prefix":
        return from_prefix(text.split())
    places = count()
    numbered = re.sub(rf"\b{CONSTANT_NAME}\b", lambda _: f"{CONSTANT_NAME}{next(places)}", text)
    if re.search(rf"\b{CONSTANT_NAME}\w", text):
        raise InputError(f"a constant has a name of its own; write each as {CONSTANT_NAME}")
    constants = {f"{CONSTANT_NAME}{place}": 1.0 for place in range(next(places))}
    symbols = sorted(_COLUMNS.keys() & re.findall(r"\w+", text))
    formula = parse(numbered, symbols, constants)
    return formula.with_columns({place: _COLUMNS[name] for place, name in enumerate(symbols)})


def from_prefix(words: Sequence[str]) -> Formula:
    stack: list[Formula] = []
    for word in reversed(words):
        if len(stack) < (arity := ARITIES.get(word, 0)):
            raise InputError(f"{word} lacks an operand; give it {arity}")
        if word in POWERS:
            stack.append(Formula.apply("**", stack.pop(), Formula.number(POWERS[word])))
        else:
            operands = [stack.pop() for _ in range(arity)]
            stack.append(Formula.apply(word, *operands) if arity else _leaf(word))
    if len(stack) != 1:
        raise InputError(f"the text holds {len(stack)} expressions; write one")
    return stack[0]


@cache
def _leaf(word: str) -> Formula:
    if word == CONSTANT_NAME:
        return Formula.constant(1.0)
    if word not in _COLUMNS:
        raise InputError(f"unknown word {word[:30]!r}; write an operator, C, or x_1, x_2, ...")
    return Formula.variable(_COLUMNS[word])

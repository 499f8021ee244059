"""Text to formula, by precedence climbing. Nothing in the text is ever executed."""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.formula import FIXED, FREE, Formula
from eqseek.expression.names import ALL_FUNCTIONS
from eqseek.expression.numerals import as_fraction
from eqseek.expression.operators import BY_NAME, BY_RELATION, CONSTANT
from eqseek.expression.precedence import INFIX, SIGNED, SUM

MAX_LENGTH = 20_000  # characters
MAX_NESTING = 150  # operands open at once; each takes up to three of Python's 1,000 frames
_QUOTED = 30  # characters of the text that an error repeats

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>(?:\w|[^\s\x00-\x7f≤≥])+)"  # \w alone misses identifiers' combining marks
    r"|(?P<sign>\*\*|[<>=!]=|\S)"
)
_SIGNS = {"^": "**", "≤": "<=", "≥": ">="}
_WHERE = "write where(x < c, f, g), with <, <=, > or >="


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


# Given the name and the operands of an unknown function: what stands for the call, if anything.
Calls = Callable[[str, list[Formula]], Formula | None]


def parse(
    text: str,
    symbols: Sequence[str],
    constants: Mapping[str, float] | None = None,
    calls: Calls | None = None,
) -> Formula:
    """Read Python syntax. Numerals are fixed, and the names in `constants` are to be fitted."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text)} characters; shorten it to {MAX_LENGTH}")
    if not text.strip():
        raise InputError("the formula is empty; write one such as 2*x + 1")
    tokens = [_token(match) for match in _TOKEN.finditer(text)]
    leaves = _leaves(tokens, symbols, constants)
    parser = _Parser([*tokens, _Token("end", "", len(text))], leaves, calls)
    formula = parser.expression(SUM, 0)
    parser.expect("")
    return formula


def names_in(text: str) -> list[str]:
    """The names that are not called, once each and in order."""
    tokens = [_token(match) for match in _TOKEN.finditer(text[:MAX_LENGTH])]
    return list(dict.fromkeys(_uncalled(tokens)))


def _uncalled(tokens: list[_Token]) -> list[str]:
    pairs = zip_longest(tokens, [token.text for token in tokens[1:]])
    return [_folded(token.text) for token, after in pairs if token.kind == "name" and after != "("]


def _token(match: re.Match[str]) -> _Token:
    return _Token(match.lastgroup or "", _SIGNS.get(match[0], match[0]), match.start())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name)


def _leaves(
    tokens: list[_Token], symbols: Sequence[str], constants: Mapping[str, float] | None
) -> dict[str, Formula]:
    """What each name stands for. Tied constants are numbered in order of appearance."""
    columns = {_folded(symbol): Formula.variable(k) for k, symbol in enumerate(symbols)}
    values = {_folded(name): value for name, value in (constants or {}).items()}
    uses = Counter(_uncalled(tokens))
    tied = [name for name, count in uses.items() if count > 1 and name in values]
    roles = {name: role for role, name in enumerate(tied, FREE + 1)}
    leaves = {"pi": Formula.number(math.pi), **columns}
    for name, value in values.items():
        if name in columns:
            raise InputError(f"{name!r} is both a column and a constant; rename the constant")
        if not math.isfinite(value):
            raise InputError(f"the constant {name!r} is {value}; give it a finite value")
        leaves[name] = Formula.constant(value, roles.get(name, FREE))
    return leaves


class _Parser:
    def __init__(
        self, tokens: list[_Token], leaves: dict[str, Formula], calls: Calls | None
    ) -> None:
        self.pending = tokens[::-1]
        self.leaves, self.calls = leaves, calls

    def expression(self, least: int, depth: int) -> Formula:
        """Read as far as the first operator that binds less tightly than `least`."""
        if depth > MAX_NESTING:
            raise _error(self.pending[-1], f"nesting deeper than {MAX_NESTING}", "flatten it")
        formula = self.operand(depth + 1)
        while (name := self.pending[-1].text) in INFIX and INFIX[name][0] >= least:
            self.pending.pop()
            formula = _apply(name, formula, self.expression(INFIX[name][2], depth + 1))
        return formula

    def operand(self, depth: int) -> Formula:
        token = self.pending.pop()
        if token.kind == "number":
            if math.isinf(float(token.text)):
                raise _error(token, f"too large a number, {_quote(token)},", "stay below 1e308")
            return Formula.number(float(token.text))
        if token.kind == "name":
            return self.call(token, depth) if self.pending[-1].text == "(" else self.leaf(token)
        if token.text in ("+", "-"):
            formula = self.expression(SIGNED, depth)
            return formula if token.text == "+" else _apply("neg", formula)
        if token.text != "(":
            raise _error(token, f"unexpected {_quote(token)}", "put a number, a name or '(' there")
        formula = self.expression(SUM, depth)
        if self.pending[-1].text in BY_RELATION:  # as in a + b*(x > c)
            name, limit = self.comparison(depth)
            formula = Formula.apply(name, formula, limit, Formula.number(1), Formula.number(0))
        self.expect(")")
        return formula

    def comparison(self, depth: int) -> tuple[str, Formula]:
        """After a comparison's left side: the `where` that makes it, and its right side."""
        token = self.pending.pop()
        if token.text not in BY_RELATION:
            raise _error(token, f"{_quote(token)} in place of a comparison", _WHERE)
        limit = self.expression(SUM, depth)
        if (token_after := self.pending[-1]).text in (*BY_RELATION, "&", "|", "and", "or"):
            advice = "nest them, as in where(x < a, f, where(x < b, g, h))"
            raise _error(token_after, "two comparisons in one", advice)
        return BY_RELATION[token.text].name, limit

    def leaf(self, token: _Token) -> Formula:
        name = _folded(token.text)
        if name in self.leaves:
            return self.leaves[name]
        if name in ALL_FUNCTIONS:
            raise _error(token, f"{name} without an argument", f"write {name}(...)")
        close = difflib.get_close_matches(name, self.leaves, n=8, cutoff=0)
        raise _error(token, f"unknown name {_quote(token)}", f"the nearest are {', '.join(close)}")

    def call(self, token: _Token, depth: int) -> Formula:
        name = "log" if token.text == "ln" else token.text
        if name not in ALL_FUNCTIONS and (not self.calls or _folded(name) in self.leaves):
            raise self.unknown(token)
        operands: list[Formula] = []
        while not operands or self.pending[-1].text == ",":
            self.pending.pop()
            operands.append(self.expression(SUM, depth))
            if name == "where" and len(operands) == 1:
                return self.where(token, operands[0], depth)
        self.expect(")")
        if self.calls and name not in ALL_FUNCTIONS:
            if formula := self.calls(name, operands):
                return formula
            raise self.unknown(token)
        if len(operands) != BY_NAME[name].arity:
            cause = f"{name} with {len(operands)} argument{'s' * (len(operands) > 1)}"
            raise _error(token, cause, f"give it {BY_NAME[name].arity}")
        return Formula.apply(name, *operands)

    def where(self, token: _Token, left: Formula, depth: int) -> Formula:
        """The rest of where(a < b, f, g), after a."""
        name, operands = left.split()
        is_bracketed = operands[2:] == (Formula.number(1), Formula.number(0))
        if is_bracketed and self.pending[-1].text == ",":  # where((a < b), f, g)
            left, limit = operands[:2]
        else:
            name, limit = self.comparison(depth)
        branches = []
        while self.pending[-1].text == ",":
            self.pending.pop()
            branches.append(self.expression(SUM, depth + 1))
        self.expect(")")
        if len(branches) != 2:
            count = len(branches) + 1
            raise _error(token, f"where with {count} argument{'s' * (count > 1)}", _WHERE)
        return Formula.apply(name, left, limit, *branches)

    def unknown(self, token: _Token) -> InputError:
        close = difflib.get_close_matches(token.text.lower(), ALL_FUNCTIONS, n=1)
        advice = f"did you mean {close[0]}? Otherwise " if close else ""
        advice += f"choose from: {' '.join(ALL_FUNCTIONS)}"
        advice += ", or call a function to be found f, g or h" if self.calls else ""
        known = _folded(token.text) in self.leaves
        cause = f"unknown function {_quote(token)}"
        return _error(token, cause, "write * to multiply" if known else advice)

    def expect(self, text: str) -> None:
        token = self.pending.pop()
        if token.text == text:
            return
        if token.kind == "end":
            raise _error(token, "an unclosed '('", "add ')'")
        if token.text in BY_RELATION:
            raise _error(token, "a comparison by itself", _WHERE)
        if token.text == "," and self.pending[-1].kind == "number":
            raise _error(token, "unexpected ','", "write decimals with a point, as in 0.5")
        if token.kind == "sign" and token.text != "(":
            advice = "remove it" if token.text in ")," else "the operators are + - * / **"
            raise _error(token, f"unexpected {_quote(token)}", advice)
        raise _error(token, f"no operator before {_quote(token)}", "write * to multiply")


def _apply(name: str, *operands: Formula) -> Formula:
    """Apply an operator, except that -2 and 3/2 are how single numbers are spelt."""
    leaves = [node for operand in operands if len(operand) == 1 for node in operand]
    numbers = [node.value for node in leaves if node.op == CONSTANT and node.role == FIXED]
    if len(numbers) == len(operands):
        if name == "neg":
            return Formula.number(-numbers[0])
        whole = name == "/" and numbers[1] and all(number.is_integer() for number in numbers)
        if whole and as_fraction(numbers[0] / numbers[1]) is not None:
            return Formula.number(numbers[0] / numbers[1])
    return Formula.apply(name, *operands)


def _quote(token: _Token) -> str:
    return "end" if token.kind == "end" else repr(token.text[:_QUOTED])


def _error(token: _Token, cause: str, advice: str) -> InputError:
    return InputError(f"{cause} at character {token.start + 1} of the formula; {advice}")

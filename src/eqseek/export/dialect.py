"""Prints a formula in another language, which then evaluates it in the same order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula, Node
from eqseek.expression.operators import VARIABLE, Operator
from eqseek.expression.precedence import ATOM, INFIX, POWER, SUM

# Lambert's W, as `jit/special.py` has it. In each stage, u is the argument and v the stage before.
_ROOT = "sqrt(1 + exp(1)*u)"
_NEWTON = "(1 + log(u/v))/(1 + 1/v)"
_LAMBERT = (
    f"(1 - 1/{_ROOT})*log(1 + {_ROOT})",
    *[_NEWTON] * 3,
    f"where(abs(u) < 1e-8, u*(1 - u), where(u < -0.367879441, sqrt(2)*{_ROOT} - 1, {_NEWTON}))",
)


class _Piece(NamedTuple):
    text: str
    level: int = ATOM
    whole: int | None = None  # its value, if it is a whole number

    def within(self, least: int) -> str:
        return self.text if self.level >= least else f"({self.text})"


class Source(NamedTuple):
    steps: list[tuple[str, str]]  # a name and a value for each part that is needed twice
    text: str


@dataclass(frozen=True)
class Dialect:
    key: str  # in `Operator.spelled`
    number: Callable[[float], str]  # for one that is not negative
    function: Callable[[Operator], str]
    has_steps: bool = False  # whether a part can be given a name
    has_lambertw: bool = True

    def write_all(
        self, formulas: Sequence[Formula], names: Sequence[str]
    ) -> tuple[list[tuple[str, str]], list[str]]:
        """The steps that they need, with distinct names, and the text of each."""
        steps: list[tuple[str, str]] = []
        return steps, [self.write(formula, names, steps).text for formula in formulas]

    def write(
        self, formula: Formula, names: Sequence[str], earlier: list[tuple[str, str]] | None = None
    ) -> Source:
        """Any sign gets brackets, since languages differ on how tightly it binds."""
        steps = [] if earlier is None else earlier

        def named(piece: _Piece) -> _Piece:
            if not self.has_steps:
                return piece
            steps.append((f"step{len(steps) + 1}", piece.text))
            return _Piece(steps[-1][0])

        def piece_of(formula: Formula, *given: _Piece) -> _Piece:
            return formula.fold(lambda n: given[n.link] if n.op == VARIABLE else number(n), branch)

        def number(node: Node) -> _Piece:
            text, is_whole = self.number(abs(node.value)), node.value % 1 == 0
            whole = int(node.value) if is_whole and abs(node.value) < 2**31 else None
            return _Piece(f"-{text}", SUM, whole) if node.value < 0 else _Piece(text, ATOM, whole)

        def branch(row: Operator, *operands: _Piece) -> _Piece:
            spelling, left, right = row.spelled.get(self.key), operands[0], operands[-1]
            if row.name == "lambertw" and not self.has_lambertw:
                argument = value = named(left)
                for stage in _LAMBERT:
                    value = named(piece_of(step(stage), argument, value))
                return value
            if spelling and spelling.count("{0}") > 1:
                return _Piece(spelling.format(named(left).text))
            if spelling:
                return _Piece(spelling.format(*(each.text for each in operands)))
            if row.name == "neg":
                return _Piece(f"-{left.within(ATOM)}", SUM)
            if row.name not in INFIX:
                return _Piece(f"{self.function(row)}({', '.join(each.text for each in operands)})")
            level = INFIX[row.name][0]
            if level == POWER:  # a negative base needs an exponent of a whole type
                right = right if right.whole is None else right._replace(text=str(right.whole))
                return _Piece(f"{left.within(ATOM)}**{right.within(ATOM)}", level)
            sign = f" {row.name} " if level == SUM else row.name
            return _Piece(left.within(level) + sign + right.within(level + 1), level)

        return Source(steps, piece_of(formula, *map(_Piece, names)).text)

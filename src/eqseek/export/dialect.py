"""Prints a formula in another language, which then evaluates it in the same order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula, Node
from eqseek.expression.operators import VARIABLE, Operator
from eqseek.expression.precedence import ATOM, INFIX, POWER, SUM
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions

# Lambert's W, as `jit/special.py` has it. In each stage, u is the argument and v the stage before.
_ROOT = "sqrt(1 + exp(1)*u)"
_NEWTON = "(1 + log(u/v))/(1 + 1/v)"
_SERIES = "u*(1 - u*(1 - u*(1.5 - u*8/3)))"
_LAMBERT = (
    f"(1 - 1/{_ROOT})*log(1 + {_ROOT})",
    *[_NEWTON] * 3,
    f"where(abs(u) < 1e-4, {_SERIES}, where(u < -0.367879441, sqrt(2)*{_ROOT} - 1, {_NEWTON}))",
)


class Fragment(NamedTuple):
    text: str
    level: int = ATOM
    whole: int | None = None  # its value, if it is a whole number
    names: frozenset[str] = frozenset()  # that it reads

    def within(self, least: int) -> str:
        return self.text if self.level >= least else f"({self.text})"


class Translation(NamedTuple):
    steps: list[tuple[str, str]]  # a name and a value for each part that is needed twice
    text: str


class FunctionSource(NamedTuple):
    """One of the user's own functions."""

    name: str
    arguments: Sequence[str]
    steps: list[tuple[str, str]]
    text: str


@dataclass(frozen=True)
class Dialect:
    key: str  # in `Operator.spelled`
    number: Callable[[float], str]  # for one that is not negative
    function: Callable[[Operator], str]
    has_steps: bool = False  # whether a part can be given a name
    has_lambertw: bool = True
    respell: Callable[[str], str] = str  # adapts what `Operator.spelled` has, as for float32
    spell: Callable[[Operator, Sequence[Fragment]], str | None] = lambda *_: None  # comes before it
    argument: Callable[[Fragment], str] = lambda piece: piece.text  # as a user's function takes it
    functions: Functions = NO_FUNCTIONS  # the user's own that are called by name
    signatures: Sequence[Sequence[str]] = ()  # of each of those: its name, and its arguments'

    def calling(self, functions: Functions, signatures: Sequence[Sequence[str]]) -> Dialect:
        return replace(self, functions=functions, signatures=signatures)

    def definitions(self) -> Iterator[FunctionSource]:
        """Each comes after those that it calls."""
        for function, (name, *arguments) in zip(self.functions, self.signatures, strict=True):
            inner = replace(self, functions=self.functions.before(function))
            yield FunctionSource(name, arguments, *inner.write(function.body, arguments))

    def write_all(
        self, formulas: Sequence[Formula], names: Sequence[str]
    ) -> tuple[list[tuple[str, str]], list[str]]:
        """The steps that they need, with distinct names, and the text of each."""
        steps: list[tuple[str, str]] = []
        return steps, [self.write(formula, names, steps).text for formula in formulas]

    def write(
        self, formula: Formula, names: Sequence[str], earlier: list[tuple[str, str]] | None = None
    ) -> Translation:
        """Any sign gets brackets, since languages differ on how tightly it binds."""
        writer = _Writer(self, [] if earlier is None else earlier)
        given = [Fragment(name, names=frozenset([name])) for name in names]
        return Translation(writer.steps, writer.piece(formula, given, self.functions).text)


class _Writer(NamedTuple):
    dialect: Dialect
    steps: list[tuple[str, str]]

    def piece(
        self, formula: Formula, given: Sequence[Fragment], functions: Functions = NO_FUNCTIONS
    ) -> Fragment:
        def leaf(node: Node) -> Fragment:
            return given[node.link] if node.op == VARIABLE else self._number(node.value)

        def branch(row: Operator, *operands: Fragment) -> Fragment:
            names = frozenset[str]().union(*(each.names for each in operands))
            return self._branch(row, operands)._replace(names=names)

        return functions.fold(formula, leaf, branch)

    def _named(self, piece: Fragment) -> Fragment:
        if not self.dialect.has_steps:
            return piece
        self.steps.append((f"step{len(self.steps) + 1}", piece.text))
        return Fragment(self.steps[-1][0])

    def _number(self, value: float) -> Fragment:
        text = self.dialect.number(abs(value))
        whole = int(value) if value % 1 == 0 and abs(value) < 2**31 else None
        return Fragment(f"-{text}", SUM, whole) if value < 0 else Fragment(text, ATOM, whole)

    def _branch(self, row: Operator, operands: Sequence[Fragment]) -> Fragment:
        dialect, left, right = self.dialect, operands[0], operands[-1]
        texts = [each.text for each in operands]
        if row.name in (defined := [*dialect.functions.by_name]):
            name = dialect.signatures[defined.index(row.name)][0]
            return Fragment(f"{name}({', '.join(map(dialect.argument, operands))})")
        if own := dialect.spell(row, operands):
            return Fragment(own)
        if row.name == "lambertw" and not dialect.has_lambertw:
            argument = value = self._named(left)
            for stage in _LAMBERT:
                value = self._named(self.piece(step(stage), [argument, value]))
            return value
        if spelling := dialect.respell(row.spelled.get(dialect.key, "")):
            is_repeated = spelling.count("{0}") > 1
            return Fragment(spelling.format(*([self._named(left).text] if is_repeated else texts)))
        if row.name == "neg":
            return Fragment(f"-{left.within(ATOM)}", SUM)
        if row.name not in INFIX:
            return Fragment(f"{dialect.function(row)}({', '.join(texts)})")
        level = INFIX[row.name][0]
        if level == POWER:  # a negative base needs an exponent of a whole type
            right = right if right.whole is None else right._replace(text=str(right.whole))
            return Fragment(f"{left.within(ATOM)}**{right.within(ATOM)}", level)
        sign = f" {row.name} " if level == SUM else row.name
        return Fragment(left.within(level) + sign + right.within(level + 1), level)

"""A formula as a list of its subexpressions, any of which can be replaced."""

from __future__ import annotations

from typing import NamedTuple

from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT, Operator
from eqseek.kernels.evaluate import differentiate, evaluate_blocks

_NUDGE = Formula.constant(0.0)


class Subtree(NamedTuple):
    formula: Formula
    name: str  # of its last operator; empty for a leaf
    operands: tuple[int, ...]  # their places


class Nodes:
    """In postfix order, so the last is the whole."""

    def __init__(self, formula: Formula) -> None:
        self.formula, self.parts, self.parents = formula, list[Subtree](), dict[int, int]()

        def add(part: Subtree) -> int:
            self.parents.update(dict.fromkeys(part.operands, len(self.parts)))
            self.parts.append(part)
            return len(self.parts) - 1

        def branch(row: Operator, *places: int) -> int:
            whole = Formula.apply(row.name, *(self.parts[k].formula for k in places))
            return add(Subtree(whole, row.name, places))

        formula.fold(lambda node: add(Subtree(Formula.of([node]), "", ())), branch)

    def parent_name(self, place: int) -> str:
        return self.parts[self.parents[place]].name if place in self.parents else ""

    def is_exponent(self, place: int) -> bool:
        return self.parent_name(place) == "**" and self.parents[place] == place + 1

    def replaced(self, place: int, new: Formula) -> Formula:
        while place in self.parents:
            _, name, operands = self.parts[self.parents[place]]
            new = Formula.apply(name, *(new if k == place else self.parts[k][0] for k in operands))
            place = self.parents[place]
        return new

    def sensitivities(self, blocks: Array, rows: int) -> tuple[Array, Array]:
        """Each part's values, and the slope of the whole by those values."""
        nudged: list[Formula] = []
        slots: list[int] = []
        for place, (leaf, name, operands) in enumerate(self.parts):
            own = Formula.apply(name, *(nudged[k] for k in operands)) if name else leaf
            nudged.append(Formula.apply("+", own, _NUDGE))
            slots += [FIXED, place, FIXED]
        values = evaluate_blocks([part.formula for part in self.parts], blocks)[:, :rows]
        return values, differentiate(nudged[-1], blocks, rows, slots)[1]


def tidied(formula: Formula) -> Formula:
    """Without the operations that a zero or a one makes idle, or that act on constants alone."""
    return formula.fold(lambda node: Formula.of([node]), _tidy)


def _value(formula: Formula, is_fixed: bool) -> float | None:
    node = next(iter(formula))
    is_number = len(formula) == 1 and node.op == CONSTANT
    return node.value if is_number and (node.role == FIXED or not is_fixed) else None


def _tidy(row: Operator, *operands: Formula) -> Formula:
    name, first, last = row.name, operands[0], operands[-1]
    if None not in (values := [_value(each, False) for each in operands]):
        try:
            value = float(row.fold(*values))
        except (ArithmeticError, ValueError):
            return Formula.apply(name, *operands)
        is_fixed = not any(each.constants for each in operands)
        return Formula.number(value) if is_fixed and value % 1 == 0 else Formula.constant(value)
    left, right = _value(first, True), _value(last, True)
    if (name, right) in (("+", 0), ("-", 0), ("*", 1), ("/", 1), ("**", 1)):
        return first
    if (name, left) in (("+", 0), ("*", 1)):
        return last
    if (name, left) in (("*", 0), ("/", 0)) or (name, right) == ("*", 0):
        return Formula.number(0)
    if (name, left) in (("-", 0), ("*", -1)) or (name, right) in (("*", -1), ("/", -1)):
        return Formula.apply("neg", first if left is None else last)
    if name == "**" and right in (0, 0.5):
        return Formula.apply("sqrt", first) if right else Formula.number(1)
    if name in ("+", "-") and (inner := last.split())[0] == "neg":
        return Formula.apply("+" if name == "-" else "-", first, *inner[1])
    if name == "+" and (inner := first.split())[0] == "neg":
        return Formula.apply("-", last, *inner[1])
    return Formula.apply(name, *operands)

"""Roles let a formula's constants be traced through any edit."""

from __future__ import annotations

from collections.abc import Collection

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import is_edge
from eqseek.expression.operators import Operator


def roles(formula: Formula) -> list[int]:
    """The role of each constant."""
    found = {slot: node.role for slot, node in zip(formula.slots, formula, strict=True)}
    return [role for slot, role in found.items() if slot != FIXED]


def tagged(formula: Formula, first: int) -> Formula:
    """With roles counted from `first`, so that its constants can be traced through any edit."""
    pairs = zip(formula.slots, formula, strict=True)
    return Formula.of(node if k == FIXED else node._replace(role=first + k) for k, node in pairs)


def arguments_of(formula: Formula, names: Collection[str]) -> list[tuple[str, Formula]]:
    """Each use of these functions on a column. A constant's role is then its place, from one.

    The argument of a `where` is the difference of the two sides that it compares.
    """
    found = []

    def branch(row: Operator, *operands: Formula) -> Formula:
        argument = Formula.apply("-", *operands[:2]) if row.relation else operands[0]
        if row.word in names and argument.columns and not (row.relation and is_edge(operands[1])):
            found.append((row.word, argument))
        return Formula.apply(row.name, *operands)

    tagged(formula, 1).fold(lambda node: Formula.of([node]), branch)
    return found

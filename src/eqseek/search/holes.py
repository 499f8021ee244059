"""Cuts out of a formula the part that reads one column, so that it can be sought by itself.

A close fit is often right in most columns and a tangle in one or two. Where those separate from
the rest, as a factor, a term or anything deeper, what remains is a smaller problem.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.expression.operators import VARIABLE

DESCENT = 0.85  # the chance of going on into the one operand that reads the column
_CHAINS = {"+": ("+", "-"), "-": ("+", "-"), "*": ("*", "/"), "/": ("*", "/")}


class Cut(NamedTuple):
    context: Formula  # the whole, with a further column in place of the part
    part: Formula


def cut(formula: Formula, width: int, rng: np.random.Generator) -> Cut:
    """A column that occurs often is likelier to be in a tangle, and so to be chosen."""
    nodes = formula.nodes
    weights = np.bincount(nodes["link"][nodes["op"] == VARIABLE]) ** 2.0
    column = int(rng.choice(len(weights), p=weights / weights.sum()))
    return _cut(formula, column, Formula.variable(width), rng)


def _cut(formula: Formula, column: int, hole: Formula, rng: np.random.Generator) -> Cut:
    name, operands = formula.split()
    if name not in _CHAINS:
        reading = [k for k, operand in enumerate(operands) if column in operand.columns]
        if len(reading) != 1 or _uses(formula, column) < 2 or rng.random() > DESCENT:
            return Cut(hole, formula)
        (k,) = reading
        context, part = _cut(operands[k], column, hole, rng)
        return Cut(Formula.apply(name, *operands[:k], context, *operands[k + 1 :]), part)
    names = _CHAINS[name]
    links = _unchain(formula, names)
    read = [set(operand.columns) for _, operand in links]
    reading = [k for k, own in enumerate(read) if column in own]
    columns = set().union(*(read[k] for k in reading))
    if len(reading) == 1 and len(columns) > 1 and rng.random() < DESCENT:
        (k,) = reading
        context, part = _cut(links[k][1], column, hole, rng)
        if len(part) > 4:
            return Cut(_chain([*links[:k], (links[k][0], context), *links[k + 1 :]], names), part)
    inside = [link for link, own in zip(links, read, strict=True) if own <= columns]
    outside = [link for link, own in zip(links, read, strict=True) if not own <= columns]
    return Cut(_chain([(False, hole), *outside], names), _chain(inside, names))


def _uses(formula: Formula, column: int) -> int:
    return sum(node.op == VARIABLE and node.link == column for node in formula)


def _unchain(formula: Formula, names: tuple[str, str]) -> list[tuple[bool, Formula]]:
    """The terms of a sum or the factors of a product, each with whether it is inverted."""
    name, operands = formula.split()
    if name not in names:
        return [(False, formula)]
    left, right = (_unchain(operand, names) for operand in operands)
    return left + [(inverted != (name == names[1]), operand) for inverted, operand in right]


def _chain(links: list[tuple[bool, Formula]], names: tuple[str, str]) -> Formula:
    (inverted, whole), *others = links
    if inverted:
        whole = Formula.apply(names[1], Formula.number(names[0] == "*"), whole)
    for inverted, operand in others:
        whole = Formula.apply(names[inverted], whole, operand)
    return whole

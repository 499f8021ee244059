"""Cuts out of a formula the part that reads one column, so that it can be sought by itself.

A close fit is often right in most columns and a tangle in one or two. Where those separate from
the rest, as a factor, a term or anything deeper, what remains is a smaller problem.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.expression.operators import VARIABLE
from eqseek.kernels.evaluate import evaluate
from eqseek.search.subexpressions import plainer

DESCENT = 0.85  # the chance of going on into the one operand that reads the column
NARROWING = 0.35  # the chance of taking only the longest, where several read it
TRIED_COLUMNS = 3
LENIENCE, SEPARATION = 3.0, 0.05  # what a split may miss: of the fit's own error, and of its spread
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


def separate(
    formula: Formula, sample: Dataset, errors: Array, rng: np.random.Generator
) -> Cut | None:
    """Split a formula by its values, however it is written, into a sum or a product.

    One side is the formula with some columns held still, and the other has the rest held.
    """
    X, columns = sample.X, formula.columns
    values = evaluate(formula, X)
    anchor = np.argsort(np.abs(values - np.quantile(values, 0.75)))[0]
    leeway = LENIENCE * np.median(np.abs(values - sample.y) / errors) + 1e-12 * np.median(
        np.abs(values) / errors
    )
    spread = np.median(np.abs(values - values[anchor]) / errors)
    for column in rng.permutation(columns)[: len(columns) - 1 and TRIED_COLUMNS].tolist():
        own = np.arange(X.shape[1]) == column
        own = ~own if rng.random() < 0.25 else own
        inner, outer = (evaluate(formula, np.where(mask, X, X[anchor])) for mask in (own, ~own))
        joined = {"+": inner + outer - values[anchor], "*": inner * outer / values[anchor]}
        misses = {name: np.median(np.abs(line - values) / errors) for name, line in joined.items()}
        name = min(misses, key=misses.__getitem__)
        if misses[name] < min(leeway, SEPARATION * spread):
            part, rest = (_held(formula, mask, X[anchor]) for mask in (own, ~own))
            hole, level = Formula.variable(X.shape[1]), Formula.constant(values[anchor])
            undone = Formula.apply("-" if name == "+" else "/", rest, level)
            return Cut(Formula.apply(name, hole, canonical(undone, passes=1)), part)
    return None


def plain_terms(formula: Formula, reach: float) -> Formula | None:
    """The terms whose constants are all within reach of plain numbers, with those numbers.

    They can be taken off the target exactly, which lays bare a term many digits smaller.
    """
    links = [(sign, plainer(term, reach)) for sign, term in _unchain(formula, _CHAINS["+"])]
    plain = [
        (sign, term)
        for sign, term in links
        if term.columns and all(2 * value % 1 == 0 for value in term.constants)
    ]
    return _chain(plain, _CHAINS["+"]) if plain else None


def _held(formula: Formula, moving: Array, row: Array) -> Formula:
    places = enumerate(zip(moving, row.tolist(), strict=True))
    return formula.compose(
        *(Formula.variable(j) if own else Formula.constant(x) for j, (own, x) in places)
    )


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
    if len(reading) > 1 and rng.random() < NARROWING:  # the others may be right as they are
        reading = [max(reading, key=lambda k: len(links[k][1]))]
        columns = read[reading[0]]
        read = [own if k in reading or not own else {-1} for k, own in enumerate(read)]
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

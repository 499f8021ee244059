"""A lookup, printed as a[species], is a constant with a value for each level of a category.

A category's column holds a whole number, its *code*, for each level. In a formula, a lookup is a
balanced tree of `where`s on that column, whose leaves are ordinary constants. So whatever
evaluates, differentiates or fits a formula needs to know nothing of it. Code that judges a
formula's shape sees each lookup as one leaf, through `collapse` or `frame`.
"""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import variables
from eqseek.expression.formula import FIXED, FREE, NODE, Formula
from eqseek.expression.operators import ARITIES, CODES, CONSTANT, VARIABLE

# A tree compares the column with a code plus this, which no break between regimes is written as.
FRACTION = 0.5 + 2.0**-10
SUBSCRIPTED = re.compile(r"(?<![\w.])([^\W\d]\w*)\s*\[\s*([^\W\d]\w*)\s*\]")  # a[species]
_WHERE, _OP = CODES["where"], NODE.fields["op"][1]  # type: ignore[index]


class Lookup(NamedTuple):
    """One use of a lookup in a formula."""

    column: int
    tree: Formula
    start: int  # the place of its first node
    values: tuple[float, ...]  # by level
    slots: tuple[int, ...]  # their places among the formula's constants, or FIXED
    edges: tuple[float, ...]  # the code of each level but the last

    @property
    def is_pinned(self) -> bool:
        """Whether its first level is a reference, held at 0 in a sum or at 1 in a product."""
        return self.slots[0] == FIXED

    @property
    def free(self) -> list[int]:
        return [slot for slot in self.slots if slot != FIXED]

    @property
    def typical(self) -> float:
        """A median of the fitted values."""
        fitted = sorted(self.values[self.is_pinned :])
        return fitted[(len(fitted) - 1) // 2]


def lookup(
    column: int,
    codes: Sequence[float],
    values: Sequence[float],
    is_pinned: bool = False,
    first_role: int = FREE,
) -> Formula:
    """`codes` ascend; the last is not needed. With a `first_role`, each level has the next."""

    def tree(low: int, high: int) -> Formula:
        if high - low == 1:
            role = first_role and first_role + low - is_pinned
            return Formula.constant(float(values[low]), FIXED if is_pinned and not low else role)
        middle = (low + high) // 2
        edge = Formula.number(codes[middle - 1] + FRACTION)
        return Formula.apply(
            "where", Formula.variable(column), edge, tree(low, middle), tree(middle, high)
        )

    return tree(0, len(values))


def is_edge(operand: Formula) -> bool:
    """Whether a `where` with this second operand is part of a lookup."""
    node = next(iter(operand))
    return (
        len(operand) == 1
        and node.op == CONSTANT
        and node.role == FIXED
        and node.value % 1 == FRACTION
    )


def lookups(formula: Formula) -> tuple[Lookup, ...]:
    """From left to right. It is quick where there is no `where`."""
    return _lookups(formula) if _WHERE in formula.code[_OP :: NODE.itemsize] else ()


@lru_cache(maxsize=512)
def _lookups(formula: Formula) -> tuple[Lookup, ...]:
    nodes, found, end = formula.nodes, list[Lookup](), 0
    ops, is_number = nodes["op"], nodes["op"] == CONSTANT
    with np.errstate(invalid="ignore"):
        is_edge = is_number & (nodes["role"] == FIXED) & (nodes["value"] % 1 == FRACTION)
    is_edge &= np.append(False, ops[:-1] == VARIABLE)
    depths = np.cumsum(1 - np.take(ARITIES, ops))  # of the stack, after each node
    for start in (np.flatnonzero(is_edge) - 1).tolist():
        if start < end:
            continue
        own = slice(start, start + 2 + int(np.argmax(depths[start + 1 :] <= depths[start])))
        edges = np.sort(nodes["value"][own][is_edge[own]]) - FRACTION
        leaves = start + np.flatnonzero(is_number[own] & ~is_edge[own])
        is_tree = np.count_nonzero(ops[own] == _WHERE) == len(edges) == len(leaves) - 1
        if is_tree and own.stop - start == 4 * len(edges) + 1:
            values, slots = nodes["value"][leaves].tolist(), np.take(formula.slots, leaves).tolist()
            tree, end = Formula(nodes[own].tobytes()), own.stop
            column = int(nodes["link"][start])
            found.append(Lookup(column, tree, start, (*values,), (*slots,), (*edges.tolist(),)))
    return tuple(found)


def level_slots(formula: Formula) -> set[int]:
    """The places of the constants that are levels' values."""
    return {slot for each in lookups(formula) for slot in each.free}


def with_parts(formula: Formula, parts: Sequence[Formula]) -> Formula:
    """With a part in place of each lookup."""
    if not parts:
        return formula
    code, nodes = bytearray(formula.code), formula.nodes
    first = int(nodes["link"][nodes["op"] == VARIABLE].max()) + 1
    for k, each in reversed(list(enumerate(lookups(formula)))):
        start = each.start * NODE.itemsize
        code[start : start + len(each.tree.code)] = Formula.variable(first + k).code
    return Formula(bytes(code)).compose(*variables(first), *parts)


def frame(formula: Formula, first: int) -> Formula:
    """With its lookups as further columns, numbered from `first`."""
    return with_parts(formula, variables(first + len(lookups(formula)))[first:])


def framed(formula: Formula) -> tuple[Formula, Callable[[Formula], Formula]]:
    """Its frame; and the way to put the lookups back, in that or in a formula made from it."""
    if not (found := lookups(formula)):
        return formula, lambda same: same
    first = max(formula.columns) + 1
    inputs = [*variables(first), *(each.tree for each in found)]
    return frame(formula, first), lambda part: part.compose(*inputs)


@lru_cache(maxsize=512)
def _collapsed(formula: Formula) -> Formula:
    roles = dict(zip(formula.slots, formula.nodes["role"].tolist(), strict=True))
    parts = [Formula.constant(each.typical, roles[each.free[0]]) for each in lookups(formula)]
    return with_parts(formula, parts)


def collapse(formula: Formula) -> Formula:
    """With one constant, of a typical value, in place of each lookup."""
    return _collapsed(formula) if lookups(formula) else formula


def origins(formula: Formula) -> list[list[int]]:
    """For each constant of the collapsed formula, the places of those that it stands for."""
    lines = {each.free[0]: each.free for each in lookups(formula)}
    inner = level_slots(formula) - set(lines)
    return [lines.get(k, [k]) for k in range(len(formula.constants)) if k not in inner]


def letters(taken: Collection[str]) -> Iterator[str]:
    """Names for lookups. The c is for other constants, and the rest are easily misread."""
    plain = [letter for letter in string.ascii_lowercase if letter not in "cefghijlotxyz"]
    numbered = (f"a{number}" for number in itertools.count(1))
    return (name for name in itertools.chain(plain, numbered) if name not in taken)


def spelt(
    formula: Formula, symbols: Sequence[str], names: Sequence[str] | None
) -> tuple[Formula, list[str], list[str] | None]:
    """For a printer: the frame, symbols for its columns, and the `names` of its constants."""
    found, spare, inner = lookups(formula), letters(symbols), level_slots(formula)
    own = {k: names[k] if names else next(spare) for k in sorted({e.free[0] for e in found})}
    added = [f"{own[each.free[0]]}[{symbols[each.column]}]" for each in found]
    rest = None if names is None else [name for k, name in enumerate(names) if k not in inner]
    # The uses of one lookup share a column, so that a printer can tell that they are the same.
    columns = [Formula.variable(len(symbols) + added.index(each)) for each in added]
    return with_parts(formula, columns), [*symbols, *added], rest

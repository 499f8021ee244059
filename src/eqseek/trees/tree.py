"""The layout in which proposers edit a formula: sums of terms, with monomial leaves.

A *term* is a monomial, c * |x0|**a0 * |x1|**a1 * ..., times its factors. A *factor* is a power of
a sum of terms, or of a function of one. Part 0 is the factor that holds the whole formula. Each
part names its parent, so an edit only appends parts and changes parents. `tidy` then restores
the canonical order, in which every part is followed by its descendants.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from eqseek.expression.operators import CODES
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine

WIDTH = 12  # columns in one episode of search
MAX_PARTS = 28
CAPACITY = 2 * MAX_PARTS + 16  # an edit may graft a whole tree before it is measured
MAX_NODES = MAX_PARTS * (WIDTH + 4)
MAX_PARAMETERS = 60  # the cost of a step grows with the cube of this
_PROBED_ROWS = 16

# What a part is, where it is not a function's code.
DEAD, TERM, BRACKET = -2, -1, 0
FREE_POWER = 1  # `free` of a factor whose power is fitted

ADD, MULTIPLY, POWER, EXP, LOG = (CODES[name] for name in ("+", "*", "**", "exp", "log"))
SIN, COS, COSH, SIGMOID = (CODES[name] for name in ("sin", "cos", "cosh", "sigmoid"))
FIRST_DEFINED, MOST_DEFINED = 64, 32  # the codes of the user's own functions
BODY_NODES = 200  # what their bodies may add to one tree: the parts leave this much of MAX_NODES

# Postfix writing fills in `split`, `slot` and `node`. Before that, `tidy` uses them as scratch.
PART = np.dtype(
    [
        ("value", "f8"),  # a term's coefficient, or a factor's power
        ("exponents", "f8", WIDTH),
        ("free", "i8"),  # a bit for each exponent that is fitted
        ("odd", "i8"),  # a bit for each column whose sign the term keeps
        ("op", "i8"),
        ("parent", "i8"),
        ("side", "i8"),  # which operand of its function a term is in
        ("end", "i8"),  # one past the last descendant; for part 0, the number of parts
        ("children", "i8"),
        ("shape", "i8"),  # a hash of the subtree's structure
        ("split", "i8"),  # where the operand being written starts in the postfix form
        ("slot", "i8"),  # the first of its parameters
        ("node", "i8"),  # where its value is in the postfix form
        ("typical", "f8"),  # the size of that value on the data
        ("inner", "f8"),  # and of a factor's argument
    ],
    align=True,
)
Part = Any


def make_trees(count: int) -> Array:
    """Trees with no terms yet."""
    trees = np.zeros((count, CAPACITY), PART)
    trees["value"][:, 0], trees["end"][:, 0] = 1, 1
    return trees


@subroutine
def copy_tree(source: Array, target: Array) -> None:
    for k in range(source[0].end):
        target[k] = source[k]


@subroutine
def clear_monomial(term: Part) -> None:
    term.free = term.odd = 0
    for j in range(WIDTH):
        term.exponents[j] = 0.0


@subroutine
def append(tree: Array, op: int, parent: int, value: float) -> int:
    """Add a constant term or an empty factor, and return its place."""
    k: int = tree[0].end
    tree[0].end, part = k + 1, tree[k]
    clear_monomial(part)
    part.op, part.parent, part.side, part.value = op, parent, 0, value
    part.typical = part.inner = 1.0
    return k


@subroutine
def graft(tree: Array, parent: int, donor: Array, root: int) -> int:
    """Copy a subtree of a tidy `donor` under `parent`. Part 0 comes as a bracket."""
    start: int = tree[0].end
    count = donor[root].end - root
    for k in range(count):
        tree[start + k] = donor[root + k]
        tree[start + k].parent += start - root
    tree[start].parent, tree[start].side, tree[0].end = parent, 0, start + count
    return start


@subroutine
def adopt(tree: Array, old: int, new: int) -> None:
    """Move the children of one part to another."""
    for k in range(1, tree[0].end):
        if tree[k].parent == old and k != new:
            tree[k].parent = new


@subroutine
def remove(tree: Array, k: int) -> None:
    """Delete a part. A factor leaves its typical value behind."""
    if tree[k].op != TERM:
        tree[tree[k].parent].value *= tree[k].typical
    tree[k].op = DEAD


@subroutine
def multiply_monomial(term: Part, other: Part, power: float) -> None:
    """term *= other**power, leaving the coefficient aside."""
    for j in range(WIDTH):
        term.exponents[j] += power * other.exponents[j]
    term.free |= other.free
    if power % 2 == 1:
        term.odd ^= other.odd


@subroutine
def signed_power(value: float, power: float) -> float:
    """value**power, with the sign kept only by an odd power."""
    magnitude: float = abs(value) ** power
    return -magnitude if value < 0 and power % 2 == 1 else magnitude


@subroutine
def columns_of(term: Part) -> int:
    """A bit for each column that the term's monomial reads."""
    used: int = term.free | term.odd
    for j in range(WIDTH):
        used |= (term.exponents[j] != 0) << j
    return used


@subroutine
def is_constant(term: Part) -> bool:
    return bool(term.children == 0 and columns_of(term) == 0)


@subroutine
def largest_size(term: Part, data: Array) -> float:
    """About the largest size that a term's monomial reaches, without its coefficient."""
    largest, logs = -math.inf, data.shape[1] // 2
    for row in range(_PROBED_ROWS):
        size = 0.0
        for j in range(logs):
            size += term.exponents[j] * data[0, logs + j, row]
        largest = max(largest, size)
    return math.exp(largest)

"""Edits that make a good tree simpler: rounding its exponents, and trying it without each part."""

from __future__ import annotations

import math

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine
from eqseek.trees.space import Space
from eqseek.trees.tree import (
    BRACKET,
    COS,
    DEAD,
    EXP,
    LOG,
    SIN,
    TERM,
    WIDTH,
    append,
    is_constant,
    remove,
)

# How far an exponent may be from a round value to be fixed there. The boldest comes first, as it
# often settles everything; then the surest, so that refitting moves the rest closer.
REACHES = np.array([0.51, 0.2, 0.06, 0.06, 0.15, 0.51])
LIMIT = 0.1  # an exponent this small, or its inverse, is near a limit
OPTIONS = 3 + WIDTH  # simplifications of each part


@subroutine
def _round(exponent: float) -> float:
    for denominator, reach in ((2.0, 0.04), (3.0, 0.004), (4.0, 0.004)):
        near: float = np.rint(exponent * denominator) / denominator
        if abs(exponent - near) < reach:
            return near
    return float(np.rint(exponent))


@subroutine
def round_exponents(tree: Array, space: Space, reach: float) -> bool:
    """Fix the free exponents that are within reach of a round value. Return whether any was."""
    changed = False
    for k in range(1, tree[0].end):
        part = tree[k]
        if part.op != TERM and part.free and abs(part.value - _round(part.value)) < reach:
            part.value, part.free, changed = _round(part.value), 0, True
        for j in range(space.columns if part.op == TERM else 0):
            near = _round(part.exponents[j])
            if part.free >> j & 1 and abs(part.exponents[j] - near) < reach:
                part.exponents[j], part.free, changed = near, part.free ^ 1 << j, True
    return changed


@subroutine
def _normalise_logarithm(tree: Array, k: int) -> bool:
    """log(m**s) is s*log(m). Choose s so that the largest exponent of m is one."""
    term, largest = tree[k + 1], 0.0
    for j in range(WIDTH):
        largest = term.exponents[j] if abs(term.exponents[j]) > abs(largest) else largest
    if tree[k].children > 1 or term.children or not term.free or largest == 0 or tree[k].value % 1:
        return False
    for j in range(WIDTH):
        term.exponents[j] /= largest
    term.value = abs(term.value) ** (1 / largest)
    tree[tree[k].parent].value *= largest ** tree[k].value
    return True


@subroutine
def _drop_phase(tree: Array, k: int) -> bool:
    """A phase near a quarter turn only makes a sine a cosine, or a cosine a sine."""
    part = tree[k]
    for term in tree[k + 1 : part.end if part.op in (SIN, COS) else k]:
        if term.parent == k and is_constant(term) and abs(math.cos(term.value)) < 0.3:
            if (math.sin(term.value) < 0) == (part.op == SIN) and part.value % 2 == 1:
                tree[part.parent].value *= -1
            part.op, term.op = SIN + COS - part.op, DEAD
            return True
    return False


@subroutine
def _take_logarithm(tree: Array, k: int) -> bool:
    """Two terms with nearly the same exponents are on their way to a logarithm."""
    term = tree[k]
    for place in range(1, 1 if term.children else tree[0].end):
        other, gap = tree[place], 0.0
        if place != k and other.parent == term.parent and not other.children:
            for j in range(WIDTH):
                gap = max(gap, abs(other.exponents[j] - term.exponents[j]))
        if 0 < gap < LIMIT and other.odd == term.odd and other.value * term.value < 0:
            level = (term.value + other.value) / (other.value * gap)
            inner = tree[append(tree, TERM, append(tree, LOG, k, 1.0), math.exp(level))]
            for j in range(WIDTH):
                inner.exponents[j] = (other.exponents[j] - term.exponents[j]) / gap
            inner.free, term.value, other.op = term.free | other.free, other.value * gap, DEAD
            return True
    return False


@subroutine
def _take_exponential(tree: Array, k: int) -> bool:
    """And a high power of one plus something small is on its way to an exponential."""
    part = tree[k]
    for unit in tree[k + 1 : part.end if part.op == BRACKET and abs(part.value) * LIMIT > 1 else k]:
        if unit.parent == k and is_constant(unit):
            tree[part.parent].value *= abs(unit.value) ** part.value
            for term in tree[k + 1 : part.end]:
                if term.parent == k and not is_constant(term):
                    term.value *= part.value / unit.value
            part.op, part.value, part.free, unit.op = EXP, 1.0, 0, DEAD
            return True
    return False


@subroutine
def simplify(tree: Array, space: Space, option: int) -> bool:
    """Make the numbered simplification of a tidy tree. Return whether it applies."""
    k, kind = 1 + option // OPTIONS, option % OPTIONS
    part = tree[k]
    if kind < 2:
        remove(tree, k)
        for term in tree[1 : tree[0].end if kind else 1]:
            term.free |= ((1 << space.columns) - 1) & ~space.zeros if term.op == TERM else 0
        return True
    j = kind - 3
    if part.op == TERM:
        if j < 0:
            return _take_logarithm(tree, k)
        if not part.free >> j & 1:
            whole = space.signed >> j & 1 and part.exponents[j] % 1 == 0
            mismatched = whole and int(part.exponents[j]) & 1 != part.odd >> j & 1
            part.odd ^= 1 << j if mismatched else 0
            return bool(mismatched)
        part.exponents[j], part.free = np.rint(part.exponents[j]), part.free ^ 1 << j
        return True
    if j < 0:
        if part.op == BRACKET:
            return _take_exponential(tree, k)
        if part.op == EXP:
            append(tree, TERM, k, 1.0)
        part.op = BRACKET  # which is the function of a small argument
        return True
    if j == 0:
        return _normalise_logarithm(tree, k) if part.op == LOG else _drop_phase(tree, k)
    for twin in tree[1 : k if j == 1 else 1]:
        if twin.parent == part.parent and twin.op == part.op and twin.children == part.children:
            twin.value += part.value
            tree[part.parent].value /= (
                abs(twin.inner) ** part.value if part.op == BRACKET else part.typical
            )
            remove(tree, k)
            return True
    return False

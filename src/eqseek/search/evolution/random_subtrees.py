"""Random monomials, factors and terms, scaled to the data so that a short fit can judge them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.trees.space import CHOICES, Space
from eqseek.trees.tree import (
    BRACKET,
    COS,
    COSH,
    DEAD,
    EXP,
    FIRST_DEFINED,
    LOG,
    SIGMOID,
    TERM,
    Part,
    append,
    graft,
    largest_size,
    multiply_monomial,
    signed_power,
)

MOTIF_SHARE = 0.4  # of new monomials that reuse a group of columns
FREE_SHARE = 0.4  # of those whose exponents are fitted: slower, but it finds columns unaided
BEND_SHARE = 0.2  # of new factors
_EXPONENTS = np.array([1.0, 1.0, 1.0, 1.0, 2.0, -1.0, -1.0, -2.0])
_COLUMN_COUNTS = np.array([1, 1, 1, 2, 2, 3])


class Edit(NamedTuple):
    """The tree being edited, and what edits draw on."""

    tree: Array
    original: Array  # the tidy tree that it began as
    donor: Array  # another tidy tree
    space: Space
    data: Array
    rng: Array


@subroutine
def pick(tree: Array, rng: Array, term: bool) -> int:
    """A random term, or else a random factor, part 0 included."""
    while True:
        k = below(rng, tree[0].end)
        if (tree[k].op == TERM) == term:
            return k


@subroutine
def times_column(term: Part, space: Space, j: int, exponent: float) -> None:
    term.exponents[j] += exponent
    term.odd ^= (int(exponent) & 1) << j & space.signed


@subroutine
def _times_motif(term: Part, edit: Edit) -> bool:
    """Multiply a term by a group of columns that a good tree already uses, if one turns up.

    Even a wrong formula tends to contain some power of the law's own groups, inside a factor or
    as the ratio of two terms.
    """
    space, rng = edit.space, edit.rng
    source = edit.original if uniform(rng) < 0.5 else edit.donor
    above, under = source[pick(source, rng, True)], source[pick(source, rng, True)]
    ratio = 1.0 if above.parent == under.parent and above.node != under.node else 0.0
    largest = 0.0
    for j in range(space.columns):
        largest = max(largest, abs(above.exponents[j] - ratio * under.exponents[j]))
    if largest == 0:
        return False
    scale = coin(rng) * (1.0 if uniform(rng) < 0.65 else 2.0) / largest
    for j in range(space.columns):
        times_column(
            term, space, j, np.rint(scale * (above.exponents[j] - ratio * under.exponents[j]))
        )
    return True


@subroutine
def times_random(term: Part, edit: Edit) -> None:
    """Multiply a term by small powers of a few columns."""
    space, rng = edit.space, edit.rng
    if uniform(rng) > MOTIF_SHARE or not _times_motif(term, edit):
        for _ in range(_COLUMN_COUNTS[below(rng, len(_COLUMN_COUNTS))]):
            j, exponent = below(rng, space.columns), _EXPONENTS[below(rng, len(_EXPONENTS))]
            times_column(term, space, j, exponent)
    if uniform(rng) < FREE_SHARE:
        term.free = (1 << space.columns) - 1


@subroutine
def _add_small(edit: Edit, parent: int, size: float) -> int:
    """Add a random monomial that is usually, or always, below `size`."""
    k = append(edit.tree, TERM, parent, size * coin(edit.rng) * scatter(edit.rng, -0.4, 0.5))
    times_random(edit.tree[k], edit)
    if uniform(edit.rng) < 0.5:
        edit.tree[k].value /= largest_size(edit.tree[k], edit.data)
    return k


@subroutine
def _add_column(edit: Edit, parent: int, sign: float) -> int:
    """Add a random column, in the units that it came in."""
    j = below(edit.rng, edit.space.columns)
    k = append(edit.tree, TERM, parent, sign * edit.space.units[j])
    times_column(edit.tree[k], edit.space, j, 1.0)
    return k


@subroutine
def add_arguments(edit: Edit, factor: int) -> None:
    """Give a user's function its further arguments: numbers, columns or any monomials."""
    for side in range(1, edit.space.arities[edit.tree[factor].op]):
        u = uniform(edit.rng)
        if u < 0.45:
            k = append(edit.tree, TERM, factor, scatter(edit.rng, 0.3, 0.7))
        elif u < 0.85:
            k = _add_column(edit, factor, 1.0)
        else:
            k = _add_small(edit, factor, 2.0)
        edit.tree[k].side = side


@subroutine
def _fill_argument(edit: Edit, factor: int) -> None:
    """Give a new function a column, a difference, a product, a part in use or any monomial."""
    tree, rng, space = edit.tree, edit.rng, edit.space
    u, op = uniform(rng), tree[factor].op
    if u < 0.45:
        takes_any_sign = op in (EXP, SIGMOID) or op >= FIRST_DEFINED
        k = _add_column(edit, factor, coin(rng) if takes_any_sign else 1.0)
        if u < 0.1:
            _add_column(edit, factor, -math.copysign(1.0, tree[k].value))
        elif u < 0.2:
            j = below(rng, space.columns)
            times_column(tree[k], space, j, 1.0)
            tree[k].value *= space.units[j] * 2.0 ** (below(rng, 4) - 1)
        elif u < 0.26:
            tree[k].value *= 2.0 ** (2 * below(rng, 2) - 1)
    elif u < 0.6:
        source = edit.original if uniform(rng) < 0.7 else edit.donor
        k = graft(tree, factor, source, pick(source, rng, True))
        if uniform(rng) < 0.5:
            tree[k].value *= coin(rng) * scatter(rng, -0.4, 0.7) / tree[k].typical
    else:
        k = _add_small(edit, factor, math.exp(2 * uniform(rng) ** 2))
        if op == LOG:
            tree[k].value, tree[k].odd = abs(tree[k].value), 0
            if uniform(rng) < 0.3:
                append(tree, TERM, factor, 1.0)
    if op >= FIRST_DEFINED:
        add_arguments(edit, factor)
    elif space.arities[op] == 2:
        other = append(tree, TERM, factor, tree[k].value * scatter(rng, 0, 0.3))
        tree[other].side = 1
        if uniform(rng) < 0.5:
            tree[_add_column(edit, factor, 1.0)].side, tree[other].op = 1, DEAD


@subroutine
def _add_function(edit: Edit, term: int, power: float) -> int:
    k = append(edit.tree, edit.space.functions[below(edit.rng, CHOICES)], term, power)
    _fill_argument(edit, k)
    return k


@subroutine
def _add_bend(edit: Edit, term: int, power: float) -> None:
    """Multiply by a function over its own leading term, such as (exp(u) - 1)/u or sin(u)/u."""
    tree, rng = edit.tree, edit.rng
    op = edit.space.functions[below(rng, CHOICES)]
    bracket = append(tree, BRACKET, term, power)
    function = append(tree, op, append(tree, TERM, bracket, 1.0), 1.0)
    argument = tree[append(tree, TERM, function, coin(rng) * scatter(rng, 0.3, 0.6))]
    if uniform(rng) < 0.3:
        multiply_monomial(argument, tree[term], coin(rng))
    elif not _times_motif(argument, edit):
        times_random(argument, edit)
    argument.value /= largest_size(argument, edit.data)
    order, leading = 1.0, argument.value
    if op == LOG:
        append(tree, TERM, function, 1.0)
    elif op in (EXP, COS, COSH):
        append(tree, TERM, bracket, -1.0)
    if op in (COS, COSH):
        order, leading = 2.0, leading**2 / (2 if op == COSH else -2)
    multiply_monomial(tree[term], argument, -order * power)
    tree[term].value /= signed_power(leading, power)


@subroutine
def add_factor(edit: Edit, term: int) -> None:
    """Multiply a term by something of order one."""
    tree, rng, space = edit.tree, edit.rng, edit.space
    u, power = uniform(rng), space.powers[below(rng, CHOICES)]
    if uniform(rng) < BEND_SHARE and power == int(power):
        _add_bend(edit, term, power)
    elif u < 0.35:
        bracket = append(tree, BRACKET, term, power)
        append(tree, TERM, bracket, 1.0)
        _add_small(edit, bracket, 1.0)
    elif u < 0.45:
        bracket = append(tree, BRACKET, term, power)
        size = tree[_add_column(edit, bracket, 1.0)].value
        if uniform(rng) < 0.75:
            _add_column(edit, bracket, -1.0 if uniform(rng) < 0.7 else 1.0)
        else:
            append(tree, TERM, bracket, coin(rng))
        tree[term].value /= size**power
    elif u < 0.77:
        _add_function(edit, term, power if power == int(power) and uniform(rng) < 0.4 else 1.0)
    elif u < 0.81 and space.real_powers:
        # A variable power: u**v is exp(v*log(u)).
        exponent = _add_small(edit, append(tree, EXP, term, 1.0), 1.0)
        base = append(tree, LOG, exponent, 1.0)
        k = _add_column(edit, base, 1.0)
        if uniform(rng) < 0.3:
            tree[k].value = coin(rng) * 0.5 / largest_size(tree[k], edit.data)
            append(tree, TERM, base, 1.0)
    else:
        bracket = append(tree, BRACKET, term, power)
        append(tree, TERM, bracket, scatter(rng, 0.3, 0.5))
        inner = append(tree, TERM, bracket, coin(rng))
        if uniform(rng) < 0.3:
            times_random(tree[inner], edit)
            tree[inner].value /= largest_size(tree[inner], edit.data)
        _add_function(edit, inner, 1.0)


@subroutine
def add_term(edit: Edit, factor: int, like: int, size: float) -> int:
    """Add a term to a sum. It may be a variation on the monomial of `like`."""
    tree, rng = edit.tree, edit.rng
    k = append(tree, TERM, factor, size * coin(rng) * scatter(rng, -1.2, 1.0))
    tree[k].side, u = tree[like].side, uniform(rng)
    if u < 0.45:
        multiply_monomial(tree[k], tree[like], 1.0)
    if u < 0.87:
        times_random(tree[k], edit)
    return k

"""Random edits of a tree. Most keep its values roughly, so that the fit starts close."""

from __future__ import annotations

import math

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.search.evolution.random_subtrees import (
    Edit,
    add_arguments,
    add_factor,
    add_term,
    pick,
    times_column,
    times_random,
)
from eqseek.trees.space import CHOICES, Space
from eqseek.trees.tree import (
    BRACKET,
    EXP,
    FIRST_DEFINED,
    FREE_POWER,
    LOG,
    TERM,
    WIDTH,
    adopt,
    append,
    clear_monomial,
    columns_of,
    graft,
    remove,
)

GROWTH_SHARE = 0.65  # of edits, while there is room
# The share of monomials whose exponents an edit frees. Fixed ones fit faster, and stay simple.
_RELEASED = np.repeat([0.0, 0.5, 1.0], [9, 6, 5])


@subroutine
def _enclose(tree: Array, factor: int, term: int, op: int) -> int:
    """Wrap one term of a sum, or all if `term` is 0, in a new factor of a new term."""
    outer = append(tree, TERM, factor, 1.0)
    inner = append(tree, op, outer, 1.0)
    if term:
        tree[outer].side, tree[term].parent = tree[term].side, inner
    else:
        adopt(tree, factor, inner)
        tree[outer].parent = factor
    tree[inner].inner = tree[term].typical if term else tree[factor].inner
    return inner


@subroutine
def _scale_terms(tree: Array, factor: int, scale: float) -> None:
    for term in tree[1 : tree[0].end]:
        if term.parent == factor:
            term.value *= scale


@subroutine
def _change_power(tree: Array, bracket: int, power: float) -> None:
    """Give a bracket another power, and its terms the root that keeps their leading behaviour."""
    part = tree[bracket]
    ratio, sign = part.value / power, math.copysign(1.0, part.inner)
    tree[part.parent].value *= sign if part.value % 2 == 1 else 1.0
    part.value, part.free, part.inner = power, 0, abs(part.inner) ** ratio
    for k in range(1, tree[0].end):
        term = tree[k]
        if term.parent == bracket:
            term.value = math.copysign(abs(term.value) ** ratio, term.value * sign)
            for j in range(WIDTH):
                term.exponents[j] *= ratio
            if ratio != int(ratio):
                term.free |= columns_of(term)
            elif ratio % 2 == 0:
                term.odd = 0
        elif term.parent > 0 and tree[term.parent].parent == bracket:
            term.value *= ratio


@subroutine
def _grow(edit: Edit, term: int, u: float) -> None:
    """Make the formula larger, at a term or at the sum that holds it."""
    tree, rng, space = edit.tree, edit.rng, edit.space
    factor = tree[term].parent
    size, whole = abs(tree[factor].inner), tree[factor].children > 1 and uniform(rng) < 0.4
    if u < 0.27:
        add_term(edit, factor, term, size)
    elif u < 0.4:
        k = add_term(edit, factor, term, size)
        if tree[term].children and uniform(rng) < 0.3:
            shared = graft(tree, k, edit.original, term + 1)
            tree[k].value /= tree[shared].typical
        else:
            if uniform(rng) < 0.3:
                clear_monomial(tree[k])
            add_factor(edit, k)
    elif u < 0.75:
        add_factor(edit, tree[_enclose(tree, factor, 0, BRACKET)].parent if whole else term)
    elif u < 0.86:
        k = _enclose(tree, factor, 0 if whole else term, space.functions[below(rng, CHOICES)])
        scale = scatter(rng, -0.7, 0.7) / tree[k].inner
        _scale_terms(tree, k, scale)
        tree[tree[k].parent].value = 1 / scale
        if tree[k].op == LOG or tree[k].op == EXP:  # keep the value, to first order
            append(
                tree,
                TERM,
                k if tree[k].op == LOG else factor,
                1.0 if tree[k].op == LOG else -1 / scale,
            )
        elif tree[k].op >= FIRST_DEFINED:
            add_arguments(edit, k)
        elif space.arities[tree[k].op] == 2:
            tree[append(tree, TERM, k, scale * tree[k].inner)].side = 1
    else:
        k = _enclose(tree, factor, 0 if whole else term, BRACKET)
        _change_power(tree, k, space.powers[below(rng, CHOICES)])
        for _ in range(below(rng, 3) if whole else 1 + below(rng, 4) // 2 + below(rng, 5) // 4):
            add_term(edit, k, term, 0.6 * abs(tree[k].inner))


@subroutine
def _alter_factor(edit: Edit, k: int) -> None:
    tree, rng, space = edit.tree, edit.rng, edit.space
    part, u = tree[k], uniform(rng)
    owner, power = tree[part.parent], space.powers[below(rng, CHOICES)]
    if u < 0.2:
        remove(tree, k)
        add_factor(edit, part.parent)
    elif u < 0.3:
        part.free = FREE_POWER
    elif u < 0.42 and part.op == BRACKET:
        _change_power(tree, k, power)
    elif u < 0.55:
        owner.value *= abs(part.typical) ** (1 - power / part.value)
        if part.op == BRACKET and power * part.value < 0:
            # (a + b)**p is close to (a - b)**-p where b is small.
            tree[k + 1].value *= -1
            _scale_terms(tree, k, coin(rng))
        part.value, part.free = power, 0
    elif u < 0.75:
        part.op = space.functions[below(rng, CHOICES)] if uniform(rng) < 0.8 else BRACKET
    elif u < 0.81:  # keep what is inside, as the base of a power under another function
        inner = _enclose(tree, k, 0, BRACKET)
        tree[inner].value, part.op = 2.0 if u < 0.8 else power, space.functions[below(rng, CHOICES)]
        tree[tree[inner].parent].value = 0.5 * coin(rng)
    elif u < 0.89:
        _scale_terms(tree, k, coin(rng) * scatter(rng, 0.2, 0.9))
    else:  # move it to another term, or over the whole of its sum
        home = tree[_enclose(tree, owner.parent, 0, BRACKET)].parent
        other = pick(edit.original, rng, True)
        if uniform(rng) < 0.5 and not k < other < part.end:
            home = other
        owner.value *= part.typical
        tree[home].value /= part.typical
        part.parent = home


@subroutine
def _alter_term(edit: Edit, k: int) -> None:
    part, rng, space = edit.tree[k], edit.rng, edit.space
    u, j = uniform(rng), below(rng, space.columns)
    if u < 0.15:
        part.value *= -1
    elif u < 0.35 and space.signed >> j & 1:
        part.odd ^= 1 << j
    elif u < 0.7:
        times_column(part, space, j, coin(rng))
    else:
        clear_monomial(part)
        times_random(part, edit)


@subroutine
def _release(tree: Array, space: Space, rng: Array, share: float) -> None:
    """Free the exponents of this share of the monomials, and of fewer of the constants."""
    for term in tree[1 : tree[0].end]:
        if term.op == TERM:
            used = columns_of(term)
            if uniform(rng) < (share if used else 0.3 * share):
                term.free |= (1 << space.columns) - 1
            for j in range(space.columns if space.zeros else 0):
                if space.zeros >> j & 1 and term.exponents[j] == 0:
                    term.free &= ~(1 << j)  # the derivative by this exponent is infinite


@subroutine
def mutate(edit: Edit, room: int) -> None:
    """Make one random edit. `room` is how many more terms the tree may have."""
    tree, rng = edit.tree, edit.rng
    term, factor, u = pick(tree, rng, True), pick(tree, rng, False), uniform(rng)
    if uniform(rng) < 0.25:
        while tree[term].parent > 0:
            term = tree[tree[term].parent].parent
    if room > 0 and uniform(rng) < GROWTH_SHARE:
        _grow(edit, term, uniform(rng))
    elif u < 0.4 and factor > 0:
        _alter_factor(edit, factor)
    elif u < 0.6:
        _alter_term(edit, term)
    elif u < 0.75:
        remove(tree, term if factor == 0 or uniform(rng) < 0.6 else factor)
    else:
        k = below(rng, edit.donor[0].end)
        if edit.donor[k].op == TERM:
            k = graft(tree, tree[term].parent, edit.donor, k)
            tree[k].value *= tree[term].typical / tree[k].typical * scatter(rng, -0.5, 0.5)
            if uniform(rng) < 0.5:
                remove(tree, term)
        else:
            tree[term].value /= tree[graft(tree, term, edit.donor, k)].typical
            if tree[term].children and uniform(rng) < 0.5:
                remove(tree, term + 1)
    _release(tree, edit.space, rng, _RELEASED[below(rng, len(_RELEASED))])

"""Random edits of a tree. What they add is scaled to the data, so that a short fit can judge it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.search.space import CHOICES, Space
from eqseek.search.tree import (
    BRACKET,
    DEAD,
    EXP,
    FREE_POWER,
    IS_BINARY,
    LOG,
    TERM,
    WIDTH,
    Part,
    adopt,
    append,
    clear_monomial,
    columns_of,
    graft,
    multiply_monomial,
)

_EXPONENTS = np.array([1.0, 1.0, 1.0, 1.0, 2.0, -1.0, -1.0, -2.0])
_COLUMN_COUNTS = np.array([1, 1, 1, 2, 2, 3])
_PROBED_ROWS = 16


class Edit(NamedTuple):
    """The tree being edited, and what edits draw on."""

    tree: Array
    original: Array  # the tidy tree that it began as
    donor: Array  # another tidy tree
    space: Space
    data: Array
    rng: Array


@subroutine
def _pick(tree: Array, rng: Array, term: bool) -> int:
    """A random term, or else a random factor, part 0 included."""
    while True:
        k = below(rng, tree[0].end)
        if (tree[k].op == TERM) == term:
            return k


@subroutine
def _times_column(term: Part, space: Space, j: int, exponent: float) -> None:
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
    above, under = source[_pick(source, rng, True)], source[_pick(source, rng, True)]
    ratio = 1.0 if above.parent == under.parent and above.node != under.node else 0.0
    largest = 0.0
    for j in range(space.columns):
        largest = max(largest, abs(above.exponents[j] - ratio * under.exponents[j]))
    if largest == 0:
        return False
    scale = coin(rng) * (1.0 if uniform(rng) < 0.65 else 2.0) / largest
    for j in range(space.columns):
        _times_column(term, space, j, np.rint(scale * (above.exponents[j] - ratio * under.exponents[j])))
    return True


@subroutine
def _times_random(term: Part, edit: Edit) -> None:
    """Multiply a term by small powers of a few columns."""
    space, rng = edit.space, edit.rng
    if uniform(rng) > space.knobs[8] or not _times_motif(term, edit):
        for _ in range(_COLUMN_COUNTS[below(rng, len(_COLUMN_COUNTS))]):
            j, exponent = below(rng, space.columns), _EXPONENTS[below(rng, len(_EXPONENTS))]
            _times_column(term, space, j, exponent)
    if uniform(rng) < space.knobs[0]:
        term.free = (1 << space.columns) - 1


@subroutine
def _largest(term: Part, data: Array) -> float:
    """About the largest size that a term's monomial reaches, without its coefficient."""
    largest, logs = -math.inf, data.shape[1] // 2
    for row in range(_PROBED_ROWS):
        size = 0.0
        for j in range(logs):
            size += term.exponents[j] * data[0, logs + j, row]
        largest = max(largest, size)
    return math.exp(largest)


@subroutine
def _add_small(edit: Edit, parent: int, size: float) -> int:
    """Add a random monomial that is usually, or always, below `size`."""
    k = append(edit.tree, TERM, parent, size * coin(edit.rng) * scatter(edit.rng, -0.4, 0.5))
    _times_random(edit.tree[k], edit)
    if uniform(edit.rng) < 0.5:
        edit.tree[k].value /= _largest(edit.tree[k], edit.data)
    return k


@subroutine
def _add_column(edit: Edit, parent: int, sign: float) -> int:
    """Add a random column, in the units that it came in."""
    j = below(edit.rng, edit.space.columns)
    k = append(edit.tree, TERM, parent, sign * edit.space.units[j])
    _times_column(edit.tree[k], edit.space, j, 1.0)
    return k


@subroutine
def _fill_argument(edit: Edit, factor: int) -> None:
    """Give a new function a column, a difference, a product, a part in use or any monomial."""
    tree, rng, space = edit.tree, edit.rng, edit.space
    u = uniform(rng)
    if u < 0.45:
        k = _add_column(edit, factor, coin(rng) if tree[factor].op == EXP else 1.0)
        if u < 0.1:
            _add_column(edit, factor, -math.copysign(1.0, tree[k].value))
        elif u < 0.2:
            j = below(rng, space.columns)
            _times_column(tree[k], space, j, 1.0)
            tree[k].value *= space.units[j] * 2.0 ** (below(rng, 4) - 1)
        elif u < 0.26:
            tree[k].value *= 2.0 ** (2 * below(rng, 2) - 1)
    elif u < 0.6:
        source = edit.original if uniform(rng) < 0.7 else edit.donor
        k = graft(tree, factor, source, _pick(source, rng, True))
        if uniform(rng) < 0.5:
            tree[k].value *= coin(rng) * scatter(rng, -0.4, 0.7) / tree[k].typical
    else:
        k = _add_small(edit, factor, math.exp(2 * uniform(rng) ** 2))
        if tree[factor].op == LOG:
            tree[k].value, tree[k].odd = abs(tree[k].value), 0
            if uniform(rng) < 0.3:
                append(tree, TERM, factor, 1.0)
    if IS_BINARY[tree[factor].op]:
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
def _add_factor(edit: Edit, term: int) -> None:
    """Multiply a term by something of order one."""
    tree, rng, space = edit.tree, edit.rng, edit.space
    u, power = uniform(rng), space.powers[below(rng, CHOICES)]
    if u < 0.35:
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
            tree[k].value = coin(rng) * 0.5 / _largest(tree[k], edit.data)
            append(tree, TERM, base, 1.0)
    else:
        bracket = append(tree, BRACKET, term, power)
        append(tree, TERM, bracket, scatter(rng, 0.3, 0.5))
        inner = append(tree, TERM, bracket, coin(rng))
        if uniform(rng) < 0.3:
            _times_random(tree[inner], edit)
            tree[inner].value /= _largest(tree[inner], edit.data)
        _add_function(edit, inner, 1.0)


@subroutine
def _add_term(edit: Edit, factor: int, like: int, size: float) -> int:
    """Add a term to a sum. It may be a variation on the monomial of `like`."""
    tree, rng = edit.tree, edit.rng
    k = append(tree, TERM, factor, size * coin(rng) * scatter(rng, -1.2, 1.0))
    tree[k].side, u = tree[like].side, uniform(rng)
    if u < 0.45:
        multiply_monomial(tree[k], tree[like], 1.0)
    if u < 0.87:
        _times_random(tree[k], edit)
    return k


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
        _add_term(edit, factor, term, size)
    elif u < 0.4:
        k = _add_term(edit, factor, term, size)
        if tree[term].children and uniform(rng) < 0.3:
            shared = graft(tree, k, edit.original, term + 1)
            tree[k].value /= tree[shared].typical
        else:
            if uniform(rng) < 0.3:
                clear_monomial(tree[k])
            _add_factor(edit, k)
    elif u < 0.75:
        _add_factor(edit, tree[_enclose(tree, factor, 0, BRACKET)].parent if whole else term)
    elif u < 0.86:
        k = _enclose(tree, factor, 0 if whole else term, space.functions[below(rng, CHOICES)])
        scale = scatter(rng, -0.7, 0.7) / tree[k].inner
        _scale_terms(tree, k, scale)
        tree[tree[k].parent].value = 1 / scale
        if tree[k].op == LOG or tree[k].op == EXP:  # keep the value, to first order
            append(tree, TERM, k if tree[k].op == LOG else factor, 1.0 if tree[k].op == LOG else -1 / scale)
        elif IS_BINARY[tree[k].op]:
            tree[append(tree, TERM, k, scale * tree[k].inner)].side = 1
    else:
        k = _enclose(tree, factor, 0 if whole else term, BRACKET)
        _change_power(tree, k, space.powers[below(rng, CHOICES)])
        for _ in range(below(rng, 3) if whole else 1 + below(rng, 4) // 2 + below(rng, 5) // 4):
            _add_term(edit, k, term, 0.6 * abs(tree[k].inner))


@subroutine
def remove(tree: Array, k: int) -> None:
    """Delete a part. A factor leaves its typical value behind."""
    if tree[k].op != TERM:
        tree[tree[k].parent].value *= tree[k].typical
    tree[k].op = DEAD


@subroutine
def _alter_factor(edit: Edit, k: int) -> None:
    tree, rng, space = edit.tree, edit.rng, edit.space
    part, u = tree[k], uniform(rng)
    owner, power = tree[part.parent], space.powers[below(rng, CHOICES)]
    if u < 0.2:
        remove(tree, k)
        _add_factor(edit, part.parent)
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
        other = _pick(edit.original, rng, True)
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
        _times_column(part, space, j, coin(rng))
    else:
        clear_monomial(part)
        _times_random(part, edit)


@subroutine
def release(tree: Array, space: Space, rng: Array, share: float) -> None:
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
    tree, rng, knobs = edit.tree, edit.rng, edit.space.knobs
    term, factor, u = _pick(tree, rng, True), _pick(tree, rng, False), uniform(rng)
    if uniform(rng) < 0.25:
        while tree[term].parent > 0:
            term = tree[tree[term].parent].parent
    if room > 0 and uniform(rng) < knobs[1]:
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
    u = uniform(rng)
    release(tree, edit.space, rng, 0.0 if u < knobs[2] else 0.5 if u < knobs[3] else 1.0)

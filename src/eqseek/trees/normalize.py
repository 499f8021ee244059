"""The canonical form of a tree, so that equal formulas meet as one."""

from __future__ import annotations

import math

from eqseek.jit.blocks import Array
from eqseek.jit.chance import mix
from eqseek.jit.compiler import subroutine
from eqseek.trees.space import Space, exponent_cost
from eqseek.trees.tree import (
    BRACKET,
    DEAD,
    EXP,
    MAX_PARTS,
    TERM,
    WIDTH,
    Part,
    adopt,
    columns_of,
    copy_tree,
    is_constant,
    multiply_monomial,
    signed_power,
)


@subroutine
def _count_children(tree: Array) -> None:
    """Bury the descendants of dead parts, and count each part's children and its last one."""
    for k in range(tree[0].end):
        tree[k].children = tree[k].split = 0
    for k in range(1, tree[0].end):
        part, ancestor = tree[k], k
        while ancestor > 0 and tree[ancestor].op != DEAD:
            ancestor = tree[ancestor].parent
        if ancestor > 0:
            part.op = DEAD
        else:
            parent = tree[part.parent]
            parent.children, parent.slot = parent.children + 1, k
            parent.split |= 1 << part.side


@subroutine
def _raise_factors(tree: Array, term: int, power: float) -> None:
    for k in range(1, tree[0].end):
        if tree[k].parent == term:
            tree[k].value *= power


@subroutine
def _hides_a_sign(tree: Array, term: int) -> bool:
    """Whether a factor has an even power, so that a root of it is a size: sqrt(f**2) is not f."""
    for part in tree[1 : tree[0].end]:
        if part.parent == term and part.op != DEAD and part.op != EXP and part.value % 2 == 0:
            return True
    return False


@subroutine
def _rewrite_factor(tree: Array, k: int, space: Space) -> bool:
    """Dissolve or merge a factor that says nothing of its own."""
    part = tree[k]
    owner, only, power = tree[part.parent], tree[part.slot if part.children else k], part.value
    if part.children == 0 or power == 0:
        part.op = DEAD
    elif space.arities[part.op] > 1 and part.split != (1 << space.arities[part.op]) - 1:
        part.op = BRACKET
    elif part.children == 1 and is_constant(only):
        part.op = DEAD
    elif part.op == EXP and (power != 1 or part.free):
        _raise_factors(tree, k, power)  # scales the terms' coefficients
        part.value, part.free = 1.0, 0
    elif part.op == BRACKET and part.children == 1:
        is_signed = only.value < 0 or only.odd != 0 or _hides_a_sign(tree, part.slot)
        if power != int(power) and only.children and is_signed:
            return False
        owner.value *= signed_power(only.value, power)
        multiply_monomial(owner, only, power)
        owner.free |= columns_of(only) if part.free else 0
        _raise_factors(tree, part.slot, power)
        adopt(tree, part.slot, part.parent)
        part.op = DEAD
    elif part.op == BRACKET and power == 1 and not part.free and owner.children == 1:
        for term in tree[1 : tree[0].end]:
            if term.parent == k:
                multiply_monomial(term, owner, 1.0)
                term.value *= owner.value
                term.parent, term.side = owner.parent, owner.side
        owner.op = DEAD
    else:
        for other in range(1, k if part.op == EXP else 0):
            if (
                tree[other].op == EXP
                and tree[other].parent == part.parent
                and tree[other].value == 1
            ):
                adopt(tree, k, other)
                part.op = DEAD
                return True
        return False
    return True


@subroutine
def _rewrite_term(tree: Array, k: int, space: Space) -> bool:
    """Merge a bare monomial into its twin, or a constant out of an exponential."""
    part = tree[k]
    parent = tree[part.parent]
    if space.arities[parent.op] == 1:
        part.side = 0
    if parent.op == EXP and is_constant(part) and abs(part.value * parent.value) < 100:
        tree[parent.parent].value *= math.exp(part.value * parent.value)
        part.op = DEAD
        return True
    for other in tree[1 : k if part.children == 0 else 1]:
        same = other.op == TERM and other.parent == part.parent and other.side == part.side
        same = same and other.children == 0 and other.odd == part.odd
        for j in range(WIDTH if same else 0):
            same = same and other.exponents[j] == part.exponents[j]
        if same:
            other.value, other.free, part.op = (
                other.value + part.value,
                other.free | part.free,
                DEAD,
            )
            return True
    return False


@subroutine
def _shifted_cost(tree: Array, k: int, space: Space, j: int, shift: float, flip: int) -> float:
    """The cost of column j, were x**shift and `flip` signs taken out of bracket k."""
    owner, power = tree[tree[k].parent], tree[k].value
    odd = (owner.odd >> j ^ flip & int(power)) & 1
    cost = exponent_cost(space, j, owner.exponents[j] + shift * power, owner.free >> j & 1, odd)
    for term in tree[1 : tree[0].end]:
        if term.parent == k and term.op == TERM:
            odd = (term.odd >> j ^ flip) & 1
            cost += exponent_cost(space, j, term.exponents[j] - shift, term.free >> j & 1, odd)
    return cost


@subroutine
def _balance(tree: Array, k: int, space: Space) -> None:
    """A monomial can pass through a bracket. Put it where it is cheapest, and fit it once."""
    part, parts = tree[k], tree[1 : tree[0].end]
    owner, last = tree[part.parent], tree[part.slot]
    all_free, used = owner.free, 0
    for term in parts:
        if term.parent == k and term.op == TERM:
            all_free, used = all_free & term.free, used | columns_of(term)
    for j in range(space.columns):
        bit, shift, flip = 1 << j, 0.0, 0
        if all_free & bit:
            shift = last.exponents[j]
            last.free ^= bit
        elif used & bit and (not part.free or owner.free & bit):
            flips = (
                2 if space.signed & bit and part.value == int(part.value) and not part.free else 1
            )
            least = _shifted_cost(tree, k, space, j, 0.0, 0) - 1e-9
            for term in parts:
                inside = term.parent == k and term.op == TERM and not term.free & bit
                for flipped in range(flips if inside else 0):
                    cost = _shifted_cost(tree, k, space, j, term.exponents[j], flipped)
                    if cost < least:
                        least, shift, flip = cost - 1e-9, term.exponents[j], flipped
        if shift != 0 or flip:
            owner.exponents[j] += shift * part.value
            owner.odd ^= (flip & int(part.value)) << j
            for term in parts:
                if term.parent == k:
                    term.exponents[j] -= shift
                    term.odd ^= flip << j


@subroutine
def _depth(tree: Array, k: int) -> int:
    depth = 0
    while k > 0:
        k, depth = tree[k].parent, depth + 1
    return depth


@subroutine
def _hash_subtrees(tree: Array) -> int:
    """From the leaves up, fill in `shape`, and each subtree's size as `split`. Count the terms."""
    deepest = terms = 0
    for k in range(tree[0].end):
        part = tree[k]
        part.node, part.shape, part.split = -1 if part.op == DEAD else _depth(tree, k), 0, 1
        deepest, terms = max(deepest, part.node), terms + (part.op == TERM)
    for depth in range(deepest, 0, -1):
        for part in tree[1 : tree[0].end]:
            if part.node == depth:
                own = part.odd if part.op == TERM else 7777 if part.free else int(12 * part.value)
                part.shape = mix(mix(part.shape, own), 2 * part.op + part.side * (part.op == TERM))
                tree[part.parent].shape += part.shape
                tree[part.parent].split += part.split
    return terms


@subroutine
def _precedes(a: Part, b: Part) -> bool:
    if a.op == TERM and a.side != b.side:
        return bool(a.side < b.side)
    if a.shape != b.shape:
        return bool(a.shape < b.shape)
    for j in range(WIDTH):
        if a.exponents[j] != b.exponents[j]:
            return bool(a.exponents[j] < b.exponents[j])
    return False


@subroutine
def _arrange(tree: Array, out: Array) -> None:
    """Copy the living parts in preorder, with siblings sorted."""
    out[0] = tree[0]
    out[0].end, out[0].node = tree[0].split, 0
    for place in range(tree[0].split):
        source, following = out[place].node, place + 1
        for _ in range(out[place].children):
            first = 0
            for k in range(1, tree[0].end):
                waiting = tree[k].parent == source and tree[k].op != DEAD
                if waiting and (first == 0 or _precedes(tree[k], tree[first])):
                    first = k
            out[following] = tree[first]
            child, tree[first].op = out[following], DEAD
            child.parent, child.node, child.end = place, first, following + child.split
            following = child.end


@subroutine
def tidy(tree: Array, scratch: Array, space: Space) -> int:
    """Put an edited tree in canonical form. Return its number of terms, or 0 if it is too big."""
    changed = True
    while changed:
        _count_children(tree)
        changed = False
        for k in range(1, tree[0].end):
            if not changed and tree[k].op != DEAD:
                if tree[k].op == TERM:
                    changed = _rewrite_term(tree, k, space)
                else:
                    changed = _rewrite_factor(tree, k, space)
    for k in range(tree[0].end - 1, 0, -1):
        if tree[k].op == BRACKET:
            _balance(tree, k, space)
    terms = _hash_subtrees(tree)
    if tree[0].split > MAX_PARTS:
        return 0
    _arrange(tree, scratch)
    copy_tree(scratch, tree)
    return terms


@subroutine
def fingerprint(tree: Array) -> int:
    """A hash of a tidy tree's skeleton and, coarsely, of the values that a fit would start from."""
    key: int = tree[0].shape
    for part in tree[1 : tree[0].end]:
        key = mix(key, part.free)
        if part.op == TERM:
            for j in range(WIDTH):
                key = key * 1000003 + int(12 * part.exponents[j] + 1000.5)
            if part.parent > 0:
                fine = 1.0 if tree[part.parent].op == BRACKET else 4.0
                key += 2 * int(fine * math.log(abs(part.value) + 1e-300)) + (part.value < 0)
    return key

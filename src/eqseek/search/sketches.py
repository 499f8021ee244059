"""A sketch is a tree without coefficients, small enough to hand over by the thousand.

`realise` makes it a tree, with random coefficients of a size that suits the data.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.search.pieces import largest_size
from eqseek.search.space import Space
from eqseek.search.tree import BRACKET, DEAD, EXP, LOG, TERM, WIDTH, Part, append, columns_of

LONGEST_SKETCH = 16  # parts
STEP = 6  # powers and exponents are counted in sixths
FIXED, LOOSE, FREE = range(3)  # which exponents are fitted: none, those in use, or all
# Parts are in preorder, and name their parents from one. The first that is DEAD ends a sketch.
STROKE = np.dtype(
    [("op", "i1"), ("parent", "i1"), ("power", "i1"), ("freedom", "i1"), ("exponents", "i1", WIDTH)]
)
NATURAL_SHARE = 0.4  # of coefficients that are plain numbers in the table's own units
_PLAIN = np.array([1.0, 1.0, 1.0, 1.0, 2.0, 0.5, math.pi])


def make_sketches(count: int) -> Array:
    sketches = np.zeros((count, LONGEST_SKETCH), STROKE)
    sketches["op"] = DEAD
    return sketches


NO_SKETCHES = make_sketches(0)


@subroutine
def _coefficient(term: Part, factor: Part, space: Space, data: Array, rng: Array) -> float:
    """For a term within a factor. What must stay positive gets a first term that outweighs all."""
    is_first, has_domain = factor.children == 0, factor.op == LOG or factor.value % 1 != 0
    sign = 1.0 if is_first and factor.op != EXP else coin(rng)
    if columns_of(term) == 0:
        return sign * (1.0 if is_first or uniform(rng) < 0.6 else scatter(rng, 0.0, 0.8))
    largest, natural = largest_size(term, data), _PLAIN[below(rng, len(_PLAIN))]
    for j in range(space.columns):
        natural *= abs(space.units[j]) ** term.exponents[j]
    size = math.exp(3.7 * uniform(rng) - 1.2)
    if uniform(rng) < NATURAL_SHARE and 0.02 < natural * largest < 300:
        size = natural * largest
    elif sign < 0 and (has_domain or factor.op == BRACKET) and uniform(rng) < 0.8:
        size = 0.3 + 0.4 * uniform(rng)
    return float(sign * size / largest)


@subroutine
def realise(sketch: Array, tree: Array, space: Space, data: Array, rng: Array) -> None:
    tree[0].end, tree[0].op, tree[0].value, tree[0].free = 1, BRACKET, 1.0, 0
    for stroke in sketch:
        if stroke.op == DEAD:
            break
        part = tree[append(tree, stroke.op, stroke.parent, stroke.power / STEP)]
        part.children, parent = 0, tree[stroke.parent]
        if stroke.op == TERM:
            for j in range(space.columns):
                part.exponents[j] = stroke.exponents[j] / STEP
                part.odd |= (part.exponents[j] % 2 == 1) << j & space.signed
            part.value = _coefficient(part, parent, space, data, rng) if stroke.parent else 1.0
            if stroke.freedom != FIXED:
                others = ((1 << space.columns) - 1) & ~space.zeros
                part.free = columns_of(part) | (others if stroke.freedom == FREE else 0)
        parent.children += 1


@subroutine
def rescale(tree: Array, space: Space) -> None:
    """Once its sizes are known, give each outer term a share of the target's."""
    for term in tree[1 : tree[0].end]:
        if term.parent == 0:
            term.value *= space.sign / term.typical / tree[0].children

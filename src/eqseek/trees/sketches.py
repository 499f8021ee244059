"""A sketch is a tree without coefficients, small enough to hand over by the thousand.

It becomes a tree by random draws of coefficients that suit the data. Most draws are hopeless, so
several are tried on one block of rows, with the outer monomial solved in logarithms.
"""

from __future__ import annotations

import math

import numpy as np

from eqseek.jit import maths
from eqseek.jit.blocks import Array, lane_count, load, recipe, to_blocks, total
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.kernels.machine import sign
from eqseek.trees.space import Space
from eqseek.trees.tree import (
    BRACKET,
    DEAD,
    EXP,
    FREE_POWER,
    LOG,
    TERM,
    WIDTH,
    Part,
    append,
    columns_of,
    largest_size,
)

LONGEST_SKETCH = 16  # parts
STEP = 6  # powers and exponents are counted in sixths
FITTED_POWER = 2  # a factor's power of one third stands for any
FIXED, LOOSE, FREE = range(3)  # which exponents are fitted: none, those in use, or all
# Parts are in preorder, and name their parents from one. The first that is DEAD ends a sketch.
STROKE = np.dtype(
    [*((name, "i1") for name in ("op", "parent", "power", "freedom")), ("exponents", "i1", WIDTH)]
)
SIGN_MISS = 30.0  # what the wrong sign on half the rows counts for, in squared logarithms
NATURAL_SHARE = 0.35  # of coefficients that are plain numbers in the table's own units
_PLAIN = np.array([1.0, 1.0, 1.0, 1.0, 2.0, 0.5, math.pi])
_LOG, _WEIGHT, SIGN, _BASIS = range(4)  # places in the aims
_log_size = recipe(lambda x: maths.log(abs(x) + 1e-300))


def make_strokes(count: int) -> Array:
    strokes = np.zeros((count, LONGEST_SKETCH), STROKE)
    strokes["op"] = DEAD
    return strokes


def make_aims(logs: Array, y: Array, weights: Array) -> Array:
    """On the first block of rows: the target's weighted logarithm, the weights, and its weighted
    sign; then an orthonormal basis of the monomials' logarithms, and what gives their exponents.

    `logs` has the columns' log-magnitudes.
    """
    rows = np.arange(lane_count()) % len(y)
    weights = np.where(np.arange(lane_count()) < len(y), np.abs(weights * y)[rows], 0)
    logs, y, typical = logs[rows], y[rows], np.median(weights[: len(y)])
    weights = np.minimum(weights / (typical + 1e-300), 1) * (logs.min(axis=1) > -50)
    design = np.column_stack([logs, np.ones(len(y))]) * weights[:, None]
    solving = np.linalg.solve(design.T @ design + 1e-6 * np.eye(len(design.T)), design.T)
    signs = np.sign(y) * weights / (weights.sum() + 1e-300)
    vectors = [
        weights * np.log(np.abs(y) + 1e-300),
        weights,
        signs,
        np.linalg.qr(design)[0],
        solving.T,
    ]
    return to_blocks(np.column_stack(vectors), 0)


@subroutine
def _coefficient(term: Part, factor: Part, space: Space, data: Array, rng: Array) -> float:
    """For a term within a factor. What must stay positive gets a first term that outweighs all."""
    is_first, has_domain = factor.children == 0, factor.op == LOG or factor.value % 1 != 0
    side = 1.0 if is_first and factor.op != EXP else coin(rng)
    if columns_of(term) == 0:
        return side * (1.0 if is_first or uniform(rng) < 0.6 else scatter(rng, 0.0, 1.2))
    largest, size = largest_size(term, data), math.exp(4 * uniform(rng) - 1.2)
    if uniform(rng) < NATURAL_SHARE:
        natural = largest * _PLAIN[below(rng, len(_PLAIN))]
        for j in range(space.columns):
            natural *= abs(space.units[j]) ** term.exponents[j] if term.exponents[j] else 1.0
        size = natural if 0.02 < natural < 300 else size
    elif side < 0 and has_domain:
        size = 0.3 + 0.4 * uniform(rng)
    return float(side * size / largest)


@subroutine
def draw_tree(sketch: Array, tree: Array, space: Space, data: Array, rng: Array) -> None:
    tree[0].end, tree[0].op, tree[0].value = 1, BRACKET, 1.0
    tree[0].free = tree[0].children = tree[0].side = 0
    for stroke in sketch:
        if stroke.op == DEAD:
            break
        k = append(tree, stroke.op, stroke.parent, stroke.power / STEP)
        part, parent, ancestor = tree[k], tree[stroke.parent], k
        while ancestor > 0:
            tree[ancestor].end, ancestor = k + 1, tree[ancestor].parent
        if stroke.op == TERM:
            for j in range(space.columns):
                part.exponents[j] = stroke.exponents[j] / STEP
                part.odd |= (part.exponents[j] % 2 == 1) << j & space.signed
            part.value = _coefficient(part, parent, space, data, rng) if stroke.parent else 1.0
            if stroke.freedom != FIXED:
                others = ((1 << space.columns) - 1) & ~space.zeros
                part.free = columns_of(part) | (others if stroke.freedom == FREE else 0)
            if stroke.parent == 0 and space.signed and uniform(rng) < 0.5:
                part.odd ^= 1 << below(rng, space.columns) & space.signed & part.free
        elif stroke.power == FITTED_POWER:
            part.value, part.free = coin(rng) * scatter(rng, -0.3, 0.7), FREE_POWER
        part.children, parent.children = 0, parent.children + 1


@subroutine
def aim_term(tree: Array, aimed: int, values: Array, node: int, aims: Array) -> float:
    """How far a term's values are from the aim, but for a monomial; which it puts in the term."""
    whole: float = 0 * total(_log_size(load(values, 0, node)))
    if not aimed:
        return whole  # no monomial stands outside a sum, so any draw that is defined will do
    found, count = load(values, 0, tree[aimed].node), (aims.shape[1] - _BASIS) // 2
    left = load(aims, 0, _LOG) - _log_size(found) * load(aims, 0, _WEIGHT)
    miss: float = whole + total(left * left)
    for j in range(count):
        miss -= total(left * load(aims, 0, _BASIS + j)) ** 2
        if tree[aimed].free >> j & 1:
            tree[aimed].exponents[j] += total(left * load(aims, 0, _BASIS + count + j))
    agreement: float = total(sign(found) * load(aims, 0, SIGN))
    return miss + SIGN_MISS * (1 - abs(agreement))


@subroutine
def hold_ones(tree: Array, slots: Array) -> bool:
    """Fix the inner coefficients that are one, as in exp(u) - 1: the fit is then far quicker."""
    held = False
    for term in tree[1 : tree[0].end]:
        is_inner = term.op == TERM and term.parent > 0 and tree[term.parent].op in (BRACKET, LOG)
        for node in range(len(slots) if is_inner and abs(term.value) == 1 else 0):
            if slots[node] == term.slot:
                slots[node], held = -1, True
    return held

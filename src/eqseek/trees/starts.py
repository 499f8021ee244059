"""A good start for one sketch: the best of several draws of its inner numbers.

Each draw is judged on one block of rows, with its outer numbers solved for: a product's monomial
in logarithms, and a sum's coefficients by linear least squares.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from eqseek.jit.blocks import Array, lane_count, load, store, to_blocks, total
from eqseek.jit.chance import below, coin, scatter, uniform
from eqseek.jit.compiler import subroutine
from eqseek.kernels.machine import forward
from eqseek.trees.fitting import TreeWorkspace
from eqseek.trees.postfix import write_nodes
from eqseek.trees.sketches import SIGN, aim_term, draw_tree, make_aims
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
    Part,
    clear_monomial,
    columns_of,
    copy_tree,
    largest_size,
    multiply_monomial,
)

LANES = lane_count()
DRAWS = 12
DEPENDENT = 1e-20  # a term with a smaller share of its square beyond the others' span adds nothing
PLAIN_MULTIPLE_SHARE = 0.3  # of natural coefficients, that are one of these and not one
_MULTIPLES = np.array([2.0, 0.5, math.pi, 2 * math.pi])
_TARGET, _WEIGHT = range(2)


class Aim(NamedTuple):
    """The target on the first block of rows, in a frame's unit."""

    logarithmic: Array  # from `make_aims`, for what known terms leave of it
    linear: Array  # the whole of it, weighted; and the weights
    parities: (
        Array  # for each set of signed columns: its bits, and a bit for each row that it flips
    )

    @staticmethod
    def at(features: Array, y: Array, left: Array, weights: Array) -> Aim:
        values, logs = np.hsplit(features[:LANES], 2)
        parities = np.zeros((1, 2), np.int64)
        for j in np.flatnonzero((values < 0).any(axis=0)):
            own = (1 << j, (values[:, j] < 0) @ (1 << np.arange(len(values))))
            parities = np.vstack([parities, parities ^ own])
        y, left, weights = y[:LANES], left[:LANES], weights[:LANES]
        linear = np.column_stack([y, np.ones(len(y))]) * (weights / weights.max())[:, None]
        return Aim(make_aims(logs, left, weights), to_blocks(linear, 0), parities)


@subroutine
def is_sum(tree: Array) -> bool:
    """Whether it is one monomial times one plain bracket."""
    is_product = tree[0].children == 1 and tree[1].children == 1
    return bool(is_product and tree[2].op == BRACKET and tree[2].value == 1 and not tree[2].free)


@subroutine
def is_phase(tree: Array, k: int) -> bool:
    is_bare = tree[k].op == TERM and tree[k].children == 0 and columns_of(tree[k]) != 0
    return bool(is_bare and tree[tree[k].parent].op in (SIN, COS))


@subroutine
def _natural(term: Part, space: Space) -> float:
    """The coefficient that is one in the table's own units."""
    size = 0.0
    for j in range(space.columns):
        size += term.exponents[j] * math.log(abs(space.units[j]))
    return math.exp(size)


@subroutine
def _weigh(tree: Array, k: int, data: Array, rng: Array) -> None:
    """Size a sum's terms against one of them, which outweighs all if the sum must stay positive."""
    factor, lead, chosen = tree[k], tree[k + 1], below(rng, tree[k].children)
    for term in tree[k + 1 : factor.end]:
        if term.parent == k:
            lead, chosen = term if chosen == 0 else lead, chosen - 1
    lead.value, is_kept_positive = 1.0, factor.op == LOG or factor.value % 1 != 0
    for place in range(k + 1, factor.end):
        term = tree[place]
        if term.parent == k and term.end != lead.end:
            side, size, free, odd = coin(rng), math.exp(4 * uniform(rng) - 1.2), term.free, term.odd
            if side < 0 and (is_kept_positive or (factor.value < 0 and uniform(rng) < 0.5)):
                size = 0.3 + 0.4 * uniform(rng)
            multiply_monomial(term, lead, -1.0)
            is_level = columns_of(term) == 0 and uniform(rng) < 0.6
            term.value = side * (1.0 if is_level else size / largest_size(term, data))
            multiply_monomial(term, lead, 1.0)
            term.free, term.odd = free, odd


@subroutine
def _vary(tree: Array, draw: int, faster: float, space: Space, data: Array, rng: Array) -> None:
    """Of three draws, one has natural coefficients in its functions, and one in brackets too."""
    for k in range(2, tree[0].end):
        part, parent = tree[k], tree[tree[k].parent]
        for j in range(space.columns if part.op == TERM and part.free and draw % 2 else 0):
            if part.exponents[j] == 1:  # which is where an exponent that is no round number starts
                part.exponents[j] = coin(rng) * scatter(rng, 0.0, 0.6)
        if part.op in (BRACKET, LOG) and part.children > 1:
            _weigh(tree, k, data, rng)
        elif part.op == TERM and part.parent and draw % 3 > (parent.op == BRACKET):
            is_multiple = draw > 2 and uniform(rng) < PLAIN_MULTIPLE_SHARE
            size = _MULTIPLES[below(rng, len(_MULTIPLES))] if is_multiple else 1.0
            part.value = math.copysign(size * _natural(part, space), part.value)
        elif is_phase(tree, k) or (part.op == TERM and parent.op == EXP):
            part.value *= math.exp(faster * uniform(rng))


@subroutine
def _recall(tree: Array, known: Array) -> int:
    """Put in the numbers that are known. Return the one outer term that is not, or else 0."""
    aimed = others = 0
    for k in range(1, tree[0].end):
        part = tree[k]
        if known[k].op != DEAD:
            part.value = known[k].value if part.op == TERM or part.free else part.value
            for j in range(WIDTH if part.op == TERM and part.free else 0):
                if part.free >> j & 1:
                    part.exponents[j] = known[k].exponents[j]
                    part.odd ^= (part.odd ^ known[k].odd) & 1 << j
        elif part.parent == 0:
            aimed, others = k, aimed
    return 0 if others else aimed


@subroutine
def _count_bits(bits: int) -> int:
    bits -= bits >> 1 & 0x55555555
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
    return ((bits + (bits >> 4) & 0x0F0F0F0F) * 0x01010101) >> 24 & 0xFF


@subroutine
def _solve_parity(term: Part, tape: Array, aim: Aim) -> None:
    """Keep the signs of the columns that best give the target's, and mend the tape to match."""
    wrong = counted = best = 0
    for row in range(LANES if len(aim.parities) > 1 else 0):
        agreement = tape[0, term.node, row] * aim.logarithmic[0, SIGN, row]
        wrong, counted = wrong | (agreement < 0) << row, counted | (agreement != 0) << row
    rows, most = _count_bits(counted), -1
    for k in range(len(aim.parities)):
        margin = abs(rows - 2 * _count_bits((wrong ^ aim.parities[k, 1]) & counted))
        if margin > most and not aim.parities[k, 0] & ~term.free:
            most, best = margin, k
    term.odd ^= aim.parities[best, 0]
    for row in range(LANES if best else 0):
        tape[0, term.node, row] *= 1 - 2 * (aim.parities[best, 1] >> row & 1)


@subroutine
def _solve_sum(tree: Array, holder: int, aim: Aim, work: Any) -> float:
    """Scale the holder's terms by least squares, by Gram-Schmidt. Return the squares left."""
    basis, upper, scales = work.jacobian, work.adjoints, work.vectors[0]
    left, count = load(aim.linear, 0, _TARGET), 0
    for term in tree[holder + 1 : tree[0].end]:
        if term.parent == holder:
            own = load(work.tape, 0, term.node) * load(aim.linear, 0, _WEIGHT)
            whole = total(own * own)
            if not whole < math.inf:
                return math.inf
            for p in range(count):
                upper[0, p, count] = total(own * load(basis, 0, p))
                own -= load(basis, 0, p) * upper[0, p, count]
            square = total(own * own)
            upper[0, count, count] = 1 / math.sqrt(square) if square > DEPENDENT * whole else 0.0
            own *= upper[0, count, count]
            store(basis, 0, count, own)
            scales[count] = total(left * own)
            left, count = left - own * scales[count], count + 1
    for k in range(tree[0].end - 1, holder, -1):
        if tree[k].parent == holder:
            count -= 1
            scale = scales[count] * upper[0, count, count]
            tree[k].value *= scale
            for p in range(count):
                scales[p] -= upper[0, p, count] * scale
    return float(total(left * left))


@subroutine
def _scale(term: Part, tape: Array, aim: Aim) -> None:
    """Give a lone term the target's geometric mean, and its sign on most rows."""
    logs, rows, votes = 0.0, 1e-9, 0
    for row in range(LANES):
        ratio = aim.linear[0, _TARGET, row] / (
            aim.linear[0, _WEIGHT, row] * tape[0, term.node, row]
        )
        if 0 < abs(ratio) < math.inf and abs(aim.logarithmic[0, SIGN, row]) > 0:
            logs, rows, votes = logs + math.log(abs(ratio)), rows + 1, votes + 2 * (ratio > 0) - 1
    term.value *= math.copysign(math.exp(logs / rows), votes)


@subroutine
def _run(tree: Array, space: Space, data: Array, workspace: TreeWorkspace) -> int:
    """Fill the tape. Return the last node."""
    size = write_nodes(tree, space, workspace)[0]
    forward(workspace.nodes[:size], data, 0, workspace.work.tape, 0)
    return size - 1


@subroutine
def start(
    sketch: Array,
    aim: Aim,
    is_plain: bool,
    faster: float,
    space: Space,
    data: Array,
    workspace: TreeWorkspace,
    rng: Array,
) -> None:
    """Make the workspace's first tree a start. Its third has the known numbers, or is DEAD.

    A plain sum has no monomial outside it. `faster` is the most that the logarithm of a drawn rate
    or frequency is raised by.
    """
    tree, known, tape, least, aimed = (
        workspace.trees[1],
        workspace.trees[2],
        workspace.work.tape,
        math.inf,
        0,
    )
    for draw in range(DRAWS):
        draw_tree(sketch, tree, space, data, rng)
        _vary(tree, draw, faster, space, data, rng)
        aimed, holder, miss = _recall(tree, known), 0, math.inf
        if is_sum(tree) and (is_plain if known[3].op == DEAD else known[3].parent == 0):
            clear_monomial(tree[1])
            aimed, holder = 0, 2
        if aimed and (tree[0].children == 1 or (tree[aimed].free and draw % 2)):
            last = _run(tree, space, data, workspace)
            _solve_parity(tree[aimed], tape, aim)
            miss = aim_term(tree, aimed, tape, last, aim.logarithmic)
        if not aimed or tree[0].children > 1:
            _run(tree, space, data, workspace)
            miss = _solve_sum(tree, holder, aim, workspace.work)
        if miss < least or draw == 0:
            least = miss if miss < least else least
            copy_tree(tree, workspace.trees[0])
        unknown = 0
        for k in range(2 + holder, tree[0].end):
            is_drawn = tree[k].parent != holder
            unknown += tree[k].op == TERM and known[k].op == DEAD and is_drawn
        if not unknown and draw >= (aimed > 0 and tree[0].children > 1):
            break
    if aimed and tree[0].children == 1:
        _run(workspace.trees[0], space, data, workspace)
        _scale(workspace.trees[0, 1], tape, aim)

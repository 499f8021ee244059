"""Hands a tidy tree to the kernels as postfix nodes, and takes their results back."""

from __future__ import annotations

import math

from eqseek.expression.operators import CONSTANT, FACTOR
from eqseek.jit import maths
from eqseek.jit.blocks import Array, lane_count, load, recipe, total
from eqseek.jit.compiler import subroutine
from eqseek.search.evolution.tree import (
    ADD,
    BRACKET,
    IS_BINARY,
    MULTIPLY,
    POWER,
    TERM,
    WIDTH,
    columns_of,
)

LANES = lane_count()
_log_size = recipe(lambda x: maths.finite_or_zero(maths.log(abs(x))))
_sign = recipe(maths.sign)


@subroutine
def _emit(nodes: Array, slots: Array, n: int, op: int, link: int, value: float, slot: int) -> int:
    node = nodes[n]
    node.op, node.link, node.value, slots[n] = op, link, value, slot
    return n + 1


@subroutine
def write_nodes(tree: Array, nodes: Array, slots: Array, values: Array) -> tuple[int, int]:
    """Fill in the nodes, their parameter map and its values. Return the count of each."""
    n = count = 0
    for k in range(1, tree[0].end):
        part = tree[k]
        part.node, part.slot = n, count  # `node` is where it starts, until it is closed
        if part.op == TERM or part.free:
            values[count], count = part.value, count + 1
        if part.op == TERM:
            n, used = _emit(nodes, slots, n, CONSTANT, 0, part.value, part.slot), columns_of(part)
            for j in range(WIDTH):
                if used >> j & 1:
                    nodes[n].odd, free = part.odd >> j & 1, part.free >> j & 1
                    n = _emit(nodes, slots, n, FACTOR, j, part.exponents[j], count if free else -1)
                    values[count], count = part.exponents[j], count + free
        closing = k
        while closing > 0 and tree[closing].end == k + 1:
            part = tree[closing]
            start, parent = part.node, tree[part.parent]
            if part.op == TERM:
                part.node = n - 1
                if closing == part.parent + 1 or part.side > parent.side:
                    parent.side, parent.split = part.side, start
                else:
                    n = _emit(nodes, slots, n, ADD, n - start, 0.0, -1)
            else:
                right, part.split = n - part.split, n - 1
                if part.op != BRACKET:
                    n = _emit(nodes, slots, n, part.op, right * IS_BINARY[part.op], 0.0, -1)
                if part.value != 1 or part.free:
                    n = _emit(
                        nodes, slots, n, CONSTANT, 0, part.value, part.slot if part.free else -1
                    )
                    n = _emit(nodes, slots, n, POWER, 1, 0.0, -1)
                part.node = n - 1
                n = _emit(nodes, slots, n, MULTIPLY, n - start, 0.0, -1)
            closing = part.parent
    tree[0].node = tree[0].split = n - 1
    return n, count


@subroutine
def read_values(tree: Array, values: Array) -> None:
    """Put fitted parameters back into the tree."""
    for k in range(1, tree[0].end):
        part = tree[k]
        slot = part.slot
        if part.op == TERM or part.free:
            part.value = values[slot]
        for j in range(WIDTH if part.op == TERM and part.free else 0):
            if part.free >> j & 1:
                slot += 1
                part.exponents[j] = values[slot]


@subroutine
def _typical(tape: Array, node: int) -> float:
    block = load(tape, 0, node)
    return math.copysign(math.exp(total(_log_size(block)) / LANES), total(_sign(block)))


@subroutine
def read_sizes(tree: Array, tape: Array) -> None:
    """Note each part's geometric mean and usual sign, by which edits scale what they add."""
    for k in range(tree[0].end):
        part = tree[k]
        part.typical = _typical(tape, part.node)
        if part.op != TERM:
            part.inner = _typical(tape, part.split)

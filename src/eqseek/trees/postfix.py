"""Hands a tidy tree to the kernels as postfix nodes, and takes their results back."""

from __future__ import annotations

import math
from typing import Any

from eqseek.expression.operators import CONSTANT, FACTOR, VARIABLE
from eqseek.jit import maths
from eqseek.jit.blocks import Array, lane_count, load, recipe, total
from eqseek.jit.compiler import subroutine
from eqseek.kernels.machine import RECALL
from eqseek.trees.space import Space
from eqseek.trees.tree import (
    ADD,
    BODY_NODES,
    BRACKET,
    FIRST_DEFINED,
    MAX_PARAMETERS,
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
def _argument_root(tree: Array, factor: int, side: int) -> int:
    """The last node of an argument that has been written: its only term's, or else an ADD."""
    root = -1
    for term in tree[factor + 1 : tree[factor].end]:
        if term.parent == factor and term.side == side:
            root = term.node + (root >= 0)
    return root


@subroutine
def _emit_body(tree: Array, factor: int, space: Space, nodes: Array, slots: Array, n: int) -> int:
    place = tree[factor].op - FIRST_DEFINED
    for k in range(space.starts[place], space.starts[place + 1]):
        node, slots[n] = nodes[n], -1
        node.op, node.link, node.value = space.ops[k], space.links[k], space.numbers[k]
        if node.op == VARIABLE:
            node.op, node.odd = RECALL, space.is_last[k]
            node.link = n - _argument_root(tree, factor, node.link)
        n += 1
    return n


@subroutine
def write_nodes(tree: Array, space: Space, workspace: Any) -> tuple[int, int]:
    """Fill in the nodes, their parameter map and its values. Return the count of each.

    A tree with too many nodes is said to have too many parameters.
    """
    nodes, slots, values = workspace.nodes, workspace.slots[0], workspace.values
    n, count, spare = 0, 0, BODY_NODES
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
                if part.op >= FIRST_DEFINED:
                    place = part.op - FIRST_DEFINED
                    spare -= space.starts[place + 1] - space.starts[place]
                    if spare < 0:
                        return 1, MAX_PARAMETERS + 1
                    n = _emit_body(tree, closing, space, nodes, slots, n)
                elif part.op != BRACKET:
                    link = right if space.arities[part.op] == 2 else 0
                    n = _emit(nodes, slots, n, part.op, link, 0.0, -1)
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

"""The evaluator: one pass over a formula's nodes for its values, and one back for derivatives.

Both work on one block of rows, in the precision of the arrays that they are given. `tape` keeps
every node's values. Data for formulas with monomials hold each column's log-magnitude as well,
in their second half.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from eqseek.expression.operators import (
    ARITIES,
    CODES,
    CONSTANT,
    FACTOR,
    FIRST_OPERATOR,
    OPERATORS,
    VARIABLE,
    Operator,
)
from eqseek.jit import maths
from eqseek.jit.blocks import Array, dispatch, fill, load, recipe, store
from eqseek.jit.compiler import subroutine

POWER, FIRST_WHERE = CODES["**"], CODES["where"]
# A leaf that repeats the value of the node `link` places before it. The search writes a call of a
# user's function as its arguments and then its body, which recalls them. `odd` marks the last
# recall of each. No `Formula` holds one.
RECALL = len(ARITIES)
# Powers up to this are multiplied out, which is quicker and more accurate than exp and log.
LARGEST_MULTIPLIED = 16.0


def _value(row: Operator) -> Callable[..., Any]:
    return row.value if row.arity == 2 else lambda _, x: row.value(x)


def _slopes(row: Operator) -> Callable[..., Any]:
    return row.slopes if row.arity == 2 else lambda _, x, v: (0, row.slopes(x, v))


_PLAIN, _WHERES = (
    OPERATORS[: FIRST_WHERE - FIRST_OPERATOR],
    OPERATORS[FIRST_WHERE - FIRST_OPERATOR :],
)
_ARITIES = np.array([*ARITIES, 0])
apply = dispatch([_value(row) for row in _PLAIN])
slopes = dispatch([_slopes(row) for row in _PLAIN], outputs=2)
choose = dispatch([row.value for row in _WHERES])
shares = dispatch([row.slopes for row in _WHERES], outputs=4)
exp, sqrt, sign = recipe(maths.exp), recipe(maths.sqrt), recipe(maths.sign)
finite_or_zero = recipe(maths.finite_or_zero)


@subroutine
def _is_multiplied(exponent: float) -> bool:
    return abs(exponent) <= LARGEST_MULTIPLIED and 2 * exponent == int(2 * exponent)


@subroutine
def _operand_before(nodes: Array, root: int) -> int:
    """The root of the operand that ends where the one with this root starts."""
    wanted = 1
    while wanted:
        wanted += _ARITIES[nodes[root].op] - 1
        root -= 1
    return root


@subroutine
def forward(nodes: Array, data: Array, block: int, tape: Array, shelf: int) -> None:
    """Fill one shelf of `tape` with each node's values on one block of `data`."""
    one, logs, count = fill(tape, 1.0), data.shape[1] // 2, len(nodes)
    top, k = one, 0
    while k < count:
        node = nodes[k]
        if node.op == VARIABLE:
            top = load(data, block, node.link)
        elif node.op >= FIRST_WHERE:
            if node.op == RECALL:
                top = load(tape, shelf, k - node.link)
            else:
                then = k - 1 - node.link
                second = _operand_before(nodes, then)
                a, b = load(tape, shelf, _operand_before(nodes, second)), load(tape, shelf, second)
                top = choose(node.op - FIRST_WHERE, a, b, load(tape, shelf, then), top)
        elif node.op > FACTOR:
            left = load(tape, shelf, k - 1 - node.link)
            if (
                node.op == POWER
                and nodes[k - 1].op == CONSTANT
                and _is_multiplied(nodes[k - 1].value)
            ):
                halves = int(2 * abs(nodes[k - 1].value))
                top = sqrt(left) if halves & 1 else one
                for _ in range(halves >> 1):
                    top *= left
                if nodes[k - 1].value < 0:
                    top = one / top
            else:
                top = apply(node.op - FIRST_OPERATOR, left, top)
        elif k + 1 < count and nodes[k + 1].op == FACTOR:
            head, exponent, top = k, fill(tape, 0.0), one
            while k + 1 < count and nodes[k + 1].op == FACTOR:
                k += 1
                exponent += load(data, block, logs + nodes[k].link) * nodes[k].value
                if nodes[k].odd:
                    top *= sign(load(data, block, nodes[k].link))
            top *= exp(exponent)
            store(tape, shelf, head, top)  # without the coefficient: the derivative by it
            top *= node.value
        else:
            top = fill(tape, node.value)
        store(tape, shelf, k, top)
        k += 1


@subroutine
def backward(
    nodes: Array, slots: Array, data: Array, block: int, tape: Array, adjoints: Array, out: Array
) -> None:
    """Add the derivatives by each node to its slot of `out`, on one block.

    `tape` is from `forward`, and the caller has put the root's adjoint on `adjoints`.
    A derivative that does not exist on a row counts as zero there.
    """
    logs, k = data.shape[1] // 2, len(nodes) - 1
    while k >= 0:
        adjoint, value, op = load(adjoints, 0, k), load(tape, block, k), nodes[k].op
        if op == RECALL:
            argument, adjoint = k - nodes[k].link, finite_or_zero(adjoint)
            if not nodes[k].odd:
                adjoint += load(adjoints, 0, argument)
            store(adjoints, 0, argument, adjoint)
        elif op >= FIRST_WHERE:
            then = k - 1 - nodes[k].link
            second = _operand_before(nodes, then)
            first = _operand_before(nodes, second)
            by = shares(op - FIRST_WHERE, load(tape, block, first), load(tape, block, second))
            store(adjoints, 0, first, by[0])
            store(adjoints, 0, second, by[1])
            store(adjoints, 0, then, adjoint * by[2])
            store(adjoints, 0, k - 1, adjoint * by[3])
        elif op > FACTOR:
            left = k - 1 - nodes[k].link
            a, b = load(tape, block, left), load(tape, block, k - 1)
            if op == POWER and nodes[k - 1].op == CONSTANT and slots[k - 1] < 0:
                by_left, by_right = value * b / a, b
            else:
                by_left, by_right = slopes(op - FIRST_OPERATOR, a, b, value)
            store(adjoints, 0, left, adjoint * by_left)
            store(adjoints, 0, k - 1, adjoint * by_right)
        else:
            if op == FACTOR:
                whole = finite_or_zero(adjoint * value)
                while nodes[k].op == FACTOR:
                    if slots[k] >= 0:
                        change = whole * load(data, block, logs + nodes[k].link)
                        store(out, block, slots[k], load(out, block, slots[k]) + change)
                    k -= 1
                adjoint *= load(tape, block, k)
            if slots[k] >= 0:
                store(out, block, slots[k], load(out, block, slots[k]) + finite_or_zero(adjoint))
        k -= 1

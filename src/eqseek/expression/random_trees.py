"""Tree shapes by the algorithm of Lample and Charton, under which all of one size are as likely."""

from __future__ import annotations

from functools import cache
from random import Random

from eqseek.expression.random_formulas import Odds


@cache
def count_shapes(holes: int, operators: int, arities: tuple[int, ...] = (1, 2)) -> int:
    """The ways to grow trees in so many holes, with so many operators among them."""
    if not operators or not holes:
        return int(not operators)
    filled = sum(count_shapes(holes - 1 + arity, operators - 1, arities) for arity in arities)
    return filled + count_shapes(holes - 1, operators, arities)


@cache
def _next_operator(holes: int, operators: int, arities: tuple[int, ...]) -> Odds[tuple[int, int]]:
    """How many holes become leaves before it, and its arity: by the shapes that each leads to."""
    return Odds(
        {
            (leaves, arity): count_shapes(holes - leaves - 1 + arity, operators - 1, arities)
            for leaves in range(holes)
            for arity in arities
        }
    )


def random_shape(chance: Random, operators: int, arities: tuple[int, ...] = (1, 2)) -> list[int]:
    """The arity of each node, in prefix order."""
    shape, holes = [], 1
    for left in range(operators, 0, -1):
        leaves, arity = _next_operator(holes, left, arities)(chance)
        shape += [0] * leaves + [arity]
        holes += arity - 1 - leaves
    return shape + [0] * holes

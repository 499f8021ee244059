"""Grows a pool's leaves into terms, which are summed, and brackets, which are multiplied.

Each rule has a share, which says how likely its expressions are and so how many are made.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from eqseek.expression.operators import OPERATORS, SPECIAL
from eqseek.search.strategies.sparse.leaves import Leaves
from eqseek.search.strategies.sparse.pool import Pool, Ranking, merge

Rule = tuple[float, str, *tuple[Ranking, ...]]

_FUNCTIONS = {
    row.name: math.exp(2.5 - 0.7 * row.cost)
    for row in OPERATORS
    if row.arity == 1 and row.name not in ("neg", "sqrt", "sign", "exp")
}


def _choose(pool: Pool, count: float, *rules: Rule) -> Ranking:
    """About `count` expressions. A rule's step "u" takes its operand as it is."""
    unit = count / sum(rule[0] for rule in rules)
    made = [
        (share, pool.grow(text, share * unit, *operands))
        if text != "u"
        else (share, operands[0][: int(share * unit)])
        for share, text, *operands in rules
    ]
    return pool.distinct(merge(*made))


def grow(pool: Pool, leaves: Leaves) -> tuple[Ranking, Ranking]:
    """The terms, and the brackets."""
    (columns, monomials, parts), count = leaves, pool.count
    pairs = _choose(
        pool, 400,
        (2, "u - v", columns, columns), (1, "u + v", columns, columns), (0.5, "1 - u", columns),
        (0.3, "1 + u", columns),
    )  # fmt: skip
    plain = _choose(
        pool, count / 8,
        (4, "u", monomials), (1.5, "u", pairs), (1, "u*v", pairs, monomials), (0.5, "u", parts),
        (0.3, "v/u", pairs, monomials), (0.15, "u*v", pairs, pairs),
    )  # fmt: skip
    arguments = _choose(
        pool, count / 8,
        (5, "u", plain), (1.5, "u/2", plain), (1, "2*u", plain), (0.4, "pi*u", plain),
        (0.4, "2*pi*u", plain),
    )  # fmt: skip
    offered = [name for name in _FUNCTIONS if name in pool.operators or name not in SPECIAL]
    waves = _choose(
        pool, count / 3,
        *((_FUNCTIONS[name], f"{name}(u)", arguments) for name in offered),
        (0.3, "log(1 + u)", plain), (0.3, "log(1 - u)", plain), *_calls(pool, arguments, plain),
    )  # fmt: skip
    functions = _choose(
        pool, count / 3,
        (4, "u", waves), (1, "exp(-u)", arguments), (0.6, "exp(u)", arguments),
        (0.7, "u**2", waves), (0.5, "u**2", pairs), (0.3, "sqrt(u)", plain), (0.3, "u", parts),
    )  # fmt: skip
    near_one = _choose(pool, count / 8, *_beside_one(merge((2, plain), (1, functions))))
    terms = _choose(
        pool, count,
        (1.5, "u", plain), (2, "u", functions), (4, "u*v", functions, monomials),
        (0.7, "u*v", functions, functions), (0.7, "u*v", near_one, monomials),
        (0.7, "v/u", near_one, monomials),
    )  # fmt: skip
    brackets = _choose(
        pool, count,
        *_beside_one(terms), (0.4, "u", waves), (0.3, "u", pairs), (0.1, "u", parts),
        (0.2, "u - v", functions, functions), (0.2, "u + v", terms, terms),
    )  # fmt: skip
    return terms, brackets


def _calls(pool: Pool, arguments: Ranking, plain: Ranking) -> Iterator[Rule]:
    """Of the user's own functions, which are likelier to be needed than any other."""
    for function in pool.functions:
        if len(function.arguments) == 1:
            yield 2, f"{function.name}(u)", arguments
            yield 1, f"{function.name}(-u)", arguments
        elif len(function.arguments) == 2:
            yield 3, f"{function.name}(u, v)", plain, plain


def _beside_one(ranking: Ranking) -> list[Rule]:
    return [(1, "1 + u", ranking), (1, "1 - u", ranking)]

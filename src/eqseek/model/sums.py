"""A formula as a sum of terms, each with a coefficient of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT
from eqseek.model.roles import tagged

# The scales on which a column enters a linear model, and how often each is used.
SCALES = {"u": 0.5, "sqrt(u)": 0.2, "log(u)": 0.2, "u**2": 0.1}
LONG_SUM = 6  # terms, from which a sum is seldom a law


class LinearForm(NamedTuple):
    """Its lists are of places among the formula's constants."""

    coefficients: list[int]
    offsets: list[int]
    others: list[int]
    terms: list[Formula]  # all but the offsets, with their fitted values blanked


def as_sum(formula: Formula) -> LinearForm | None:
    """None unless it has a term with a coefficient."""
    return _as_sum(formula.skeleton) if formula.constants else None


def is_long_sum(formula: Formula, least: int = LONG_SUM) -> bool:
    terms = as_sum(formula) if len(formula.constants) >= least else None
    return terms is not None and len(terms.coefficients) >= least


@lru_cache(maxsize=512)
def _as_sum(skeleton: Formula) -> LinearForm | None:
    if max(Counter(slot for slot in skeleton.slots if slot != FIXED).values()) > 1:
        return None  # tied constants
    parts = [part for _, part in summands(tagged(skeleton, 1))]
    found = [(_coefficient(part), not part.columns) for part in parts]
    coefficients, offsets = (
        [slot for slot, is_bare in found if slot is not None and is_bare == wanted]
        for wanted in (False, True)
    )
    if not coefficients:
        return None
    others = sorted(set(range(len(skeleton.constants))) - {*coefficients, *offsets})
    terms = [part for _, part in summands(skeleton) if part.columns]
    return LinearForm(coefficients, offsets, others, terms)


def summands(formula: Formula, sign: int = 1) -> Iterator[tuple[int, Formula]]:
    """Each with its sign, from the left."""
    name, parts = formula.split()
    if name in ("+", "-"):
        yield from summands(parts[0], sign)
        yield from summands(parts[1], sign if name == "+" else -sign)
    elif name == "neg":
        yield from summands(parts[0], -sign)
    else:
        yield sign, formula


def _coefficient(term: Formula) -> int | None:
    """The place of a constant that it is in proportion to. Constants are tagged from one."""
    name, parts = term.split()
    if not parts:
        (node,) = term
        return node.role - 1 if node.op == CONSTANT and node.role != FIXED else None
    factors = parts if name == "*" else parts[:1] if name in ("/", "neg") else ()
    return next((slot for slot in map(_coefficient, factors) if slot is not None), None)

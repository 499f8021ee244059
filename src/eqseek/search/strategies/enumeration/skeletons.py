"""Every small skeleton over monomial leaves, from the likeliest, as sketches without exponents."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from eqseek.expression.operators import BY_CODE, CODES
from eqseek.jit.blocks import Array
from eqseek.search.evolution.sketches import FITTED_POWER, STEP, make_strokes
from eqseek.search.evolution.space import allowed_functions, allowed_powers
from eqseek.search.evolution.tree import BRACKET, EXP, IS_BINARY, LOG, TERM

ABS = CODES["abs"]
MOST_TERMS, DEAREST = 5, 10.4  # which makes a few thousand skeletons of the default operators
CONSTANT_COST, MONOMIAL_COST, SECOND_TERM_COST = 0.6, 1.2, 1.0
NESTING_COST, INNER_TERM_COST, KINK_COST = 1.6, 0.8, 1.5  # most such forms repeat simpler ones
FUNCTION_DISCOUNT = 0.7  # of a function's description length
FUNCTION_POWERS = {
    1.0: 0.0,
    -1.0: 1.0,
    2.0: 1.2,
    -2.0: 2.0,
    0.5: 2.2,
    -0.5: 2.8,
    -4.0: 3.2,
    3.0: 3.2,
}
BRACKET_POWERS = {
    -1.0: 1.1, 1.0: 1.7, 0.5: 1.7, -0.5: 1.7, 2.0: 2, -2.0: 2.2, -1.5: 3.2, 1.5: 3.6,
    FITTED_POWER / STEP: 2,
}  # fmt: skip


class _Term(NamedTuple):
    cost: float
    has_monomial: bool
    factors: tuple[_Factor, ...]


class _Factor(NamedTuple):
    cost: float
    op: int
    power: float
    terms: tuple[_Term, ...]


class Skeletons(NamedTuple):
    sketches: Array
    leaves: Array  # whether each part has a monomial


@cache
def skeletons(operators: frozenset[str]) -> Skeletons:
    grammar = _Grammar(operators)
    found = sorted(
        (cost + SECOND_TERM_COST * (len(terms) - 1), terms)
        for size in range(2, MOST_TERMS + 1)
        for cost, terms in grammar.sums(size, DEAREST)
        if any(term.factors for term in terms)
        and all(term.has_monomial for term in terms if term.factors)
    )
    found = [each for each in found if each[0] <= DEAREST]
    strokes = [(n, k, *stroke) for n, (_, terms) in enumerate(found)
               for k, stroke in enumerate(_strokes(terms, 0, 1))]  # fmt: skip
    sketches = make_strokes(len(found))
    leaves = np.zeros(sketches.shape, bool)
    number, place, *fields = np.array(strokes, int).reshape(-1, 6).T
    for own, line in zip(
        [sketches["op"], sketches["parent"], sketches["power"], leaves], fields, strict=True
    ):
        own[number, place] = line
    return Skeletons(sketches, leaves)


def _strokes(terms: tuple[_Term, ...], parent: int, first: int) -> list[tuple[int, int, int, int]]:
    """The op, parent, power and leaf of each part, in preorder, numbered from `first`."""
    strokes: list[tuple[int, int, int, int]] = []
    for term in terms:
        own = first + len(strokes)
        strokes.append((TERM, parent, 0, term.has_monomial))
        for factor in term.factors:
            place = first + len(strokes)
            strokes.append((factor.op, own, round(STEP * factor.power), False))
            strokes += _strokes(factor.terms, place, place + 1)
    return strokes


class _Grammar:
    """Each method lists, from the cheapest, what has so many terms and costs at most so much."""

    def __init__(self, operators: frozenset[str]) -> None:
        functions = [op for op in allowed_functions(operators) if not IS_BINARY[op]]
        self._brackets = [
            (c, BRACKET, p) for p, c in allowed_powers(BRACKET_POWERS, operators).items()
        ]
        self._functions = sorted(
            (FUNCTION_DISCOUNT * BY_CODE[op].cost + cost + KINK_COST * (op == ABS), op, power)
            for op in functions
            for power, cost in allowed_powers(FUNCTION_POWERS, operators).items()
            if power == 1 or op not in (EXP, ABS)
        )
        self._terms: dict[int, list[_Term]] = {}
        self._known: dict[int, list[_Factor]] = {}

    def sums(self, size: int, most: float) -> Iterator[tuple[float, tuple[_Term, ...]]]:
        for sizes in _partitions(size):
            for terms in self._choices([self.terms(own) for own in sizes], most):
                constants = sum(not (term.has_monomial or term.factors) for term in terms)
                if constants < min(2, len(terms)):
                    yield sum(term.cost for term in terms), terms

    def terms(self, size: int) -> list[_Term]:
        if size not in self._terms:
            if size > 1:
                self._known[size - 1] = sorted(self._factors(size - 1, DEAREST - MONOMIAL_COST))
            self._terms[size] = sorted(
                _Term(cost + sum(factor.cost for factor in own), has_monomial, own)
                for sizes in _partitions(size - 1)
                for cost, has_monomial in ((CONSTANT_COST, False), (MONOMIAL_COST, True))
                for own in self._choices([self._known[each] for each in sizes], DEAREST - cost)
            )
        return self._terms[size]

    def _factors(self, size: int, most: float) -> Iterator[_Factor]:
        for inside, terms in self.sums(size, most):
            has_constant = any(not (term.has_monomial or term.factors) for term in terms)
            is_nested = any(factor.op == BRACKET for term in terms for factor in term.factors)
            for cost, op, power in self._functions + (self._brackets if len(terms) > 1 else []):
                cost += inside + NESTING_COST * is_nested
                if op not in (BRACKET, LOG) or not has_constant:
                    cost += INNER_TERM_COST * (len(terms) - 1)
                if cost <= most and not (op == EXP and has_constant):
                    yield _Factor(cost, op, power, terms)

    def _choices(self, lists: list[list[Any]], most: float) -> Iterator[tuple[Any, ...]]:
        """One from each list, and in order where a list is repeated."""
        if not lists:
            yield ()
            return
        first, *others = lists
        least = sum(other[0].cost if other else most for other in others)
        for k, item in enumerate(first):
            if item.cost + least > most:
                return
            tail = first[k:] if any(other is first for other in others) else first
            rest = [tail if other is first else other for other in others]
            for chosen in self._choices(rest, most - item.cost):
                yield (item, *chosen)


@cache
def _partitions(size: int, least: int = 1) -> list[tuple[int, ...]]:
    """The ways to write a size as a sum, from the smallest part."""
    if not size:
        return [()]
    return [(k, *rest) for k in range(least, size + 1) for rest in _partitions(size - k, k)]

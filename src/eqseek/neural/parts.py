"""Lessons made from the parts of good formulas: their terms and factors, in new places.

They are only ever taught. What gets fitted is what the network then writes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from eqseek.language.skeletons.tokens import Factor, Skeleton, Term

RANK_DECAY = 0.75  # each elite is drawn this much less often than the one before
REPLACING_SHARE = 0.4  # of parts, that take another's place; the others are added


def recombine(elites: Sequence[Skeleton], count: int, chance: Random) -> list[Skeleton]:
    """Each is one of the elites, which come from the best, with a term or a factor of another."""
    odds = [RANK_DECAY**rank for rank in range(len(elites))]
    lessons = []
    for base in chance.choices(elites, odds, k=count):
        lesson, donor = _copy(base), _copy(chance.choice(elites))
        terms = [term for own in _sums(donor) for term in own]
        factors = [factor for term in terms for factor in term.factors]
        if factors and chance.random() < 0.5:
            owners = [term for own in _sums(lesson) for term in own]
            _place(chance.choice(factors), chance.choice(owners).factors, chance)
        else:
            _place(chance.choice(terms), chance.choice(list(_sums(lesson))), chance)
        lessons.append(lesson)
    return lessons


def _place(part: Term | Factor, siblings: list, chance: Random) -> None:  # type: ignore[type-arg]
    if siblings and chance.random() < REPLACING_SHARE:
        siblings.pop(chance.randrange(len(siblings)))
    if part not in siblings:
        siblings.append(part)


def _sums(terms: list[Term]) -> Iterator[list[Term]]:
    yield terms
    for term in terms:
        for factor in term.factors:
            yield from _sums(factor.terms)


def _copy(terms: list[Term]) -> list[Term]:
    return [
        Term(exponents, [Factor(head, power, _copy(own)) for head, power, own in factors], is_free)
        for exponents, factors, is_free in terms
    ]

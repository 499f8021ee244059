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
    """Each is one of the elites, which come from the best, with a part of another."""
    bases = chance.choices(elites, [RANK_DECAY**rank for rank in range(len(elites))], k=count)
    return [with_part(base, chance.choice(elites), chance) for base in bases]


def with_part(base: Skeleton, donor: Skeleton, chance: Random) -> Skeleton:
    """With a term or a factor of the donor, from any depth and at any depth."""
    lesson, terms = _copy(base), [term for own in _sums(_copy(donor)) for term in own]
    factors = [factor for term in terms for factor in term.factors]
    if factors and chance.random() < 0.5:
        owners = [term for own in _sums(lesson) for term in own]
        _place(chance.choice(factors), chance.choice(owners).factors, chance)
    else:
        _place(chance.choice(terms), chance.choice(list(_sums(lesson))), chance)
    return lesson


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

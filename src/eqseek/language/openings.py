"""The beginnings from which a language model can write a variation on a skeleton.

A model can only add to the end of a text. But terms commute, and so do factors, so any part can be
written last. Breaking off before that part has the model replace it, and breaking off after it has
the model add to it. Either way, the rest of the skeleton is kept.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from eqseek.language.leaves import factor_tokens, head_tokens, monomial_tokens, term_tokens
from eqseek.language.skeletons.tokens import BRACKET, CLOSE, TERM, Factor, Skeleton, Term
from eqseek.language.vocabulary import EOS, PAD

# The odds of each kind. Growth finds most; the others mend what an earlier round got wrong.
GROWTH, OUTER_GROWTH, REPLACEMENT = 1.0, 2.0, 0.6


class TextOpening(NamedTuple):
    tokens: list[int]
    avoided: int = PAD  # what would only close the skeleton again, if it came next
    odds: float = REPLACEMENT


def openings(skeleton: Skeleton) -> list[TextOpening]:
    """A product is also written as the first term of a sum, and a sum as a bracket in a product."""
    if len(skeleton) > 1:
        whole = factor_tokens(Factor(BRACKET, 1.0, skeleton))
        return [TextOpening(whole, EOS, OUTER_GROWTH), *_in_sum([], skeleton, EOS)]
    (term,) = skeleton
    product = [*chain(*map(factor_tokens, term.factors))]
    return [
        TextOpening([*term_tokens(term._replace(is_free=True)), TERM], odds=OUTER_GROWTH),
        TextOpening(product, EOS, OUTER_GROWTH),
        *_in_product([], term.factors),
    ]


def _in_sum(before: list[int], terms: list[Term], closing: int) -> Iterator[TextOpening]:
    spellings = [term_tokens(term) for term in terms]
    odds = OUTER_GROWTH if closing == EOS else GROWTH
    yield TextOpening([*before, *chain(*sorted(spellings, key=len)), TERM], odds=odds)
    for k, term in enumerate(terms):
        others = [*before, *chain(*sorted(spellings[:k] + spellings[k + 1 :], key=len))]
        if others != before or closing != CLOSE:
            yield TextOpening([*others, TERM])
        if any(term):
            yield TextOpening(others + spellings[k], closing, GROWTH)
            yield from _in_product(others + monomial_tokens(term), term.factors)


def _in_product(before: list[int], factors: list[Factor]) -> Iterator[TextOpening]:
    spellings = [factor_tokens(factor) for factor in factors]
    for k, factor in enumerate(factors):
        others = [*before, *chain(*spellings[:k], *spellings[k + 1 :])]
        if others:
            yield TextOpening(others)
        yield from _in_sum(others + head_tokens(factor), factor.terms, CLOSE)

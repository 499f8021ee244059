"""The leaf notation: skeletons over monomial leaves, as text for a language model.

A text is the tokens of `language/skeletons/tokens.py`, with spaces between. Unlike the set network,
a language model never sees the table. So it may leave a monomial to the fitter, as `x?`; and it
learns terms and factors in any order, so that any part of a formula can be the one written last.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from random import Random
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.precedence import INFIX
from eqseek.language.grammar import Grammar
from eqseek.language.skeletons.grammar import START, skeleton_grammar
from eqseek.language.skeletons.tokens import (
    CLOSE,
    COLUMNS,
    FIRST_COLUMN,
    FIRST_HEAD,
    FITTED,
    FREE_LEAF,
    FUNCTIONS,
    HEADS,
    LONGEST,
    POWER_TOKENS,
    TERM,
    TOKENS,
    Factor,
    Skeleton,
    Term,
)
from eqseek.language.vocabulary import EOS

WORDS = {word: token for token, word in enumerate(TOKENS) if token >= TERM}
OPERATORS = frozenset({*INFIX, "sqrt", *FUNCTIONS})  # all that a skeleton can stand for
_FORM = re.compile(r"vars: ([1-9][0-9]?)( free)?\nexpr:")


class LeafPrompt(NamedTuple):
    """The operators are left out of its text, to keep it short. The mask holds a writer to them."""

    columns: int  # they are x0, x1, ...
    is_free: bool = True  # whether x? is on offer
    operators: frozenset[str] | None = None  # all, if none are given

    @staticmethod
    def of(
        columns: int, is_free: bool = True, operators: Iterable[str] | None = None
    ) -> LeafPrompt:
        if not 1 <= columns <= COLUMNS:
            raise InputError(f"a prompt for leaves has {columns} variables; give 1 to {COLUMNS}")
        return LeafPrompt(columns, is_free, None if operators is None else frozenset(operators))

    @staticmethod
    @lru_cache
    def read(text: str) -> LeafPrompt:
        if not (parts := _FORM.fullmatch(text)):
            raise InputError(f"{text[:40]!r} is no prompt for leaves; write vars: and expr:")
        return LeafPrompt.of(int(parts[1]), bool(parts[2]))

    @property
    def text(self) -> str:
        return f"vars: {self.columns}{' free' * self.is_free}\nexpr:"

    @property
    def grammar(self) -> Grammar:
        return skeleton_grammar(self.columns, self.operators, LONGEST, self.is_free)

    def admits(self, line: Iterable[int]) -> bool:
        """Whether the tokens are one whole skeleton, of only what is on offer."""
        return self.grammar.admits(START, [*line, EOS])


def to_text(line: Iterable[int]) -> str:
    return " ".join(TOKENS[token] for token in line if token >= TERM)


def to_line(text: str) -> list[int]:
    try:
        return [WORDS[word] for word in text.split()]
    except KeyError as error:
        word, choices = error.args[0][:30], " ".join(WORDS)
        raise InputError(f"unknown word {word!r}; write one of: {choices}") from None


def in_order(skeleton: Skeleton) -> list[int]:
    """Its tokens, with the terms and factors as they come."""
    if len(skeleton) == 1:
        return [token for factor in skeleton[0].factors for token in factor_tokens(factor)]
    return [token for term in skeleton for token in term_tokens(term)]


def monomial_tokens(term: Term) -> list[int]:
    line = [TERM]
    for column, exponent in sorted(term.exponents.items()):
        line += [FIRST_COLUMN + column, *POWER_TOKENS.get(exponent, POWER_TOKENS[FITTED])]
    return line + [FREE_LEAF] * term.is_free


def term_tokens(term: Term) -> list[int]:
    line = monomial_tokens(term)
    for factor in term.factors:
        line += factor_tokens(factor)
    return line


def head_tokens(factor: Factor) -> list[int]:
    power = POWER_TOKENS.get(factor.power, POWER_TOKENS[FITTED])
    return [FIRST_HEAD + HEADS.index(factor.head), *power]


def factor_tokens(factor: Factor) -> list[int]:
    line = head_tokens(factor)
    for term in factor.terms:
        line += term_tokens(term)
    return [*line, CLOSE]


def shuffled(terms: list[Term], chance: Random) -> list[Term]:
    """In a random order at every depth, except that a constant comes first."""
    mixed = []
    for exponents, factors, is_free in terms:
        own = [Factor(head, power, shuffled(inner, chance)) for head, power, inner in factors]
        chance.shuffle(own)
        mixed.append(Term(exponents, own, is_free))
    chance.shuffle(mixed)
    return sorted(mixed, key=any)

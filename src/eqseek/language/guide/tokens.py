"""Skeletons over monomial leaves, as tokens.

A skeleton is a product of factors; the monomial before them is left to the fitter, as are all
coefficients. A factor is a bracket or a function, perhaps with a power, and then terms up to a
closing mark. A term is `+`, the columns of its monomial with their powers, and its own factors.
So 1/sqrt(1 - c*(x0/x1)**2) is `( ^-1/2 + + x0 ^2 x1 ^-2 )`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eqseek.language.vocabulary import EOS, PAD, SOS

COLUMNS, LONGEST = 10, 40  # tokens, with the first and last marks
BRACKET = "("
FUNCTIONS = ("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
POWERS = (-4.0, -3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.5, 2.0, 3.0, 4.0)
FITTED = 1 / 3  # stands for an exponent that is no round number

TERM, CLOSE = 3, 4
FIRST_HEAD, HEADS = 5, (BRACKET, *FUNCTIONS)
FIRST_POWER, _POWERS = FIRST_HEAD + len(HEADS), (*POWERS, FITTED)
FIRST_COLUMN = FIRST_POWER + len(_POWERS)
SIZE = FIRST_COLUMN + COLUMNS
assert max(PAD, SOS, EOS) < TERM


class Term(NamedTuple):
    exponents: dict[int, float]  # by column
    factors: list[Factor]


class Factor(NamedTuple):
    head: str
    power: float
    terms: list[Term]


def spell(factors: Sequence[Factor]) -> Iterator[int]:
    def power(value: float) -> list[int]:
        return (
            []
            if value == 1
            else [FIRST_POWER + _POWERS.index(value if value in POWERS else FITTED)]
        )

    for factor in factors:
        yield from (FIRST_HEAD + HEADS.index(factor.head), *power(factor.power))
        for term in factor.terms:
            yield TERM
            for column, exponent in term.exponents.items():
                yield from (FIRST_COLUMN + column, *power(exponent))
            yield from spell(term.factors)
        yield CLOSE


def read(tokens: Sequence[int]) -> list[Factor] | None:
    """The factors that tokens spell up to their end mark, or None if they spell none."""
    whole = Factor(BRACKET, 1.0, [Term({}, [])])
    unclosed = [whole]
    for token, following in zip(tokens, [*tokens[1:], EOS], strict=True):
        is_raised = FIRST_POWER <= following < FIRST_COLUMN
        power, terms = _POWERS[following - FIRST_POWER] if is_raised else 1.0, unclosed[-1].terms
        if token == TERM and len(unclosed) > 1:
            terms.append(Term({}, []))
        elif FIRST_POWER <= token < FIRST_COLUMN:
            continue
        elif not terms or token in (PAD, SOS, TERM):
            return None
        elif token == EOS:
            return terms[0].factors if len(unclosed) == 1 else None
        elif token == CLOSE:
            unclosed.pop()
            if not unclosed:
                return None
        elif token >= FIRST_COLUMN:
            terms[-1].exponents[token - FIRST_COLUMN] = power
        else:
            unclosed.append(Factor(HEADS[token - FIRST_HEAD], power, []))
            terms[-1].factors.append(unclosed[-1])
    return None

"""Skeletons over monomial leaves, as tokens.

A skeleton is a formula without its coefficients, as a list of terms. A term is a monomial times
factors, and a factor is a power of a bracket or a function that holds terms. If a skeleton has one
term, its monomial is not written: the fitter finds every exponent. Several terms are a plain sum.

A term is `+`, its columns with their powers, and then its factors. A factor is its head, its
power, its terms and `)`. So m/sqrt(1 - c*(x0/x1)**2), for any monomial m, can be written
`( ^-1/2 + + x0 ^2 x1 ^-2 )`, and a + b*x0*sin(c*x1) is `+ + x0 sin + x1 )`. After a term's columns,
`x?` leaves all of its exponents to the fitter.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from eqseek.language.vocabulary import EOS, SPECIALS, VAR

COLUMNS, LONGEST = 10, 56  # tokens written, EOS included
BRACKET = "("
FUNCTIONS = (
    "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "abs",
)  # fmt: skip
FITTED = 1 / 3  # stands for a power or an exponent that is no round number
POWERS = (-4.0, -3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, FITTED)
HEADS = (BRACKET, *FUNCTIONS)

TERM, CLOSE, FREE_LEAF, FIRST_HEAD = range(VAR, VAR + 4)
FIRST_POWER = FIRST_HEAD + len(HEADS)
FIRST_COLUMN = FIRST_POWER + len(POWERS)
TOKENS = (
    *SPECIALS[:VAR], "+", ")", "x?", *HEADS,
    *("^?" if power == FITTED else f"^{Fraction(power)}" for power in POWERS),
    *(f"x{column}" for column in range(COLUMNS)),
)  # fmt: skip
SIZE = len(TOKENS)

_HEAD_TOKENS = {head: FIRST_HEAD + k for k, head in enumerate(HEADS)}
POWER_TOKENS = {1.0: [], **{power: [FIRST_POWER + k] for k, power in enumerate(POWERS)}}


class Term(NamedTuple):
    exponents: dict[int, float]  # by column
    factors: list[Factor]
    is_free: bool = False  # the fitter finds every exponent, starting from these


class Factor(NamedTuple):
    head: str
    power: float
    terms: list[Term]


Skeleton = list[Term]


def spell(skeleton: Skeleton, ranks: Sequence[int] = range(COLUMNS)) -> list[int]:
    """Its tokens, without SOS and EOS, with column j written as `ranks[j]`.

    Columns, terms and factors are sorted, so a skeleton has one spelling. A power that has no
    token is written as fitted.
    """
    if len(skeleton) == 1:
        return _spell_factors(skeleton[0].factors, ranks)
    return _spell_terms(skeleton, ranks)


def _spell_terms(terms: list[Term], ranks: Sequence[int]) -> list[int]:
    spellings = []
    for exponents, factors, is_free in terms:
        tokens = [TERM]
        for rank, exponent in sorted([(ranks[j], power) for j, power in exponents.items()]):
            tokens.append(FIRST_COLUMN + rank)
            tokens += POWER_TOKENS.get(exponent, POWER_TOKENS[FITTED])
        tokens += [FREE_LEAF] * is_free
        spellings.append(tokens + _spell_factors(factors, ranks) if factors else tokens)
    return [token for tokens in sorted(spellings) for token in tokens]


def _spell_factors(factors: list[Factor], ranks: Sequence[int]) -> list[int]:
    spellings = [
        [
            _HEAD_TOKENS[head],
            *POWER_TOKENS.get(power, POWER_TOKENS[FITTED]),
            *_spell_terms(terms, ranks),
            CLOSE,
        ]
        for head, power, terms in factors
    ]
    return [token for tokens in sorted(spellings) for token in tokens]


def read(tokens: Iterable[int], columns: Sequence[int] = range(COLUMNS)) -> Skeleton:
    """The skeleton of tokens that keep to the grammar. Column token k stands for `columns[k]`."""
    line = [*tokens, EOS]
    line = [token for token in line[: line.index(EOS)] if token >= TERM]
    whole = Factor(BRACKET, 1.0, [] if line[:1] == [TERM] else [Term({}, [])])
    unclosed = [whole]
    for token, following in zip(line, [*line[1:], EOS], strict=False):
        is_raised = FIRST_POWER <= following < FIRST_COLUMN
        power, terms = POWERS[following - FIRST_POWER] if is_raised else 1.0, unclosed[-1].terms
        if token == TERM:
            terms.append(Term({}, []))
        elif token == CLOSE:
            unclosed.pop()
        elif token == FREE_LEAF:
            terms[-1] = terms[-1]._replace(is_free=True)
        elif token >= FIRST_COLUMN:
            terms[-1].exponents[columns[token - FIRST_COLUMN]] = power
        elif token < FIRST_POWER:
            unclosed.append(Factor(HEADS[token - FIRST_HEAD], power, []))
            terms[-1].factors.append(unclosed[-1])
    return whole.terms


def count_parts(terms: list[Term]) -> int:
    """Terms and factors, at every depth."""
    return sum(1 + sum(1 + count_parts(each.terms) for each in term.factors) for term in terms)

"""Small changes to one factor: a plainer exponent, or one more term inside it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from eqseek.data.dataset import Array
from eqseek.dynamics.search.prices import Prices
from eqseek.dynamics.search.terms import Factor, Term, times
from eqseek.expression.assembly import times as scaled
from eqseek.expression.assembly import total
from eqseek.expression.formula import Formula
from eqseek.selection.description_length import exponent_slots, number_cost, offsets

NUDGE = 0.1  # of an offset: the size at which a new term beside it starts


def replaced(terms: Sequence[Term], old: Factor, new: Term) -> list[Term]:
    """With a monomial and a factor in place of a factor, wherever that is."""
    return [
        Term(times(term.powers, new.powers), new.factor) if term.factor == old else term
        for term in terms
    ]


def snapped(factor: Factor) -> Iterator[Term]:
    """With a fitted exponent made whole or a half."""
    for value in sorted({factor.constants[slot] for slot in exponent_slots(factor.formula)}):
        for number in dict.fromkeys([float(round(value)), round(2 * value) / 2]):
            name, operands = factor.formula.split()
            if name == "**" and len(factor.formula) == 3 and operands[0].columns:
                yield Term(times((), ((operands[0].columns[0], 1),), number))
            elif number:
                slots = [k for k, each in enumerate(factor.constants) if each == value]
                formula = factor.formula.substitute(dict.fromkeys(slots, Formula.number(number)))
                yield Term((), Factor.of(formula, factor.cost + number_cost(number)))


def widened(factor: Factor, prices: Prices, X: Array) -> Iterator[Term]:
    """With a further column beside an offset: 1/(K + x) becomes 1/(K + a*y + x), and so on."""
    cost = factor.cost + prices.of_monomial(((-1, 1),))
    for slot in list(offsets(factor.formula))[:1]:
        value = factor.constants[slot]
        for column in prices.columns:
            power = 2 if column in factor.formula.columns else 1
            if power == 2 and "**" in factor.formula.operators:
                power = 1
            size = float(np.abs(X[:, column]).max()) ** power
            if 0 < size < math.inf:
                term = scaled(NUDGE * abs(value) / size, Term(((column, power),)).formula)
                formula = factor.formula.substitute({slot: total([Formula.constant(value), term])})
                yield Term((), Factor.of(formula, cost + power - 1))

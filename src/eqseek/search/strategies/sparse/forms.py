"""Writes a target as a sum of a pool's terms, or as a product of powers of its brackets."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import product, step, times, total
from eqseek.expression.formula import Formula
from eqseek.search.strategies.sparse.pool import Pool, Ranking
from eqseek.search.strategies.sparse.selection import WeightedTarget, select
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import fit_monomial, write_monomial

# How many guesses to make with one part, with two, and so on.
SUMS, PRODUCTS = (3, 2, 2, 1, 1), (6, 3, 2)
EXPONENTIAL_SHARE = 0.25  # how likely a term's exponential is, beside a bracket of equal rank
NEAR_ROUND = 0.12  # an exponent this close to a round number is taken to be it
NEGLIGIBLE = 1e-6  # an offset, against the target


class Guess(NamedTuple):
    is_exact: bool
    write: Callable[[], Formula]  # which is dear, and needless once another is exact


def sums(
    pool: Pool, terms: Ranking, goal: WeightedTarget, share: float, rng: np.random.Generator
) -> list[Guess]:
    """A constant plus multiples of terms. It makes this `share` of the usual guesses."""

    def write(places: Ranking) -> Formula:
        *coefficients, offset = goal.coefficients(pool.values(places))
        summands = [times(c, pool.formula(k)) for c, k in zip(coefficients, places, strict=True)]
        if abs(offset) > NEGLIGIBLE * np.median(np.abs(goal.target)):
            summands.append(Formula.constant(offset))
        return total(summands)

    table = pool.weighted(goal.weights, ("u", terms))
    table /= np.sqrt(np.einsum("kr,kr->k", table, table))[:, None] + 1e-300  # into float32's range
    choices = select(table, np.arange(1, len(terms) + 1), goal, _thinned(SUMS, share), rng)
    return [Guess(is_exact, partial(write, terms[lines])) for lines, is_exact in choices]


def products(
    pool: Pool,
    brackets: Ranking,
    terms: Ranking,
    frame: Frame,
    X: Array,
    goal: WeightedTarget,
    share: float,
    rng: np.random.Generator,
) -> list[Guess]:
    """A monomial in the frame's columns X, times powers of brackets and exponentials of terms."""

    def write(chosen: list[int]) -> Formula:
        values, is_bracket = pool.values(places[chosen]), np.array(chosen) < len(brackets)
        powers = logs.coefficients(np.where(is_bracket[:, None], np.log(np.abs(values)), values))
        factors, rest = [], goal.target
        for k, place in enumerate(places[chosen]):
            make = _power if is_bracket[k] else _exponential
            factor, line = make(pool.formula(place), values[k], powers[k])
            factors.append(factor)
            rest = rest / line
        return product([write_monomial(fit_monomial(X, rest, goal.weights), frame), *factors])

    places = np.concatenate([brackets, terms])
    ranks = 1 + np.concatenate(
        [np.arange(len(brackets)), np.arange(len(terms)) / EXPONENTIAL_SHARE]
    )
    table = pool.weighted(goal.weights, ("log(abs(u))", brackets), ("u", terms))
    logs = replace(goal, target=np.log(np.abs(goal.target)))
    choices = select(table, ranks, logs, _thinned(PRODUCTS, share), rng)
    return [Guess(is_exact, partial(write, lines)) for lines, is_exact in choices]


def _thinned(counts: tuple[int, ...], share: float) -> tuple[int, ...]:
    return tuple(math.ceil(share * count) for count in counts)


def _exponential(term: Formula, values: Array, scale: float) -> tuple[Formula, Array]:
    return step("exp(u*v)").compose(Formula.constant(scale), term), np.exp(scale * values)


def _power(bracket: Formula, values: Array, power: float) -> tuple[Formula, Array]:
    """A bracket to about this power, defined on every row; and its values."""
    if values.max() <= 0:
        bracket, values = Formula.apply("neg", bracket), -values
    near = np.rint(2 * power) / 2
    if values.min() < 0:
        near = np.rint(power) or np.sign(power)
    elif not near or abs(power - near) > NEAR_ROUND:
        return Formula.apply("**", bracket, Formula.constant(power)), values**power
    return Formula.apply("**", bracket, Formula.number(near)), values**near

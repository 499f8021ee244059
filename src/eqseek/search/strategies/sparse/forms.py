"""Writes a target as a sum of a pool's terms, or as a product of powers of its brackets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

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


def sums(
    pool: Pool, terms: Ranking, goal: WeightedTarget, rng: np.random.Generator
) -> Iterator[Formula]:
    """A constant plus multiples of terms."""
    table = pool.values(terms)
    table /= np.abs(table[:, :4]).sum(axis=1, keepdims=True) + 1e-300  # into float32's range
    for chosen in select(table, np.arange(1, len(terms) + 1), goal, SUMS, rng):
        *coefficients, offset = goal.coefficients(pool.values(terms[chosen]))
        summands = [
            times(value, pool.formula(place))
            for value, place in zip(coefficients, terms[chosen], strict=True)
        ]
        if abs(offset) > NEGLIGIBLE * np.median(np.abs(goal.target)):
            summands.append(Formula.constant(offset))
        yield total(summands)


def products(
    pool: Pool,
    brackets: Ranking,
    terms: Ranking,
    frame: Frame,
    X: Array,
    goal: WeightedTarget,
    rng: np.random.Generator,
) -> Iterator[Formula]:
    """A monomial in the frame's columns X, times powers of brackets and exponentials of terms."""
    places = np.concatenate([brackets, terms])
    ranks = 1 + np.concatenate(
        [np.arange(len(brackets)), np.arange(len(terms)) / EXPONENTIAL_SHARE]
    )
    table = np.concatenate([pool.values(brackets, "log(abs(u))"), pool.values(terms)])
    logs = replace(goal, target=np.log(np.abs(goal.target)))
    for chosen in select(table, ranks, logs, PRODUCTS, rng):
        values, is_bracket = pool.values(places[chosen]), np.array(chosen) < len(brackets)
        powers = logs.coefficients(np.where(is_bracket[:, None], np.log(np.abs(values)), values))
        factors, rest = [], goal.target
        for k, place in enumerate(places[chosen]):
            make = _power if is_bracket[k] else _exponential
            factor, line = make(pool.formula(place), values[k], powers[k])
            factors.append(factor)
            rest = rest / line
        monomial = write_monomial(fit_monomial(X, rest, goal.weights), frame)
        yield product([monomial, *factors])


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

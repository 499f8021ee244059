"""Monomials in a frame's columns: their values, their closed-form fit, and their formulas."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import product
from eqseek.expression.formula import Formula
from eqseek.trees.frame import Frame

NEAR_WHOLE = 0.02  # a fitted exponent this close to a whole number is written as it


class Monomial(NamedTuple):
    coefficient: float
    exponents: Array  # of the columns' magnitudes
    odd: int  # a bit for each column whose sign it keeps

    @staticmethod
    def whole(coefficient: float, exponents: Array) -> Monomial:
        odd = sum(int(exponent % 2) << j for j, exponent in enumerate(exponents.tolist()))
        return Monomial(coefficient, exponents, odd)


def monomial_values(exponents: Array, X: Array) -> Array:
    """One line of values for each line of whole exponents."""
    sizes, is_negative = np.exp(exponents @ np.log(np.abs(X.T) + 1e-300)), X.T < 0
    if not is_negative.any():
        return np.asarray(sizes)
    return np.asarray(np.where((exponents @ is_negative).astype(int) & 1, -sizes, sizes))


def fit_plane(columns: Array, y: Array, weights: Array | float = 1.0) -> Array:
    """The slopes, then the intercept."""
    design = np.concatenate([columns.T, np.ones((1, len(y)))]) * weights
    return np.asarray(np.linalg.lstsq(design.T, y * weights, rcond=None)[0])


def fit_monomial(X: Array, y: Array, weights: Array | None = None) -> Monomial:
    """Fit the exponents in log space, and keep the signs of the columns that best give y's."""
    usable = np.isfinite(y) & (y != 0) & X.all(axis=1)
    weights = np.ones(len(y)) if weights is None else weights
    if not usable.all():
        X, y, weights = X[usable], y[usable], weights[usable]
    solution = fit_plane(np.log(np.abs(X)), np.log(np.abs(y)), weights)
    odd, sign = _signs(X < 0, np.sign(y) * weights)
    return Monomial(math.copysign(np.exp(solution[-1]), sign), solution[:-1], odd)


def _signs(is_negative: Array, votes: Array) -> tuple[int, float]:
    """A bit for each column whose sign to keep, and a number with the coefficient's sign."""
    if not is_negative.any():
        return 0, votes.sum()
    negative = is_negative @ (1 << np.arange(is_negative.shape[1]))
    masks = np.arange(1 << is_negative.shape[1])
    masks = masks[masks & ~np.bitwise_or.reduce(negative) == 0]
    agreement = (1 - 2.0 * (np.bitwise_count(masks[:, None] & negative) & 1)) @ votes
    best = np.abs(agreement).argmax()
    return int(masks[best]), agreement[best]


def write_monomial(monomial: Monomial, frame: Frame) -> Formula:
    factors = [Formula.constant(monomial.coefficient)]
    for j, exponent in enumerate(monomial.exponents.tolist()):
        if not (exponent or monomial.odd >> j & 1):
            continue
        column, whole = Formula.variable(frame.columns[j]), round(exponent)
        size = Formula.apply("abs", column)
        factors += [Formula.apply("sign", column)] * (monomial.odd >> j & 1)
        if abs(exponent - whole) > NEAR_WHOLE:
            factors.append(Formula.apply("**", size, Formula.constant(exponent)))
        elif whole:
            factors.append(Formula.apply("**", size, Formula.number(whole)))
    return product(factors)

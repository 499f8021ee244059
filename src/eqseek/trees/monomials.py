"""Monomials in a frame's columns: their values, their closed-form fit, and their formulas."""

from __future__ import annotations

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
        return Monomial(coefficient, exponents, int(exponents % 2 @ 2 ** np.arange(len(exponents))))


def monomial_values(exponents: Array, X: Array) -> Array:
    """One line of values for each line of whole exponents."""
    signs = 1 - 2 * ((exponents @ (X.T < 0)) % 2)
    return np.asarray(signs * np.exp(exponents @ np.log(np.abs(X.T) + 1e-300)))


def fit_plane(columns: Array, y: Array, weights: Array | float = 1.0) -> Array:
    """The slopes, then the intercept."""
    design = np.vstack([columns.T, np.ones(len(y))]) * weights
    return np.asarray(np.linalg.lstsq(design.T, y * weights, rcond=None)[0])


def fit_monomial(X: Array, y: Array, weights: Array | None = None) -> Monomial:
    """Fit the exponents in log space, and keep the signs of the columns that best give y's."""
    usable = np.isfinite(y) & (y != 0) & X.all(axis=1)
    X, y, weights = X[usable], y[usable], (np.ones(len(y)) if weights is None else weights)[usable]
    negative = (X < 0) @ (1 << np.arange(X.shape[1]))
    masks = np.arange(1 << X.shape[1])
    masks = masks[masks & ~np.bitwise_or.reduce(negative) == 0]
    signs = 1 - 2.0 * (np.bitwise_count(masks[:, None] & negative) & 1)
    agreement = signs @ (np.sign(y) * weights)
    best = np.abs(agreement).argmax()
    solution = fit_plane(np.log(np.abs(X)), np.log(np.abs(y)), weights)
    coefficient = np.copysign(np.exp(solution[-1]), agreement[best])
    return Monomial(float(coefficient), solution[:-1], int(masks[best]))


def write_monomial(monomial: Monomial, frame: Frame) -> Formula:
    factors = [Formula.constant(monomial.coefficient)]
    for j, exponent in enumerate(monomial.exponents.tolist()):
        column, whole = Formula.variable(frame.columns[j]), round(exponent)
        size = Formula.apply("abs", column)
        factors += [Formula.apply("sign", column)] * (monomial.odd >> j & 1)
        if abs(exponent - whole) > NEAR_WHOLE:
            factors.append(Formula.apply("**", size, Formula.constant(exponent)))
        elif whole:
            factors.append(Formula.apply("**", size, Formula.number(whole)))
    return product(factors)

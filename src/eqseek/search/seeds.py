"""The trees that every episode starts from, each solved in closed form."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.scoring.dataset import Array
from eqseek.search.frame import Frame
from eqseek.search.tree import TERM, WIDTH, make_trees


class Monomial(NamedTuple):
    coefficient: float
    exponents: Array  # of the columns' magnitudes
    odd: int  # a bit for each column whose sign it keeps

    def write(self, frame: Frame) -> Formula:
        factors = [Formula.constant(self.coefficient)]
        for j, exponent in enumerate(self.exponents):
            column = Formula.variable(frame.columns[j])
            size = Formula.apply("abs", column)
            factors += [Formula.apply("sign", column)] * (self.odd >> j & 1)
            if abs(exponent - round(exponent)) > 0.02:
                factors.append(Formula.apply("**", size, Formula.constant(exponent)))
            elif round(exponent):
                factors.append(Formula.apply("**", size, Formula.number(round(exponent))))
        return reduce(lambda left, right: Formula.apply("*", left, right), factors)


def make_seeds(values: Array, y: Array, signed: int) -> Array:
    """A plane, a constant and the best monomial. `values` and y are in a frame's units."""
    trees, width = make_trees(3), values.shape[1]
    trees["op"][:, 1:] = TERM
    _set_plane(trees[0], values, y, signed)
    trees["end"][1:, 0] = 2
    trees["value"][1, 1] = np.median(y) or 1.0
    term = trees[2, 1]
    term["value"], term["exponents"][:width], term["odd"] = fit_monomial(values, y)
    term["free"] = (1 << width) - 1
    return trees


def _regress(columns: Array, y: Array, weights: Array | float = 1.0) -> Array:
    """The slopes, then the intercept."""
    design = np.vstack([columns.T, np.ones(len(y))]) * weights
    return np.asarray(np.linalg.lstsq(design.T, y * weights, rcond=None)[0])


def _set_plane(tree: Array, values: Array, y: Array, signed: int) -> None:
    width = values.shape[1]
    tree["end"][0] = width + 2
    tree["value"][1 : width + 2] = _regress(values, y)
    tree["exponents"][1 : width + 1] = np.eye(WIDTH)[:width]
    tree["odd"][1 : width + 1] = signed & 1 << np.arange(width)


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
    solution = _regress(np.log(np.abs(X)), np.log(np.abs(y)), weights)
    coefficient = np.copysign(np.exp(solution[-1]), agreement[best])
    return Monomial(float(coefficient), solution[:-1], int(masks[best]))

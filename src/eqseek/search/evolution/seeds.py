"""The plain forms that episodes start from, each solved in closed form."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import times, total
from eqseek.expression.formula import Formula
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import Monomial, fit_monomial, fit_plane, write_monomial
from eqseek.trees.tree import TERM, WIDTH, make_trees


def make_seeds(values: Array, y: Array, signed: int) -> Array:
    """A plane, a constant and the best monomial. `values` and y are in a frame's units."""
    trees, width = make_trees(3), values.shape[1]
    trees["op"][:, 1:], trees["end"][:, 0] = TERM, (width + 2, 2, 2)
    plane, constant, monomial = trees[0], trees[1, 1], trees[2, 1]
    plane["value"][1 : width + 2] = fit_plane(values, y)
    plane["exponents"][1 : width + 1] = np.eye(WIDTH)[:width]
    plane["odd"][1 : width + 1] = signed & 1 << np.arange(width)
    constant["value"] = np.median(y) or 1.0
    monomial["value"], monomial["exponents"][:width], monomial["odd"] = fit_monomial(values, y)
    monomial["free"] = (1 << width) - 1
    return trees


def fit_growth(data: Dataset, frame: Frame) -> Formula:
    """The best exponential of a plane, which high powers of a narrow column would only mimic."""
    usable = data.y != 0
    X = data.X[usable][:, frame.columns] - frame.shifts
    *slopes, offset = fit_plane(X / frame.units, np.log(np.abs(data.y[usable])))
    terms, vectors = [times(offset)], (slopes, frame.columns, frame.shifts, frame.units)
    for slope, place, shift, unit in zip(*vectors, strict=True):
        column = Formula.variable(place)
        counted = Formula.apply("-", column, Formula.number(shift)) if shift else column
        terms.append(times(slope / unit, counted))
    return times(np.copysign(1, np.median(data.y)), Formula.apply("exp", total(terms)))


def fit_logarithm(data: Dataset, frame: Frame) -> Formula:
    """The best logarithm of a monomial, whose coefficient may be decades from any random start."""
    X = np.abs(data.X[:, frame.columns]) + 1e-300
    *slopes, offset = fit_plane(np.log(X), data.y)
    scale = max(slopes, key=abs) or 1.0
    inner = Monomial(float(np.exp(np.clip(offset / scale, -200, 200))), np.divide(slopes, scale), 0)
    return times(scale, Formula.apply("log", write_monomial(inner, frame)))

"""The trees that every episode starts from, each solved in closed form."""

from __future__ import annotations

import numpy as np

from eqseek.scoring.dataset import Array
from eqseek.search.monomials import fit_monomial, fit_plane
from eqseek.search.tree import TERM, WIDTH, make_trees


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

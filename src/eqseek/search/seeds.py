"""The trees that an episode starts from, each solved in closed form."""

from __future__ import annotations

import numpy as np

from eqseek.scoring.dataset import Array
from eqseek.search.tree import TERM, WIDTH, make_trees


def make_seeds(features: Array, y: Array, signed: int) -> Array:
    """A plane, a constant and the best monomial. `features` are a frame's, and y is in its unit."""
    values, logs = np.hsplit(features, 2)
    trees = make_trees(3)
    trees["op"][:, 1:] = TERM
    _set_plane(trees[0], values, y, signed)
    trees["end"][1:, 0] = 2
    trees["value"][1, 1] = np.median(y) or 1.0
    _set_monomial(trees[2, 1], values, logs, y, signed)
    return trees


def _regress(columns: Array, y: Array) -> Array:
    """The slopes, then the intercept."""
    design = np.column_stack([columns, np.ones(len(y))])
    return np.asarray(np.linalg.lstsq(design, y, rcond=None)[0])


def _set_plane(tree: Array, values: Array, y: Array, signed: int) -> None:
    width = values.shape[1]
    tree["end"][0] = width + 2
    tree["value"][1 : width + 2] = _regress(values, y)
    tree["exponents"][1 : width + 1] = np.eye(WIDTH)[:width]
    tree["odd"][1 : width + 1] = signed & 1 << np.arange(width)


def _set_monomial(term: Array, values: Array, logs: Array, y: Array, signed: int) -> None:
    """Fit the exponents in log space, and keep the signs of the columns that best give y's."""
    width = values.shape[1]
    masks = np.arange(1 << width)
    masks = masks[masks & ~signed == 0]
    negative = (values < 0) @ (1 << np.arange(width))
    agreement = (1 - 2.0 * (np.bitwise_count(masks[:, None] & negative) & 1)) @ np.sign(y)
    best = np.abs(agreement).argmax()
    usable = (y != 0) & values.all(axis=1)
    solution = _regress(logs[usable], np.log(np.abs(y[usable])))
    term["value"] = np.copysign(np.exp(solution[-1]), agreement[best])
    term["odd"], term["free"] = masks[best], (1 << width) - 1
    term["exponents"][:width] = solution[:-1]

"""The terms that a sum may gain. None has a pole in the data's range, or grows past a square."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import step, times
from eqseek.expression.formula import Formula

WIDEST_LOGARITHM = 1000.0  # a column's largest value over its least; beyond it, zero is too near
SAMPLED_ROWS = 256
BENDS = ("abs", "min", "max", "tanh", "tanh")
OBLIQUE = 0.3  # the share of them that turn across two columns


def on_scale(scale: str, data: Dataset, column: int) -> Formula:
    """The column itself, where the scale does not suit it."""
    low, high = data.lowest[column], data.highest[column]
    suits = 0 < high < WIDEST_LOGARITHM * low if scale == "log(u)" else low >= 0
    is_varied = len(np.unique(data.X[:SAMPLED_ROWS, column])) > 2
    return step(scale if suits and is_varied else "u").compose(Formula.variable(column))


class Bends:
    """Random functions of one of some columns, or of two, that each turn at a random row."""

    def __init__(self, data: Dataset, columns: Sequence[int]) -> None:
        self._X, self._columns = data.X[:SAMPLED_ROWS], columns
        spreads = self._X.std(axis=0)
        self._spreads = np.where(spreads > 0, spreads, 1).tolist()

    def draw(self, rng: np.random.Generator) -> Formula:
        picks, spreads = rng.random(5).tolist(), self._spreads
        first, second = (self._columns[int(k * len(self._columns))] for k in picks[:2])
        row = self._X[int(picks[2] * len(self._X))]
        u, centre = Formula.variable(first), float(row[first])
        if first != second and picks[3] < OBLIQUE:
            ratio = rng.normal() * spreads[first] / spreads[second]
            u = Formula.apply("+", u, times(ratio, Formula.variable(second)))
            centre += ratio * float(row[second])
        name = BENDS[int(picks[4] * len(BENDS))]
        if name in ("min", "max"):
            return Formula.apply(name, u, times(centre))
        if name == "tanh":
            rate = rng.lognormal(0.4, 0.5) / spreads[first]
            u, centre = times(rate, u), rate * centre
        return Formula.apply(name, Formula.apply("-", u, times(centre)))

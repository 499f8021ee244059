"""Segmented regression along one column, by dynamic programming over the gaps between rows.

Each kind of piece is a straight line on linear or logarithmic axes, so running sums give its fit
to every stretch of rows at once.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.model.breaks import LEAST_ROWS, between, gaps

# For each kind, whether it takes the logarithm of the column, and of the target.
AXES = {
    "level": (False, False),
    "line": (False, False),
    "logarithm": (True, False),
    "exponential": (False, True),
    "power": (True, True),
}
KINDS = tuple(AXES)
MOST_GAPS = 48  # that are tried; a fit then moves each break to the best place nearby
SLOPE_COST, BEND_COST = 4.0, 2.0  # rough nats of a slope, and of a logarithmic axis
_COSTS = np.array([SLOPE_COST * (k != "level") + BEND_COST * any(AXES[k]) for k in KINDS])


class Piece(NamedTuple):
    """One regime, from its first point to its last."""

    kind: str
    x: tuple[float, float]
    y: tuple[float, float]


class SegmentFits:
    """Every kind's fit to every stretch between two cuts. Arrays go by kind, first and last cut."""

    def __init__(self, x: Array, y: Array, weights: Array) -> None:
        order = np.argsort(x)
        x, y, weights = x[order], y[order], weights[order]
        self.cuts = np.array([0, *thinned(gaps(x), MOST_GAPS), len(x)])
        inner = (between(x[k - 1], x[k]) for k in self.cuts[1:-1].tolist())
        self.places = np.array([x[0], *inner, x[-1]])
        fits = [self._fit(kind, x, y, weights) for kind in KINDS]
        squares, self._firsts, self._lasts = (np.array(each) for each in zip(*fits, strict=True))
        least = np.where(np.array(KINDS) == "level", LEAST_ROWS, LEAST_ROWS + 1)[:, None, None]
        is_usable = (self.cuts - self.cuts[:, None] >= least) & np.isfinite(squares + self._firsts)
        floor = 1e-12 * np.sum((weights * (y - y.mean())) ** 2)  # the sums' rounding
        self.squares = np.where(is_usable, np.maximum(squares, floor), np.inf)

    def _fit(self, kind: str, x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
        """The sum of squares, and the fitted values at both ends."""
        (logs_x, logs_y), sign = AXES[kind], np.copysign(1, np.median(y))
        u, ends = (np.log(each) if logs_x else each for each in (x, self.places))
        v = np.log(sign * y) if logs_y else y
        # A row that these axes cannot show counts as if the piece gave zero there.
        lost = np.where(np.isfinite(v), 0, (weights * y) ** 2)
        w = np.where(np.isfinite(u + v), weights * y if logs_y else weights, 0) ** 2
        is_undefined = ~np.isfinite(u)
        u, v = (np.where(w > 0, each, 0) for each in (u, v))
        u0, v0 = w @ u / w.sum(), w @ v / w.sum()
        u, v = u - u0, v - v0
        terms = [w, w * u, w * v, w * u * u, w * u * v, w * v * v, lost, is_undefined]
        sums = np.pad(np.cumsum(terms, axis=1), [(0, 0), (1, 0)])[:, self.cuts]
        n, su, sv, uu, uv, vv, lost, undefined = sums[:, None, :] - sums[:, :, None]
        uu, uv, vv = uu - su * su / n, uv - su * sv / n, vv - sv * sv / n
        slopes = np.zeros_like(n) if kind == "level" else uv / uu
        first, last = (v0 + sv / n + slopes * (at - u0 - su / n) for at in (ends[:, None], ends))
        if logs_y:
            first, last = sign * np.exp(first), sign * np.exp(last)
        return np.where(undefined > 0, np.inf, vv - slopes * uv + lost), first, last

    def pieces(self, kinds: Sequence[int], cuts: Sequence[int]) -> tuple[Piece, ...]:
        """`cuts` are the inner ones."""
        ends = [0, *cuts, len(self.cuts) - 1]
        return tuple(
            Piece(
                KINDS[k],
                (float(self.places[i]), float(self.places[j])),
                (float(self._firsts[k, i, j]), float(self._lasts[k, i, j])),
            )
            for k, i, j in zip(kinds, ends, ends[1:], strict=False)
        )

    @property
    def pairs(self) -> Array:
        """The rough description length of two pieces, by their kinds and the cut between them."""
        squares = self.squares[:, None, 0, :] + self.squares[None, :, :, -1]
        return np.asarray(
            self.cuts[-1] / 2 * np.log(squares) + (_COSTS + _COSTS[:, None])[..., None]
        )

    def best(self, count: int, kinds: Sequence[str]) -> tuple[Piece, ...]:
        """The best so many pieces of these kinds, if there are rows enough."""
        squares = np.where(np.isin(KINDS, kinds)[:, None, None], self.squares, np.inf)
        variance = _shortest_path(squares.min(axis=0), count)[0] / self.cuts[-1]
        if not 0 < variance < math.inf:
            return ()
        lengths = squares / (2 * variance) + _COSTS[:, None, None]
        cuts = _shortest_path(lengths.min(axis=0), count)[1]
        return self.pieces(lengths.argmin(axis=0)[cuts[:-1], cuts[1:]], cuts[1:-1])


def thinned(values: Array, count: int) -> Array:
    """At most so many, evenly spread, with the first and the last."""
    places = np.linspace(0, len(values) - 1, min(count, len(values)))
    return np.asarray(values[places.round().astype(int)])


def _shortest_path(costs: Array, steps: int) -> tuple[float, list[int]]:
    """From the first cut to the last in so many steps: the least cost, and the cuts on the way."""
    totals, choices = costs[0], []
    for _ in range(steps - 1):
        options = totals[:, None] + costs
        totals = options.min(axis=0)
        choices.append(options.argmin(axis=0))
    path = [len(costs) - 1]
    for choice in reversed(choices):
        path.append(int(choice[path[-1]]))
    return float(totals[-1]), [0, *reversed(path)]

"""Designs an experiment that tells rival forms apart.

Two forms are separated by the Mahalanobis distance between their predictions, under the noise
and the doubt in each one's constants. So a difference that a refit would absorb counts for little.
Points are added one at a time, each to lower most the Bhattacharyya bound on choosing wrongly;
once a pair is separated, further points therefore turn to the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import upper
from eqseek.result.bands import deviations, known, responses
from eqseek.result.record import Member

APART = 0.03  # of a range: the least distance between two points, while any such point is left


class Forecast(NamedTuple):
    """What one form says of each candidate point."""

    values: Array
    moves: Array  # a line for each point, and a column for each independent error in the constants
    noise: Array

    @staticmethod
    def of(member: Member, X: Array, group: int, sigma: float | None) -> Forecast:
        model, groups, root = member.model, np.full(len(X), group), known(member.uncertainty).root
        own = model.indices[group if model.local else 0]
        narrow = np.zeros((len(root), min(len(own), root.shape[1])))  # other groups play no part
        narrow[own] = upper(root[own].T).T
        values, bars = model.values(X, groups), None if sigma is None else np.full(len(X), sigma)
        return Forecast(
            values, responses(member, X, groups, narrow), deviations(member, values, bars)
        )


class Design(NamedTuple):
    points: list[int]  # places among the candidates, from the most useful
    separations: list[float]  # of each later form from the first, in standard deviations
    risk: float  # the logarithm of the bound


@dataclass
class _Pair:
    """Two forms' difference at each candidate, given the points so far: a Kalman filter."""

    gaps: Array
    moves: Array
    distance: float = 0.0  # squared

    @staticmethod
    def of(first: Forecast, second: Forecast) -> _Pair:
        """In units of the noise. Where either has no value, it says nothing."""
        unit = np.minimum(first.noise, second.noise)
        gaps = (first.values - second.values) / unit
        moves = np.hstack([first.moves, second.moves]) / unit[:, None]
        is_usable = np.isfinite(gaps**2 + np.sum(moves**2, axis=1))
        moves = np.where(is_usable[:, None], moves, 0)
        return _Pair(np.where(is_usable, gaps, 0), moves)

    @property
    def gains(self) -> Array:
        return np.asarray(self.gaps**2 / (1 + np.sum(self.moves**2, axis=1)))

    def measure(self, point: int) -> None:
        own = self.moves[point]
        variance, shared = 1 + own @ own, self.moves @ own
        self.distance += float(self.gaps[point] ** 2 / variance)
        self.gaps = self.gaps - shared * self.gaps[point] / variance
        self.moves = self.moves - np.outer(shared, own) / (variance + np.sqrt(variance))


@np.errstate(all="ignore")
def choose_points(
    forecasts: Sequence[Forecast], log_weights: Sequence[float], places: Array, count: int
) -> Design:
    """`places` has a line for each candidate, with each input scaled to run from 0 to 1."""
    couples = list(combinations(range(len(forecasts)), 2))
    pairs = [_Pair.of(forecasts[i], forecasts[j]) for i, j in couples]
    priors = np.array([(log_weights[i] + log_weights[j]) / 2 for i, j in couples])[:, None]
    is_defined, points, risk = np.isfinite(forecasts[0].values), list[int](), np.inf
    is_free = is_defined.copy()
    for _ in range(count if is_defined.any() else 0):
        distances = np.array([pair.distance + pair.gains for pair in pairs])
        risks = np.logaddexp.reduce(priors - distances / 8, axis=0)
        point = int(np.where(is_free if is_free.any() else is_defined, risks, np.inf).argmin())
        for pair in pairs:
            pair.measure(point)
        is_free &= np.abs(places - places[point]).max(axis=1) >= APART
        points, risk = [*points, point], float(risks[point])
    return Design(points, [pair.distance**0.5 for pair in pairs[: len(forecasts) - 1]], risk)

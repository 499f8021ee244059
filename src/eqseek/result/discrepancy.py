"""Model discrepancy: a smooth function by which the truth may differ from the pick's form.

It is a series of Legendre polynomials in each input. This holds the posterior of their
coefficients, which `diagnostics.discrepancy` finds from the residuals.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from eqseek.data.dataset import Array

Lines = tuple[tuple[float, ...], ...]


class Span(NamedTuple):
    column: int
    low: float
    high: float


@dataclass(frozen=True)
class Series:
    """A constant, and then each degree in each input; all times hypot(floor, share * value)."""

    spans: tuple[Span, ...]
    degree: int
    floor: float
    share: float

    @property
    def size(self) -> int:
        return 1 + self.degree * len(self.spans)

    def terms(self, X: Array, values: Array) -> Array:
        """A line for each row. Beyond its span a polynomial goes on along its tangent."""
        columns, low, high = np.array(self.spans).reshape(-1, 3).T
        place = (2 * X[:, columns.astype(int)] - low - high) / (high - low)
        nearest, degrees = np.clip(place, -1, 1), np.arange(1, self.degree + 1)
        signs = np.where((place < 0)[..., None] & (degrees % 2 == 0), -1, 1)
        slopes = signs * (degrees * (degrees + 1) / 2)  # at the ends
        terms = legendre.legvander(nearest, self.degree)[..., 1:]
        terms = (terms + slopes * (place - nearest)[..., None]).reshape(len(X), self.size - 1)
        scales = np.hypot(self.floor, self.share * values)
        return np.asarray(np.column_stack([np.ones(len(X)), terms]) * scales[:, None])


@dataclass(frozen=True)
class Discrepancy:
    probability: float  # that there is one at all
    series: Series
    mean: tuple[float, ...]  # of the coefficients
    root: Lines  # the upper triangle of R, by lines; their covariance is RᵀR
    absorbed: Lines  # for each of the pick's parameters, the change that best mimics each term

    def suits(self, columns: int, parameters: int) -> bool:
        """Whether its parts agree with one another, and with a pick that has so many of each."""
        size, spans = len(self.mean), self.series.spans
        return (
            0 <= self.probability <= 1
            and self.series.degree > 0
            and self.series.size == size
            and all(0 <= column < columns and low < high for column, low, high in spans)
            and list(map(len, self.root)) == list(range(size, 0, -1))
            and list(map(len, self.absorbed)) == [size] * parameters
        )

    def moments(self, X: Array, values: Array, mimicked: Array) -> tuple[Array, Array]:
        """Its mean and its standard deviation on each row, less the terms that are `mimicked`."""
        terms = self.series.terms(X, values) - mimicked
        root = np.array([(0.0,) * k + line for k, line in enumerate(self.root)])
        return terms @ self.mean, np.linalg.norm(terms @ root.T, axis=1)

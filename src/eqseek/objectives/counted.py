"""What counts with an exposure and successes in some trials share.

A row's *size* is its exposure or its trials. The target is the count over that, so the formula is a
rate or a proportion. The *dispersion* is the variance that rows have beyond that of counting.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.binned_test import binned_p_value
from eqseek.objectives.objective import UNDEFINED, Objective, Scatter, Working, chi_square_tail
from eqseek.objectives.poisson import FIRST_RATE, LEAST_RATE, RATE_FALL

DISPERSION_COST = 2.0  # nats, for there being any
LEAST_VARIANCE = 4.0  # of a count that Pearson's test can read by itself, by Cochran's rule
STEPS = 20


@dataclass(frozen=True)
class Counted(Objective):
    size: Any = field(default=1.0, compare=False)  # of a new row, or of each
    dispersion: float | None = None  # if it is not to be estimated from each formula's residuals

    role: ClassVar[str]  # of the sizes, in `Dataset.per_row`
    highest: ClassVar[float] = math.inf
    statistic, is_centred = "deviance", False  # as the deviance residuals of small counts are not
    is_known, is_least_squares, is_reweighted, is_continuous = True, False, True, False
    is_counted = True

    @abstractmethod
    def clipped(self, values: Array, sizes: Any, least: float = LEAST_RATE) -> Array:
        """With at least so many counts expected, of each outcome."""

    @staticmethod
    @abstractmethod
    def variances(values: Array, sizes: Any) -> tuple[Array, Array]:
        """The target's from counting, and that which a dispersion of one would add."""

    @abstractmethod
    def deviances(self, y: Array, values: Array, sizes: Any, dispersion: float) -> Array:
        """Each row's, for values that are within range."""

    @abstractmethod
    def nll(self, data: Dataset, values: Array, dispersion: float) -> float:
        """Likewise, and in full."""

    def sizes(self, data: Dataset) -> Any:
        return data.per_row.get(self.role, 1.0)

    def as_fitted(self, floor: float, share: float) -> Self:
        return replace(self, size=1 / (floor or 1), dispersion=share**2)

    def within(self, low: Array, high: Array) -> tuple[Array, Array]:
        return np.clip(low, 0, self.highest), np.clip(high, 0, self.highest)

    def estimate(self, data: Dataset, values: Array, parameters: int) -> float:
        """The dispersion that brings Pearson's chi-square to its expected value."""
        own, added = self.variances(values, self.sizes(data))
        misses, spare = data.shares * (values - data.y) ** 2, max(data.count - parameters, 1)
        dispersion = 0.0
        for _ in range(STEPS):  # Newton's method on the reciprocal, which is nearly linear
            terms = misses / (total := own + dispersion * added)
            squares, slope = float(terms.sum()), float(terms @ (added / total))
            if not (1.001 * spare < squares < math.inf and slope > 0):
                break
            dispersion += squares * (squares / spare - 1) / slope
        return dispersion

    def dispersion_at(self, data: Dataset, values: Array, parameters: int = 0) -> float:
        if self.dispersion is not None or not self.has_nuisance:
            return self.dispersion or 0.0
        return self.estimate(data, self.clipped(values, self.sizes(data)), parameters)

    def _variance(self, data: Dataset, values: Array, parameters: int, least: float) -> Array:
        own, added = self.variances(self.clipped(values, self.sizes(data), least), self.sizes(data))
        return np.asarray(own + self.dispersion_at(data, values, parameters) * added)

    def deviations(self, data: Dataset, values: Array) -> Array:
        return np.asarray(np.sqrt(self._variance(data, values, 0, LEAST_RATE)))

    def residuals(self, data: Dataset, values: Array) -> Array:
        squares = sum(self._squares(data, values, self.dispersion_at(data, values)))
        return np.asarray(np.sign(values - data.y) * np.sqrt(squares))

    def _squares(self, data: Dataset, values: Array, dispersion: float) -> tuple[Array, Array]:
        """The deviances; and what values that are out of range cost besides."""
        within = self.clipped(values, sizes := self.sizes(data))
        deviances = np.maximum(self.deviances(data.y, within, sizes, dispersion), 0)
        return deviances, ((values - within) * sizes) ** 2 / LEAST_RATE

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        if not np.isfinite(values).all():
            return UNDEFINED
        dispersion = self.dispersion_at(data, values, parameters)
        own, beyond = (
            float(data.shares @ each) for each in self._squares(data, values, dispersion)
        )
        if dispersion:
            nll = self.nll(data, self.clipped(values, self.sizes(data)), dispersion)
            nll -= data.count * math.log(math.tau) / 2
        else:
            nll = self.footing(data)[0] + own / 2
        if not nll + beyond < math.inf:
            return UNDEFINED
        cost = DISPERSION_COST * self.has_nuisance
        return Scatter(nll + beyond / 2, own + beyond, 1.0, 1.0, 1.0, cost, (dispersion,))

    def _saturated(self, data: Dataset, deviations: Array) -> float:
        perfect = self.nll(data, self.clipped(data.y, self.sizes(data)), 0.0)
        return perfect - data.count * math.log(math.tau) / 2

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        least = FIRST_RATE if values is None else max(FIRST_RATE * RATE_FALL**turn, LEAST_RATE)
        # The counts' own variances would favour the lowest, so a first guess meets them halfway.
        values = (data.y + self.baseline(data)) / 2 if values is None else values
        variance = self._variance(data, values, parameters, least)
        return Working(data.y, np.sqrt(data.shares / variance))

    def linearised(self, data: Dataset, values: Array) -> Dataset:
        return replace(data, sigma=np.sqrt(data.shares) / self.working(data, values, 0, 1).weights)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        sigma = np.sqrt(data.shares) / self.working(data, values, parameters, 0).weights
        return replace(data, sigma=sigma, noise="weighted", per_row={})

    def baseline(self, data: Dataset) -> float:
        return float(np.average(data.y, weights=data.shares * self.sizes(data)))

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float:
        """Of a pattern; or, with no dispersion to take it up, of too much scatter as well."""
        sizes = self.sizes(data)
        misses = (data.y - values) * sizes
        variances = self._variance(data, values, parameters, LEAST_RATE) * sizes**2
        pattern = binned_p_value(data, values, misses, variances)
        if self.has_nuisance:
            return pattern
        shares = data.shares * (variances >= LEAST_VARIANCE)
        freedom = shares.sum() * (1 - parameters / data.count)
        scattered = chi_square_tail(float(shares @ (misses**2 / variances)), freedom)
        return min(2 * min(pattern, scattered), 1.0)

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        """The reciprocal of a typical row's size, and the root of the dispersion."""
        typical = float(np.quantile(self.sizes(data), 0.5, method="lower"))
        return 1 / typical, math.sqrt(scatter.nuisance[0])

    @classmethod
    def deviation(cls, values: Array, floor: float, share: float) -> Array:
        sizes = 1 / (floor or 1)
        own, added = cls.variances(cls().clipped(values, sizes), sizes)
        return np.asarray(np.sqrt(own + share**2 * added))

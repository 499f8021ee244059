"""Counts. Residuals are deviance residuals, and overdispersion raises the level above one."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.objective import Objective, Working, chi_square_tail

LEAST_RATE = 1e-9
# Weights trust no rate below a floor, which falls by this much each turn, to let rates reach zero.
FIRST_RATE, RATE_FALL = 0.5, 0.2
LARGE_RATE, COUNTS = 20.0, 80  # below this rate, the deviance's moments are summed over counts


@dataclass(frozen=True)
class Poisson(Objective):
    kind, description, statistic = "poisson", "Poisson counts", "chi-square (the Poisson deviance)"
    reason = "{} scatters as counts do, so it was fitted under Poisson noise"
    is_known, is_least_squares, is_reweighted, is_continuous = True, False, True, False
    is_counted = True

    def deviations(self, data: Dataset, values: Array) -> Array:
        return self.deviation(values, 0, 0)

    def residuals(self, data: Dataset, values: Array) -> Array:
        return deviance_residuals(values, data.y)

    def _saturated(self, data: Dataset, deviations: Array) -> float:
        from scipy.special import gammaln, xlogy

        y = data.y
        return float(data.shares @ (y + gammaln(y + 1) - xlogy(y, y) - math.log(math.tau) / 2))

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        floor = FIRST_RATE * RATE_FALL**turn
        rates = data.y + 1 if values is None else np.maximum(values, floor)
        return Working(data.y, np.sqrt(data.shares) / self.deviations(data, rates))

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        """The counts' own roots would favour low ones, but a poor fit's would hide the signal."""
        rates = data.y + 1
        if values is not None:
            trust = 1 / self.scatter(data, values, parameters).level ** 2
            rates = np.abs(values) ** trust * rates ** (1 - trust)
        return replace(data, sigma=np.sqrt(np.maximum(rates, FIRST_RATE)), noise="auto")

    def baseline(self, data: Dataset) -> float:
        return float(np.average(data.y, weights=data.shares))

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float:
        """The deviance of small counts is not chi-square, so one is scaled to its moments."""
        mean, variance = (
            float(np.average(line, weights=data.shares)) for line in _moments(np.abs(values))
        )
        scale = variance / (2 * mean)
        return chi_square_tail(squares / scale, (count - parameters) * mean / scale)

    @staticmethod
    def deviation(values: Array, floor: float, share: float) -> Array:
        return np.asarray(np.sqrt(np.maximum(values, LEAST_RATE)))

    @staticmethod
    def quantile(
        values: Array, errors: Array, deviations: Array, share: float, reach: float
    ) -> Array:
        """Counts about an uncertain rate are negative binomial."""
        from scipy.stats import nbinom

        rates = np.maximum(values, LEAST_RATE)
        shape = rates / np.maximum(errors**2 / rates, 1e-6)
        return np.asarray(nbinom.ppf(share, shape, shape / (shape + rates)))


def deviance_residuals(rates: Array, counts: Array) -> Array:
    """Their squares add up to twice the log-likelihood ratio. A negative rate only costs more."""
    positive = np.maximum(rates, LEAST_RATE)
    ratios = np.log(np.where(counts > 0, counts, 1) / positive)
    squares = 2 * (positive - counts + counts * ratios) + np.minimum(rates, 0) ** 2 / LEAST_RATE
    return np.asarray(np.sign(rates - counts) * np.sqrt(np.maximum(squares, 0)))


def _moments(rates: Array) -> tuple[Array, Array]:
    """The mean and the variance of each row's deviance.

    An error in the mean adds up over the rows faster than their scatter does, so large rates take
    the series in 1/rate, not its limit.
    """
    (grid, means, variances), u = _summed_moments(), 1 / np.maximum(rates, LARGE_RATE)
    mean = 1 + u / 6 + u**2 / 6 + 19 / 60 * u**3
    variance = 2 + 2 / 3 * u + 4 / 3 * u**2
    return (
        np.where(rates < LARGE_RATE, np.interp(rates, grid, means), mean),
        np.where(rates < LARGE_RATE, np.interp(rates, grid, variances), variance),
    )


@cache
def _summed_moments() -> tuple[Array, Array, Array]:
    """A grid of small rates, and the deviance's mean and variance at each."""
    grid, counts = np.geomspace(LEAST_RATE, LARGE_RATE, 2000)[:, None], np.arange(COUNTS)
    chances = np.exp(counts * np.log(grid) - grid - np.cumsum(np.log(np.maximum(counts, 1))))
    deviances = deviance_residuals(grid, counts) ** 2
    mean = np.sum(chances * deviances, axis=1)
    variance = np.sum(chances * deviances**2, axis=1) - mean**2
    return grid[:, 0], mean, variance

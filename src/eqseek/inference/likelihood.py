"""How much each row counts, and how well a curve fits, under a noise model and a loss."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.uncertainty import chi_square_tail
from eqseek.objectives.objective import Objective
from eqseek.objectives.poisson import LEAST_RATE
from eqseek.refit.reporting import LEAST_DEVIATION

# Residuals at which a robust loss bends. Each keeps 95% of the precision under Gaussian noise.
BENDS = {"huber": 1.345, "cauchy": 2.385}
CAUCHY_WIDTH = 0.612  # of the Cauchy distribution that best fits a standard normal one
FLOAT_LEVEL = 2e-15  # of the largest value: no noise is finer
WILD = 5.0  # deviations; a robust fit's verdict passes over rows that are further off
LARGE_RATE, COUNTS = 20.0, 80  # below this rate, the deviance's moments are summed over counts


class Scatter(NamedTuple):
    residuals: Array  # in deviations at a level of one
    chi_square: float
    level: float  # as estimated; never below one if it was given
    error_level: float  # what the constants' errors are multiplied by
    nll: float


class Likelihood:
    def __init__(self, data: Dataset, noise: Objective, loss: str) -> None:
        self.data, self.noise, self.loss = data, noise, loss
        self.is_known = noise.kind in ("stated", "poisson")
        self.is_fixed = loss == "squares" and noise.kind not in ("relative", "poisson")
        # Weights of less than one a row on average are not repeats, only shares.
        self.counts = data.repeats / min(data.repeats.mean(), 1)
        self._own = noise.deviations(data, data.y + (noise.kind == "poisson"))
        self.least_level = FLOAT_LEVEL * float(np.abs(data.y / self._own).max() or 1)
        self.first_weights = np.sqrt(self.counts) / self._own

    def deviations(self, values: Array, least_rate: float = LEAST_RATE) -> Array:
        if self.noise.kind == "poisson":
            return self.noise.deviations(self.data, np.maximum(values, least_rate))
        return np.maximum(self.noise.deviations(self.data, values), LEAST_DEVIATION * self._own)

    def weights(self, values: Array, parameters: int, least_rate: float = LEAST_RATE) -> Array:
        """Least squares under these steps towards the likelihood's maximum."""
        deviations = self.deviations(values, least_rate)
        trust: Array | float = 1.0
        if self.loss != "squares":
            residuals = self._residuals(values)
            trust = self._trust(residuals / self._robust_level(residuals, parameters))[0]
        return np.asarray(np.sqrt(self.counts * trust) / deviations)

    def freedom(self, parameters: int) -> float:
        return float(self.counts.sum() - parameters)

    def scatter(self, values: Array, parameters: int) -> Scatter:
        data, residuals = self.data, self._residuals(values)
        chi_square, spare = float(self.counts @ residuals**2), self.freedom(parameters)
        if self.loss == "squares":
            level = self._bounded(math.sqrt(chi_square / max(spare, 1)))
            error_level = 1.0 if self.is_known else level if spare > 0 else math.inf
            misses = (residuals / level) ** 2 / 2
        else:
            level = self._robust_level(residuals, parameters)
            error_level = level * self._sandwich(residuals / level, spare)
            misses = np.log1p((residuals / (CAUCHY_WIDTH * level)) ** 2)
        spreads = level * (1 if self.noise.kind == "poisson" else self.deviations(values))
        nll = float(data.shares @ (np.log(spreads) + misses))
        return Scatter(residuals, chi_square, level, error_level, nll)

    def p_value(self, values: Array, chi_square: float, parameters: int) -> float | None:
        if self.noise.kind != "poisson":
            return chi_square_tail(chi_square, self.freedom(parameters)) if self.is_known else None
        # The deviance of small counts is not chi-square, so one is scaled to its moments.
        mean, variance = (self.counts @ line for line in _deviance_moments(np.abs(values)))
        share = max(1 - parameters / self.counts.sum(), 0)
        scale = float(variance / (2 * mean))
        return chi_square_tail(chi_square / scale, float(share * mean) / scale)

    def _residuals(self, values: Array) -> Array:
        if self.noise.kind == "poisson":
            return deviance_residuals(values, self.data.y)
        return np.asarray((values - self.data.y) / self.deviations(values))

    def _bounded(self, level: float) -> float:
        return max(level, 1.0 if self.is_known else self.least_level)

    def _robust_level(self, residuals: Array, parameters: int) -> float:
        """From the width of the likeliest Cauchy distribution, which half the rows cannot sway."""
        squares, spare = residuals**2, max(self.freedom(parameters), 1)
        width = float(np.median(squares)) + self.least_level**2
        for _ in range(12):
            width *= 2 * (self.counts @ (squares / (width + squares))) / spare
            width = max(width, (CAUCHY_WIDTH * self.least_level) ** 2)
        return self._bounded(math.sqrt(width) / CAUCHY_WIDTH)

    def _trust(self, misses: Array) -> tuple[Array, Array]:
        """The loss's slope over the residual, and its curvature."""
        u = np.abs(misses) / BENDS[self.loss]
        if self.loss == "huber":
            return 1 / np.maximum(u, 1), 1.0 * (u <= 1)
        trust = 1 / (1 + u**2)
        return trust, trust * (2 * trust - 1)

    def _sandwich(self, misses: Array, spare: float) -> float:
        """Huber's correction to the errors that least squares gives under the robust weights."""
        trust, curvature = self._trust(misses)
        pull = math.sqrt(self.counts @ (trust * misses) ** 2 / max(spare, 1))
        mean_trust, bend = (np.average(line, weights=self.counts) for line in (trust, curvature))
        return float(max(pull, 0.5) * math.sqrt(mean_trust) / max(bend, 0.05))


def deviance_residuals(rates: Array, counts: Array) -> Array:
    """Their squares add up to twice the log-likelihood ratio. A negative rate only costs more."""
    positive = np.maximum(rates, LEAST_RATE)
    ratios = np.log(np.where(counts > 0, counts, 1) / positive)
    squares = 2 * (positive - counts + counts * ratios) + np.minimum(rates, 0) ** 2 / LEAST_RATE
    return np.asarray(np.sign(rates - counts) * np.sqrt(np.maximum(squares, 0)))


def _deviance_moments(rates: Array) -> tuple[Array, Array]:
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

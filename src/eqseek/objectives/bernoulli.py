"""Labels of two classes. The formula is the log-odds, and residuals are deviance residuals.

Where the classes separate, the likelihood would have the log-odds grow without end. So their size
has a Cauchy prior: that of Zellner and Siow, which does not depend on how a formula is written.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.classes import OFFSET
from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import Rows, make_rows
from eqseek.objectives.binned_test import binned_p_value
from eqseek.objectives.objective import UNDEFINED, Objective, Scatter, Working

SCALE = 2.5  # of the prior, for the root mean square of the log-odds about the base rate's
LEAST_VARIANCE = 1e-15
# Newton's method would move a confident mistake without limit. At first it may go so far beyond
# even odds; each turn multiplies that, up to a limit that leaves the errors as they are.
FIRST_STRIDE, STRIDE_GROWTH, LONGEST_STRIDE = 4.0, 3.0, 1e4
# A search's table takes no row to be surer than this, or any other form would seem to miss it.
POSED_DEVIATION = 30.0


@dataclass(frozen=True)
class Bernoulli(Objective):
    has_prior: bool = True

    kind, description, statistic = "bernoulli", "independent labels", "deviance"
    is_known, is_least_squares, is_reweighted, is_continuous = True, False, True, False
    is_linked, is_centred = True, False  # the mean of a deviance residual varies with the odds

    def mean(self, data: Dataset, values: Array) -> Array:
        return probability(_log_odds(data, values))

    def deviations(self, data: Dataset, values: Array) -> Array:
        return self.deviation(_log_odds(data, values), 0, 0)

    def residuals(self, data: Dataset, values: Array) -> Array:
        return np.asarray((1 - 2 * data.y) * np.sqrt(2 * log_losses(data, values)))

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        found = self.of_squares(data, 2 * float(data.shares @ log_losses(data, values)), parameters)
        size = self._size(data, values)
        if not size < math.inf:
            return UNDEFINED
        return found._replace(penalty=math.log1p(size / SCALE**2) * self.has_prior)

    def of_squares(self, data: Dataset, squares: float, parameters: int) -> Scatter:
        return Scatter(squares / 2, squares, 1.0, 1.0, 1.0) if squares < math.inf else UNDEFINED

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        """With no `parameters`, the rows are only part of a table, and the prior is left out."""
        values = np.zeros(len(data)) - _offset(data) if values is None else values
        log_odds = _log_odds(data, values)
        pulls = data.y - probability(log_odds)
        stride = min(FIRST_STRIDE * STRIDE_GROWTH ** min(turn, 20), LONGEST_STRIDE)
        curvatures = np.maximum(_variance(log_odds), np.abs(pulls) / (stride + np.abs(log_odds)))
        if self.has_prior and parameters:
            ridge = 2 / data.count / (SCALE**2 + self._size(data, values))
            pulls, curvatures = pulls - ridge * (values - self.baseline(data)), curvatures + ridge
        return Working(values + pulls / curvatures, np.sqrt(data.shares * curvatures))

    def rows(self, data: Dataset, X: Array, unit: float = 1.0) -> Rows:
        target, weights = self.working(data, None)
        return make_rows(X, target / unit, weights, gain=unit)

    def linearised(self, data: Dataset, values: Array) -> Dataset:
        target, weights = self.working(data, values, turn=0)
        return replace(data, y=target, sigma=np.sqrt(data.shares) / weights)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        values = np.full(len(data), self.baseline(data)) if values is None else values
        own = self.linearised(data, values)
        assert own.sigma is not None
        sigma = np.minimum(own.sigma, max(POSED_DEVIATION, 2 * own.sigma.min()))
        y = values + (own.y - values) * (sigma / own.sigma) ** 2
        return replace(data, y=y, sigma=sigma, noise="weighted", classes=None, per_row={})

    def baseline(self, data: Dataset) -> float:
        share = min(max(float(data.shares @ data.y) / data.count, 1e-12), 1 - 1e-12)
        return math.log(share / (1 - share)) - float(np.mean(_offset(data)))

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float:
        """The deviance of single labels says nothing of the fit."""
        log_odds = _log_odds(data, values)
        return binned_p_value(data, log_odds, data.y - probability(log_odds), _variance(log_odds))

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        return 0.0, 0.0

    @staticmethod
    def deviation(values: Array, floor: float, share: float) -> Array:
        """Of the log-odds, as one label measures them."""
        return np.asarray(1 / np.sqrt(_variance(values)))

    @staticmethod
    def quantile(
        values: Array, errors: Array, deviations: Array, share: float, reach: float
    ) -> Array:
        return np.asarray(probability(-values) < share, float)

    def _size(self, data: Dataset, values: Array) -> float:
        return float(data.shares @ np.square(values - self.baseline(data))) / data.count


def probability(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -700))))


def log_losses(data: Dataset, values: Array) -> Array:
    """Minus the logarithm of the probability that each row's own class is given."""
    against = (1 - 2 * data.y) * _log_odds(data, values)
    return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))


def _variance(log_odds: Array) -> Array:
    odds = np.exp(-np.abs(log_odds))
    return np.asarray(np.maximum(odds / (1 + odds) ** 2, LEAST_VARIANCE))


def _offset(data: Dataset) -> Array | float:
    return data.per_row.get(OFFSET, 0.0)


def _log_odds(data: Dataset, values: Array) -> Array:
    return values + data.per_row[OFFSET] if OFFSET in data.per_row else values

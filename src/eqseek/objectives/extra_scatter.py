"""Error bars, and a further scatter of one size: a row's deviation is hypot(sigma, extra).

Astronomers call it intrinsic scatter, and statisticians a random effect. It is estimated from each
formula's residuals by Paule and Mandel's method, which brings chi-square to its expected value.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.error_bars import TYPICAL_ROWS, Stated
from eqseek.objectives.objective import UNDEFINED, Scatter, Working

COST = 2.0  # nats, for there being any
GUESSED_SHARE = 0.9  # the quantile of the error bars that stands in for it in a quick fit
STEPS = 30


@dataclass(frozen=True)
class ExtraScatter(Stated):
    guess: float = 0.0

    has_nuisance, is_reweighted = True, True

    @staticmethod
    def of(data: Dataset) -> ExtraScatter:
        assert data.sigma is not None
        return ExtraScatter(float(np.quantile(data.sigma[:TYPICAL_ROWS], GUESSED_SHARE)))

    def deviations(self, data: Dataset, values: Array) -> Array:
        return np.asarray(np.hypot(super().deviations(data, values), self.guess))

    def of_squares(self, data: Dataset, squares: float, parameters: int) -> Scatter:
        return super().of_squares(data, squares, parameters)._replace(penalty=COST)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        """Its `squares` are those of the error bars alone, which are what the user asks about."""
        squares = self._squares(data, values, 0.0)
        if not squares < math.inf:
            return UNDEFINED
        extra = self._extra(data, values, parameters)
        spreads = float(data.shares @ np.log(self._total(data, extra)))
        nll = spreads + self._squares(data, values, extra) / 2
        return Scatter(nll, squares, 1.0, 1.0, 1.0, COST, (extra,))

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        extra = self.guess if values is None else self._extra(data, values, parameters)
        return Working(data.y, np.sqrt(data.shares) / self._total(data, extra))

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float | None:
        own = self._squares(data, values, 0.0) * count / data.count
        return super().p_value(data, values, own, parameters, count)

    def extra(self, scatter: Scatter) -> float:
        return scatter.nuisance[0]

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        return float(np.median(self._total(data, self.extra(scatter))[:TYPICAL_ROWS])), 0.0

    def _total(self, data: Dataset, extra: float) -> Array:
        return np.asarray(np.hypot(super().deviations(data, data.y), extra))

    def _squares(self, data: Dataset, values: Array, extra: float) -> float:
        return float(data.shares @ ((values - data.y) / self._total(data, extra)) ** 2)

    def _extra(self, data: Dataset, values: Array, parameters: int) -> float:
        misses, bars = (
            (line / self.guess) ** 2 for line in (values - data.y, self._total(data, 0))
        )
        spare = max(data.count - parameters, 1)
        return math.sqrt(extra_variance(misses, bars, data.shares, spare)) * self.guess


def extra_variance(squares: Array, variances: Array, shares: Array, freedom: float) -> float:
    """Newton's method on the reciprocal of chi-square, which is nearly linear in a variance."""
    extra = 0.0
    for _ in range(STEPS):
        terms = shares * squares / (variances + extra)
        if not 1.0001 * freedom < (total := terms.sum()) < math.inf:
            break
        extra += total * (total / freedom - 1) / np.sum(terms / (variances + extra))
    return float(extra)

"""The pinball loss, whose optimum leaves a given share of the rows below the curve."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.loss import Loss, balanced_view, middle

TELLING_ROWS = 20  # on the rarer side, below which the signs alone can show no pattern
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Quantile(Loss):
    share: float = 0.5

    has_second_view = is_slow = True

    @cached_property
    def _density(self) -> float:
        """Of a standard normal residual at the quantile. It is also its mean loss."""
        return _NORMAL.pdf(_NORMAL.inv_cdf(self.share))

    @property
    def efficiency(self) -> float:
        return self._density**2 / (self.share * (1 - self.share))

    def total(self, data: Dataset, values: Array) -> float:
        return float(data.shares @ self.row_losses(data, values)) / data.count

    def row_losses(self, data: Dataset, values: Array) -> Array:
        residuals = self.residuals(data, values)
        return np.asarray(residuals * ((residuals > 0) - self.share))

    def level(self, data: Dataset, values: Array) -> float:
        return self.total(data, values) / self._density

    def baseline(self, data: Dataset) -> float:
        return float(np.quantile(data.y, self.share))

    def scores(self, data: Dataset, values: Array) -> Array:
        """The residuals' sizes may vary as they like: only their signs must have no pattern."""
        residuals = self.residuals(data, values)
        is_telling = data.count * min(self.share, 1 - self.share) >= TELLING_ROWS
        return np.sign(residuals) if is_telling else residuals

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        """The plain table shows the law's form, and the weighted one where its quantile lies."""
        if not variant % 2:
            return super().posed(data, values, parameters, variant)
        values = np.full(len(data), self.baseline(data)) if values is None else values
        sizes = np.abs(self.residuals(data, values))
        weights = self.gains(data, values) ** 2 / np.maximum(sizes / middle(sizes), 1)
        return balanced_view(data, values, weights)

    def sandwich(self, data: Dataset, values: Array) -> tuple[Array, Array]:
        """The size of each row's slope of the loss, and its curvature by Powell's kernel."""
        residuals, gains = self.residuals(data, values), self.gains(data, values)
        width = self._bandwidth(residuals, data.count)
        density = np.exp(-((residuals / width) ** 2) / 2) / (width * math.sqrt(math.tau))
        return math.sqrt(self.share * (1 - self.share)) * gains, density * gains**2

    def _bandwidth(self, residuals: Array, count: float) -> float:
        """Hall and Sheather's, in quantiles; and then as a normal kernel's deviation."""
        z = _NORMAL.inv_cdf(self.share)
        reach = (1.96**2 * 1.5 * self._density**2 / (2 * z**2 + 1) / count) ** (1 / 3)
        reach = min(reach, 0.99 * self.share, 0.99 * (1 - self.share))
        span = _NORMAL.inv_cdf(self.share + reach) - _NORMAL.inv_cdf(self.share - reach)
        low, high = np.quantile(residuals, [0.25, 0.75])
        spread = min(float(residuals.std()), (high - low) / 1.349) or float(residuals.std())
        return max(span * spread / math.sqrt(5), 1e-300)  # as wide as Epanechnikov's of that span

"""Poisson counts, each over its own exposure: a time, an area or a population at risk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from eqseek.data.counts import EXPOSURE
from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.counted import Counted
from eqseek.objectives.objective import NoiseKind
from eqseek.objectives.poisson import LEAST_RATE


@dataclass(frozen=True)
class PoissonRate(Counted):
    description, role = "Poisson counts", EXPOSURE

    @property
    def kind(self) -> NoiseKind:
        return "poisson-rate"

    def clipped(self, values: Array, sizes: Any, least: float = LEAST_RATE) -> Array:
        return np.asarray(np.maximum(values, least / sizes))

    @staticmethod
    def variances(values: Array, sizes: Any) -> tuple[Array, Array]:
        return values / sizes, values**2

    def deviances(self, y: Array, values: Array, sizes: Any, dispersion: float) -> Array:
        return np.asarray(2 * sizes * (values - y + y * np.log(np.where(y > 0, y / values, 1))))

    def nll(self, data: Dataset, values: Array, dispersion: float) -> float:
        from scipy.special import gammaln

        counts, means = data.y * self.sizes(data), values * self.sizes(data)
        return float(data.shares @ (means - counts * np.log(means) + gammaln(counts + 1)))

    def quantile(  # type: ignore[override]
        self, values: Array, errors: Array, deviations: Array, share: float, reach: float
    ) -> Array:
        """Counts about a rate that is uncertain, or varies, are negative binomial."""
        from scipy.stats import nbinom

        rates = self.clipped(values, self.size)
        means = rates * self.size
        shape = 1 / np.maximum((errors / rates) ** 2 + (self.dispersion or 0), 1e-6 / means)
        return np.asarray(nbinom.ppf(share, shape, shape / (shape + means)) / self.size)

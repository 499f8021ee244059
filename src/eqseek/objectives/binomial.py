"""Successes in a known number of trials. The formula is the chance of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from eqseek.data.counts import TRIALS
from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.counted import Counted
from eqseek.objectives.objective import NoiseKind
from eqseek.objectives.poisson import LEAST_RATE


@dataclass(frozen=True)
class Binomial(Counted):
    description, role, highest = "binomial counts", TRIALS, 1.0

    @property
    def kind(self) -> NoiseKind:
        return "binomial"

    def clipped(self, values: Array, sizes: Any, least: float = LEAST_RATE) -> Array:
        margin = np.maximum(least / (sizes + 1), 1e-15)
        return np.asarray(np.clip(values, margin, 1 - margin))

    @staticmethod
    def variances(values: Array, sizes: Any) -> tuple[Array, Array]:
        own = values * (1 - values) / sizes
        return own, own * (sizes - 1)

    def deviances(self, y: Array, values: Array, sizes: Any, dispersion: float) -> Array:
        hits = y * np.log(np.where(y > 0, y / values, 1))
        misses = (1 - y) * np.log(np.where(y < 1, (1 - y) / (1 - values), 1))
        return np.asarray(2 * sizes * (hits + misses) / (1 + (sizes - 1) * dispersion))

    def nll(self, data: Dataset, values: Array, dispersion: float) -> float:
        hits, misses, ways = self.outcomes(data)
        return -float(data.shares @ (ways + hits * np.log(values) + misses * np.log1p(-values)))

    def outcomes(self, data: Dataset) -> tuple[Array, Array, Array]:
        """The successes, the failures, and the logarithm of the number of their orders."""
        from scipy.special import gammaln

        hits, misses = data.y * self.sizes(data), (1 - data.y) * self.sizes(data)
        return hits, misses, gammaln(hits + misses + 1) - gammaln(hits + 1) - gammaln(misses + 1)

    def quantile(  # type: ignore[override]
        self, values: Array, errors: Array, deviations: Array, share: float, reach: float
    ) -> Array:
        """Successes at a chance that is uncertain, or varies, are beta-binomial."""
        chances = self.clipped(values, self.size)
        spread = np.clip(errors**2 / (chances * (1 - chances)) + (self.dispersion or 0), 1e-7, 0.99)
        sizes, total = np.broadcast_to(np.rint(self.size), values.shape), 1 / spread - 1
        counts = _beta_binomial_quantile(share, sizes, total * chances, total * (1 - chances))
        return np.asarray(counts / sizes)


SUMMED_TRIALS = 200  # beyond them, the distribution is all but a beta one


def _beta_binomial_quantile(share: float, sizes: Array, a: Array, b: Array) -> Array:
    """SciPy's takes a millisecond for each row."""
    from scipy.special import betaincinv, betaln

    total = sizes * (a + b + 1) / (a + b + sizes) - 1
    found = np.rint(sizes * betaincinv(total * a / (a + b), total * b / (a + b), share))
    few = np.flatnonzero(sizes <= SUMMED_TRIALS)
    n, a, b = sizes[few], a[few], b[few]
    log_chance, below, counts = betaln(a, n + b) - betaln(a, b), np.zeros(len(few)), 0 * a
    for k in range(int(n.max(initial=0))):
        below += np.exp(log_chance)
        counts += (below < share) & (k < n)
        left = np.maximum(n - k, 1)
        log_chance += np.log(left * (k + a) / ((k + 1) * (left - 1 + b)))
    found[few] = counts
    return np.asarray(found)

"""Over-dispersed counts: one with a mean m has the variance m + dispersion * m**2.

The dispersion is estimated by maximum likelihood, from each formula's own residuals.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.counted import STEPS
from eqseek.objectives.exposure import PoissonRate
from eqseek.objectives.objective import NoiseKind

LEAST_DISPERSION = 1e-7  # below which the gamma functions cancel to nothing
SETTLED, LONGEST_STEP = (
    1e-3,
    2.0,
)  # steps in its logarithm

_TALLIES: WeakKeyDictionary[Dataset, tuple[Array, Array]] = WeakKeyDictionary()


@dataclass(frozen=True)
class NegativeBinomial(PoissonRate):
    description, has_nuisance = "negative binomial counts", True
    reason = "{} scatters more than Poisson counts do, so it was fitted as negative binomial"

    @property
    def kind(self) -> NoiseKind:
        return "negative-binomial"

    def estimate(self, data: Dataset, values: Array, parameters: int) -> float:
        """By Newton's method on the logarithm of its reciprocal, the shape."""
        from scipy.special import digamma, zeta

        counts, means = data.y * self.sizes(data), values * self.sizes(data)
        excess = float(data.shares @ ((counts - means) ** 2 - counts) / (data.shares @ means**2))
        if not excess > LEAST_DISPERSION:  # the likelihood falls from a dispersion of zero on
            return 0.0
        (levels, tally), shape = self._tally(data), 1 / min(excess, 10)
        for _ in range(STEPS):
            totals = shape + means
            misses = (means - counts) / totals
            slope = tally @ (digamma(levels + shape) - digamma(shape))
            slope += data.shares @ (misses - np.log1p(means / shape))
            bend = tally @ (zeta(2, levels + shape) - zeta(2, shape))
            bend += data.shares @ ((means / shape - misses) / totals)
            curvature = -(bend * shape + slope)
            step = slope / max(curvature, abs(slope) / LONGEST_STEP, 1e-300)
            shape = min(shape * math.exp(step), 1 / LEAST_DISPERSION)
            if not abs(step) > SETTLED:
                break
        return 1 / shape if shape > 0 else 0.0

    def deviances(self, y: Array, values: Array, sizes: Any, dispersion: float) -> Array:
        if not dispersion:
            return super().deviances(y, values, sizes, 0.0)
        shape = 1 / (dispersion * sizes)
        own = y * np.log(np.where(y > 0, y / values, 1))
        return np.asarray(2 * sizes * (own - (y + shape) * np.log((y + shape) / (values + shape))))

    def nll(self, data: Dataset, values: Array, dispersion: float) -> float:
        from scipy.special import gammaln

        if not dispersion:
            return super().nll(data, values, 0.0)
        counts, means = data.y * self.sizes(data), values * self.sizes(data)
        (levels, tally), shape = self._tally(data), 1 / dispersion
        ways = tally @ (gammaln(levels + shape) - gammaln(shape) - gammaln(levels + 1))
        rest = (counts + shape) * np.log1p(means / shape) - counts * np.log(means / shape)
        return float(data.shares @ rest - ways)

    def _tally(self, data: Dataset) -> tuple[Array, Array]:
        """The distinct counts, and how often each occurs: gamma functions are dear."""
        if data not in _TALLIES:
            levels, places = np.unique(np.rint(data.y * self.sizes(data)), return_inverse=True)
            _TALLIES[data] = levels, np.bincount(places, data.shares)
        return _TALLIES[data]

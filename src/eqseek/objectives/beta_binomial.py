"""Over-dispersed proportions: the chance itself varies from row to row, as between litters.

The dispersion is the correlation between two trials of one row. It and the constants are estimated
by Williams's method, and formulas are ranked by the beta-binomial likelihood.
"""

from __future__ import annotations

from dataclasses import dataclass

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.binomial import Binomial
from eqseek.objectives.objective import NoiseKind

LEAST_CORRELATION, MOST_CORRELATION = 1e-7, 0.99


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    description, has_nuisance = "beta-binomial counts", True
    reason = "{} scatters more than binomial counts do, so it was fitted as beta-binomial"

    @property
    def kind(self) -> NoiseKind:
        return "beta-binomial"

    def estimate(self, data: Dataset, values: Array, parameters: int) -> float:
        correlation = min(super().estimate(data, values, parameters), MOST_CORRELATION)
        return correlation if correlation > LEAST_CORRELATION else 0.0

    def nll(self, data: Dataset, values: Array, dispersion: float) -> float:
        from scipy.special import betaln

        if not dispersion:
            return super().nll(data, values, 0.0)
        hits, misses, ways = self.outcomes(data)
        a, b = (1 / dispersion - 1) * values, (1 / dispersion - 1) * (1 - values)
        return -float(data.shares @ (ways + betaln(hits + a, misses + b) - betaln(a, b)))

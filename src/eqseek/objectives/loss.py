"""What the losses share that are minimised as they stand: absolute, quantile, largest, formula.

A loss is no likelihood, so it is ranked by a quasi-likelihood: the Gaussian one at the deviation
that would give the same loss, counting only the share of the rows' evidence that the loss uses.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.objectives.objective import UNDEFINED, NoiseKind, Objective, Scatter

MEDIAN_SIZE = 0.6745  # of a standard normal residual


@dataclass(frozen=True)
class Loss(Objective):
    noise: Objective  # which gives the residuals their scale

    is_least_squares, is_centred, keeps_rows = False, False, True

    @abstractmethod
    def total(self, data: Dataset, values: Array) -> float:
        """What the fit minimises. It is never negative."""

    @abstractmethod
    def level(self, data: Dataset, values: Array) -> float:
        """The deviation of Gaussian residuals with the same loss."""

    @property
    def efficiency(self) -> float:
        """Under Gaussian noise: the variance that least squares gives, over that of this loss."""
        return 1.0

    @property
    def kind(self) -> NoiseKind:
        return self.noise.kind

    def reported(self, data: Dataset, values: Array) -> float:
        """The loss in the user's terms: the target's unit, a share of it, or error bars."""
        return self.total(data, values) * math.sqrt(self.noise.chi_square(1.0))

    def deviations(self, data: Dataset, values: Array) -> Array:
        return self.noise.deviations(data, values)

    def residuals(self, data: Dataset, values: Array) -> Array:
        return self.noise.residuals(data, values)

    def gains(self, data: Dataset, values: Array) -> Array:
        """The slope of each residual by its value."""
        return 1 / self.deviations(data, values)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        if not (level := self.level(data, values)) < math.inf:
            return UNDEFINED
        (offset, least), count = self.noise.footing(data), data.count
        level = max(level * math.sqrt(count / max(count - parameters, 1)), least)
        plain = max(self._plain_level(data), least)
        nll = offset + count * (math.log(plain) + self.efficiency * math.log(level / plain))
        nll += max(count - parameters, 1) / 2
        error = level / math.sqrt(self.efficiency)
        return Scatter(nll, level**2 * count, error, level, error)

    def _plain_level(self, data: Dataset) -> float:
        """A constant's, from which the evidence for a formula is counted."""
        known = _PLAIN_LEVELS.setdefault(data, {})
        if self not in known:
            known[self] = self.level(data, np.full(len(data), self.baseline(data)))
        return known[self]

    def follows(self, variant: int) -> bool:
        return self.is_robust or bool(variant % 2)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        return replace(data, loss="squares")

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        return self.noise.spread(data, scatter)

    def chi_square(self, squares: float) -> float:
        return self.noise.chi_square(squares)


_PLAIN_LEVELS: WeakKeyDictionary[Dataset, dict[Loss, float]] = WeakKeyDictionary()


def middle(sizes: Array) -> float:
    """A median, without NumPy's overhead."""
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2])


def balanced_view(data: Dataset, values: Array, weights: Array) -> Dataset:
    """The rows under IRLS weights, scaled on each side so that the curve stays where it is."""
    pulls, is_above = data.shares * weights * (data.y - values), data.y > values
    up, down = pulls[is_above].sum(), -pulls[~is_above].sum()
    sigma = 1 / np.sqrt(weights * np.where(is_above, down, up) / (up + down))
    if not (np.isfinite(sigma).all() and sigma.all()):
        return replace(data, loss="squares")
    return replace(data, loss="squares", sigma=sigma, noise="weighted")

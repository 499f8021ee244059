"""Models of how measurements scatter about a law. The data choose among them by likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import ASINH, IDENTITY, Rows, make_rows

NoiseKind = Literal["rounding", "additive", "relative", "stated", "weighted", "poisson"]

LEAST_RATE = 1e-9  # of counts


@dataclass(frozen=True)
class Noise:
    """A kind of scatter. Its level is estimated from each formula's residuals.

    Relative noise has a deviation in proportion to hypot(value, scale), so that it turns additive
    near zero. For the other kinds, `scale` only keeps the numbers near one.
    """

    kind: NoiseKind
    scale: float

    @staticmethod
    def candidates(data: Dataset) -> tuple[Noise, ...]:
        if data.sigma is not None:
            return (Noise("weighted" if data.noise == "weighted" else "stated", 1.0),)
        if data.noise == "poisson":
            return (Noise("poisson", 1.0),)
        sizes = np.abs(data.y[data.y != 0])
        if not len(sizes):
            return (Noise("additive", 1.0),)
        one_sign = data.y.min() > 0 or data.y.max() < 0
        knee = 0.1 * sizes.min() if one_sign else np.quantile(sizes, 0.1)
        # Squares of value/knee must not overflow.
        knee = max(float(knee), 1e-100 * float(sizes.max()))
        both = Noise("additive", float(sizes.max())), Noise("relative", knee)
        return tuple(noise for noise in both if noise.kind == data.noise) or both

    def deviations(self, data: Dataset, values: Array) -> Array:
        """Each row's deviation, up to the common level, where the law gives `values`."""
        if data.sigma is not None:
            return data.sigma
        if self.kind == "relative":
            return np.asarray(np.hypot(values, self.scale))
        if self.kind == "poisson":
            return np.asarray(np.sqrt(np.maximum(values, LEAST_RATE)))
        return np.full(len(data), self.scale)

    def residuals(self, data: Dataset, values: Array) -> Array:
        """Residuals of equal spread. Relative ones are symmetric in law and measurement."""
        if self.kind == "relative":
            return np.asarray(np.arcsinh(values / self.scale) - np.arcsinh(data.y / self.scale))
        return np.asarray((values - data.y) / self.deviations(data, values))

    def rows(self, data: Dataset, X: Array, unit: float = 1.0) -> Rows:
        """The kernels' form of `residuals`, for formulas over X that give the target in `unit`s."""
        weights = np.sqrt(data.shares) / (1 if data.sigma is None else data.sigma)
        transform = ASINH if self.kind == "relative" else IDENTITY
        return make_rows(X, data.y / unit, weights, transform, unit / self.scale)

"""What robust losses share: M-estimation, on the residuals of another objective."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from eqseek.data.dataset import MIN_ROWS, Array, Dataset
from eqseek.objectives.objective import UNDEFINED, NoiseKind, Objective, Scatter, Working

CAUCHY_WIDTH = 0.612  # of the Cauchy distribution that best fits a standard normal one
WIDTH_STEPS, WIDTH_TOLERANCE = 12, 0.01  # of the fixed-point iteration for a scale
WILD = 5.0  # deviations beyond which a row counts as discounted
TRIMMED_SHARE = 0.65  # of the rows, that every other table posed to a search keeps


@dataclass(frozen=True)
class Robust(Objective):
    noise: Objective

    is_least_squares, is_reweighted = False, True

    @abstractmethod
    def trust(self, misses: Array) -> tuple[Array, Array]:
        """The loss's slope over the residual, and its curvature, at a noise level of one."""

    @abstractmethod
    def likelihood(
        self, data: Dataset, sizes: Array, level: float, spare: float
    ) -> tuple[float, float]:
        """The scale of its distribution, and the NLL there, from the noise's own `level`."""

    @property
    def kind(self) -> NoiseKind:
        return self.noise.kind

    @property
    def is_known(self) -> bool:
        return self.noise.is_known

    @property
    def base(self) -> Objective:
        return self.noise

    def deviations(self, data: Dataset, values: Array) -> Array:
        return self.noise.deviations(data, values)

    def residuals(self, data: Dataset, values: Array) -> Array:
        return self.noise.residuals(data, values)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        sizes, spare = np.abs(self.residuals(data, values)), max(data.count - parameters, 1)
        squares = float(data.shares @ sizes**2)
        if not squares < math.inf:
            return UNDEFINED
        own = self._noise_level(data, sizes, spare)
        level, nll = self.likelihood(data, sizes, own, spare)
        sound = self.noise.of_squares(data, own**2 * spare, parameters)
        return sound._replace(
            nll=self.noise.footing(data)[0] + nll, squares=squares, level=level,
            error_level=own * self._sandwich(data, sizes / own, spare), nuisance=(own,),
        )  # fmt: skip

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        target, weights = self.noise.working(data, values, parameters, turn)
        if values is None:
            return Working(target, weights)
        sizes = np.abs(self.residuals(data, values))
        level = self._noise_level(data, sizes, max(data.count - parameters, 1))
        return Working(target, weights * np.sqrt(self.trust(sizes / level)[0]))

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        """Beside a poor fit, wild rows do not stand out. Its best rows are still mostly sound."""
        table = replace(self.noise.posed(data, values, parameters, variant), loss="squares")
        centre, kept = np.full(len(data), self.baseline(data)), np.ones(len(data), bool)
        if values is not None:
            centre, kept = (
                values,
                ~self.discounted(data, values, self.scatter(data, values, parameters)),
            )
        if variant % 2:
            sizes = np.abs(self.residuals(data, centre))
            kept = sizes <= np.quantile(sizes, TRIMMED_SHARE)
        return table.take(kept) if kept.sum() > 2 * MIN_ROWS else table

    def discounted(self, data: Dataset, values: Array, scatter: Scatter) -> Array:
        return np.asarray(np.abs(self.residuals(data, values)) >= WILD * scatter.nuisance[0])

    def _noise_level(self, data: Dataset, sizes: Array, spare: float) -> float:
        """From the width of the likeliest Cauchy distribution, which half the rows cannot sway."""
        squares, least = sizes**2, (CAUCHY_WIDTH * self.noise.footing(data)[1]) ** 2
        width = float(np.partition(squares, len(sizes) // 2)[len(sizes) // 2]) + least
        for _ in range(WIDTH_STEPS):
            growth = (2 * float(data.shares @ (squares / (width + squares))) / spare) ** 2
            width = max(width * growth, least)
            if abs(growth - 1) < WIDTH_TOLERANCE or width == least:
                break
        return math.sqrt(width) / CAUCHY_WIDTH

    def _sandwich(self, data: Dataset, misses: Array, spare: float) -> float:
        """Huber's correction to the errors that least squares gives under the robust weights."""
        trust, curvature = self.trust(misses)
        pull = math.sqrt(data.shares @ (trust * misses) ** 2 / spare)
        mean_trust, bend = data.shares @ trust / data.count, data.shares @ curvature / data.count
        return float(max(pull, 0.5) * math.sqrt(mean_trust) / max(bend, 0.05))

"""Stepwise least squares: adds and exchanges lines of a growing table, under a limit on size."""

from __future__ import annotations

import numpy as np

from eqseek.jit.blocks import Array

INDEPENDENCE = 2e-5  # the least squared share of a line that is new; float32 sees no less
LOCAL = 0.4  # a line with more of its squares in one row would only fit that row
EXCHANGE_GAIN, NODE_PRICE = 0.5, 1.5  # nats that an exchange must gain, and pay for each node


class AdditiveStepwise:
    """An offset is always in the fit."""

    def __init__(self, y: Array, weights: Array) -> None:
        weights = weights / np.linalg.norm(weights)
        self._weights, self._mean = weights.astype(np.float32), float(y @ weights**2)
        target = (y - self._mean) * weights
        self._unit = float(np.linalg.norm(target)) or 1.0
        self._target = (target / self._unit).astype(np.float32)
        self._lines = np.zeros((0, len(y)), np.float32)  # centred, weighted and of length one
        self._records = np.zeros(
            (4, 0)
        )  # each line's size, mean, length and product with the target
        self._products = np.zeros((0, 0))  # of the chosen lines with all
        self.chosen: list[int] = []

    def offer(self, vectors: Array, sizes: Array) -> None:
        means = vectors @ self._weights**2
        vectors = (vectors - means[:, None]) * self._weights
        lengths = np.linalg.norm(vectors, axis=1) + 1e-20
        is_usable = (np.abs(vectors).max(axis=1) ** 2 < LOCAL * lengths**2) & (lengths > 1e-5)
        vectors *= (is_usable / lengths)[:, None]
        self._products = np.hstack([self._products, self._lines[self.chosen] @ vectors.T])
        self._records = np.hstack([self._records, [sizes, means, lengths, vectors @ self._target]])
        self._lines = np.vstack([self._lines, vectors])

    def gains(self) -> Array:
        """The nats that each line would gain."""
        return self._options(list(range(len(self.chosen))))[0]

    def grow(self, room: int, frugality: float, least_gain: float) -> bool:
        """Add the line that gains most for its size, if one fits and gains enough for each node."""
        gains, sizes = self.gains(), self._records[0]
        usable = (sizes <= room - sizes[self.chosen].sum()) & (gains > least_gain * sizes)
        if not usable.any() or len(self.chosen) + 3 >= len(self._target):
            return False
        self.chosen.append(int(np.argmax(usable * gains / sizes**frugality)))
        self._products = np.vstack([self._products, self._lines @ self._lines[self.chosen[-1]]])
        return True

    def exchange(self, room: int) -> None:
        """Give each chosen line's place to a better one, if there is any."""
        sizes = self._records[0]
        for k, old in enumerate(self.chosen):
            others = [place for place in range(len(self.chosen)) if place != k]
            scores = self._options(others)[0] - NODE_PRICE * sizes
            scores[sizes - sizes[old] > room - sizes[self.chosen].sum()] = -np.inf
            if scores[new := int(scores.argmax())] > scores[old] + EXCHANGE_GAIN:
                self.chosen[k], self._products[k] = new, self._lines @ self._lines[new]

    def coefficients(self) -> Array:
        """Of the chosen lines as they were offered, then the offset."""
        _, means, lengths, _ = self._records[:, self.chosen]
        slopes = self._options(list(range(len(self.chosen))))[1] * self._unit / lengths
        return np.append(slopes, self._mean - slopes @ means)

    def _options(self, kept: list[int]) -> tuple[Array, Array]:
        """Each line's gain beside some of the chosen ones, and the coefficients of those."""
        products, along = self._products[kept], self._records[3]
        places = [self.chosen[k] for k in kept]
        inverse = np.linalg.inv(products[:, places] + 1e-7 * np.eye(len(kept)))
        solution = inverse @ along[places]
        left = max(1 - solution @ along[places], 1e-6)
        novelty = 1 - np.sum(products * (inverse @ products), axis=0)
        falls = (along - solution @ products) ** 2 / np.where(
            novelty > INDEPENDENCE, novelty, np.inf
        )
        return -len(self._target) / 2 * np.log1p(-np.minimum(falls / left, 0.999)), solution

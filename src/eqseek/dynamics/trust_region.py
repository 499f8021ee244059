"""Levenberg-Marquardt steps of a chosen length, within bounds."""

from __future__ import annotations

import numpy as np

from eqseek.dynamics.courses import Array

RANK_TOLERANCE = 1e-11
_DAMPINGS = np.geomspace(1e-20, 1e8, 85)[:, None]


class Steps:
    """From R of [Jacobian, residuals]. Lengths are in units of each parameter's own effect."""

    def __init__(self, full: Array, values: Array, bounds: Array) -> None:
        self._values, self._bounds = values, bounds
        root, residuals = full[:-1, :-1], full[:-1, -1]
        is_pressed = np.where(residuals @ root > 0, values <= bounds[0], values >= bounds[1])
        norms = np.abs(root).max(axis=0, initial=0)
        self._scales = np.where(is_pressed | (norms < 1e-150), 0, 1 / np.maximum(norms, 1e-150))
        left, singular, right = np.linalg.svd(root * self._scales)
        usable = singular > RANK_TOLERANCE
        self._singular, self._right = singular[usable], right[usable]
        self._removable = (residuals @ left)[usable]
        self.gain = float(self._removable @ self._removable)  # that the full step promises

    def within(self, radius: float) -> tuple[Array, float]:
        """The new values, and the length of the step to them."""
        step = self._removable / self._singular
        if step @ step > radius * radius:
            steps = self._removable * self._singular / (self._singular**2 + _DAMPINGS)
            step = steps[min(np.sum(np.sum(steps**2, axis=1) > radius * radius), len(steps) - 1)]
        moved = self._values - self._scales * (step @ self._right)
        return np.minimum(np.maximum(moved, self._bounds[0]), self._bounds[1]), (step @ step) ** 0.5

"""Noise that is correlated from row to row: partly white, and partly AR(1).

Its two parameters are averaged over their restricted likelihood, in the cosine basis, which makes
its covariance nearly diagonal.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.gauss_newton import invert
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.selection.fit import Fit
from eqseek.selection.residual_tests import SIGNIFICANCE, serial_structure

LEAST_ROWS, MOST_ROWS = 20, 100_000  # fewer cannot give a correlation
FREQUENCIES = 512  # the lowest, which the model is fitted to; the rest count as white
LENGTHS, WHITE_SHARES = 24, (0.0, 0.1, 0.3, 0.6, 0.85, 0.97)
WILD = 4.0  # a residual counts for at most this many typical ones


class Autocorrelation(NamedTuple):
    """Each is relative to what white noise would give."""

    gain: float  # in nats of evidence
    covariance: Array  # of the constants, along the axes that the slopes were given in
    variance: float  # of one row


def sequences(data: Dataset) -> list[Dataset]:
    """The first rows as given, and group by group. None if they were sorted by their target."""
    if data.classes:  # a table of labels is often gathered a class at a time
        return []
    data = data.take(np.flatnonzero(data.origins < MOST_ROWS))
    orders = [np.argsort(data.origins)]
    if data.groups is not None:
        orders.append(np.lexsort([data.origins, data.groups]))
    found = [data.take(order) for order in orders if len(order) > 3]
    # That correlates the residuals by itself, unless the target only follows a sorted input.
    if found and _is_sorted(found[0].y) and not any(map(_is_sorted, found[0].X.T)):
        return []
    return found


def _is_sorted(line: Array) -> bool:
    steps = np.diff(line)
    return bool(np.any(steps > 0) != np.any(steps < 0))


def discounting_drift(fits: Sequence[Fit], pick: Fit, data: Dataset) -> list[Fit]:
    """If even the pick's residuals are correlated, each formula scored under such noise.

    They are read in row order and, for a curve in one column, along that column. Terms that only
    follow a drift then lose. The constant stays as it is: it stands for no pattern at all.
    """
    if len(data) < LEAST_ROWS or any(fit.model.local for fit in fits):
        return list(fits)
    orders = sequences(data)[:1]
    if len(pick.formula.columns) == 1:
        orders.append(data.take(np.argsort(data.X[:MOST_ROWS, pick.formula.columns[0]])))

    def linearised(fit: Fit, rows: Dataset) -> tuple[Array, Array]:
        values, slopes = differentiate(fit.formula, to_blocks(rows.X), len(rows))
        slopes = (slopes / fit.objective.deviations(rows, values)).T @ invert(fit.precision_root)[0]
        return slopes, fit.objective.residuals(rows, values)

    def rescored(fit: Fit) -> Fit:
        found = autocorrelation(*linearised(fit, rows)) if fit.formula.columns else None
        return replace(fit, nll=fit.nll - max(found.gain, 0)) if found else fit

    tests = [(serial_structure(linearised(pick, each)[1]), each) for each in orders]
    excess, rows = max(tests, key=lambda test: test[0], default=(0.0, data))
    return list(map(rescored, fits) if excess >= SIGNIFICANCE else fits)


def autocorrelation(slopes: Array, residuals: Array) -> Autocorrelation | None:
    """From the weighted Jacobian and residuals, in row order. None if they cannot say."""
    from scipy.fft import dct

    rows, size = slopes.shape
    if not (np.isfinite(slopes).all() and residuals.any() and rows > 2 * size):
        return None
    basis, _, turn = np.linalg.svd(slopes, full_matrices=False)
    residuals = residuals / np.abs(residuals).max()
    reach = WILD * np.quantile(np.abs(residuals), 0.68) or 1
    residuals = residuals.clip(-reach, reach)
    residuals /= math.sqrt(residuals @ residuals / (rows - size))
    vectors = dct(np.column_stack([basis @ turn, residuals]), axis=0, norm="ortho")
    low, high = vectors[:FREQUENCIES], vectors[FREQUENCIES:]
    spectra = _spectra(rows, len(low))
    grams = (low.T / spectra[:, None, :]) @ low + 1e-12 * np.eye(size + 1)
    roots = np.log(np.diagonal(np.linalg.cholesky(grams), axis1=1, axis2=2))
    spare = len(low) - np.sum(low[:, :-1] ** 2)
    scores = np.log(spectra).sum(axis=1) / 2 + roots[:, :-1].sum(axis=1) + spare * roots[:, -1]
    posterior, levels = np.exp(scores.min() - scores), np.exp(roots[:, -1]) / math.sqrt(spare)
    power = ((posterior * levels) @ np.sqrt(spectra) / posterior.sum()) ** 2
    gain = scores[-1] - scores.min() + math.log(posterior.mean())
    if len(high):  # which now have a level of their own
        own, white = np.mean(high[:, -1] ** 2), levels[-1] ** 2
        gain -= (len(high) * math.log(own) + spare * math.log(white)) / 2
        power = np.append(power, np.full(len(high), own))
    return Autocorrelation(gain, (vectors[:, :-1].T * power) @ vectors[:, :-1], float(power.mean()))


def _spectra(rows: int, count: int) -> Array:
    """The power of the lowest cosines, for each correlation length and white share; then white."""
    rho = np.exp(-1 / np.geomspace(0.5 * rows / count, rows, LENGTHS))[:, None]
    red = (1 - rho**2) / (1 - 2 * rho * np.cos(np.pi * np.arange(count) / rows) + rho**2)
    return np.vstack([*(white + (1 - white) * red for white in WHITE_SHARES), np.ones(count)])

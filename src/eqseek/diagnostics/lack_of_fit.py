"""Looks in many rows for what a formula misses too faintly for a sample to show."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.outliers import GROSS
from eqseek.fitting.gauss_newton import regress
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate
from eqseek.objectives.binned_test import MOST_ROWS as BINNED_ROWS
from eqseek.selection.fit import Fit

MOST_ROWS, MOST_CELLS = 100_000, 1_500_000  # that are looked at
BINS, EDGE_ROWS, PASSES = 12, 2000, 4
SURE = 55.0  # chi-square on so many bins, which chance reaches in one column of several million
CHANCE = 1e-6  # likewise, as a p-value
TELLING = 150.0  # the chi-square with which a search can find a term, and pay for it


def rows_to_see(fit: Fit, data: Dataset) -> float:
    """The size of a sample in which the fit's residuals would show a pattern; perhaps infinite."""
    data = data.take(slice(min(MOST_ROWS, MOST_CELLS // data.X.shape[1])))
    formula, X = fit.model.spread(data.X, data.groups)
    data, values = replace(data, X=X), evaluate(formula, X)
    if fit.objective.is_linked:
        # A bin with none of a rare class would seem to miss alike, so labels keep their own test.
        chance = fit.objective.p_value(data, values, 0.0, len(fit.root), data.count)
        return min(len(data), BINNED_ROWS) if chance is not None and chance < CHANCE else math.inf
    sizes = np.abs(values - data.y) / (deviations := fit.objective.deviations(data, values))
    sound = sizes < 1.5 * GROSS * np.nanmedian(sizes)  # normal noise has a median of 2/3
    data, weights = data.take(sound), 1 / deviations[sound]
    fitted = len(data) > BINS and regress(formula, to_blocks(data.X), data.y, weights, PASSES)
    if not fitted:
        return math.inf
    values = evaluate(fitted.formula, data.X)
    residuals = (values - data.y) * weights
    strongest = max(_pattern(line, residuals) for line in (*data.X.T, values))
    return len(data) * TELLING / (strongest - BINS) if strongest > SURE else math.inf


def _pattern(line: Array, residuals: Array) -> float:
    """The chi-square of the residuals' means in bins. Each bin gives its own noise level."""
    edges = np.sort(line[:EDGE_ROWS])
    bins = np.searchsorted(edges[np.arange(1, BINS) * len(edges) // BINS], line)
    sums, squares = np.bincount(bins, residuals), np.bincount(bins, residuals**2)
    return float(np.sum(sums**2 / np.maximum(squares, 1e-300)))

"""What a fit amounts to: an exact law, a law within the noise, an approximation, or nothing."""

from __future__ import annotations

import math

import numpy as np

from eqseek.scoring.dataset import Array
from eqseek.scoring.result import Verdict
from eqseek.scoring.scorer import Fit, Scorer

EVIDENCE = 3.0  # an exact law explains this many times the nats that it costs
SIGNIFICANCE = 3.5  # standard deviations; several smoothers are tried, so it is high
SMOOTHED_ROWS = 1000
NEIGHBOURS = (2, 10)
BINS = 12


def evidence(fit: Fit, baseline: Fit) -> float:
    """The nats that a fit explains beyond a constant, for each nat that it costs."""
    return (baseline.misfit - fit.misfit) / fit.cost


def judge(fit: Fit, baseline: Fit, scorer: Scorer) -> Verdict:
    data = scorer.data
    if not fit.formula.columns:
        return (
            "exact"
            if np.ptp(data.y) == 0 or fit.rounding is scorer.roundings[0]
            else "nothing-found"
        )
    if fit.rounding and evidence(fit, baseline) >= EVIDENCE:
        return "exact"
    values = scorer.values(fit.formula)
    residuals = fit.noise.residuals(data, values)
    if fit.noise.kind == "stated":
        spare = max(len(data) - len(fit.formula.constants), 1)
        # Wilson and Hilferty: the cube root of chi-square is nearly normal.
        root, variance = (data.shares @ residuals**2 / spare) ** (1 / 3), 2 / (9 * spare)
        excess = (root - 1 + variance) / math.sqrt(variance)
    else:
        first = slice(SMOOTHED_ROWS)
        excess = structure(np.column_stack([data.X[first], values[first]]), residuals[first])
    return "noise-level" if excess < SIGNIFICANCE else "approximate"


def structure(points: Array, residuals: Array) -> float:
    """How many standard deviations more alike the residuals of nearby points are than by chance.

    It takes the most telling of several smoothers: bins along each coordinate, and nearest
    neighbours in all. Residuals count by rank, so that a few wild ones cannot hide the rest.
    """
    count = len(residuals)
    z = np.argsort(np.argsort(residuals)) - (count - 1) / 2
    z /= z.std()
    ranks = np.column_stack([np.searchsorted(np.sort(line), line) for line in points.T]) / count
    scores = [0.0]
    for line in ranks.T:
        bins = (line * min(BINS, count // 4)).astype(int)
        sizes = np.bincount(bins)
        between, spare = (
            np.sum(np.bincount(bins, z) ** 2 / np.maximum(sizes, 1)),
            np.count_nonzero(sizes) - 1,
        )
        if spare:
            scores.append(
                ((between / spare) ** (1 / 3) - 1 + 2 / (9 * spare)) * math.sqrt(4.5 * spare)
            )
    distances = np.sum(ranks**2, axis=1) - 2 * ranks @ ranks.T
    np.fill_diagonal(distances, np.inf)
    for k in (k for k in NEIGHBOURS if k < count / 3):
        nearest = np.argpartition(distances, k, axis=1)[:, :k]
        # Most pairs of neighbours are counted twice, which doubles the variance.
        scores.append(np.sum(z[:, None] * z[nearest]) / math.sqrt(2 * k * count))
    return float(max(scores))

"""Tests for a pattern in residuals. Each gives standard deviations beyond chance."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array, Dataset

SIGNIFICANCE = 3.5  # standard deviations; several smoothers are tried, so it is high
SMOOTHED_ROWS = 1000
NEIGHBOURS = (2, 10)
BINS = 12
FEW_COLUMNS = 12  # that SIGNIFICANCE allows for


def structure_in(data: Dataset, values: Array, residuals: Array) -> float:
    rows = _smoothed_rows(data)
    return structure(np.column_stack([data.X[rows], values[rows]]), residuals[rows])


def between_groups(data: Dataset, residuals: Array, parameters: int) -> float:
    """By Kruskal and Wallis's test of the groups' levels, and of their slopes along each input."""
    assert data.groups is not None
    # Residuals are smaller than the noise, by much if the groups are small.
    z, scores = _by_rank(residuals) * math.sqrt(max(1 - parameters / len(data), 0)), [0.0]
    sizes = np.maximum(np.bincount(data.groups), 1)
    slopes = [_by_rank(line) for line in data.X.T[:FEW_COLUMNS]]
    slopes = [line - (np.bincount(data.groups, line) / sizes)[data.groups] for line in slopes]
    for line in (np.ones(len(z)), *slopes):
        sums, squares = np.bincount(data.groups, line * z), np.bincount(data.groups, line**2)
        if (used := squares > 1e-9).sum() > 1:
            scores.append(_deviations(np.sum(sums[used] ** 2 / squares[used]), used.sum()))
    return max(scores)


def _smoothed_rows(data: Dataset) -> Array:
    """A fair sample of the measurements, in no order."""
    count = int(min(data.count, SMOOTHED_ROWS))
    if not data.recurring:
        return np.arange(count)
    evenly = np.searchsorted(np.cumsum(data.shares), (np.arange(count) + 0.5) * data.count / count)
    return np.random.default_rng(0).permutation(evenly)


def _deviations(chi_square: float, freedom: float) -> float:
    """Wilson and Hilferty: the cube root of chi-square is nearly normal."""
    variance = 2 / (9 * freedom)
    return float(((chi_square / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))


def structure(points: Array, residuals: Array) -> float:
    """How many standard deviations more alike the residuals of nearby points are than by chance.

    It takes the most telling of several smoothers: bins and steps along each coordinate, and
    nearest neighbours in all. Residuals count by rank, so a few wild ones cannot hide the rest.
    """
    count = len(residuals)
    z = _by_rank(residuals)
    ranks = np.column_stack([np.searchsorted(np.sort(line), line) for line in points.T]) / count
    *inputs, last = (_along(line, z) for line in ranks.T)
    # Chance gives the best of many columns a higher score, so that is taken off.
    chance = 2 * math.log(max(len(inputs) / FEW_COLUMNS, 1))
    scores = [math.sqrt(max(max(inputs, default=0) ** 2 - chance, 0)), last]
    ranks = ranks.astype(np.float32)
    distances = ranks @ (-2 * ranks.T) + np.sum(ranks**2, axis=1)
    np.fill_diagonal(distances, np.inf)
    closest = np.zeros((count, max(NEIGHBOURS)), int)
    for line in closest.T:  # so few are found sooner one at a time than by partitioning
        line[:] = distances.argmin(axis=1)
        distances[np.arange(count), line] = np.inf
    for k in (k for k in NEIGHBOURS if k < count / 3):
        nearest = closest[:, :k]
        # Most pairs of neighbours are counted twice, which doubles the variance.
        scores.append(np.sum(z[:, None] * z[nearest]) / math.sqrt(2 * k * count))
    return float(max(scores))


def _along(ranks: Array, z: Array) -> float:
    """The more telling of bins and steps along one coordinate."""
    count, scores = len(z), [0.0]
    bins = (ranks * min(BINS, count // 4)).astype(int)
    sizes = np.bincount(bins)
    if freedom := int(np.count_nonzero(sizes)) - 1:
        between = np.sum(np.bincount(bins, z) ** 2 / np.maximum(sizes, 1))
        scores.append(_deviations(between, freedom))
    if len(np.unique(ranks)) == count:  # this alone has any power on a dozen rows
        scores.append(serial_structure(z[np.argsort(ranks)]))
    return max(scores)


def serial_structure(residuals: Array) -> float:
    """Von Neumann's ratio of a sequence, by rank, in standard deviations beyond chance."""
    z, count = _by_rank(residuals), len(residuals)
    if count <= 2 or not z.any():
        return 0.0
    return math.atanh(1 - np.sum(np.diff(z) ** 2) / (2 * count)) * math.sqrt(count - 2)


def _by_rank(values: Array) -> Array:
    """Mid-ranks, with a mean of zero and a variance of one."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    z = (np.cumsum(counts) - counts / 2)[indices] - len(values) / 2
    return np.asarray(z / (z.std() or 1))

"""Tests for a pattern in residuals. Each gives standard deviations beyond chance."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from eqseek.data.dataset import Array, Dataset

SIGNIFICANCE = 3.5  # standard deviations; several smoothers are tried, so it is high
SMOOTHED_ROWS = 1000
NEIGHBOURS = (2, 10)
BINS = 12
FEW_COLUMNS = 12  # that SIGNIFICANCE allows for


def structure_in(data: Dataset, values: Array, residuals: Array, enough: float = math.inf) -> float:
    rows = _smoothed_rows(data)
    return structure(np.column_stack([data.X[rows], values[rows]]), residuals[rows], enough)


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


def structure(points: Array, residuals: Array, enough: float = math.inf) -> float:
    """How many standard deviations more alike the residuals of nearby points are than by chance.

    It takes the most telling of several smoothers: bins and steps along each coordinate, and
    nearest neighbours in all. Residuals count by rank, so a few wild ones cannot hide the rest.
    It tries no more once one gives `enough`.
    """
    best = 0.0
    for score in _scores(points, _by_rank(residuals)):
        if (best := max(best, score)) >= enough:
            break
    return float(best)


def _scores(points: Array, z: Array) -> Iterator[float]:
    count = len(z)
    ranks, scores = zip(*(_along(line, z) for line in points.T), strict=True)
    # Chance gives the best of many columns a higher score, so that is taken off.
    chance = 2 * math.log(max((len(scores) - 1) / FEW_COLUMNS, 1))
    yield from (math.sqrt(max(max(scores[:-1], default=0) ** 2 - chance, 0)), scores[-1])
    places = np.array([*ranks, np.ones(count)], np.float32)
    distances = places.T @ np.vstack([-2 * places[:-1], np.sum(places[:-1] ** 2, axis=0)])
    np.fill_diagonal(distances, np.inf)
    alike = 0.0
    for k in range(1, max((k for k in NEIGHBOURS if k < count / 3), default=0) + 1):
        nearest = distances.argmin(axis=1)  # so few are found sooner in turn than by partitioning
        distances[np.arange(count), nearest] = np.inf
        alike += z @ z[nearest]
        if (
            k in NEIGHBOURS
        ):  # most pairs of neighbours are counted twice, which doubles the variance
            yield alike / math.sqrt(2 * k * count)


def _along(line: Array, z: Array) -> tuple[Array, float]:
    """One coordinate's ranks, from 0 to 1; and the more telling of bins and steps along it."""
    count, order, scores = len(z), np.argsort(line), [0.0]
    ordered, ranks = line[order], np.empty(len(z))
    ranks[order] = (firsts := np.searchsorted(ordered, ordered)) / count
    bins = (ranks * min(BINS, count // 4)).astype(int)
    sizes = np.bincount(bins)
    if freedom := int(np.count_nonzero(sizes)) - 1:
        between = np.sum(np.bincount(bins, z) ** 2 / np.maximum(sizes, 1))
        scores.append(_deviations(between, freedom))
    if np.diff(firsts).all():  # this alone has any power on a dozen rows
        scores.append(_von_neumann(z[order]))
    return ranks, max(scores)


def serial_structure(residuals: Array) -> float:
    """Von Neumann's ratio of a sequence, by rank, in standard deviations beyond chance."""
    return _von_neumann(_by_rank(residuals))


def _von_neumann(z: Array) -> float:
    count = len(z)
    if count <= 2 or not z.any():
        return 0.0
    return math.atanh(1 - np.sum(np.diff(z) ** 2) / (2 * count)) * math.sqrt(count - 2)


def _by_rank(values: Array) -> Array:
    """Mid-ranks, with a mean of zero and a variance of one."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    z = (np.cumsum(counts) - counts / 2)[indices] - len(values) / 2
    return np.asarray(z / (z.std() or 1))

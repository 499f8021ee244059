"""Finds where the rows plainly contradict a shape constraint, whatever the formula may be."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from eqseek.data.classes import BERNOULLI
from eqseek.data.dataset import Array, Dataset
from eqseek.data.shape import DERIVATIVES, SYMMETRIES, Claim, Shape

# Plain is so many standard errors, and such a share of the target's range.
SIGNIFICANCE, SHARE = 5.0, 0.02
ROWS, MOST_BINS, BIN_ROWS, NEIGHBOURS = 1000, 12, 3, 4
NEAR = 0.05  # of the inputs' ranges: rows within it can speak for a point


def find_conflicts(shape: Shape, data: Dataset) -> Iterator[str]:
    """Each in words: the claim, and where."""
    rows = _Rows(shape, data.sample(ROWS))
    for claim in shape.claims if len(rows.y) > 2 * NEIGHBOURS else ():
        if data.noise == BERNOULLI and claim.kind not in ("increasing", "decreasing"):
            continue  # labels share only their trend with the log-odds
        if claim.kind in DERIVATIVES:
            where = rows.against_trend(claim) if claim.columns else rows.against_bound(claim)
        elif claim.kind in SYMMETRIES:
            where = rows.against_symmetry(claim)
        else:
            where = rows.against_point(claim) if claim.at else None
        if where:
            yield f"the data contradict {shape.text(claim)!r}: {where}"


class _Rows:
    """Those within the working range."""

    def __init__(self, shape: Shape, data: Dataset) -> None:
        (low, high), self._shape = np.array(shape.box).T, shape
        is_varying = data.highest > data.lowest
        is_within = np.all(((low <= data.X) & (high >= data.X))[:, is_varying], axis=1)
        self.data = data = data.take(is_within)
        self.X, self.y = data.X, data.y
        self._widths = np.where(is_varying, np.ptp(data.X, axis=0) if len(data) else 1, np.inf)
        self._least = SHARE * np.ptp(data.y) if len(data) else 0.0

    def _nearest(self, points: Array, count: int) -> tuple[Array, Array]:
        """Distances and rows."""
        from scipy.spatial import KDTree

        distances, rows = KDTree(self.X / self._widths).query(points / self._widths, count)
        return distances.reshape(len(points), -1), rows.reshape(len(points), -1)

    def _noise(self) -> Array:
        """For each row, from its error bar; or at most what it differs by from its neighbours."""
        if self.data.sigma is not None and self.data.noise != "weighted":
            return self.data.sigma
        near = self._nearest(self.X, NEIGHBOURS + 1)[1]
        differences = np.abs(self.y - self.y[near[:, 1]])
        return np.asarray(np.maximum(np.median(differences), np.median(differences[near], axis=1)))

    def _row(self, k: int) -> str:
        return f"{self._shape.target} is {self.y[k]:.4g} in row {self.data.origins[k] + 1}"

    def against_bound(self, claim: Claim) -> str | None:
        excess = DERIVATIVES[claim.kind][1] * ((claim.value or 0) - self.y)
        is_plain = excess > SIGNIFICANCE * self._noise()
        is_most = np.mean(excess > self._least) > 0.5 + SIGNIFICANCE / 2 / np.sqrt(len(excess))
        if is_plain.sum() < BIN_ROWS and not is_most:
            return None
        return f"{np.sum(excess > 0):,} rows are beyond it, and {self._row(int(excess.argmax()))}"

    def against_point(self, claim: Claim) -> str | None:
        columns = list(claim.columns)
        distances = np.abs((self.X[:, columns] - claim.at) / self._widths[columns]).max(axis=1)
        near = np.argsort(distances, kind="stable")[: 2 * NEIGHBOURS]
        misses = self.y[near] - (claim.value or 0)
        is_plain = np.abs(misses).min() > max(self._least, 2 * np.ptp(misses))
        # Beyond the last row a law may be steep, as at a critical point.
        spots = self.X[near][:, columns]
        is_among = np.all((spots.min(axis=0) <= claim.at) & (claim.at <= spots.max(axis=0)))
        is_near = is_among and distances.min() <= NEAR
        return f"near it, {self._row(near[0])}" if is_near and is_plain else None

    def against_symmetry(self, claim: Claim) -> str | None:
        """Rows that are as near a row's image as its neighbour is to it should differ as little."""
        spacings, own = (each[:, 1] for each in self._nearest(self.X, 2))
        distances, images = (each[:, 0] for each in self._nearest(claim.mirrored(self.X), 1))
        is_paired = distances <= 2 * np.median(spacings)
        misses = np.abs(self.y - SYMMETRIES[claim.kind] * self.y[images]) * is_paired
        usual = max(SIGNIFICANCE * np.median(np.abs(self.y - self.y[own])), self._least)
        if is_paired.sum() < 2 * NEIGHBOURS or np.median(misses[is_paired]) <= usual:
            return None
        worst = int(misses.argmax())
        return f"{self._row(worst)}, but near its mirror image {self._row(images[worst])}"

    def against_trend(self, claim: Claim) -> str | None:
        """Means over stretches of the input keep its trend and its bend."""
        (column,), (order, side) = claim.columns, DERIVATIVES[claim.kind]
        places, means, covariance = self._binned(column)
        best, found = SIGNIFICANCE, None
        for bins in map(list, combinations(range(len(places)), order + 1)):
            x, weights = places[bins], np.array([-1.0, 1.0])
            if order == 2:
                weights = np.array([x[2] - x[1], x[0] - x[2], x[1] - x[0]]) / (x[2] - x[0])
            breach = -side * weights @ means[bins]
            score = breach / np.sqrt(weights @ covariance[np.ix_(bins, bins)] @ weights + 1e-300)
            if score > best and breach > self._least:
                best, found = score, bins
        if found is None:
            return None
        name = self._shape.symbols[column]
        spots = (f"{means[k]:.4g} at {name} = {places[k]:.4g}" for k in found)
        others = " with the other inputs held" * bool(np.isfinite(self._widths).sum() > 1)
        return f"{self._shape.target} averages {', then '.join(spots)}{others}"

    def _binned(self, column: int) -> tuple[Array, Array, Array]:
        """Each bin's place and mean, allowing for the other inputs; and the means' covariance."""
        x, count = self.X[:, column], min(MOST_BINS, len(self.y) // BIN_ROWS)
        edges = np.quantile(x, np.arange(1, count) / count)
        bins = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
        members = np.eye(bins.max() + 1)[bins]
        others = np.delete((self.X - self.X.mean(axis=0)) / self._widths, column, axis=1)
        terms = [others, others**2, others**3]
        if self.data.groups is not None:
            terms.append(self.data.groups[:, None] == np.unique(self.data.groups)[1:])
        extra = np.hstack(terms)
        design = np.hstack([members, extra - extra.mean(axis=0)])
        freedom = len(x) - np.linalg.matrix_rank(design)
        if freedom < 2 * NEIGHBOURS:
            return np.zeros(0), np.zeros(0), np.zeros((0, 0))
        inverse = np.linalg.pinv(design)
        squares = (self.y - design @ (inverse @ self.y)) ** 2 * len(x) / freedom
        own = inverse[: members.shape[1]]  # a bin's own scatter counts if it is above the rest's
        covariance = own * np.maximum(squares, squares.mean()) @ own.T
        return x @ members / members.sum(axis=0), own @ self.y, covariance

"""Finds the few columns of a wide table that matter, before any formula is known.

A column may say nothing alone: it is drowned by a stronger one, or acts only in a product. So
columns are chosen one at a time, by what they say of the residuals of a polynomial in the others.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.polynomial_surrogate import smooth

MOST_CHOSEN, FITTED_ROWS, MOST_TERMS = 8, 1000, 84
TRIED, TRIED_PAIRS, PAIRED = 5, 2, 400  # at each step; and the columns that pairs are sought among
CLEAR = 0.6  # a column must gain this share of the nats that chance gives the best of so many


class Screening(NamedTuple):
    relevance: Array  # of each column; positive
    chosen: list[int]  # those that surely matter, from the first found


def screen(X: Array, y: Array) -> Screening:
    ranks = _standard_ranks(X).astype(np.float32)
    shapes = np.stack(
        [ranks, ranks**2 - 1, ranks**3 - 1.8 * ranks, ranks**2 * (ranks**2 - 2.57) + 0.77]
    )
    shapes /= np.sqrt(np.mean(shapes**2, axis=1, keepdims=True)) + 1e-9
    relevance = _hints(shapes, y, np.ones((len(y), 1)))
    X, y, shapes = X[:FITTED_ROWS], y[:FITTED_ROWS], shapes[:, :FITTED_ROWS]
    # A sum is simple as it is, and a product in logarithms, or failing that in ranks.
    is_one_sided = y.min() > 0 or y.max() < 0
    targets = (y, np.log(np.abs(y)) if is_one_sided else _standard_ranks(y))
    ways = [_select(X, shapes, t / np.abs(t).max()) for t in targets if np.ptp(t)]
    _, chosen, hints = min(ways, key=lambda way: way[0], default=(0, [], relevance))
    relevance = (np.maximum(relevance, hints) + 1) / len(ranks)
    relevance[chosen] += 100 * relevance.max() * np.linspace(2, 1, len(chosen))
    return Screening(relevance, chosen)


def _standard_ranks(table: Array) -> Array:
    ranks = np.argsort(np.argsort(table, axis=0, kind="stable"), axis=0)
    return np.asarray((ranks - ranks.mean(axis=0)) / ranks.std(axis=0))


def _hints(shapes: Array, residuals: Array, factors: Array) -> Array:
    """Each column's best chi-square: with the residuals times a factor, or with their size."""
    ranks = _standard_ranks(residuals)
    vectors = np.column_stack([ranks[:, None] * factors, _standard_ranks(np.abs(residuals))])
    vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-300)
    return np.asarray(
        ((vectors.T.astype(np.float32) @ shapes) ** 2).max(axis=(0, 1)) / len(ranks), float
    )


def _select(X: Array, shapes: Array, target: Array) -> tuple[float, list[int], Array]:
    """The nats left in the residuals, the columns chosen, and the hints for the others."""
    chosen: list[int] = []
    residuals, price = target - target.mean(), math.log(X.shape[1])
    length, start = (_length(residuals, 1),) * 2
    while True:
        factors = np.column_stack([np.ones(len(target)), shapes[0][:, chosen], target - residuals])
        hints = _hints(shapes, residuals, factors)
        hints[chosen] = 0
        likeliest = np.argsort(-hints, kind="stable")
        options = [[j] for j in likeliest[:TRIED].tolist()]
        options += _pairs(shapes[0], residuals, likeliest[: min(PAIRED, len(hints) - len(chosen))])
        fits = [_fit(X[:, [*chosen, *option]], target) for option in options]
        lengths = [
            own + price * len(option) for (own, _), option in zip(fits, options, strict=True)
        ]
        best = int(np.argmin(lengths))
        if not lengths[best] < length - CLEAR * price or len(chosen) >= MOST_CHOSEN:
            return length - start + price * len(chosen), chosen, hints
        (length, residuals), chosen = fits[best], [*chosen, *options[best]]


def _pairs(ranks: Array, residuals: Array, among: Array) -> list[list[int]]:
    """The pairs of columns whose products are most like the residuals."""
    own, signal = ranks[:, among], _standard_ranks(residuals).astype(np.float32)
    likeness = np.triu(np.abs((own.T * signal) @ own), 1).ravel()
    best = np.argpartition(-likeness, TRIED_PAIRS)[:TRIED_PAIRS]
    return [among[list(divmod(k, len(among)))].tolist() for k in sorted(best.tolist())]


def _fit(X: Array, target: Array) -> tuple[float, Array]:
    """The best polynomial's length and residuals, among a few degrees."""
    sizes = [math.comb(X.shape[1] + degree, degree) for degree in (1, 2, 3, 5)]
    usable = [size for size in sizes[1:] if size <= min(MOST_TERMS, len(X) / 3)] or sizes[:1]
    fits = [(target - smooth(X, target, np.ones(len(X)), size), size) for size in usable]
    return min(((_length(own, size), own) for own, size in fits), key=lambda fit: fit[0])


def _length(residuals: Array, terms: int) -> float:
    """In nats, by generalised cross-validation, which allows for what terms fit by chance."""
    count = len(residuals)
    squares = max(float(np.mean(residuals**2)), 1e-14)
    return count / 2 * math.log(squares / max(1 - terms / count, 1e-3) ** 2)

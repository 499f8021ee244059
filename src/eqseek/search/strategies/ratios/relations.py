"""Finds the first linear relation among many lines of values, and the few lines that it needs."""

from __future__ import annotations

import numpy as np

from eqseek.fitting.gauss_newton import losses_without, upper
from eqseek.jit.blocks import Array

INDEPENDENCE = 1e-11  # the least share of a line that must be new, for it to be worth having
EXACT = 3e-14  # a line with less that is new depends on the others
# Smooth lines are each less new than the last, until a ratio of them fits anything. So a relation
# needs a fall by this much more than any before it; or, if it is sparse and exact, by this much.
FALL, EXACT_FALL, SPARSE = 50.0, 10.0, 0.5
SIGNIFICANCE = 10.0  # times the residual: what a needed line's loss would add


def cheapest_products(costs: Array, count: int) -> Array:
    """The `count` cheapest lines of exponents, given each atom's cost at each exponent."""
    width = costs.shape[1]
    exponents, totals, count = np.zeros((1, len(costs)), int), np.zeros(1), max(count, 1)
    for atom, own in enumerate(costs):
        sums = (totals[:, None] + own).ravel()
        bar = np.partition(sums, count)[count] if count < len(sums) else np.inf
        near = ((sums <= bar) & (sums < np.inf)).nonzero()[0]  # sorting them all is slow
        kept = near[np.argsort(sums[near], kind="stable")[:count]]
        exponents, totals = exponents[kept // width], sums[kept]
        exponents[:, atom] = kept % width
    return exponents


def products(atoms: Array, exponents: Array) -> Array:
    """One line of values for each line of exponents."""
    vectors = np.ones((len(exponents), atoms.shape[1]))
    for atom, own in zip(atoms, exponents.T, strict=False):
        vectors *= np.vander(atom, own.max() + 1, increasing=True).T.copy()[own]
    return vectors


def _triangle(vectors: Array) -> tuple[Array, Array]:
    """R of the QR factorisation, with rows and lines brought to one size; and the sizes."""
    vectors = vectors / (np.abs(vectors).mean(axis=1, keepdims=True) + 1e-300)
    vectors /= np.abs(vectors).max(axis=0) + 1e-300
    sizes = np.linalg.norm(vectors, axis=1) + 1e-300
    return upper(vectors.T / sizes), sizes


def independent(vectors: Array) -> Array:
    """The places of the lines that do not depend on earlier ones."""
    return np.flatnonzero(np.abs(np.diag(_triangle(vectors)[0])) > INDEPENDENCE)


def first_relation(vectors: Array) -> tuple[Array, Array] | None:
    """Places, and coefficients by which those lines add up to about zero. The last is one."""
    factor, sizes = _triangle(vectors)
    news = np.maximum(np.abs(np.diag(factor)), 1e-16)
    exact = np.flatnonzero(news < EXACT)
    news = news[: exact[0] + 1] if len(exact) else news
    falls = np.minimum.accumulate(news)[:-1] / news[1:]
    if not len(falls):
        return None
    last = len(falls) if len(exact) and falls[-1] > EXACT_FALL else int(falls.argmax()) + 1
    is_sudden = falls[last - 1] > FALL * falls[: last - 1].max(initial=1)
    if not (is_sudden or (news[last] < EXACT and falls[last - 1] > EXACT_FALL)):
        return None
    tolerance = SIGNIFICANCE * news[last] + 1e-14
    places, coefficients = _needed(factor[: last + 1, : last + 1], tolerance)
    if not is_sudden and len(places) > SPARSE * last:
        return None
    scales = sizes[places] * np.abs(vectors[places]).mean(axis=1)
    return places, coefficients * scales[-1] / scales


def _needed(factor: Array, tolerance: float) -> tuple[Array, Array]:
    """Drop lines, many at a time, for as long as the last stays within tolerance of the rest."""
    places = np.arange(len(factor))
    while True:
        solution, losses = losses_without(factor)
        order, count = np.argsort(losses), min(int(np.sum(losses < tolerance)), len(losses) - 1)
        while count:
            kept = np.delete(np.arange(len(places)), order[:count])
            smaller = upper(factor[:, kept])
            if abs(smaller[-1, -1]) < tolerance:
                factor, places = smaller, places[kept]
                break
            count //= 4
        if not count:
            return places, np.append(-solution, 1)

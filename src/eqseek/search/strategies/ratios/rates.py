"""Finds the rate c at which a target is a ratio of polynomials in exp(c*u) and other atoms."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.search.strategies.ratios.relations import products

SPANS = np.log([0.5, 40.0])  # of c*u over the rows, in logarithms
GRID, REFINEMENTS = 18, 9
FOUND = 1e-4  # of the mismatch at a typical rate


def _mismatches(fixed: Array, degrees: Array, arguments: Array, y: Array) -> Array:
    """For each argument u: the squared sine of the least angle from polynomials to y times them.

    Their terms are the `fixed` lines, each times exp(-u) to its degree.
    """
    vectors = fixed * np.exp(-degrees[:, None] * arguments[:, None])
    both = np.array([vectors, vectors * y])
    both /= np.abs(both).mean(axis=3, keepdims=True) + 1e-300
    both /= np.abs(both).max(axis=(0, 2), keepdims=True)
    is_usable, found = np.isfinite(both).all(axis=(0, 2, 3)), np.ones(len(arguments))
    plain, scaled = np.linalg.qr(both[:, is_usable].mT)[0]
    found[is_usable] = np.linalg.svd(scaled - plain @ (plain.mT @ scaled), compute_uv=False)[:, -1]
    return found**2


def find_plain_rate(atoms: Array, exponents: Array, arguments: Array, y: Array) -> int | None:
    """Which argument, if any, needs no rate but one. That is far quicker to try than every rate."""
    misses = _mismatches(products(atoms, exponents[:, :-1]), exponents[:, -1], arguments, y)
    return int(misses.argmin()) if misses.min() < FOUND**2 * np.median(misses) else None


def find_rate(atoms: Array, exponents: Array, u: Array, y: Array) -> float | None:
    """The last of each line of `exponents` is the exponential's. A ratio fits either sign of c."""
    z, fixed = (u - u.min()) / np.ptp(u), products(atoms, exponents[:, :-1])

    def mismatch(span: float) -> float:
        return float(_mismatches(fixed, exponents[:, -1], np.exp(span) * z[None], y)[0])

    spans = np.linspace(SPANS[0], SPANS[1], GRID)
    logs = np.log(_mismatches(fixed, exponents[:, -1], np.outer(np.exp(spans), z), y) + 1e-40)
    k = 1 + int(np.diff(logs, 2).argmax())  # the sharpest dip, since the mismatch also drifts
    span, least = _descend(
        mismatch, list(zip(np.exp(logs[k - 1 : k + 2]), spans[k - 1 :], strict=False))
    )
    return (
        -float(np.exp(span) / np.ptp(u))
        if least < FOUND**2 * np.exp(logs[k - 1 : k + 2]).max()
        else None
    )


def _descend(
    square: Callable[[float], float], tried: list[tuple[float, float]]
) -> tuple[float, float]:
    """The place and value of a square's zero, by parabolas through the best three points."""
    for _ in range(REFINEMENTS):
        (fa, a), (fb, b), (fc, c) = sorted(tried)[:3]
        first, second = (a - b) * (fa - fc), (a - c) * (fa - fb)
        place = a - ((a - b) * first - (a - c) * second) / (2 * (first - second) + 1e-300)
        if not 1e-12 < abs(place - a) < 0.5:
            break
        tried.append((square(place), place))
    return min(tried)[::-1]

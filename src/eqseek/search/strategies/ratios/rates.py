"""Finds the rate c at which a target is a ratio of polynomials in exp(c*u) and other atoms."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.search.strategies.ratios.relations import products

SPANS = np.log([0.5, 40.0])  # of c*u over the rows, in logarithms
GRID, REFINEMENTS = 18, 9
FOUND = 1e-4  # of the mismatch at a typical rate


def _mismatch(vectors: Array, y: Array) -> float:
    """The squared sine of the least angle between some polynomials and y times them."""
    both = np.array([vectors, vectors * y])
    both /= np.abs(both).mean(axis=2, keepdims=True) + 1e-300
    both /= np.abs(both).max(axis=(0, 1))
    if not np.isfinite(both).all():
        return 1.0
    plain, scaled = np.linalg.qr(both.transpose(0, 2, 1))[0]
    return float(np.linalg.svd(scaled - plain @ (plain.T @ scaled), compute_uv=False)[-1] ** 2)


def find_plain_rate(atoms: Array, exponents: Array, arguments: Array, y: Array) -> int | None:
    """Which argument, if any, needs no rate but one. That is far quicker to try than every rate."""
    fixed = products(atoms, exponents[:, :-1])
    misses = [_mismatch(fixed * np.exp(-np.outer(exponents[:, -1], u)), y) for u in arguments]
    return int(np.argmin(misses)) if min(misses) < FOUND**2 * np.median(misses) else None


def find_rate(atoms: Array, exponents: Array, u: Array, y: Array) -> float | None:
    """The last of each line of `exponents` is the exponential's. A ratio fits either sign of c."""
    z, fixed = (u - u.min()) / np.ptp(u), products(atoms, exponents[:, :-1])

    def mismatch(span: float) -> float:
        return _mismatch(fixed * np.exp(-np.exp(span) * np.outer(exponents[:, -1], z)), y)

    spans = np.linspace(SPANS[0], SPANS[1], GRID)
    logs = np.log([mismatch(span) + 1e-40 for span in spans])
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

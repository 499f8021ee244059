"""Finds lines of a large table whose weighted sum is exactly a target, by sorting.

A greedy search misses them when none is much use alone. But if the target is a sum of two lines,
they become parallel once the target is projected out, so a ratio of two projections brings them
side by side. With a few dozen likely lines projected out as well, the sum may hold those too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import losses_without, upper

PROJECTIONS = 4
SPARE_ROWS = 12  # beyond the lines in use, so that chance cannot give an exact fit
NOVELTY = 1e-3  # a likely line must be this far outside the span of the others
CLOSE = 1e-4  # the largest residual, relative to what the base leaves
SIGNIFICANCE = 30.0  # standard errors by which a line must be needed
LONGEST = 7
SAME = 4e-9  # the relative difference within which two lines' ratios are one


def collide(
    table: Array,
    base: Array,
    target: Array,
    attempts: Sequence[Sequence[int]],
    rng: np.random.Generator,
) -> list[int] | None:
    """The lines of an exact sum, beside those of `base`, or None.

    Each attempt has its own likely lines. Two more may be any in the table.
    """
    free = _extended(np.zeros((0, len(target))), base, 1e-9)[0]
    sets, directions = [], []
    for likely in attempts:
        room = len(target) - SPARE_ROWS - 2
        span, kept = _extended(free, table[list(likely)], NOVELTY, room)
        whole, is_new = _extended(span, target[None], 1e-13)
        others = rng.standard_normal((PROJECTIONS - 1, len(target)))
        sets.append(([int(likely[k]) for k in kept], bool(is_new)))
        directions += [whole[-1:], others - others @ whole.T @ whole]
    # One pass over the table serves every attempt. The last two directions give each line's size.
    projections = np.concatenate([*directions, rng.standard_normal((2, len(target)))]) @ table.T
    sizes = np.abs(projections[-2]) + np.abs(projections[-1])
    for k, (chosen, is_open) in enumerate(sets):
        own = projections[k * PROJECTIONS :][:PROJECTIONS]
        chosen += _parallel_pair(own, sizes) if is_open else []
        vectors = np.concatenate([table[chosen], target[None]])
        if needed := _needed(vectors - vectors @ free.T @ free, chosen):
            return needed
    return None


def _extended(
    span: Array, lines: Array, novelty: float, room: float = math.inf
) -> tuple[Array, list[int]]:
    """Orthonormal lines, with one more for each of `lines` that is new enough; and their places."""
    size, kept = len(span), list[int]()
    span, least = np.concatenate([span, lines]), novelty**2 * np.einsum("kr,kr->k", lines, lines)
    for k, line in enumerate(lines):
        if size >= room:
            break
        known = span[:size]
        new = line - known.dot(line).dot(known)
        if new.dot(new) > least[k]:
            new -= known.dot(new).dot(known)  # once leaves rounding errors along the span
            span[size], size = new / math.sqrt(new.dot(new) + 1e-300), size + 1
            kept.append(k)
    return span[:size], kept


def _parallel_pair(projections: Array, sizes: Array) -> list[int]:
    """The two lines whose difference lies most nearly along the first direction."""
    usable = (np.abs(projections[-1]) > 1e-10 * sizes).nonzero()[0]
    own = projections.take(usable, axis=1)
    order = np.argsort(own[1] / own[-1])
    ratios = (own[:-1] / own[-1]).take(order, axis=1)
    along, first, second = np.abs(ratios[:, 1:] - ratios[:, :-1])
    scales = np.abs(ratios[1]) + np.abs(ratios[2])
    # Lines that are the same in other words differ by no more than their rounding.
    is_apart = along > SAME * np.abs(ratios[0, 1:])
    misses = np.where(is_apart, (first + second + 1e-14 * scales[1:]) / along, np.inf)
    if not misses.min(initial=np.inf) < np.inf:
        return []
    best, sums = int(misses.argmin()), ratios[0] + ratios[1]
    twins = (np.abs(sums - sums[k]) <= SAME * abs(sums[k]) for k in (best, best + 1))
    return [int(usable[order[each].min()]) for each in twins]  # the first of each kind


def _needed(vectors: Array, chosen: list[int]) -> list[int] | None:
    """Drop the lines that an exact sum does not need. The last of `vectors` is the target."""
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    while chosen and np.isfinite(vectors).all():
        factor = upper(vectors.T)
        residual = abs(factor[-1, -1])
        if residual > CLOSE or not np.diag(factor)[:-1].all():
            return None
        losses = losses_without(factor)[1]
        weakest = int(losses.argmin())
        if losses[weakest] > SIGNIFICANCE * max(residual, 1e-14):
            return chosen if len(chosen) <= LONGEST else None
        vectors, chosen = np.delete(vectors, weakest, 0), chosen[:weakest] + chosen[weakest + 1 :]
    return None

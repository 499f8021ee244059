"""Finds lines of a large table whose weighted sum is exactly a target, by sorting.

A greedy search misses them when none is much use alone. But if the target is a sum of two lines,
they become parallel once the target is projected out, so a ratio of two projections brings them
side by side. With a few dozen likely lines projected out as well, the sum may hold those too.
"""

from __future__ import annotations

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


def collide(
    table: Array, base: Array, target: Array, likely: Sequence[int], rng: np.random.Generator
) -> list[int] | None:
    """The lines of an exact sum, beside those of `base`, or None. Two may be any in the table."""
    span = np.zeros((0, len(target)))
    for line in base:
        span = _extend(span, line, 1e-9)
    free, chosen = span, []
    for k in likely:
        if len(span) < len(target) - SPARE_ROWS - 2:
            span, before = _extend(span, table[k], NOVELTY), len(span)
            chosen += [int(k)] * (len(span) - before)
    whole = _extend(span, target, 1e-13)
    if len(whole) > len(span):
        others = rng.standard_normal((PROJECTIONS - 1, len(target)))
        others -= others @ whole.T @ whole
        chosen += _parallel_pair(np.vstack([whole[-1], others]) @ table.T, table)
    vectors = np.vstack([table[chosen], target])
    return _needed(vectors - vectors @ free.T @ free, chosen)


def _extend(span: Array, line: Array, novelty: float) -> Array:
    """Orthonormal lines, with one more if `line` is new enough."""
    new = line - span.T @ (span @ line)
    new -= span.T @ (span @ new)  # once leaves rounding errors along the span
    size = np.linalg.norm(new)
    return np.vstack([span, new / size]) if size > novelty * np.linalg.norm(line) else span


def _parallel_pair(projections: Array, table: Array) -> list[int]:
    """The two lines whose difference lies most nearly along the first direction."""
    usable = np.flatnonzero(np.abs(projections[-1]) > 1e-10 * np.abs(table[:, :4]).sum(axis=1))
    ratios = projections[:-1, usable] / projections[-1, usable]
    # Of lines that are the same in other words, only the first is kept.
    firsts = np.unique((ratios[0] + ratios[1]).view(np.int64) >> 24, return_index=True)[1]
    order = firsts[np.argsort(ratios[1, firsts])]
    gaps = np.abs(np.diff(ratios[:, order]))
    misses = (gaps[1:].sum(axis=0) + 1e-14 * np.abs(ratios[1:, order[1:]]).sum(axis=0)) / gaps[0]
    if not np.isfinite(misses).any():
        return []
    best = np.nanargmin(misses)
    return [int(k) for k in usable[order[best : best + 2]]]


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

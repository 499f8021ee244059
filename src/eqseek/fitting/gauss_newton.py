"""The careful fit behind every reported constant and error: Gauss-Newton by QR and SVD."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import lane_count
from eqseek.kernels.evaluate import CHUNK_ROWS, differentiate

PASSES, HALVINGS = 100, 8
RANK_TOLERANCE = 1e-13
SETTLED = 1e-3  # a step of fewer standard errors than this changes nothing that is printed


class Regression(NamedTuple):
    formula: Formula
    precision_root: Array  # triangular; its square is the normal matrix
    squares: float  # the sum of squared, weighted residuals


def triangle(formula: Formula, blocks: Array, y: Array, weights: Array) -> Array:
    """R of the QR factorisation of [Jacobian, residuals], weighted, a chunk of rows at a time."""
    size = len(formula.constants) + 1
    pieces = []
    for start in range(0, len(y), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        own = blocks[start // lane_count() : rows.stop // lane_count()]
        values, slopes = differentiate(formula, own, len(y[rows]))
        vectors = np.vstack([slopes, values - y[rows]]) * weights[rows]
        if not np.isfinite(vectors).all():
            return np.full((size, size), np.inf)
        pieces.append(upper(vectors.T))
    if len(pieces) == 1 and len(y) >= size:
        return pieces[0]
    return upper(np.vstack([*pieces, np.zeros((size, size))]))


def upper(matrix: Array) -> Array:
    """R of the QR factorisation. On small matrices, NumPy's own takes as long again to mask it."""
    packed = np.linalg.qr(matrix, "raw")[0].mT[..., : matrix.shape[-1], :]
    return np.where(_is_upper(*packed.shape[-2:]), packed, 0.0)


@lru_cache(maxsize=256)
def _is_upper(rows: int, columns: int) -> Array:
    return np.arange(rows)[:, None] <= np.arange(columns)


def upper_if_finite(matrix: Array) -> Array:
    """Or else infinite, which `descend` takes for a step too far."""
    return upper(matrix) if np.isfinite(matrix).all() else np.full([len(matrix.T)] * 2, np.inf)


def losses_without(full: Array) -> tuple[Array, Array]:
    """From R of [lines, target]: the lines' coefficients, and the residual that each saves."""
    inverse = np.linalg.inv(full[:-1, :-1])
    solution = inverse @ full[:-1, -1]
    return solution, np.abs(solution) / np.linalg.norm(inverse, axis=1)


def _decompose(precision_root: Array) -> tuple[Array, Array, Array, Array]:
    """The SVD with columns scaled to one, so that the constants' units do not matter."""
    norms = np.maximum(np.abs(precision_root).max(axis=0, initial=0), 1e-300)
    return (*np.linalg.svd(precision_root / norms, full_matrices=False), norms)


def regress(
    formula: Formula, blocks: Array, y: Array, weights: Array, passes: int = PASSES
) -> Regression | None:
    """Minimise the weighted squares from a nearby start. None if any row is undefined.

    It tries at most `passes` sets of new values, each on all rows.
    """

    def triangle_at(values: Array) -> Array:
        return triangle(formula.with_constants(values.tolist()), blocks, y, weights)

    found = descend(triangle_at, np.array(formula.constants), len(y), passes)
    if found is None:
        return None
    values, full = found
    squares = float(np.sum(full[:, -1] ** 2))
    return Regression(formula.with_constants(values.tolist()), full[:-1, :-1], squares)


def descend(
    triangle_at: Callable[[Array], Array],
    values: Array,
    rows: int,
    passes: int = PASSES,
    settled: float = SETTLED,
    bounds: tuple[Array | float, Array | float] = (-np.inf, np.inf),
) -> tuple[Array, Array] | None:
    """Gauss-Newton on any parameters, within bounds. Return them and their `triangle`."""
    full = triangle_at(values)
    if not np.isfinite(np.sum(full[:, -1] ** 2) + full.sum()):
        return None
    while passes and len(values):
        squares, free = np.sum(full[:, -1] ** 2), _free(full, values, bounds)
        step, gain = newton_step(full, free)
        if gain * rows <= settled**2 * squares:
            break
        # So near the minimum, the squares change by less than their rounding; the slope does not.
        is_fine = gain * rows <= SETTLED**2 * squares
        for halving in range(1 if is_fine else min(HALVINGS, passes)):
            passes -= 1
            trial = np.clip(values - step / 2**halving, *bounds)
            attempt = triangle_at(trial)
            if np.isfinite(attempt).all() and (
                newton_step(attempt, free)[1] < gain
                if is_fine
                else np.sum(attempt[:, -1] ** 2) < squares
            ):
                values, full = trial, attempt
                break
            if np.all(np.abs(step) <= 1e-12 * np.abs(values)):
                break
        if values is not trial:
            break
    return values, full


def _free(full: Array, values: Array, bounds: tuple[Array | float, Array | float]) -> Array:
    """The parameters that are not pressed against a bound."""
    slopes = full[:-1, :-1].T @ full[:-1, -1]
    return np.asarray(~np.where(slopes > 0, values <= bounds[0], values >= bounds[1]))


def newton_step(full: Array, free: Array) -> tuple[Array, float]:
    """What to subtract from the parameters, and the fall in squares that it promises."""
    step = np.zeros(len(free))
    if not free.any():
        return step, 0.0
    left, singular, right, norms = _decompose(full[:-1, :-1][:, free])
    usable = singular > RANK_TOLERANCE * singular[0]
    removable = (left.T @ full[:-1, -1])[usable]
    step[free] = right[usable].T @ (removable / singular[usable]) / norms
    return step, float(np.sum(removable**2))


def invert(precision_root: Array) -> tuple[Array, Array]:
    """A root of the covariance, and the directions that the data do not fix, a column to each.

    The root leaves those directions out. They are in units of each constant's own effect.
    """
    if not len(precision_root):
        return precision_root, precision_root
    _, singular, right, norms = _decompose(precision_root)
    usable = singular > RANK_TOLERANCE * singular[0]
    return right[usable].T / singular[usable] / norms[:, None], right[~usable].T


def standard_errors(precision_root: Array) -> Array:
    """Each constant's error at a noise level of one; infinite where the data cannot fix it."""
    root, unfixed = invert(precision_root)
    errors = np.hypot.reduce(root, axis=1, initial=0)
    return np.where((np.abs(unfixed) > 1e-6).any(axis=1), np.inf, errors)


def round_within(values: Array, precision_root: Array, shift: float, least: Array | int) -> Array:
    """Give each value the fewest digits that keep the fit within `shift` standard errors."""
    rounded, moved = np.array(values, float), np.zeros(len(values))
    for k, (value, fewest) in enumerate(np.broadcast(values, least)):
        for digits in range(min(fewest, 17), 18):
            rounded[k] = float(f"{value:.{digits}g}")
            trial = moved + precision_root[:, k] * (rounded[k] - value)
            if trial @ trial <= shift**2 * (k + 1) / len(values):
                break
        moved = trial
    return rounded


def leverages(slopes: Array) -> Array:
    """The share of each row's fitted value that comes from itself, given the weighted slopes."""
    if not len(slopes):
        return np.zeros(slopes.shape[1])
    left, singular, _, _ = _decompose(slopes.T)
    return np.asarray(np.sum(left[:, singular > RANK_TOLERANCE * singular[0]] ** 2, axis=1))

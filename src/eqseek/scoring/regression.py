"""The careful fit behind every reported constant and error: Gauss-Newton by QR and SVD."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.blocks import lane_count
from eqseek.kernels.evaluate import CHUNK_ROWS, differentiate
from eqseek.scoring.dataset import Array

PASSES, HALVINGS = 100, 8
RANK_TOLERANCE = 1e-13
SETTLED = 1e-3  # a step of fewer standard errors than this changes nothing that is printed


class Regression(NamedTuple):
    formula: Formula
    factor: Array  # triangular; its square is the normal matrix
    squares: float  # the sum of squared, weighted residuals


def triangle(formula: Formula, blocks: Array, y: Array, weights: Array) -> Array:
    """R of the QR factorisation of [Jacobian, residuals], weighted, a chunk of rows at a time."""
    size = len(formula.constants) + 1
    pieces = []
    for start in range(0, len(y), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        own = blocks[start // lane_count() : rows.stop // lane_count()]
        values, slopes = differentiate(formula, own, len(y[rows]))
        lines = np.vstack([slopes, values - y[rows]]) * weights[rows]
        if not np.isfinite(lines).all():
            return np.full((size, size), np.inf)
        pieces.append(_upper(lines.T))
    if len(pieces) == 1 and len(y) >= size:
        return pieces[0]
    return _upper(np.vstack([*pieces, np.zeros((size, size))]))


def _upper(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, "r"))


def _decompose(factor: Array) -> tuple[Array, Array, Array, Array]:
    """The SVD with columns scaled to one, so that the constants' units do not matter."""
    norms = np.maximum(np.abs(factor).max(axis=0, initial=0), 1e-300)
    return (*np.linalg.svd(factor / norms, full_matrices=False), norms)


def regress(
    formula: Formula, blocks: Array, y: Array, weights: Array, passes: int = PASSES
) -> Regression | None:
    """Minimise the weighted squares from a nearby start. None if any row is undefined.

    It tries at most `passes` sets of new values, each on all rows.
    """
    full = triangle(formula, blocks, y, weights)
    if not np.isfinite(np.sum(full[:, -1] ** 2) + full.sum()):
        return None
    while passes and formula.constants:
        left, singular, right, norms = _decompose(full[:-1, :-1])
        usable = singular > RANK_TOLERANCE * singular[0]
        removable, squares = (left.T @ full[:-1, -1])[usable], np.sum(full[:, -1] ** 2)
        if np.sum(removable**2) * len(y) <= SETTLED**2 * squares:
            break
        step = right[usable].T @ (removable / singular[usable]) / norms
        for halving in range(min(HALVINGS, passes)):
            passes -= 1
            trial = formula.with_constants((formula.constants - step / 2**halving).tolist())
            attempt = triangle(trial, blocks, y, weights)
            if np.sum(attempt[:, -1] ** 2) < squares and np.isfinite(attempt).all():
                formula, full = trial, attempt
                break
            if np.all(np.abs(step) <= 1e-12 * np.abs(formula.constants)):
                break
        if formula is not trial:
            break
    return Regression(formula, full[:-1, :-1], float(np.sum(full[:, -1] ** 2)))


def standard_errors(factor: Array) -> Array:
    """Each constant's error at a noise level of one; infinite where the data cannot fix it."""
    if not len(factor):
        return np.zeros(0)
    _, singular, right, norms = _decompose(factor)
    usable = singular > RANK_TOLERANCE * singular[0]
    errors = np.sqrt(np.sum((right[usable] / singular[usable, None]) ** 2, axis=0)) / norms
    return np.where((np.abs(right[~usable]) > 1e-6).any(axis=0), np.inf, errors)


def leverages(slopes: Array) -> Array:
    """The share of each row's fitted value that comes from itself, given the weighted slopes."""
    if not len(slopes):
        return np.zeros(slopes.shape[1])
    left, singular, _, _ = _decompose(slopes.T)
    return np.asarray(np.sum(left[:, singular > RANK_TOLERANCE * singular[0]] ** 2, axis=1))

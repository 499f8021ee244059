"""Levenberg-Marquardt for constants that differ by group, with all the groups side by side.

Each group's rows are reduced to a small triangle by QR. A step eliminates the local constants group
by group, solves for the shared ones, and substitutes back. Each group has its own damping.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import lru_cache

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.precision import local_first
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.objectives.objective import Working

# The least keeps rounding errors from moving redundant constants. After a failure it is the next.
LEAST_DAMPING, FIRST_DAMPING, GROWTH = 1e-14, 1e-4, 10.0
PINNED = 1e30  # the damping of a constant that is pressed against a bound


class GroupedRows:
    def __init__(self, data: Dataset) -> None:
        assert data.groups is not None
        self._X, self._groups, self._count = data.X, data.groups, len(data.members)
        sizes = np.array([len(rows) for rows in data.members])
        # Groups of like size are factorised together, padded with a row of zeros.
        ranks, self._batches = np.ceil(np.log2(sizes + 1)), []
        for rank in np.unique(ranks[sizes > 0]):
            chosen = np.flatnonzero(ranks == rank)
            rows = np.full((len(chosen), sizes[chosen].max()), len(data))
            rows[np.arange(rows.shape[1]) < sizes[chosen, None]] = np.concatenate(
                [data.members[group] for group in chosen]
            )
            self._batches.append((chosen, rows))

    def slopes(self, formula: Formula, table: Array) -> tuple[Array, Array]:
        """The values, and a line of derivatives for each constant."""
        blocks = to_blocks(np.hstack([self._X, table[self._groups]]))
        wide = _with_columns(formula, self._X.shape[1])
        return differentiate(wide, blocks, len(self._X), formula.slots)

    def triangles(self, formula: Formula, table: Array, working: Working) -> Array:
        """For each group, R of its weighted [Jacobian, residuals]."""
        (values, slopes), size = self.slopes(formula, table), table.shape[1] + 1
        vectors = np.zeros((len(values) + 1, size))
        vectors[:-1, :-1], vectors[:-1, -1] = slopes.T, values - working.target
        vectors[:-1] *= working.weights[:, None]
        found = np.zeros((self._count, size, size))
        for chosen, rows in self._batches:
            found[chosen, : rows.shape[1]] = upper(vectors[rows])
        return found


@lru_cache(maxsize=16)
def _with_columns(formula: Formula, width: int) -> Formula:
    slots = range(len(formula.constants))
    return formula.substitute({slot: Formula.variable(width + slot) for slot in slots})


def squares_of(triangles: Array) -> Array:
    """Of each group's residuals; infinite where a value or a slope is undefined."""
    squares = np.sum(triangles[:, :, -1] ** 2, axis=1)
    return np.where(np.isfinite(squares + triangles.sum(axis=(1, 2))), squares, np.inf)


def descend_groups(
    triangles_at: Callable[[Array], Array],
    table: Array,
    local: Collection[int],
    limits: tuple[Array, Array],
    tolerance: float,
    passes: int,
) -> tuple[Array, Array] | None:
    """Return the table and its triangles, once a step promises under `tolerance` of the squares."""
    full = triangles_at(table)
    squares, (low, high) = squares_of(full), limits
    if not squares.sum() < np.inf:
        return None
    is_local = np.isin(range(table.shape[1]), list(local))
    is_separable = bool(np.all(is_local | (low == high)))
    damping, scales = np.full(len(table), LEAST_DAMPING), np.zeros(table.shape)
    for _ in range(passes):
        jacobians, residuals = full[:, :, :-1], full[:, :, -1]
        scales = np.maximum(scales, np.abs(jacobians).max(axis=1))
        slopes = np.einsum("gi,gij->gj", residuals, jacobians)
        slopes = np.where(is_local, slopes, slopes.sum(axis=0))
        is_pressed = np.where(slopes > 0, table <= low, table >= high)
        roots = np.sqrt(np.where(is_pressed, PINNED, damping[:, None])) * (scales + (scales == 0))
        step = _step(full, local, roots)
        foreseen = np.sum((residuals - np.einsum("gij,gj->gi", jacobians, step)) ** 2, axis=1)
        gains = squares - foreseen
        if not gains.sum() > tolerance * squares.sum() or np.all(abs(step) <= 1e-14 * abs(table)):
            break
        trial = np.clip(table - step, low, high)
        attempt = triangles_at(trial)
        after = squares_of(attempt)
        is_taken = after <= squares if is_separable else np.full(1, after.sum() <= squares.sum())
        table = np.where(is_taken[:, None], trial, table)
        full = np.where(is_taken[:, None, None], attempt, full)
        is_misled = ~(after - foreseen <= 0.75 * (gains if is_separable else gains.mean()))
        raised = np.maximum(damping * GROWTH, FIRST_DAMPING)
        eased = np.maximum(damping / GROWTH**is_taken, LEAST_DAMPING)
        damping, squares = np.where(is_misled, raised, eased), np.where(is_taken, after, squares)
    return table, full


def _step(full: Array, local: Collection[int], roots: Array) -> Array:
    """What to subtract from the table. `roots` are those of each value's damping."""
    count, order = len(local), local_first(local, roots.shape[1])
    ridges = roots[:, order, None] * np.eye(len(order), len(order) + 1)
    lines = upper(np.concatenate([full[:, :, [*order, -1]], ridges], axis=1))
    step = np.zeros(roots.shape)
    if count < len(order):
        shared = upper(lines[:, count:, count:].reshape(-1, len(order) + 1 - count))
        step[:, count:] = back_substitute(shared[None, :-1, :-1], shared[None, :-1, -1])
    rest = lines[:, :count, -1] - lines[:, :count, count:-1] @ step[0, count:]
    step[:, :count] = back_substitute(lines[:, :count, :count], rest)
    return step[:, np.argsort(order)]


def back_substitute(triangles: Array, targets: Array) -> Array:
    """For a stack. Unlike a library's solver, it lets one group's failure stay its own."""
    found = np.zeros(targets.shape)
    for k in reversed(range(targets.shape[1])):
        known = np.einsum("gj,gj->g", triangles[:, k], found)
        found[:, k] = (targets[:, k] - known) / triangles[:, k, k]
    return np.nan_to_num(found, posinf=0, neginf=0)

"""The shortest vector that meets linear equalities and inequalities.

The inequalities are solved by Lawson and Hanson's reduction to non-negative least squares.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from eqseek.data.dataset import Array

EXCHANGES, ADDED_ROWS, SHORTFALL = 20, 16, 1e-7  # see `least_distance`
LEAST_RANK, DOUBTFUL_RANK, UNMET = 1e-7, 0.1, 0.1  # see `meeting`


def meeting(lines: Array, gaps: Array, residuals: Array, error: float) -> tuple[Array, Array]:
    """The nearest z that meets the equalities, and a basis of the directions that keep them.

    Many probes say one thing, such as that two exponents are equal, but only once it is so. Until
    then they seem to say more, in proportion to the `error`. So weak directions are left free,
    unless the others would leave more than a share UNMET of the gaps.
    """
    size = lines.shape[1]
    if not len(lines):
        return np.zeros(size), np.eye(size)
    left, singular, right = np.linalg.svd(lines, full_matrices=len(lines) < size)
    parts = (left.T @ gaps)[: len(singular)]
    ranks = [
        np.sum(singular > cut * singular[0]) for cut in (LEAST_RANK, 10 * error, DOUBTFUL_RANK)
    ]
    needed = 1 + np.sum(np.cumsum(parts**2) < (1 - UNMET**2) * (parts @ parts))
    rank = min(ranks[0], max(*ranks[1:], needed))
    along = right[:rank] @ residuals - parts[:rank] / singular[:rank]
    return right[:rank].T @ along, right[rank:].T


def least_distance(lines: Array, floors: Array) -> tuple[Array, float] | None:
    """The shortest z with lines @ z >= floors, and the sum of the Lagrange multipliers.

    Few of the thousands of rows matter, so the worst broken ones are added until none is left.
    """
    scale, unit = floors.max(initial=0), np.eye(lines.shape[1] + 1)[-1]
    point, pull, rows = np.zeros(lines.shape[1]), 0.0, np.zeros(0, int)
    for _ in range(EXCHANGES):
        shortfalls = floors - lines @ point
        worst = np.flatnonzero(shortfalls > SHORTFALL * max(scale, 1e-300))
        if not len(worst):
            break
        rows = np.union1d(rows, worst[np.argsort(-shortfalls[worst], kind="stable")[:ADDED_ROWS]])
        matrix = np.vstack([lines[rows].T, floors[rows] / scale])
        try:
            weights = nnls(matrix, unit)[0]
        except (RuntimeError, ValueError):  # it did not converge, or something overflowed
            return None
        misses = matrix @ weights - unit
        if misses[-1] > -1e-9:
            return None
        point, pull = -scale * misses[:-1] / misses[-1], -scale * weights.sum() / misses[-1]
    return point, float(pull)

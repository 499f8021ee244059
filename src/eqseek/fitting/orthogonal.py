"""Orthogonal distance regression, by Britt and Luecke's iteration.

Least squares on the rows as they are moved to the curve is a Gauss-Newton step on the constants and
the true inputs together. So it has ODRPACK's optimum and covariance, and keeps bounds and groups.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.model.model import Model
from eqseek.objectives.input_errors import Adjusted, adjust
from eqseek.objectives.objective import Working

if TYPE_CHECKING:
    from eqseek.fitting.solver import Convergence, Solver

PASSES, PROJECTIONS = 6, 3  # in each turn: over the rows, and of the rows towards the curve
LONG_ROWS, LONG_SETTLED = 100_000, 0.1
FINEST = 1e-6  # standard errors; the scatter is not solved for any closer


def working_of(rows: Adjusted, data: Dataset) -> Working:
    return Working(rows.target, np.sqrt(data.shares) / rows.deviations)


def settle_orthogonally(
    measured: Solver, model: Model, has_scatter: bool, effort: Convergence
) -> tuple[Model, Array] | None:
    """As `Solver.settle`."""
    data, settled = measured.data, max(effort.settled, FINEST)
    if len(data) > LONG_ROWS and not model.local:  # a sample leaves only a turn or two to take
        near = settle_orthogonally(
            measured.on(data.sample(LONG_ROWS // 4)), model, has_scatter, effort
        )
        model, settled = near[0] if near else model, LONG_SETTLED
    rows, found = adjust(model, data, has_scatter, steps=1), None
    for turn in range(effort.turns):
        if turn:
            rows = adjust(model, data, has_scatter, rows.X, PROJECTIONS)
        solver, working = measured.on(replace(data, X=rows.X)), working_of(rows, data)
        if (step := solver.descend(model, working, settled / 2, PASSES)) is None:
            break
        moves = (solver.values(step[0]) - solver.values(model)) * working.weights
        found, model = step, step[0]
        if turn and not moves @ moves > settled**2:
            break
    return found

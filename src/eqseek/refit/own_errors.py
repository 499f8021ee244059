"""The covariance of fits for which that of least squares would be wrong."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import invert, upper
from eqseek.fitting.orthogonal import working_of
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.solver import Solver
from eqseek.objectives.custom import Custom
from eqseek.objectives.input_errors import InputErrors
from eqseek.objectives.objective import Working
from eqseek.objectives.quantile import Quantile
from eqseek.selection.fit import Fit

MOST_PARAMETERS = 60  # with more, the loss is taken to bend alike on every row


def with_own_errors(fit: Fit, solver: Solver) -> Fit:
    objective, data = fit.objective, solver.data
    if fit.rounding or not len(fit.root):
        return fit
    if isinstance(objective, InputErrors):
        rows = objective.adjusted(data)
        root = Solver(replace(data, X=rows.X)).root(fit.model, working_of(rows, data))
    elif isinstance(objective, Quantile | Custom):
        root = _sandwich(fit, solver, *objective.sandwich(data, solver.values(fit.model)))
    else:
        return fit
    root *= fit.scatter.error_level / fit.scatter.level  # which is undone when it is reported
    return replace(fit, root=root) if root.is_finite else fit


def _sandwich(fit: Fit, solver: Solver, pulls: Array, bends: Array) -> PrecisionRoot:
    """Huber's: the loss's curvature, either side of the variance of its slope.

    It holds even if the noise differs from row to row.
    """

    def root(squares: Array) -> PrecisionRoot:
        return solver.root(fit.model, Working(data.y, np.sqrt(data.shares * squares)))

    data, count = solver.data, len(fit.root)
    filling = root(pulls**2) * math.sqrt(data.count / max(data.count - count, 1))
    if count > MOST_PARAMETERS or not filling.is_finite:
        return filling * float(data.shares @ bends / (data.shares @ pulls**2))
    spread, lines = invert(filling.dense())[0], np.zeros((count, count))
    for sign in (1, -1) if bends.min() < 0 else (1,):
        half = root(np.maximum(sign * bends, 0)).dense()
        lines[: spread.shape[1]] += sign * (half @ spread).T @ half
    return PrecisionRoot(upper(lines) if np.isfinite(lines).all() else lines)

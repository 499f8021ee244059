"""Minimises a loss that is no sum of squares, by sequential convex programming.

Each step is the exact optimum for the model made linear, so one step fits a linear model. A step
that fails is followed by a second, which corrects for the curvature, and is then damped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.loss_steps import plan
from eqseek.fitting.programs import Linearised
from eqseek.model.model import Model
from eqseek.objectives.additive import Additive
from eqseek.objectives.largest import Largest
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import UNDEFINED, Scatter, Working

if TYPE_CHECKING:
    from eqseek.fitting.solver import Convergence, Solver

# A search's fit may end this far from the optimum: in nats, or as a share of the largest error.
ROUGH_NATS, ROUGH_SHARE, ROUGH_STEPS = 0.2, 2e-3, 12
FINEST, FINEST_WITHIN = 1e-13, 1e-9  # shares of the loss: a float's, and that of conditions
ORTHONORMAL = 1e-6  # a finer precision needs an orthonormal basis
# A minimax fit depends on a few rows. So a long table's is found on some, and the worst are added.
ACTIVE_ROWS, ADDED_ROWS, MOST_ROUNDS = 2500, 500, 30
LONG_ROWS = 100_000
FAITHFUL = 0.02  # of its promise: a step that keeps it so nearly has met no curvature


class Limits(NamedTuple):
    """Conditions on a model's shape."""

    impose: Callable[[Linearised], None]
    restore: Callable[[Model], Model | None]  # the nearest model that meets them


class _Point(NamedTuple):
    model: Model
    values: Array
    total: float


def load_kernel() -> None:
    """Load or compile it, so that no clock counts that."""
    x = np.arange(1.0, 4.0)
    model, data = Model(Formula.constant(0.0)), Dataset.build(x[:, None], x)
    linear = Linearised(model, data, np.ones((1, len(x))), x, False)
    plan(Largest(Additive()), data, 0 * x, 3.0).step(linear, 0.0, ROUGH_SHARE)


def _precision(effort: Convergence, data: Dataset) -> float:
    """As a share of the loss. These steps are dearer than least squares', so it stops sooner."""
    return min((10 * effort.settled) ** 2, ROUGH_NATS) / data.count


def fit_closely(solver: Solver, model: Model, loss: Loss, effort: Convergence) -> Model | None:
    """As `Solver.settle`."""
    precision = _precision(effort, solver.data)
    if len(solver.data) > LONG_ROWS and not (model.local or isinstance(loss, Largest)):
        sample = solver.on(solver.data.sample(LONG_ROWS // 4))  # which leaves a step or two to take
        model, precision = fit_closely(sample, model, loss, effort) or model, 10 * precision
    found = _minimise(solver, model, loss, precision, effort.passes)
    if found is None and (start := _into_domain(solver, model, loss)):
        found = _minimise(solver, start, loss, precision, effort.passes)
    return found[0] if found else None


def fit_within(
    solver: Solver, model: Model, loss: Loss, effort: Convergence, limits: Limits
) -> Model:
    """The same from a model that meets some conditions, by steps that go on meeting them."""
    precision = max(_precision(effort, solver.data), FINEST_WITHIN)
    found = _minimise(solver, model, loss, precision, effort.passes, limits)
    return found[0] if found else model


def _into_domain(solver: Solver, model: Model, loss: Loss) -> Model | None:
    """Least squares may leave a loss's domain, as with log(f). The best constant lies in it."""
    data = solver.data
    for share in (0.1, 0.5, 0.9):
        target = share * loss.baseline(data) + (1 - share) * loss.working(data, None).target
        found = solver.descend(model, Working(target, 1 / (np.abs(target) + 1e-300)), 0.1, 20)
        if found and loss.total(data, solver.values(found[0])) < math.inf:
            return found[0]
    return None


def fit_roughly(
    solver: Solver, models: Sequence[Model], loss: Loss, steps: int
) -> list[tuple[Model, Scatter]]:
    """As `Solver.fit_quickly`. Least squares goes first, where it may find a better start."""
    data, is_largest, fitted = solver.data, isinstance(loss, Largest), []
    precision = ROUGH_SHARE if is_largest else ROUGH_NATS / data.count
    wanted = [k for k, model in enumerate(models) if is_largest or model.by_group]
    squared = solver.fit_quickly([models[k] for k in wanted], loss.noise, steps)
    starts = {k: model for k, (model, _) in zip(wanted, squared, strict=True)}
    for k, model in enumerate(models):
        if k in starts and not _total(solver, model, loss) < _total(solver, starts[k], loss):
            model = starts[k]
        found = _minimise(solver, model, loss, precision, min(steps // 2, ROUGH_STEPS))
        model, values = found or (model, None)
        count = len(model.parameters)
        fitted.append((model, UNDEFINED if values is None else loss.scatter(data, values, count)))
    return fitted


def _total(solver: Solver, model: Model, loss: Loss) -> float:
    return loss.total(solver.data, solver.values(model))


def _descend(
    rows: Solver, model: Model, loss: Loss, precision: float, steps: int, limits: Limits | None
) -> tuple[Model, Array] | None:
    """The nearest optimum, to a share `precision` of the loss, and its values; if it has any."""
    precision, damping = max(precision, FINEST), 0.0
    is_orthonormal = precision < ORTHONORMAL or isinstance(loss, Largest) or bool(limits)

    def at(model: Model) -> _Point:
        values = rows.values(model)
        total = loss.total(rows.data, values)
        return _Point(model, values, total if total < math.inf else math.inf)

    def stepped(start: _Point) -> tuple[_Point, float, float]:
        """Where it leads, what it promised, and its squared length."""
        unit, step = plan(loss, rows.data, start.values, start.total)
        slopes = rows.slopes(start.model)[1]
        linear = Linearised(start.model, rows.data, slopes, unit, is_orthonormal)
        if limits and linear.is_finite:
            limits.impose(linear)
        x, promise = step(linear, damping, precision) if linear.is_finite else (None, 0.0)
        if x is None or not promise > 0:
            return start, 0.0, 0.0
        moved = limits.restore(linear.moved(x)) if limits else linear.moved(x)
        point = at(moved) if moved else start._replace(total=math.inf)
        return point, promise, float(x @ linear.quadratic(linear.damping(1), x))

    if (best := at(model)).total == math.inf:
        return None
    while steps > 0 and best.total > 0 and len(model.parameters):
        (trial, promise, length), steps = stepped(best), steps - 1
        if promise > precision and steps and best.total <= trial.total < math.inf:
            trial, steps = stepped(trial)[0], steps - 1
        gain, best = 1 - trial.total / best.total, min(best, trial, key=lambda each: each.total)
        is_linear = not damping and abs(gain - promise) < min(FAITHFUL * promise, precision)
        if promise <= precision or (
            is_linear and (precision >= ORTHONORMAL or len(rows.data) > LONG_ROWS)
        ):
            break
        if gain < promise / 4:  # then enough that so long a step would lose half its promise
            damping = max(4 * damping, promise / max(length, 1e-300))
        elif gain > promise * 3 / 4:
            damping /= 10
    return best.model, best.values


def _minimise(
    rows: Solver,
    model: Model,
    loss: Loss,
    precision: float,
    steps: int,
    limits: Limits | None = None,
) -> tuple[Model, Array] | None:
    """The same, for a table of any length."""
    data = rows.data
    if len(data) <= ACTIVE_ROWS + ADDED_ROWS or not isinstance(loss, Largest):
        return _descend(rows, model, loss, precision, steps, limits)
    active, values = data.sample_rows(ACTIVE_ROWS), rows.values(model)
    best = _Point(model, values, loss.total(data, values))
    for turn in range(min(steps, MOST_ROUNDS) if best.total < math.inf else 0):
        sizes = np.nan_to_num(np.abs(loss.residuals(data, values)), nan=np.inf)
        beyond = np.flatnonzero(sizes > (1 + max(precision, FINEST)) * sizes[active].max())
        if turn and not len(beyond):
            break
        # The worst rows crowd one peak, so others beyond the level are taken too.
        worst = beyond[np.argsort(-sizes[beyond])[: ADDED_ROWS // 2]]
        active = np.union1d(active, np.append(worst, beyond[: ADDED_ROWS // 2]))
        found = _descend(rows.on(data.take(active)), model, loss, precision, steps, limits)
        if found is None:
            break
        model, values = found[0], rows.values(found[0])
        if (total := loss.total(data, values)) < best.total:
            best = _Point(model, values, total)
    return (best.model, best.values) if best.total < math.inf else None

"""Fits a model's constants subject to conditions on its shape: sequential quadratic programming.

Each step is Gauss-Newton's, under the objective's working weights and the linearised conditions.
In units of standard errors that is a least-distance problem.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg import qr

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.least_distance import LEAST_RANK, least_distance, meeting
from eqseek.fitting.solver import Convergence, Solver
from eqseek.model.model import Model
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import Objective, Working
from eqseek.shapes.conditions import Conditions

if TYPE_CHECKING:
    from eqseek.fitting import programs

# Standard errors by which an inequality is over-met. So it survives the rounding of the constants,
# holds between the probes, and can be proved, which it cannot be where it is only just met.
MARGIN = 0.05
LEAST_DAMPING, FIRST_DAMPING, MOST_DAMPING = 1e-7, 1e-3, 30.0  # of a column of the Jacobian
HALVINGS, RESTORATIONS = 3, 10
JOINT_PARAMETERS = 200  # with more, each group is mended alone, and the shared constants stay


class LinearConditions(NamedTuple):
    """The conditions of some groups, as `gaps + moves @ step`, over the model's parameters."""

    gaps: Array
    moves: Array
    is_equal: Array
    slacks: Array

    @staticmethod
    def of(model: Model, conditions: Conditions, groups: Sequence[int]) -> LinearConditions:
        parts = []
        for group in groups:
            values, own = conditions.slopes(model.of_group(group))
            moves = np.zeros((len(own), len(model.parameters)))
            moves[:, model.indices[group]] = own
            parts.append(
                (conditions.gaps(values), moves, conditions.is_equal, conditions.slacks(values))
            )
        return LinearConditions(*map(np.concatenate, zip(*parts, strict=True)))

    def pivots(self, effects: Array) -> Array:
        """The parameters that the equalities fix, given the rest: those of the least `effects`."""
        moves = self.moves[self.is_equal] / np.maximum(effects, 1e-150)
        if not (moves.any() and np.isfinite(moves).all()):
            return np.zeros(0, int)
        root, order = qr(moves, mode="r", pivoting=True)
        sizes = np.abs(np.diag(root))
        return np.asarray(order[: np.sum(sizes > 10 * LEAST_RANK * sizes[0])])


class _Step(NamedTuple):
    change: Array  # of every parameter
    length: float  # in standard errors
    loss: float  # the share by which the squares exceed their free minimum
    prices: Array  # that a unit of each condition's breach adds to the squares, in the merit


def broken_groups(model: Model, conditions: Conditions) -> list[int] | None:
    """None if it has no value at some probe, which no small step would mend."""
    broken = []
    for group in range(len(model.indices)):
        values = conditions.values(model.of_group(group))
        if not np.isfinite(values).all():
            return None
        broken += [group] * bool(conditions.breaches(values).any())
    return broken


class ConstrainedFit:
    def __init__(
        self, solver: Solver, objective: Objective, conditions: Conditions, margin: float = MARGIN
    ) -> None:
        self._solver, self._objective, self._conditions = solver, objective, conditions
        self._margin = margin

    def price(self, model: Model, broken: list[int]) -> float:
        """The nats that meeting the conditions would cost a fitted model, to first order."""
        if len(model.parameters) > JOINT_PARAMETERS and model.local:
            return sum(own.price(part, [0]) for _, own, part in self._apart(model, broken))
        working = self._solver.working(model, self._objective)
        step = self._step(model, working, range(len(model.indices)), _free(model))
        return self._solver.data.count / 2 * math.log1p(step.loss) if step else math.inf

    def fit(self, model: Model, effort: Convergence) -> Model | None:
        """The nearest optimum that meets the conditions. None if none is found."""
        if (broken := broken_groups(model, self._conditions)) is None:
            return None
        if len(model.parameters) > JOINT_PARAMETERS and model.local:
            table = model.table
            for group, own, part in self._apart(model, broken):
                if (found := own.fit(part, effort)) is None:
                    return None
                table[group] = found.parameters
            return model.with_table(table, model.local)
        groups, free = range(len(model.indices)), _free(model)
        model = self.restore(self._descend(model, groups, free, effort), groups, free) or model
        if broken_groups(model, self._conditions) != []:
            return None
        loss = self._objective
        if isinstance(loss, Loss) and len(model.parameters) <= JOINT_PARAMETERS:
            return self._by_loss(model, loss, effort)
        return model

    def _by_loss(self, model: Model, loss: Loss, effort: Convergence) -> Model:
        """Reweighting does not reach the optimum of a loss with kinks, but gives it a start."""
        from eqseek.fitting.loss_descent import Limits, fit_within

        conditions, groups = self._conditions, range(len(model.indices))
        margin = self._margin / math.sqrt(self._solver.data.count)

        def impose(linear: programs.Linearised) -> None:
            for group in groups:
                values, slopes = conditions.slopes(linear.model.of_group(group))
                linear.restrict(group, slopes, conditions.gaps(values), conditions.is_equal, margin)

        def restore(trial: Model) -> Model | None:
            return self.restore(trial, groups, np.arange(len(trial.parameters)))

        return fit_within(self._solver, model, loss, effort, Limits(impose, restore))

    def _apart(
        self, model: Model, groups: list[int]
    ) -> Iterator[tuple[int, ConstrainedFit, Model]]:
        """For each group, a fitter on its rows, and its model with the shared constants held."""
        data, known = self._solver.data, model.holding(np.ones(len(model.unknowns), bool)).known
        for group in groups:
            solver = Solver(replace(data.take(data.members[group]), groups=None, labels=()))
            own = ConstrainedFit(solver, self._objective, self._conditions, self._margin)
            yield group, own, Model(model.of_group(group), (), known)

    def _descend(
        self, model: Model, groups: Sequence[int], free: Array, effort: Convergence
    ) -> Model:
        damping = LEAST_DAMPING
        for _ in range(effort.passes):
            working = self._solver.working(model, self._objective)
            if not (step := self._step(model, working, groups, free, damping)):
                break
            merit = self._merit(model, working, groups, step)
            trials = (_moved(model, step.change / 2**k) for k in range(HALVINGS))
            better = next(
                (m for m in trials if self._merit(m, working, groups, step) < merit), None
            )
            damping = damping / 10 if better else max(10 * damping, FIRST_DAMPING)
            model, damping = better or model, max(damping, LEAST_DAMPING)
            if step.length < effort.settled or damping > MOST_DAMPING:
                break
        return model

    def restore(self, model: Model, groups: Sequence[int], free: Array) -> Model | None:
        """The nearest model that meets the conditions, by Newton's method on them alone."""
        working, conditions = self._solver.working(model, self._objective), self._conditions
        is_polished = not conditions.is_equal.any()  # equalities get a step beyond their tolerance
        for _ in range(RESTORATIONS):
            values = [conditions.values(model.of_group(group)) for group in groups]
            if not np.isfinite(values).all():
                return None
            is_met = not any(conditions.breaches(each).any() for each in values)
            if is_met and is_polished:
                return model
            step = self._step(model, working, groups, free, is_fitting=False)
            if step is None:
                return model if is_met else None
            model, is_polished = _moved(model, step.change), is_polished or is_met
        return None

    def _merit(self, model: Model, working: Working, groups: Sequence[int], step: _Step) -> float:
        """The squares, plus an exact penalty for the worst breach."""
        conditions = self._conditions
        values = [conditions.values(model.of_group(group)) for group in groups]
        breaches = np.concatenate(list(map(conditions.breaches, values)))
        misses = (self._solver.values(model) - working.target) * working.weights
        merit = float(misses @ misses + np.max(breaches * step.prices, initial=0))
        return merit if np.isfinite(values).all() and math.isfinite(merit) else math.inf

    def _step(
        self,
        model: Model,
        working: Working,
        groups: Sequence[int],
        free: Array,
        damping: float = LEAST_DAMPING,
        is_fitting: bool = True,
    ) -> _Step | None:
        """None if the linearised conditions cannot be met."""
        triangles, size = self._solver.triangles(model, working), len(model.parameters)
        if not (len(free) and np.isfinite(triangles).all()):
            return None
        squares = float(np.sum(triangles[:, :, -1] ** 2)) + 1e-300
        level = math.sqrt(squares / max(self._solver.data.count - size, 1))
        whitener, residuals = _whitened(triangles / level, model, groups, free, damping)
        residuals *= is_fitting
        own = LinearConditions.of(model, self._conditions, groups)
        lines, gaps = own.moves[:, free] @ whitener, own.gaps
        norms = np.linalg.norm(lines, axis=1)
        is_stuck = (norms == 0) & (np.where(own.is_equal, np.abs(gaps), -gaps) > own.slacks)
        if is_stuck.any() or not np.isfinite(gaps + norms).all():
            return None
        equal, unequal = (norms > 0) & own.is_equal, (norms > 0) & ~own.is_equal
        error = np.abs(gaps[equal]).max(initial=0) / self._conditions.shape.size
        start, basis = meeting(lines[equal], gaps[equal], residuals, error)
        walls, rooms = _bounds(model, free, whitener)
        walls = np.vstack([walls, lines[unequal] / norms[unequal, None]])
        is_condition = np.arange(len(walls)) >= len(rooms)
        rooms = np.append(rooms, gaps[unequal] / norms[unequal]) + walls @ (start - residuals)
        for margin in (self._margin, 0.0):
            if found := least_distance(walls @ basis, margin * is_condition - rooms):
                point, change = start + basis @ found[0], np.zeros(size)
                change[free] = whitener @ (point - residuals)
                scales = np.where(equal, norms[equal].max(initial=0), norms)
                pull = 2 * (found[1] + math.sqrt(len(start)) * np.linalg.norm(start)) + 1
                prices = 2 * level**2 * pull / np.where(scales > 0, scales, np.inf)
                length = float(np.linalg.norm(point - residuals))
                return _Step(change, length, point @ point * level**2 / squares, prices)
        return None


def _free(model: Model) -> Array:
    return np.flatnonzero(np.less(*model.limits)[model.slots])


def _moved(model: Model, change: Array) -> Model:
    limits = (ends[model.slots] for ends in model.limits)
    return model.with_parameters(np.clip(model.parameters + change, *limits))


def _whitened(
    triangles: Array, model: Model, groups: Sequence[int], free: Array, damping: float
) -> tuple[Array, Array]:
    """W and r, such that a step of W @ (z - r) leaves |z|² more than the least squares."""
    full = np.zeros((len(groups), triangles.shape[1], len(model.parameters) + 1))
    for own, group in zip(full, groups, strict=True):
        own[:, [*model.indices[group], -1]] = triangles[group]
    full = full.reshape(-1, full.shape[2])[:, [*free, -1]]
    norms = np.linalg.norm(full[:, :-1], axis=0)
    norms = np.where(norms > 0, norms, 1 / (np.abs(model.parameters[free]) + 1e-150))
    damper = damping * np.eye(len(free), len(free) + 1)
    root = upper(np.vstack([full / np.append(norms, 1), damper]))[: len(free)]
    return np.linalg.inv(root[:, :-1]) / norms[:, None], root[:, -1].copy()


def _bounds(model: Model, free: Array, whitener: Array) -> tuple[Array, Array]:
    """A template's own bounds, as lines of unit length and the room that is left along each."""
    low, high = (ends[model.slots[free]] for ends in model.limits)
    values, norms = model.parameters[free], np.linalg.norm(whitener, axis=1)
    rooms = np.append((values - low) / norms, (high - values) / norms)
    lines = whitener / norms[:, None]
    return np.vstack([lines, -lines])[np.isfinite(rooms)], rooms[np.isfinite(rooms)]

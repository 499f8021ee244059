"""Fits a model to a table from a nearby start, under any objective, with bounds and groups.

`fit_quickly` uses the kernels, for the many fits of a search. `settle` is iteratively reweighted
Gauss-Newton by QR, for all that is reported.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import FIXED, Formula
from eqseek.fitting.arrowhead import GroupedRows, descend_groups
from eqseek.fitting.gauss_newton import PASSES, SETTLED, descend, leverages, newton_step, triangle
from eqseek.fitting.levels import fit_levels, has_many_levels
from eqseek.fitting.multistart import LONG_STEPS, Explorer
from eqseek.fitting.orthogonal import settle_orthogonally
from eqseek.fitting.precision import PrecisionRoot
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate_blocks
from eqseek.kernels.least_squares import Rows, fit_formulas, fit_parameters
from eqseek.model.model import Model
from eqseek.objectives.input_errors import InputErrors
from eqseek.objectives.loss import Loss
from eqseek.objectives.objective import UNDEFINED, Objective, Scatter, Working

FEW_PASSES = 6  # over the rows settle a sound form; one with idle constants would crawl on
KERNEL_GROUPS = 40  # beyond them, a call for each group is slower than fitting all side by side


class Convergence(NamedTuple):
    settled: float  # standard errors: a shorter step is not worth taking
    passes: int
    turns: int  # of reweighting
    bends: bool = False  # whether a descent that stalls goes on along a curved valley


COARSE = Convergence(0.1, FEW_PASSES, 6)
CAREFUL = Convergence(SETTLED / 10, PASSES, 60, True)
FINEST = CAREFUL._replace(settled=1e-8)


class Solver:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._rows: dict[tuple[Objective, bool], list[Rows | None]] = {}

    def on(self, data: Dataset) -> Solver:
        return Solver(data)

    @cached_property
    def blocks(self) -> Array:
        return to_blocks(self.data.X)

    @cached_property
    def grouped(self) -> GroupedRows:
        return GroupedRows(self.data)

    def values(self, model: Model) -> Array:
        if model.by_group:
            return model.values(self.data.X, self.data.groups)
        return evaluate_blocks([model.formula], self.blocks)[0, : len(self.data)]

    def slopes(self, model: Model) -> tuple[Array, Array]:
        """The values, and a line of derivatives for each of the formula's constants."""
        if model.by_group:
            return self.grouped.slopes(model.formula, model.table)
        return differentiate(model.formula, self.blocks, len(self.data))

    def spread(self, model: Model) -> tuple[Formula, Dataset, Array]:
        """One formula for all rows, in which local constants are columns; its table and blocks."""
        if not model.by_group:
            return model.formula, self.data, self.blocks
        formula, X = model.spread(self.data.X, self.data.groups)
        return formula, replace(self.data, X=X), to_blocks(X)

    def scatter(self, model: Model, objective: Objective) -> Scatter:
        return objective.about(model).scatter(self.data, self.values(model), len(model.parameters))

    def working(self, model: Model, objective: Objective, turn: float = np.inf) -> Working:
        values = self.values(model) if objective.is_reweighted else None
        return objective.about(model).working(self.data, values, len(model.parameters), turn)

    def triangles(self, model: Model, working: Working) -> Array:
        """R of the weighted [Jacobian, residuals]: one, or one for each group."""
        if model.by_group:
            return self.grouped.triangles(model.formula, model.table, working)
        return triangle(model.formula, self.blocks, *working)[None]

    def root(self, model: Model, working: Working) -> PrecisionRoot:
        """At a noise level of one."""
        return root_of(model, self.triangles(model, working))

    def leverages(self, model: Model, objective: Objective) -> Array:
        """The share of each row's fitted value that comes from itself."""
        values, slopes = self.slopes(model)
        weights = 1 / objective.about(model).deviations(self.data, values)
        slopes = np.nan_to_num(slopes * weights)
        if not model.by_group:
            return leverages(slopes)
        root = self.root(model, Working(values, weights))
        roots = root.inverses[0] if root.is_finite else np.zeros(root.marginals.shape)
        return np.asarray(np.sum(np.einsum("in,nij->nj", slopes, roots[self.data.groups]) ** 2, 1))

    def fit_quickly(
        self, models: Sequence[Model], objective: Objective, steps: int, turns: int = 1
    ) -> list[tuple[Model, Scatter]]:
        """A short fit of each. Where some constants are local, the shared ones stay as they are."""
        if isinstance(objective, Loss):
            from eqseek.fitting.loss_descent import fit_roughly  # which has a kernel of its own

            return fit_roughly(self, models, objective, steps)
        if isinstance(objective, InputErrors):
            effort = Convergence(COARSE.settled, steps, turns + 1)
            return [self._settled(model, objective, effort) for model in models]
        found: dict[int, tuple[Model, Scatter]] = {}
        plain = [k for k, each in enumerate(models) if not (each.by_group or each.is_bounded)]
        grouped = [k for k, each in enumerate(models) if each.by_group]
        for k in (k for k in plain if has_many_levels(models[k].formula)):
            found[k] = self._quickly_levels(models[k], objective, steps)
        plain = [k for k in plain if k not in found]
        for places, way in ((plain, self._quickly_plain), (grouped, self._quickly_groups)):
            if places:
                fitted = way([models[k] for k in places], objective, steps, turns)
                found.update(zip(places, fitted, strict=True))
        effort = COARSE._replace(passes=steps, turns=turns)
        return [found.get(k) or self._settled(m, objective, effort) for k, m in enumerate(models)]

    def _quickly_plain(
        self, models: list[Model], objective: Objective, steps: int, turns: int
    ) -> list[tuple[Model, Scatter]]:
        data, (rows,) = self.data, self._kernel_rows(objective, False)
        assert rows
        if not objective.is_least_squares:
            return [self._reweighted(model, objective, rows, steps, turns) for model in models]
        formulas, losses = fit_formulas([model.formula for model in models], rows, steps)
        return [
            (Model(each, (), model.known), objective.of_squares(data, loss, len(each.constants)))
            for model, each, loss in zip(models, formulas, losses.tolist(), strict=True)
        ]

    def _quickly_levels(
        self, model: Model, objective: Objective, steps: int
    ) -> tuple[Model, Scatter]:
        def weigh(values: Array, step: int) -> Working:
            known = values if objective.is_reweighted else None
            return objective.working(self.data, known, len(model.parameters), step)

        fitted = Model(fit_levels(model.formula, self.data.X, weigh, steps), (), model.known)
        return fitted, self.scatter(fitted, objective)

    def _reweighted(
        self, model: Model, objective: Objective, rows: Rows, steps: int, turns: int
    ) -> tuple[Model, Scatter]:
        data, values, count = self.data, self.values(model), len(model.parameters)
        for turn in range(turns if np.isfinite(values).all() else 0):
            working, before = objective.working(data, values, count, turn), values
            own = rows._replace(goal=to_blocks(np.column_stack(working), 0))
            (formula,), (loss,) = fit_formulas([model.formula], own, FEW_PASSES if turn else steps)
            model = Model(formula, (), model.known)
            values = self.values(model)
            moved = np.sum(((values - before) * working.weights) ** 2)
            is_within = objective.is_linked or values.min() >= data.y.min()
            if not moved * len(data) > COARSE.settled**2 * loss and is_within:
                break
        return model, objective.scatter(data, values, count)

    def _quickly_groups(
        self, models: list[Model], objective: Objective, steps: int, turns: int
    ) -> list[tuple[Model, Scatter]]:
        effort = COARSE._replace(passes=steps, turns=turns)
        if len(self.data.members) > KERNEL_GROUPS:
            return [self._settled(model, objective, effort) for model in models]
        formulas, tables = [each.formula for each in models], [each.table for each in models]
        locals_, squares = [each.local for each in models], np.zeros(len(models))
        maps = [_local_map(each) for each in models]
        for group, rows in enumerate(self._kernel_rows(objective, True)):
            if rows:
                starts = [table[group, own] for table, own in zip(tables, locals_, strict=True)]
                fitted, losses = fit_parameters(formulas, maps, starts, rows, steps)
                for table, own, values in zip(tables, locals_, fitted, strict=True):
                    table[group, own] = values
                squares += losses
        found = []
        for model, table, loss in zip(models, tables, squares.tolist(), strict=True):
            fitted_model = model.with_table(np.clip(table, *model.limits), model.local)
            if objective.is_least_squares and not model.is_bounded:
                count = len(model.parameters)
                found.append((fitted_model, objective.of_squares(self.data, loss, count)))
            else:
                start = model if objective.is_robust and turns > 1 else fitted_model
                found.append(self._settled(start, objective, effort._replace(turns=turns + 1)))
        return found

    def _settled(
        self, model: Model, objective: Objective, effort: Convergence
    ) -> tuple[Model, Scatter]:
        found = self.settle(model, objective, effort)
        return (found[0], self.scatter(found[0], objective)) if found else (model, UNDEFINED)

    def _kernel_rows(self, objective: Objective, by_group: bool) -> list[Rows | None]:
        """Those of the table, or of each group that has any."""
        if (objective, by_group) not in self._rows:
            parts = [self.data]
            if by_group:  # with the weights that their rows have in the whole
                whole = replace(self.data, repeats=self.data.shares, recurring=True)
                parts = [whole.take(rows) for rows in self.data.members]
            rows = [objective.rows(part, part.X) if len(part) else None for part in parts]
            self._rows[objective, by_group] = rows
        return self._rows[objective, by_group]

    def settle(
        self, model: Model, objective: Objective, effort: Convergence = CAREFUL
    ) -> tuple[Model, Array] | None:
        """The nearest optimum, and its `triangles`. None if the model is undefined on a row."""
        if isinstance(objective, Loss):
            from eqseek.fitting.loss_descent import fit_closely

            best = fit_closely(self, model, objective, effort)
            return (best, self.triangles(best, self.working(best, objective))) if best else None
        if isinstance(objective, InputErrors):
            return settle_orthogonally(self, model, objective.has_scatter, effort)
        found, weights, settled = None, None, effort.settled
        if objective.is_reweighted:
            settled = max(settled, CAREFUL.settled)
        for turn in range(effort.turns if objective.is_reweighted else 1):
            working = self.working(model, objective, turn)
            if weights is not None and np.array_equal(weights, working.weights):
                break
            passes = effort.passes if turn < 2 else min(effort.passes, FEW_PASSES)
            found = self.descend(model, working, settled, passes)
            if found and effort.bends and turn < 2 and self._is_stalled(*found, working):
                bent = Explorer(model, self.data.X, *working).fit(found[0].table, LONG_STEPS)[0]
                found = self.descend(model.with_table(bent), working, settled, passes) or found
            if found and objective.is_counted and self._is_worse(found[0], model, objective):
                found = self._scoring_step(model, objective, settled)
            if found is None:
                return None
            model, weights = found[0], working.weights
        return found

    def descend(
        self, model: Model, working: Working, settled: float, passes: int
    ) -> tuple[Model, Array] | None:
        """Least squares, within the bounds."""
        rows, (low, high) = len(self.data), model.limits
        if not model.by_group:

            def triangle_at(values: Array) -> Array:
                return triangle(
                    model.formula.with_constants(values.tolist()), self.blocks, *working
                )

            found = descend(triangle_at, model.parameters, rows, passes, settled, (low, high))
            return found and (model.with_parameters(found[0]), found[1][None])
        table, local = model.table, model.local
        found = descend_groups(
            lambda trial: self.grouped.triangles(model.formula, trial, working),
            table, local, (low, high), settled**2 * len(table) / rows, passes,
        )  # fmt: skip
        return found and (model.with_table(found[0], local), found[1])

    def _is_worse(self, new: Model, old: Model, objective: Objective) -> bool:
        """A whole descent under held weights may end in a step, where one of Fisher's would not."""
        return self.scatter(new, objective).nll > self.scatter(old, objective).nll

    def _scoring_step(
        self, model: Model, objective: Objective, settled: float
    ) -> tuple[Model, Array] | None:
        """One of Fisher's scoring. Each further pass lets it be halved again."""
        working = self.working(model, objective)
        for passes in range(1, FEW_PASSES + 1):
            found = self.descend(model, working, settled, passes)
            if not found or not np.array_equal(found[0].parameters, model.parameters):
                break
        return found

    def _is_stalled(self, model: Model, triangles: Array, working: Working) -> bool:
        """Whether a descent ended over a standard error short, and not at a bound."""
        values, (low, high), full = model.parameters, model.limits, triangles[0]
        if model.by_group or np.any((values <= low) | (values >= high)):
            return False
        gain, squares = newton_step(full, np.ones(len(values), bool))[1], np.sum(full[:, -1] ** 2)
        finest = 2e-15 * np.abs(working.target * working.weights).max()
        return bool(gain * len(self.data) > squares > len(self.data) * finest**2)


def root_of(model: Model, triangles: Array) -> PrecisionRoot:
    return PrecisionRoot.of(triangles[:, :-1, :-1], model.local)


def _local_map(model: Model) -> Array:
    """The kernels' parameter map for one group, with only its own constants free."""
    places = {slot: k for k, slot in enumerate(model.local)}
    return np.array([[places.get(slot, FIXED) for slot in model.formula.slots]])

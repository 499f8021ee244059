"""Fits log-odds under their priors, by Newton's method with Levenberg and Marquardt's damping."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import upper
from eqseek.fitting.shrinkage import SCALED_ROWS, ridge, spreads_of
from eqseek.fitting.solver import CAREFUL, COARSE, Convergence, Solver
from eqseek.jit.blocks import lane_count
from eqseek.kernels.evaluate import differentiate
from eqseek.model.model import Model
from eqseek.model.sums import LinearForm, as_sum, is_long_sum
from eqseek.objectives.objective import Objective, Scatter, Working

FIRST_DAMPING, LEAST_DAMPING, RETRIES = 1e-4, 1e-13, 6
MOST_STEPS = 60
QUICK_SHIFT = 0.4  # standard errors, by which a quick fit may fall short


class LogOddsSolver(Solver):
    """A sum's coefficients are shrunk, and its `triangles` include their prior."""

    def fit_quickly(
        self, models: Sequence[Model], objective: Objective, steps: int, turns: int = 1
    ) -> list[tuple[Model, Scatter]]:
        def is_own(model: Model) -> bool:
            if turns == 1:  # the kernels are quicker, for one turn of reweighting
                return _is_free(model) and is_long_sum(model.formula)
            return _is_free(model)

        own = list(map(is_own, models))
        rest = [model for model, is_mine in zip(models, own, strict=True) if not is_mine]
        others = iter(super().fit_quickly(rest, objective, steps, turns))
        effort = COARSE._replace(settled=QUICK_SHIFT, turns=2 * turns)
        return [
            self.climb(model, objective, effort) if is_mine else next(others)
            for model, is_mine in zip(models, own, strict=True)
        ]

    def settle(
        self, model: Model, objective: Objective, effort: Convergence = CAREFUL
    ) -> tuple[Model, Array] | None:
        if not _is_free(model):
            return super().settle(model, objective, effort)
        model, scatter = self.climb(model, objective, effort)
        if not scatter.nll < math.inf:
            return None
        return model, self.triangles(model, self.working(model, objective))

    def triangles(self, model: Model, working: Working) -> Array:
        found = super().triangles(model, working)
        terms = as_sum(model.formula) if _is_free(model) else None
        if terms is None or not np.isfinite(found).all():
            return found
        root, values = found[0, :, :-1], model.parameters
        normal, pull = root.T @ root, -root.T @ found[0, :, -1]
        prior = np.sqrt(ridge(terms, self._spreads(model, terms), values, normal, pull))
        return upper(np.vstack([found[0], np.column_stack([np.diag(prior), prior * values])]))[None]

    def climb(
        self, model: Model, objective: Objective, effort: Convergence, shrinks: bool = True
    ) -> tuple[Model, Scatter]:
        """To the nearest mode of the posterior, by at most `effort.turns` steps."""
        terms = as_sum(model.formula) if shrinks else None
        values, count, damping = self.values(model), len(model.parameters), FIRST_DAMPING
        scatter = objective.scatter(self.data, values, count)
        for turn in range(min(effort.turns, MOST_STEPS) if scatter.nll < math.inf and count else 0):
            working = objective.working(self.data, values, count, turn + 2)
            (normal, pull, first), start = self._normal_equations(model, working), model.parameters
            if not np.isfinite(normal.sum() + pull.sum()):
                break
            prior = np.zeros(count)
            if terms:
                prior = ridge(terms, spreads_of(terms, first), start, normal, pull)
            normal, pull = normal + np.diag(prior), pull - prior * start
            before = scatter.nll + scatter.penalty + prior @ start**2 / 2
            if pull @ damped_step(normal, pull, LEAST_DAMPING) < effort.settled**2:
                break
            for _ in range(RETRIES):
                trial = model.with_parameters(start + damped_step(normal, pull, damping))
                found = objective.scatter(self.data, moved := self.values(trial), count)
                if found.nll + found.penalty + prior @ trial.parameters**2 / 2 < before:
                    model, values, scatter = trial, moved, found
                    damping = max(damping / 30, LEAST_DAMPING)
                    break
                damping = max(damping * 10, FIRST_DAMPING)
            else:
                break
        return model, scatter

    def _normal_equations(self, model: Model, working: Working) -> tuple[Array, Array, Array]:
        """The curvature and the slope of the log-likelihood; and the first rows' Jacobian."""
        total = np.zeros((len(model.parameters) + 1,) * 2)
        for start in reversed(range(0, len(self.data), SCALED_ROWS)):
            rows = slice(start, start + SCALED_ROWS)
            values, slopes = self._slopes_on(model, rows)
            lines = np.vstack([slopes, working.target[rows] - values]) * working.weights[rows]
            total += lines @ lines.T
        return total[:-1, :-1], total[:-1, -1], slopes

    def _spreads(self, model: Model, terms: LinearForm) -> Array:
        return spreads_of(terms, self._slopes_on(model, slice(0, SCALED_ROWS))[1])

    def _slopes_on(self, model: Model, rows: slice) -> tuple[Array, Array]:
        blocks = self.blocks[rows.start // lane_count() : rows.stop // lane_count()]
        return differentiate(model.formula, blocks, len(self.data.y[rows]))


def _is_free(model: Model) -> bool:
    return not (model.by_group or model.is_bounded)


def damped_step(normal: Array, pull: Array, damping: float) -> Array:
    scales = np.sqrt(np.diag(normal)) + 1e-150
    damped = normal / scales / scales[:, None] + damping * np.eye(len(pull))
    return np.asarray(np.linalg.solve(damped, pull / scales) / scales)

"""Fits a given model from a far start, or from none."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from eqseek.fitting.groups import Groups
from eqseek.fitting.multistart import LONGEST_STEPS, MOST_ROUNDS, Explorer
from eqseek.fitting.solver import CAREFUL, COARSE, Convergence, Solver
from eqseek.fitting.term_order import in_one_order
from eqseek.model.aliases import slowest_alias
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective, Working

EXPLORED_ROWS = 400
POOR_FIT = 0.1  # of a constant's loss: a start that ends above this is given rivals
CLEARLY_BETTER = 12.0  # nats by which one of them must win


class GlobalFit:
    """Each method returns None if no values that it tries make the model defined on every row."""

    def __init__(self, solver: Solver, objective: Objective, effort: Convergence = CAREFUL) -> None:
        self.solver, self.objective, self.effort, self.data = solver, objective, effort, solver.data

    def fit(
        self, model: Model, local: Collection[int] = (), rounds: int = MOST_ROUNDS
    ) -> Model | None:
        """`rounds` of random starts are tried on a sample of the rows."""
        sample, objective = self.data.sample(EXPLORED_ROWS), self.objective
        solver = self.solver if sample is self.data else Solver(sample)
        settled = (
            COARSE.settled if objective.is_robust else max(self.effort.settled, CAREFUL.settled)
        )
        rough = GlobalFit(solver, objective, self.effort._replace(settled=settled))
        local = local if len(sample.labels) > 1 else ()
        best = rough._start(model, local, objective.working(sample, None), rounds)
        if best and objective.is_robust:  # wild rows may have misled the start
            again = rough._start(best, local, solver.working(best, objective), rounds)
            best = rough._better(rough._better(best, again), rough._restart(model, local, rounds))
        if objective.is_counted:
            # Least squares may prefer a step or a spike, which gives some counts no chance and has
            # no slope to follow. So a second start is fitted to counts halfway to their mean.
            target, weights = objective.working(sample, None)
            softer = Working((target + objective.baseline(sample)) / 2, weights)
            best = rough._better(best, rough._start(model, local, softer, rounds), COARSE.settled)
        best = best and self.settle(best)
        return best and in_one_order(best, objective, self.solver)

    def settle(self, model: Model) -> Model | None:
        found = self.solver.settle(model, self.objective, self.effort)
        return found and found[0]

    def share(self, model: Model, local: Collection[int]) -> Model | None:
        """A fitted model, with fewer local constants."""
        groups = Groups(self.solver, self.solver.working(model, self.objective, 0))
        shared = self.settle(groups.share(model, local))
        is_thorough = self.objective.is_robust and self.effort.bends
        return self._better(shared, self._settle_alike(model, local)) if is_thorough else shared

    def extend(self, model: Model) -> Model:
        """A start for every group, from a fit to some of them."""
        if len(model.indices) in (1, len(self.data.members)):
            return model
        groups = Groups(self.solver, self.objective.working(self.data, None))
        return in_one_order(groups.start(model, model.local, 0), self.objective, self.solver)

    def _start(
        self, model: Model, local: Collection[int], working: Working, rounds: int
    ) -> Model | None:
        """A fit from the user's own start stands, unless it is poor and another is far better."""
        if local:
            return self.settle(Groups(self.solver, working).start(model, local, rounds))
        given, X = np.array([model.formula.constants]), self.data.X
        explorer, near = Explorer(model, X, *working), None
        if not rounds or all(unknown.started for unknown in model.unknowns):
            values, (loss,) = explorer.fit(given, LONGEST_STEPS)
            near = self.settle(model.with_table(explorer.oriented(values[0], loss, given[0])[None]))
            if not rounds or (near and loss < POOR_FIT * explorer.spread and self._is_fixed(near)):
                return near
        found = explorer.explore(rounds)[0]
        slowed = np.array(slowest_alias(model.formula.with_constants(found), X).constants)
        is_allowed = np.array_equal(slowed, slowed.clip(*model.limits))
        far = self.settle(model.with_table((slowed if is_allowed else found)[None]))
        return self._better(near, far, CLEARLY_BETTER if near and self._is_fixed(near) else 0)

    def _restart(self, model: Model, local: Collection[int], rounds: int) -> Model | None:
        """With robust weights from the first step."""
        if not local:
            return self.settle(model)
        groups = Groups(self.solver, self.objective.working(self.data, None))
        return self._settle_alike(groups.start(model, range(len(model.unknowns)), rounds), local)

    def _settle_alike(self, model: Model, local: Collection[int]) -> Model | None:
        """With one start for all groups, since a wild row can lead a small group astray.

        It tries the typical group's values, and those of the group that is fitted best.
        """
        table, misses = model.table, np.abs(self.solver.values(model) - self.data.y)
        misses *= self.objective.working(self.data, None).weights
        worst = [misses[rows].max() if len(rows) else np.inf for rows in self.data.members]
        typical, soundest = (
            self.settle(model.with_table(line + 0 * table, local))
            for line in (np.median(table, axis=0), table[np.argmin(worst) % len(table)])
        )
        return self._better(typical, soundest)

    def _is_fixed(self, model: Model) -> bool:
        """Whether every constant has a say. One that has none may have run off to a plateau."""
        solver, objective = self.solver, self.objective
        errors = solver.root(model, solver.working(model, objective)).errors
        errors = errors * solver.scatter(model, objective).error_level
        return bool(np.all(errors < 1e3 * np.maximum(np.abs(model.parameters), 1e-300)))

    def _better(self, first: Model | None, second: Model | None, margin: float = 0) -> Model | None:
        """By the level of the sound rows under a robust loss, whose likelihood wild ones sway."""

        def nll(model: Model) -> float:
            scatter = self.solver.scatter(model, self.objective)
            is_robust = self.objective.is_robust and scatter.nuisance
            return self.data.count * math.log(scatter.nuisance[0]) if is_robust else scatter.nll

        if first and second:
            return second if nll(second) < nll(first) - margin else first
        return first or second

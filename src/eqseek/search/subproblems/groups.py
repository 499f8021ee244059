"""Views for groups: forms come from single groups and from pooled ones, and must then fit all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.dataset import MIN_ROWS, Dataset
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.expression.names import constant_names
from eqseek.fitting.groups import Groups
from eqseek.model.model import Candidate, Model
from eqseek.model.simplifier import Simplifier
from eqseek.objectives.objective import Objective
from eqseek.search.subproblems.views import RESTART, Drafts, View, Views
from eqseek.selection.proposer import Problem
from eqseek.selection.scorer import STEPS

# Numbers below the first are those of single groups, from the largest.
SCALED, SHIFTED, WIDENED = range(3, 6)
ALONE = 0
AMPLE_ROWS = 20  # a group with so many can show its law by itself
AMPLE_PLAN = (ALONE, ALONE, ALONE, SCALED, ALONE, ALONE, WIDENED, ALONE, SHIFTED)
SCANT_PLAN = (ALONE, SCALED, ALONE, WIDENED, SHIFTED)
ROUNDS = 4  # of random starts, for a group that does not follow from another's constants
STAND_IN = 1000  # the first role for constants that take the place of columns


class Experiments(Views):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.simplifier = Simplifier(self.data.X, problem.operators)
        sizes = np.array([len(rows) for rows in self.data.members])
        largest = np.argsort(-sizes, kind="stable")[:SCALED]
        self._largest = largest[2 * sizes[largest] > sizes.max()].tolist()
        self._plan = AMPLE_PLAN if sizes.max() >= AMPLE_ROWS else SCANT_PLAN

    def choose(self, kind: int, turn: int, rng: np.random.Generator) -> tuple[int, int]:
        cycles, place = divmod(turn, len(self._plan))
        if self._plan[place] != ALONE:
            return self._plan[place], int(rng.geometric(RESTART)) - 1
        own = cycles * self._plan.count(ALONE) + self._plan[:place].count(ALONE)
        return own // 2 % len(self._largest), own

    def follows(self, number: int, objective: Objective) -> bool:
        return number >= SCALED or not objective.is_least_squares

    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        data = self.posed(pick, objective, number)
        if number < SCALED:
            rows = np.flatnonzero(data.groups == (group := self._largest[number]))
            if len(rows) > MIN_ROWS:
                return _Alone(data.take(rows), self, group)
        if not (pick and pick.local):
            return View(data)
        return _Widened(data, self, pick) if number == WIDENED else _pooled(data, pick, number)


class _Alone(View):
    is_drafted = True

    def __init__(self, data: Dataset, whole: Experiments, group: int) -> None:
        super().__init__(data)
        self._whole, self._group = whole, group

    def pursue(self, formula: Formula, drafts: Drafts) -> list[Candidate]:
        """In one group an exact number, or an exponent, may be a coincidence."""
        scorer, simplest = self._whole.scorer, self._whole.simplifier
        freed = (
            simplest(loosen(formula, exponents, self.data.rules.functions))
            for exponents in (False, True)
        )
        found: list[Candidate] = [each for each in freed if each.skeleton != formula.skeleton]
        ((_, model, objective),) = scorer.screen([formula], STEPS)
        groups = Groups(scorer.solver, objective.working(scorer.data, None))
        followed = groups.follow(model, self._group, ROUNDS) if model.local else None
        return [*found, followed or model]


class _Widened(View):
    """With the pick's local constants as columns, one formula can fit every group."""

    def __init__(self, data: Dataset, whole: Experiments, pick: Model) -> None:
        self._spread, X = pick.spread(data.X, data.groups)
        columns = (*data.columns, *constant_names(len(pick.local), data.columns))
        super().__init__(replace(data, X=X, columns=columns, rules=replace(data.rules, units=None)))
        values = enumerate(pick.table[0, pick.local].tolist(), STAND_IN)
        self._inputs = variables(len(data.columns)) + [Formula.constant(v, k) for k, v in values]
        self._scorer, self._pick = whole.scorer, pick

    def lower(self, formula: Formula) -> Formula | None:
        return self._spread if formula == self._pick.formula else None

    def lift(self, formula: Formula, drafts: Drafts) -> Candidate:
        return self._scorer.model(formula.compose(*self._inputs), self._pick)


def _pooled(data: Dataset, pick: Model, number: int) -> View:
    """All rows, moved onto the typical group's curve as far as the pick can tell how."""
    assert data.groups is not None
    own = pick.values(data.X, data.groups)
    typical, scales = pick.with_table(pick.typical[None]).values(data.X), np.ones(len(data))
    if number == SCALED:
        sizes = [np.sqrt(np.bincount(data.groups, line**2))[data.groups] for line in (own, typical)]
        scales = np.sign(np.bincount(data.groups, own * typical))[data.groups] * np.divide(*sizes)
    y = typical + (data.y - own) / scales
    if not (np.isfinite(y).all() and np.isfinite(scales).all()):
        return View(data)
    return View(replace(data, y=y, sigma=None if data.sigma is None else data.sigma / abs(scales)))

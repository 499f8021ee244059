"""A view, and the simplest source of them: the whole table, as its objective poses it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.model.model import Candidate, Model
from eqseek.objectives.objective import Objective
from eqseek.selection.proposer import Draft, Problem
from eqseek.selection.scorer import Scorer

Drafts = Mapping[int, Draft]
Lengths = Callable[[list[Formula]], list[tuple[float, Formula]]]  # of descriptions, on a view
RESTART = 0.4  # the chance that a strategy takes its first turn again, on a table that has changed


class ViewMemory(NamedTuple):
    """Formulas over a view's columns, as a checkpoint keeps them."""

    columns: int
    formulas: tuple[Formula, ...]


class View:
    """A least-squares table, and the way between its formulas and those of the whole problem."""

    is_drafted = False  # whether the run should remember the best formula for it

    def __init__(self, data: Dataset) -> None:
        self.data = replace(data, groups=None, labels=(), categories={})

    def lower(self, formula: Formula) -> Formula | None:
        return formula

    def lift(self, formula: Formula, drafts: Drafts) -> Candidate:
        return formula

    def lift_all(self, found: list[Formula], drafts: Drafts, lengths: Lengths) -> list[Candidate]:
        """Where lifting is dear, only the best need be."""
        return [self.lift(each, drafts) for each in found]

    def pursue(self, formula: Formula, drafts: Drafts) -> list[Candidate]:
        """Further candidates from a new draft, which is worth more work than the others."""
        return []


class Views:
    """Its views are numbered. Odd ones of a robust loss leave out more rows."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.data = problem, problem.data
        self.scorer = Scorer(problem.data, template=problem.template)

    def choose(self, kind: int, turn: int, rng: np.random.Generator) -> tuple[int, int]:
        """The view for a proposer's turn, and the turn that it is to take there."""
        objective = self.scorer.objectives[0]
        if not (objective.is_robust or objective.has_second_view):
            return 0, turn
        return (1, int(rng.geometric(RESTART)) - 1) if turn % 2 else (0, turn // 2)

    def follows(self, number: int, objective: Objective) -> bool:
        """Whether this view depends on the pick."""
        return objective.follows(number)

    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        return View(self.posed(pick, objective, number))

    def posed(self, pick: Model | None, objective: Objective, variant: int) -> Dataset:
        is_telling = pick and pick.formula.columns and not objective.is_least_squares
        values = self.scorer.values(pick) if pick and is_telling else None
        objective = objective.about(pick) if pick else objective
        return objective.posed(self.data, values, len(pick.parameters) if pick else 0, variant)

    def openings(self) -> list[Candidate]:
        return []

    def resumed(self, parts: Sequence[ViewMemory]) -> list[Candidate]:
        """Candidates from a checkpoint, the latest first. Any further columns were constants."""
        width = self.data.X.shape[1]
        return [
            formula.compose(*variables(width), *[Formula.constant(1.0)] * (columns - width))
            for columns, formulas in parts[::-1]
            for formula in formulas
        ]

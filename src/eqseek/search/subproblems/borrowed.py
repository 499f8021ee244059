"""The view in which other targets' subexpressions are further columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse
from eqseek.expression.names import constant_names
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Candidate, Model
from eqseek.objectives.objective import Objective
from eqseek.search.subexpressions import inner_parts
from eqseek.search.subproblems.views import Drafts, View, Views


def lent_by(picks: Sequence[Formula]) -> list[Formula]:
    """Each formula, and then its sums and functions from the outermost.

    A monomial is left out, since any search finds one at once.
    """
    lent: list[Formula] = []
    for pick in map(collapse, picks):
        parts = [part for part in inner_parts([pick])[0][::-1] if part.columns]
        lent += [pick, *parts] if parts else []
    return list(dict.fromkeys(lent))


class Borrowed(Views):
    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        return Widened(self.posed(pick, objective, number), self.problem.borrowed)

    def follows(self, number: int, objective: Objective) -> bool:
        return not objective.is_least_squares


class Widened(View):
    """With a column for each part. `X` is for them to read, if the view hides some of it."""

    def __init__(self, data: Dataset, parts: Sequence[Formula], X: Array | None = None) -> None:
        values = {part: evaluate(part, data.X if X is None else X) for part in parts}
        usable = {part: line for part, line in values.items() if np.isfinite(line).all()}
        X = np.column_stack([data.X, *usable.values()])
        columns = (*data.columns, *constant_names(len(usable), data.columns))
        rules = Rules(catalogue=data.rules.catalogue, functions=data.rules.functions)
        super().__init__(replace(data, X=X, columns=columns, rules=rules))
        self.inputs = [*variables(len(data.columns)), *usable]

    def lift(self, formula: Formula, drafts: Drafts) -> Candidate:
        return formula.compose(*self.inputs)

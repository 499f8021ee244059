"""Proportions are searched both as they are and in log-odds, where most laws for them are short."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.model.model import Candidate, Model
from eqseek.objectives.bernoulli import POSED_DEVIATION
from eqseek.objectives.binomial import Binomial
from eqseek.objectives.objective import Objective
from eqseek.search.subproblems.views import Drafts, View, Views

LOGISTIC = frozenset({"+", "/", "exp"})  # the operators that it is written with


class Proportions(Views):
    """Its turns alternate between the log-odds, which are view 1, and the proportion itself."""

    def choose(self, kind: int, turn: int, rng: np.random.Generator) -> tuple[int, int]:
        return 1 - turn % 2, turn // 2

    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        if not number:
            return super().view(number, pick, objective)
        assert isinstance(objective, Binomial)
        data, trials = self.data, objective.sizes(self.data)
        fitted = self.scorer.values(pick) if pick and pick.formula.columns else None
        empirical = (data.y * trials + 0.5) / (trials + 1)
        # Where a row has many trials, it says better than a rough pick where to linearise.
        trust = 1 / (1 + trials * data.y * (1 - data.y))
        chances = empirical if fitted is None else trust * fitted + (1 - trust) * empirical
        chances = objective.clipped(chances, trials, 1 / POSED_DEVIATION**2)
        slopes = chances * (1 - chances)
        own, added = objective.variances(chances, trials)
        dispersion = 0.0 if fitted is None else objective.dispersion_at(data, fitted)
        y = np.log(chances / (1 - chances)) + (data.y - chances) / slopes
        sigma = np.sqrt(own + dispersion * added) / slopes
        return _Logistic(replace(data, y=y, sigma=sigma, noise="weighted", per_row={}))


class _Logistic(View):
    def lower(self, formula: Formula) -> Formula | None:
        """The log-odds of 1/(1 + exp(u)), however the canonical form has ordered it."""
        name, parts = formula.split()
        sign, terms = parts[1].split() if name == "/" and not parts[0].columns else ("", ())
        powers = [each for each in terms if each.columns]
        if sign != "+" or len(powers) != 1:
            return None
        name, parts = powers[0].split()
        return Formula.apply("neg", parts[0]) if name == "exp" else None

    def lift(self, formula: Formula, drafts: Drafts) -> Candidate:
        return step("1/(1 + exp(-u))").compose(formula)

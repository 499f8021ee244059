"""Holds a scorer's fits to the user's shape constraints, at three costs.

Every candidate is probed, and one that fails is priced by what mending it would cost, so that the
search follows leads that can obey. A candidate for the front is refitted subject to the probes. A
would-be pick is proved, and refitted again with each counter-example as a further probe.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from eqseek.data.shape import Shape
from eqseek.expression.assembly import step, total, variables
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CONSTANT
from eqseek.fitting.constrained import MARGIN, ConstrainedFit, LinearConditions, broken_groups
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.solver import COARSE, Convergence
from eqseek.model.model import Model
from eqseek.model.roles import tagged
from eqseek.objectives.largest import Tolerance
from eqseek.objectives.objective import Objective
from eqseek.selection.description_length import CONSTANT_COST, number_cost
from eqseek.selection.fit import Fit
from eqseek.shapes.conditions import Conditions, Lines, probes
from eqseek.shapes.proofs import ROUNDS, prove_groups

if TYPE_CHECKING:
    from eqseek.selection.scorer import Scorer

Screening = tuple[float, Model, Objective]
Finish = Callable[[Model, Conditions], Model]  # rounds the constants

REPAIR_GAIN, REPAIR_STEPS = 5.0, 3  # nats that a breach must cost, before a longer form is tried
KNEE = 3.0  # times the largest input: where a repair starts to level off, before it is fitted
MOST_REFITS, WIDENING = 8, 1.4  # after counter-examples; and of the margin, with each


class Shaper:
    def __init__(self, scorer: Scorer, shape: Shape) -> None:
        self.scorer, self.shape, self.probes = scorer, shape, probes(shape)
        stated = (x for claim in shape.claims for x in (claim.value or 0, *claim.at))
        self._stated = {abs(x) for x in stated}

    def obeys(self, model: Model) -> bool:
        """As far as the probes can tell."""
        return broken_groups(model, self.probes) == []

    def steered(self, screened: Sequence[Screening], operators: frozenset[str]) -> list[Screening]:
        """Each with its price added; and repairs of those whose constants cannot well pay it."""
        found: list[Screening] = []
        repairs: list[Model] = []
        for nll, model, objective in screened:
            price = self._price(model, objective) if nll < math.inf else 0.0
            found.append((nll + price, model, objective))
            if price > REPAIR_GAIN and not self.scorer.template:
                usable = (f for f in self._repairs(model.formula) if f.operators <= operators)
                repairs += [self.scorer.model(each, model) for each in usable]
        mended = self.scorer.screen(repairs, REPAIR_STEPS) if repairs else []
        return found + [(nll + self._price(m, own), m, own) for nll, m, own in mended]

    def _price(self, model: Model, objective: Objective) -> float:
        if not (broken := broken_groups(model, self.probes)):
            return math.inf if broken is None else 0.0
        nats = ConstrainedFit(self.scorer.solver, objective, self.probes).price(model, broken)
        if not isinstance(objective, Tolerance) or nats == math.inf:
            return nats
        data = self.scorer.data
        error = objective.total(data, self.scorer.values(model))
        return objective.excess(error * math.exp(nats / data.count)) - objective.excess(error)

    def _repairs(self, formula: Formula) -> Iterator[Formula]:
        """One form that is built to meet what it breaks: levelled, symmetrised, offset, clipped."""
        values, mended = self.probes.values(formula), formula
        for claim in self.probes.undefined(values):
            if claim.kind != "asymptote":
                return
            mended = self._levelled(mended, claim.columns[0])
        owners = np.unique(self.probes.owners[self.probes.breaches(values) > 0])
        broken = [self.probes.lines[k].claim for k in owners]
        for claim in broken:
            if claim.kind in ("odd", "even", "symmetric"):
                own = tagged(mended, 1)
                mean = step("(u - v)/2" if claim.kind == "odd" else "(u + v)/2")
                mended = mean.compose(own, claim.reflected(own, len(self.shape.box)))
        if any(claim.kind in ("through", "asymptote") for claim in broken):
            mended = total([mended, Formula.constant(0.0)])
        for claim in broken:
            if name := {"at least": "max", "at most": "min"}.get(claim.kind):
                mended = Formula.apply(name, mended, Formula.number(claim.value or 0.0))
        yield from [mended] * (mended != formula)

    def _levelled(self, formula: Formula, column: int) -> Formula:
        """With x/(1 + x/c) for the input, which is nearly the same until far beyond its range."""
        inputs, far = variables(len(self.shape.box)), np.abs(self.shape.box[column]).max()
        knee = Formula.constant(KNEE * far, int(formula.nodes["role"].max(initial=0)) + 1)
        inputs[column] = step("u/(1 + u/v)").compose(inputs[column], knee)
        return formula.compose(*inputs)

    def rebate(self, model: Model, root: PrecisionRoot) -> float:
        """Nats that need not be sent: the numbers in the claims, and constants that they fix."""
        if self.scorer.data.has_goal:  # which counts nodes, and not nats
            return 0.0
        numerals = (n for n in model.formula if (n.op, n.role) == (CONSTANT, FIXED))
        saved = sum(number_cost(n.value) for n in numerals if abs(n.value) in self._stated - {1, 2})
        if self.probes.is_equal.any() and model.unknowns:
            count = len(LinearConditions.of(model, self.probes, [0]).pivots(root.effects))
            digits = np.sort(np.log1p(np.abs(model.typical * np.diag(root.typical))))
            saved += float(np.sum(CONSTANT_COST + digits[:count]))
        return saved

    def conformed(self, fit: Fit) -> Fit | None:
        """It, or its best refit that passes the probes."""
        if self.obeys(fit.model):
            return fit
        model = ConstrainedFit(self.scorer.solver, fit.objective, self.probes).fit(
            fit.model, COARSE
        )
        return self.rescored(model, fit.objective) if model else None

    def rescored(self, model: Model, objective: Objective) -> Fit | None:
        exact = self.scorer.fit_exactly(model, objective, adjust=False)
        return exact or self.scorer.score(model, objective)

    def admitted(self, fit: Fit, pick: Fit) -> Fit | None:
        """What may join a front. Proofs are dear, so only one that beats the pick has one."""
        found = self.conformed(fit)
        return self.certified(found) if found and found.length < pick.length else found

    def certified(
        self, fit: Fit, effort: Convergence = COARSE, finish: Finish | None = None
    ) -> Fit | None:
        """It, or its best refit against which the proofs find nothing."""
        model, conditions, margin = fit.model, self.probes, MARGIN
        for _ in range(MOST_REFITS):
            if not (against := self._counter_examples(model)):
                return fit if model is fit.model else self.rescored(model, fit.objective)
            conditions, margin = conditions.including(against), margin * WIDENING
            fitter = ConstrainedFit(self.scorer.solver, fit.objective, conditions, margin)
            is_pole = any(each.claim.kind == "finite" for each in against)
            if is_pole or (found := fitter.fit(model, effort)) is None:
                break
            model = finish(found, conditions) if finish else found
        return None

    def _counter_examples(self, model: Model) -> list[Lines]:
        return [
            Lines(claim, outcome.points[None])
            for outcomes in prove_groups(Model(model.formula, model.by_group), self.shape, ROUNDS)
            for claim, outcome in outcomes.items()
            if outcome.points is not None
        ]

"""The costly steps between a candidate and the front: screening, and then refining.

Both are pure functions of their arguments, so any thread or machine can do them for the front.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, lookups, origins
from eqseek.model.aliases import is_too_fast, slowest_alias
from eqseek.model.body_simplifier import BodySimplifier
from eqseek.model.model import Candidate, Model
from eqseek.model.simplifier import Simplifier
from eqseek.objectives.objective import Objective
from eqseek.selection import levels
from eqseek.selection.fit import Fit
from eqseek.selection.influence import has_one_row_term
from eqseek.selection.scorer import Scorer
from eqseek.selection.snapping import snap

SCREEN_STEPS = 6
LONGEST_CANDIDATE = 400
# Fits spent on snapping one formula. An exact law is rare, and worth writing well.
EXACT_TRIALS, NOISY_TRIALS = 30, 3
PLAUSIBLE_SIZE = 32  # a longer formula that is not exact gets one
# Each further group's value gains half a nat by chance. This takes back more than that.
LOCAL_NLL = 0.75


class Screened(NamedTuple):
    """A candidate as it was proposed, after a short fit."""

    cost: float
    nll: float
    model: Model
    objective: Objective
    is_standard: bool = False
    saved: int = 0  # the nodes that naming the calls of the user's functions saves

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def size(self) -> int:
        return len(self.formula) - self.saved

    def improves_on(self, nlls: Mapping[Formula, float], skeleton: Formula) -> bool:
        """Whether it fits better than the earlier candidates that simplified to this skeleton."""
        return self.nll <= nlls.get(skeleton, math.inf) - 0.5


class Refined(NamedTuple):
    skeleton: Formula  # of the canonical form, before snapping
    fit: Fit | None  # None if it may not join the front


def _is_short(candidate: Formula) -> bool:
    return len(collapse(candidate)) <= LONGEST_CANDIDATE


class Assessor:
    def __init__(self, scorer: Scorer, operators: frozenset[str], max_size: int) -> None:
        self.scorer, self.operators, self.max_size = scorer, operators, max_size
        self._functions = functions_of(operators)
        self._simplifier = Simplifier(scorer.data.X, operators, bool(scorer.data.labels))
        if template := scorer.template:
            self._simplifier = BodySimplifier(template, scorer.data.X, operators)
            self.operators = operators.union(*(part.operators for part in template.parts))

    def screen(self, candidates: Sequence[Candidate]) -> list[Screened]:
        """Those that are defined on every row."""
        scorer, bare = self.scorer, [each for each in candidates if isinstance(each, Formula)]
        bare = [each for each in bare if not scorer.template or scorer.template.split(each)]
        mended = [each for each in scorer.data.rules.mend(bare) if _is_short(each)]
        usable: list[Candidate] = [
            *mended,
            *(each for each in candidates if isinstance(each, Model)),
        ]
        fitted, screened = scorer.screen(usable, SCREEN_STEPS) if usable else [], []
        if scorer.shaper:
            fitted = scorer.shaper.steered(fitted, self.operators)
        for nll, model, objective in fitted:
            nll += LOCAL_NLL * (len(model.parameters) - len(model.unknowns))
            if nll < math.inf:
                form = collapse(model.formula)
                cost = scorer.prior.screening_cost(form) + levels.screening_cost(model.formula)
                is_standard = scorer.prior.is_standard(form)
                saved = len(model.formula) - self._functions.size(model.formula)
                screened.append(Screened(cost, nll, model, objective, is_standard, saved))
        return screened

    def refine(self, screened: Screened, nlls: Mapping[Formula, float]) -> Refined | None:
        """Simplify, fit and snap it; unless it is aliased, or its form in `nlls` did as well."""
        X = self.scorer.data.X
        formula = slowest_alias(self._simplify(screened.formula), X)
        if is_too_fast(formula, X) or not screened.improves_on(nlls, formula.skeleton):
            return None
        fit = self._snapped(formula, screened)
        is_usable = fit and self.allows(fit.formula) and not has_one_row_term(fit, self.scorer)
        return Refined(formula.skeleton, fit if is_usable else None)

    def allows(self, formula: Formula) -> bool:
        template, is_short = self.scorer.template, self._functions.size(formula) <= self.max_size
        is_determined = len(formula.constants) <= self.scorer.data.most_constants
        is_offered = self._functions.operators(formula) <= self.operators
        is_usable = is_short and is_determined and is_offered
        is_usable = is_usable and not (template and template.split(formula) is None)
        return is_usable and self.scorer.data.rules.allows(formula)

    def _simplify(self, formula: Formula) -> Formula:
        if self.scorer.prior.is_standard(collapse(formula)):
            return formula
        is_long = self._functions.size(formula) > PLAUSIBLE_SIZE  # which is slow, and seldom a law
        simple = self._simplifier(formula, 1) if is_long else self._simplifier(formula)
        is_briefer = self.scorer.data.has_goal and len(formula) < len(simple)
        return formula if is_briefer and self.allows(formula) else simple

    def _snapped(self, formula: Formula, screened: Screened) -> Fit | None:
        scorer, objective = self.scorer, screened.objective

        def refit(snapped: Formula, like: Model) -> Fit | None:
            simple = self._simplify(snapped)
            allowed = self.allows(simple) or not self.allows(formula)
            return scorer.fit(scorer.model(simple, like), objective) if allowed else None

        size = self._functions.size(formula)
        too_long = size > self.max_size + 2 * len(origins(formula))
        fit = None if too_long else scorer.fit(scorer.model(formula, screened.model), objective)
        trials = NOISY_TRIALS if size <= PLAUSIBLE_SIZE else 1
        trials += (
            len(origins(scorer.template.form.formula)) if scorer.template else 0
        )  # may be redundant
        if fit and self._functions.places(formula):
            # The canonical form cannot see that c*f(a*x) has one constant too many, if f is
            # homogeneous. Each that the data do not fix is tried at zero and at one.
            trials += 2 * sum(map(math.isinf, fit.root.errors[fit.model.indices[0]]))
        if fit and lookups(formula) and not scorer.template:
            fit = levels.without_idle_lookups(fit, refit)
        # One that is too long and will not shrink is a mere approximation, however exact.
        patience = trials + NOISY_TRIALS if size > self.max_size else None
        return fit and snap(fit, refit, EXACT_TRIALS if fit.rounding else trials, patience)

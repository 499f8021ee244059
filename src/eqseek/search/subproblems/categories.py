"""Views for categories. Proposers see no codes: they find a form, which is then given lookups."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import step, times, total
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, lookup, lookups, with_parts
from eqseek.expression.loosening import loosen
from eqseek.fitting.groups import Groups
from eqseek.fitting.solver import KERNEL_GROUPS
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Candidate, Model
from eqseek.model.simplifier import Simplifier
from eqseek.objectives.binomial import Binomial
from eqseek.objectives.objective import Objective
from eqseek.objectives.relative import Relative
from eqseek.search.subproblems.borrowed import Widened
from eqseek.search.subproblems.groups import AMPLE_ROWS, ROUNDS, Experiments
from eqseek.search.subproblems.level_effects import LevelEffects
from eqseek.search.subproblems.log_odds import LOGISTIC
from eqseek.search.subproblems.views import RESTART, Drafts, Lengths, View, Views
from eqseek.selection.proposer import Problem
from eqseek.selection.scorer import STEPS, Scorer

# The rows as they are; with the pick's level effects taken out; with those as columns; and the
# largest level of a category, or the groups' own views. Numbers go on from the last two.
PLAIN, POOLED, SCORED, ALONE, GROUPED = 0, 1, 2, 3, 100
PLAN = (POOLED, SCORED, ALONE, POOLED, PLAIN, SCORED, ALONE)
DOUBTFUL_PLAN = (PLAIN, PLAIN, POOLED, PLAIN, SCORED, PLAIN, ALONE)  # if all may be quantities
# So many of a task's formulas get lookups, if they are within these nats of the pick's form.
LIFTED, NEAR = 2, 8.0
LINEAR_COLUMNS = 12  # the most for which the search opens with a linear model


class CategoryViews(Views):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        data, self.effects = self.data, LevelEffects(self.data)
        self.categories = data.category_columns
        self._simplifier = Simplifier(data.X, problem.operators, has_groups=bool(data.labels))
        self._labels = [j for j, own in self.categories.items() if own.kind != "either"]
        sizes = {j: np.bincount(own.indices(data.X[:, j])) for j, own in self.categories.items()}
        self._ample = [(j, int(n.argmax())) for j, n in sizes.items() if n.max() >= AMPLE_ROWS]
        plan = PLAN if self._labels else DOUBTFUL_PLAN
        self._plan = [number for number in plan if number != ALONE or self._ample]
        self._groups = None
        if len(data.labels) > 1:
            self._groups = Experiments(replace(problem, data=self.blind(data)))
            self._plan = [each for number in self._plan for each in (GROUPED, number)]

    def simplified(self, formula: Formula) -> Formula:
        """A standard model stays as the catalogue writes it, whose constants have meanings."""
        is_standard = self.scorer.prior.is_standard(collapse(formula))
        return formula if is_standard else self._simplifier(formula)

    def blind(self, data: Dataset) -> Dataset:
        """With no codes."""
        rules = replace(data.rules, required=data.rules.required - {*self._labels}, categories={})
        return replace(data.blanked(self._labels), rules=rules, categories={})

    def openings(self) -> list[Candidate]:
        """Analyses of variance and of covariance, which show the levels' effects to the views."""
        lines = enumerate(np.ptp(self.blind(self.data).X, axis=0))
        terms = [times(1e-30, Formula.variable(j)) for j, width in lines if width]
        objective, has_line = self.scorer.objectives[0], 0 < len(terms) <= LINEAR_COLUMNS
        mean = objective.baseline(self.data)
        forms = [Formula.constant(mean), total([*terms, Formula.constant(mean)])][: 1 + has_line]
        if isinstance(objective, Binomial) and has_line and self.problem.operators >= LOGISTIC:
            against = Formula.constant(float(np.log(1 / mean - 1)))  # a logistic regression
            forms.append(step("1/(1 + exp(u))").compose(total([*terms, against])))
        return [found for form in forms for found in self.effects.added_to(form)]

    def choose(self, kind: int, turn: int, rng: np.random.Generator) -> tuple[int, int]:
        cycles, place = divmod(turn, len(self._plan))
        number = self._plan[place]
        own = cycles * self._plan.count(number) + self._plan[:place].count(number)
        if self.problem.borrowed:
            return SCORED, turn
        if number == GROUPED and self._groups:
            number, own = self._groups.choose(kind, own, rng)
            return GROUPED + number, own
        if number == ALONE:
            return ALONE + own // 2 % min(len(self._ample), GROUPED - ALONE), own
        is_restarted = number == SCORED or (number == POOLED and own % 2)
        return number, int(rng.geometric(RESTART)) - 1 if is_restarted else own // (1 + number)

    def follows(self, number: int, objective: Objective) -> bool:
        if self._groups and number >= GROUPED:
            return self._groups.follows(number - GROUPED, objective)
        return number != PLAIN or not objective.is_least_squares

    def view(self, number: int, pick: Model | None, objective: Objective) -> View:
        if self._groups and number >= GROUPED:
            is_plain = pick and not lookups(pick.formula)
            return self._groups.view(number - GROUPED, pick if is_plain else None, objective)
        data, is_relative = self.posed(pick, objective, number), isinstance(objective, Relative)
        if number == SCORED:
            return _Scored(data, self, pick)
        if number == PLAIN or pick is None:
            return _Forms(self.blind(data), self, pick, has_effects=True)
        if number == POOLED:
            has_effects = not lookups(pick.formula)
            return _Forms(self.blind(_pooled(data, pick, is_relative)), self, pick, has_effects)
        column, level = self._ample[number - ALONE]
        rows = np.flatnonzero(data.X[:, column] == self.categories[column].codes[level])
        if len(rows) < AMPLE_ROWS / 2:  # a robust loss has left most of them out
            return _Forms(self.blind(data), self, pick, has_effects=True)
        return _Alone(
            self.blind(_pooled(data, pick, is_relative, column).take(rows)), self, column, level
        )


def _pooled(data: Dataset, pick: Model, is_relative: bool, kept: int | None = None) -> Dataset:
    """The rows, moved onto the typical level's curve in each category but the one that is kept."""
    found = lookups(pick.formula)
    parts = [each.tree if each.column == kept else collapse(each.tree) for each in found]
    if not pick.local and parts == [each.tree for each in found]:
        return data
    own = pick.values(data.X, data.groups)
    typical = evaluate(with_parts(pick.formula, parts), data.X)
    ratios = typical / own
    is_scaled = is_relative and np.all(ratios > 0) and np.isfinite(ratios).all()
    y = data.y * ratios if is_scaled else typical + (data.y - own)
    return replace(data, y=y) if np.isfinite(y).all() else data


class _Forms(View):
    """Its best formulas are given lookups afresh."""

    def __init__(
        self, data: Dataset, whole: CategoryViews, pick: Model | None, has_effects: bool
    ) -> None:
        super().__init__(data)
        self._whole, self._pick, self._has_effects = whole, pick, has_effects

    def lower(self, formula: Formula) -> Formula | None:
        return collapse(formula)

    def lift_all(self, found: list[Formula], drafts: Drafts, lengths: Lengths) -> list[Candidate]:
        pick, effects = collapse(self._pick.formula) if self._pick else None, self._whole.effects
        forms = map(self._whole.simplified, _nearest(found, pick, lengths, LIFTED))
        varied = [each for form in forms for each in effects.added_to(form)]
        return [*found * self._has_effects, *varied]


def _nearest(
    found: list[Formula], pick: Formula | None, lengths: Lengths, count: int
) -> list[Formula]:
    """The best few on the view, unless the pick's form is far better."""
    ranked = sorted(lengths(found), key=lambda pair: pair[0]) if found else []
    bar = lengths([pick])[0][0] + NEAR if pick and found else np.inf
    return [formula for length, formula in ranked[:count] if length < bar]


class _Scored(Widened):
    """Each of the pick's lookups is a column; for another category, its mean residuals are."""

    def __init__(self, data: Dataset, whole: CategoryViews, pick: Model | None) -> None:
        self._whole, self._pick = whole, pick.formula if pick else None
        own = lookups(pick.formula) if pick else ()
        misses = data.y - (np.nan_to_num(pick.values(data.X, data.groups)) if pick else 0)
        parts = [each.tree for each in own]
        for j, category in whole.categories.items():
            if all(each.column != j for each in own):
                parts.append(_means(j, category, data.X[:, j], misses))
        super().__init__(whole.blind(data), [*parts, *whole.problem.borrowed], data.X)

    def lower(self, formula: Formula) -> Formula | None:
        is_kept = formula == self._pick and all(e.tree in self.inputs for e in lookups(formula))
        if not is_kept:
            return collapse(formula)
        return with_parts(
            formula, [Formula.variable(self.inputs.index(e.tree)) for e in lookups(formula)]
        )

    def lift_all(self, found: list[Formula], drafts: Drafts, lengths: Lengths) -> list[Candidate]:
        best = _nearest(found, self._pick and self.lower(self._pick), lengths, 2 * LIFTED)
        lifted = [self._whole.simplified(each.compose(*self.inputs)) for each in best]
        return [*lifted, *(self._whole.effects.added_to(lifted[0]) if lifted else ())]


def _means(j: int, category: Category, column: Array, values: Array) -> Formula:
    indices, count = category.indices(column), len(category.codes)
    means = np.bincount(indices, values, count) / np.maximum(np.bincount(indices, None, count), 1)
    return lookup(j, category.codes, means.tolist())


class _Alone(View):
    """One level's rows show a law that no pooling would, such as a wave with its own period."""

    is_drafted = True

    def __init__(self, data: Dataset, whole: CategoryViews, column: int, level: int) -> None:
        super().__init__(data)
        self._whole, self._column, self._level = whole, column, level

    def lower(self, formula: Formula) -> Formula | None:
        return collapse(formula)

    def lift_all(self, found: list[Formula], drafts: Drafts, lengths: Lengths) -> list[Candidate]:
        return []

    def pursue(self, formula: Formula, drafts: Drafts) -> list[Candidate]:
        """In one level an exact number, or an exponent, may be a coincidence."""
        whole, found = self._whole, list[Candidate]()
        freed = [
            formula,
            *(loosen(formula, exponents, self.data.rules.functions) for exponents in (False, True)),
        ]
        forms = {form.skeleton: form for form in map(whole.simplified, freed)}
        for form in forms.values():
            found += whole.effects.added_to(form)[-1:]
        if varied := self._followed(whole.simplified(formula)):
            found += [varied, *whole.effects.added_to(varied)]
        return found

    def _followed(self, form: Formula) -> Formula | None:
        """Fitted as if the levels were groups, which gives each its own random starts."""
        data, category = self._whole.data, self._whole.categories[self._column]
        if len(category.codes) > KERNEL_GROUPS or not form.constants:
            return None
        scorer = Scorer(data.grouped_by(self._column))
        ((_, model, objective),) = scorer.screen([form], STEPS)
        groups = Groups(scorer.solver, objective.working(scorer.data, None))
        followed = groups.follow(model, self._level, ROUNDS) if model.local else None
        fit = followed and scorer.fit(followed, objective)
        if not (fit and fit.model.local):
            return None
        lines = {slot: fit.model.by_group[slot] for slot in fit.model.local}
        trees = {slot: lookup(self._column, category.codes, line) for slot, line in lines.items()}
        return fit.formula.substitute(trees)

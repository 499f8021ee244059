"""Fits a model to the data and finds its description length. Every route scores by this."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from eqseek.data.classes import BERNOULLI
from eqseek.data.dataset import MIN_ROWS, Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse, level_slots, lookups, origins
from eqseek.fitting.gauss_newton import SETTLED
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.log_odds import LogOddsSolver
from eqseek.fitting.precision import PrecisionRoot
from eqseek.fitting.solver import CAREFUL, COARSE, Solver, root_of
from eqseek.fitting.starts import linear_slots
from eqseek.fitting.term_order import in_one_order
from eqseek.model.model import Candidate, Model
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective, Scatter, Working
from eqseek.objectives.rounding import Rounding
from eqseek.selection.fit import Fit
from eqseek.selection.levels import collapsed
from eqseek.selection.prior import Prior
from eqseek.selection.sharing import spread_cost, with_sharing
from eqseek.selection.size_prior import prior_for
from eqseek.selection.trend import trend_gain

if TYPE_CHECKING:
    from eqseek.selection.shaping import Shaper

STEPS, EXACT_PASSES = 40, 20
# Residuals, in units of the largest rounding error. A fit spreads errors over rows, so one row
# may exceed its bound; true rounding errors have a root mean square of at most 0.58.
WORST_ROUNDED, TYPICAL_ROUNDED, NEARLY_ROUNDED = 1.6, 0.7, 300.0
# Matching a short number past its last digit is evidence, but of one coincidence however often
# the number occurs: a saturated tanh gives whole numbers for nothing. Each earns this many nats.
COINCIDENCE = 7.0
LOCAL_SHARE = 0.75  # of the rows: the most values that groups may have for their own
PROBED_GROUPS = 2  # in which a formula's poles are sought: those whose constants stand out


class Exact(NamedTuple):
    model: Model
    triangles: Array
    values: Array
    rounding: Rounding
    nll: float


class Scorer:
    """Scores models on one set of rows. A `template` gives names and bounds to its constants."""

    def __init__(
        self,
        data: Dataset,
        roundings: tuple[Rounding, ...] | None = None,
        template: Template | None = None,
    ) -> None:
        self.data, self.solver, self.template = data, Solver(data), template
        self.prior, self.objectives = prior_for(data), objectives_for(data)
        if data.noise == BERNOULLI and data.rules.shrinks:
            self.solver = LogOddsSolver(data)
        self.roundings = roundings or Rounding.levels(data)
        self._priors: dict[int, Prior] = {}  # of single groups
        # The NLL of a formula that gives the target's written digits, and the least of any.
        self.written_nll = self._uniform_nll(self.roundings[-1].on(data).target)
        self._least_nll = self.written_nll - COINCIDENCE * len(np.unique(data.y))

    def on(self, data: Dataset) -> Scorer:
        """For other rows of the same table."""
        return self if data is self.data else Scorer(data, self.roundings, self.template)

    @cached_property
    def shaper(self) -> Shaper | None:
        """If the user has constrained the formula's shape."""
        if self.data.rules.shape is None:
            return None
        from eqseek.selection.shaping import Shaper

        return Shaper(self, self.data.rules.shape)

    @cached_property
    def _trend(self) -> float:
        return trend_gain(self.data)

    @cached_property
    def _reaches(self) -> list[tuple[Rounding, Array]]:
        """For a quick test of exactness, since most formulas are nowhere near."""
        y = self.data.y
        return [
            (each, NEARLY_ROUNDED**2 * (each.target.error(y) + 1e-13 * np.abs(y).mean()))
            for each in self.roundings
        ]

    def model(self, candidate: Candidate, like: Model | None = None) -> Model:
        """A formula gets every constant that it can for each group, unless `like` shares it.

        `like` is a fitted model, of which the formula is a rewriting.
        """
        if isinstance(candidate, Model):
            if len(candidate.indices) in (1, len(self.data.members)):
                given = self.template and self.template.recognise(candidate.formula)
                return replace(candidate, known=given.known) if given else candidate
            candidate = candidate.formula
        given = self.template and self.template.recognise(candidate)
        model, count = given or Model(candidate), len(self.data.members)
        if count == 1:
            return model
        table, shared = np.array([model.formula.constants]), set[int]()
        if like:
            table, shared = like.carried(model.formula)
        free = (
            self.template.local_slots(model) if self.template and given else range(table.shape[1])
        )
        shared |= level_slots(model.formula)
        local = [slot for slot in free if slot not in shared]
        most = int(LOCAL_SHARE * len(self.data) / count)
        if len(local) > most:  # then scales and offsets come first
            linear = linear_slots(model.formula)
            local = sorted(local, key=lambda slot: slot not in linear)[:most]
        return model.with_table(np.broadcast_to(table, (count, table.shape[1])), local)

    def values(self, model: Model) -> Array:
        return self.solver.values(model)

    def screen(
        self, candidates: Sequence[Candidate], steps: int
    ) -> list[tuple[float, Model, Objective]]:
        """Fit a batch quickly, each under the objective that suits it. Return NLLs first."""
        models, options = list(map(self.model, candidates)), []
        for objective in self.objectives:
            fitted = self.solver.fit_quickly(models, objective, steps)
            options.append([(found.nll + found.penalty, m, objective) for m, found in fitted])
        return [min(each, key=lambda option: option[0]) for each in zip(*options, strict=True)]

    def constant(self, objective: Objective | None = None) -> Fit | None:
        """What any formula must beat: a constant, or one for each group."""
        start = self.model(Formula.constant(self.objectives[0].baseline(self.data)))
        posed = (start, objective) if objective else self.screen([start], 30)[0][1:]
        # No constant may obey the shape, but a formula is still measured against one.
        return self.fit(*posed) or self._fit_freely(*posed)

    def fit(self, candidate: Candidate, objective: Objective) -> Fit | None:
        """Fit and score. None if it is undefined on a row, or has too many constants."""
        fit = self._fit_freely(candidate, objective)
        return self.shaper.conformed(fit) if fit and self.shaper else fit

    def _fit_freely(self, candidate: Candidate, objective: Objective) -> Fit | None:
        model = self.model(candidate)
        if len(model.parameters) > self.data.most_constants + 1:  # snapping may yet remove one
            return None
        ((model, scatter),) = self.solver.fit_quickly([model], objective, STEPS, COARSE.turns)
        if not scatter.nll < math.inf:
            return None
        if 0 < len(model.local) < len(model.unknowns):
            model = GlobalFit(self.solver, objective, COARSE).settle(model) or model
        if model.local:
            model = in_one_order(model, objective, self.solver)
        fit = self.fit_exactly(model, objective) or self._scored(model, objective)
        return fit and self.share(fit)

    def share(self, fit: Fit, is_thorough: bool = False) -> Fit:
        """With every constant shared for which that shortens the description."""

        def shared(model: Model, local: Collection[int]) -> Fit | None:
            if (found := fitter.share(model, local)) is None:
                return None
            return self.fit_exactly(found, fit.objective) or self._scored(found, fit.objective)

        if fit.model.local and not (self.template and self.template.shared is not None):
            fitter = GlobalFit(self.solver, fit.objective, CAREFUL if is_thorough else COARSE)
            fit = replace(fit, nll=fit.nll - fit.penalty, penalty=0.0)
            fit = with_sharing(fit, shared, is_thorough)
        return fit if fit.penalty else self._penalised(fit)

    def score(self, candidate: Candidate, objective: Objective) -> Fit | None:
        """Score it as it stands."""
        fit = self._scored(self.model(candidate), objective)
        return fit and self._penalised(fit)

    def _scored(self, model: Model, objective: Objective) -> Fit | None:
        """Without the prior's penalty, which is dear."""
        data, values, count = self.data, self.values(model), len(model.parameters)
        objective = objective.about(model)
        scatter = objective.scatter(data, values, count)
        if not scatter.nll < math.inf:
            return None
        target, weights = objective.working(data, values, count)
        root = self.solver.root(model, Working(target, weights / scatter.level))
        return self._priced(model, objective, scatter, None, scatter.nll + scatter.penalty, root)

    def fit_exactly(self, model: Model, objective: Objective, adjust: bool = True) -> Fit | None:
        """Score a model whose residuals are within the data's rounding; otherwise None."""
        if (exact := self.find_exact(model, objective, adjust)) is None:
            return None
        model, objective = exact.model, objective.about(exact.model)
        scatter = objective.scatter(self.data, exact.values, len(model.parameters))
        root = root_of(model, exact.triangles)
        return self._priced(model, objective, scatter, exact.rounding, exact.nll, root)

    def find_exact(self, model: Model, objective: Objective, adjust: bool = True) -> Exact | None:
        """The same without the price.

        Under a robust loss, up to half of the rows may be far off, and are then sent as they are.
        """
        data, errors = self.data, np.abs(self.values(model) - self.data.y)
        for rounding, reach in self._reaches if objective.base.is_continuous else ():
            if not np.count_nonzero(errors <= reach) > len(data) / 2:
                continue
            written, tolerance = self.tolerances(model, rounding)
            if not np.mean(is_near := errors <= NEARLY_ROUNDED * tolerance) > 0.5:
                continue
            working = Working(data.y, (is_near | (not objective.is_robust)) / tolerance)
            found = self.solver.descend(model, working, SETTLED, EXACT_PASSES if adjust else 0)
            if found is None:
                continue
            misses = np.abs((values := self.values(found[0])) - data.y) * working.weights
            typical = math.sqrt(misses @ misses / np.count_nonzero(working.weights))
            if typical <= TYPICAL_ROUNDED and misses.max() <= WORST_ROUNDED:
                nll = self._uniform_nll(np.where(working.weights, written, errors * len(data)))
                return Exact(*found, values, rounding, nll)
        return None

    def tolerances(self, model: Model, rounding: Rounding) -> tuple[Array, Array]:
        """Each row's possible error from the written digits, and with the arithmetic's as well."""
        return rounding.tolerances(*self.solver.spread(model))

    def _uniform_nll(self, errors: Array) -> float:
        """Of residuals that are anywhere within these bounds, on the objectives' footing."""
        return float(self.data.shares @ np.log(errors * math.sqrt(2 / math.pi)))

    def _priced(
        self,
        model: Model,
        objective: Objective,
        scatter: Scatter,
        rounding: Rounding | None,
        nll: float,
        root: PrecisionRoot,
    ) -> Fit | None:
        if not (math.isfinite(nll) and root.is_finite):
            return None
        # Digits that earn nothing need not be paid for in the constants either.
        unearned = max(self._least_nll - nll, 0) if objective.base.is_continuous else 0
        paid = root * math.exp(-unearned / self.data.count)
        typical = model.formula.with_constants(model.typical)
        form, form_root, own = collapsed(typical, paid.typical, len(self.data.columns))
        cost = self.prior.cost(form, form_root)
        cost -= self.shaper.rebate(model, paid) if self.shaper else 0.0
        own += spread_cost(model, paid) if model.local else 0.0
        trend = math.inf if model.formula.columns or model.local else self._trend
        nll, cost = nll + unearned, cost + own
        fit = Fit(model, objective, scatter, rounding, nll, cost, root, 0.0, trend, own)
        if functions := self.data.rules.functions:
            fit = replace(fit, functions=functions)
        return fit if fit.cost < math.inf else None

    def _penalised(self, fit: Fit) -> Fit:
        if fit.rounding:
            return fit
        groups = self._probed(fit.model) if fit.model.local and fit.formula.columns else []
        penalties = map(partial(self._group_penalty, fit.model), groups)
        penalty = max(penalties) if groups else self.prior.penalty(_judged(fit.formula))
        return replace(fit, nll=fit.nll + penalty, penalty=penalty)

    def _probed(self, model: Model) -> list[int]:
        linear = linear_slots(model.formula)
        table = model.table[:, [slot for slot in model.local if slot not in linear]]
        scores = np.abs(table - table.mean(axis=0)) / (table.std(axis=0) + 1e-300)
        order = np.argsort(-scores.max(axis=1, initial=0), kind="stable").tolist()
        usable = [group for group in order if len(self.data.members[group]) >= MIN_ROWS]
        return usable[: PROBED_GROUPS if table.size else 1]

    def _group_penalty(self, model: Model, group: int) -> float:
        """As if every group behaved like this one."""
        if group not in self._priors:
            own = self.data.take(self.data.members[group])
            repeats = own.shares * (self.data.count / own.count)
            own = replace(own, repeats=repeats, recurring=True, groups=None, labels=())
            self._priors[group] = prior_for(own)
        return self._priors[group].penalty(_judged(model.of_group(group)))


def _judged(formula: Formula) -> Formula:
    """Where the levels only scale or shift its terms, a typical level shows how it behaves."""
    is_alike = lookups(formula) and all(
        k in linear_slots(collapse(formula)) or not line[1:]
        for k, line in enumerate(origins(formula))
    )
    return collapse(formula) if is_alike else formula

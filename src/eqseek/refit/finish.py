"""The one refit: from the front to what is reported, fitted to all rows, rounded and scored."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.outliers import NONE
from eqseek.expression.lookups import level_slots, lookups
from eqseek.fitting.gauss_newton import PASSES, SETTLED
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import COARSE, KERNEL_GROUPS, Convergence, root_of
from eqseek.model.centring import centred
from eqseek.model.model import Model
from eqseek.objectives import objectives_for
from eqseek.objectives.largest import Largest
from eqseek.objectives.objective import Objective
from eqseek.refit import largest_error, long_tables
from eqseek.refit.alternatives import with_alternatives
from eqseek.refit.choice import contenders, discounting_discrepancy, representative
from eqseek.refit.digits import LEAST_DIGITS, NOISY_SHIFT, round_model, roundings_of
from eqseek.refit.jumps import placed
from eqseek.refit.reporting import present, report, with_score
from eqseek.result.record import Member, Outcome
from eqseek.selection.fit import Fit
from eqseek.selection.front import Front
from eqseek.selection.rivals import LONGER, find_rivals
from eqseek.selection.scorer import STEPS, Scorer

FAILURE = 30.0  # times the sample's worst error: rounding alone does not reach it
# A sound formula settles in two or three passes over the rows. One with redundant constants
# would crawl on past the time limit, so each has this many rows' worth, and the pick three times.
PASSED_ROWS, LEAST_PASSES, GROUP_ROWS = 1_000_000, 3, 100  # a group counts as so many more rows
REWEIGHTINGS = 12  # for an objective that the search's least squares only approximate
DOUBTFUL_ROWS = 100
DEAR_ROWS = 400_000  # over the further formulas, under an objective that takes many passes
MOST_VALUES = 6000  # that the groups have in all, over the formulas that are reported
LEVELS_PER_VALUE = 10  # so many levels cost as much as groups; more cost as their square


def finish(front: Front, data: Dataset, aside: Array = NONE) -> Outcome:
    """On all rows but those `aside`."""
    _polish_pick(front)
    if front.scorer.shaper:
        from eqseek.refit import shaped

        shaped.drop_unlawful_constant(front, front.scorer.shaper)
    pick, sample = front.pick, front.scorer
    # One objective serves every member. Beside an exact law the others have no noise to model,
    # so they get the plain fit that R² measures.
    objective = sample.objectives[0] if pick.rounding else pick.objective
    is_long = long_tables.suits(data, objective)
    scorer = sample if is_long else sample.on(data.without(aside) if len(aside) else data)
    if isinstance(objective, Largest):
        members = affordable(front.members, pick, data)
        return largest_error.conclude(members, front, scorer, _refit_exact)
    rivals = find_rivals(pick, front.admitted.values(), sample.data, len(data))
    others = [] if is_long else contenders(front.admitted.values(), pick)
    rivals = [fit for fit in dict.fromkeys([*rivals, *others]) if fit not in front.members]
    rivals = [fit for fit in rivals if fit.formula.columns]  # or 0 could displace the mean
    chosen = affordable([*front.members, *rivals], pick, data)

    def moved(fit: Fit) -> Fit:
        is_sampled = scorer is not sample or (is_long and fit is pick)
        return placed(fit, data if is_long else scorer.data) if is_sampled else fit

    def refit(fits: Iterable[Fit], objective: Objective) -> list[Fit]:
        passes = LEAST_PASSES if is_long else _passes(scorer.data)
        refits = (
            _refit(moved(f), objective, sample, scorer, passes * (3 if f is pick else 1), pick)
            for f in fits
            if f in chosen
        )
        return [fit for fit in refits if fit]

    if is_long:
        fits, close = (
            [_centred(fit, front, sample) for fit in refit(some, objective)]
            for some in (front.members, rivals)
        )
        return long_tables.conclude(fits, close, data, aside, sample)
    kinds = [objective]
    if len(others) > 1 and len(data) <= DOUBTFUL_ROWS:  # so few cannot settle the noise either
        kinds += [each for each in scorer.objectives if each != objective and not each.has_nuisance]
    fits = [fit for kind in kinds for fit in refit([*front.members, *rivals], kind)]
    fits = [_centred(fit, front, scorer) for fit in fits and discounting_discrepancy(fits, scorer)]
    if scorer.shaper:
        spare = front.admitted.values()
        fits = shaped.proved(fits, lambda some: representative(some, scorer), scorer.shaper, spare)
    pick = representative(fits, scorer)
    fits = [fit for fit in fits if fit.objective == pick.objective]
    outcome = present(pick, fits, fits, scorer, lambda fit: report(fit, scorer))
    is_whole = len(sample.data) == len(scorer.data)
    return with_alternatives(outcome, front.admitted.values(), sample) if is_whole else outcome


def _centred(fit: Fit, front: Front, scorer: Scorer) -> Fit:
    """The same curve and score, written around its columns' natural origins."""
    if not any(scorer.data.natural_origins) or lookups(fit.formula):
        return fit
    if fit.rounding or fit.model.local or scorer.template or scorer.prior.is_standard(fit.formula):
        return fit
    formula = centred(fit.formula, scorer.data, front.assessor.operators)
    is_new = formula != fit.formula and front.assessor.allows(formula)
    moved = scorer.score(formula, fit.objective) if is_new else None
    again = moved and _refit(moved, fit.objective, scorer, scorer, LEAST_PASSES)
    return with_score(again, fit) if again else fit


def affordable(fits: Sequence[Fit], pick: Fit, data: Dataset) -> list[Fit]:
    """The constant and the pick; and from the best, as many others as groups and rows allow."""
    chosen, left = list[Fit](), MOST_VALUES
    most = 2 + DEAR_ROWS // len(data) if pick.objective.is_slow else len(fits)
    for fit in dict.fromkeys([fits[0], pick, *sorted(fits, key=lambda fit: fit.length)]):
        values = len(fit.model.local) * len(data.labels)
        values += len(level_slots(fit.formula)) ** 2 // LEVELS_PER_VALUE
        if (values <= max(left, 0) and len(chosen) < most) or fit in (fits[0], pick):
            chosen.append(fit)
            left -= values
    return chosen


def fit_to_all(pick: Member, data: Dataset, front: Front) -> Member:
    """The pick's form, fitted with the rows that were set aside."""
    near, sample = front.pick, front.scorer
    is_long = long_tables.suits(data, near.objective)
    plainest = objectives_for(sample.data if is_long else data)[0]
    objective = plainest if near.rounding else near.objective
    known = sample.model(pick.formula).known
    start = replace(
        near, model=replace(pick.model, known=known), objective=objective, rounding=None
    )
    if is_long:
        return long_tables.refit_alone(start, data, sample) or pick
    scorer = sample.on(data)
    fit = _refit(start, objective, sample, scorer, _passes(data))
    return report(fit, scorer) if fit else pick


def _passes(data: Dataset) -> int:
    return min(
        max(PASSED_ROWS // (len(data) + GROUP_ROWS * len(data.labels)), LEAST_PASSES), PASSES
    )


def failing_rows(exact: Fit, data: Dataset, sample: Scorer) -> Array:
    """The rows that a fit misses by far more than any of its sample, from the worst."""
    typical = np.median(np.abs(sample.data.y)) + 1e-300

    def errors(rows: Dataset) -> Array:
        misses = np.abs(exact.model.values(rows.X, rows.groups) - rows.y)
        return np.where(np.isnan(misses), np.inf, misses / (np.abs(rows.y) + typical))

    bar = FAILURE * max(errors(sample.data).max(), 1e-14)
    failures = data.find(lambda chunk: errors(chunk) > bar)
    return failures[np.argsort(-errors(data.take(failures)), kind="stable")]


def _polish_pick(front: Front) -> None:
    """The quick fitter crawls along curved valleys, and an exact law may lie at the end of one."""
    pick, scorer = front.pick, front.scorer
    if not (pick.rounding or pick.objective.is_robust):
        working = pick.objective.working(scorer.data, None)
        found = scorer.solver.descend(pick.model, working, SETTLED, PASSES)
        if found and scorer.fit_exactly(found[0], pick.objective):
            front.offer([found[0]])


def _refit(
    fit: Fit,
    objective: Objective,
    sample: Scorer,
    scorer: Scorer,
    passes: int,
    pick: Fit | None = None,
) -> Fit | None:
    free = _refit_freely(fit, objective, sample, scorer, passes, pick)
    if scorer.shaper is None:
        return free
    from eqseek.refit.shaped import refitted

    start = GlobalFit(scorer.solver, objective).extend(fit.model)
    return refitted(free, start, objective, scorer.shaper)


def _refit_freely(
    fit: Fit, objective: Objective, sample: Scorer, scorer: Scorer, passes: int, pick: Fit | None
) -> Fit | None:
    data, fitter = scorer.data, GlobalFit(scorer.solver, objective)
    if fit.rounding and (exact := _refit_exact(replace(fit, objective=objective), scorer)):
        return exact
    model = fitter.extend(_nearer(fit, objective, sample))
    if model.local and pick and fit.length < pick.length + LONGER:
        model = _reshared(model, objective, scorer)
    effort = Convergence(SETTLED, passes, 1 if objective.is_least_squares else REWEIGHTINGS)
    found = scorer.solver.settle(model, objective, effort)
    if found is None:
        return None
    model, scatter = found[0], scorer.solver.scatter(found[0], objective)
    level = scatter.error_level if objective.is_robust else scatter.level
    rounded = round_model(model, root_of(*found) * (1 / level), NOISY_SHIFT, LEAST_DIGITS, data)
    return scorer.score(rounded, objective) or scorer.score(model, objective)


def _nearer(fit: Fit, objective: Objective, sample: Scorer) -> Model:
    """A start under another objective, from the quick fitter."""
    if fit.objective == objective:
        return fit.model
    if fit.model.local or sample.shaper:  # what is shared, or pressed against the shape, may change
        return (sample.fit(fit.model, objective) or fit).model
    ((model, scatter),) = sample.solver.fit_quickly([fit.model], objective, STEPS, COARSE.turns)
    return model if scatter.nll < np.inf else fit.model


def _refit_exact(fit: Fit, scorer: Scorer) -> Fit | None:
    """With the fewest digits. None if it is not exact on these rows."""
    objective = fit.objective
    exact = scorer.fit_exactly(GlobalFit(scorer.solver, objective).extend(fit.model), objective)
    models = roundings_of(exact, scorer.data) if exact else []
    return next(filter(None, (scorer.fit_exactly(m, objective, False) for m in models)), exact)


def _reshared(model: Model, objective: Objective, scorer: Scorer) -> Model:
    """The search tried to share only the constants that the groups plainly agree on."""
    fit = scorer.score(model, objective) if len(model.indices) <= KERNEL_GROUPS else None
    return scorer.share(fit, is_thorough=True).model if fit else model

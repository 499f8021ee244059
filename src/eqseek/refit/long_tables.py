"""Finishes a run on a long table: the front climbs to all rows by stages, and is chosen there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.class_scores import retested
from eqseek.diagnostics.lack_of_fit import rows_to_see
from eqseek.objectives.objective import Objective
from eqseek.refit.jumps import with_jump_errors
from eqseek.refit.reporting import as_member, present, with_score
from eqseek.refit.sweep import Sweep, SweptFit
from eqseek.result.record import Member, Outcome
from eqseek.selection.fit import Fit
from eqseek.selection.front import shortest, undominated
from eqseek.selection.rivals import find_rivals
from eqseek.selection.scorer import Scorer

LONG_ROWS = 100_000  # beyond these, a pass over the rows is too dear to repeat freely
STAGES = (25_000, 25_000, 250_000)  # rows for the steps that every member takes
# What a row costs, in units of about a nanosecond. They are counts, so a replay does the same.
SCORING, NODE, FITTING, CONSTANT, RELATIVE, EXACT = 8, 0.5, 10, 10, 25, 250
UNSEEN = 1.5  # outliers mean a second fit of the pick, and a sample may have missed them
SPARE_WORK = 1.2e9  # for the members besides the pick and the constant


def suits(data: Dataset, objective: Objective) -> bool:
    """A sweep keeps only sums of squares, and one set of constants, which it fits freely."""
    if data.rules.shape:
        return False
    is_summable = objective.is_least_squares and not objective.has_nuisance
    return len(data) > LONG_ROWS and (is_summable or objective.is_linked) and len(data.labels) < 2


def scoring_work(fit: Fit) -> float:
    extra = EXACT if fit.rounding else RELATIVE * fit.objective.is_reweighted
    return SCORING + NODE * len(fit.formula) + extra


def fitting_work(fit: Fit) -> float:
    return scoring_work(fit) + FITTING + CONSTANT * len(fit.precision_root)


def expected_work(fits: Sequence[Fit], pick: Fit, rows: int, has_outliers: bool) -> float:
    """About what `conclude` will do. More rows favour the largest member, unless it fits noise."""
    fits = [replace(fit, objective=pick.objective) for fit in fits]
    each = [fitting_work(fit) + scoring_work(fit) for fit in fits]
    own = (
        max(fitting_work(pick) + scoring_work(pick), each[-1]) * (2 if has_outliers else UNSEEN)
        + each[0]
    )
    return sum(each) * sum(_stages(rows)) + rows * own + min(rows * sum(each), SPARE_WORK)


def _stages(rows: int) -> list[int]:
    return [min(stage, rows) for stage in STAGES]


def conclude(
    fits: Sequence[Fit], close: Sequence[Fit], data: Dataset, aside: Array, sample: Scorer
) -> Outcome:
    """From the front and the pick's rivals, as fitted to the sample."""
    stage, climbed = _staged_refit([*fits, *close], data, aside, sample)
    fits, close = (
        _fits(stage.score(some)) for some in (climbed[: len(fits)], climbed[len(fits) :])
    )
    fits, whole = undominated(fits), Sweep(data, aside, sample)
    close = find_rivals(shortest(fits), close, sample.data, len(data))
    fitted, unfitted = _afford(fits, len(data))
    scored = whole.score([*unfitted, *whole.refit([*fitted, *close])])
    members = len(unfitted) + len(fitted)
    pick = shortest(undominated(_fits(scored[:members])))
    for k, each in enumerate(scored[: len(unfitted)]):
        if each and each.fit is pick:
            scored[k] = whole.score(whole.refit([pick]))[0] or each
    totals = {each.fit: each for each in scored if each}
    fits, close = _fits(scored[:members]), _fits(scored[members:])
    pick = shortest(undominated(fits))
    outcome = present(pick, fits, close, whole.standin, lambda f: _member(totals[f], whole), True)
    is_faint = outcome.verdict == "noise-level" and rows_to_see(pick, data) < math.inf
    return outcome._replace(verdict="approximate") if is_faint else outcome


def _fits(scored: Sequence[SweptFit | None]) -> list[Fit]:
    return [each.fit for each in scored if each]


def refit_alone(fit: Fit, data: Dataset, sample: Scorer) -> Member | None:
    """One formula, fitted to every row."""
    nothing = np.zeros(0, int)
    whole, climbed = Sweep(data, nothing, sample), _staged_refit([fit], data, nothing, sample)[1]
    (scored,) = whole.score(whole.refit(climbed))
    return scored and _member(scored, whole)


def _staged_refit(
    fits: list[Fit], data: Dataset, aside: Array, sample: Scorer
) -> tuple[Sweep, list[Fit]]:
    for rows in _stages(len(data)):
        stage = Sweep(data.take(slice(rows)), aside, sample)
        fits = stage.refit(fits)
    return stage, fits


def _afford(fits: list[Fit], rows: int) -> tuple[list[Fit], list[Fit]]:
    """The members to refit on all rows, and those only to score there.

    If not all can be scored, those go first that gain most on the next smaller, for their work.
    """
    needed, spare = dict.fromkeys([fits[0], shortest(fits)]), SPARE_WORK / rows
    gains = {fit: before.nll - fit.nll for before, fit in pairwise(fits)}
    others = [fit for fit in gains if fit not in needed]
    others.sort(key=lambda fit: (fit is not fits[-1], -gains[fit] / scoring_work(fit)))
    scored: list[Fit] = []
    refitted: list[Fit] = []
    for chosen, among, work in ((scored, others, scoring_work), (refitted, scored, fitting_work)):
        for fit in among:
            if work(fit) <= spare:
                spare -= work(fit)
                chosen.append(fit)
    return [*needed, *refitted], [fit for fit in scored if fit not in refitted]


def _member(scored: SweptFit, whole: Sweep) -> Member:
    fit, data = scored.fit, whole.standin.data
    if fit.rounding and fit.objective.is_known:
        fit = with_score(whole.under_noise(fit), fit)
    fit = with_jump_errors(fit, whole.standin)
    member = as_member(fit, scored.totals, data, whole.standin.values(fit.model))
    # Labels are tested by their totals, for which a sample cannot stand in.
    return retested(member, whole.first(LONG_ROWS // 2)) if fit.objective.is_linked else member

"""Turns fits into what a result holds, on a table of any length: errors, a pick and a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.class_scores import class_scores
from eqseek.diagnostics.closeness import closeness
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.refit.choice import front_around
from eqseek.refit.jumps import with_jump_errors
from eqseek.refit.own_errors import with_own_errors
from eqseek.result.loss_score import LossScore
from eqseek.result.record import Member, Outcome
from eqseek.selection.fit import Fit
from eqseek.selection.rivals import find_rivals
from eqseek.selection.scorer import Scorer
from eqseek.selection.verdict import gain, weigh

WILD, LEAST_ROWS = 10.0, 20  # times the residual that a tenth of so many rows exceed


class Totals(NamedTuple):
    """A fit's sums over all rows."""

    repeats: float  # of all measurements, whether or not they count as evidence for a form
    r2: float
    rmse: float


def report(fit: Fit, scorer: Scorer) -> Member:
    data, values = scorer.data, scorer.values(fit.model)
    if fit.rounding and fit.objective.is_known:  # error bars, and not digits, then give the errors
        fit = with_score(scorer.score(fit.model, fit.objective) or fit, fit)
    fit = with_jump_errors(with_own_errors(fit, scorer.solver), scorer)
    totals = Totals(data.repeats.sum(), *closeness(data, fit.objective.mean(data, values)))
    return as_member(fit, totals, data, values)


def with_score(fit: Fit, scored: Fit) -> Fit:
    """With the description length of another fit of the same curve."""
    return replace(fit, nll=scored.nll, cost=scored.cost, penalty=scored.penalty)


def as_member(fit: Fit, totals: Totals, data: Dataset, values: Array) -> Member:
    """Even repeats that were no evidence for the form narrow its constants."""
    objective, scatter, root, size = fit.objective, fit.scatter, fit.root, len(fit.root)
    count = data.count if fit.rounding else max(totals.repeats, data.count)
    squares, freedom = scatter.squares * count / data.count, float(count - size)
    if not fit.rounding:
        gained = count / data.count if objective.is_known else freedom / max(data.count - size, 1)
        root *= math.sqrt(max(gained, 0)) * scatter.level / scatter.error_level
    p_value = objective.base.p_value(data, values, squares, size, count)
    spread, chi_square = objective.base.spread(data, scatter), objective.base.chi_square(squares)
    extra = objective.extra(scatter)
    doubt = Uncertainty((), chi_square, freedom, p_value, *spread, extra).with_root(root)
    names = tuple(unknown.name for unknown in fit.model.known)
    member = Member(
        fit.formula, tuple(root.errors.tolist()), totals.r2, totals.rmse, fit.length,
        "rounding" if fit.rounding else objective.kind, doubt, fit.model.by_group,
        names if any(names) else (), functions=fit.functions,
        loss=LossScore.of(objective, data, values),
        scores=class_scores(data, values) if objective.is_linked else None,
    )  # fmt: skip
    if objective.has_errors or fit.rounding:
        return member
    return replace(member, stderrs=(math.nan,) * size, uncertainty=None)


def present(
    pick: Fit,
    fits: Sequence[Fit],
    close: Sequence[Fit],
    scorer: Scorer,
    report: Callable[[Fit], Member],
    is_long: bool = False,
) -> Outcome:
    """The front, and the pick's evidence: for a constant, that of the best that lost.

    Its rivals are among `close`. For a long table, `scorer` has only a sample.
    """
    front = front_around(pick, fits)
    members = list(map(report, front))
    place = front.index(pick)
    doubt = members[place].uncertainty
    # A shape may rule out every constant.
    constant = front[0].formula.columns and scorer.shaper and scorer.constant(pick.objective)
    verdict, evidence = weigh(
        pick, constant or front[0], scorer, doubt.p_value if doubt and is_long else None
    )
    if verdict == "noise-level" and _has_wild_row(pick, scorer):
        verdict = "approximate"
    if not (place or constant) and front[1:]:
        evidence = gain(min(front[1:], key=lambda fit: fit.length), pick)
    rivals = find_rivals(pick, close, scorer.data, int(scorer.data.count))
    evidence = replace(evidence, rivals=tuple(map(report, rivals)))
    members[place] = replace(members[place], evidence=evidence)
    return Outcome(tuple(members), place, verdict)


def _has_wild_row(fit: Fit, scorer: Scorer) -> bool:
    """The tests of the residuals go by rank, and so overlook a rare event that was kept."""
    objective, data = fit.objective, scorer.data
    if fit.rounding or objective.is_robust or objective.is_known or len(data) < LEAST_ROWS:
        return False
    sizes = np.abs(objective.residuals(data, scorer.values(fit.model)))
    return objective.is_centred and bool(sizes.max() > WILD * np.quantile(sizes, 0.9))

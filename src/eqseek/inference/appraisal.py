"""What an estimate amounts to: whether it is exact, and its verdict."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import standard_errors
from eqseek.inference.estimation import FINE, Estimate, Fitter
from eqseek.inference.likelihood import WILD
from eqseek.model.forms import Form
from eqseek.model.model import Model
from eqseek.objectives.rounding import Format
from eqseek.refit.finish import closeness
from eqseek.refit.reporting import EXACT_SHIFT, NOISY_SHIFT, round_curve, uncertainty
from eqseek.result.record import Evidence, Member, Verdict
from eqseek.selection.description_length import digits_cost
from eqseek.selection.scorer import NEARLY_ROUNDED, Scorer
from eqseek.selection.verdict import gain, weigh

# One given form beats a constant if its log-likelihood ratio is so many standard deviations
# above that of chance, whose mean and variance are half the number of its further constants.
BEYOND_CHANCE, LEAST_GAIN = 2.5, 1.0


def _spread(curve: Model, data: Dataset) -> tuple[Formula, Scorer]:
    formula, X = curve.spread(data.X, data.groups)
    return formula, Scorer(replace(data, X=X, rules=Rules()) if curve.local else data)


def with_exactness(estimate: Estimate, fitter: Fitter) -> Estimate:
    """Scored as an exact law, if some values of its constants meet the data's rounding."""
    data, form = fitter.data, estimate.form
    reach = NEARLY_ROUNDED * (Format.of(data.y).error(data.y) + 1e-13 * np.abs(data.y).mean())
    if fitter.noise.kind == "poisson" or np.mean(np.abs(estimate.values - data.y) <= reach) <= 0.5:
        return estimate
    (formula, scorer), local_cost = _spread(form.curve, data), 0.0
    if form.curve.local:
        weights = 1 / scorer.roundings[-1].tolerances(formula, scorer.data, scorer.blocks)[1]
        form, full = fitter.descend(form, weights, FINE) or (
            form,
            np.eye(len(estimate.precision_root) + 1),
        )
        formula, scorer = _spread(form.curve, data)
        own = np.isin(form.curve.slots, form.curve.local)
        local_cost = digits_cost(form.curve.parameters[own], full[:-1, :-1][own][:, own])
    exact = scorer.fit_exactly(formula, fitter.noise)
    if exact is None:
        return estimate
    cost = exact.cost + local_cost
    return replace(estimate, rounding=exact.rounding, nll=exact.nll, cost=cost)


def fit_constant(fitter: Fitter) -> Estimate | None:
    """What any formula must beat: a constant, in each group."""
    data = fitter.data
    middles = [[np.median(data.y[rows]) if len(rows) else 0.0] for rows in data.members]
    return fitter.settle(Form.of(Formula.constant(1.0)).with_table(np.array(middles), [0]))


def appraise(estimate: Estimate, fitter: Fitter) -> tuple[Verdict, Evidence]:
    """A robust fit is judged on the rows that it did not discount."""
    data, wild = fitter.data, 0
    if fitter.likelihood.loss != "squares":
        tame = np.abs(estimate.scatter.residuals) < WILD * estimate.scatter.level
        plain = Fitter(data.take(tame), fitter.noise, "squares")
        if refitted := plain.settle(estimate.form):
            estimate, fitter, wild = refitted, plain, int(np.sum(data.repeats[~tame]))
    estimate = estimate if estimate.rounding else with_exactness(estimate, fitter)
    baseline = fit_constant(fitter) or estimate
    formula, scorer = _spread(estimate.form.curve, fitter.data)
    count, found = len(estimate.precision_root), gain(estimate, baseline)
    p_value = fitter.likelihood.p_value(estimate.values, estimate.scatter.chi_square, count)
    if not estimate.formula.columns:
        is_exact = estimate.rounding and estimate.scatter.level <= fitter.likelihood.least_level
        is_tested = fitter.likelihood.freedom(count) > 0  # not with one row in each group
        return "exact" if is_exact and is_tested else "nothing-found", found
    verdict, found = weigh(replace(estimate, formula=formula), baseline, scorer, p_value, True)
    chance = max(count - len(baseline.precision_root), 1) / 2
    is_chance = found.explained < LEAST_GAIN + BEYOND_CHANCE * np.sqrt(chance)
    is_wrong = found.explained < -BEYOND_CHANCE - chance and verdict == "approximate"
    verdict = "nothing-found" if is_chance and not is_wrong and verdict != "exact" else verdict
    return verdict, replace(found, discounted=wild)


def as_member(estimate: Estimate, fitter: Fitter, least_digits: int, is_law: bool) -> Member:
    """Rounded, and scored as printed. The constants of an exact law can be rounded further."""
    likelihood, data, form = fitter.likelihood, fitter.data, estimate.form
    is_exact = estimate.scatter.level <= likelihood.least_level or (is_law and estimate.rounding)
    values, (low, high) = form.curve.parameters, form.limits
    shift = EXACT_SHIFT if is_exact and not likelihood.is_known else NOISY_SHIFT
    if np.any(estimate.precision_root):
        values = round_curve(form.curve, estimate.precision_root, shift, least_digits, data)
    estimate = fitter.rescore(
        estimate, np.clip(values, low[form.curve.slots], high[form.curve.slots])
    )
    scatter, freedom = estimate.scatter, likelihood.freedom(len(values))
    level = 1.0 if likelihood.is_known else scatter.level
    doubt = uncertainty(
        data, fitter.noise, estimate.precision_root, scatter.chi_square, freedom, level
    )
    if fitter.noise.kind == "poisson":
        p_value = likelihood.p_value(estimate.values, scatter.chi_square, len(values))
        doubt = replace(doubt, p_value=p_value)
    names = tuple(unknown.name for unknown in form.unknowns)
    return Member(
        estimate.formula, tuple(standard_errors(estimate.precision_root).tolist()),
        *closeness(data, estimate.values), estimate.length, fitter.noise.kind, doubt,
        estimate.form.curve.by_group, names if any(names) else (),
    )  # fmt: skip

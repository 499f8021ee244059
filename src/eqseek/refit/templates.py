"""Fits a template that has no unknown function, so that nothing is searched."""

from __future__ import annotations

import logging
import math
from dataclasses import replace

import numpy as np

from eqseek.data.counts import sizes_in
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among
from eqseek.data.losses import LIKELIHOODS
from eqseek.diagnostics.closeness import closeness
from eqseek.errors import InputError
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import FINEST
from eqseek.fitting.steps import with_steps
from eqseek.kernels.evaluate import evaluate
from eqseek.model.left_sides import logarithmic_slope
from eqseek.model.model import Model
from eqseek.model.roles import roles
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.objectives.additive import Additive
from eqseek.objectives.binomial import Binomial
from eqseek.objectives.input_errors import InputErrors
from eqseek.objectives.objective import Objective
from eqseek.objectives.relative import Relative
from eqseek.refit.digits import EXACT_SHIFT, NOISY_SHIFT, round_model
from eqseek.refit.noise_choice import UNLIKELY, likelier_noise
from eqseek.refit.reporting import report, with_score
from eqseek.result.record import Outcome
from eqseek.selection.description_length import offsets
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import Scorer
from eqseek.selection.verdict import weigh

TEMPLATE_DIGITS = 10  # at least, for a constant that the user asked for by name
MOST_PARAMETERS = 5000
MINIMAX_SHIFT = 1e-6  # the largest error grows in step with a shift, and not with its square
CERTAIN_CHANCE = 1e-4  # a row that is fitted so near to 0 or 1 hardly holds any constant
CLEAR_DISPERSION = 2.7  # nats, which chance reaches once in a hundred tables


def fit_template(data: Dataset, template: Template) -> Outcome:
    """Least squares on every row, unless the user or strong evidence calls for other noise."""
    data = replace(data, tolerance=None)  # which has no forms to choose among
    model, scorer = template.form, Scorer(data, template=template)
    local = template.local_slots(model) if len(data.labels) > 1 else []
    count = len(model.unknowns) + len(local) * (len(data.labels) - 1)
    if count > min(max(data.repeats.sum(), len(data)), MOST_PARAMETERS):
        raise InputError(
            f"the template needs {count} values from {data.rows} rows; it can have one a row, and "
            f"{MOST_PARAMETERS} in all, so fix or share some constants"
        )
    if written := _fit_as_written(data, template, local):
        model = model.started_at(written[0].model.table, local)
        if outcome := _on_logarithms(data, template, *written):
            return outcome
    fit = _fit(model, local, scorer)
    if isinstance(fit.objective, InputErrors) or fit.objective.keeps_rows:
        return _conclude(_with_scatter(fit, scorer), scorer)
    if isinstance(fit.objective, Binomial):
        _note_separation(fit, scorer)
    if data.noise == "auto" and sizes_in(data.per_row):
        fit = _dispersed(fit, scorer)
    elif data.noise == "auto" and data.sigma is None and (other := likelier_noise(fit, scorer)):
        fit = _settled(*other, scorer) or fit
        logging.getLogger("eqseek").warning(
            "%s; for plain least squares, set the noise to additive",
            fit.objective.base.reason.format(repr(data.target)),
        )
    return _conclude(fit, scorer)


def _note_separation(fit: Fit, scorer: Scorer) -> None:
    chances = scorer.values(fit.model)
    is_open = np.minimum(chances, 1 - chances) > CERTAIN_CHANCE
    if not is_open.all() and len(np.unique(chances[is_open])) < len(fit.model.parameters):
        logging.getLogger("eqseek").warning(
            "the successes and the failures separate, so the rows do not limit how steep the curve "
            "is, and its constants mean little; bound or fix the slope, or add rows in between"
        )


def _with_scatter(fit: Fit, scorer: Scorer) -> Fit:
    """Scatter beyond the error bars would be taken for errors in the inputs, and bias a slope."""
    data, objective, values = scorer.data, fit.objective, scorer.values(fit.model)
    chance = objective.p_value(data, values, fit.scatter.squares, len(fit.root), data.count)
    is_refuted = chance is not None and chance < UNLIKELY and scorer.objectives[1:]
    return (_settled(fit.model, scorer.objectives[1], scorer) if is_refuted else None) or fit


def _dispersed(plain: Fit, scorer: Scorer) -> Fit:
    """Counts with a dispersion, if the evidence for one is strong."""
    other = _settled(plain.model, scorer.objectives[-1], scorer)
    if other is None or other.scatter.nll > plain.scatter.nll - CLEAR_DISPERSION:
        return plain
    logging.getLogger("eqseek").warning(
        "%s; to allow no dispersion, set the noise to %s",
        other.objective.reason.format(repr(scorer.data.target)),
        plain.objective.kind.removesuffix("-rate"),
    )
    return other


def _fit(model: Model, local: list[int], scorer: Scorer) -> Fit:
    data, objective = scorer.data, scorer.objectives[0]
    found = GlobalFit(scorer.solver, objective).fit(model, local)
    fit = _settled(_wrapped(found, model, scorer), objective, scorer) if found else None
    if fit is None:
        lost = data.as_given(np.flatnonzero(~np.isfinite(model.values(data.X))))[0]
        example = f", such as row {lost[0] + 1}," if 0 < len(lost) < data.rows else ""
        raise InputError(
            f"the template is undefined on some rows{example} at every start that was tried; "
            "give starting values, or remove the rows outside its domain"
        )
    return fit


def _wrapped(fitted: Model, start: Model, scorer: Scorer) -> Model:
    """With each phase within half a turn of its starting value, or of zero."""
    if fitted.formula.operators.isdisjoint(("sin", "cos")):
        return fitted
    values, (low, high) = scorer.values(fitted), fitted.limits
    for slot, unknown in enumerate(start.unknowns):
        table, near = fitted.table.copy(), start.table[0, slot] * unknown.started
        turns = np.rint((table[:, slot] - near) / math.tau)
        table[:, slot] -= math.tau * turns
        is_phase = slot in offsets(fitted.formula) and np.all((low <= table) & (table <= high))
        if is_phase and turns.any():
            trial = fitted.with_table(table, fitted.local)
            is_same = np.abs(scorer.values(trial) - values).max() <= 1e-8 * np.ptp(values)
            fitted = trial if is_same else fitted
    return fitted


def _settled(start: Model, objective: Objective, scorer: Scorer) -> Fit | None:
    """To the last digits, with any steps in place, and rounded."""
    fitter = GlobalFit(scorer.solver, objective, FINEST)
    if (model := fitter.settle(start)) is None:
        return None
    model, lines = with_steps(model, fitter)
    solver, scatter = scorer.solver, scorer.solver.scatter(model, objective)
    root = solver.root(model, solver.working(model, objective)) * (1 / scatter.error_level)
    is_clean = not objective.is_known and scatter.level <= objective.base.footing(scorer.data)[1]
    shift = EXACT_SHIFT if is_clean else NOISY_SHIFT if objective.has_errors else MINIMAX_SHIFT
    rounded = round_model(model, root.with_lines(lines), shift, TEMPLATE_DIGITS, scorer.data)
    fit = scorer.score(rounded, objective) or scorer.score(model, objective)
    return fit and replace(
        fit, root=fit.root.with_lines(lines * scatter.error_level / scatter.level)
    )


def _conclude(fit: Fit, scorer: Scorer) -> Outcome:
    """The constants and their errors are those of the objective, even if the law is exact."""
    objective, exact = fit.objective, scorer.fit_exactly(fit.model, fit.objective)
    if fit.model.local and scorer.template and scorer.template.shared is None:
        own = exact or scorer.score(fit.model, objective) or fit
        fit = _settled(scorer.share(own, is_thorough=True).model, objective, scorer) or fit
        exact = scorer.fit_exactly(fit.model, objective)
    if scorer.shaper and scorer.template:
        from eqseek.refit.shaped import template_fit

        shaped = template_fit(fit, scorer.template.form, scorer.shaper, TEMPLATE_DIGITS)
        if shaped is not fit:
            fit, exact = shaped, scorer.fit_exactly(shaped.model, objective, adjust=False)
    verdict, evidence = weigh(
        exact or fit, scorer.constant(objective) or fit, scorer, is_given=True
    )
    member = report(with_score(fit, exact or fit), scorer)
    return Outcome((replace(member, evidence=evidence),), 0, verdict)


def _fit_as_written(
    data: Dataset, template: Template, local: list[int]
) -> tuple[Fit, Scorer] | None:
    """The right side, fitted to the values of a left side that has no constants.

    A left side is often there to make the right one linear, so this is a good start at least.
    """
    sides = template.sides
    if sides is None or sides.left.constants or not sides.right.columns:
        return None
    values = evaluate(sides.left, np.column_stack([data.X, data.y]))
    data = replace(data, rules=replace(data.rules, shape=None))  # which is the target's
    plain = replace(data, y=values, sigma=None, noise=Additive.kind)
    plain = replace(plain, loss="squares", per_row={}) if _is_only_a_start(data) else plain
    scorer = Scorer(plain, template=template)
    known = dict(zip(roles(sides.right), template.form.unknowns, strict=True))
    return _fit(Model.of(sides.right, known), local, scorer), scorer


def _is_only_a_start(data: Dataset) -> bool:
    """Whether the user's loss or errors are those of the target itself, whatever the left side."""
    return data.loss not in LIKELIHOODS or bool(among(data.per_row))


def _on_logarithms(
    data: Dataset, template: Template, written: Fit, scaled: Scorer
) -> Outcome | None:
    """With log(p) on the left, the residuals are those of log(p), unless more is known."""
    slope = template.sides and logarithmic_slope(template.sides.left, data)
    is_given = data.sigma is not None or _is_only_a_start(data) or objectives_for(data)[0].is_known
    if not slope or is_given:
        return None
    scorer = Scorer(replace(data, noise=Relative.kind), template=template)
    objective = scorer.objectives[0]
    model = template.form.with_table(written.model.table, written.model.local)
    own = _settled(model, objective, scorer)
    if own and (scorer.shaper or scorer.fit_exactly(own.model, objective)):
        return _conclude(own, scorer)  # logarithms hide the digits, and have another shape
    (member,), _, verdict = _conclude(written, scaled)
    model = model.with_table(member.model.table, member.model.local)
    r2, rmse = closeness(data, scorer.values(model))
    doubt, jacobian = member.uncertainty, float(data.shares @ np.log(np.abs(data.y / slope)))
    doubt = doubt and replace(doubt, floor=0.0, share=doubt.floor / abs(slope))
    member = replace(
        member, formula=model.formula, r2=r2, rmse=rmse, noise=objective.kind, uncertainty=doubt,
        description_length=member.description_length + jacobian,
    )  # fmt: skip
    return Outcome((member,), 0, verdict)

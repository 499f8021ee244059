"""Fits a template that has no unknown function, so that nothing is searched."""

from __future__ import annotations

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.inference.appraisal import appraise, as_member, with_exactness
from eqseek.inference.estimation import Estimate, Fitter
from eqseek.inference.noise_choice import likelier_noise
from eqseek.inference.sharing import with_sharing
from eqseek.inference.steps import with_steps
from eqseek.kernels.evaluate import evaluate
from eqseek.model.forms import Form, roles
from eqseek.model.left_sides import logarithmic_slope
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.refit.finish import closeness
from eqseek.result.record import Outcome

TEMPLATE_DIGITS = 10  # at least, for a constant that the user asked for by name
MOST_PARAMETERS = 2000
_CHANGES = {
    "relative": "the residuals grow in proportion to %s, so they were fitted as relative noise",
    "poisson": "%s scatters as counts do, so it was fitted under Poisson noise",
}


def fit_template(data: Dataset, template: Template, loss: str) -> Outcome:
    """Least squares on every row, unless the user or strong evidence calls for other noise."""
    form, fitter = template.form, Fitter(data, objectives_for(data)[0], loss)
    local = template.local_slots(data)
    count = len(form.unknowns) + len(local) * (len(data.labels) - 1)
    if count > min(fitter.likelihood.counts.sum(), MOST_PARAMETERS):
        raise InputError(
            f"the template needs {count} values from {data.rows} rows; it can have one a row, and "
            f"{MOST_PARAMETERS} in all, so fix or share some constants"
        )
    written = _fit_as_written(data, template, loss)
    if written:
        form = form.started_at(written[0].form.curve.table, local)
        if outcome := _on_logarithms(data, template, *written):
            return outcome
    estimate = _fit(form, local, fitter)
    if data.noise == "auto" and data.sigma is None and (other := likelier_noise(estimate, fitter)):
        estimate, fitter = other
        advice = "; for plain least squares, set the noise to additive"
        logging.getLogger("eqseek").warning(_CHANGES[fitter.noise.kind] + advice, repr(data.target))
    return _conclude(template, estimate, fitter)


def _fit(form: Form, local: Collection[int], fitter: Fitter) -> Estimate:
    data, estimate = fitter.data, fitter.fit(form, local, fine=True)
    if estimate is None:
        lost = data.as_given(np.flatnonzero(~np.isfinite(form.curve.values(data.X))))[0]
        example = f", such as row {lost[0] + 1}," if 0 < len(lost) < data.rows else ""
        raise InputError(
            f"the template is undefined on some rows{example} at every start that was tried; "
            "give starting values, or remove the rows outside its domain"
        )
    return with_steps(estimate, fitter)


def _conclude(template: Template, estimate: Estimate, fitter: Fitter) -> Outcome:
    if template.shared is None:
        shared = with_sharing(with_exactness(estimate, fitter), fitter)
        estimate = with_steps(fitter.settle(shared.form, fine=True) or estimate, fitter)
    verdict, evidence = appraise(estimate, fitter)
    member = as_member(estimate, fitter, TEMPLATE_DIGITS, is_law=False)
    return Outcome((replace(member, evidence=evidence),), 0, verdict)


def _fit_as_written(data: Dataset, template: Template, loss: str) -> tuple[Estimate, Fitter] | None:
    """The right side, fitted to the values of a left side that has no constants.

    A left side is often there to make the right one linear, so this is a good start at least.
    """
    sides = template.sides
    if sides is None or sides.left.constants or not sides.right.columns:
        return None
    values = evaluate(sides.left, np.column_stack([data.X, data.y]))
    scaled = replace(data, y=values, sigma=None, noise="additive")
    fitter = Fitter(scaled, objectives_for(scaled)[0], loss)
    form = Form.of(sides.right, dict(zip(roles(sides.right), template.form.unknowns, strict=True)))
    return _fit(form, template.local_slots(data), fitter), fitter


def _on_logarithms(
    data: Dataset, template: Template, written: Estimate, scaled: Fitter
) -> Outcome | None:
    """With log(p) on the left, the residuals are those of log(p), unless more is known."""
    slope = template.sides and logarithmic_slope(template.sides.left, data)
    if not slope or data.sigma is not None or data.noise == "poisson":
        return None
    curve = written.form.curve
    form = template.form.with_table(curve.table, curve.local)
    jacobian = float(data.shares @ np.log(np.abs(data.y / slope)))
    relative = objectives_for(replace(data, noise="relative"))[0]
    fitter = Fitter(data, relative, scaled.likelihood.loss)
    if (own := fitter.settle(form, fine=True)) and with_exactness(own, fitter).rounding:
        return _conclude(template, with_steps(own, fitter), fitter)  # logarithms hide the digits
    (member,), _, verdict = _conclude(template, written, scaled)
    curve = form.with_table(member.model.table, member.model.local).curve
    r2, rmse = closeness(data, curve.values(data.X, data.groups))
    doubt = member.uncertainty
    doubt = doubt and replace(doubt, floor=0.0, share=doubt.floor / abs(slope))
    member = replace(
        member, formula=curve.formula, r2=r2, rmse=rmse, noise="relative", uncertainty=doubt,
        description_length=member.description_length + jacobian,
    )  # fmt: skip
    return Outcome((member,), 0, verdict)

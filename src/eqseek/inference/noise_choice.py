"""Whether the residuals of a least-squares fit plainly call for another kind of noise."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.inference.appraisal import with_exactness
from eqseek.inference.estimation import Estimate, Fitter
from eqseek.inference.steps import with_steps
from eqseek.objectives import objectives_for
from eqseek.objectives.poisson import Poisson

STRONG_EVIDENCE = 8.0  # nats, as at four standard deviations; less would surprise more users
GROWTH = 1.645  # standard deviations of rank correlation, which one wild row cannot supply
SMOOTH = 0.5  # the correlation of neighbouring residuals beyond which they are mostly lack of fit
UNLIKELY = 1e-3  # counts whose deviance is this far into either tail are not Poisson's
TESTED_ROWS = 5000


def likelier_noise(additive: Estimate, fitter: Fitter) -> tuple[Estimate, Fitter] | None:
    """The same form under relative or Poisson noise, if the evidence for either is strong."""
    data, loss, curve = fitter.data, fitter.likelihood.loss, additive.form.curve
    is_clean = additive.scatter.level <= fitter.likelihood.least_level
    if is_clean or not curve.formula.columns or with_exactness(additive, fitter).rounding:
        return None
    sample, form = data.sample(TESTED_ROWS), additive.form.started_at(curve.table, curve.local)
    own = Fitter(sample, fitter.noise, loss)
    usual = own.likelihood.scatter(own.values(curve), len(additive.precision_root)).nll
    noises = [noise for noise in objectives_for(data) if noise.kind == "relative"]
    if loss == "squares" and np.all((data.y >= 0) & (data.y % 1 == 0)):
        noises.append(Poisson())
    rivals = []
    for noise in noises:
        other = Fitter(sample, noise, loss, is_hasty=bool(curve.local))
        found = other.settle(form) if curve.local else other.fit(form)
        found = found and (_as_counts(found, other) if noise.kind == "poisson" else found)
        if found and found.nll < usual - STRONG_EVIDENCE and _grows(found, sample):
            rivals.append(found)
    if not rivals:
        return None
    best = min(rivals, key=lambda rival: rival.nll)
    whole = Fitter(data, best.noise, loss)
    settled = whole.settle(best.form, fine=True)
    return (with_steps(settled, whole), whole) if settled else None


def _grows(rival: Estimate, data: Dataset) -> bool:
    """Whether the scatter does, by Spearman's test. A wrong form's smooth residuals are none."""
    from scipy.stats import rankdata

    order = np.argsort(np.abs(rival.values))
    residuals = rival.scatter.residuals[order]
    if residuals[1:] @ residuals[:-1] > SMOOTH * (residuals @ residuals):
        return False
    # Differences between neighbours leave out the fit's own error, which grows in any case.
    ranks = rankdata(np.abs(np.diff((rival.values - data.y)[order])))
    return bool(np.corrcoef(ranks, range(len(ranks)))[0, 1] * math.sqrt(len(ranks)) > GROWTH)


def _as_counts(estimate: Estimate, fitter: Fitter) -> Estimate | None:
    """With a NLL that compares with a Gaussian one; None if the counts scatter otherwise."""
    from scipy.special import gammaln, xlogy

    data, scatter = fitter.data, estimate.scatter
    p_value = fitter.likelihood.p_value(
        estimate.values, scatter.chi_square, len(estimate.precision_root)
    )
    if p_value is None or not UNLIKELY < p_value < 1 - UNLIKELY:
        return None
    saturated = data.y + gammaln(data.y + 1) - xlogy(data.y, data.y) - math.log(math.tau) / 2
    return replace(estimate, nll=float(data.shares @ (saturated + scatter.residuals**2 / 2)))

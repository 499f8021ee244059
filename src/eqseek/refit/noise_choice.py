"""Whether the residuals of a least-squares fit plainly call for another kind of noise."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import CAREFUL, COARSE, Solver
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.objectives.poisson import Poisson
from eqseek.selection.fit import Fit
from eqseek.selection.scorer import Scorer

STRONG_EVIDENCE = 8.0  # nats, as at four standard deviations; less would surprise more users
GROWTH = 1.645  # standard deviations of rank correlation, which one wild row cannot supply
SMOOTH = 0.5  # the correlation of neighbouring residuals beyond which they are mostly lack of fit
UNLIKELY = 1e-3  # a test of fit that is this far into either tail refutes the noise
TESTED_ROWS = 5000


def likelier_noise(plain: Fit, scorer: Scorer) -> tuple[Model, Objective] | None:
    """The same form under relative or Poisson noise, if the evidence for either is strong."""
    data, model, usual = scorer.data, plain.model, plain.objective
    is_clean = plain.scatter.level <= usual.base.footing(data)[1]
    if is_clean or not model.formula.columns or scorer.fit_exactly(model, usual):
        return None
    sample, start = data.sample(TESTED_ROWS), model.started_at(model.table, model.local)
    solver, others = Solver(sample), [*scorer.objectives[1:]]
    if not usual.is_robust and np.all((data.y >= 0) & (data.y % 1 == 0)):
        others.append(Poisson())
    best, least = None, solver.scatter(model, usual).nll - STRONG_EVIDENCE
    for other in others:
        fitter = GlobalFit(solver, other, COARSE if model.local else CAREFUL)
        if found := fitter.settle(start) if model.local else fitter.fit(start):
            values, scatter = solver.values(found), solver.scatter(found, other)
            size = len(found.parameters)
            p_value = other.base.p_value(sample, values, scatter.squares, size, sample.count)
            is_borne_out = p_value is None or UNLIKELY < p_value < 1 - UNLIKELY
            if is_borne_out and scatter.nll < least and _grows(values, other, sample):
                best, least = (found, other), scatter.nll
    return best


def _grows(values: Array, objective: Objective, data: Dataset) -> bool:
    """Whether the scatter does, by Spearman's test. A wrong form's smooth residuals are none."""
    from scipy.stats import rankdata

    order = np.argsort(np.abs(values))
    residuals = objective.residuals(data, values)[order]
    if residuals[1:] @ residuals[:-1] > SMOOTH * (residuals @ residuals):
        return False
    # Differences between neighbours leave out the fit's own error, which grows in any case.
    ranks = rankdata(np.abs(np.diff((values - data.y)[order])))
    return bool(np.corrcoef(ranks, range(len(ranks)))[0, 1] * math.sqrt(len(ranks)) > GROWTH)

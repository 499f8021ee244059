"""Finds whether the classes separate: that is, whether the likelihood alone has no maximum."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.log_odds import LogOddsSolver
from eqseek.fitting.solver import CAREFUL, Solver
from eqseek.model.model import Model
from eqseek.model.templates import Template
from eqseek.objectives.bernoulli import Bernoulli
from eqseek.refit.templates import fit_template
from eqseek.result.record import Outcome, Result

# As constants run off, some row's log-odds grow without limit and their error grows faster still.
CERTAIN, VAGUE = 8.0, 10.0  # log-odds beyond the first, with an error of so many times their size
TESTED_CELLS = 200_000  # of a search's Jacobian; with more, only a fit with no mistake counts


def fit_given(data: Dataset, template: Template) -> Outcome:
    """By maximum likelihood, if it has a maximum and no shrinkage is asked for."""
    outcome = fit_template(replace(data, rules=replace(data.rules, shrinks=True)), template)
    model = outcome.front[0].model
    started = template.form.started_at(model.table, model.local)
    if data.rules.shrinks or is_separated(started, data):
        return outcome
    return fit_template(data, replace(template, form=started.with_table(model.typical[None])))


def concluded(result: Result, data: Dataset) -> Result:
    pick = result.front[result.pick]
    if len(data) * len(pick.stderrs) <= TESTED_CELLS or result.stop == "fitted":
        found = bool(pick.formula.columns or pick.by_group) and is_separated(pick.model, data)
    else:
        found = bool(pick.scores and pick.scores.accuracy > 1 - 1e-9)
    return replace(result, classes=data.classes, is_separated=found)


def is_separated(model: Model, data: Dataset) -> bool:
    solver, plain = Solver(data), Bernoulli(has_prior=False)
    if model.local or model.is_bounded:
        model = (solver.settle(model, plain) or (model,))[0]
    else:
        model = LogOddsSolver(data).climb(model, plain, CAREFUL, shrinks=False)[0]
    deviations = plain.deviations(data, solver.values(model))
    errors = np.sqrt(solver.leverages(model, plain)) * deviations
    return runs_off(2 * np.log(deviations), errors)


def runs_off(log_odds: Array, errors: Array) -> bool:
    """From the log-odds at the likelihood's apparent maximum, and their standard errors."""
    return bool(np.any((np.abs(log_odds) > CERTAIN) & (errors > VAGUE * np.abs(log_odds))))

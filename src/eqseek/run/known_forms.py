"""The routes that leave the plain search: templates, groups, counts and robust losses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.inference.contest import Contest
from eqseek.inference.template_fit import fit_template
from eqseek.model.templates import Template
from eqseek.result.record import Result
from eqseek.run import clock
from eqseek.run.indirect import GRACE, search_indirectly
from eqseek.run.indirect.experiments import Experiments
from eqseek.run.indirect.functions import Functions
from eqseek.run.indirect.reweighting import Reweighting
from eqseek.run.indirect.views import Angle
from eqseek.run.job import Job
from eqseek.run.sample import SCORED_ROWS
from eqseek.run.settings import Settings

SEARCHED_GROUPS = 12
# Of the time, that is kept for the refit: for each time that the table outgrows the contest's rows.
REFIT_SHARE, MOST_REFIT_SHARE = 0.02, 0.5


def solve_given(job: Job, template: Template | None) -> Result:
    began, data, settings, past = clock.now(), job.data, job.settings, job.journal.past
    if template and not template.calls:
        outcome = fit_template(data, template, settings.knowledge.loss)
        return job.result(outcome, "fitted", 0, clock.now() - began)
    contest, angle = _open(data, settings, template, [*job.guesses, *past.front, *past.leads])
    reserve = min(REFIT_SHARE * (len(data) / len(contest.data) - 1), MOST_REFIT_SHARE)
    spent = clock.now() - began + (reserve * settings.seconds if settings.seconds < inf else 0)
    remaining = replace(job, settings=clock.less(settings, spent))
    try:
        stop, work = search_indirectly(contest, angle, remaining)
    except KeyboardInterrupt:
        stop, work, contest.is_whole = "interrupted", 0, False
    contest.is_overdue = lambda: clock.now() - began > GRACE * settings.seconds
    result = job.result(contest.conclude(data), stop, work, clock.now() - began)
    return result if contest.is_whole else replace(result, replayable=False)


def _open(
    data: Dataset, settings: Settings, template: Template | None, guesses: Sequence[Formula]
) -> tuple[Contest, Angle]:
    operators, size = settings.allowed_operators, settings.size_limit
    usable = operators
    if template:
        usable = operators.union(*(part.operators for part in template.parts))
        if (least := sum(map(len, template.parts))) > size:
            raise InputError(f"the template alone has size {least}; raise the largest size past it")

    def allows(formula: Formula) -> bool:
        return len(formula) <= size and formula.operators <= usable and data.rules.allows(formula)

    contest = Contest(_some_groups(data).sample(SCORED_ROWS), settings.knowledge.loss, allows)
    if template:
        return contest, Functions(contest, template, operators)
    if len(data.labels) > 1:
        return contest, Experiments(contest, operators, guesses)
    return contest, Reweighting(contest, operators, guesses)


def _some_groups(data: Dataset) -> Dataset:
    """The largest ones: a few are enough to choose a form."""
    if data.groups is None or len(data.labels) <= SEARCHED_GROUPS:
        return data
    chosen = np.sort(np.argsort(-np.bincount(data.groups), kind="stable")[:SEARCHED_GROUPS])
    rows = np.isin(data.groups, chosen)
    groups, labels = np.searchsorted(chosen, data.groups[rows]), [data.labels[k] for k in chosen]
    return replace(data.take(rows), groups=groups, labels=tuple(labels))

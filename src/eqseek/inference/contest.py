"""The front for forms that the search's own scorer cannot fit: groups, counts and templates."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import SPARE_ROWS, Dataset
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.inference.appraisal import (
    appraise,
    as_member,
    fit_constant,
    with_exactness,
)
from eqseek.inference.estimation import Estimate, Fitter
from eqseek.inference.sharing import with_sharing
from eqseek.model.forms import Form
from eqseek.objectives import objectives_for
from eqseek.refit.reporting import LEAST_DIGITS, outcome_of
from eqseek.result.record import Evidence, Member, Outcome, Verdict
from eqseek.selection.front import OVERFLOW, shortest, undominated
from eqseek.selection.rivals import LONGER, find_rivals

SHARED_COST = 3.0  # the least that a constant costs, once its groups share it
DEAR_PARAMETERS = 250  # a fit takes their cube, so only a form near the pick may have more


class OverdueError(Exception):
    """The time ran out while a contest's candidates were being fitted."""


class Contest:
    """Candidates are fitted to `data`. `conclude` refits the best to a table that it samples."""

    def __init__(self, data: Dataset, loss: str, allows: Callable[[Formula], bool]) -> None:
        self.data, self.loss, self.allows = data, loss, allows
        self.fitters = {n: Fitter(data, n, loss, is_hasty=True) for n in objectives_for(data)}
        constants = list(filter(None, map(fit_constant, self.fitters.values())))
        if not constants:
            raise InputError(OVERFLOW)
        self.baseline = min(constants, key=lambda estimate: estimate.length)
        self.entries: dict[Formula, Estimate] = {}  # by skeleton
        self.members = [self.baseline]
        self.is_overdue: Callable[[], bool] = lambda: False
        self.is_whole = True  # whether it has done all that a run with no clock would

    @property
    def pick(self) -> Estimate:
        return shortest(self.members)

    @property
    def fitter(self) -> Fitter:
        return self.fitters[self.pick.noise]

    def assess(
        self, form: Form, local: Collection[int] = (), sharing: bool = False, rounds: int = 0
    ) -> Estimate | None:
        """Fit under the pick's noise and, if it comes near the pick, under any other too."""
        if self.entries and self.is_overdue():
            raise OverdueError
        count = len(form.unknowns) + len(local) * max(len(self.data.labels) - 1, 0)
        if count > max(self.data.count - SPARE_ROWS, 1):
            return None
        best = self.fitter.fit(form, local, rounds)
        if best is None:
            return None
        best = with_exactness(best, self.fitter)
        least = best.length - (best.cost - SHARED_COST * len(form.unknowns)) * sharing
        if least > self.pick.length + LONGER:
            return best
        for fitter in self.fitters.values():
            if fitter.noise != best.noise and (other := fitter.settle(best.form)):
                best = min(best, with_exactness(other, fitter), key=lambda each: each.length)
        return with_sharing(best, self.fitters[best.noise]) if sharing else best

    def enter(self, estimate: Estimate | None) -> None:
        if estimate is None or not estimate.formula.columns or not self.allows(estimate.formula):
            return
        old = self.entries.get(estimate.formula.skeleton)
        if old is None or estimate.length < old.length - 0.01:
            self.entries[estimate.formula.skeleton] = estimate
            self.members = _front(self.baseline, self.entries.values())

    def conclude(self, data: Dataset) -> Outcome:
        fitter = Fitter(data, self.pick.noise, self.loss)
        baseline, others = fit_constant(fitter) or self.baseline, list(self._refits(fitter))

        def report(estimate: Estimate) -> Member:
            return as_member(estimate, fitter, LEAST_DIGITS, True)

        def judge(pick: Estimate, _: Member) -> tuple[Verdict, Evidence]:
            verdict, evidence = appraise(pick, fitter)
            rivals = find_rivals(pick, others, self.data, len(data))
            return verdict, replace(evidence, rivals=tuple(map(report, rivals)))

        return outcome_of(_front(with_exactness(baseline, fitter), others), report, judge)

    def _refits(self, fitter: Fitter) -> Iterator[Estimate]:
        """Of the front and the pick's rivals, from the best, for as long as there is time."""
        pick, data, has_one = self.pick, fitter.data, False
        hasty = Fitter(data, pick.noise, self.loss, is_hasty=True)
        close = find_rivals(pick, self.entries.values(), self.data, len(data))
        for each in sorted(dict.fromkeys([*self.members[1:], *close]), key=lambda e: e.length):
            if has_one and self.is_overdue():
                self.is_whole = False
                return
            is_near = each.length < pick.length + LONGER
            is_dear = len(each.form.curve.local) * len(data.labels) > DEAR_PARAMETERS
            if (is_near or not is_dear) and (found := _refit(each, fitter if is_near else hasty)):
                has_one = True
                yield found


def _front(baseline: Estimate, entries: Collection[Estimate]) -> list[Estimate]:
    by_size = {len(each.formula): each for each in sorted(entries, key=lambda each: -each.length)}
    return undominated([baseline, *by_size.values()])


def _refit(estimate: Estimate, fitter: Fitter) -> Estimate | None:
    curve, fine = estimate.form.curve, fitter.likelihood.loss != "squares"
    if curve.local and len(curve.indices) < len(fitter.data.labels):  # it saw only some groups
        refitted = fitter.fit(estimate.form, curve.local, 0, fine)
    else:
        refitted = fitter.settle(estimate.form, fine, reweigh_first=True)
    if refitted is None or (fitter.noise.kind == "poisson" and np.min(refitted.values) < -1e-3):
        return None
    return with_exactness(refitted, fitter)

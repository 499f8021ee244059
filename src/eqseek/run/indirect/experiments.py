"""The angle for groups: forms come from single groups and from pooled ones, and must fit all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import variables
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.fitting.gauss_newton import standard_errors
from eqseek.inference.contest import Contest
from eqseek.inference.estimation import Estimate
from eqseek.model.forms import Form
from eqseek.model.simplifier import Simplifier
from eqseek.run.indirect.views import View, Working, nearest, plain
from eqseek.selection.description_length import exponent_slots
from eqseek.selection.snapping import REACH

ALONE, POOLED, RESCALED, WIDENED = range(4)
TURNS = (ALONE, POOLED, ALONE, RESCALED, WIDENED)
NEIGHBOURS = 4  # of the pick, that a turn tries: each takes as long as a thousand evaluations


class Experiments:
    cycle = len(TURNS)

    def __init__(
        self, contest: Contest, operators: frozenset[str], guesses: Sequence[Formula]
    ) -> None:
        self.contest, self.tried = contest, set[Formula]()
        self.simplest = Simplifier(contest.data.X, operators)
        self.largest = sorted(contest.data.members, key=len, reverse=True)
        self.stand_ins: Array = np.zeros(0)  # for the further columns of a widened view
        self.enter(0, list(guesses))

    def view(self, turn: int) -> View:
        contest, data, kind = self.contest, self.contest.data, TURNS[turn % self.cycle]
        working, pick = Working.of(contest), contest.pick
        if kind == ALONE:
            rows = self.largest[turn // 2 % len(self.largest)]
            own = Working(working.sigma, working.kept & np.isin(np.arange(len(data)), rows))
            group = int(data.groups[rows[0]]) if data.groups is not None else 0
            guesses = [member.form.curve.of_group(group) for member in contest.members[1:]]
            return View(plain(data, data.X, data.y, own, data.rules), guesses)
        if kind == WIDENED and pick.form.curve.local:
            # With the pick's local constants as columns, one formula can fit every group.
            formula, X = pick.form.curve.spread(data.X, data.groups)
            self.stand_ins = pick.form.curve.table[0, pick.form.curve.local]
            rules = replace(data.rules, units=None)
            return View(plain(data, X, data.y, working, rules), [formula])
        scales = self._scales() if kind == RESCALED else np.ones(len(data))
        sigma = None if working.sigma is None else working.sigma / np.abs(scales)
        problem = plain(data, data.X, data.y / scales, Working(sigma, working.kept), data.rules)
        return View(problem, [member.formula for member in contest.members[1:]])

    def _scales(self) -> Array:
        """Each group's size beside the first, by the pick: often that is all the difference."""
        data, pick = self.contest.data, self.contest.pick
        first, scales = pick.form.curve.values(data.X), np.ones(len(data))
        for rows in data.members:
            ratio = np.median(pick.values[rows] / first[rows])
            scales[rows] = ratio if np.isfinite(ratio) and ratio else 1
        return scales

    def enter(self, turn: int, formulas: list[Formula]) -> None:
        columns = variables(self.contest.data.X.shape[1])
        columns += [Formula.constant(v, 1000 + k) for k, v in enumerate(self.stand_ins.tolist())]
        for place, found in enumerate(nearest(formulas)):
            formula = found.compose(*columns)
            self._try(formula)
            # In one group an exact number, or an exponent, may be a coincidence.
            self._try(loosen(formula))
            if not place:
                self._try(loosen(formula, exponents=True))
        before = None
        for _ in range(NEIGHBOURS):
            if before is not self.contest.pick:
                before, neighbours = self.contest.pick, _neighbours(self.contest.pick)
            if not any(map(self._try, neighbours)):
                break

    def _try(self, formula: Formula) -> bool:
        """Return whether it was new."""
        contest, formula = self.contest, self.simplest(formula)
        if not formula.columns or formula.skeleton in self.tried or not contest.allows(formula):
            return False
        self.tried.add(formula.skeleton)
        contest.enter(contest.assess(Form.of(formula), range(len(formula.constants)), True))
        return True


def _neighbours(estimate: Estimate) -> Iterator[Formula]:
    """Simpler forms that only all the groups together can confirm, from the likeliest."""
    curve, exponents = estimate.form.curve, exponent_slots(estimate.formula)
    typical = np.median(curve.table, axis=0)
    numbers = np.where(np.isin(range(len(typical)), exponents), np.rint(2 * typical) / 2, 0)
    errors = np.median(standard_errors(estimate.precision_root)[curve.indices], axis=0)
    misses = np.abs(typical - numbers) / errors
    near = {k: Formula.number(numbers[k]) for k in np.argsort(misses).tolist() if misses[k] < REACH}
    yield curve.formula.substitute({slot: near[slot] for slot in near if slot in exponents})
    yield from (curve.formula.substitute({slot: number}) for slot, number in near.items())

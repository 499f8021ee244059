"""The angle for counts and robust losses: reweighted rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from eqseek.data.dataset import MIN_ROWS
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.inference.contest import Contest
from eqseek.model.forms import Form
from eqseek.model.simplifier import Simplifier
from eqseek.run.indirect.views import View, Working, plain

TRIMMED_SHARE = 0.65  # of the rows, that every other turn of a robust search keeps


class Reweighting:
    """The whole table, under the weights of the best fit so far."""

    cycle = 1

    def __init__(
        self, contest: Contest, operators: frozenset[str], guesses: Sequence[Formula]
    ) -> None:
        self.contest, self.tried = contest, set[Formula]()
        self.simplest = Simplifier(contest.data.X, operators)
        self.enter(0, list(guesses))

    def view(self, turn: int) -> View:
        contest, data, working = self.contest, self.contest.data, Working.of(self.contest)
        if contest.loss != "squares" and turn % 2 and TRIMMED_SHARE * len(data) > 2 * MIN_ROWS:
            # Beside a poor fit, wild rows do not stand out. Its best rows are still mostly sound.
            misses = np.abs(contest.pick.scatter.residuals)
            working = working._replace(kept=misses <= np.quantile(misses, TRIMMED_SHARE))
        problem = plain(data, data.X, data.y, working, data.rules)
        return View(problem, [member.formula for member in contest.members[1:]])

    def enter(self, turn: int, formulas: list[Formula]) -> None:
        contest = self.contest
        # An exponent that was rounded under the wrong weights may be wrong.
        freed = [loosen(formula, exponents=True) for formula in formulas[:1]]
        for formula in [*formulas, *map(self.simplest, freed)]:
            if formula.columns and (formula is formulas[0] or formula.skeleton not in self.tried):
                self.tried.add(formula.skeleton)
                contest.enter(contest.assess(Form.of(formula)))

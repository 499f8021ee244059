"""Plain problems for the search, and the angle for counts and robust losses: reweighted rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import loosen
from eqseek.inference.contest import Contest
from eqseek.inference.estimation import FIRST_RATE
from eqseek.inference.forms import Form
from eqseek.inference.likelihood import WILD
from eqseek.scoring.dataset import MIN_ROWS, SIZES, Array, Dataset
from eqseek.scoring.rules import Rules

MOST_ENTERED = 8  # of one turn's formulas: each must be fitted under the true model
LONGER = 8  # nodes by which one may exceed the turn's pick
TRIMMED_SHARE = 0.65  # of the rows, that every other turn of a robust search keeps


class View(NamedTuple):
    data: Dataset
    guesses: Sequence[Formula] = ()


class Angle(Protocol):
    """A way to pose plain problems, and to make whole candidates of their answers."""

    cycle: int  # turns until every kind of problem has been posed

    def view(self, turn: int) -> View: ...

    def enter(self, turn: int, formulas: list[Formula]) -> None:
        """Take the answers to this turn's view, the best first."""


class Working(NamedTuple):
    """What the contest's pick implies about each row."""

    sigma: Array | None  # None if the search can work out the noise by itself
    kept: Array

    @staticmethod
    def of(contest: Contest) -> Working:
        pick, likelihood, data = contest.pick, contest.fitter.likelihood, contest.data
        sigma, kept = data.sigma, np.ones(len(data), bool)
        if pick.noise.kind == "poisson":
            # The counts' own roots would favour low ones, but a poor fit's would hide the signal.
            trust = min(1 / pick.scatter.level**2, 1) * (pick is not contest.baseline)
            rates = np.abs(pick.values) ** trust * (data.y + 1) ** (1 - trust)
            sigma = likelihood.deviations(rates, FIRST_RATE)
        if contest.loss != "squares" and pick is not contest.baseline:
            kept = np.abs(pick.scatter.residuals) < WILD * pick.scatter.level
        return Working(sigma, kept if kept.sum() >= MIN_ROWS else kept | True)


def plain(
    data: Dataset, X: Array, y: Array, working: Working, rules: Rules, is_rough: bool = False
) -> Dataset:
    """A problem with no groups. Its rows are those of `data`, once or several times over.

    If `is_rough`, the error bars are right only in proportion.
    """
    sigma, repeats = working.sigma, np.resize(data.repeats, len(y))
    kept = working.kept & np.isfinite(y + (0 if sigma is None else sigma))
    kept &= (np.abs(y) < SIZES[1]) & (sigma is None or (sigma > SIZES[0]) & (sigma < SIZES[1]))
    if kept.sum() < MIN_ROWS:
        return plain(data, X, np.zeros(len(y)), Working(None, kept | True), rules)
    sigma = None if sigma is None else sigma[kept]
    built = Dataset.build(X[kept], y[kept], sample_weight=repeats[kept], sigma=sigma)
    noise = data.noise if sigma is None else "weighted" if is_rough else "auto"
    return replace(built, noise=data.noise if data.noise == "weighted" else noise, rules=rules)


def nearest(formulas: list[Formula]) -> list[Formula]:
    """The first, and those nearest to it in size."""
    short = [each for each in formulas if len(each) <= len(formulas[0]) + LONGER]
    return sorted(short, key=lambda each: abs(len(each) - len(formulas[0])))[:MOST_ENTERED]


def simplest(formula: Formula, X: Array, operators: frozenset[str]) -> Formula:
    positive, nonzero = (np.flatnonzero(each.all(axis=0)).tolist() for each in (X >= 0, X))
    return canonical(formula, operators, positive=frozenset(positive), nonzero=frozenset(nonzero))


class Reweighting:
    """The whole table, under the weights of the best fit so far."""

    cycle = 1

    def __init__(
        self, contest: Contest, operators: frozenset[str], guesses: Sequence[Formula]
    ) -> None:
        self.contest, self.operators, self.tried = contest, operators, set[Formula]()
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
        for formula in [*formulas, *(simplest(f, contest.data.X, self.operators) for f in freed)]:
            if formula.columns and (formula is formulas[0] or formula.skeleton not in self.tried):
                self.tried.add(formula.skeleton)
                contest.enter(contest.assess(Form.of(formula)))

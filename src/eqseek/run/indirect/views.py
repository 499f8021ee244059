"""The plain problems that an indirect search poses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import MIN_ROWS, SIZES, Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.inference.contest import Contest
from eqseek.inference.estimation import FIRST_RATE
from eqseek.inference.likelihood import WILD

MOST_ENTERED = 8  # of one turn's formulas: each must be fitted under the true model
LONGER = 8  # nodes by which one may exceed the turn's pick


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

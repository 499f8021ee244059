"""Fits a formula to the data and finds its description length."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import regress, triangle
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.kernels.least_squares import Rows, fit_formulas
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective
from eqseek.objectives.rounding import Rounding
from eqseek.selection.prior import Prior
from eqseek.selection.trend import trend_gain

STEPS, EXACT_PASSES = 40, 20
# Residuals, in units of the largest rounding error. A fit spreads errors over rows, so one row
# may exceed its bound; true rounding errors have a root mean square of at most 0.58.
WORST_ROUNDED, TYPICAL_ROUNDED, NEARLY_ROUNDED = 1.6, 0.7, 300.0
# A rough formula misses large values by more, which passes for relative noise but would trade away
# the plain accuracy that R² measures. So that model pays nats on each row, in step with its level.
ROUGHNESS_COST, MOST_ROUGHNESS_COST = 3.0, 0.3
LEAST_LEVEL = 1e-14  # no noise is finer than float64
# Matching a short number past its last digit is evidence, but of one coincidence however often
# the number occurs: a saturated tanh gives whole numbers for nothing. Each earns this many nats.
COINCIDENCE = 7.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A formula with fitted constants, and its score."""

    formula: Formula
    noise: Objective
    rounding: Rounding | None  # what the residuals are within, if they are
    nll: float  # negative log-likelihood: nats to send the data, given the formula
    cost: float  # nats to send the formula
    precision_root: (
        Array  # |factor @ change| is how many standard errors a change of constants makes
    )
    penalty: float = 0.0  # the part of `nll` that is the prior's `penalty`
    trend: float = math.inf  # of a constant: the nats that a trend saves, if one refutes it

    @property
    def length(self) -> float:
        return self.nll + self.cost


F = TypeVar("F", bound=Fit)


class Scorer:
    """Scores formulas on one set of rows."""

    def __init__(self, data: Dataset, roundings: tuple[Rounding, ...] | None = None) -> None:
        self.data, self.blocks = data, to_blocks(data.X)
        self.prior = Prior(data)
        self.roundings = roundings or Rounding.levels(data)
        self._log_deviations: dict[Objective, float] = {}
        # The NLL of a formula that gives the target's written digits, and the least of any.
        self.written_nll = self._uniform_nll(self.roundings[-1].target_errors(data.y))
        self._least_nll = self.written_nll - COINCIDENCE * len(np.unique(data.y))

    @cached_property
    def _rows(self) -> dict[Objective, Rows]:
        return {noise: noise.rows(self.data, self.data.X) for noise in objectives_for(self.data)}

    @cached_property
    def _trend(self) -> float:
        return trend_gain(self.data)

    def values(self, formula: Formula) -> Array:
        return evaluate_blocks([formula], self.blocks)[0, : len(self.data)]

    def screen(self, formulas: list[Formula], steps: int) -> list[tuple[float, Formula, Objective]]:
        """Fit a batch quickly, each under the noise that suits it. Return NLLs first."""
        options = []
        for noise, rows in self._rows.items():
            fitted, losses = fit_formulas(formulas, rows, steps)
            pairs = zip(fitted, losses.tolist(), strict=True)
            options.append([(self._nll(f, noise, loss)[0], f, noise) for f, loss in pairs])
        return [
            min(choices, key=lambda option: option[0]) for choices in zip(*options, strict=True)
        ]

    def fit(self, formula: Formula, noise: Objective) -> Fit | None:
        """Fit and score. None if the formula is undefined on a row, or has too many constants."""
        if len(formula.constants) > self.data.most_constants + 1:  # snapping may yet remove one
            return None
        (fitted,), (loss,) = fit_formulas([formula], self._rows[noise], STEPS)
        return (
            None
            if loss == math.inf
            else self.fit_exactly(fitted, noise) or self.score(fitted, noise)
        )

    def score(self, formula: Formula, noise: Objective) -> Fit | None:
        """Score a formula as it stands."""
        data, values = self.data, self.values(formula)
        squares = float(data.shares @ noise.residuals(data, values) ** 2)
        missed, level = self._nll(formula, noise, squares)
        weights = np.sqrt(data.shares) / noise.deviations(data, values) / level
        precision_root = triangle(formula, self.blocks, data.y, weights)[:-1, :-1]
        return self._scored(formula, noise, None, missed, precision_root)

    def fit_exactly(self, formula: Formula, noise: Objective, adjust: bool = True) -> Fit | None:
        """Score a formula whose residuals are within the data's rounding; otherwise None."""
        data, errors = self.data, np.abs(self.values(formula) - self.data.y)
        for rounding in self.roundings:
            # A quick test first, since most formulas are nowhere near.
            reach = rounding.target.error(data.y) + 1e-13 * np.abs(data.y).mean()
            if not np.mean(errors <= NEARLY_ROUNDED**2 * reach) > 0.5:
                continue
            written, tolerance = rounding.tolerances(formula, data, self.blocks)
            if not np.mean(errors <= NEARLY_ROUNDED * tolerance) > 0.5:
                continue
            fitted = regress(
                formula, self.blocks, data.y, 1 / tolerance, EXACT_PASSES if adjust else 0
            )
            if fitted is None or fitted.squares > TYPICAL_ROUNDED**2 * len(data):
                continue
            if np.all(np.abs(self.values(fitted.formula) - data.y) <= WORST_ROUNDED * tolerance):
                missed = self._uniform_nll(written)
                return self._scored(fitted.formula, noise, rounding, missed, fitted.precision_root)
        return None

    def _uniform_nll(self, errors: Array) -> float:
        """Of residuals that are anywhere within these bounds, on the footing of `_nll`."""
        return float(self.data.shares @ np.log(errors * math.sqrt(2 / math.pi)))

    def _scored(
        self,
        formula: Formula,
        noise: Objective,
        rounding: Rounding | None,
        missed: float,
        precision_root: Array,
    ) -> Fit | None:
        if not math.isfinite(missed + precision_root.sum()):
            return None
        # Digits that earn nothing need not be paid for in the constants either.
        unearned = max(self._least_nll - missed, 0)
        cost = self.prior.cost(formula, precision_root * math.exp(-unearned / self.data.count))
        penalty = 0.0 if rounding else self.prior.penalty(formula)
        missed += unearned + penalty
        trend = math.inf if formula.columns else self._trend
        fit = Fit(formula, noise, rounding, missed, cost, precision_root, penalty, trend)
        return fit if cost < math.inf else None

    def _nll(self, formula: Formula, noise: Objective, squares: float) -> tuple[float, float]:
        """The NLL of residuals with this sum of squares, and their level."""
        data = self.data
        if noise not in self._log_deviations:
            self._log_deviations[noise] = float(
                data.shares @ np.log(noise.deviations(data, data.y))
            )
        if not squares < math.inf:
            return math.inf, math.inf
        spare = max(data.count - len(formula.constants), 1)
        level = max(math.sqrt(squares / spare), 1.0 if noise.kind == "stated" else LEAST_LEVEL)
        spread = self._log_deviations[noise] + data.count * math.log(level)
        if noise.kind == "relative":
            spread += data.count * min(ROUGHNESS_COST * level, MOST_ROUGHNESS_COST)
        return spread + squares / level**2 / 2, level

"""Fits many piecewise candidates to a subsample, and keeps the few that the front may want."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.expression.operators import PIECEWISE
from eqseek.kernels.least_squares import fit_formulas
from eqseek.model.breaks import relocated
from eqseek.search.context import SearchContext
from eqseek.search.strategies.regimes.amendments import extremes
from eqseek.selection.description_length import structure_cost
from eqseek.selection.prior import SCREEN_CONSTANT_COST
from eqseek.selection.regimes import join_rebate, regime_cost, unresolved_cost
from eqseek.trees.subsample import Subsample

STEPS, FINALISTS, OFFERED = 12, 10, 5
REACH = 12.0  # nats behind the best, beyond which a candidate is not worth the front's time
FINEST = 1e-9  # of the target: the least miss that so few steps can show
EXACT_DIGITS = 3  # so few are more likely exact than rounded


class _Trial(NamedTuple):
    nll: float  # up to a constant
    cost: float
    formula: Formula

    @property
    def length(self) -> float:
        return self.nll + self.cost


class PiecewiseScreen:
    def __init__(self, context: SearchContext, subsample: Subsample) -> None:
        (_, sample, noise), written = subsample, context.problem.format
        self._context, self._sample, self._noise = context, sample, noise
        self._rows = noise.rows(sample, sample.X)
        # More pieces can follow the very staircase of a rounded line. That earns them nothing.
        errors = written.error(sample.y) * (written.digits > EXACT_DIGITS) + FINEST * abs(sample.y)
        self._least_loss = sample.shares @ (errors * subsample.weights) ** 2

    def fit(self, formulas: Sequence[Formula]) -> list[tuple[float, Formula]]:
        """Each that has a value on every row, after its NLL."""
        if not formulas:
            return []
        fitted, losses = fit_formulas(formulas, self._rows, STEPS)
        nlls = self._context.data.count / 2 * np.log(np.maximum(losses, self._least_loss))
        return [pair for pair in zip(nlls.tolist(), fitted, strict=True) if pair[0] < np.inf]

    def best(self, candidates: Iterable[Formula]) -> list[Formula]:
        """Those that come near the pick or beat it, from the best."""
        fits = self.fit(self._allowed(candidates))
        fits.sort(key=lambda fit: fit[0] + len(fit[1]))
        distinct = {formula.skeleton: formula for _, formula in fits[::-1]}
        finalists = [each for _, each in fits if distinct[each.skeleton] is each][:FINALISTS]
        fits = self.fit([self._relocated(each, self._sample) for each in finalists])
        fits += self.fit(self._allowed(each for _, fit in fits for each in extremes(fit)))
        trials = sorted(self._priced(fits), key=lambda trial: trial.length)
        picks = self._priced(self.fit([self._context.pick]))
        bar = min((each.length for each in [*picks, *trials]), default=0) + REACH
        # A smooth pick has been simplified and these have not, so it may only seem cheaper.
        rivals = [*trials, *(each for each in picks if each.formula.operators & PIECEWISE)]
        kept = [
            each.formula
            for each in trials
            if each.length < bar
            and not any(o.nll <= each.nll and o.cost < each.cost for o in rivals)
        ]
        return [self._relocated(each, self._context.data) for each in kept[:OFFERED]]

    def _allowed(self, formulas: Iterable[Formula]) -> list[Formula]:
        return [each for each in formulas if each.operators <= self._context.problem.operators]

    def _priced(self, fits: Iterable[tuple[float, Formula]]) -> list[_Trial]:
        return [_Trial(nll, self._cost(each), each) for nll, each in fits]

    def _cost(self, formula: Formula) -> float:
        X = self._sample.X
        cost = structure_cost(formula, X.shape[1]) + SCREEN_CONSTANT_COST * len(formula.constants)
        return (
            cost + regime_cost(formula, X) + unresolved_cost(formula, X) - join_rebate(formula, X)
        )

    def _relocated(self, formula: Formula, data: Dataset) -> Formula:
        return relocated(formula, data.X, lambda values: self._noise.residuals(data, values))

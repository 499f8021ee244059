"""Finds a clean, fast wave in several columns, such as sin(a*b - b - x), that passes for noise."""

from __future__ import annotations

import math

from eqseek.expression.assembly import monomial, product, times, total
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.search.context import SearchContext
from eqseek.search.evolution.episodes import Episode, count_terms
from eqseek.search.strategies.phases.carrier import find_carrier
from eqseek.search.strategies.phases.periodogram import Summand, find_phase
from eqseek.search.strategy import Opening, Strategy
from eqseek.search.subexpressions import plainer
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Snapshot

WAIT = 3000  # evaluations, before which the pick may still be a constant
UNITS = (1, 1, 1, 1, 2, math.pi, math.tau)  # of which a phase's plain rates are multiples
EFFORT, FITS_PER_TERM, FITTED_ROWS = 2500, 60, 128
SHORT_TRENDS = 6  # of the front, beside the pick
FEW_COLUMNS = 4  # among more, a phase is also sought in those that the envelope does not read
TREND_REACH = 0.03  # a trend's constant this near a plain number may only be shaken by the wave


class Phases(Strategy):
    SHARES = 1, 8, 0
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        is_due = snapshot.evaluations >= WAIT and "cos" in self.problem.operators
        is_patternless = snapshot.verdict == "nothing-found"
        share = super().share(snapshot) * is_due * (self.SHARES[1] if is_patternless else 1)
        return share and share * bool(self._trends(snapshot.pick.formula, snapshot.front))

    def _trends(self, pick: Formula, front: tuple[Fit, ...]) -> list[Formula]:
        """Those that seem to leave a wave. A closer one may have bent to it."""
        formulas = dict.fromkeys([pick, *(fit.formula for fit in front[:SHORT_TRENDS])])
        return [each for each in formulas if find_carrier(each, self.problem.data)]

    def open(self, context: SearchContext) -> Opening:
        rng, data, trends = (
            context.rng,
            self.problem.data,
            self._trends(context.pick, context.front),
        )
        if not trends:
            return Opening()
        trend = trends[rng.integers(len(trends)) if context.turn else 0]
        carrier = find_carrier(trend, data)
        assert carrier
        order, columns = rng.permutation(len(carrier.rows)), context.some_columns()
        if context.turn and len(columns) > FEW_COLUMNS and rng.random() < 0.5:
            columns = [j for j in columns if j not in carrier.envelope.columns] or columns
        X, unit = data.X[carrier.rows[order]], rng.choice(UNITS) if context.turn else 1
        if not (found := find_phase(X[:, columns], carrier.signal[order], unit, rng)):
            return Opening(effort=EFFORT)
        bases = list(map(Formula.variable, columns))
        phase = total([*(_written(each, bases) for each in found[0]), times(found[1])])
        wave = product([carrier.envelope, Formula.apply("cos", phase)])
        left, values = data.y[carrier.rows[order]] - evaluate(trend, X), evaluate(wave, X)
        term = times(float(left @ values / (values @ values)), wave)
        guesses = [total([each, term]) for each in (trend, plainer(trend, TREND_REACH))]
        subsample = context.draw(FITTED_ROWS, shifts=False)._replace(noise=self.problem.noises[0])
        terms = count_terms(guesses[0]) + 2
        episode = Episode.begin(context, subsample, guesses, terms, FITS_PER_TERM)
        return Opening(episode, tuple(guesses[:1]), EFFORT)


def _written(summand: Summand, bases: list[Formula]) -> Formula:
    rate = Formula.number(summand.rate) if summand.is_plain else times(summand.rate)
    return product([rate, monomial(bases, summand.exponents.tolist())])

"""The description length of a whole system, which is found by integrating it."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.search.prices import Known, Prices
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.unknowns import Equations, Unknowns
from eqseek.dynamics.shooting import LOOSE, TIGHT, Shooting
from eqseek.dynamics.system import System
from eqseek.dynamics.units import SystemUnits
from eqseek.fitting.gauss_newton import upper
from eqseek.selection.description_length import CONSTANT_COST, HOPELESS, PLAIN_REACH
from eqseek.selection.plausibility import Plausibility

TIE_COST = 1.0  # of saying that a like term has the same coefficient
DOUBLE_COST = 4.0  # and more, if it is twice that
# Of a constant that is within its error of one, and of a coefficient that is exactly one.
NEAR_ONE_COST, ONE_COST = 1.5, 1.0
# Of letting the trajectory break between segments, as noise in the process itself would. With less,
# a system could leave out a slow term and blame the process.
LOOSE_COST = 12.0
MARGIN = 15.0  # nats behind the best, beyond which a loose fit is not worth tightening
CLOSING = 0.4  # nats that the right system gains for each gap that is closed
LOOSE_PASSES, TIGHT_PASSES = 12, 16
# Smooth residuals are fewer measurements than they seem, but a state always counts for so many.
LEAST_COUNT = 20
CHANCE = 2.0  # standard errors: the correlation of successive residuals that white noise may show


class ScoredSystem(NamedTuple):
    equations: Equations
    fit: SystemFit
    nll: float  # tempered
    cost: float

    @property
    def length(self) -> float:
        return self.nll + self.cost


@dataclass(frozen=True, eq=False)
class SystemScorer:
    """All that a length depends on. Lengths compare only under one judge."""

    shooting: Shooting
    prices: Sequence[Prices]
    tables: Sequence[tuple[Array, Array]]  # of each unknown: its arguments, and its rough values
    units: SystemUnits | None = None
    may_be_stiff: bool = False
    temper: float = 1.0  # the share of the measurements that count as independent
    is_lenient: bool = False  # then the noise keeps its levels, and a trajectory may not break

    @staticmethod
    def of(
        courses: TimeCourses, unknowns: Unknowns, posed: Sequence[LinearProblem]
    ) -> SystemScorer:
        tables = [(each.X, each.values) for each in posed]
        return SystemScorer(
            Shooting(courses), unknowns.prices, tables, unknowns.units, unknowns.may_be_stiff
        )

    def __reduce__(self) -> tuple[object, ...]:
        return SystemScorer, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _plausibilities(self) -> list[Plausibility]:
        return [Plausibility(Dataset.build(X, values)) for X, values in self.tables]

    def assess(
        self, equations: Equations, system: System, near: Array | None, bar: float, deadline: float
    ) -> ScoredSystem | None:
        """Fit and price a system. One that is well over `bar` gets only a loose fit."""
        form = self.form_cost(equations) + (self.units.cost(system) if self.units else 0)
        if form == math.inf or (self.units and not self.units.allows(system)):
            return None
        fit = partial(
            self.shooting.fit,
            rescale=not self.is_lenient,
            may_be_stiff=self.may_be_stiff,
            deadline=deadline,
        )
        if (loose := fit(system, LOOSE, near, passes=LOOSE_PASSES)) is None:
            return None
        best = self._priced(equations, system, loose, form)
        if best.length - self.temper * (LOOSE_COST + self._tightening(loose)) < bar + MARGIN:
            tight = fit(loose.system, TIGHT, loose, passes=TIGHT_PASSES)
            if tight and (tight.nll < loose.nll + LOOSE_COST or self.is_lenient):
                best = self._priced(equations, system, tight, form)
        if self.is_lenient and best.fit.slack > TIGHT:
            return None
        if best.length < bar + MARGIN:
            best = best._replace(cost=best.cost + self._penalty(best.equations))
        return best if best.length < math.inf else None

    def _tightening(self, loose: SystemFit) -> float:
        """The most that the right system gains when its gaps are closed."""
        return CLOSING * len(self.shooting.segments.followers) * len(loose.system)

    def _priced(
        self, equations: Equations, system: System, fit: SystemFit, form: float
    ) -> ScoredSystem:
        values = dict(zip(system.constants, fit.system.constants, strict=True))
        moved = tuple(equation.moved(values) for equation in equations)
        nll = self.temper * (fit.nll + LOOSE_COST * (fit.slack > TIGHT))
        return ScoredSystem(moved, fit, nll, form + _values_cost(fit, self.temper))

    def form_cost(self, equations: Equations) -> float:
        cost, known = 0.0, Known()
        for equation, prices in zip(equations, self.prices, strict=True):
            if not prices.rules.allows(equation.formula):
                return math.inf
            terms = list(dict.fromkeys(equation.terms))
            cost += prices.of_terms(terms, known)
            cost += DOUBLE_COST * (len(equation.terms) - len(set(equation.pairs)))
            for term in equation.terms:
                known.add(term)
        sizes = [abs(c) for equation in equations for c in equation.coefficients]
        fitted = [size for size in sizes if size != 1]
        return cost + TIE_COST * (len(fitted) - len(set(fitted))) + ONE_COST * sizes.count(1)

    def _penalty(self, equations: Equations) -> float:
        """For a pole within the states' range, or for running wild just beyond it."""
        return sum(
            self._plausibilities[k].of_behaviour(equation.formula)
            for k, equation in enumerate(equations)
            if any(term.factor or any(p < 0 for _, p in term.powers) for term in equation.terms)
        )


def _values_cost(fit: SystemFit, temper: float) -> float:
    """Of sending each constant to within its error; or as one, if that is shorter.

    Such a constant stays fitted, since the data cannot show that it is exactly one.
    """
    values, root = np.array(fit.system.constants), fit.precision_root * math.sqrt(temper)
    misses = values - np.sign(values)
    doubts = misses**2 * temper / fit.errors**2 / 2
    plain = [k for k in np.argsort(doubts).tolist() if doubts[k] < HOPELESS]
    plain = [k for k in plain if abs(misses[k]) < PLAIN_REACH]
    least = _digits_cost(values, root)
    for count in range(1, len(plain) + 1):  # the others move to make up for them
        fixed, others = plain[:count], [k for k in range(len(values)) if k not in plain[:count]]
        ordered = upper(root[:, [*others, *fixed]])
        moved = float(np.sum((ordered[-count:, -count:] @ misses[fixed]) ** 2)) / 2
        digits = _digits_cost(values[others], ordered[:-count, :-count])
        least = min(least, digits + NEAR_ONE_COST * count + moved)
    return least


def _digits_cost(values: Array, root: Array) -> float:
    """Laplace's, with each constant's own size as its prior deviation.

    So a constant that the data do not fix cannot excuse another from paying for its digits.
    """
    if not len(values):
        return 0.0
    whole = upper(np.vstack([root * values, np.eye(len(values))]))
    return float(np.sum(CONSTANT_COST + np.log(np.abs(whole.diagonal()))))


def assess_all(
    _: object,
    judge: SystemScorer,
    batch: Sequence[tuple[Equations, System]],
    near: Array | None,
    bar: float,
    deadline: float,
) -> list[ScoredSystem | None]:
    """A worker's task. What the deadline cuts off is left out."""
    found = []
    for equations, system in batch:
        if time.monotonic() > deadline:
            break
        found.append(candidate := judge.assess(equations, system, near, bar, deadline))
        bar = min(bar, candidate.length) if candidate else bar
    return found


def correlation(shooting: Shooting, fit: SystemFit) -> float:
    """Of successive residuals, beyond what chance explains."""
    courses, products, pairs = shooting.courses, 0.0, 0
    residuals = (fit.values - courses.X) * np.sqrt(courses.counts) / shooting.noise.shapes
    for state in np.flatnonzero(shooting.is_noisy):
        runs = [own[~np.isnan(own)] for own in (residuals[run, state] for run in courses.runs)]
        count, squares = sum(map(len, runs)), sum(own @ own for own in runs)
        products += count * sum(own[1:] @ own[:-1] for own in runs) / (squares + 1e-300)
        pairs += count
    return max(float(products / pairs) - CHANCE / math.sqrt(pairs), 0.0)


def temper_for(shooting: Shooting, fit: SystemFit) -> float:
    """The effective share of the measurements, as under first-order autoregressive noise."""
    linked = min(correlation(shooting, fit), 1.0)
    return max((1 - linked) / (1 + linked), least_temper(shooting))


def least_temper(shooting: Shooting) -> float:
    rows = np.count_nonzero(shooting.courses.counts[:, shooting.is_noisy]) / shooting.is_noisy.sum()
    return float(min(LEAST_COUNT / rows, 1))

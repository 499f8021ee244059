"""What a search is to find, and how each part of that is posed as a regression."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.search.prices import Prices
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.terms import TermSum, tied, within
from eqseek.dynamics.search.weak_form import LEAST_SAMPLES, Reference, WeakForm
from eqseek.dynamics.shooting import TIGHT
from eqseek.dynamics.system import System
from eqseek.dynamics.units import SystemUnits
from eqseek.errors import InputError
from eqseek.expression.formula import Formula

Equations = tuple[TermSum, ...]  # one for each unknown


class Unknowns(ABC):
    prices: list[Prices]  # of each
    may_be_stiff = False
    units: SystemUnits | None = None  # to check on whole systems, where the prices cannot

    def written(self, equations: Equations) -> list[Formula]:
        return [within(equation.formula, self.prices[0].operators) for equation in equations]

    def states(self, like: SystemFit | None, is_close: bool) -> Array | None:
        """Those from which to fit a new system; None for the data's own."""
        return like.values if like and is_close else None

    @abstractmethod
    def system(self, equations: Equations, like: SystemFit | None) -> System:
        """The whole system. Any constants of a template take their values from `like`."""

    @abstractmethod
    def pose(
        self, equations: Equations, fit: SystemFit | None, is_sure: bool, deadline: float
    ) -> list[LinearProblem]:
        """About the best equations so far and their fit. If `is_sure`, each trusts the rest."""


class Rates(Unknowns):
    """The rate of each state that moves; with order 2, of each velocity."""

    def __init__(
        self, courses: TimeCourses, operators: frozenset[str], rules: Sequence[Rules]
    ) -> None:
        self._weak, count = WeakForm(courses), len(courses.states)
        if not len(self._weak.rows):
            raise InputError(
                f"no run has {LEAST_SAMPLES} values of every state over one stretch of time, so "
                "no rate can be estimated; measure at more times, or give a template"
            )
        measured = count // courses.order
        moving = np.flatnonzero(~courses.constant[:measured]).tolist()
        self._states = [count - measured + k for k in moving]
        varied = [*np.flatnonzero(courses.spreads), *self._states]
        varied += [*(count + np.flatnonzero(np.ptp(courses.U, axis=0)))]
        columns, time = tuple(sorted(set(map(int, varied)))), len(courses.symbols) - 1
        self.prices = [
            Prices(columns, operators, own, time, rules[state])
            for own, state in zip(moving, self._states, strict=True)
        ]
        velocities = map(Formula.variable, range(measured, count))
        self._given = [*velocities, *[Formula.number(0.0)] * measured]

    def _rates(self, formulas: Sequence[Formula]) -> tuple[Formula, ...]:
        found = dict(zip(self._states, formulas, strict=True))
        return tuple(found.get(state, given) for state, given in enumerate(self._given))

    def system(self, equations: Equations, like: SystemFit | None) -> System:
        return System(self._rates(tied(self.written(equations))))

    def pose(
        self, equations: Equations, fit: SystemFit | None, is_sure: bool, deadline: float
    ) -> list[LinearProblem]:
        rates = self._rates([equation.formula for equation in equations])
        values = fit.values if fit and fit.slack <= TIGHT else None
        is_joint = is_sure and values is not None
        try:
            return self._weak.regressions(Reference(rates, values), self._states, is_joint)
        except ValueError:  # wild equations can make the covariance overflow, or singular
            return self._weak.regressions(Reference(tuple(self._given)), self._states)

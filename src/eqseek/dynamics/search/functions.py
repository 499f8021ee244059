"""The unknown functions of a template, each posed as a regression.

A polynomial is added to each function, and the whole system is fitted. What the data say of the
function is then in that polynomial's coefficients and their covariance, however the template uses
it and whichever states were measured. A candidate is judged by its projection on the polynomial.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.multistart import carried_over, explore
from eqseek.dynamics.search.library import monomials
from eqseek.dynamics.search.prices import Prices
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.terms import ONE, Term, TermSum, tied
from eqseek.dynamics.search.unknowns import Equations, Unknowns
from eqseek.dynamics.shooting import Shooting
from eqseek.dynamics.system import System
from eqseek.dynamics.templates import SystemTemplate
from eqseek.dynamics.units import SystemUnits
from eqseek.errors import InputError
from eqseek.expression.assembly import step, times, total
from eqseek.expression.formula import FIXED, Formula
from eqseek.fitting.gauss_newton import upper
from eqseek.kernels.evaluate import evaluate, evaluate_all

HIGHEST_DEGREE, MOST_TERMS, VALUES_A_TERM = 7, 21, 4  # of the polynomial, and measurements for each
POINTS = 64  # of the trajectory, at which a function is read
# Of the polynomial's best-fixed direction: the least weight of what it cannot express. With none,
# a candidate could do anything there; with more, it would have to be a polynomial.
UNSEEN = 0.003
POOR = 20.0  # nats behind the polynomials' fit
FIRST_TERMS, SLIGHT = 6, 1e-30  # of each function in the first fit; and the curved ones' start
UNSOLVED = (
    "the template cannot be integrated with a polynomial for each unknown function; give its "
    "constants starts or bounds"
)


class UnknownFunctions(Unknowns):
    may_be_stiff = True  # since a template's own constants may start so

    def __init__(
        self,
        courses: TimeCourses,
        template: SystemTemplate,
        operators: frozenset[str],
        rules: Rules,
        units: SystemUnits | None,
    ) -> None:
        self._shooting, self._template = Shooting(courses), template
        self._arities = template.whole.functions
        self.prices = [
            Prices(tuple(range(arity)), operators, rules=rules, clock=self._clock(name))
            for name, arity in self._arities.items()
        ]
        self.units = units
        self._explored: tuple[Equations, SystemFit] | None = None
        self._flexible: SystemFit | None = None
        self._posed: list[LinearProblem] = []

    def _clock(self, name: str) -> int | None:
        """Which of a function's arguments is a function of time alone."""
        whole, time = self._template.whole, len(self._shooting.courses.symbols) - 1
        arguments = whole.calls[whole.calls_of(name)[0]].arguments
        return next((k for k, each in enumerate(arguments) if each.columns == [time]), None)

    def system(self, equations: Equations, like: SystemFit | None) -> System:
        system = self._filled(self.written(equations), self._start(like))
        named = frozenset(role for role, each in system.parameters.items() if each.name)
        return replace(system, rates=tied(system.rates, system.free_role, named))

    def states(self, like: SystemFit | None, is_close: bool) -> Array | None:
        start = self._start(like)
        return start.values if start else None

    def _start(self, like: SystemFit | None) -> SystemFit | None:
        """A poor fit's constants may have run off to where nothing brings them back."""
        is_poor = not like or (self._flexible and like.nll > self._flexible.nll + POOR)
        return self._flexible if is_poor else like

    def _filled(self, bodies: list[Formula], like: SystemFit | None) -> System:
        values = None
        if like:
            known = dict(zip(like.system.described, like.system.constants, strict=True))
            values = [known[each] for each in self._template.form.described]
        return self._template.fill(dict(zip(self._arities, bodies, strict=True)), values)

    def pose(
        self, equations: Equations, fit: SystemFit | None, is_sure: bool, deadline: float
    ) -> list[LinearProblem]:
        if fit is None or self._start(fit) is not fit:
            equations, fit = self._first(deadline)
        bases = [self._basis(name, fit) for name in self._arities]
        held = [_frozen(equation.formula) for equation in equations]
        slight = _slight()
        starts = [[next(slight) for _ in basis] for basis in bases]
        bodies = [
            total([own, *map(times, values, basis)])
            for own, values, basis in zip(held, starts, bases, strict=True)
        ]
        system = self._filled(bodies, fit)
        flexible = self._shooting.fit(system, near=fit.values, may_be_stiff=True, deadline=deadline)
        if flexible is None and not self._posed:
            raise InputError(UNSOLVED)
        if flexible is None:
            return self._posed
        self._flexible, self._posed = flexible, []
        for name, own, values, basis in zip(self._arities, held, starts, bases, strict=True):
            X, slots = self._points(name, flexible), list(map(system.constants.index, values))
            self._posed.append(_regression(X, own, basis, flexible, slots))
        return self._posed

    def _first(self, deadline: float) -> tuple[Equations, SystemFit]:
        """With a low polynomial for each function, from many starts. Each starts as a line."""
        if self._explored:
            return self._explored
        slight, equations, lines = _slight(), [], set[float]()
        for prices in self.prices:
            count = len(prices.columns)
            degree = max(k for k in (1, 2, 3) if k == 1 or math.comb(count + k, k) <= FIRST_TERMS)
            terms = tuple(map(Term, monomials(prices.columns, degree)))
            equations.append(TermSum(terms, tuple(next(slight) for _ in terms)))
            lines.update(equations[-1].coefficients[: count + 1])
        system = self._filled([each.formula for each in equations], None)
        given = dict(zip(self._template.form.described, self._template.started, strict=True))
        both = zip(system.described, system.constants, strict=True)
        started = [given.get(each, value not in lines) for each, value in both]
        fit = explore(self._shooting, system, started, deadline)
        if fit and len(fit.values) != len(self._shooting.courses):
            fit = self._shooting.fit(fit.system, near=carried_over(self._shooting, fit))
        if fit is None:
            raise InputError(UNSOLVED)
        moved = dict(zip(system.constants, fit.system.constants, strict=True))
        self._explored = tuple(each.moved(moved) for each in equations), fit
        return self._explored

    def _points(self, name: str, fit: SystemFit) -> Array:
        """A function's arguments along the trajectory, evenly by the distance that they travel."""
        courses = self._shooting.courses
        X = self._template.whole.arguments(
            name, np.column_stack([fit.values, courses.U, courses.t])
        )
        if len(X) <= POINTS:
            return X
        steps = np.linalg.norm(np.diff(X, axis=0) / (np.ptp(X, axis=0) + 1e-300), axis=1)
        travelled = np.cumsum([0, *(steps + steps.mean() + 1e-300)])
        return X[np.unique(np.searchsorted(travelled[:-1], np.linspace(0, travelled[-1], POINTS)))]

    def _basis(self, name: str, fit: SystemFit) -> list[Formula]:
        """Monomials in the arguments, each moved to lie between -1 and 1."""
        X, courses = self._points(name, fit), self._shooting.courses
        most = min(MOST_TERMS, courses.count / VALUES_A_TERM / len(self._arities), len(X) / 2)
        degrees = range(1, HIGHEST_DEGREE + 1)
        degree = max((k for k in degrees if math.comb(X.shape[1] + k, k) <= most), default=1)
        scaled = [
            step("(u - v)/w").compose(
                Formula.variable(k), *map(Formula.number, ((low + high) / 2, (high - low) / 2 or 1))
            )
            for k, (low, high) in enumerate(zip(X.min(axis=0), X.max(axis=0), strict=True))
        ]
        if X.shape[1] == 1 and self._clock(name) is not None:  # a forcing may have many cycles
            waves = (Formula.number(k * math.pi / 2.5) for k in range(1, int(most)))
            return [ONE, *(step("cos(v*(u + 1.25))").compose(*scaled, each) for each in waves)]
        return [
            Term(each).formula.compose(*scaled) for each in monomials(range(len(scaled)), degree)
        ]


def _slight() -> Iterator[float]:
    """Values that are all but zero, and by which constants can be told apart."""
    return (SLIGHT * k for k in itertools.count(1))


def _frozen(formula: Formula) -> Formula:
    return Formula.of(node._replace(role=FIXED) for node in formula)


def _regression(
    X: Array, held: Formula, basis: list[Formula], fit: SystemFit, slots: list[int]
) -> LinearProblem:
    others = [slot for slot in range(len(fit.precision_root)) if slot not in slots]
    root = upper(fit.precision_root[:, [*others, *slots]])[len(others) :, len(others) :]
    lines = evaluate_all(basis, X).T
    values = evaluate(held, X) + lines @ np.array(fit.system.constants)[slots]
    seen = root @ np.linalg.pinv(lines, 1e-8)
    _, strengths, directions = np.linalg.svd(seen)
    weights = np.full(len(X), max(strengths[-1], UNSEEN * strengths[0], 1e-150))
    weights[: len(strengths)] = strengths + 1e-9 * weights[-1]
    matrix = weights[:, None] * directions
    return LinearProblem(X, matrix, matrix @ values, values, np.ones(len(X)), 1.0)

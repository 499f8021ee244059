"""The prior over sums of terms, in nats. What comes twice in a system is paid for once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from eqseek.data.constraints import Rules
from eqseek.dynamics.search.terms import Factor, Powers, Shape, Term, TermSum, within
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.selection.description_length import (
    CONSTANT_COST,
    LEAF_COST,
    exponent_slots,
    structure_cost,
)
from eqseek.selection.form_penalty import POWER_COST, STEEP_POWER

BARE_COST = 1.8  # of a term that is only a number
# Of each kind of factor, or of a root or a quotient. Half of all rate laws are polynomials, and
# among thousands of other terms, one will do a polynomial's work with a constant fewer.
RARE_COST = 1.3
ANGLE_COST = 1.5  # the part of a wave's price that says that the system has angles
MIXED_COST = 3.0  # of a column that is an angle in a term, and also multiplies that term
# Of a term that reads the time. Along one run any rate is some function of time, so a lower price
# would trade the states' own law for a timetable.
TIME_COST = 13.0
REPEAT_COST = 0.7  # of saying that a term or a factor is an earlier one, beside saying which
KIN_COST = 1.5  # of a factor like an earlier one, on other columns
# Of a divisor such as x - K, which has a pole where a concentration or a population may go.
POLE_COST = 3.0


@dataclass
class Known:
    """What the terms so far have said."""

    shapes: set[Shape] = field(default_factory=set)
    skeletons: set[bytes] = field(default_factory=set)
    kinds: set[bytes] = field(default_factory=set)

    @staticmethod
    def of(equations: Iterable[TermSum]) -> Known:
        known = Known()
        for equation in equations:
            for term in equation.terms:
                known.add(term)
        return known

    def add(self, term: Term) -> None:
        self.shapes.add(term.shape)
        if term.factor:
            self.skeletons.add(term.factor.skeleton)
            self.kinds.add(term.factor.kind)


@dataclass(frozen=True, eq=False)
class Prices:
    """For one equation."""

    columns: tuple[int, ...]  # that it may read, but for time
    operators: frozenset[str]
    own: int | None = None  # the state whose rate it is
    time: int | None = None
    rules: Rules = field(default_factory=Rules)
    clock: int | None = None  # one of `columns` that is the time, which a template has put there

    @property
    def width(self) -> int:
        return max(len(self.columns), 1)

    @property
    def is_ruled(self) -> bool:
        return bool(self.rules.units or self.rules.nesting)

    def allows(self, factor: Factor) -> bool:
        return _named(factor.skeleton, self.operators) <= self.operators

    def of_monomial(self, powers: Powers) -> float:
        return _monomial_cost(powers, self.width, self.own, self.time)

    def of_factor(self, factor: Factor, known: Known) -> float:
        cost = RARE_COST + factor.cost + TIME_COST * (self.time in _columns(factor.skeleton))
        if _is_wave(factor.skeleton) and any(map(_is_wave, known.kinds)):
            cost -= RARE_COST + ANGLE_COST
        if factor.skeleton in known.skeletons:
            return min(cost, REPEAT_COST + math.log(len(known.skeletons)))
        if factor.kind in known.kinds and self.time not in _columns(factor.skeleton):
            return min(cost, KIN_COST + len(_columns(factor.skeleton)) * math.log(self.width))
        return cost

    def of_term(self, term: Term, known: Known) -> float:
        """Infinite if the user's operators or units rule it out."""
        cost = self.of_monomial(term.powers)
        if term.factor:
            cost += self.of_factor(term.factor, known) + _values_cost(term.factor)
            cost += MIXED_COST * _is_mixed(term.shape)
        if term.shape in known.shapes:
            cost = min(cost, REPEAT_COST + math.log(len(known.shapes)))
        return cost + self.of_rules(term)

    def of_rules(self, term: Term) -> float:
        if not _is_allowed(term.shape, self.operators):
            return math.inf
        return _rules_cost(self, term.shape) if self.is_ruled else 0.0

    def of_terms(self, terms: Sequence[Term], known: Known) -> float:
        """Of an equation's form, given the other equations'. A factor may recur within it too."""
        if len(terms) > 1 and "+" not in self.operators and "-" not in self.operators:
            return math.inf
        cost, own = 0.0, Known(known.shapes, set(known.skeletons), set(known.kinds))
        for term in terms:
            cost += self.of_term(term, own)
            if term.factor:
                own.skeletons.add(term.factor.skeleton)
                own.kinds.add(term.factor.kind)
        return cost


def strengths_cost(strengths: Iterable[float], level: float) -> float:
    """Of sending constants that are so many standard errors from zero, at a level of one."""
    return sum(CONSTANT_COST + math.log1p(strength / level) for strength in strengths)


@lru_cache(maxsize=4096)
def _monomial_cost(powers: Powers, width: int, own: int | None, time: int | None) -> float:
    if not powers:
        return BARE_COST
    columns = [column for column, _ in powers]
    cost = LEAF_COST + structure_cost(Term(powers).formula, width) - math.lgamma(len(powers) + 1)
    if own in columns:  # most processes go in proportion to what they change
        cost -= math.log(width) / 2
    return cost + RARE_COST * (not Term(powers).is_polynomial) + TIME_COST * (time in columns)


@lru_cache(maxsize=4096)
def _columns(code: bytes) -> list[int]:
    return Formula(code).columns


@lru_cache(maxsize=4096)
def _operators(code: bytes) -> set[str]:
    return Formula(code).operators


@lru_cache(maxsize=4096)
def _is_wave(code: bytes) -> bool:
    return bool(_operators(code) & {"sin", "cos", "tan"})


@lru_cache(maxsize=16384)
def _is_mixed(shape: Shape) -> bool:
    return _is_wave(shape[1]) and any(column in _columns(shape[1]) for column, _ in shape[0])


def _values_cost(factor: Factor) -> float:
    if not factor.constants:
        return 0.0
    steepest = max((abs(factor.constants[k]) for k in _exponents(factor.skeleton)), default=0)
    has_pole = min(factor.constants) < 0 and _is_rational(factor.skeleton)
    return POLE_COST * has_pole + POWER_COST * max(steepest - STEEP_POWER, 0)


@lru_cache(maxsize=4096)
def _exponents(code: bytes) -> list[int]:
    return exponent_slots(Formula(code))


def _is_rational(code: bytes) -> bool:
    return {"/", "+"} <= _operators(code) <= {"/", "+", "*", "**"}


def _written(shape: Shape) -> Formula:
    factor = Factor.of(Formula(shape[1]), 0.0) if shape[1] else None
    return Term(shape[0], factor).written(Formula.constant(1.0))


@lru_cache(maxsize=4096)
def _named(code: bytes, operators: frozenset[str]) -> set[str]:
    """The operators in it, with each call of the user's own functions as one."""
    return functions_of(operators).operators(within(Formula(code), operators))


@lru_cache(maxsize=16384)
def _is_allowed(shape: Shape, operators: frozenset[str]) -> bool:
    used = within(_written((shape[0], b"")), operators).operators
    return used | (_named(shape[1], operators) if shape[1] else set()) <= operators


@lru_cache(maxsize=16384)
def _rules_cost(prices: Prices, shape: Shape) -> float:
    formula = _written(shape)
    return prices.rules.cost(formula) if prices.rules.allows(formula) else math.inf

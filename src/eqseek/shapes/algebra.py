"""Exact algebra for proofs: sums of monomials with rational coefficients, and their derivatives.

A monomial's *atoms* are columns, brackets and functions. Interval arithmetic treats each use of a
column as independent, so it overestimates wherever terms cancel, as in the slope of x/(x + c).
`factored` cancels them exactly. Every rewriting holds wherever the formula is defined.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from eqseek.expression import enclosures as rules
from eqseek.expression import intervals
from eqseek.expression.enclosures import Enclosure
from eqseek.expression.formula import Formula, Node
from eqseek.expression.intervals import Interval
from eqseek.expression.operators import OPERATORS, VARIABLE, Operator
from eqseek.shapes.enclosing import Boxes

Number = int | Fraction
Monomial = tuple[tuple[int, Number], ...]  # atoms by their places, in order, with their exponents

MOST_TERMS, HIGHEST_POWER = 120, 6  # that are multiplied out; more would cost more than it saves
OVERHEAD = 150  # boxes that would take as long as NumPy does to begin an operation
_RELATIONS = {row.enclosure: row.relation for row in OPERATORS if row.relation}


class Atom(NamedTuple):
    rule: Enclosure | None  # None for a column or a bracket
    operands: tuple[Sum, ...]
    column: int = -1


def _exact(value: float | Fraction) -> Number:
    return int(value) if value % 1 == 0 else Fraction(value)


def _merged(first: Monomial, second: Monomial) -> Monomial:
    powers = dict(first)
    for atom, power in second:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(sorted(pair for pair in powers.items() if pair[1]))


class Sum:
    """Immutable. Products of sums stay as brackets, which intervals enclose more tightly."""

    def __init__(self, algebra: Algebra, terms: dict[Monomial, Number]) -> None:
        self.algebra, self.terms = algebra, {m: c for m, c in terms.items() if c}
        self._hash = hash(frozenset(self.terms))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def number(self) -> Number | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def sign(self) -> int:
        """A convention, by which u and -u share an atom."""
        return -1 if self.terms and self.terms[max(self.terms)] < 0 else 1

    def _lift(self, other: Sum | float) -> Sum:
        return other if isinstance(other, Sum) else self.algebra.number(other)

    def __add__(self, other: Sum | float) -> Sum:
        terms = dict(self.terms)
        for monomial, coefficient in self._lift(other).terms.items():
            terms[monomial] = terms.get(monomial, 0) + coefficient
        return Sum(self.algebra, terms)

    def __neg__(self) -> Sum:
        return Sum(self.algebra, {m: -c for m, c in self.terms.items()})

    def __sub__(self, other: Sum | float) -> Sum:
        return self + -other

    def __rsub__(self, other: float) -> Sum:
        return -self + other

    def __mul__(self, other: Sum | float) -> Sum:
        other = self._lift(other)
        if self.number is None and other.number is None:
            return self._bracketed().times(other._bracketed())
        return self.times(other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Sum | float) -> Sum:
        return self * self._lift(other) ** -1

    def __rtruediv__(self, other: float) -> Sum:
        return self**-1 * other

    def __pow__(self, exponent: float | Fraction) -> Sum:
        power = _exact(exponent)
        if power in (0, 1):
            return self if power else self.algebra.number(1)
        if self and isinstance(power, int) and abs(power) <= MOST_TERMS:
            ((monomial, coefficient),) = self._bracketed().terms.items()
            raised = tuple((atom, own * power) for atom, own in monomial)
            return Sum(self.algebra, {raised: _exact(Fraction(coefficient) ** power)})
        match list(self.terms.items()):
            case [(((atom, 1),), 1)]:
                base = self.algebra.atom(self.algebra.atoms[atom], power)
            case _:
                base = self.algebra.atom(Atom(None, (self,)), power)
        self.algebra.edges |= {self} if power % 1 else set()
        return base

    def times(self, other: Sum) -> Sum:
        """Multiplied out."""
        terms: dict[Monomial, Number] = {}
        for first, a in self.terms.items():
            for second, b in other.terms.items():
                monomial = _merged(first, second) if first and second else first or second
                terms[monomial] = terms.get(monomial, 0) + a * b
        return Sum(self.algebra, terms)

    def _bracketed(self) -> Sum:
        if len(self.terms) < 2:
            return self
        return self.algebra.atom(Atom(None, (self * self.sign,))) * self.sign

    def then(self, rule: Enclosure, *others: Sum) -> Sum:
        """A function of this and any further operands."""
        return self.algebra.atom(Atom(rule, (self, *others)))


class Algebra:
    """The atoms that some sums share."""

    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.edges: set[Sum] = set()  # at whose zeros a domain ends, and so a cusp may be
        self.work = 0  # that enclosing has taken: operations, times boxes
        self._places: dict[Atom, int] = {}
        self._slopes: dict[tuple[int, int], Sum] = {}

    def number(self, value: float) -> Sum:
        return Sum(self, {(): _exact(value)})

    def atom(self, atom: Atom, power: Number = 1) -> Sum:
        if (place := self._places.setdefault(atom, len(self.atoms))) == len(self.atoms):
            self.atoms.append(atom)
        return Sum(self, {((place, power),): 1})

    def read(self, formula: Formula) -> Sum:
        def leaf(node: Node) -> Sum:
            is_column = node.op == VARIABLE
            return self.atom(Atom(None, (), node.link)) if is_column else self.number(node.value)

        return formula.fold(leaf, self._apply)

    def _apply(self, row: Operator, first: Sum, *rest: Sum) -> Sum:
        rule = row.enclosure
        if rule is rules.SQRT:
            return first**0.5
        if rule is rules.POWER and (exponent := rest[0].number) is not None:
            return first**exponent
        if not (rule.slopes or row.relation):
            arithmetic: Any = row.fold
            return arithmetic(first, *rest)  # type: ignore[no-any-return]
        if rule.edge:
            self.edges.add(rule.edge(first))
        if row.parity:
            return (first * first.sign).then(rule) * (first.sign if row.parity < 0 else 1)
        if rule in (rules.MIN, rules.MAX) and (first - rest[0]).sign < 0:
            return rest[0].then(rule, first)
        return first.then(rule, *rest)

    def slope(self, whole: Sum, column: int) -> Sum:
        """The derivative by a column."""
        total = self.number(0)
        for monomial, coefficient in whole.terms.items():
            for atom, power in monomial:
                if (atom, column) not in self._slopes:
                    self._slopes[atom, column] = self._atom_slope(self.atoms[atom], column)
                if inner := self._slopes[atom, column]:
                    rest = Sum(self, {_merged(monomial, ((atom, -1),)): coefficient * power})
                    total += rest * inner
        return total

    def _atom_slope(self, atom: Atom, column: int) -> Sum:
        rule, operands = atom.rule, atom.operands
        inner = [self.slope(each, column) for each in operands]
        if rule is None:
            return inner[0] if inner else self.number(atom.column == column)
        if not any(inner):
            return inner[0]
        if relation := _RELATIONS.get(rule):
            a, b, f, g = operands
            rise = (g - f if "<" in relation else f - g) * (inner[0] - inner[1])
            smooth = inner[2] if inner[2] == inner[3] else a.then(rule, b, *inner[2:])
            return smooth + rise * (a - b).then(rules.delta(relation))
        assert rule.slopes
        outer = rule.slopes(*operands, self.atom(atom))
        pairs = zip(outer if len(inner) > 1 else [outer], inner, strict=True)
        return sum((a * b for a, b in pairs), self.number(0))

    def factored(self, whole: Sum) -> Sum:
        """The common factor of its terms, times the rest multiplied out."""
        common = self.number(1)
        for _ in range(HIGHEST_POWER):  # brackets within brackets
            factor = _common_factor(whole)
            rest = whole.times(Sum(self, {tuple((atom, -p) for atom, p in factor): 1}))
            common = common.times(Sum(self, {factor: 1}))
            whole = sum(self._expanded(rest), self.number(0))
            if len(whole.terms) > MOST_TERMS or whole == rest:
                return common * rest
        return common * whole

    def _expanded(self, whole: Sum) -> Iterator[Sum]:
        for monomial, coefficient in whole.terms.items():
            term = Sum(self, {(): coefficient})
            for place, power in monomial:
                rule, operands, _ = self.atoms[place]
                is_bracket = operands and not rule and power in range(HIGHEST_POWER + 1)
                if is_bracket and len(term.terms) * len(operands[0].terms) ** power <= MOST_TERMS:
                    term = reduce(Sum.times, operands * int(power), term)
                else:
                    term = term.times(Sum(self, {((place, power),): 1}))
            yield term


def _common_factor(whole: Sum) -> Monomial:
    """The least power of each atom, which clears the denominators too."""
    powers = [dict(monomial) for monomial in whole.terms]
    least = ((a, min(each.get(a, 0) for each in powers)) for a in sorted(set().union(*powers)))
    return tuple(pair for pair in least if pair[1])


class Bounds:
    """Encloses sums over one set of boxes, and works out each power of an atom once."""

    def __init__(self, algebra: Algebra, boxes: Boxes) -> None:
        self._algebra, self._boxes = algebra, boxes
        self._powers: dict[tuple[int, Number], Interval] = {}

    def __call__(self, whole: Sum) -> Interval:
        return np.broadcast_to(self._sum(whole), (2, self._boxes.shape[2]))

    def _sum(self, whole: Sum) -> Interval:
        terms = [self._term(*each) for each in whole.terms.items()]
        return reduce(intervals.add, terms) if terms else intervals.point(0)

    def _term(self, monomial: Monomial, coefficient: Number) -> Interval:
        """A quotient is divided, and not multiplied by a reciprocal, so that x/x is exact."""
        self._algebra.work += (1 + len(monomial)) * (self._boxes.shape[2] + OVERHEAD)
        above = [self._power(atom, power) for atom, power in monomial if power > 0]
        below = [self._power(atom, -power) for atom, power in monomial if power < 0]
        if above and coefficient == -1:
            above[0] = intervals.negate(above[0])
        elif not above or coefficient != 1:
            above.append(_enclosed(coefficient))
        return reduce(intervals.divide, below, reduce(intervals.multiply, above))

    def _power(self, place: int, power: Number) -> Interval:
        if (place, power) not in self._powers:
            rule, operands, column = self._algebra.atoms[place]
            if power != 1:
                found = intervals.raise_to(self._power(place, 1), float(power))
            else:
                inputs = [self._sum(each) for each in operands] or [self._boxes[column]]
                found = rule.bounds(*inputs) if rule else inputs[0]
            self._powers[place, power] = found
        return self._powers[place, power]


def _enclosed(number: Number) -> Interval:
    try:
        value = float(number)
    except OverflowError:
        value = math.inf if number > 0 else -math.inf
    ends = intervals.point(value)
    return ends if value == number else intervals.around(ends, False)

"""A rate as a sum of terms, each a coefficient times a monomial times one other factor.

Constants are tied by value: two that are exactly equal are one constant, within an equation or
across a system. So a term or a factor that is copied stays tied to its original.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from eqseek.expression.assembly import chain, product
from eqseek.expression.formula import FIXED, FREE, Formula
from eqseek.expression.operators import CONSTANT, Operator
from eqseek.expression.ties import untied

Powers = tuple[tuple[int, float], ...]  # columns in order, each with its exponent
Shape = tuple[Powers, bytes]  # a term without its constants' values

ONE = Formula.number(1.0)


class Factor(NamedTuple):
    """The part of a term that is no monomial, such as 1/(K + x) or sin(x)*cos(y)."""

    skeleton: bytes  # the code of its formula, with the constants blanked
    kind: bytes  # the same, whichever columns it reads
    constants: tuple[float, ...]
    cost: float  # nats for its form

    @staticmethod
    def of(formula: Formula, cost: float) -> Factor:
        formula = untied(formula)
        skeleton = formula.skeleton
        return Factor(skeleton.code, kind_of(skeleton), tuple(formula.constants), cost)

    @property
    def form(self) -> Formula:
        return _form(self.skeleton)

    @property
    def formula(self) -> Formula:
        return self.form.with_constants(self.constants) if self.constants else self.form

    def moved(self, values: Mapping[float, float]) -> Factor:
        """With a new value for each old one."""
        new = tuple([values.get(value, value) for value in self.constants])
        return Factor(self.skeleton, self.kind, new, self.cost)


class Term(NamedTuple):
    powers: Powers = ()
    factor: Factor | None = None

    @property
    def shape(self) -> Shape:
        return self.powers, self.factor.skeleton if self.factor else b""

    @property
    def is_polynomial(self) -> bool:
        return not self.factor and all(power > 0 and not power % 1 for _, power in self.powers)

    @property
    def constants(self) -> tuple[float, ...]:
        return self.factor.constants if self.factor else ()

    @property
    def formula(self) -> Formula:
        """Without its coefficient."""
        form = form_of(self.shape)
        return form.with_constants(self.constants) if self.constants else form

    def moved(self, values: Mapping[float, float]) -> Term:
        factor = self.factor
        return Term(self.powers, factor.moved(values)) if factor and factor.constants else self

    def written(self, coefficient: Formula) -> Formula:
        """As a person would write it, with one fraction bar."""
        above = [] if coefficient == ONE else [coefficient]
        above += [_power(column, power) for column, power in self.powers if power > 0]
        below = [_power(column, -power) for column, power in self.powers if power < 0]
        for part, is_divisor in _parts(self.factor.formula) if self.factor else ():
            (below if is_divisor else above).append(part)
        top = product(above or [ONE])
        return Formula.apply("/", top, product(below)) if below else top


class TermSum(NamedTuple):
    """A coefficient of exactly 1 or -1 is fixed. A term may come twice, as in (a + b)*x."""

    terms: tuple[Term, ...] = ()
    coefficients: tuple[float, ...] = ()

    @property
    def pairs(self) -> list[tuple[Term, float]]:
        return list(zip(self.terms, self.coefficients, strict=True))

    @staticmethod
    def of(pairs: Iterable[tuple[Term, float]]) -> TermSum:
        return TermSum(*zip(*pairs, strict=True))

    @property
    def form(self) -> tuple[Shape, ...]:
        return tuple(sorted(term.shape for term in self.terms))

    @property
    def merged(self) -> TermSum:
        """With each term once."""
        sums: dict[Term, float] = {}
        for term, coefficient in self.pairs:
            sums[term] = sums.get(term, 0.0) + coefficient
        return TermSum.of(sums.items())

    def moved(self, values: Mapping[float, float]) -> TermSum:
        """With a new value for each old one. A coefficient goes by its size, and keeps its sign."""
        return TermSum.of(
            (
                term.moved(values),
                c if abs(c) == 1 else math.copysign(1, c) * values.get(abs(c), abs(c)),
            )
            for term, c in self.pairs
        )

    @property
    def formula(self) -> Formula:
        """Gains come before losses, and low powers before high. Nothing in it is tied."""
        shares: dict[Term, list[float]] = {}
        for term, coefficient in self.pairs:
            shares.setdefault(term, []).append(coefficient)
        whole = None
        for term, own in sorted(shares.items(), key=_reading_order):
            is_loss = sum(own) < 0
            part = term.written(_coefficient([-c if is_loss else c for c in own]))
            if whole:
                whole = Formula.apply("-" if is_loss else "+", whole, part)
            else:
                whole = _negated(part) if is_loss else part
        return whole or Formula.number(0.0)


def tied(
    formulas: Sequence[Formula], first_role: int = FREE + 1, kept: frozenset[int] = frozenset()
) -> tuple[Formula, ...]:
    """With one role for each value that several constants have. Some roles may be `kept`."""
    kept |= {FIXED}
    values = [node.value for each in formulas for node in each if node.role not in kept]
    repeated = [value for value in dict.fromkeys(values) if values.count(value) > 1]
    roles = {value: role for role, value in enumerate(repeated, first_role)}
    return tuple(
        Formula.of(
            node if node.role in kept else node._replace(role=roles.get(node.value, node.role))
            for node in each
        )
        if roles
        else each
        for each in formulas
    )


def tidied(equations: Sequence[TermSum]) -> tuple[TermSum, ...]:
    """With a term twice only where both its coefficients are other equations' too."""
    found = []
    for equation in equations:
        lent = {abs(c) for other in equations if other is not equation for c in other.coefficients}
        shares = [abs(c) for term, c in equation.pairs if equation.terms.count(term) > 1]
        found.append(equation if lent.issuperset(shares) else equation.merged)
    return tuple(found)


def within(formula: Formula, operators: frozenset[str]) -> Formula:
    """With whole powers, sums and differences written another way, if they are not allowed."""

    def branch(row: Operator, *parts: Formula) -> Formula:
        last = next(iter(parts[-1]))
        if row.name in ("+", "-") and row.name not in operators:
            other = "-" if row.name == "+" else "+"
            return Formula.apply(other, parts[0], Formula.apply("neg", parts[1]))
        is_whole = last.role == FIXED and last.value in range(1, 9) and len(parts[-1]) == 1
        if row.name == "**" and "**" not in operators and is_whole and not parts[0].constants:
            return product([parts[0]] * int(last.value))
        return Formula.apply(row.name, *parts)

    is_free = {"+", "-", "**"} <= operators
    return formula if is_free else formula.fold(lambda node: Formula.of([node]), branch)


def kind_of(skeleton: Formula) -> bytes:
    return skeleton.with_columns(dict.fromkeys(skeleton.columns, 0)).code


def times(first: Powers, second: Powers, exponent: float = 1) -> Powers:
    """The first monomial, times a power of the second."""
    sums = dict(first)
    for column, power in second:
        sums[column] = sums.get(column, 0) + exponent * power
    return tuple(sorted((column, power) for column, power in sums.items() if power))


def _power(column: int, power: float) -> Formula:
    base = Formula.variable(column)
    if power == 0.5:
        return Formula.apply("sqrt", base)
    return base if power == 1 else Formula.apply("**", base, Formula.number(power))


_form = lru_cache(maxsize=4096)(Formula)  # which remembers its own slots


@lru_cache(maxsize=16384)
def form_of(shape: Shape) -> Formula:
    powers, skeleton = shape
    if not skeleton:
        return Term(powers).written(ONE)
    return product([form_of((powers, b"")), _form(skeleton)]) if powers else _form(skeleton)


def _parts(formula: Formula, is_divisor: bool = False) -> list[tuple[Formula, bool]]:
    """The factors of a product or quotient."""
    name, operands = formula.split()
    if name in ("*", "/"):
        return _parts(operands[0], is_divisor) + _parts(operands[1], is_divisor != (name == "/"))
    return [] if formula == ONE else [(formula, is_divisor)]


def _reading_order(item: tuple[Term, list[float]]) -> tuple[object, ...]:
    term, coefficients = item
    return sum(coefficients) < 0, bool(term.factor), sum(p for _, p in term.powers), term.shape


def _coefficient(shares: list[float]) -> Formula:
    """Their sum, which is positive."""
    whole = None
    for share in sorted(set(shares), reverse=True):
        size, count = abs(share), shares.count(share)
        part = Formula.number(float(count)) if size == 1 else Formula.constant(size)
        if count > 1 and size != 1:
            part = chain("*", [Formula.number(float(count)), part])
        whole = Formula.apply("-" if share < 0 else "+", whole, part) if whole else part
    return whole or ONE


def _negated(formula: Formula) -> Formula:
    """With the minus on its first factor."""
    name, operands = formula.split()
    if name in ("*", "/"):
        return Formula.apply(name, _negated(operands[0]), operands[1])
    if not name and (leaf := next(iter(formula))).op == CONSTANT and leaf.role == FIXED:
        return Formula.number(-leaf.value)
    return Formula.apply("neg", formula)

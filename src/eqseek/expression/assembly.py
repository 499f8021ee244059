"""Puts formulas together from smaller ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce

from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse


@cache
def step(text: str) -> Formula:
    """A formula over the operands `u`, `v` and `w`."""
    return parse(text, ["u", "v", "w"])


def variables(count: int) -> list[Formula]:
    return list(map(Formula.variable, range(count)))


def chain(name: str, parts: Iterable[Formula]) -> Formula:
    """Joined by one binary operator, from the left."""
    return reduce(partial(Formula.apply, name), parts)


def total(terms: Iterable[Formula]) -> Formula:
    return chain("+", terms)


def product(factors: Iterable[Formula]) -> Formula:
    return chain("*", factors)


def times(coefficient: float, *factors: Formula) -> Formula:
    """A product with a coefficient to fit."""
    return product([Formula.constant(coefficient), *factors])


def powers(bases: Sequence[Formula], exponents: Iterable[float]) -> list[Formula]:
    """The factors of a monomial in these bases."""
    return [
        base if exponent == 1 else Formula.apply("**", base, Formula.number(exponent))
        for base, exponent in zip(bases, exponents, strict=True)
        if exponent
    ]


def monomial(bases: Sequence[Formula], exponents: Iterable[float]) -> Formula:
    return product(powers(bases, exponents) or [Formula.number(1)])


@dataclass(frozen=True)
class Lift:
    """Makes a formula for a reduced problem into one for the table."""

    outer: Formula  # over the table's columns, and one more that stands for the reduced target
    width: int  # of the table
    inputs: tuple[Formula, ...]  # the reduced problem's columns

    @staticmethod
    def scaling(scale: Formula, width: int, inputs: Iterable[Formula]) -> Lift:
        """For a target that was divided by `scale`."""
        return Lift(product([scale, Formula.variable(width)]), width, tuple(inputs))

    def within(self, context: Formula) -> Lift:
        """For a target that stands in the last column of `context`."""
        return Lift(context.compose(*variables(self.width), self.outer), self.width, self.inputs)

    def __call__(self, formula: Formula) -> Formula:
        return self.outer.compose(*variables(self.width), formula.compose(*self.inputs))

"""Factors gathered under one exponent or function: (x/y)**2, sqrt(x*y), abs(x*y), exp(x + y)."""

from __future__ import annotations

from fractions import Fraction

from eqseek.expression.canonical.code import is_numeral
from eqseek.expression.canonical.functions import exponents
from eqseek.expression.canonical.products import product, raised, without
from eqseek.expression.canonical.terms import (
    EVEN,
    GROUP,
    NUMBER,
    ODD,
    PLUS,
    Factor,
    Number,
    Term,
    by_order,
    compound,
    ratio,
    unsigned,
)

_HALF = Fraction(1, 2)


def gathered(term: Term) -> tuple[Number, list[Factor]]:
    """The coefficient and factors to write. They are no longer in normal form."""
    coefficient, factors = term.coefficient, list(term.factors)
    special = [
        f for f in factors if f.base.kind == "exp" or not (f.is_whole and f.power in (1, -1))
    ]
    if not special:
        return coefficient, factors
    if exponentials := [factor for factor in special if factor.base.kind == "exp"]:
        special, factors = without(special, *exponentials), without(factors, *exponentials)
        base = exponentials[0].base
        if len(exponentials) > 1 or exponentials[0].power != 1 or exponentials[0].free:
            base = compound("exp", sorted(exponents(exponentials), key=by_order))
        factors.append(Factor(base))
    roots = _under_one_root(special)
    if roots:
        special, factors = without(special, *roots), without(factors, *roots)
        coefficient, root = _root(coefficient, roots)
        factors.append(root)
    if len(special) > 1:
        for members in _alike(special):
            factors = [*without(factors, *members), _group(members)]
    return coefficient, sorted(factors, key=lambda factor: factor.base.order)


def _can_share_a_root(factors: list[Factor]) -> list[Factor]:
    """Two negative bases have a product with a root, so only one may be of unknown sign."""
    unknown = [f for f in factors if f.parity != EVEN and not f.base.nonnegative]
    return without(factors, *unknown) if len(unknown) > 1 else factors


def _is_radical(factor: Factor) -> bool:
    return factor.base.kind == NUMBER and bool(factor.base.operands)


def _under_one_root(factors: list[Factor]) -> list[Factor]:
    halves = [f for f in factors if type(f.power) is Fraction and f.power.denominator == 2]
    halves = _can_share_a_root([factor for factor in halves if factor.parity != ODD])
    if sum(abs(factor.power) == _HALF for factor in halves) > 1:
        return halves
    return [factor for factor in halves if _is_radical(factor)]


def _root(coefficient: Number, members: list[Factor]) -> tuple[Number, Factor]:
    """One square root. With a number under it already, the coefficient goes there too."""
    inner = raised(Term(1, members), 2)
    if type(coefficient) is not float and any(map(_is_radical, members)):
        whole = product(inner.coefficient * coefficient**2, inner.factors)
        if is_numeral(whole.coefficient) or is_numeral(ratio(1, whole.coefficient)):
            inner, coefficient = whole, 1 if coefficient > 0 else -1
    small = unsigned(inner.coefficient) <= 1 and type(ratio(1, inner.coefficient)) is int
    if small and not inner.has_numerator:
        return coefficient, Factor(compound(GROUP, [raised(inner, -1)]), -_HALF, PLUS)
    return coefficient, Factor(compound(GROUP, [inner]), _HALF, PLUS)


def _alike(factors: list[Factor]) -> list[list[Factor]]:
    """The sets of factors that are written with the same exponent and the same function."""
    sets: dict[tuple[str, int], list[Factor]] = {}
    for factor in factors:
        if type(factor.power) is not float:
            form = PLUS if factor.is_whole else min(factor.parity, PLUS)
            if form != ODD or factor.is_sign:
                sets.setdefault((str(abs(factor.power)), form), []).append(factor)
    found = [
        members if type(members[0].power) is int else _can_share_a_root(members)
        for members in sets.values()
    ]
    return [members for members in found if len(members) > 1]


def _group(members: list[Factor]) -> Factor:
    power = max(factor.power for factor in members)
    inner = [
        Factor(f.base, 1 if f.power == power else -1, f.parity if f.parity > ODD else ODD)
        for f in members
    ]
    return Factor(compound(GROUP, [product(1, inner)]), power, min(members[0].parity, PLUS))

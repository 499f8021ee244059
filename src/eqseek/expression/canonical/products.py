"""Products and powers of terms, in which fitted coefficients absorb what they can."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from eqseek.expression.canonical.terms import (
    EVEN,
    GROUP,
    MAX_BITS,
    MINUS,
    NUMBER,
    ODD,
    ONE,
    PLUS,
    Factor,
    Number,
    Term,
    bracket,
    factor_value,
    number_base,
    ratio,
    tidy,
    unsigned,
)
from eqseek.expression.formula import Formula

# No absorption takes a constant further from 1 than this, in natural logarithms: about 1e60.
# Physics needs less, and a larger scale hides a factor that would overflow on its own.
MAX_LOG_SCALE = 138.0
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13)  # taken out of square roots; larger squares are rare


def multiply(left: Term, right: Term) -> Term:
    coefficient = left.coefficient * right.coefficient
    if not coefficient and left.coefficient and right.coefficient:
        raise OverflowError
    if not (left.factors and right.factors):
        return product(coefficient, left.factors or right.factors)
    factors = {factor.base.key: factor for factor in left.factors}
    for factor in right.factors:
        other = factors.pop(factor.base.key, None)
        if other is not None:
            parities = (factor.parity, other.parity)
            if MINUS in parities and ODD in parities:
                coefficient = -coefficient
            parity = max(parities) if max(parities) > ODD else factor.parity ^ other.parity
            power = tidy(factor.power + other.power)
            if type(power) is int and power == 0 and factor.power and parity != ODD:
                continue
            factor = Factor(factor.base, power, parity)
        factors[factor.base.key] = factor
    return product(coefficient, sorted(factors.values(), key=lambda factor: factor.base.order))


def multiply_all(terms: Iterable[Term], start: Term = ONE) -> Term:
    for term in terms:
        start = multiply(start, term)
    return start


def product(coefficient: Number, factors: Sequence[Factor]) -> Term:
    """The term with these ordered factors, less whatever belongs in its coefficient."""
    if type(coefficient) is not float:
        coefficient = tidy(coefficient)
    elif not math.isfinite(coefficient):
        raise OverflowError
    for factor in factors:
        base = factor.base
        plain = base.value is None and base.gauge < 0 and base.kind != GROUP
        if plain and factor.parity != MINUS:
            continue
        fitted = _absorbed(coefficient, factor) if type(coefficient) is float else None
        if (replacement := fitted or _reduced(factor)) is not None:
            return multiply(Term(coefficient, without(factors, factor)), replacement)
    return Term(coefficient, factors)


def without(factors: Sequence[Factor], *unwanted: Factor) -> list[Factor]:
    return [factor for factor in factors if factor not in unwanted]


def _reduced(factor: Factor) -> Term | None:
    """A factor's normal form, if merging powers has left it in another."""
    base, power = factor.base, factor.power
    if factor.parity == MINUS and type(power) is int:
        return Term(-1 if power % 2 else 1, (Factor(base, power, power % 2),))
    if base.kind == GROUP and factor.is_whole and abs(base.operands[0][0].coefficient) == 1:
        return raised(base.operands[0][0], power)
    if base.kind == NUMBER and base.operands and type(power) is not float:
        whole = math.floor(power)
        if power == whole or (whole and power - whole == 0.5):
            root = [Factor(base, power - whole)] * (power != whole)
            return Term(_whole_power(base.operands[0][0].coefficient, whole), root)
    return None


def _absorbed(coefficient: float, factor: Factor) -> Term | None:
    """A factor as a scale, which a fitted coefficient makes redundant, times the rest."""
    base, power = factor.base, factor.power
    if base.value is not None:
        value = factor_value(factor)
        return Term(value) if value and is_well_scaled(value, 1, coefficient) else None
    if base.gauge >= 0:
        terms = [multiply(Term(1.0), term) for term in base.operands[0]]
        scale = terms[base.gauge].coefficient
        if not is_well_scaled(scale, power, coefficient):
            return None
        terms = [term.with_coefficient(term.coefficient / scale) for term in terms]
        terms[base.gauge] = terms[base.gauge].with_coefficient(1)
        sign, parity = flipped(factor.parity) if scale < 0 else (1, factor.parity)
        scaled = bracket(terms)
        scaled.gauge = -1
        return Term(sign * math.pow(unsigned(scale), power), (Factor(scaled, power, parity),))
    if base.kind == GROUP and type(power) is float and factor.parity == PLUS:
        inner = base.operands[0][0]
        if abs(inner.coefficient) != 1 or any(part.base.value for part in inner.factors):
            inner = multiply(Term(1.0), inner)
            if is_well_scaled(inner.coefficient, power, coefficient):
                unit = inner.with_coefficient(1 if inner.coefficient > 0 else -1)
                return multiply(Term(unsigned(inner.coefficient) ** power), raised(unit, power))
    return None


def flipped(parity: int) -> tuple[int, int]:
    """The sign to multiply by, and the new parity, when a factor's base is negated."""
    return -1 if parity == ODD else 1, {PLUS: MINUS, MINUS: PLUS}.get(parity, parity)


def is_well_scaled(scale: Number, power: Number, coefficient: Number = 1) -> bool:
    """Whether coefficient * scale**power is a constant that a fit can work with."""
    if not (scale and coefficient):
        return False
    before, size = math.log(unsigned(coefficient)), math.log(unsigned(scale))
    change = float(power) * size
    limit = max(MAX_LOG_SCALE, abs(before), abs(size))
    return abs(before + change) <= limit and abs(change) <= 2 * limit


def raised(term: Term, power: Number) -> Term:
    """term**power. Unless the power is fixed and whole, the term is taken not to be negative."""
    coefficient = term.coefficient
    if not coefficient and not term.is_fitted and power > 0:
        return Term(0)
    if not term.factors and (type(power) is float or term.is_fitted):
        value = math.pow(coefficient, power)
        if coefficient and not value:
            raise OverflowError
        return Term(value)
    if abs(coefficient) != 1 and term.factors and not is_well_scaled(coefficient, power):
        return _grouped(term, power)
    if type(power) is not int:
        return _root(term, power)
    if power == 0:
        return ONE
    factors = [
        Factor(f.base, tidy(f.power * power), f.parity & power if f.parity == ODD else f.parity)
        for f in term.factors
    ]
    return product(_whole_power(coefficient, power), factors)


def _whole_power(number: Number, power: int) -> Number:
    if type(number) is float:
        return number**power
    if abs(power) * math.log2(max(map(abs, number.as_integer_ratio()))) > MAX_BITS:
        raise OverflowError
    return number**power if power >= 0 else ratio(1, number**-power)


def _root(term: Term, power: Number) -> Term:
    size, sign = unsigned(term.coefficient), 1 if term.coefficient > 0 else -1
    # Where a factor is 0 the rest may be negative, so not every one can leave the root.
    all_leave = term.is_unsigned or (type(power) is not float and power < 0)
    out = [f for f in term.factors if f.parity != ODD and (all_leave or f.is_nonzero)]
    rest = without(term.factors, *out)
    if sign < 0 and not rest:
        if not out:
            raise ValueError
        out, rest = [], out
    if type(power) is float:
        # Each part would take a copy of the exponent, which would untie it.
        copies = sum(type(factor.power) is not float for factor in out) + bool(rest)
        if not term.is_fitted and size != 1:
            return _grouped(term, power)
        if copies > 1:
            out, rest = [], list(term.factors)
    if len(rest) == 1 and rest[0].parity == ODD:
        inside = _powers([Factor(rest[0].base, rest[0].power, EVEN)], power, sign)
    else:
        inside = _grouped(Term(sign, rest), power) if rest else ONE
    scale = Term(math.pow(size, power)) if type(size) is float else _radical(size, power)
    return multiply_all([_powers(out, power), scale], inside)


def _powers(factors: Sequence[Factor], power: Number, sign: int = 0) -> Term:
    """Each factor to the power. `sign` is one that the bases must have."""
    parity = {1: PLUS, -1: MINUS}.get(sign)
    return product(
        1,
        [
            Factor(f.base, 0 if f.is_sign else tidy(f.power * power), parity or f.parity)
            for f in factors
        ],
    )


def _grouped(term: Term, power: Number) -> Term:
    return Term(1, (Factor(bracket([term], GROUP), power, PLUS),))


def _radical(number: Number, power: Number) -> Term:
    """A fixed positive number to a fractional power, exactly."""
    if number == 1:
        return ONE
    assert isinstance(power, Fraction) and not isinstance(number, float)
    degree = power.denominator
    above, below = (round(part ** (1 / degree)) for part in number.as_integer_ratio())
    if degree <= 64 and ratio(above**degree, below**degree) == number:
        return Term(_whole_power(ratio(above, below), power.numerator))
    parts: list[tuple[Number, int]] = [(number, 1)]
    if degree == 2:
        parts = [*_factorise(number.numerator, 1), *_factorise(number.denominator, -1)]
    factors = [
        Factor(number_base(Formula.number(float(part)), part), tidy(power * count))
        for part, count in parts
    ]
    return product(1, sorted(factors, key=lambda factor: factor.base.order))


def _factorise(number: int, direction: int) -> list[tuple[Number, int]]:
    counts: dict[int, int] = {}
    for prime in _SMALL_PRIMES:
        while number % prime == 0:
            number //= prime
            counts[prime] = counts.get(prime, 0) + direction
    return [*counts.items(), *[(number, direction)] * (number > 1)]


def magnitude(term: Term) -> Term:
    factors = [Factor(f.base, f.power, EVEN) if f.parity == ODD else f for f in term.factors]
    return Term(unsigned(term.coefficient), factors)


def signum(term: Term) -> Term:
    factors = [
        Factor(factor.base, 0, ODD if factor.parity == ODD else EVEN)
        for factor in term.factors
        if factor.parity == ODD or not factor.is_nonzero
    ]
    return product((term.coefficient > 0) - (term.coefficient < 0), factors)

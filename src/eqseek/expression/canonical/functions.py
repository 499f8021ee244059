"""Functions of sums, in normal form."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

from eqseek.expression.canonical.products import (
    is_well_scaled,
    magnitude,
    multiply,
    multiply_all,
    product,
    raised,
    signum,
    without,
)
from eqseek.expression.canonical.sums import add, factored
from eqseek.expression.canonical.terms import (
    EVEN,
    ONE,
    Factor,
    Number,
    Sum,
    Term,
    alone,
    compound,
    is_nonnegative,
    know_value,
    negate,
    number_base,
    ratio,
    tidy,
    unsigned,
    value_of,
)
from eqseek.expression.formula import Formula
from eqseek.expression.operators import BY_NAME

PI = alone(number_base(Formula.number(math.pi), math.pi))
LOGARITHMS = ("log", "log10")

# exp(u + k) keeps a larger k with u, so that it still cancels there.
_MAX_OFFSET = 50
_INVERSES = {"sin": "asin", "cos": "acos", "tan": "atan"}
_NEVER_NEGATIVE = ("exp", "cosh", "acos", "erfc", "sigmoid")
_KEEP_SIGN = ("asin", "atan", "sinh", "tanh", "erf", "lambertw")


def apply_function(name: str, terms: Sum, operators: frozenset[str]) -> Sum:
    """Any function of one argument, except the square root, which is a power."""
    if name == "abs":
        return [magnitude(factored(terms))]
    if name == "sign":
        return [signum(factored(terms))]
    if name == "exp":
        return [exponential(terms, operators)]
    if name in LOGARITHMS:
        return logarithm(name, terms)
    sign = 1
    if name in _INVERSES:
        if inner := sole_call(terms, _INVERSES[name]):
            return inner[0]
        sign, name, terms = _without_turns(name, terms, operators)
    if terms and terms[0].coefficient < 0 and BY_NAME[name].parity:
        sign, terms = sign * BY_NAME[name].parity, negate(terms)
    return [call(name, terms) if sign > 0 else -call(name, terms)]


def call(name: str, *operands: Sum) -> Term:
    """A call that no identity simplifies. Of fixed numbers, it stays symbolic unless whole."""
    base = compound(name, *operands)
    base.nonnegative = name in _NEVER_NEGATIVE or (
        name in (*_KEEP_SIGN, "**") and is_nonnegative(operands[0])
    )
    base.nonzero = name in ("exp", "cosh")
    values = [] if base.varies else [value_of(terms) for terms in operands]
    if values and None not in values:
        value = float(BY_NAME[name].fold(*values))
        if not (math.isfinite(value) and (value or name not in ("exp", "**"))):
            raise OverflowError
        if base.free:
            return Term(value)
        if value in (-1, 0, 1) or (value.is_integer() and name == "log10"):
            return Term(int(value))
        know_value(base, value)
    return alone(base)


def sole_call(terms: Sum, name: str) -> tuple[Sum, ...]:
    """The arguments, if the sum is just one call of that function."""
    if len(terms) == 1 and is_one(terms[0].coefficient) and len(terms[0].factors) == 1:
        factor = terms[0].factors[0]
        if factor.base.kind == name and factor.power == 1 and factor.is_whole:
            return factor.base.operands
    return ()


def is_one(number: Number) -> bool:
    return type(number) is int and number == 1


def extremum(name: str, left: Sum, right: Sum) -> Sum:
    bases = [compound(name, terms) for terms in (left, right)]
    bases.sort(key=lambda base: (not base.varies, base.order))  # as in max(x - c, 0)
    values = value_of(left), value_of(right)
    if bases[0].key == bases[1].key:
        return left
    if None not in values and not (bases[0].free or bases[1].free):
        return left if BY_NAME[name].fold(*values) == values[0] else right
    return [call(name, *(base.operands[0] for base in bases))]


def _without_turns(name: str, terms: Sum, operators: frozenset[str]) -> tuple[int, str, Sum]:
    """Take fixed quarter turns out of an angle, and whole periods out of a fitted phase."""
    if len(terms) > 1 and terms[-1].is_fitted and not terms[-1].factors:
        period = math.pi if name == "tan" else math.tau
        terms = [*terms[:-1], Term(math.remainder(terms[-1].coefficient, period))]
    shift = next((term for term in terms if term.key == PI.key), None)
    quarters = tidy(2 * shift.coefficient) if shift else None
    if type(quarters) is not int:
        return 1, name, terms
    rest = [term for term in terms if term is not shift]
    if name == "tan":
        return 1, name, terms if quarters % 2 else rest
    quarters += name == "cos"
    turned = "cos" if quarters % 2 else "sin"
    if rest and turned != name and turned not in operators:
        return 1, name, terms
    return -1 if quarters % 4 > 1 else 1, turned, rest


def exponential(terms: Sum, operators: frozenset[str]) -> Term:
    """exp(2*x - y) is exp(x)**2/exp(y) here, so that exponentials merge and cancel as powers."""
    if len(terms) > 1 and not terms[-1].factors and unsigned(terms[-1].coefficient) > _MAX_OFFSET:
        terms = [factored(terms)]
    return multiply_all(_exponential(term, operators) for term in terms)


def _exponential(term: Term, operators: frozenset[str]) -> Term:
    if term.is_fitted and not term.factors:
        return call("exp", [term])
    for factor in term.factors:
        if factor.base.kind == "log" and factor.power == 1 and factor.is_whole:
            exponent = Term(term.coefficient, without(term.factors, factor))
            if "**" in operators or (not exponent.factors and exponent.coefficient in (1, -1)):
                return power(factored(factor.base.operands[0]), add([exponent]), operators)
    base = compound("exp", [term.with_coefficient(1)])
    base.nonnegative = base.nonzero = True
    if not (base.varies or base.free) and (value := value_of(base.operands[0])) is not None:
        know_value(base, math.exp(value))
    return Term(1, (Factor(base, term.coefficient),))


def exponents(factors: Iterable[Factor]) -> list[Term]:
    """The terms of the one exponential that these powers of exponentials make."""
    return [multiply(Term(factor.power), factor.base.operands[0][0]) for factor in factors]


def logarithm(name: str, terms: Sum) -> Sum:
    if len(terms) != 1 or not terms[0].factors:
        return [call(name, terms)]
    term = terms[0]
    outside = [factor for factor in term.factors if factor.base.kind == "exp" and name == "log"]
    if outside:
        rest = Term(term.coefficient, without(term.factors, *outside))
        return [*exponents(outside), *logarithm(name, add([rest]))]
    degree = _degree(term)
    if is_one(degree):
        return [call(name, terms)]
    first, *others = term.factors
    if type(degree) is int and degree == -1:
        return [-call(name, add([raised(term, -1)]))]
    factors = [Factor(first.base, 1, first.parity)]
    factors += [Factor(f.base, ratio(f.power, degree), f.parity) for f in others]
    scale = math.pow(term.coefficient, 1 / degree) if term.is_fitted else 1
    return [multiply(Term(degree), call(name, add([product(scale, factors)])))]


def _degree(term: Term) -> Number:
    """The power to take out of a logarithm's argument, in front of the logarithm."""
    first = term.factors[0]
    if all(type(factor.power) is float for factor in term.factors) and first.power:
        if is_one(term.coefficient):
            return first.power
        if term.is_fitted and term.coefficient > 0:
            return first.power if is_well_scaled(term.coefficient, 1 / first.power) else 1
    if is_one(term.coefficient) and len(term.factors) == 1 and first.power:
        needs_abs = first.parity == EVEN and first.is_whole
        if not needs_abs:
            return first.power
    lead = next((factor for factor in term.factors if factor.base.varies), first)
    return -1 if type(lead.power) is not float and lead.power < 0 else 1


def power(base: Term, exponent: Sum, operators: frozenset[str]) -> Term:
    """base**exponent."""
    whole = factored(exponent)
    number = None if whole.factors else whole.coefficient
    if type(number) is int or (isinstance(number, Fraction) and _is_root(number, operators)):
        return raised(base, number)
    if not base.factors and is_one(base.coefficient):
        return ONE
    if base.factors and is_one(base.coefficient):
        if all(factor.base.kind == "exp" for factor in base.factors):
            inner = factored(add(exponents(base.factors)))
            return exponential(add([multiply(inner, whole)]), operators)
        if (nested := sole_call([base], "**")) and is_nonnegative(nested[0]):
            exponent = add([multiply(factored(nested[1]), whole)])
            return power(factored(nested[0]), exponent, operators)
    # A fitted exponent that happens to be whole still takes negative bases.
    signed = not (base.coefficient > 0 and base.is_unsigned)
    signed &= number is None or number == int(number)
    if not signed and "**" not in operators and operators >= {"exp", "log"}:
        logarithm_of_base = factored(add(logarithm("log", add([base]))))
        return exponential(add([multiply(logarithm_of_base, whole)]), operators)
    if number is not None and not signed and (type(number) is not float or not _is_number(base)):
        return raised(base, number)
    return call("**", add([base]), exponent)


def _is_number(term: Term) -> bool:
    return all(factor.base.value is not None for factor in term.factors)


def _is_root(number: Fraction, operators: frozenset[str]) -> bool:
    """Whether the operators can write this power without a logarithm."""
    return "**" in operators or ("sqrt" in operators and number.denominator in (2, 4))

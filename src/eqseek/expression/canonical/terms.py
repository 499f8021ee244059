"""The normal form: a sum of terms, each a coefficient times powers of bases.

An `int` or a `Fraction` is a fixed number, and a `float` is a free constant. Python's arithmetic
then does the absorbing: whatever a free constant meets becomes part of it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from operator import attrgetter

from eqseek.expression.formula import Formula

Number = int | Fraction | float

# A factor is |base|**power, times the base's sign if it is ODD. PLUS and MINUS say that the base
# has that sign wherever the formula is defined, as under a root. With power 0 it is a bare sign.
EVEN, ODD, PLUS, MINUS = range(4)

# The kinds of base, besides the names of functions. A GROUP is a product that a power cannot split.
NUMBER, LEAF, SUM, GROUP = "#", "leaf", "(+", "(*"

MAX_DEPTH = 30  # of bases within bases; writing one level takes about ten Python frames
MAX_BITS = 1100  # of a fixed number's numerator or denominator, a little over a float's range

_serials = itertools.count()


class Base:
    """What a factor raises to a power.

    Equal bases have one `key`; one that holds a free constant equals no other. Bases are sorted by
    `order`, which ignores fitted values.
    """

    code = b""  # its writing, once known
    depth = 0
    free = False
    gauge = -1  # in a sum, the term to divide by should a fitted coefficient multiply it
    nonnegative = False
    nonzero = False
    operands: tuple[Sum, ...] = ()
    value: float | None = None  # known if it is made of fixed numbers alone

    def __init__(self, kind: str, order: str, key: str, varies: bool) -> None:
        self.kind, self.order, self.key, self.varies = kind, order, key, varies


class Factor:
    """A power of a base."""

    __slots__ = ("base", "free", "key", "order", "parity", "power")

    def __init__(self, base: Base, power: Number = 1, parity: int = ODD) -> None:
        if base.nonnegative:
            parity = PLUS
        elif parity == PLUS and type(power) is int:
            parity = power % 2
        self.base, self.power, self.parity = base, power, parity
        self.free = base.free or type(power) is float
        if type(power) is float:
            self.order, self.key = f"{base.order}?{parity}", f"?{next(_serials)};"
        else:
            suffix = _suffix(power.numerator, power.denominator, parity)  # type: ignore[union-attr]
            self.order, self.key = base.order + suffix, base.key + suffix

    @property
    def is_whole(self) -> bool:
        """Whether it is a plain whole power, which needs no `abs` or `sign`."""
        power = self.power
        return type(power) is int and power != 0 and self.parity in (power % 2, PLUS)

    @property
    def is_sign(self) -> bool:
        return type(self.power) is int and self.power == 0

    @property
    def is_nonzero(self) -> bool:
        return self.base.nonzero or (type(self.power) is not float and self.power < 0)


class Term:
    """A coefficient times factors with distinct bases, in order."""

    __slots__ = ("coefficient", "factors", "key", "order")

    def __init__(self, coefficient: Number, factors: Sequence[Factor] = ()) -> None:
        self.coefficient, self.factors = coefficient, factors
        self.key = "".join(sorted([factor.key for factor in factors]))
        # Constant factors come last in the order, so that constant terms end a sum.
        varying = steady = ""
        for factor in factors:
            if factor.base.varies:
                varying += factor.order
            else:
                steady += factor.order
        self.order = f"{varying}~{steady}~"

    @property
    def is_fitted(self) -> bool:
        return type(self.coefficient) is float

    @property
    def is_unsigned(self) -> bool:
        """Whether its sign is that of its coefficient, on every row."""
        return all(factor.parity != ODD for factor in self.factors)

    @property
    def has_numerator(self) -> bool:
        """Whether it can be written without its coefficient, and without a 1 in its place."""
        return any(
            type(factor.power) is float or factor.power >= 0 or factor.base.kind == "exp"
            for factor in self.factors
        )

    def with_coefficient(self, coefficient: Number) -> Term:
        term = Term.__new__(Term)
        term.coefficient, term.factors = coefficient, self.factors
        term.key, term.order = self.key, self.order
        return term

    def __neg__(self) -> Term:
        return self.with_coefficient(-self.coefficient)


Sum = Sequence[Term]  # distinct terms, in order; none for zero

ONE = Term(1)
by_order = attrgetter("order")


@lru_cache(maxsize=512)
def _suffix(numerator: int, denominator: int, parity: int) -> str:
    """Higher powers sort first."""
    return f"{5000 - numerator / denominator:07.2f}{numerator}/{denominator}:{parity};"


def tidy(number: Number) -> Number:
    """A whole fraction as an `int`, which is both its normal form and much faster."""
    if type(number) is Fraction:
        if max(number.numerator.bit_length(), number.denominator.bit_length()) > MAX_BITS:
            raise OverflowError
        if number.denominator == 1:
            return number.numerator
    return number


def unsigned(number: Number) -> Number:
    """`abs`, with a type that checkers can follow."""
    return -number if number < 0 else number


def ratio(above: Number, below: Number) -> Number:
    if type(above) is int and type(below) is int:
        return Fraction(above, below) if above % below else above // below
    return tidy(above / below)


def negate(terms: Sum) -> Sum:
    return [-term for term in terms]


def alone(base: Base) -> Term:
    return Term(1, (Factor(base),))


def leaf_base(formula: Formula, order: str, key: str, varies: bool = False) -> Base:
    base = Base(LEAF, order, key, varies)
    base.code = formula.code
    return base


def number_base(formula: Formula, value: Number) -> Base:
    """A positive number that stays symbolic: pi, or what is under a root."""
    name = f"{'b' if type(value) is float else 'a'}{value};"
    base = leaf_base(formula, name, name)
    base.kind, base.value, base.nonnegative, base.nonzero = NUMBER, float(value), True, True
    base.operands = () if type(value) is float else ((Term(value),),)
    return base


def compound(kind: str, *operands: Sum) -> Base:
    """A base made of sums: a bracket, a group, or a function of its arguments."""
    order = key = ""
    free = varies = False
    depth = 0
    for terms in operands:
        fitted = False
        for term in terms:
            fitted |= type(term.coefficient) is float
            for factor in term.factors:
                free |= factor.free
                varies |= factor.base.varies
                depth = max(depth, factor.base.depth)
        free |= fitted
        # Which term of such a sum has the fixed coefficient is a matter of gauge.
        order += "".join([term.order + ("" if fitted else str(term.coefficient)) for term in terms])
        order += ")"
        if not free:
            key += "".join(sorted([f"{term.key}~{term.coefficient}~" for term in terms])) + ")"
    if depth >= MAX_DEPTH:
        raise RecursionError
    rank = "e" if not varies else "m" if kind in (SUM, GROUP) else "n" if kind == "exp" else "o"
    key = f"?{next(_serials)};" if free else f"{kind}({key}"
    base = Base(kind, f"{rank}{kind}({order}", key, varies)
    base.operands, base.free, base.depth = operands, free, depth + 1
    return base


def bracket(terms: Iterable[Term], kind: str = SUM) -> Base:
    """The base that is a sum of these terms."""
    terms = sorted(terms, key=by_order)
    base = compound(kind, terms)
    if is_nonnegative(terms):
        base.nonnegative = True
        base.nonzero = any(all(factor.is_nonzero for factor in term.factors) for term in terms)
    if not (base.varies or base.free):
        know_value(base, value_of(terms))
    if base.free and kind == SUM:
        fixed = [place for place, term in enumerate(terms) if not term.is_fitted]
        if len(fixed) < 2 and fixed != [unit_place(terms)]:
            base.gauge = unit_place(terms)
    return base


def unit_place(terms: Sum) -> int:
    """Which term's coefficient to make 1: the first for which that saves writing it."""
    usable = [place for place, term in enumerate(terms) if term.coefficient] or [0]
    return next((place for place in usable if terms[place].has_numerator), usable[0])


def is_nonnegative(terms: Sum) -> bool:
    """Whether a sum is never negative, however its constants are fitted."""
    return all(not term.is_fitted and term.coefficient > 0 and term.is_unsigned for term in terms)


def know_value(base: Base, value: float | None) -> None:
    if value is not None:
        base.value, base.nonnegative, base.nonzero = value, value > 0, value != 0


def factor_value(factor: Factor) -> float | None:
    """Its value if it is a number, and one that a float holds."""
    value = factor.base.value
    if not value or abs(float(factor.power) * math.log(abs(value))) > 700:
        return None
    size = math.pow(abs(value), factor.power)
    return -size if factor.parity == ODD and value < 0 else size


def value_of(terms: Sum) -> float | None:
    """The value of a sum of numbers; None if it reads a column or a tied constant."""
    total = 0.0
    for term in terms:
        product = float(term.coefficient)
        for factor in term.factors:
            if (value := factor_value(factor)) is None:
                return None
            product *= value
        total += product
    return total

"""Code for one term as it stands, with one division and its sign where that costs least."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from eqseek.expression.canonical.code import Coder, as_ratio, negative, numeral, unary
from eqseek.expression.canonical.functions import LOGARITHMS, is_one
from eqseek.expression.canonical.grouping import gathered
from eqseek.expression.canonical.products import raised
from eqseek.expression.canonical.sums import add, factored
from eqseek.expression.canonical.terms import (
    EVEN,
    GROUP,
    LEAF,
    MINUS,
    ODD,
    SUM,
    Base,
    Factor,
    Number,
    Sum,
    Term,
    alone,
    compound,
    negate,
)
from eqseek.expression.formula import Formula
from eqseek.expression.operators import BY_NAME

# Terms spelt for one formula before giving up. Only deep nests of exponentials come near it.
MAX_TERMS = 5000


class Speller:
    """Spells terms. `write_sum` writes the sums inside them."""

    def __init__(
        self, coder: Coder, write_sum: Callable[[Sum, bool], bytes], has_sign: bool
    ) -> None:
        self.coder, self.write_sum, self.has_sign = coder, write_sum, has_sign
        self.opposites: dict[Base, bytes] = {}
        self.terms_left = MAX_TERMS

    def base(self, base: Base) -> bytes:
        if not base.code:
            codes = [self.write_sum(terms, base.kind == SUM) for terms in base.operands]
            if base.kind in (SUM, GROUP):
                base.code = codes[0]
            else:
                base.code = Formula.apply(base.kind, *map(Formula, codes)).code
        return base.code

    def opposite(self, base: Base) -> bytes:
        if base not in self.opposites:
            terms = base.operands[0] if base.kind == SUM else [alone(base)]
            self.opposites[base] = self.write_sum(negate(terms), True)
        return self.opposites[base]

    def term(self, term: Term) -> bytes:
        self.terms_left -= 1
        if self.terms_left < 0:
            raise RecursionError
        if not term.factors:
            return self.coder.number(term.coefficient)
        coefficient, factors = gathered(term)
        code = self.product(coefficient, factors)
        if coefficient < 0:
            for factor, flipped, tidier in sorted(_flips(factors), key=lambda flip: not flip[2]):
                others = [flipped if other is factor else other for other in factors]
                rival = self.product(-coefficient, others)
                if len(rival) < len(code) + tidier:
                    return rival
        return code

    def product(self, coefficient: Number, factors: list[Factor]) -> bytes:
        above: list[bytes] = []
        below: list[bytes] = []
        has_power = "**" in self.coder.operators
        divides = "/" in self.coder.operators or not has_power
        # x**-2 is shorter than 1/x**2, but 1/x and 1/sqrt(x) are how those two are known.
        lone = len(factors) == 1 and is_one(coefficient) and factors[0].power not in (-1, -0.5)
        for factor in factors:
            self.place(factor, above, below if divides and not (lone and has_power) else None)
        has_ratio = "/" in self.coder.operators
        top, bottom = as_ratio(coefficient, bool(below)) if has_ratio else (coefficient, 1)
        if bottom != 1:
            below.insert(0, numeral(bottom))
        if type(top) is float or abs(top) != 1 or (top < 0 and not above):
            above.insert(0, numeral(top))
        elif top < 0:
            above[0] = negative(above[0])
        return self.coder.quotient(above, below)

    def place(self, factor: Factor, above: list[bytes], below: list[bytes] | None) -> None:
        """Add a factor's code to the numerator or the denominator."""
        base, power, parity = factor.base, factor.power, factor.parity
        code = self.opposite(base) if parity == MINUS else self.base(base)
        if factor.is_sign and self.has_sign:
            sign = unary("sign", code)
            above += self.coder.absolute(sign, 1) if parity == EVEN else [sign]
            return
        if parity == ODD and not factor.is_whole:
            code = self.coder.shareable(code) if base.free else code
            if self.has_sign and not (power > 1 and base.kind == LEAF):
                above.append(unary("sign", code))
            else:
                above.append(code)
                power -= 1
            parity = EVEN
        side = above
        if below is not None and type(power) is not float and power < 0:
            side, power = below, -power
        plain = parity != EVEN or (type(power) is int and power % 2 == 0)
        side += (self.coder.power if plain else self.coder.absolute)(code, power)


def _flips(factors: list[Factor]) -> Iterator[tuple[Factor, Factor, bool]]:
    """Factors that can take a minus sign, each with its negative and whether that reads better."""
    for factor in factors:
        base = factor.base
        if not base.operands or not (
            factor.parity == ODD or (factor.is_whole and factor.power % 2)
        ):
            continue
        inner = base.operands[0]
        if base.kind in LOGARITHMS and (argument := factored(inner)).coefficient:
            inverse = raised(argument, -1)
            opposite, tidier = add([inverse]), inverse.has_numerator
        elif base.kind in (SUM, GROUP) or (base.kind in BY_NAME and BY_NAME[base.kind].parity < 0):
            opposite = negate(inner)
            tidier = len(inner) > 1 and any(term.coefficient < 0 for term in inner)
        else:
            continue
        yield factor, Factor(compound(base.kind, opposite), factor.power, ODD), tidier

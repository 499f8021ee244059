"""Random formulas shaped like those that people write: sums of products of powers and functions.

Terms and factors come in a fixed order, and without constants that another could absorb, so that
a network which learns from them sees one writing of each form. The outermost terms have no
coefficients: whoever fits or samples a formula gives each its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import accumulate
from random import Random
from typing import Generic, TypeVar

from eqseek.expression.assembly import chain, product, times, total
from eqseek.expression.formula import Formula
from eqseek.expression.operators import CODES, CONSTANT

T = TypeVar("T")


class Odds(Generic[T]):
    def __init__(self, weights: Mapping[T, float]) -> None:
        self.options, self.totals = list(weights), list(accumulate(weights.values()))

    def __call__(self, chance: Random) -> T:
        return chance.choices(self.options, cum_weights=self.totals)[0]


_TERMS = Odds({1: 34, 2: 32, 3: 16, 4: 9, 5: 5, 6: 4})
_FACTORS = Odds({1: 58, 2: 32, 3: 8, 4: 2})
_INNER_TERMS, _INNER_FACTORS = Odds({1: 70, 2: 27, 3: 3}), Odds({1: 78, 2: 19, 3: 3})
_EXPONENTS = Odds({1: 54, 2: 24, 3: 10, 4: 5, 5: 2.5, 6: 1.2, 1.5: 1.8, 0.3: 1.5})
_INNER_EXPONENTS = Odds({1: 72, 2: 24, 3: 4})
_COEFFICIENTS = Odds({0.2: 7, 0.5: 25, 2.0: 40, 3.0: 20, 5.0: 8})
_SHIFTS = Odds({0.5: 12, 1.0: 52, 2.0: 24, 3.0: 12})
# The chance that a factor is more than a power of a column. It is drawn once for each formula,
# since real ones tend to be algebraic throughout or not at all.
_RICHNESS = Odds({0.0: 20, 0.4: 40, 0.8: 40})
_COMPOUNDS = Odds(
    {"sin": 6, "cos": 5, "exp": 6, "log": 4, "sqrt": 4, "tan": 0.7, "/": 4, "square": 1.3, "**": 1}
)
# For each kind of compound, the chance that a constant is added to its argument.
_SHIFTED = {"sin": 0.2, "cos": 0.1, "tan": 0.1, "log": 0.6, "sqrt": 0.5, "/": 0.6, "square": 0.5}
_SCALE_FREE = ("log", "sqrt", "/", "square")  # a coefficient on the whole argument moves outside
NESTING = 0.15  # how much rarer compounds are inside another
DIVIDED, COEFFICIENT, IDLE_COLUMNS = 0.17, 0.4, 0.05
MAX_SIZE = 27
SHORT = 0.6  # the share of formulas held to a few nodes for each column
# Forms of up to TINY nodes are so few that each would fill several per cent of all draws.
TINY, TINY_KEPT = 4, 0.3
_ONE = Formula.constant(1.0)


def random_formula(chance: Random, columns: int, max_size: int = MAX_SIZE) -> Formula:
    """A formula over `columns` columns. Nearly always it reads all of them, if they fit."""
    needed = 1 if chance.random() < IDLE_COLUMNS else min(columns, max(max_size // 4, 1))
    if chance.random() < SHORT:
        max_size = min(max_size, 6 + 2 * columns)
    while True:
        writer = _Writer(chance, columns)
        formula = total(writer.terms(_TERMS(chance), 0))
        fits = len(formula) <= max_size and writer.dealt >= needed
        usable = fits and len(formula.columns) >= needed
        if usable and (len(formula) > TINY or writer.happens(TINY_KEPT)):
            return formula


def _in_order(parts: Iterable[Formula]) -> list[Formula]:
    return sorted(parts, key=lambda part: (part.columns[:1], len(part), part.code))


class _Writer:
    def __init__(self, chance: Random, columns: int) -> None:
        self.chance, self.richness = chance, _RICHNESS(chance)
        self.deck, self.dealt = chance.sample(range(columns), columns), 0

    def happens(self, probability: float) -> bool:
        return self.chance.random() < probability

    def column(self) -> Formula:
        """Every column comes up once before any comes up again."""
        self.dealt += 1
        fresh = self.dealt <= len(self.deck)
        return Formula.variable(
            self.deck[self.dealt - 1] if fresh else self.chance.choice(self.deck)
        )

    def terms(self, count: int, depth: int) -> list[Formula]:
        found: set[Formula] = set()
        for _ in range(4 * count):
            found.add(self.term(depth))
            if len(found) == count:
                break
        return _in_order(found)

    def term(self, depth: int) -> Formula:
        factors: dict[Formula, tuple[Formula, bool]] = {}  # by base, so that none is repeated
        for _ in range((_INNER_FACTORS if depth else _FACTORS)(self.chance)):
            divides = self.happens(DIVIDED if factors else DIVIDED / 3)
            if depth < 2 and self.happens(self.richness * NESTING**depth):
                kind = _COMPOUNDS(self.chance)
                base = factor = self.compound(kind, depth + 1)
                base = _ONE if kind == "exp" else base  # two exponentials multiply into one
                divides = kind == "/" or (divides and kind == "sqrt")
            else:
                base = self.column()
                factor = _power(base, (_INNER_EXPONENTS if depth else _EXPONENTS)(self.chance))
            factors.setdefault(base, (factor, divides))
        above = _in_order(factor for factor, divides in factors.values() if not divides)
        below = _in_order(factor for factor, divides in factors.values() if divides)
        return chain("/", [product(above or [_ONE]), *below])

    def compound(self, kind: str, depth: int) -> Formula:
        if kind == "**":
            return Formula.apply("**", self.column(), self.scaled(self.column(), 1))
        first, *others = self.terms(_INNER_TERMS(self.chance), depth)
        shifted = self.happens(_SHIFTED.get(kind, 0))
        if kind not in _SCALE_FREE:
            first = self.scaled(first, -1 if kind == "exp" and self.happens(0.6) else 1)
        elif not others and (len(first) > 1 or kind in ("/", "square")):
            shifted = True  # or else it would be a plain product of powers or of logarithms
        parts = [self.scaled(term, 1) for term in others]
        for part in parts + [Formula.constant(_SHIFTS(self.chance))] * shifted:
            first = Formula.apply("-" if self.happens(0.25) else "+", first, part)
        if kind == "square":
            return _power(first, 2)
        return first if kind == "/" else Formula.apply(kind, first)

    def scaled(self, term: Formula, sign: int) -> Formula:
        """Sometimes with a coefficient. It goes on the first factor, where it needs no brackets."""
        nodes = list(term)
        if nodes[-1].op in (CODES["*"], CODES["/"]):
            cut = len(nodes) - 1 - nodes[-1].link
            return Formula.of([*self.scaled(Formula.of(nodes[:cut]), sign), *nodes[cut:]])
        if nodes[-1].op == CONSTANT:
            return Formula.constant(sign * nodes[-1].value)
        if self.happens(COEFFICIENT):
            return times(sign * _COEFFICIENTS(self.chance), term)
        return term if sign > 0 else Formula.apply("neg", term)


def _power(base: Formula, exponent: float) -> Formula:
    if exponent == 1:
        return base
    whole = exponent == int(exponent)
    return Formula.apply("**", base, (Formula.number if whole else Formula.constant)(exponent))

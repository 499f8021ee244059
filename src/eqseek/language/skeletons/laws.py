"""Random skeletons, shaped like the laws of science.

The odds are a general taste, counted from no suite: laws are short, most columns appear once,
like quantities are added in like terms, and a group of columns or a whole factor may recur.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random

from eqseek.expression.random_formulas import Odds
from eqseek.language.skeletons.tokens import (
    BRACKET,
    FITTED,
    POWERS,
    Factor,
    Skeleton,
    Term,
    count_parts,
    spell,
)

# The shipped weights were trained with these. Each trades practice on one kind of law against
# practice on the rest.
WIDTHS = Odds({1: 17, 2: 19, 3: 19, 4: 16, 5: 12, 6: 8, 7: 4, 8: 2.5, 9: 1.5, 10: 1})
SUM_SHARE, SUM_TERMS = 0.24, Odds({2: 6, 3: 3.3, 4: 1, 5: 0.25})
FACTORS = Odds({0: 0.15, 1: 6, 2: 3.3, 3: 0.55})  # of a law that is a product
FUNCTION_SHARE = 0.4  # of those factors; the others are brackets
FUNCTIONS = Odds({"exp": 10, "log": 4, "sin": 5, "cos": 5, "tanh": 1.1, "tan": 0.45, "asin": 0.4,
                  "acos": 0.2, "atan": 0.45, "sinh": 0.3, "cosh": 0.4, "abs": 0.25})  # fmt: skip
FUNCTION_POWERS = Odds({1.0: 15, -1.0: 1.6, 2.0: 3, -2.0: 0.6, 0.5: 0.3, 3.0: 0.25, 4.0: 0.1,
                        -4.0: 0.1, FITTED: 0.15})  # fmt: skip
BRACKET_POWERS = Odds({1.0: 7, -1.0: 8.5, 0.5: 2.6, -0.5: 2.2, 2.0: 2, -2.0: 1.4, -1.5: 0.6,
                       1.5: 0.25, 3.0: 0.3, -3.0: 0.25, 4.0: 0.08, FITTED: 0.8})  # fmt: skip
INNER_POWERS = Odds({2.0: 6, 1.0: 3, -1.0: 5, 0.5: 2, -0.5: 1.2, -2.0: 0.7, 3.0: 0.2, FITTED: 0.3})
EXPONENTS = Odds({1.0: 13, -1.0: 6.5, 2.0: 3.2, -2.0: 1.4, 0.5: 0.45, -0.5: 0.15, 3.0: 0.45,
                  -3.0: 0.15, 4.0: 0.2, -4.0: 0.05, 1.5: 0.08, 6.0: 0.03, FITTED: 0.6})  # fmt: skip
MONOMIAL_COLUMNS = Odds({1: 10, 2: 7, 3: 3, 4: 1.3, 5: 0.3})
SQUARED_SHARE = 0.12  # of groups of columns, as in (v/c)**2
UNUSED_SHARE = 0.75  # of columns, which the law has not yet used, while any are left
RECURRING_SHARE, RECURRING_POWERS = 0.3, Odds({1: 7, 2: 2.5, -1: 1})  # of monomials
REPEATED_SHARE = 0.2  # of factors, which repeat an earlier one's terms
SUMS = Odds({"constant": 9, "like": 5.5, "unlike": 3.6, "series": 1.4})
BRACKET_TERMS, LIKE_POWERS = Odds({2: 8, 3: 2, 4: 0.3}), Odds({1.0: 6, 2.0: 3, -1.0: 1, 4.0: 0.1})
SERIES = Odds({(0, 1, 2): 6, (0, 2, 4): 1.5, (0, 1, 2, 3): 1.5, (1, 2): 1, (1, 3): 1, (-1, 1): 1,
               (-1, 0, 1): 0.7, (0, 1, 3): 0.5, (1, 2, 3): 0.7, (0, 1, 2, 3, 4): 0.5})  # fmt: skip
# Of nested brackets, which are a column less another or less a constant; and of sums of like terms,
# which add up such differences.
DIFFERENCE_SHARE, DISTANCE_SHARE = 0.4, 0.12
DIFFERENCE_POWERS = Odds({2.0: 6, 1.0: 4, -1.0: 1.5, -2.0: 0.6})
SUM_IN_FUNCTION, SUM_IN_LOG = 0.17, 0.45  # the log of one term only splits up
# The shares of terms that hold a function, and that hold a bracket, by what the term is in.
NESTED = {"whole": (0.36, 0.16), BRACKET: (0.24, 0.1), "function": (0.06, 0.2)}
RARITY_A_LEVEL = 0.4  # by which those shares thin out; with less, more laws are too long
BARE_SHARE = 0.45  # of terms with a factor, which have no monomial
MOST_PARTS, MOST_TOKENS = 20, 44
USUAL_TOKENS = 16  # each further run of so many makes a law e times as rare
TWIN_SHARE = 0.25  # kept of laws with two parts that differ only in their coefficients


class _Drawing:
    """One law, which remembers its columns, monomials and factors so that they can recur."""

    def __init__(self, width: int, chance: Random) -> None:
        self._width, self._chance = width, chance
        self._unused = chance.sample(range(width), width)
        self._monomials: list[dict[int, float]] = []
        self._factors: list[Factor] = []

    def law(self) -> Skeleton:
        chance = self._chance
        if chance.random() < SUM_SHARE:
            return self._sum(0, "whole", SUM_TERMS(chance))
        kinds = [chance.random() < FUNCTION_SHARE for _ in range(FACTORS(chance))]
        return [Term({}, [self._factor(0, is_function) for is_function in kinds])]

    def _factor(self, depth: int, is_function: bool) -> Factor:
        chance = self._chance
        head = FUNCTIONS(chance) if is_function else BRACKET
        odds = FUNCTION_POWERS if is_function else INNER_POWERS if depth else BRACKET_POWERS
        earlier = [each for each in self._factors if (each.head != BRACKET) == is_function]
        if earlier and chance.random() < REPEATED_SHARE * (1 + is_function):
            model = chance.choice(earlier)
            head, terms = chance.choice([head, model.head]), model.terms
            if chance.random() < 0.3:
                terms = [self._like(term, {}) for term in terms]
        elif not is_function:
            terms = self._sum(depth, BRACKET, BRACKET_TERMS(chance))
        elif head == "abs" or chance.random() < (SUM_IN_LOG if head == "log" else SUM_IN_FUNCTION):
            terms = self._sum(depth, "function", 2)
        else:
            terms = [self._term(depth, "function")]
        if head == "exp":
            terms = [term for term in terms if term.exponents or term.factors]
        self._factors.append(Factor(head, 1.0 if head == "exp" else odds(chance), terms))
        return self._factors[-1]

    def _sum(self, depth: int, within: str, count: int) -> list[Term]:
        chance = self._chance
        kind = SUMS(chance)
        if kind == "series":
            base = self._monomial()
            return [Term(_raised(base, power), []) for power in SERIES(chance)]
        if kind == "like":
            return self._like_terms(depth, within, count)
        has_constant = kind == "constant" and (within != "whole" or chance.random() < 0.6)
        terms = [self._term(depth, within) for _ in range(count - has_constant)]
        if len(terms) > 2 - has_constant and chance.random() < 0.3:
            terms[1] = self._like(terms[0], {})
        return [Term({}, [])] * has_constant + terms

    def _like_terms(self, depth: int, within: str, count: int) -> list[Term]:
        """As in a - b, a*a + b*b or a*x + b*y, perhaps with a term that couples the first two."""
        chance = self._chance
        if self._width > 1 and depth < 2 and chance.random() < DISTANCE_SHARE:
            first = Term({}, [self._difference(2.0, self._width < 3)])
        elif self._width > 1 and chance.random() < (0.15 if within == "whole" else 0.6):
            first = Term({self._column(): LIKE_POWERS(chance)}, [])
        else:
            first = self._term(depth, within)
        terms = [first, *(self._like(first, {}) for _ in range(count - 1))]
        if count > 2 and not first.factors and chance.random() < 0.35:
            mean = _raised(first.exponents, 0.5) | _raised(terms[1].exponents, 0.5)
            terms[-1] = Term(mean, [self._factor(depth + 1, True)] * (chance.random() < 0.6))
        return terms

    def _like(self, term: Term, names: dict[int, int]) -> Term:
        """The same form, mostly in other columns."""
        for column in term.exponents:
            if column not in names:
                is_kept = (names or term.factors) and self._chance.random() < 0.25
                names[column] = column if is_kept else self._column()
        factors = [
            factor._replace(terms=[self._like(inner, names) for inner in factor.terms])
            for factor in term.factors
        ]
        return Term({names[column]: power for column, power in term.exponents.items()}, factors)

    def _term(self, depth: int, within: str) -> Term:
        chance, (functions, brackets) = self._chance, NESTED[within]
        # With few columns, a law's variety is in its nesting.
        rarity = RARITY_A_LEVEL**depth * (1.3 if self._width < 3 else 1) * (depth < 3)
        factors: list[Factor] = []
        while (kind := chance.random()) < (functions + brackets) * rarity:
            is_function = kind < functions * rarity
            if is_function or chance.random() > DIFFERENCE_SHARE:
                factors.append(self._factor(depth + (within != "whole"), is_function))
            else:
                is_shift = chance.random() < 1 / self._width
                factors.append(self._difference(DIFFERENCE_POWERS(chance), is_shift))
            rarity *= RARITY_A_LEVEL
        return Term({} if factors and chance.random() < BARE_SHARE else self._monomial(), factors)

    def _difference(self, power: float, is_shift: bool) -> Factor:
        monomials = [{self._column(): 1.0}, {} if is_shift else {self._column(): 1.0}]
        self._factors.append(Factor(BRACKET, power, [Term(each, []) for each in monomials]))
        return self._factors[-1]

    def _monomial(self) -> dict[int, float]:
        chance = self._chance
        groups = [each for each in self._monomials if len(each) > 1]
        if groups and chance.random() < RECURRING_SHARE * (1 + (not self._unused)):
            return _raised(chance.choice(groups), RECURRING_POWERS(chance))
        count = min(MONOMIAL_COLUMNS(chance), self._width)
        monomial = {self._column(): EXPONENTS(chance) for _ in range(count)}
        if count > 1 and chance.random() < SQUARED_SHARE:
            monomial = {column: 2.0 if power > 0 else -2.0 for column, power in monomial.items()}
        self._monomials.append(monomial)
        return monomial

    def _column(self) -> int:
        if self._unused and self._chance.random() < UNUSED_SHARE + 0.15 * (not self._factors):
            return self._unused.pop()
        return self._chance.randrange(self._width)


def _raised(monomial: dict[int, float], power: float) -> dict[int, float]:
    return {j: own if own == FITTED else own * power for j, own in monomial.items() if power}


def _is_sound(terms: list[Term]) -> bool:
    """Whether it has no part that a shorter skeleton would absorb, and no power without a token."""
    plain = [frozenset(term.exponents.items()) for term in terms if not term.factors]
    if len(set(plain)) < len(plain):
        return False
    for exponents, factors, _ in terms:
        heads = [factor.head for factor in factors]
        if heads.count("exp") > 1 or any(p != 1 and p not in POWERS for p in exponents.values()):
            return False
        if not all(_is_sound(factor.terms) and not _is_idle(factor) for factor in factors):
            return False
        if len(terms) > 1 and _lone_factor(Term(exponents, factors)) == (BRACKET, 1):
            return False
    return True


def _has_twins(terms: list[Term]) -> bool:
    groups: list[Sequence[Term | Factor]] = [terms, *(term.factors for term in terms)]
    return any(part in parts[:k] for parts in groups for k, part in enumerate(parts)) or any(
        _has_twins(factor.terms) for term in terms for factor in term.factors
    )


def _lone_factor(term: Term) -> tuple[str, float] | None:
    return term.factors[0][:2] if len(term.factors) == 1 and not term.exponents else None


def _is_idle(factor: Factor) -> bool:
    """Whether a function only undoes or regroups the one factor in it."""
    inner = _lone_factor(factor.terms[0]) if len(factor.terms) == 1 else None
    if inner is None:
        return False
    if factor.head == "log":
        return inner[0] in (BRACKET, "exp")
    return inner == (BRACKET, 1) or (factor.head, *inner) == ("exp", "log", 1)


def draw_law(width: int, chance: Random) -> Skeleton:
    """A skeleton over some of `width` columns."""
    while True:
        law = _Drawing(width, chance).law()
        if not _is_sound(law) or count_parts(law) > MOST_PARTS:
            continue
        length = len(spell(law))
        share = math.exp(1 - length / USUAL_TOKENS) * (TWIN_SHARE if _has_twins(law) else 1)
        if length <= MOST_TOKENS and chance.random() < share:
            return law


def cleared(law: Skeleton) -> Skeleton:
    """The same law, with no denominator or common factor in its outer brackets.

    The monomial before a product absorbs those, so 1 + a/b, 1 + b/a and a + b are one answer.
    """
    if len(law) > 1:
        return law
    return [Term({}, [_cleared(each) if each.head == BRACKET else each for each in law[0].factors])]


def _cleared(bracket: Factor) -> Factor:
    monomials = [dict(term.exponents) for term in bracket.terms]
    for column in {column for monomial in monomials for column in monomial}:
        powers = [monomial.get(column, 0.0) for monomial in monomials]
        moved = [power - min(powers) for power in powers]
        if FITTED not in powers and all(power in (0, 1, *POWERS) for power in moved):
            for monomial, power in zip(monomials, moved, strict=True):
                monomial[column] = power
    terms = [
        Term({column: power for column, power in monomial.items() if power}, term.factors)
        for monomial, term in zip(monomials, bracket.terms, strict=True)
    ]
    return bracket._replace(terms=terms)

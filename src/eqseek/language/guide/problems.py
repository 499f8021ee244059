"""Random laws and their tables. The odds are a general taste for short formulas, from no suite."""

from __future__ import annotations

import math
from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import powers, product, times, total
from eqseek.expression.formula import Formula
from eqseek.expression.random_formulas import Odds
from eqseek.jit.blocks import Array, to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.language.guide.features import ROWS, see
from eqseek.language.guide.tokens import (
    BRACKET,
    COLUMNS,
    FIRST_COLUMN,
    LONGEST,
    SIZE,
    Factor,
    Term,
    spell,
)  # fmt: skip
from eqseek.language.vocabulary import EOS, PAD, SOS

WIDTHS = Odds({1: 26, 2: 20, 3: 16, 4: 13, 5: 9, 6: 6, 7: 4, 8: 3, 9: 1.5, 10: 1.5})
FACTORS = Odds({1: 6, 2: 3.3, 3: 0.7})
FUNCTIONS = Odds({"exp": 10, "log": 4, "sin": 5, "cos": 5, "tanh": 1.2, "tan": 0.5, "asin": 0.5,
                  "acos": 0.3, "atan": 0.6, "sinh": 0.4, "cosh": 0.5})  # fmt: skip
FUNCTION_POWERS = Odds({1.0: 14, -1.0: 2, 2.0: 3, -2.0: 0.7, 0.5: 0.4, 3.0: 0.2, -4.0: 0.1})
BRACKET_POWERS = Odds({1.0: 7, -1.0: 8, 0.5: 2.5, -0.5: 2, 2.0: 2.5, -2.0: 1.5, -1.5: 0.6,
                       1.5: 0.3, 3.0: 0.3, -3.0: 0.2, 0.0: 0.8})  # fmt: skip
EXPONENTS = Odds({1.0: 12, -1.0: 7, 2.0: 3, -2.0: 1.5, 0.5: 0.4, 3.0: 0.4, 4.0: 0.15, 0.0: 0.5})
MOTIF_POWERS = Odds({1: 7, 2: 2, -1: 1})
MONOMIAL_COLUMNS = Odds({1: 10, 2: 7, 3: 2.5, 4: 1})

# A law. Each share trades practice on one kind of law against practice on the rest.
FUNCTION_SHARE = 0.42  # of its outer factors; the others are brackets
SECOND_TERM, SECOND_TERM_IN_LOG = 0.17, 0.45  # in a function; the log of one term only splits up
MORE_TERMS = (0.25, 0.04)  # two chances for a bracket to gain a term beyond its two
CONSTANT_SHARE = 0.65  # of sums, as in 1 + x
# The shares of terms that hold a function, and that hold any factor, at the top level.
NESTED_IN_BRACKET, NESTED_IN_FUNCTION = (0.33, 0.43), (0.05, 0.17)
RARITY_A_LEVEL = 2  # by which those shares thin out below; with less, more laws overrun LONGEST
BARE_SHARE, UNIT_SHARE = 0.55, 0.6  # of nested terms, with no monomial; of those, no coefficient
LOG_COEFFICIENT = (-0.3, 0.9)  # its mean and spread; with more spread, one term hides the others
NEGATIVE_SHARE, NEGATIVE_SHARE_IN_EXP = 0.4, 0.7  # of terms; more laws decay than grow
MOTIF_SHARE = 0.45  # of monomials, which are powers of one that recurs in the law
ODD_POWERS, ODD_EXPONENTS = (-3, 3), (0.3, 3)  # the ranges for which a zero in the odds stands
LEAST_LAWS = 20  # drawn for each width, so that a small pool lacks none

# A table.
LOG_SPAN, SPAN_SPREAD = (0.4, 0.6), 0.4  # normal: a table's log(log(high/low)), and a column's
LOG_UNIFORM_SHARE, FROM_ZERO_SHARE, SIGNED_SHARE = 0.3, 0.2, 0.15  # of columns; the rest are linear
FROM_ZERO = (0.003, 2.5)  # the start and the length; at zero itself many laws are undefined
SIGNED_LENGTH, BELOW_ZERO = 4, (1, 2)  # a signed column's range, and how much of it is negative
SCALE_SPREAD = 0.3  # of a column's log-size; more shows more regimes, and more that are flat

# A batch.
TABLES = 6  # each serves many laws; more are more varied, and slower to draw
SPARE_LAWS = 2  # tried for each that is wanted, since some are undefined, huge or flat
MOST_LOG_SIZE, LEAST_VARIATION = 50, 1e-4  # beyond these, a law's values show little of its form
OUTER_EXPONENTS = (0, 0, 0, 0, 1, 1, 1, -1, -1, 2, -2)  # of the monomial that is left to the fitter
NOISY_SHARE, NOISE_DECADES = 0.35, (-4, -1)  # noise makes the guide robust, and hides fine detail
RELATIVE_SHARE = 0.5  # of noisy sets, whose noise grows with y


class Batch(NamedTuple):
    points: Array
    tokens: Array  # from SOS to EOS, then padded


class _Drawing:
    """One law's factors, with coefficients that suit columns of size one."""

    def __init__(self, width: int, chance: Random) -> None:
        self._width, self._chance = width, chance
        self._motif = self._fresh_monomial()

    def factor(self, depth: int, is_function: bool) -> tuple[Factor, Formula]:
        chance = self._chance
        head = FUNCTIONS(chance) if is_function else BRACKET
        power = (FUNCTION_POWERS if is_function else BRACKET_POWERS)(chance)
        power = power or chance.uniform(*ODD_POWERS)
        power = 1.0 if head == "exp" else power
        if is_function:
            count = 1 + (chance.random() < (SECOND_TERM_IN_LOG if head == "log" else SECOND_TERM))
        else:
            count = 2 + sum(chance.random() < share for share in MORE_TERMS)
        has_constant = count > 1 and head != "exp" and chance.random() < CONSTANT_SHARE
        terms = [self._term(depth, head) for _ in range(count - has_constant)]
        terms = [(Term({}, []), Formula.constant(1))] * has_constant + terms
        formula = total(each for _, each in terms)
        formula = Formula.apply(head, formula) if is_function else formula
        formula = formula if power == 1 else Formula.apply("**", formula, Formula.number(power))
        return Factor(head, power, [term for term, _ in terms]), formula

    def _term(self, depth: int, head: str) -> tuple[Term, Formula]:
        chance, kind = self._chance, self._chance.random() * (1 + RARITY_A_LEVEL * depth)
        shares = NESTED_IN_BRACKET if head == BRACKET else NESTED_IN_FUNCTION
        factors = [self.factor(depth + 1, kind < shares[0])] if kind < shares[1] else []
        exponents = {} if factors and chance.random() < BARE_SHARE else self._monomial()
        is_unit = not exponents and chance.random() < UNIT_SHARE
        size = 1.0 if is_unit else math.exp(chance.gauss(*LOG_COEFFICIENT))
        negative_share = NEGATIVE_SHARE_IN_EXP if head == "exp" else NEGATIVE_SHARE
        sign = -1 if chance.random() < negative_share else 1
        raised = powers(list(map(Formula.variable, exponents)), exponents.values())
        formula = times(size * sign, *raised, *(own for _, own in factors))
        return Term(exponents, [factor for factor, _ in factors]), formula

    def _monomial(self) -> dict[int, float]:
        if self._chance.random() > MOTIF_SHARE:
            return self._fresh_monomial()
        power = MOTIF_POWERS(self._chance)
        return {column: power * exponent for column, exponent in self._motif.items()}

    def _fresh_monomial(self) -> dict[int, float]:
        chance = self._chance
        columns = chance.sample(range(self._width), min(MONOMIAL_COLUMNS(chance), self._width))
        return {column: EXPONENTS(chance) or chance.uniform(*ODD_EXPONENTS) for column in columns}


class Laws:
    """A pool of laws for each number of columns."""

    def __init__(self, count: int, seed: int) -> None:
        chance = Random(seed)
        self._formulas: list[list[Formula]] = [[] for _ in range(COLUMNS + 1)]
        spellings: list[list[list[int]]] = [[] for _ in range(COLUMNS + 1)]
        for width in [*range(1, COLUMNS + 1)] * LEAST_LAWS + [WIDTHS(chance) for _ in range(count)]:
            drawing = _Drawing(width, chance)
            drawn = [
                drawing.factor(0, chance.random() < FUNCTION_SHARE) for _ in range(FACTORS(chance))
            ]
            drawn.sort(key=lambda pair: (pair[0].head, pair[0].power))
            tokens = [SOS, *spell([factor for factor, _ in drawn]), EOS]
            if len(tokens) <= LONGEST:
                spellings[width].append(tokens + [PAD] * (LONGEST - len(tokens)))
                self._formulas[width].append(product(formula for _, formula in drawn))
        self._tokens = [np.array(own, np.int8) for own in spellings]

    @np.errstate(all="ignore")  # laws that are undefined on their table are dropped
    def draw(self, count: int, seed: int) -> Batch:
        """About `count` problems."""
        rng, chance = np.random.default_rng(seed), Random(seed)
        parts = [
            self._on_one_table(WIDTHS(chance), count // TABLES + 1, rng) for _ in range(TABLES)
        ]
        return Batch(*map(np.concatenate, zip(*parts, strict=True)))

    def _on_one_table(self, width: int, count: int, rng: np.random.Generator) -> Batch:
        X = _table(width, rng)
        places = rng.integers(len(self._tokens[width]), size=SPARE_LAWS * count)
        y = evaluate_blocks([self._formulas[width][k] for k in places], to_blocks(X))[:, :ROWS]
        kept = np.flatnonzero(
            (np.abs(np.log(np.abs(y).max(axis=1))) < MOST_LOG_SIZE)
            & (y.std(axis=1) > LEAST_VARIATION * np.abs(y).mean(axis=1))
        )[:count]
        exponents = rng.choice(OUTER_EXPONENTS, (len(kept), width))
        y = (
            y[kept]
            * (1 - 2 * (exponents @ (X.T < 0) % 2))
            * np.exp(exponents @ np.log(np.abs(X.T)))
        )
        levels = 10 ** rng.uniform(*NOISE_DECADES, (len(y), 1))
        levels *= rng.random((len(y), 1)) < NOISY_SHARE
        is_relative = rng.random((len(y), 1)) < RELATIVE_SHARE
        scales = np.where(is_relative, y, np.median(np.abs(y), 1, keepdims=True))
        y = y + levels * scales * rng.standard_normal(y.shape)
        points, order = see(np.broadcast_to(X, (len(y), *X.shape)), y)
        names = np.tile(np.arange(SIZE), (len(y), 1))
        names[:, FIRST_COLUMN : FIRST_COLUMN + width] = FIRST_COLUMN + np.argsort(order, axis=1)
        return Batch(
            points, np.take_along_axis(names, self._tokens[width][places[kept]].astype(int), 1)
        )


def _table(width: int, rng: np.random.Generator) -> Array:
    """Columns of size one, over ranges from a few per cent to several decades."""
    spans = np.exp(rng.normal(*LOG_SPAN) + rng.normal(0, SPAN_SPREAD, width))
    u, (low, high) = rng.random((ROWS, width)), np.exp([-spans / 2, spans / 2])
    linear = (low + (high - low) * u) / np.sqrt(high)
    X = np.where(rng.random(width) < LOG_UNIFORM_SHARE, low * (high / low) ** u, linear)
    X = np.where(rng.random(width) < FROM_ZERO_SHARE, FROM_ZERO[0] + FROM_ZERO[1] * u, X)
    is_signed = rng.random(width) < SIGNED_SHARE * 2 * rng.random()
    X = np.where(is_signed, SIGNED_LENGTH * u - rng.uniform(*BELOW_ZERO, width), X)
    return X * rng.lognormal(0, SCALE_SPREAD, width)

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
MOTIF_SHARE, SIGNED_SHARE, NOISY_SHARE = 0.45, 0.15, 0.35
TABLES = 6  # in a batch; each serves many laws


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
        power = (FUNCTION_POWERS if is_function else BRACKET_POWERS)(chance) or chance.uniform(
            -3, 3
        )
        power = 1.0 if head == "exp" else power
        if is_function:
            count = 1 + (chance.random() < (0.45 if head == "log" else 0.17))
        else:
            count = 2 + (chance.random() < 0.25) + (chance.random() < 0.04)
        has_constant = count > 1 and head != "exp" and chance.random() < 0.65
        terms = [self._term(depth, head) for _ in range(count - has_constant)]
        terms = [(Term({}, []), Formula.constant(1))] * has_constant + terms
        formula = total(each for _, each in terms)
        formula = Formula.apply(head, formula) if is_function else formula
        formula = formula if power == 1 else Formula.apply("**", formula, Formula.number(power))
        return Factor(head, power, [term for term, _ in terms]), formula

    def _term(self, depth: int, head: str) -> tuple[Term, Formula]:
        chance, kind = self._chance, self._chance.random() * (1 + 2 * depth)
        shares = (0.33, 0.43) if head == BRACKET else (0.05, 0.17)
        factors = [self.factor(depth + 1, kind < shares[0])] if kind < shares[1] else []
        exponents = {} if factors and chance.random() < 0.55 else self._monomial()
        size = 1.0 if not exponents and chance.random() < 0.6 else math.exp(chance.gauss(-0.3, 0.9))
        sign = -1 if chance.random() < (0.7 if head == "exp" else 0.4) else 1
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
        return {column: EXPONENTS(chance) or chance.uniform(0.3, 3) for column in columns}


class Laws:
    """A pool of laws for each number of columns."""

    def __init__(self, count: int, seed: int) -> None:
        chance = Random(seed)
        self._formulas: list[list[Formula]] = [[] for _ in range(COLUMNS + 1)]
        spellings: list[list[list[int]]] = [[] for _ in range(COLUMNS + 1)]
        for width in [*range(1, COLUMNS + 1)] * 20 + [WIDTHS(chance) for _ in range(count)]:
            drawing = _Drawing(width, chance)
            drawn = [drawing.factor(0, chance.random() < 0.42) for _ in range(FACTORS(chance))]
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
        places = rng.integers(len(self._tokens[width]), size=2 * count)
        y = evaluate_blocks([self._formulas[width][k] for k in places], to_blocks(X))[:, :ROWS]
        kept = np.flatnonzero(
            (np.abs(np.log(np.abs(y).max(axis=1))) < 50)
            & (y.std(axis=1) > 1e-4 * np.abs(y).mean(axis=1))
        )[:count]
        exponents = rng.choice([0, 0, 0, 0, 1, 1, 1, -1, -1, 2, -2], (len(kept), width))
        y = (
            y[kept]
            * (1 - 2 * (exponents @ (X.T < 0) % 2))
            * np.exp(exponents @ np.log(np.abs(X.T)))
        )
        levels = 10 ** rng.uniform(-4, -1, (len(y), 1)) * (rng.random((len(y), 1)) < NOISY_SHARE)
        scales = np.where(rng.random((len(y), 1)) < 0.5, y, np.median(np.abs(y), 1, keepdims=True))
        y = y + levels * scales * rng.standard_normal(y.shape)
        points, order = see(np.broadcast_to(X, (len(y), *X.shape)), y)
        names = np.tile(np.arange(SIZE), (len(y), 1))
        names[:, FIRST_COLUMN : FIRST_COLUMN + width] = FIRST_COLUMN + np.argsort(order, axis=1)
        return Batch(
            points, np.take_along_axis(names, self._tokens[width][places[kept]].astype(int), 1)
        )


def _table(width: int, rng: np.random.Generator) -> Array:
    """Columns of size one, over ranges from a few per cent to several decades."""
    spans = np.exp(rng.normal(0.4, 0.6) + rng.normal(0, 0.4, width))
    u, (low, high) = rng.random((ROWS, width)), np.exp([-spans / 2, spans / 2])
    X = np.where(
        rng.random(width) < 0.3, low * (high / low) ** u, (low + (high - low) * u) / np.sqrt(high)
    )
    X = np.where(rng.random(width) < 0.2, 2.5 * u + 0.003, X)
    is_signed = rng.random(width) < SIGNED_SHARE * 2 * rng.random()
    return np.where(is_signed, 4 * u - rng.uniform(1, 2, width), X) * rng.lognormal(0, 0.3, width)

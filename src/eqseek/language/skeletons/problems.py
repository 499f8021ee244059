"""Batches of random laws on random tables, as the large network learns from them."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.expression.random_formulas import Odds
from eqseek.jit.blocks import Array
from eqseek.language.skeletons.features import Seen, TableFeatures, see, table_of
from eqseek.language.skeletons.laws import WIDTHS, cleared, draw_law
from eqseek.language.skeletons.surrogate import ROWS
from eqseek.language.skeletons.tokens import COLUMNS, FIRST_COLUMN, LONGEST, TERM, Skeleton, spell
from eqseek.language.skeletons.values import draw_values
from eqseek.language.vocabulary import EOS, PAD, SOS

# A table. Each share trades practice on one kind against practice on the rest.
ROW_COUNTS = Odds({ROWS: 60, 160: 8, 100: 9, 60: 8, 35: 7, 20: 5, 12: 3})
RANGES = Odds({"linear": 55, "logarithmic": 15, "from zero": 13, "signed": 12, "normal": 2.5,
               "whole": 2.5})  # fmt: skip
LOG_SPAN, LOG_LOW = (0.35, 0.6), (-0.3, 0.7)  # normal: log(log(high/low)), and log(low)
LIKE_SHARES = (0.0, 0.4, 0.8, 1.0)  # of a table's columns, which take the range of the one before
CORRELATED_SHARE, GRID_SHARE = 0.06, 0.25  # of columns; and of first columns, evenly spaced

# A target.
OUTER_EXPONENTS = (*[1] * 9, *[-1] * 6, 2, 2, 2, -2, -2, 3, -3, 4, 0.5, -0.5, 1.5)
INNER_SHARE, OTHER_SHARE = 0.4, 0.8  # of a product's columns, which stand in its outer monomial
MOST_LOG_SIZE, LEAST_VARIATION = 50, 1e-3  # beyond these, a law's values show little of its form
NOISY_SHARE, NOISE_DECADES = 0.3, (-3.5, -0.9)  # noise makes it robust, and hides fine detail
RELATIVE_SHARE = 0.5  # of noisy targets, whose noise grows with them
# A partial fit leaves a target with a trace of some other law in it.
TRACE_SHARE, TRACE_DECADES = 0.1, (-2.3, -0.7)

TARGETS_A_TABLE = 64  # in a batch. Fewer are more varied, and slower to draw
SPARE_LAWS = 1.5  # tried for each that is wanted, since some are undefined, huge or flat
LEAST_LAWS = 30  # of each width, so that a small pool has some that suit any table


class LawProblems(NamedTuple):
    """Several targets on one table."""

    X: Array
    y: Array  # (targets, rows)
    exact: Array  # the same, without noise or traces
    laws: list[Skeleton]


class TrainingBatch(NamedTuple):
    seen: Seen
    tokens: Array  # from SOS to EOS, then padded


class _Laws(NamedTuple):
    answers: list[Skeleton]
    lines: Array  # their tokens as they were drawn, up to EOS
    outer_shares: Array  # [law, column]


class LawPool:
    """Laws and tables, which are slow to make, to be paired with fresh coefficients."""

    def __init__(self, laws: int, tables: int, seed: int) -> None:
        chance, rng = Random(seed), np.random.default_rng(seed)
        self.tables = [draw_table(WIDTHS(chance), chance, rng) for _ in range(tables)]
        self._prepared: dict[int, TableFeatures] = {}
        widths = [X.shape[1] for X in self.tables]
        self._laws = {
            width: _draw_laws(width, LEAST_LAWS + laws * widths.count(width) // tables, chance)
            for width in sorted(set(widths))
        }

    @np.errstate(all="ignore")  # laws that are undefined on their table are dropped
    def problems(self, table: int, count: int, rng: np.random.Generator) -> LawProblems:
        """Up to `count` of them, and at least one."""
        X = self.tables[table]
        laws = self._laws[X.shape[1]]
        while True:
            places = rng.integers(len(laws.lines), size=int(SPARE_LAWS * count) + 1)
            y = draw_values(laws.lines[places], X, int(rng.integers(2**62)))
            y = y * _outer_monomials(X, laws.outer_shares[places], rng)
            sizes = np.abs(y).mean(axis=1)
            is_varied = y.max(axis=1) - y.min(axis=1) > LEAST_VARIATION * sizes
            kept = np.flatnonzero(is_varied & (np.abs(np.log(sizes)) < MOST_LOG_SIZE))[:count]
            if len(kept):
                answers = [laws.answers[place] for place in places[kept]]
                return LawProblems(X, _blurred(y[kept], rng), y[kept], answers)

    def draw(self, count: int, seed: int) -> TrainingBatch:
        """About `count` problems, as the network sees and answers them."""
        rng, parts, lines = np.random.default_rng(seed), [], []
        tables = -(-count // TARGETS_A_TABLE)
        for table in rng.integers(len(self.tables), size=tables).tolist():
            X, y, _, laws = self.problems(table, count // tables, rng)
            if table not in self._prepared:
                self._prepared[table] = table_of(X)
            parts.append(see(self._prepared[table], y))
            ranks = np.argsort(parts[-1].order[:, : X.shape[1]], axis=1).tolist()
            lines += [[SOS, *spell(law, own), EOS] for law, own in zip(laws, ranks, strict=True)]
        return TrainingBatch(Seen(*map(np.concatenate, zip(*parts, strict=True))), _padded(lines))


def _padded(lines: list[list[int]]) -> Array:
    tokens = np.full((len(lines), max(map(len, lines))), PAD)
    for own, line in zip(tokens, lines, strict=True):
        own[: len(line)] = line
    return tokens


def _draw_laws(width: int, count: int, chance: Random) -> _Laws:
    answers: list[Skeleton] = []
    lines = []
    while len(answers) < count:
        law = draw_law(width, chance)
        if len(spell(answer := cleared(law))) < LONGEST:
            answers.append(answer)
            lines.append([*spell(law), EOS])
    tokens = _padded(lines)
    is_inner = (tokens[:, :, None] == FIRST_COLUMN + np.arange(width)).any(axis=1)
    shares = np.where(is_inner, INNER_SHARE, OTHER_SHARE) * (tokens[:, :1] != TERM)
    return _Laws(answers, tokens, shares)


def _outer_monomials(X: Array, shares: Array, rng: np.random.Generator) -> Array:
    exponents = rng.choice(OUTER_EXPONENTS, shares.shape) * (rng.random(shares.shape) < shares)
    exponents = np.where((X < 0).any(axis=0), np.abs(np.round(exponents)), exponents)
    values = np.exp(exponents @ np.log(np.abs(X.T) + 1e-300))
    return np.asarray(values * (1 - 2 * (exponents @ (X.T < 0) % 2)) if (X < 0).any() else values)


def _blurred(exact: Array, rng: np.random.Generator) -> Array:
    y, kinds = exact.copy(), rng.random(len(exact))
    chosen = np.flatnonzero(kinds < NOISY_SHARE + TRACE_SHARE)
    own, is_noisy = exact[chosen], kinds[chosen, None] < NOISY_SHARE
    others = exact[chosen - 1]
    traces = np.arcsinh(others / np.abs(others).mean(axis=1, keepdims=True))
    errors = np.where(is_noisy, rng.standard_normal(own.shape), traces)
    low, high = np.where(is_noisy, NOISE_DECADES, TRACE_DECADES).T
    is_relative = rng.random((len(own), 1)) < RELATIVE_SHARE
    scales = np.where(is_relative, own, own.std(axis=1, keepdims=True))
    y[chosen] += 10 ** rng.uniform(low, high)[:, None] * scales * errors
    return y


def draw_table(width: int, chance: Random, rng: np.random.Generator) -> Array:
    """Columns of size about one, over ranges from a few per cent to several decades."""
    assert width <= COLUMNS
    rows, like_share = max(ROW_COUNTS(chance), 4 * width), chance.choice(LIKE_SHARES)
    columns, u = [], rng.random(rows)
    for j in range(width):
        if not j or chance.random() > like_share:
            kind, span = RANGES(chance), np.exp(chance.gauss(*LOG_SPAN))
            low, below_zero = np.exp(chance.gauss(*LOG_LOW)), chance.choice([0.5, chance.random()])
        if not j and chance.random() < GRID_SHARE:
            u = np.linspace(0, 1, rows)
        else:
            blend = chance.uniform(0.3, 0.8) * (chance.random() < CORRELATED_SHARE)
            u = blend * u + (1 - blend) * rng.random(rows)
        columns.append(
            {
                "linear": low * (1 + np.expm1(span) * u) / max(np.exp(span) / 10, 1),
                "logarithmic": low * np.exp(2 * span * (u - 0.4)),
                "from zero": 4 * low * u + 1e-3,  # at zero itself many laws are undefined
                "signed": 6 * low * (u - below_zero),
                "normal": 1.5 * low * rng.standard_normal(rows),
                "whole": 1 + np.floor(u * (3 + 4 * span)),
            }[kind]
        )
    return np.column_stack(columns)

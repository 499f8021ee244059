"""Random problems to learn from: a pool of formulas, and fresh points for each use of one."""

from __future__ import annotations

import math
from collections.abc import Container
from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import CODES, CONSTANT
from eqseek.expression.random_formulas import random_formula
from eqseek.jit.blocks import Array, allocate, lane_count
from eqseek.jit.chance import below, coin, make_state, scatter, uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.evaluate import concatenate
from eqseek.kernels.machine import forward
from eqseek.language.reading import stack
from eqseek.language.vocabulary import UNK, Vocabulary

ADD = CODES["+"]
TRIES = 6  # of ranges for one formula, before another takes its place
SHARED_RANGE, PLAIN_SUM, EXACT_CONSTANT = 0.65, 0.3, 0.3
# One point may hold this share of the variance. Beyond it a pole is all that there is to see.
SPIKE = 0.75


class Problems(NamedTuple):
    X: Array  # (sets, points, columns), with zeros in the columns that a set lacks
    y: Array
    columns: Array  # how many each set has
    tokens: Array  # the answers, from SOS to EOS, then padding


def random_tokens(
    vocabulary: Vocabulary,
    max_length: int,
    chance: Random,
    columns: int,
    count: int,
    operators: frozenset[str] | None = None,
) -> Array:
    """`count` random formulas as padded sequences, or fewer if `operators` rule out some."""
    found: list[list[int]] = []
    while count:
        formula = random_formula(chance, columns)
        if spelling := _spelling(vocabulary, max_length, formula):
            count -= 1
            if operators is None or formula.operators <= operators:
                found.append(spelling)
    return stack(found, max_length + 1)


def _spelling(vocabulary: Vocabulary, max_length: int, formula: Formula) -> list[int] | None:
    spelling = vocabulary.spell(formula)
    return spelling if UNK not in spelling and len(spelling) <= max_length + 1 else None


class FormulaPool:
    """Formulas are drawn once, in Python. The kernels then vary constants, ranges and points."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        columns: int,
        max_length: int,
        size: int,
        seed: int,
        excluded: Container[Formula] = (),
    ) -> None:
        chance, self.width = Random(seed), columns
        # One column has few forms to learn, and real tables with many are rare.
        odds = [count**-1.3 if count > 1 else 0.2 for count in range(1, columns + 1)]
        self.spellings: dict[Formula, list[int]] = {}
        drawn: list[tuple[Formula, int]] = []
        while len(drawn) < size:
            count = chance.choices(range(1, columns + 1), odds)[0]
            formula = random_formula(chance, count)
            if formula not in self.spellings:
                spelling = _spelling(vocabulary, max_length, formula)
                if formula in excluded or not spelling:
                    continue
                self.spellings[formula] = spelling
            drawn.append((formula, count))
        self._nodes, self._bounds = concatenate([formula for formula, _ in drawn])
        self._columns = np.array([count for _, count in drawn])
        self._longest = int(np.diff(self._bounds).max())
        self._tokens = stack([self.spellings[formula] for formula, _ in drawn], max_length + 1)

    def draw(self, sets: int, points: int, seed: int, noisy: float = 0.0) -> Problems:
        """A batch that depends on its arguments alone. `noisy` is the share of sets with noise."""
        blocks = -(-points // lane_count())
        X, y = np.zeros((sets, points, self.width)), np.empty((sets, points))
        chosen = np.empty(sets, np.int64)
        scratch = (
            self._nodes[: self._longest].copy(),
            allocate(blocks, self.width),
            allocate(blocks, self._longest),
            np.empty(points),
        )
        scratch[1][:] = 1
        pool = self._nodes, self._bounds, self._columns
        _draw(pool, scratch, make_state(seed), noisy, X, y, chosen)
        return Problems(X, y, self._columns[chosen], self._tokens[chosen])


@subroutine
def _range(state: Array, positive: bool) -> tuple[float, float]:
    """Wide ranges are the likelier: on a narrow one, every formula looks like a parabola."""
    kind, width = uniform(state) * (0.5 if positive else 1.0), math.sqrt(uniform(state))
    if kind < 0.27:
        return 0.0, 0.8 * 12**width
    if kind < 0.5:
        low = 0.1 * 25 ** uniform(state)
        return low, low + 8**width
    reach = 0.7 * 8**width
    return -reach * (1.0 if kind < 0.9 else uniform(state)), reach


@subroutine
def _scatter_points(state: Array, positive: bool, columns: int, X: Array, data: Array) -> None:
    low, high = _range(state, positive)
    shared, lanes = uniform(state) < SHARED_RANGE, data.shape[2]
    for column in range(X.shape[1]):
        if not shared:
            low, high = _range(state, positive)
        for row in range(len(X)):
            X[row, column] = low + (high - low) * uniform(state) if column < columns else 0.0
            data[row // lanes, column, row % lanes] = X[row, column]


@subroutine
def _deviation(values: Array) -> float:
    """The standard deviation, or NaN if the values are undefined, flat or one spike."""
    mean, squares, largest = 0.0, 0.0, 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        squares += (value - mean) ** 2
        largest = max(largest, (value - mean) ** 2)
    usable = 1e-12 * mean**2 < squares < 1e24 and largest < (SPIKE + 1 / len(values)) * squares
    return math.sqrt(squares / len(values)) if usable else math.nan


@subroutine
def _add_terms(state: Array, nodes: Array, tape: Array, term: Array, y: Array) -> None:
    """Sum the outermost terms: as they stand, or weighted so that each of them shows."""
    plain, lanes, root = uniform(state) < PLAIN_SUM, tape.shape[2], len(nodes) - 1
    for row in range(len(y)):
        y[row] = 0.0
    while root >= 0:
        is_sum = nodes[root].op == ADD
        for row in range(len(y)):
            term[row] = tape[row // lanes, root - is_sum, row % lanes]
        if plain:
            weight = 1.0 if uniform(state) < 0.75 else -1.0
        else:
            weight = coin(state) * scatter(state, 0.0, 0.5) / _deviation(term)
        for row in range(len(y)):
            y[row] += weight * term[row]
        root = root - 1 - nodes[root].link if is_sum else -1


@subroutine
def _realise(
    state: Array, given: Array, columns: int, scratch: tuple[Array, ...], X: Array, y: Array
) -> float:
    """Fill one set from one formula. Return the deviation of y, or NaN if no range suits it."""
    nodes, data, tape, term = scratch[0][: len(given)], scratch[1], scratch[2], scratch[3]
    for attempt in range(TRIES):
        for k in range(len(given)):
            nodes[k] = given[k]
            if (
                given[k].op == CONSTANT
                and given[k].role == FREE
                and uniform(state) > EXACT_CONSTANT
            ):
                nodes[k].value *= scatter(state, 0.0, 0.15)
        _scatter_points(state, 2 * attempt >= TRIES, columns, X, data)
        for block in range(len(data)):
            forward(nodes, data, block, tape, block)
        _add_terms(state, nodes, tape, term, y)
        deviation = _deviation(y)
        if deviation > 0:
            return deviation
    return math.nan


@kernel
def _draw(
    pool: tuple[Array, Array, Array],
    scratch: tuple[Array, ...],
    state: Array,
    noisy: float,
    X: Array,
    y: Array,
    chosen: Array,
) -> None:
    nodes, bounds, columns = pool
    for k in range(len(chosen)):
        deviation = math.nan
        while not deviation > 0:
            f = chosen[k] = below(state, len(columns))
            own = nodes[bounds[f] : bounds[f + 1]]
            deviation = _realise(state, own, columns[f], scratch, X[k], y[k])
        if uniform(state) < noisy:
            level = deviation * 0.1 * 0.02 ** uniform(state)
            for row in range(y.shape[1]):
                y[k, row] += level * math.log(scatter(state, 0.0, 1.0))

"""Tens of thousands of small expressions, held by their values on a few rows.

An expression is one step from others in the pool, so it costs one operation to evaluate. A
*ranking* is an array of places in the pool, with the likeliest expression first.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from eqseek.expression.assembly import step
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.expression.user_functions import Functions
from eqseek.jit.blocks import Array, allocate, lane_count
from eqseek.kernels.evaluate import evaluate_each

Ranking = Array
NOTHING: Ranking = np.zeros(0, int)
LARGEST = 1e100  # beyond it, squares overflow


def merge(*parts: tuple[float, Ranking]) -> Ranking:
    """Interleave rankings, each in proportion to its share."""
    keys = np.concatenate([np.arange(1, len(ranking) + 1) / share for share, ranking in parts])
    return np.concatenate([ranking for _, ranking in parts])[np.argsort(keys, kind="stable")]


def _likeliest_pairs(first: Ranking, second: Ranking, count: int) -> Array:
    """The pairs whose ranks have the smallest product: likelihood falls about as one over rank."""
    ranks, bound = np.arange(1, len(first) + 1), max(count // 10, 1)
    while (partners := np.minimum(bound // ranks, len(second))).sum() < min(
        count, len(first) * len(second)
    ):
        bound += 1 + bound // 3
    i = np.repeat(ranks - 1, partners)
    j = np.arange(len(i)) - np.repeat(np.cumsum(partners) - partners, partners)
    order = np.argsort((i + 1) * (j + 1), kind="stable")[:count]
    return np.column_stack([first[i[order]], second[j[order]]])


@lru_cache(maxsize=512)
def _step(text: str, functions: Functions) -> Formula:
    return parse(text, "uv", calls=functions.call)


class Pool:
    def __init__(self, rows: int, count: int, operators: frozenset[str]) -> None:
        capacity = 3 * count + 3000  # for `count` terms, as many brackets, and what they rest on
        self.rows, self.operators, self._size = rows, operators, 0
        self.functions = functions_of(operators)
        self._blocks = allocate(-(-rows // lane_count()), capacity)
        self._keys = np.empty(capacity)  # equal for expressions that are equal, or opposite
        self._probe = np.sqrt(np.arange(len(self._blocks) * lane_count()) + 2.0)
        self._starts: list[int] = []
        self._writers: list[Callable[[int], Formula]] = []

    def add(self, values: Array, write: Callable[[int], Formula]) -> Ranking:
        """Add the expressions that are defined on every row. `write(k)` gives the kth's formula."""
        shelves, capacity, lanes = self._blocks.shape
        values = values[: capacity - self._size]
        if values.shape[1] < shelves * lanes:
            values = np.pad(values, [(0, 0), (0, shelves * lanes - self.rows)], "edge")
        start, self._size = self._size, self._size + len(values)
        by_block = values.reshape(len(values), shelves, lanes)
        self._blocks[:, start : self._size] = by_block.transpose(1, 0, 2)
        self._keys[start : self._size] = keys = np.abs(values @ self._probe)
        self._starts.append(start)
        self._writers.append(write)
        return start + np.flatnonzero(keys < LARGEST)

    def grow(self, text: str, count: float, *operands: Ranking) -> Ranking:
        """Add about `count` of the likeliest ways to take a step, if its operators are allowed."""
        formula, count = _step(text, self.functions), max(int(count), 1)
        if not self.functions.operators(formula) <= self.operators:
            return NOTHING
        first, *others = operands
        choices = _likeliest_pairs(first, others[0], count) if others else first[:count, None]
        return self.add(
            evaluate_each(formula, choices, self._blocks),
            lambda k: formula.compose(*map(self.formula, choices[k])),
        )

    def distinct(self, ranking: Ranking) -> Ranking:
        """Keep the first of expressions that are equal, or opposite."""
        firsts = np.unique(self._keys[ranking].view(np.int64) >> 12, return_index=True)[1]
        return ranking[np.sort(firsts)]

    def values(self, ranking: Ranking | Sequence[int], text: str = "u") -> Array:
        """One line for each expression, after a last step."""
        choices = np.asarray(ranking, int)[:, None]
        return evaluate_each(step(text), choices, self._blocks)[:, : self.rows]

    def formula(self, place: int) -> Formula:
        batch = bisect(self._starts, place) - 1
        return self._writers[batch](place - self._starts[batch])

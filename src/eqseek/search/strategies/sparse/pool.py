"""Tens of thousands of small expressions, held by their values on a few rows.

An expression is one step from others in the pool, so it costs one operation to evaluate. A
*ranking* is an array of places in the pool, with the likeliest expression first.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eqseek.expression.assembly import step
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.parser import parse
from eqseek.jit.blocks import Array, allocate, lane_count
from eqseek.kernels.evaluate import evaluate_each

Ranking = Array
NOTHING: Ranking = np.zeros(0, int)
LARGEST = 1e100  # beyond it, squares overflow
ROUNDED_BITS = 12  # of a key, in which two writings of one expression may differ


def merge(*parts: tuple[float, Ranking]) -> Ranking:
    """Interleave rankings, each in proportion to its share."""
    keys = np.concatenate([np.arange(1, len(ranking) + 1) / share for share, ranking in parts])
    return np.concatenate([ranking for _, ranking in parts])[np.argsort(keys, kind="stable")]


def _likeliest_pairs(first: Ranking, second: Ranking, count: int) -> Array:
    """The pairs whose ranks have the smallest product: likelihood falls about as one over rank."""
    count = min(count, len(first) * len(second))
    ranks, bound = np.arange(1, min(len(first), count) + 1), count // 5 + 1
    while (partners := np.minimum(bound // ranks, len(second))).sum() < count:
        bound += 1 + bound // 2
    i = np.repeat(ranks - 1, partners)
    j = np.arange(len(i)) - np.repeat(np.cumsum(partners) - partners, partners)
    products = ((i + 1) * (j + 1)).astype(np.min_scalar_type(bound))  # which sorts by radix
    order = np.argsort(products, kind="stable")[:count]
    return np.column_stack([first[i[order]], second[j[order]]])


@lru_cache(maxsize=512)
def _step(text: str, operators: frozenset[str]) -> Formula | None:
    """None if it needs other operators."""
    functions = functions_of(operators)
    formula = parse(text, "uv", calls=functions.call)
    return formula if functions.operators(formula) <= operators else None


class Pool:
    def __init__(self, rows: int, count: int, operators: frozenset[str]) -> None:
        capacity = 3 * count + 3000  # for `count` terms, as many brackets, and what they rest on
        self.rows, self.count, self.operators, self._size = rows, count, operators, 0
        self.functions = functions_of(operators)
        self._blocks = allocate(capacity, -(-rows // lane_count()))
        self._lines = self._blocks.reshape(capacity, -1)
        self._keys = np.empty(capacity)  # equal for expressions that are equal, or opposite
        self._probe = np.sqrt(np.arange(self._lines.shape[1]) + 2.0)
        self._starts: list[int] = []
        self._writers: list[Callable[[int], Formula]] = []

    def add(self, values: Array, write: Callable[[int], Formula]) -> Ranking:
        """Add the expressions that are defined on every row. `write(k)` gives the kth's formula."""
        room = self._lines[self._size : self._size + len(values)]
        room[:, : self.rows], room[:, self.rows :] = values[: len(room)], values[: len(room), -1:]
        return self._file(len(room), write)

    def grow(self, text: str, count: float, *operands: Ranking) -> Ranking:
        """Add about `count` of the likeliest ways to take a step, if its operators are allowed."""
        formula, room = _step(text, self.operators), self._blocks[self._size :]
        if formula is None:
            return NOTHING
        (first, *others), count = operands, min(max(int(count), 1), len(room))
        choices = _likeliest_pairs(first, others[0], count) if others else first[:count, None]
        evaluate_each(formula, choices, self._blocks, room[: len(choices)])
        return self._file(len(choices), lambda k: formula.compose(*map(self.formula, choices[k])))

    def _file(self, count: int, write: Callable[[int], Formula]) -> Ranking:
        """The next so many lines have their values."""
        start, self._size = self._size, self._size + count
        self._keys[start : self._size] = keys = abs(self._lines[start : self._size] @ self._probe)
        self._starts.append(start)
        self._writers.append(write)
        return start + np.flatnonzero(keys < LARGEST)

    def distinct(self, ranking: Ranking) -> Ranking:
        """Keep the first of expressions that are equal, or opposite."""
        # With its rank in each key's last bits, the quickest sort is also a stable one.
        bits = max(len(ranking).bit_length(), ROUNDED_BITS)
        keys = self._keys[ranking].view(np.int64) >> bits << bits | np.arange(len(ranking))
        keys.sort()
        is_kept = np.ones(len(ranking), bool)
        is_kept[keys[1:][(keys[1:] ^ keys[:-1]) >> bits == 0] & (1 << bits) - 1] = False
        return ranking[is_kept]

    def values(self, ranking: Ranking) -> Array:
        """One line for each expression."""
        return self._lines.take(ranking, axis=0)[:, : self.rows]

    def weighted(self, weights: Array, *parts: tuple[str, Ranking]) -> Array:
        """The same after a last step, for each of several rankings, times each row's weight."""
        out, done = allocate(sum(len(ranking) for _, ranking in parts), self._blocks.shape[1]), 0
        for text, ranking in parts:
            evaluate_each(step(text), ranking[:, None], self._blocks, out[done:][: len(ranking)])
            done += len(ranking)
        table = out.reshape(done, self._lines.shape[1])[:, : self.rows]
        table *= weights
        return table

    def formula(self, place: int) -> Formula:
        batch = bisect(self._starts, place) - 1
        return self._writers[batch](place - self._starts[batch])

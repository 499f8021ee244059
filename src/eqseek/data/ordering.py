"""Puts rows in an order that depends on their values alone, with little memory beside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CACHED_CELLS, LEAST_ROWS = 80_000, 512  # in a piece: it fits the cache, yet outweighs Python


def pieces(table: Array) -> Iterator[tuple[slice, Array]]:
    """Runs of rows, each with a line for each column. NumPy is slow down a long table's columns."""
    step = max(CACHED_CELLS // table.shape[1], LEAST_ROWS)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        yield rows, np.ascontiguousarray(table[rows].T, float)


def hash_rows(table: Array, others: Sequence[Array]) -> tuple[Array, bool]:
    """A key for each row, and whether the table is finite. Seeds and checkpoints rely on it."""
    keys, is_finite = np.zeros(len(table), np.uint64), True
    for rows, lines in pieces(table):
        own, is_finite = keys[rows], is_finite and bool(np.isfinite(lines).all())
        for line in (*lines, *(other[rows] for other in others)):
            own ^= line.view(np.uint64)
            own ^= own >> np.uint64(32)
            own *= np.uint64(0x9E3779B97F4A7C15)
    return keys, is_finite


def distinct(keys: Array, lines: Sequence[Array], kept: Array) -> tuple[Array, Array]:
    """Sort the kept rows by key. Return the order, and its places that repeat the row before."""
    # Sorting is several times quicker than argsort, so each key carries its row in its low bits.
    low = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~low
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed = packed if kept.all() else packed[kept]
    packed.sort()
    order = packed.astype(np.int32) & np.int32(low)
    packed |= low
    ties = np.flatnonzero(packed[1:] == packed[:-1])
    is_tied = np.zeros(len(order), bool)
    is_tied[ties] = is_tied[ties + 1] = True
    tied = order[is_tied]
    order[is_tied] = tied[np.argsort(keys[tied], kind="stable")]
    ties = ties[keys[order[ties]] == keys[order[ties + 1]]]
    for line in lines:
        ties = ties[line[order[ties]] == line[order[ties + 1]]]
    return order, ties + 1


def gather(table: Array, rows: Array) -> Array:
    """These rows, in float64, with no second copy on the way."""
    if table.dtype == float and table.flags.c_contiguous:
        return table.take(rows, axis=0)
    taken = np.empty((len(rows), table.shape[1]))
    for start in range(0, len(rows), CACHED_CELLS):
        own = slice(start, start + CACHED_CELLS)
        taken[own] = table[rows[own]]
    return taken


def extremes(table: Array) -> Array:
    """The first rows with each column's least value, and then those with its greatest."""
    indices = np.array(
        [rows.start + np.stack([own.argmin(1), own.argmax(1)]) for rows, own in pieces(table)]
    )
    columns = np.arange(table.shape[1])
    values = table[indices, columns]
    lows, highs = values[:, 0].argmin(axis=0), values[:, 1].argmax(axis=0)
    return np.stack([indices[lows, 0, columns], indices[highs, 1, columns]])

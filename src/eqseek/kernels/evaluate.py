"""Values and Jacobians of formulas, for Python callers."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from eqseek.expression.formula import FIXED, NODE, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import (
    Array,
    allocate,
    fill,
    from_blocks,
    lane_count,
    load,
    load_run,
    store,
    to_blocks,
    total,
)
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.machine import backward, forward

# Rows laid out at a time: the copy stays in cache, and memory does not grow with the table.
CHUNK_ROWS = 16384
THREAD_ROWS = 250_000  # fewer do not repay starting a thread


def concatenate(formulas: Sequence[Formula]) -> tuple[Array, Array]:
    """A batch's nodes as one writable array, and the bounds of each formula in it."""
    nodes = np.frombuffer(bytearray().join([formula.code for formula in formulas]), NODE)
    return nodes, np.array([0, *accumulate(map(len, formulas))])


def _writable(formula: Formula) -> Array:
    return np.frombuffer(bytearray(formula.code), NODE)


@kernel
def _evaluate(nodes: Array, bounds: Array, data: Array, tape: Array, out: Array) -> None:
    for f in range(len(bounds) - 1):
        own = nodes[bounds[f] : bounds[f + 1]]
        for block in range(len(data)):
            forward(own, data, block, tape, 0)
            store(out, f, block, load(tape, 0, len(own) - 1))


def evaluate_blocks(formulas: Sequence[Formula], data: Array) -> Array:
    """One line of values for each formula, on every lane of `data` and in its precision."""
    out = allocate(len(formulas), len(data), data.dtype)
    _evaluate(*concatenate(formulas), data, allocate(1, max(map(len, formulas)), data.dtype), out)
    return out.reshape(len(out), len(data) * data.shape[2])


def evaluate_all(formulas: Sequence[Formula], X: Array) -> Array:
    """One line of values for each formula, on each row of X."""
    return evaluate_blocks(formulas, to_blocks(X))[:, : len(X)]


def evaluate_each(formula: Formula, choices: Array, lines: Array, out: Array) -> None:
    """Fill a line of `out` for each of `choices`, which says which of `lines` each variable reads.

    Both arrays have a shelf for each line. The kernel sees each of their blocks as a column.
    """
    (_, blocks, lanes), size = lines.shape, len(formula)
    count = len(choices) * blocks
    nodes = np.frombuffer(bytearray(formula.code) * count, NODE)
    links, firsts = nodes["link"].reshape(len(choices), blocks, size), blocks * choices
    for k, node in enumerate(formula):
        for block in range(blocks if node.op == VARIABLE else 0):
            links[:, block, k] = firsts[:, node.link] + block
    bounds, columns = np.arange(0, size * count + 1, size), lines.reshape(1, -1, lanes)
    _evaluate(nodes, bounds, columns, allocate(1, size), out.reshape(count, 1, lanes))


class _Cells(NamedTuple):
    """Some columns of a table. One flat view serves every layout, so one kernel does."""

    flat: Array
    step: int  # from a row to the next
    rows: int
    offsets: Array  # of each column's first cell
    places: Array  # of each column in a shelf of blocks

    @staticmethod
    def of(X: Array, columns: Sequence[int]) -> _Cells:
        sources = places = np.array(columns, np.int64)
        if columns and max(columns) >= X.shape[1]:
            raise IndexError(f"the table has no column {max(columns)}")
        if X.dtype != float or any(stride < 0 or stride % 8 for stride in X.strides):
            X, sources = np.array(X[:, columns], float), np.arange(len(columns))
        step, across = (stride // 8 for stride in X.strides)
        span = X.size and (len(X) - 1) * step + (X.shape[1] - 1) * across + 1
        flat = as_strided(X, (span,), (8,), writeable=False)
        return _Cells(flat, step, len(X), sources * across, places)


@subroutine
def _shelve(cells: _Cells, block: int, blocks: Array, shelf: int) -> None:
    """Copy one block of rows. Lanes past the last row repeat it."""
    flat, step, rows, offsets, places = cells
    lanes = blocks.shape[2]
    first = block * lanes
    for k in range(len(places)):
        if step == 1 and first + lanes <= rows:
            store(blocks, shelf, places[k], load_run(flat, first + offsets[k]))
            continue
        for lane in range(lanes):
            value = flat[np.uint64(min(first + lane, rows - 1) * step + offsets[k])]
            blocks[np.uint64(shelf), np.uint64(places[k]), np.uint64(lane)] = value


@kernel
def _gather(cells: _Cells, blocks: Array) -> None:
    for block in range(len(blocks)):
        _shelve(cells, block, blocks, block)


def gather(X: Array, columns: Sequence[int]) -> Array:
    """As `to_blocks`, but only these columns are filled in."""
    blocks = allocate(-(-len(X) // lane_count()), X.shape[1])
    _gather(_Cells.of(X, columns), blocks)
    return blocks


@kernel
def _predict(
    nodes: Array, cells: _Cells, first: int, end: int, inputs: Array, tape: Array, out: Array
) -> bool:
    """A block at a time, so that reading the table overlaps the arithmetic."""
    faults = fill(tape, 0.0)
    for block in range(first, end):
        _shelve(cells, block, inputs, 0)
        forward(nodes, inputs, 0, tape, 0)
        values = load(tape, 0, len(nodes) - 1)
        store(out, 0, block, values)
        faults += values - values
        for place in cells.places:
            faults += load(inputs, 0, place) - load(inputs, 0, place)
    return bool(total(faults) == 0)


def evaluate(formula: Formula, X: Array) -> Array:
    """The formula on each row of X, in float64. Where it is undefined, NaN or infinity."""
    return evaluate_checking(formula, X)[0]


def evaluate_checking(formula: Formula, X: Array, threads: int = 1) -> tuple[Array, bool]:
    """The values; and whether they, and every input that the formula read, are all finite."""
    nodes, cells = _writable(formula), _Cells.of(X, formula.columns)
    count = -(-len(X) // lane_count())
    out, threads = allocate(1, count), min(threads, len(X) // THREAD_ROWS)

    def predict(first: int, end: int) -> bool:
        inputs, tape = allocate(1, X.shape[1]), allocate(1, len(nodes))
        return _predict(nodes, cells, first, end, inputs, tape, out)

    if threads > 1:
        ends = [count * k // threads for k in range(threads + 1)]
        with ThreadPoolExecutor(threads) as pool:
            is_finite = all(list(pool.map(predict, ends, ends[1:])))
    else:
        is_finite = predict(0, count)
    return out.reshape(-1)[: len(X)], is_finite


@kernel
def _differentiate(
    nodes: Array, slots: Array, data: Array, tape: Array, adjoints: Array, out: Array
) -> None:
    for block in range(len(data)):
        forward(nodes, data, block, tape, block)
        store(adjoints, 0, len(nodes) - 1, 1.0)
        backward(nodes, slots, data, block, tape, adjoints, out)
        store(out, block, out.shape[1] - 1, load(tape, block, len(nodes) - 1))


def differentiate(
    formula: Formula, data: Array, rows: int, slots: Sequence[int] | None = None
) -> tuple[Array, Array]:
    """The values on the first `rows` of `data`, and one line of derivatives for each constant.

    `slots` chooses other leaves to differentiate by, variables included.
    """
    places = np.array(formula.slots if slots is None else slots, np.int32)
    nodes, size = _writable(formula), len(formula)
    out = allocate(len(data), places.max() + 2, data.dtype)
    out[:] = 0
    tape, adjoints = allocate(len(data), size, data.dtype), allocate(1, size, data.dtype)
    _differentiate(nodes, places, data, tape, adjoints, out)
    lines = from_blocks(out, rows)
    return lines[-1], lines[:-1]


def gradient(formula: Formula, X: Array) -> tuple[Array, Array]:
    """The values on each row of X, and one line of derivatives for each column."""
    slots = [node.link if node.op == VARIABLE else FIXED for node in formula]
    values, slopes = differentiate(formula, to_blocks(X), len(X), slots)
    return values, np.concatenate([slopes, np.zeros((X.shape[1] - len(slopes), len(X)))])

"""Values and Jacobians of formulas, for Python callers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from eqseek.expression.formula import FIXED, NODE, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import Array, allocate, from_blocks, lane_count, load, store, to_blocks
from eqseek.jit.compiler import kernel
from eqseek.kernels.machine import backward, forward

# Rows laid out at a time: the copy stays in cache, and memory does not grow with the table.
CHUNK_ROWS = 16384
PREDICTED_ROWS = 4096  # values alone need so little Python that a nearer cache pays


def concatenate(formulas: Sequence[Formula]) -> tuple[Array, Array]:
    """A batch's nodes as one writable array, and the bounds of each formula in it."""
    nodes = np.frombuffer(bytearray().join(formula.code for formula in formulas), NODE)
    return nodes, np.cumsum([0, *map(len, formulas)])


@kernel
def _evaluate(nodes: Array, bounds: Array, data: Array, tape: Array, out: Array) -> None:
    for f in range(len(bounds) - 1):
        own = nodes[bounds[f] : bounds[f + 1]]
        for block in range(len(data)):
            forward(own, data, block, tape, 0)
            store(out, f, block, load(tape, 0, len(own) - 1))


def _evaluate_nodes(nodes: Array, bounds: Array, longest: int, data: Array) -> Array:
    out = allocate(len(bounds) - 1, len(data), data.dtype)
    _evaluate(nodes, bounds, data, allocate(1, longest, data.dtype), out)
    return out.reshape(len(out), len(data) * data.shape[2])


def evaluate_blocks(formulas: Sequence[Formula], data: Array) -> Array:
    """One line of values for each formula, on every lane of `data` and in its precision."""
    return _evaluate_nodes(*concatenate(formulas), max(map(len, formulas)), data)


def evaluate_each(formula: Formula, choices: Array, data: Array) -> Array:
    """One line of values for each line of `choices`, which says what column each variable reads."""
    own, size = formula.nodes, len(formula)
    nodes = np.frombuffer(bytearray(formula.code) * len(choices), NODE)
    for k in np.flatnonzero(own["op"] == VARIABLE):
        nodes["link"][k::size] = choices[:, own["link"][k]]
    return _evaluate_nodes(nodes, size * np.arange(len(choices) + 1), size, data)


@kernel
def _gather(
    cells: Array, step: int, start: int, end: int, offsets: Array, places: Array, blocks: Array
) -> int:
    lanes, faults = blocks.shape[2], 0
    for block in range((end - start + lanes - 1) // lanes):
        first = start + block * lanes
        for k in range(len(places)):
            place, offset = np.uint64(places[k]), offsets[k]
            for lane in range(lanes):
                value = cells[np.uint64(min(first + lane, end - 1) * step + offset)]
                blocks[np.uint64(block), place, np.uint64(lane)] = value
                faults += value - value != 0
    return faults


class Reader:
    """Lays out some columns of a table by blocks, a run of rows at a time, in one buffer."""

    def __init__(self, X: Array, columns: Sequence[int], most_rows: int) -> None:
        self._places = np.array(columns, np.int64)
        if columns and max(columns) >= X.shape[1]:
            raise IndexError(f"the table has no column {max(columns)}")
        self._blocks = allocate(-(-min(len(X), most_rows) // lane_count()), X.shape[1])
        sources = self._places
        if X.dtype != float or any(stride < 0 or stride % 8 for stride in X.strides):
            X, sources = np.array(X[:, columns], float), np.arange(len(columns))
        self._step, across = (stride // 8 for stride in X.strides)
        span = X.size and (len(X) - 1) * self._step + (X.shape[1] - 1) * across + 1
        # One flat view serves every layout, so one kernel does.
        self._cells = as_strided(X, (span,), (8,), writeable=False)
        self._offsets, self._rows, self.faults = sources * across, len(X), 0

    def read(self, start: int) -> Array:
        """The next read overwrites it. `faults` counts up values that are not finite."""
        end = min(start + len(self._blocks) * lane_count(), self._rows)
        self.faults += _gather(
            self._cells, self._step, start, end, self._offsets, self._places, self._blocks
        )
        return self._blocks[: -((start - end) // lane_count())]


def evaluate(formula: Formula, X: Array) -> Array:
    """The formula on each row of X, in float64. Where it is undefined, NaN or infinity."""
    return evaluate_checking(formula, X)[0]


def evaluate_checking(formula: Formula, X: Array) -> tuple[Array, bool]:
    """The values, and whether every input that the formula read was finite."""
    reader, lanes = Reader(X, formula.columns, PREDICTED_ROWS), lane_count()
    (nodes, bounds), tape = concatenate([formula]), allocate(1, len(formula))
    out = allocate(1, -(-len(X) // lanes))
    for start in range(0, len(X), PREDICTED_ROWS):
        _evaluate(nodes, bounds, reader.read(start), tape, out[:, start // lanes :])
    return out.reshape(-1)[: len(X)], not reader.faults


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
    nodes, size = concatenate([formula])[0], len(formula)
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
    return values, np.pad(slopes, [(0, X.shape[1] - len(slopes)), (0, 0)])

"""Fits a sum of terms through a linear map, by variable projection.

The coefficients are solved for at each step, and Gauss-Newton moves only the constants inside the
terms (Kaufman's form of the method). It converges from far poorer starts than a joint fit does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eqseek.dynamics.search.terms import Term, TermSum, form_of
from eqseek.expression.formula import FIXED, NODE
from eqseek.jit.blocks import Array, allocate, fill, from_blocks, load, store, to_blocks, total
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.machine import backward, forward

MOST_CONSTANTS, LONGEST_TERM, MOST_NODES = 40, 64, 1024
STEPS, CUTS = 14, 4  # of Gauss-Newton, and of each step's length
REACH = 2.0  # times its own size: the most that one step may move a constant
DEPENDENT = 1e-11  # of a column's length: what is left of one that the earlier ones span
SETTLED = 0.02  # of the squares on one row: a smaller gain changes no ranking


class LinearProblem(NamedTuple):
    """Least squares on a linear map of a formula f: `matrix @ f(X)` should be `target`."""

    X: Array
    matrix: Array
    target: Array
    values: Array  # a rough estimate of f(X) itself, for proposers that know only plain tables
    deviations: Array  # of those values, in proportion
    least_level: float  # of the residuals; a closer fit earns nothing

    def level(self, squares: float, constants: int) -> float:
        freedom = max(len(self.target) - constants, 1)
        return max(math.sqrt(squares / freedom), self.least_level)

    def nll(self, squares: float, constants: int) -> float:
        level = self.level(squares, constants)
        return len(self.target) * math.log(level) + squares / level**2 / 2


class Projection(NamedTuple):
    equation: TermSum
    squares: float
    strengths: list[float]  # each constant over its error at a level of one, given those after it


class _Workspace(NamedTuple):
    data: Array
    matrix: Array
    target: Array
    tape: Array
    adjoints: Array
    lines: Array  # on the rows of X: a term's values, or the derivatives by the inner constants
    columns: Array  # those lines mapped and made orthonormal; the last is the residual
    root: Array  # R of that factorisation
    slots: Array
    constants: Array  # the coefficients, then the inner constants
    steps: Array  # the same places: the start of a step, and the step
    origins: Array  # the inner constants as they were given


@subroutine
def _map(work: _Workspace, line: int, place: int) -> None:
    lanes = work.lines.shape[2]
    for block in range(len(work.matrix)):
        mapped = fill(work.matrix, 0.0)
        for row in range(work.matrix.shape[1]):
            mapped += load(work.matrix, block, row) * work.lines[row // lanes, line, row % lanes]
        store(work.columns, block, place, mapped)


@subroutine
def _dot(columns: Array, first: int, second: int) -> float:
    products = fill(columns, 0.0)
    for block in range(len(columns)):
        products += load(columns, block, first) * load(columns, block, second)
    return float(total(products))


@subroutine
def _orthogonalise(work: _Workspace, place: int, count: int) -> float:
    """Take the first `count` columns out of one, by Gram-Schmidt twice. Return its squares."""
    columns = work.columns
    for k in range(count):
        work.root[k, place] = 0.0
    for turn in range(2 * count):
        k = turn % count
        share = _dot(columns, k, place)
        work.root[k, place] += share
        for block in range(len(columns)):
            rest = load(columns, block, place) - load(columns, block, k) * share
            store(columns, block, place, rest)
    return _dot(columns, place, place)


@subroutine
def _append(work: _Workspace, line: int, place: int) -> bool:
    """Add a line to the factorisation. Return whether it is finite, and adds anything."""
    _map(work, line, place)
    whole = _dot(work.columns, place, place)
    rest = _orthogonalise(work, place, place)
    is_new = rest > DEPENDENT**2 * whole
    work.root[place, place] = math.sqrt(rest) if is_new else 0.0
    for block in range(len(work.columns)):
        if is_new:
            store(work.columns, block, place, load(work.columns, block, place) / math.sqrt(rest))
        else:
            store(work.columns, block, place, 0.0)
    return is_new


@subroutine
def _substitute(root: Array, first: int, end: int, out: Array) -> None:
    """Solve a part of the triangle, for the last column."""
    for k in range(end - 1, first - 1, -1):
        rest = root[k, MOST_CONSTANTS]
        for later in range(k + 1, end):
            rest -= root[k, later] * out[later]
        out[k] = rest / root[k, k] if root[k, k] else 0.0


@subroutine
def _solve(work: _Workspace, nodes: Array, bounds: Array) -> float:
    """Find the coefficients for the present inner constants. Return the squares."""
    count = len(bounds) - 1
    for k in range(len(nodes)):
        if work.slots[k] >= 0:
            nodes[k].value = work.constants[count + work.slots[k]]
    for term in range(count):
        own = nodes[bounds[term] : bounds[term + 1]]
        for block in range(len(work.data)):
            forward(own, work.data, block, work.tape, block)
            store(work.lines, block, 0, load(work.tape, block, len(own) - 1))
        if not _append(work, 0, term):
            return math.inf
    for block in range(len(work.columns)):
        store(work.columns, block, MOST_CONSTANTS, load(work.target, block, 0))
    squares = _orthogonalise(work, MOST_CONSTANTS, count)
    _substitute(work.root, 0, count, work.constants)
    return squares


@subroutine
def _linearise(work: _Workspace, nodes: Array, bounds: Array, inner: int) -> float:
    """Find Gauss-Newton's step in the inner constants. Return the squares that it would save."""
    count, gain = len(bounds) - 1, 0.0
    for block in range(len(work.data)):
        for slot in range(inner):
            store(work.lines, block, slot, 0.0)
    for term in range(count):
        own, slots = nodes[bounds[term] : bounds[term + 1]], work.slots[bounds[term] :]
        has_inner = False
        for k in range(len(own)):
            has_inner |= slots[k] >= 0
        for block in range(len(work.data) if has_inner else 0):
            forward(own, work.data, block, work.tape, block)
            store(work.adjoints, 0, len(own) - 1, work.constants[term])
            backward(own, slots, work.data, block, work.tape, work.adjoints, work.lines)
    for place in range(count, count + inner):
        _append(work, place - count, place)
        work.root[place, MOST_CONSTANTS] = _dot(work.columns, place, MOST_CONSTANTS)
        gain += work.root[place, MOST_CONSTANTS] ** 2
    _substitute(work.root, count, count + inner, work.steps[1])
    return gain


@subroutine
def _number(work: _Workspace, nodes: Array, count: int) -> int:
    """Give each distinct inner constant a slot, and count them. `steps` has their values."""
    inner = seen = 0
    for k in range(len(nodes)):
        slot = -1
        if nodes[k].role != FIXED:
            slot, value = 0, work.steps[0, seen]
            while slot < inner and work.origins[slot] != value:
                slot += 1
            work.origins[slot] = work.constants[count + slot] = value
            inner, seen = max(inner, slot + 1), seen + 1
        work.slots[k] = slot
    return inner


@kernel
def _project(
    nodes: Array, bounds: Array, steps: int, fine: float, *arrays: Array
) -> tuple[float, int]:
    work, count = _Workspace(*arrays), len(bounds) - 1
    inner = _number(work, nodes, count)
    squares = _solve(work, nodes, bounds)
    while inner and squares < math.inf:
        if not _linearise(work, nodes, bounds, inner) > fine * squares or not steps:
            break
        steps, length, trial = steps - 1, 1.0, math.inf
        for k in range(count, count + inner):
            work.steps[0, k] = work.constants[k]
            length = min(length, REACH * abs(work.constants[k] / work.steps[1, k]))
        for cut in range(CUTS + 1):
            if cut == CUTS:  # no step gains, so go back
                steps, length = 0, 0.0
            for k in range(count, count + inner):
                work.constants[k] = work.steps[0, k] + length * work.steps[1, k]
            trial, length = _solve(work, nodes, bounds), 0.3 * length
            if trial < squares:
                break
        squares = trial
    return squares, inner


class Projector:
    """Fits sums of terms to one regression."""

    def __init__(self, regression: LinearProblem) -> None:
        data, matrix = to_blocks(regression.X), to_blocks(regression.matrix, 0.0)
        self._rows, size = len(regression.target), MOST_CONSTANTS + 1
        self._work = _Workspace(
            data, matrix, to_blocks(regression.target[:, None], 0.0),
            allocate(len(data), LONGEST_TERM), allocate(1, LONGEST_TERM),
            allocate(len(data), size), allocate(len(matrix), size), np.zeros((size, size)),
            np.zeros(MOST_NODES, np.int32), np.zeros(size), np.zeros((2, size)), np.zeros(size),
        )  # fmt: skip
        self._count = 0

    def fit(self, terms: Sequence[Term], steps: int = STEPS) -> Projection | None:
        """None if a term is undefined on some row, or the others can stand in for it."""
        codes, work = [form_of(term.shape).code for term in terms], self._work
        sizes = [len(code) // NODE.itemsize for code in codes]
        given = [value for term in terms for value in term.constants]
        is_long = sum(sizes) > MOST_NODES or max(sizes, default=0) > LONGEST_TERM
        if is_long or len(terms) + len(given) > MOST_CONSTANTS:
            return None
        nodes, bounds = (
            np.frombuffer(bytearray().join(codes), NODE),
            np.array([0, *accumulate(sizes)]),
        )
        work.steps[0, : len(given)] = given
        squares, inner = _project(nodes, bounds, steps, SETTLED / self._rows, *work)
        self._count = count = len(terms) + inner
        constants = work.constants[:count].tolist()
        strengths = np.abs(work.constants * work.root.diagonal())[:count].tolist()
        if not math.isfinite(squares + sum(strengths)):
            return None
        if inner and steps:
            values = dict(zip(work.origins[:inner].tolist(), constants[len(terms) :], strict=True))
            terms = [term.moved(values) for term in terms]
        equation = TermSum(tuple(terms), tuple(constants[: len(terms)]))
        return Projection(equation, squares, strengths)

    def span(self) -> Array:
        """For the last fit: orthonormal lines that span its derivatives, and then its residuals."""
        columns = self._work.columns[:, [*range(self._count), MOST_CONSTANTS]]
        return from_blocks(columns, self._rows)

"""Levenberg-Marquardt on the normal equations: the quick fitter that searches use.

It minimises the sum over rows of (weight * (T(formula) - T(target)))**2, for a transform T.
A parameter map gives each node, in each group of rows, the parameter that it takes its value
from. So a constant is fixed (no parameter), free, tied (a shared parameter), or fitted for each
group (another parameter in each).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.expression.operators import FACTOR
from eqseek.jit import maths
from eqseek.jit.blocks import (
    Array,
    allocate,
    dispatch,
    fill,
    lane_count,
    load,
    recipe,
    store,
    to_blocks,
    total,
)
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.evaluate import concatenate
from eqseek.kernels.machine import backward, forward

IDENTITY, ASINH = 0, 1
_transform = dispatch([lambda f: (f, 1), maths.asinh_and_slope], outputs=2)
_IN_NUMPY = (np.asarray, np.arcsinh)

_subtract_multiple = recipe(lambda line, ratio, other: maths.fma(-ratio, other, line))

LANES = lane_count()
TARGET, WEIGHT = 0, 1
FIRST_DAMPING = 1e-2
RETRIES = 6  # of one step, each with more damping
SLOW_GAIN, SLOW_STEPS = 0.97, 3  # this many steps that gain so little end a hasty fit
HORIZON = 8.0  # steps over which the present rate of gain is projected
LONGEST_BEND = 3.0  # a coefficient asked to move by more times its size may change sign instead


class Rows(NamedTuple):
    """What a fit is fitted to. No block mixes groups, and padding has no weight."""

    data: Array
    goal: Array  # the transformed target and the weight
    groups: Array  # of each block
    transform: int
    gain: float  # what values are multiplied by before the transform


class Effort(NamedTuple):
    """When a fit gives up. With both losses infinite, it runs until it converges."""

    steps: int
    record: float  # above this loss, slow progress ends the fit
    rival: float  # and so does progress that would not reach this loss


class Workspace(NamedTuple):
    """Scratch memory for one thread's fits."""

    tape: Array
    adjoints: Array
    jacobian: Array  # with the residuals in the last place
    normal: Array  # the upper triangle of the normal equations, a line to a shelf
    upper: Array  # the same after elimination
    ratios: Array  # its lines, divided by their pivots
    vectors: Array  # the step, trial parameters and damping scales


def make_rows(
    X: Array,
    y: Array,
    weights: Array | None = None,
    transform: int = IDENTITY,
    gain: float = 1.0,
    groups: Array | None = None,
) -> Rows:
    """Lay out rows for fitting. `groups` numbers each row's group from zero."""
    goal = np.column_stack(
        [_IN_NUMPY[transform](y * gain), np.ones(len(y)) if weights is None else weights]
    )
    if groups is None:
        data = to_blocks(X)
        return Rows(data, to_blocks(goal, 0), np.zeros(len(data), np.int64), transform, gain)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    order = np.concatenate([np.pad(m, (0, -len(m) % lane_count()), "edge") for m in members])
    goal = goal[order]
    goal[1:][order[1:] == order[:-1], WEIGHT] = 0
    of_blocks = groups[order[:: lane_count()]].astype(np.int64)
    return Rows(to_blocks(X[order]), to_blocks(goal), of_blocks, transform, gain)


def make_workspace(blocks: int, nodes: int, parameters: int) -> Workspace:
    matrices = allocate(3 * (parameters + 1), parameters // LANES + 1)
    matrices[:] = 0  # unused lanes are computed too, and stray subnormals would slow them
    normal, upper, ratios = matrices.reshape(3, parameters + 1, -1, LANES)
    tape, adjoints = allocate(blocks, nodes), allocate(1, nodes)
    jacobian, vectors = allocate(blocks, parameters + 2), np.zeros((3, parameters + 1))
    return Workspace(tape, adjoints, jacobian, normal, upper, ratios, vectors)


@subroutine
def measure(nodes: Array, slots: Array, values: Array, rows: Rows, work: Workspace) -> float:
    """The loss at these parameter values. It leaves the residuals and their slopes in `work`."""
    squares, group, last = fill(work.tape, 0.0), -1, work.jacobian.shape[1] - 1
    for block in range(len(rows.data)):
        if rows.groups[block] != group:
            group = rows.groups[block]
            for k in range(len(nodes)):
                if slots[group, k] >= 0:
                    nodes[k].value = values[slots[group, k]]
        forward(nodes, rows.data, block, work.tape, block)
        value, slope = _transform(
            rows.transform, load(work.tape, block, len(nodes) - 1) * rows.gain
        )
        weight = load(rows.goal, block, WEIGHT)
        residual = (value - load(rows.goal, block, TARGET)) * weight
        store(work.jacobian, block, last, residual)
        store(work.jacobian, block, last - 1, slope * weight * rows.gain)
        squares += residual * residual
    loss: float = total(squares)
    return loss if loss < math.inf else math.inf


@subroutine
def linearise(nodes: Array, slots: Array, count: int, rows: Rows, work: Workspace) -> None:
    """After `measure`, form the normal equations, with the gradient as line `count`."""
    jacobian, last = work.jacobian, work.jacobian.shape[1] - 1
    for block in range(len(rows.data)):
        store(work.adjoints, 0, len(nodes) - 1, load(jacobian, block, last - 1))
        for p in range(count):
            store(jacobian, block, p, 0.0)
        store(jacobian, block, count, load(jacobian, block, last))
        own = slots[rows.groups[block]]
        backward(nodes, own, rows.data, block, work.tape, work.adjoints, jacobian)
    for p in range(count + 1):
        for q in range(min(p + 1, count)):
            products = load(jacobian, 0, p) * load(jacobian, 0, q)
            for block in range(1, len(rows.data)):
                products += load(jacobian, block, p) * load(jacobian, block, q)
            work.normal[q, p // LANES, p % LANES] = total(products)


@subroutine
def _solve(count: int, damping: float, work: Workspace) -> float:
    """Find the damped step by elimination, and return the fall in loss that it promises."""
    step, scales, promise = work.vectors[0], work.vectors[2], 0.0
    upper, ratios, last = work.upper, work.ratios, count // LANES
    for q in range(count):
        own = q // LANES
        for chunk in range(own, last + 1):
            line = load(work.normal, q, chunk)
            for p in range(q):
                line = _subtract_multiple(line, ratios[p, own, q % LANES], load(upper, p, chunk))
            store(upper, q, chunk, line)
        inverse = 1 / (upper[q, own, q % LANES] + damping * scales[q])
        for chunk in range(own, last + 1):
            store(ratios, q, chunk, load(upper, q, chunk) * inverse)
        step[q] = upper[q, last, count % LANES] * inverse
        promise += step[q] * upper[q, last, count % LANES]
    for q in range(count - 1, 0, -1):
        known = step[q]
        for p in range(q):
            step[p] -= ratios[p, q // LANES, q % LANES] * known
    return promise


@subroutine
def _set_scales(nodes: Array, slots: Array, count: int, work: Workspace) -> None:
    """Damp each parameter by its own curvature, so that its units do not matter."""
    scales = work.vectors[2]
    for p in range(count):
        scales[p] = work.normal[p, p // LANES, p % LANES] + 1e-300
    for k in range(len(nodes)):
        # An exponent should move by about one, however little its term matters yet.
        if nodes[k].op == FACTOR and slots[0, k] >= 0:
            scales[slots[0, k]] = 1.0


@subroutine
def _take_step(nodes: Array, slots: Array, values: Array, bend: bool, work: Workspace) -> None:
    """Set the trial parameters. `bend` moves coefficients by factors, as exponents move terms."""
    step, trial = work.vectors[0], work.vectors[1]
    for p in range(len(values)):
        trial[p] = values[p] - step[p]
    for k in range(len(nodes) if bend else 0):
        p = slots[0, k]
        if p >= 0 and nodes[k].op != FACTOR and abs(step[p]) < LONGEST_BEND * abs(values[p]):
            trial[p] = values[p] * math.exp(-step[p] / values[p])


@subroutine
def fit(
    nodes: Array, slots: Array, values: Array, rows: Rows, work: Workspace, effort: Effort
) -> float:
    """Improve `values` in place. Return the loss, which is infinite if any row is undefined."""
    count, loss, steps, trial = len(values), math.inf, effort.steps, work.vectors[1]
    for p in range(count):
        trial[p] = values[p]
    damping, slow, retries, hopeless = FIRST_DAMPING, 0, 0, 0
    while True:
        attempt = measure(nodes, slots, trial, rows, work)
        if attempt < loss:
            slow = slow + 1 if attempt > max(SLOW_GAIN * loss, effort.record) else 0
            hopeless = hopeless + 1 if attempt * (attempt / loss) ** HORIZON > effort.rival else 0
            slow = max(slow, hopeless)
            loss, retries, steps = attempt, 0, steps - 1
            for p in range(count):
                values[p] = trial[p]
            if steps < 0 or slow >= SLOW_STEPS or count == 0:
                return loss
            linearise(nodes, slots, count, rows, work)
            _set_scales(nodes, slots, count, work)
            damping = max(damping / 6, 1e-14)
        elif retries == RETRIES or loss == math.inf:
            return loss
        else:
            damping, retries = damping * 8 + 1e-7 * retries, retries + 1
        if _solve(count, damping, work) < 1e-10 * loss and damping < 1e-6:
            return loss
        _take_step(nodes, slots, values, retries % 2 == 0, work)


@kernel
def _fit_batch(
    nodes: Array,
    bounds: Array,
    slots: Array,
    values: Array,
    starts: Array,
    rows: Rows,
    work: Workspace,
    steps: int,
    losses: Array,
) -> None:
    effort = Effort(steps, math.inf, math.inf)
    for f in range(len(losses)):
        own, start, end = nodes[bounds[f] : bounds[f + 1]], starts[f], starts[f + 1]
        losses[f] = fit(own, slots[f], values[start:end], rows, work, effort)


def fit_parameters(
    formulas: Sequence[Formula],
    maps: Sequence[Array],
    starts: Sequence[Sequence[float] | Array],
    rows: Rows,
    steps: int,
) -> tuple[list[Array], Array]:
    """Fit a batch under parameter maps, each (groups, nodes). Return parameters and losses.

    A map with one line serves every group.
    """
    nodes, bounds = concatenate(formulas)
    longest, ends = max(map(len, formulas)), [0, *accumulate(map(len, starts))]
    slots = np.full((len(formulas), rows.groups.max() + 1, longest), -1, np.int32)
    for own, given in zip(slots, maps, strict=True):
        own[:, : given.shape[1]] = given
    values, losses = np.concatenate(starts, dtype=float), np.empty(len(formulas))
    work = make_workspace(len(rows.data), longest, max(map(len, starts)))
    _fit_batch(nodes, bounds, slots, values, np.array(ends), rows, work, steps, losses)
    return [values[start:end] for start, end in pairwise(ends)], losses


def fit_formulas(
    formulas: Sequence[Formula], rows: Rows, steps: int = 50
) -> tuple[list[Formula], Array]:
    """Fit each formula's constants from their present values. Return formulas and losses."""
    maps = [np.array([formula.slots]) for formula in formulas]
    values, losses = fit_parameters(formulas, maps, [f.constants for f in formulas], rows, steps)
    return [f.with_constants(v.tolist()) for f, v in zip(formulas, values, strict=True)], losses

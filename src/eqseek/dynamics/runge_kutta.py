"""Adaptive Runge-Kutta steps with forward sensitivities, on postfix formulas.

Each lane of a block integrates its own piece of a time course, so 32 cost the same as one. The
lanes go from row to row together, each step being the same share of every lane's interval. So no
step straddles a kink of the inputs, and no output is interpolated.

A state has `width` places: its value and then, if wanted, its derivatives by the piece's starting
states and by the constants. They are the exact derivatives of the steps that were taken.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from eqseek.jit.blocks import Array, fill, load, store
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.machine import backward, forward

DONE, DIVERGED, EXHAUSTED = 0, 1, 2
NOW, STAGE, BASE, SLOPES = 0, 1, 2, 3  # the shelves of `Workspace.states`
SPAN, ERROR, CLOCK = 0, 1, 2  # the places of `Workspace.lanes`; then each column's origin and rise
NEWTON_STEPS, NEWTON_TOLERANCE = 7, 1e-3  # the latter is squared, and in units of the tolerance
SAFETY, LEAST_GROWTH, MOST_GROWTH = 0.9, 0.1, 5.0


class Tableau(NamedTuple):
    """A Butcher tableau whose last stage is the solution. It may be diagonally implicit."""

    a: Array
    c: Array
    error: Array  # the weights, less those of the embedded method
    order: float


class RateProgram(NamedTuple):
    """The rates. Their columns are the states, the inputs, time and then the constants."""

    nodes: Array
    slots: Array  # of each node among the states and the constants, or -1
    bounds: Array  # of each rate among the nodes
    reads: Array  # whether each rate reads each state


class Pieces(NamedTuple):
    """What to integrate, a piece to a lane."""

    drive: Array  # by row: the inputs, and time
    first: Array  # each piece's first row
    intervals: Array
    outputs: Array  # where its rows go in the output


class Control(NamedTuple):
    tolerance: float  # of a step's error, as a share of |state| + floor
    floors: Array
    ceilings: Array  # a state beyond its ceiling has blown up
    least_step: float  # as a share of an interval
    steps: int  # the most, for each interval
    spare_steps: int  # and for each block of pieces
    is_strict: bool  # whether one piece's failure ends them all


class StepWorkspace(NamedTuple):
    columns: Array
    tape: Array
    adjoints: Array
    gradients: Array  # a shelf for each rate: its derivatives by `slots`, and then its value
    states: Array
    matrix: Array  # Newton's, factorised; and a last shelf for a right-hand side
    lanes: Array
    active: Array


@subroutine
def _evaluate(program: RateProgram, work: StepWorkspace, width: int, differentiate: bool) -> None:
    nodes, slots, bounds, _ = program
    columns, tape, adjoints, gradients = work.columns, work.tape, work.adjoints, work.gradients
    last = gradients.shape[1] - 1
    for i in range(len(gradients)):
        store(columns, 0, i, load(work.states, STAGE, i * width))
    for i in range(len(gradients)):
        own = nodes[bounds[i] : bounds[i + 1]]
        forward(own, columns, 0, tape, 0)
        store(gradients, i, last, load(tape, 0, len(own) - 1))
        if differentiate:
            for slot in range(last):
                store(gradients, i, slot, 0.0)
            store(adjoints, 0, len(own) - 1, 1.0)
            backward(own, slots[bounds[i] :], columns, 0, tape, adjoints, gradients[i : i + 1])


@subroutine
def _explicit_slopes(reads: Array, gradients: Array, states: Array, width: int, shelf: int) -> None:
    count = len(gradients)
    for i in range(count):
        store(states, shelf, i * width, load(gradients, i, gradients.shape[1] - 1))
        for c in range(1, width):
            slope = load(gradients, i, c - 1) if c > count else fill(states, 0.0)
            for j in range(count):
                if reads[i, j]:
                    slope += load(gradients, i, j) * load(states, STAGE, j * width + c)
            store(states, shelf, i * width + c, slope)


@subroutine
def _factorise(work: StepWorkspace, share: float) -> None:
    """LU of I - h*J. Lanes cannot pivot apart; a small pivot costs a rejected step."""
    matrix, count = work.matrix, len(work.gradients)
    h = load(work.lanes, 0, SPAN) * share
    for i in range(count):
        for j in range(count):
            store(matrix, i, j, (1.0 if i == j else 0.0) - h * load(work.gradients, i, j))
    for k in range(count):
        for i in range(k + 1, count):
            ratio = load(matrix, i, k) / load(matrix, k, k)
            store(matrix, i, k, ratio)
            for j in range(k + 1, count):
                store(matrix, i, j, load(matrix, i, j) - ratio * load(matrix, k, j))


@subroutine
def _solve(matrix: Array) -> None:
    count = len(matrix) - 1
    for i in range(count):
        for j in range(i):
            known = load(matrix, i, j) * load(matrix, count, j)
            store(matrix, count, i, load(matrix, count, i) - known)
    for i in range(count - 1, -1, -1):
        rest = load(matrix, count, i)
        for j in range(i + 1, count):
            rest -= load(matrix, i, j) * load(matrix, count, j)
        store(matrix, count, i, rest / load(matrix, i, i))


@subroutine
def _worst(work: StepWorkspace, control: Control, width: int) -> tuple[float, int]:
    """The largest mean square of the right-hand side, in tolerances; and the lane that has it."""
    count, squares = len(work.gradients), fill(work.lanes, 0.0)
    for i in range(count):
        now, then = load(work.states, NOW, i * width), load(work.states, STAGE, i * width)
        ratio = load(work.matrix, count, i) / ((abs(now) + abs(then)) * 0.5 + control.floors[i])
        squares += ratio * ratio
    store(work.lanes, 0, ERROR, squares / (count * control.tolerance * control.tolerance))
    worst, where = 0.0, 0
    for lane in range(len(work.active)):
        error = work.lanes[0, ERROR, lane]
        if work.active[lane] and not error <= worst:
            worst, where = error if error < math.inf else math.inf, lane
    return worst, where


@subroutine
def _newton_step(work: StepWorkspace, width: int, share: float) -> None:
    """Towards stage = base + h*f(stage). The step is left as the right-hand side."""
    states, count = work.states, len(work.gradients)
    h = load(work.lanes, 0, SPAN) * share
    _factorise(work, share)
    for i in range(count):
        rise = h * load(work.gradients, i, work.gradients.shape[1] - 1)
        defect = load(states, BASE, i * width) - load(states, STAGE, i * width) + rise
        store(work.matrix, count, i, defect)
    _solve(work.matrix)
    for i in range(count):
        store(
            states, STAGE, i * width, load(states, STAGE, i * width) + load(work.matrix, count, i)
        )


@subroutine
def _implicit_slopes(work: StepWorkspace, width: int, share: float, shelf: int) -> None:
    states, count = work.states, len(work.gradients)
    h = load(work.lanes, 0, SPAN) * share
    for c in range(1, width):
        for i in range(count):
            own = h * load(work.gradients, i, c - 1) if c > count else fill(states, 0.0)
            store(work.matrix, count, i, load(states, BASE, i * width + c) + own)
        _solve(work.matrix)
        for i in range(count):
            store(states, STAGE, i * width + c, load(work.matrix, count, i))
    for k in range(count * width):
        store(states, shelf, k, (load(states, STAGE, k) - load(states, BASE, k)) / h)


@subroutine
def _attempt(
    program: RateProgram, tableau: Tableau, control: Control, work: StepWorkspace,
    position: float, step: float, is_primed: bool,
) -> tuple[float, int]:  # fmt: skip
    """One step, whose end is left on the shelf STAGE. Return `_worst` of its error."""
    states, lanes, count = work.states, work.lanes, len(work.gradients)
    width, share, h = states.shape[1] // count, tableau.a[0, 0] * step, load(lanes, 0, SPAN) * step
    for i in range(count):
        store(states, STAGE, i * width, load(states, NOW, i * width))
    for s in range(1 if is_primed else 0, len(tableau.c)):
        for k in range(count * width):
            slope = fill(states, 0.0)
            for r in range(s):
                slope += load(states, SLOPES + r, k) * tableau.a[s, r]
            store(states, BASE if share else STAGE, k, load(states, NOW, k) + h * slope)
        for k in range((lanes.shape[1] - CLOCK) // 2):
            rise = load(lanes, 0, CLOCK + 2 * k + 1) * (position + tableau.c[s] * step)
            store(work.columns, 0, count + k, load(lanes, 0, CLOCK + 2 * k) + rise)
        for iteration in range(NEWTON_STEPS):
            _evaluate(program, work, width, width > 1 or share != 0)
            if not share:
                _explicit_slopes(program.reads, work.gradients, states, width, SLOPES + s)
                break
            _newton_step(work, width, share)
            change, lane = _worst(work, control, width)
            if change < NEWTON_TOLERANCE:
                _implicit_slopes(work, width, share, SLOPES + s)
                break
            if iteration == NEWTON_STEPS - 1:
                return math.inf, lane
    for i in range(count):
        slope = fill(states, 0.0)
        for r in range(len(tableau.c)):
            slope += load(states, SLOPES + r, i * width) * tableau.error[r]
        store(work.matrix, count, i, h * slope)
    if share:  # Shampine's filter: stiff parts of the error are damped in the next step
        _solve(work.matrix)
    return _worst(work, control, width)


@subroutine
def _begin(work: StepWorkspace, starts: Array, constants: Array, head: int) -> None:
    count = len(work.gradients)
    width, first = work.states.shape[1] // count, work.columns.shape[1] - constants.shape[1]
    for i in range(count):
        for c in range(1, width):
            store(work.states, NOW, i * width + c, 1.0 if c == i + 1 else 0.0)
    for lane in range(len(work.active)):
        piece = min(head + lane, len(starts) - 1)
        work.active[lane] = head + lane < len(starts)
        for i in range(count):
            work.states[NOW, i * width, lane] = starts[piece, i]
        for k in range(constants.shape[1]):
            work.columns[0, first + k, lane] = constants[min(piece, len(constants) - 1), k]


@subroutine
def _arrive(work: StepWorkspace, pieces: Pieces, head: int, done: int, out: Array) -> bool:
    """Write out the states after `done` intervals, and set up the next. False if there is none."""
    drive, lanes, states, goes_on = pieces.drive, work.lanes, work.states, False
    for lane in range(len(work.active)):
        if work.active[lane]:
            for k in range(out.shape[1]):
                out[pieces.outputs[head + lane] + done, k] = states[NOW, k, lane]
            work.active[lane] = done < pieces.intervals[head + lane]
        lanes[0, SPAN, lane] = 0.0
        if work.active[lane]:
            row, goes_on = pieces.first[head + lane] + done, True
            for k in range(drive.shape[1]):
                lanes[0, CLOCK + 2 * k, lane] = drive[row, k]
                lanes[0, CLOCK + 2 * k + 1, lane] = drive[row + 1, k] - drive[row, k]
            lanes[0, SPAN, lane] = lanes[0, lanes.shape[1] - 1, lane]
    return goes_on


@subroutine
def _accept(work: StepWorkspace, ceilings: Array) -> int:
    """Move to the step's end. Return a lane that has blown up, or -1."""
    states = work.states
    for k in range(states.shape[1]):
        store(states, NOW, k, load(states, STAGE, k))
        store(states, SLOPES, k, load(states, len(states) - 1, k))
    width = states.shape[1] // len(ceilings)
    for i in range(len(ceilings)):
        for lane in range(len(work.active)):
            if abs(states[NOW, i * width, lane]) > ceilings[i] and work.active[lane]:
                return lane
    return -1


@kernel
def integrate_pieces(
    program: RateProgram, tableau: Tableau, control: Control, work: StepWorkspace, pieces: Pieces,
    starts: Array, constants: Array, out: Array, stops: Array,
) -> int:  # fmt: skip
    """Fill `out`. A piece that fails gets the time in `stops`, and its later rows are untouched."""
    status, lanes, clock = DONE, work.lanes, work.lanes.shape[1] - 2
    for head in range(0, len(starts), len(work.active)):
        _begin(work, starts, constants, head)
        done, wanted, is_primed, left = 0, 1.0, False, control.spare_steps
        while _arrive(work, pieces, head, done, out):
            position, done, left = 0.0, done + 1, left + control.steps
            while position < 1:
                rest = 1 - position  # is halved rather than leave a sliver
                step = rest if rest < 1.1 * wanted else min(wanted, rest / 2)
                error, lane = _attempt(program, tableau, control, work, position, step, is_primed)
                growth = SAFETY * math.pow(error + 1e-30, -0.5 / tableau.order)
                wanted, left = step * min(max(growth, LEAST_GROWTH), MOST_GROWTH), left - 1
                is_primed = tableau.a[0, 0] == 0
                if error <= 1:
                    position = 1.0 if step == rest else position + step
                    lane = _accept(work, control.ceilings)
                elif wanted > max(control.least_step, 1e-14 * position):
                    lane = -1
                if lane >= 0 or left < 0:
                    status = max(status, EXHAUSTED if left < 0 else DIVERGED)
                    for k in range(len(work.active)):
                        if work.active[k] and (k == lane or left < 0):
                            rise = position * lanes[0, SPAN, k]
                            stops[head + k], work.active[k] = lanes[0, clock, k] + rise, False
                    if control.is_strict:
                        return status
                    wanted = 1.0
    return status

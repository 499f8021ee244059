"""Integrate a system over pieces of its time courses: explicitly, or implicitly if it is stiff."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.dynamics.runge_kutta import (
    CLOCK,
    EXHAUSTED,
    SLOPES,
    Control,
    Pieces,
    RateProgram,
    StepWorkspace,
    Tableau,
    integrate_pieces,
)
from eqseek.dynamics.system import System
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import Array, allocate, lane_count
from eqseek.kernels.evaluate import concatenate

STIFF_TOLERANCE = 1e-8  # the least; each further digit takes the implicit method thrice the steps
HASTE = 8  # how much sooner the explicit method gives up, if the implicit one may take over


def _tableau(lines: list[list[float]], embedded: list[float], order: float) -> Tableau:
    a = np.array([line + [0] * (len(lines) - len(line)) for line in lines], float)
    return Tableau(a, a.sum(axis=1), a[-1] - embedded, order)


# fmt: off
DORMAND_PRINCE = _tableau(
    [[], [1/5], [3/40, 9/40], [44/45, -56/15, 32/9],
     [19372/6561, -25360/2187, 64448/6561, -212/729],
     [9017/3168, -355/33, 46732/5247, 49/176, -5103/18656],
     [35/384, 0, 500/1113, 125/192, -2187/6784, 11/84]],
    [5179/57600, 0, 7571/16695, 393/640, -92097/339200, 187/2100, 1/40], 5.0,
)
SDIRK4 = _tableau(  # Hairer and Wanner's, which is L-stable
    [[1/4], [1/2, 1/4], [17/50, -1/25, 1/4], [371/1360, -137/2720, 15/544, 1/4],
     [25/24, -49/48, 125/16, -85/12, 1/4]],
    [59/48, -17/96, 225/32, -85/12, 0], 4.0,
)
# fmt: on


class Integration(NamedTuple):
    status: int
    stops: Array  # the time at which each piece failed, or NaN


class Integrator:
    """One system's rates, ready to run with any constants."""

    def __init__(
        self, system: System, inputs: int, *, sensitivities: bool, may_be_stiff: bool
    ) -> None:
        count, constants = len(system), len(system.constants)
        nodes, bounds = concatenate(system.rates)
        places = np.array(system.joined.slots[: len(nodes)])
        is_state = (nodes["op"] == VARIABLE) & (nodes["link"] < count)
        slots = np.where(is_state, nodes["link"], np.where(places < 0, -1, count + places))
        reads = np.zeros((count, count), bool)
        reads[np.repeat(np.arange(count), np.diff(bounds))[is_state], slots[is_state]] = True
        # A constant is read as a column, so that each lane may have its own.
        nodes["op"][places >= 0] = VARIABLE
        nodes["link"][places >= 0] = count + inputs + 1 + places[places >= 0]
        self._program = RateProgram(nodes, slots.astype(np.int32), bounds, reads)
        self.width = 1 + (count + constants) * sensitivities
        self._may_be_stiff, self.is_stiff = may_be_stiff, False
        shapes = [
            (1, count + inputs + 1 + constants), (1, len(nodes)), (1, len(nodes)),
            (count, count + constants + 1), (SLOPES + len(DORMAND_PRINCE.c), count * self.width),
            (count + 1, count), (1, CLOCK + 2 * (inputs + 1)),
        ]  # fmt: skip
        room, parts = allocate(1, sum(a * b for a, b in shapes))[0], []
        room[:] = 0  # idle lanes must not hold subnormal numbers, which are slow
        for shelves, size in shapes:
            parts.append(room[: shelves * size].reshape(shelves, size, -1))
            room = room[shelves * size :]
        self._work = StepWorkspace._make([*parts, np.zeros(lane_count(), bool)])

    def run(
        self, pieces: Pieces, starts: Array, constants: Array, control: Control, out: Array
    ) -> Integration:
        """`constants` has a line for each piece, or one for all. `out` is (rows, states, width)."""
        stops = np.full(len(starts), np.nan)
        if self.is_stiff:
            own = control._replace(tolerance=max(control.tolerance, STIFF_TOLERANCE))
        else:
            own = control._replace(steps=control.steps // HASTE) if self._may_be_stiff else control
        status = integrate_pieces(
            self._program, SDIRK4 if self.is_stiff else DORMAND_PRINCE, own, self._work, pieces,
            starts, constants, out.reshape(len(out), -1), stops,
        )  # fmt: skip
        if status == EXHAUSTED and self._may_be_stiff and not self.is_stiff:
            self.is_stiff = True
            return self.run(pieces, starts, constants, control, out)
        return Integration(status, stops)

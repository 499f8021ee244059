"""A fitted system's trajectory from any start, and a band about it from drawn constants."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eqseek.dynamics.courses import Array
from eqseek.dynamics.inputs import driving_table, finite_numbers
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.record import Equations
from eqseek.dynamics.runge_kutta import EXHAUSTED, Control, Pieces
from eqseek.dynamics.system import System
from eqseek.errors import InputError
from eqseek.expression.names import find_column
from eqseek.result import bands

TOLERANCE, DRAW_TOLERANCE, SMALL = 1e-10, 1e-6, 1e-4  # the last is of a state's usual size
BLOWN_UP = 1e100
DRAWS, LEAST_DRAWS = 1024, 32  # for a band; and for a rival to take part in it
CHUNK_ROWS = 1024
# Whether each attempt is implicit, and its steps. A stiff system fails the first soon.
ATTEMPTS = ((False, 20_000), (True, 20_000), (False, 1_000_000), (True, 200_000))


class Path(NamedTuple):
    values: Array  # a row for each time; NaN after a failure
    notice: str | None  # of the failure


@dataclass(frozen=True)
class Simulation:
    equations: Equations
    start: Array
    is_fitted: Array  # for each state, whether its start is the fitted run's, and as uncertain
    drive: Array  # the inputs and the time, at each time to integrate over
    places: Array  # of each requested time among those
    group: object = None

    @staticmethod
    def of(
        equations: Equations, start: Any, t: Any, inputs: Any = None, group: object = None
    ) -> Simulation:
        """`start` is the state at the first time. What a mapping leaves out is as it was fitted."""
        times = finite_numbers(t, "the times")
        times = times[:, 0] if times.shape[1:] == (1,) else times
        if times.ndim != 1 or not len(times):
            raise InputError("give a list of times, of which the first is that of the start")
        if (steps := np.diff(times)).min(initial=0) < 0 < steps.max(initial=0):
            raise InputError("the times must rise or fall throughout; sort them")
        drive, places = driving_table(equations.result.inputs, inputs, times)
        return Simulation(equations, *_start(equations, start, group), drive, places, group)

    def path(self) -> Path:
        system = self.equations.system
        runner = _Runner(self, system, self.start[None], np.array([system.constants]), TOLERANCE)
        values = np.concatenate([chunk[0] for chunk in runner.chunks()])[self.places]
        if np.isnan(stop := runner.stops[0]):
            return Path(values, None)
        result = self.equations.result
        axis = result.record.times.get(result.time)
        when = f"{result.time} = {axis.spell(stop) if axis else f'{stop:.6g}'}"
        what = (
            "needs too many steps, and was stopped"
            if runner.is_exhausted
            else "blows up, or becomes undefined,"
        )
        return Path(values, f"the simulation {what} at {when}; later rows have no values")

    def band(
        self, kind: str = "confidence", level: float = 0.95, averaged: bool = True
    ) -> tuple[Array, Array]:
        """The edges that hold the true trajectory, or with "prediction" a new measurement.

        The pick's band allows for its rivals, each as likely as its description is short.
        """
        if kind not in ("confidence", "prediction"):
            raise InputError(f"unknown band {kind!r}; choose from: confidence prediction")
        tail, rng, front = (
            (1 - bands.checked(level)) / 2,
            np.random.default_rng(0),
            self.equations.result.front,
        )
        forms = [self.equations, *front.rivals * (averaged and self.equations is front.choose())]
        weights = np.exp([forms[0].length - each.length for each in forms])
        shares = DRAWS * weights[1:] / weights.sum()
        counts = [2 * int(share / 2) if share >= LEAST_DRAWS else 0 for share in shares]
        pairs = zip(forms, [DRAWS - sum(counts), *counts], strict=True)
        runners = [self._drawn(each, count, rng) for each, count in pairs if count]
        own, edges = self.equations.trajectories, []
        for chunks in zip(*(runner.chunks() for runner in runners), strict=True):
            paths = np.concatenate(chunks)
            if kind == "prediction":
                paths += np.hypot(own.floors, own.shares * paths) * rng.standard_normal(paths.shape)
            # A draw that has blown up may lie on either side.
            low = np.quantile(
                np.nan_to_num(paths, nan=-np.inf, neginf=-np.inf), tail, 0, method="lower"
            )
            high = np.quantile(
                np.nan_to_num(paths, nan=np.inf, posinf=np.inf), 1 - tail, 0, method="higher"
            )
            edges.append((low, high))
        low, high = (np.concatenate(side)[self.places] for side in zip(*edges, strict=True))
        return low, high

    def _drawn(self, equations: Equations, count: int, rng: np.random.Generator) -> _Runner:
        """From Student's distribution about the fit, in mirrored pairs."""
        system, root, doubt = equations.system, equations.root, equations.summed.member.uncertainty
        is_own = len(equations.trajectories.runs) == len(self.equations.trajectories.runs)
        run = equations.run(self.group if is_own else None)
        spread, freedom = equations.start_root(run), max(doubt.freedom if doubt else 1, 1)
        half = rng.standard_normal((count // 2, spread.shape[1]))
        half /= np.sqrt(np.mean(half**2, axis=0) * rng.chisquare(freedom, (len(half), 1)) / freedom)
        z = np.vstack([half, -half])
        limits = np.reshape([each[1:] for each in system.described], (-1, 2)).T
        constants = np.clip(system.constants + z[:, : root.shape[1]] @ root.T, *limits)
        centre, shifts = np.array(run.start) if is_own else self.start, z @ spread.T
        # A state that is always positive stays so, or a logarithm of it would be undefined.
        lows = np.array(equations.result.record.ranges[: len(system)])[:, 0]
        is_kept = (lows > 0) & (centre > 0) & (shifts < 0)
        ratios = np.where(is_kept, shifts, 0) / np.where(centre > 0, centre, 1)
        drawn = np.where(is_kept, centre * np.exp(ratios), centre + shifts)
        is_drawn = self.is_fitted.copy()
        is_drawn[[k for k, known in system.starts.items() if not known.constants]] = False
        starts = np.where(is_drawn, drawn, self.start)
        return _Runner(self, system, starts, constants, DRAW_TOLERANCE)


class _Runner:
    """Integrates some starts and constants side by side, a chunk of the times at a time."""

    def __init__(
        self, task: Simulation, system: System, starts: Array, constants: Array, tolerance: float
    ) -> None:
        self.drive, self.starts, self.constants, self.tolerance = (
            task.drive,
            starts,
            constants,
            tolerance,
        )
        ranges = np.abs(task.equations.result.record.ranges[: len(system)]).max(axis=1)
        sizes = np.where(task.start != 0, np.minimum(ranges, np.abs(task.start)), ranges)
        self.floors = SMALL * np.where(sizes > 0, sizes, 1)
        self.integrator = Integrator(
            system, self.drive.shape[1] - 1, sensitivities=False, may_be_stiff=False
        )
        self.stops, self.is_exhausted = np.full(len(starts), np.nan), False

    def chunks(self) -> Iterator[Array]:
        """Each is (starts, times, states)."""
        states = self.starts
        for first in range(0, max(len(self.drive) - 1, 1), CHUNK_ROWS):
            out = self._advance(states, first, min(CHUNK_ROWS, len(self.drive) - 1 - first))
            states = out[:, -1].copy()
            yield out[:, bool(first) :]

    def _advance(self, states: Array, first: int, intervals: int) -> Array:
        alive = np.flatnonzero(np.isnan(self.stops))
        each, out = (
            np.ones(len(alive), np.int64),
            np.empty((len(states), intervals + 1, states.shape[1])),
        )
        pieces = Pieces(self.drive, first * each, intervals * each, (intervals + 1) * alive)
        ceilings, blocks = np.full(len(self.floors), BLOWN_UP), math.sqrt(len(states))
        for is_stiff, steps in ATTEMPTS:
            self.integrator.is_stiff, out[:] = is_stiff, np.nan
            control = Control(
                self.tolerance, self.floors, ceilings, 1e-30, 30, int(steps / blocks), False
            )
            status, stops = self.integrator.run(
                pieces, states[alive], self.constants[alive], control, out.reshape(-1, out.shape[2])
            )
            if status != EXHAUSTED:
                break
        self.stops[alive], self.is_exhausted = stops, self.is_exhausted or status == EXHAUSTED
        return out


def _start(equations: Equations, given: Any, group: object) -> tuple[Array, Array]:
    names, start = equations.result.states, np.array(equations.run(group).start)
    is_fitted = np.ones(len(names), bool)
    if given is None or (hasattr(given, "keys") and all(isinstance(k, str) for k in given.keys())):  # noqa: SIM118
        for name in [] if given is None else given.keys():
            if name not in (*names, *equations.symbols[: len(names)]):
                raise InputError(
                    f"the start names {name!r}, which is no state; choose from: {', '.join(names)}"
                )
            place = find_column(name, names, "the start")
            start[place], is_fitted[place] = finite_numbers(given[name], "the start").item(), False
        return start, is_fitted
    values = finite_numbers(given, "the start").ravel()
    if len(values) != len(names):
        raise InputError(
            f"the start has {len(values)} values; give one for each of {', '.join(names)}"
        )
    return values.copy(), ~is_fitted

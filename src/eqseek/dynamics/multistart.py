"""Fits a given system from poor starting values or none, with states that were not measured.

Hundreds of drawn constants and starts are integrated side by side. At each knot the measured states
go back to the data while the others run on, which keeps a wrong draw near the rows and yields a
path for each hidden state. The best draws are refined, and then fitted by multiple shooting.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Sequence

import numpy as np

from eqseek.dynamics.courses import Array
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.noise import velocities
from eqseek.dynamics.runge_kutta import Control, Pieces
from eqseek.dynamics.sampling import leading_rows
from eqseek.dynamics.shooting import CEILING, Shooting
from eqseek.dynamics.system import System
from eqseek.dynamics.units import as_pure_number
from eqseek.dynamics.verdict import mean_r2, residuals, serial_excess
from eqseek.fitting.starts import Starts
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model, Unknown

ROWS = 256  # on which the starts are sought
DRAWS, KEPT, FITS = 384, 16, 3  # in a generation; the parents of the next; fitted, first and last
MUTATIONS = (0.4, 0.2, 0.1)  # in decades, for each later generation
MOST_ROUNDS, AGREEING = 8, 2  # rounds; and those that must reach the best fit, to end sooner
EQUAL = 0.1  # nats, within which two fits are one curve
PASSES = 60
TELLING, WHITE = 50, 1.5  # residuals that would show a pattern; and its most standard deviations
HIDDEN_SPREAD = 0.7  # decades, about the largest measured state
SMALL_SHARE = 0.1  # of drawn constants, which are up to three decades below their natural size
FROM_NOTHING = 0.3  # the share of draws in which a hidden state starts near zero


class StartPopulation:
    """A line of values is the constants, and then the starts of the hidden states."""

    def __init__(self, shooting: Shooting, system: System) -> None:
        self.shooting, self.system = shooting, system
        courses, self.guesses = shooting.courses, shooting.guesses.copy()
        is_guessed = courses.measured | (courses.order == 2)
        for state, rate in enumerate(system.rates):
            if len(rate) == 1 and courses.measured[state] and rate.columns:
                for k in (k for k in rate.columns if k < len(system) and not is_guessed[k]):
                    is_guessed[k] = True
                    for run in (run for run in courses.runs if run.stop - run.start > 1):
                        own = velocities(courses.t[run], self.guesses[run, state, None])
                        self.guesses[run, k] = own[:, 0]
        self.hidden, self.count = np.flatnonzero(~is_guessed), len(system.constants)
        self.sizes = np.abs(self.guesses).max(axis=0)
        self.sizes[self.sizes == 0] = self.sizes.max()
        self.known = dict(zip(system.starts, system.over_constants(0)[len(system) :], strict=True))
        for state, (value, _) in system.start_values(np.array(system.constants)).items():
            if state in self.hidden and not system.starts[state].constants:
                self.sizes[state] = max(self.sizes[state], abs(value))

    def draws(self) -> Starts:
        """Constants get their sizes by dimensional analysis, with a range of time scales."""
        courses, system = self.shooting.courses, self.system
        states = self.guesses.copy()
        states[:, self.hidden] = self.sizes[self.hidden]
        scales = courses.span * np.geomspace(2 / len(courses), 1, len(courses))
        table = np.column_stack([states, courses.U, courses.t, scales])
        unknowns = tuple(Unknown(*each) for each in system.described)
        model = Model(as_pure_number(system, len(courses.symbols)), (), unknowns)
        return Starts(model, table, np.ones(len(table)))

    def draw(self, draws: Starts | None, rng: np.random.Generator) -> Array:
        constants = draws.draw(DRAWS, rng) if draws else np.zeros((DRAWS, 0))
        constants[::2] = np.abs(constants[::2])  # most templates are written for positive ones
        is_small = rng.random(constants.shape) < SMALL_SHARE  # as a seed or a slow leak is
        constants *= 10 ** (-3 * rng.random(constants.shape) * is_small)
        for state, formula in self.known.items():
            if len(formula) == len(formula.columns) == 1 and state not in self.hidden:
                constants[:, formula.columns[0]] = self.guesses[0, state]
        shape = (DRAWS, len(self.hidden))
        decades = HIDDEN_SPREAD * rng.standard_normal(shape) - 2.5 * (
            rng.random(shape) < FROM_NOTHING
        )
        signs = np.where(rng.random(shape) < 0.5 * (np.nanmin(self.shooting.courses.X) < 0), -1, 1)
        return self.bounded(np.hstack([constants, self.sizes[self.hidden] * signs * 10**decades]))

    def bounded(self, lines: Array) -> Array:
        for k, (_, lower, upper) in enumerate(self.system.described):
            lines[:, k] = np.clip(lines[:, k], lower, upper)
        return lines

    def run(self, lines: Array, is_patient: bool = False) -> tuple[Array, Array]:
        """Each line's misfit, and its states at the knots. Stiff ones fail, to save time."""
        courses, segments, count = self.shooting.courses, self.shooting.segments, len(lines)
        integrator = Integrator(
            self.system, len(courses.inputs), sensitivities=False, may_be_stiff=is_patient
        )
        limits = (1e-14, 300, 3000) if is_patient else (2e-3, 60, 600)
        control = Control(1e-3, 0.01 * self.sizes, CEILING * self.sizes, *limits, False)
        constants, pieces = np.ascontiguousarray(lines[:, : self.count]), segments.pieces
        knots = np.repeat(self.guesses[pieces.first, None], count, axis=1)
        weights = (courses.counts > 0) / np.where(courses.spreads > 0, courses.spreads, self.sizes)
        targets, squares = np.nan_to_num(courses.X), np.zeros((count, len(self.system)))
        for k, (first, span) in enumerate(zip(pieces.first, pieces.intervals, strict=True)):
            if not (k and segments.is_joined[k - 1]):
                knots[k][:, self.hidden] = lines[:, self.count :]
                for state, formula in self.known.items():
                    knots[k][:, state] = evaluate(formula, constants)
            alive = np.flatnonzero(np.isfinite(squares).all(axis=1))
            each, out = (
                np.ones(len(alive), np.int64),
                np.full((count, span + 1, len(self.system)), np.nan),
            )
            own = Pieces(pieces.drive, first * each, span * each, (span + 1) * alive)
            integrator.run(
                own, knots[k][alive], constants[alive], control, out.reshape(-1, len(self.system))
            )
            rows = slice(first + 1, first + span + 1)
            squares += np.sum(((out[:, 1:] - targets[rows]) * weights[rows]) ** 2, axis=1)
            if segments.is_joined[k]:
                last = np.where(np.isnan(out[:, -1]), knots[k], out[:, -1])
                knots[k + 1][:, self.hidden] = last[:, self.hidden]
        misfits = np.log(squares[:, self.shooting.is_noisy] + 1e-12).sum(axis=1)
        return np.where(np.isfinite(misfits), misfits, np.inf), knots

    def states(self, line: Array) -> Array:
        """From which to fit: at every row, though only the knots' matter."""
        values = self.guesses.copy()
        if len(self.hidden):
            values[self.shooting.segments.pieces.first] = self.run(line[None], True)[1][:, 0]
        return values

    def fit(self, line: Array, deadline: float = math.inf) -> SystemFit | None:
        system = self.system.with_constants(line[: self.count].tolist())
        return self.shooting.fit(
            system, near=self.states(line), passes=PASSES, may_be_stiff=True, deadline=deadline
        )

    def is_final(self, fit: SystemFit | None, first: Array) -> bool:
        """Whether it leaves only noise, and has the first start's signs. No other can beat it."""
        if not (fit and fit.has_converged) or np.any(
            first[: self.count] * fit.system.constants < 0
        ):
            return False
        z = residuals(self.shooting, fit)[:, self.shooting.is_noisy]
        is_white = fit.freedom >= TELLING and serial_excess(z) < WHITE
        return fit.is_exact or (is_white and mean_r2(self.shooting.courses, fit.values) > 0.5)

    def promising(self, lines: Array, rng: np.random.Generator) -> Array:
        """The best few as drawn, which differ; and the best few after some generations."""
        misfits = self.run(lines)[0]
        order = np.argsort(misfits)[:KEPT]
        drawn = lines[order[:FITS]]
        for spread in MUTATIONS:
            parents = lines[order]
            children = parents[rng.integers(len(parents), size=DRAWS // 2)]
            steps = spread * rng.standard_normal(children.shape) * rng.random((len(children), 1))
            lines = np.vstack([parents, self.bounded(children * 10**steps)])
            misfits = np.append(misfits[order], self.run(lines[len(parents) :])[0])
            order = np.argsort(misfits)[:KEPT]
        return np.vstack([lines[order[:FITS]], drawn])


def carried_over(shooting: Shooting, fit: SystemFit) -> Array:
    """First states for these rows, from a fit to them or to their first part."""
    if len(fit.values) == len(shooting.courses):
        return fit.values
    ensemble = StartPopulation(shooting, fit.system)
    return ensemble.states(np.append(fit.system.constants, fit.values[0, ensemble.hidden]))


@np.errstate(all="ignore")
def explore(
    shooting: Shooting,
    system: System,
    started: Sequence[bool],
    deadline: float = math.inf,
    stop: threading.Event | None = None,
) -> SystemFit | None:
    """The best fit from many starts, which are the same in every run. It may be to fewer rows.

    `started` says which constants have values worth starting from.
    """
    sample = leading_rows(shooting.courses, ROWS)
    ensemble = StartPopulation(shooting if sample is shooting.courses else Shooting(sample), system)
    draws = ensemble.draws() if ensemble.count else None
    given = np.where(started, system.constants, draws.natural if draws else 0.0)
    first = ensemble.bounded(np.append(given, ensemble.sizes[ensemble.hidden])[None])[0]
    fits, bests, rng = [ensemble.fit(first, deadline)], [], np.random.default_rng(0)
    if ensemble.is_final(fits[0], first):
        return fits[0]
    try:
        for turn in range(MOST_ROUNDS * bool(len(first))):
            lines = ensemble.draw(draws, rng)
            own = lines[:: 1 + bool(turn), : ensemble.count]  # later, half leave the user's starts
            own[:] = np.where(started, given, own)
            for line in ensemble.promising(lines, rng):
                if any(fits) and (time.monotonic() > deadline or (stop and stop.is_set())):
                    return _best(fits)
                fits.append(ensemble.fit(line, deadline))
                if ensemble.is_final(fits[-1], first):
                    return fits[-1]
            bests.append(min((fit.nll for fit in fits[-2 * FITS :] if fit), default=math.inf))
            best = _best(fits)
            if best and (best.is_exact or sum(b < best.nll + EQUAL for b in bests) >= AGREEING):
                break
    except KeyboardInterrupt:
        if stop is None or not any(fits):
            raise
        stop.set()
    return _best(fits)


def _best(fits: Sequence[SystemFit | None]) -> SystemFit | None:
    """One curve can be written in several ways. Take the user's own, or else the most positive."""
    found = [fit for fit in fits if fit]
    least = min((fit.nll for fit in found), default=0)
    equals = [fit for fit in found if fit.nll < least + EQUAL]
    return min(equals, key=lambda fit: sum(c < 0 for c in fit.system.constants), default=None)

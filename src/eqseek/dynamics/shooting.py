"""Fit a system's constants and starts to time courses, by multiple shooting.

Each run is cut into short segments, whose starting states, the *knots*, are fitted too. The gap
between one segment's end and the next knot counts as a residual, whose deviation is `slack` times
the noise's. A loose fit converges from poor constants, because no error outlives its segment. The
slack then shrinks by stages, until the segments are one trajectory.
"""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.elimination import eliminate, substitute
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.integrator import Integrator
from eqseek.dynamics.noise import FLOOR, Noise, filled
from eqseek.dynamics.runge_kutta import Control
from eqseek.dynamics.segments import Segments
from eqseek.dynamics.system import System
from eqseek.dynamics.trust_region import Steps
from eqseek.jit.blocks import allocate

LOOSE, TIGHT, UNBROKEN = 1.0, 0.02, 4e-4
TIGHTENING = 7.1  # from stage to stage. A larger leap makes the first step after it overshoot
PASSES = 30
SETTLED, ROUGHLY = 0.05, 2.0  # the promised fall in chi-square that ends the last stage, or another
FAILURES, RETREAT = 6, 30.0  # steps in a row; and the longest after one, in its promised effects
FREE_START = 10.0  # the prior deviation of a fitted start, in sizes of its state
UNSEEN = 1e-12  # of a constant's effect on the states: what may reach the measurements by rounding
CEILING = 1e4  # sizes, beyond which a state has blown up
ACCURACY, TOLERANCES = 0.1, (1e-11, 3e-4)  # a step's error, as a share of a gap's deviation
STEPS, STIFF_STEPS = 5.0, 40.0  # for each interval, times the fifth root of 1/tolerance


class Shooting:
    """Time courses and their noise, laid out once for many fits."""

    def __init__(
        self, courses: TimeCourses, noise: Noise | None = None, intervals: int | None = None
    ) -> None:
        self.courses, self.noise = courses, noise or Noise.guess(courses)
        self.intervals, self.segments = intervals, Segments.of(courses, intervals)
        self.guesses = filled(courses)
        rows, measurements = self.segments.rows, self.segments.measurements
        self.targets, self.shapes = np.nan_to_num(courses.X)[rows], 1 / self.noise.shapes[rows]
        self.shapes[measurements] *= np.sqrt(courses.counts)
        self.totals = courses.counts.sum(axis=0)
        self.scatter = np.sum(courses.scatter / self.noise.shapes**2, axis=0)
        self.log_shapes = float(np.sum(courses.counts * np.log(self.noise.shapes)))
        self.is_noisy = courses.measured & ~courses.constant

    def reweighted(self, fit: SystemFit, may_pool: bool = False) -> Shooting:
        """With the noise that a good fit's residuals show."""
        noise = Noise.fitted(self.courses, fit.values, may_pool)
        return Shooting(self.courses, noise, self.intervals)

    @np.errstate(all="ignore")
    def fit(
        self,
        system: System,
        slack: float = TIGHT,
        near: SystemFit | Array | None = None,
        *,
        passes: int = PASSES,
        settled: float = SETTLED,
        rescale: bool = True,
        may_be_stiff: bool = False,
        deadline: float = math.inf,
    ) -> SystemFit | None:
        """None if the system cannot be integrated from where it starts.

        `near` gives the first states, at every row. `passes` bounds the integrations, and
        `deadline` the monotonic clock. Without `rescale`, the noise keeps its levels.
        """
        values = near.values if isinstance(near, SystemFit) else near
        knots = (self.guesses if values is None else values)[self.segments.pieces.first]
        is_same = isinstance(near, SystemFit) and near.system.skeleton == system.skeleton
        first = max(near.slack if isinstance(near, SystemFit) and is_same else LOOSE, slack)
        descent = _Descent(self, system, knots, rescale, may_be_stiff)
        if not descent.begin(first):
            return None
        stages = math.ceil(math.log(first / slack) / math.log(TIGHTENING) - 1e-9)
        for stage in range(stages, 0, -1):
            # The loosest stage has the furthest to go.
            most = descent.passes + max(passes // (2 if stage == stages else 8), 1)
            descent.run(slack * (first / slack) ** (stage / stages), ROUGHLY, most, deadline)
        has_converged = descent.run(slack, settled, max(passes, descent.passes + 1), deadline)
        return descent.result(has_converged)


class _Point(NamedTuple):
    constants: Array
    knots: Array
    slopes: Array  # by line and state: the value, then its derivatives by the knot and constants
    residuals: Array
    tolerance: float


@dataclass
class _Linear:
    """The problem about a point, with the states eliminated."""

    weights: Array
    squares: float
    corner: Array  # R of the constants and the residuals
    tops: Array
    log_determinant: float


class _Descent:
    def __init__(
        self, problem: Shooting, system: System, knots: Array, rescale: bool, may_be_stiff: bool
    ) -> None:
        self.problem, self.system, self.knots, self.rescale = problem, system, knots, rescale
        courses, noise = problem.courses, problem.noise
        self.integrator = Integrator(
            system, len(courses.inputs), sensitivities=True, may_be_stiff=may_be_stiff
        )
        self.patience = STIFF_STEPS if may_be_stiff else STEPS
        own = np.sqrt(np.mean(knots**2, axis=0))
        unknown = np.where(own > 0, own, noise.sizes[courses.measured].max())
        self.sizes = np.where(courses.measured, noise.sizes, unknown)
        self.scales = np.where(courses.measured, noise.scales, unknown)
        self.bounds = np.array([each[1:] for each in system.described]).reshape(-1, 2).T
        is_given = [k in system.starts for k in range(len(system))]
        self.is_known = np.tile(is_given, (len(problem.segments.heads), 1))
        if courses.set_starts is not None:
            self.is_known |= ~np.isnan(courses.set_starts)
        fitted = len(self.bounds.T) + np.sum(~self.is_known)
        self.freedom = float(courses.count - fitted)
        self.freedoms = np.maximum(problem.totals, 1) * max(self.freedom, 0.5) / courses.count
        self.passes, self.slack = 0, LOOSE
        self.set_levels(noise.levels)

    def set_levels(self, levels: Array) -> None:
        """A state that was not measured is given the others' noise, in proportion to its size."""
        problem, levels = self.problem, np.maximum(levels, FLOOR * self.scales)
        shares = (levels / self.scales)[problem.is_noisy]
        self.precision = shares.min()
        typical = math.exp(np.log(shares).sum() / len(shares))
        self.levels = np.where(problem.courses.measured, levels, typical * self.scales)

    @property
    def tolerance(self) -> float:
        return float(min(max(ACCURACY * self.slack * self.precision, TOLERANCES[0]), TOLERANCES[1]))

    def begin(self, slack: float) -> bool:
        self.slack = slack
        constants = np.clip(np.array(self.system.constants, float), *self.bounds)
        # The levels are not known yet, and a poor system does not deserve a fine integration.
        tolerance = TOLERANCES[1] / 10 if slack == LOOSE and self.rescale else self.tolerance
        point = self.evaluate(constants, self.knots, tolerance)
        if point is not None:
            self.point = point
            if slack == LOOSE:
                self.update_levels()
        return point is not None

    def evaluate(self, constants: Array, knots: Array, tolerance: float) -> _Point | None:
        lines, count = self.problem.segments, len(self.system)
        self.passes += 1
        slopes = np.empty((len(lines.rows), count, self.integrator.width))
        steps = int(self.patience * tolerance**-0.2)
        control = Control(tolerance, self.scales, CEILING * self.sizes, 1e-14, steps, steps, True)
        if self.integrator.run(lines.pieces, knots, constants[None], control, slopes).status:
            return None
        slopes[lines.anchors] = np.eye(count, self.integrator.width, 1)
        residuals = slopes[:, :, 0] - self.problem.targets
        residuals[lines.gaps] = slopes[lines.gaps, :, 0] - knots[lines.followers]
        residuals[lines.anchors] = 0  # so a fitted start's prior holds it back, but biases nothing
        if (set_starts := self.problem.courses.set_starts) is not None:
            residuals[lines.anchors] = np.nan_to_num(knots[lines.heads] - set_starts)
        for state, (value, gradient) in self.system.start_values(constants).items():
            residuals[lines.anchors, state] = knots[lines.heads, state] - value
            slopes[lines.anchors, state, 1 + count :] = -gradient
        return _Point(constants, knots, slopes, residuals, tolerance)

    def weights(self) -> Array:
        lines, weights = self.problem.segments, self.problem.shapes / self.levels
        weights[lines.gaps] /= self.slack
        known = weights[lines.anchors] / self.slack
        weights[lines.anchors] = np.where(self.is_known, known, 1 / (FREE_START * self.sizes))
        return np.asarray(weights)

    def squares(self, weights: Array) -> Array:
        weighted = self.point.residuals * weights
        own = np.einsum("ij,ij->j", weighted, weighted)
        return np.asarray(own + self.problem.scatter / self.levels**2)

    def update_levels(self) -> None:
        if not self.rescale:
            return
        problem, squares = self.problem, self.squares(self.weights())
        noisy = problem.is_noisy
        shared = squares[~problem.courses.measured].sum() / self.freedoms[noisy].sum()
        ratios = squares / self.freedoms + shared * noisy
        if problem.noise.is_pooled:
            ratios[noisy] = ratios[noisy] @ self.freedoms[noisy] / self.freedoms[noisy].sum()
        self.set_levels(self.levels * np.sqrt(ratios))

    def linearise(self) -> _Linear:
        lines, point, weights = self.problem.segments, self.point, self.weights()
        count = len(self.system)
        size = 2 * count + len(point.constants) + 1
        rows, triangle = allocate(1, size), np.zeros((size, size))
        rows[:], tops = 0, np.empty((len(point.knots), count, size))
        log_determinant = eliminate(
            point.slopes, point.residuals, weights, lines.edges, lines.is_joined, rows, triangle,
            tops,
        )  # fmt: skip
        weighted = (point.residuals * weights).ravel()
        corner = triangle[2 * count :, 2 * count :]
        if not self.problem.courses.measured.all():
            # A constant that moves only an unseen state leaves rounding errors, which are no slope.
            absorbed = np.abs(tops[:, :, 2 * count : -1]).max(axis=(0, 1))
            corner[:, :-1] *= np.abs(corner[:, :-1]).max(axis=0) > UNSEEN * absorbed
        return _Linear(weights, float(weighted @ weighted), corner, tops, log_determinant)

    def run(self, slack: float, settled: float, passes: int, deadline: float) -> bool:
        """Levenberg-Marquardt at one slack. Return whether it converged."""
        self.slack, self.radius = slack, math.inf
        while True:
            has_time = self.passes < passes and time.monotonic() < deadline
            if has_time and self.point.tolerance > 10 * self.tolerance:
                if not (finer := self.evaluate(*self.point[:2], self.tolerance)):
                    has_time = False
                self.point = finer or self.point
            linear = self.linear = self.linearise()
            if not math.isfinite(linear.squares + linear.log_determinant + linear.corner.sum()):
                return False
            steps = Steps(linear.corner, self.point.constants, self.bounds)
            gain = steps.gain + np.sum(linear.tops[:, :, -1] ** 2)
            # At the floor the levels are too high, and the constants would stop short.
            unit = min(max(linear.squares / max(self.freedom, 1), 1e-8), 1)
            if gain < settled * unit and self.point.tolerance <= 10 * self.tolerance:
                return True
            if not has_time or not self.advance(steps, passes):
                return bool(gain < ROUGHLY)
            self.update_levels()

    def advance(self, steps: Steps, passes: int) -> bool:
        point, linear, moves = self.point, self.linear, np.empty(self.point.knots.shape)
        for failures in range(FAILURES):
            constants, length = steps.within(self.radius)
            share = 0.5 ** max(failures - 1, 0)
            substitute(linear.tops, point.constants - constants, share, moves)
            tolerance = min(self.tolerance, point.tolerance)
            if trial := self.evaluate(constants, point.knots - moves, tolerance):
                weighted = (trial.residuals * linear.weights).ravel()
                if weighted @ weighted < linear.squares:
                    self.point, self.radius = trial, length * (2 if failures else 8) or math.inf
                    return True
            # Constants that nearly cancel make a step far longer than its effect on the residuals.
            self.radius = min(length / 4, RETREAT * math.sqrt(steps.gain))
            if self.passes >= passes:
                break
        return False

    def result(self, has_converged: bool) -> SystemFit | None:
        problem, point, linear = self.problem, self.point, self.linear
        lines, measured = problem.segments, problem.courses.measured
        squares = self.squares(linear.weights)
        priors = np.log(linear.weights[lines.gaps]).sum()
        priors += np.log(linear.weights[lines.anchors]).sum()
        noise = problem.totals @ (np.log(self.levels) + math.log(2 * math.pi) / 2)
        nll = noise + problem.log_shapes + squares.sum() / 2 + linear.log_determinant - priors
        if not math.isfinite(nll + linear.corner.sum()):
            return None
        is_exact = squares.sum() < problem.courses.count and np.all(
            (self.levels <= 1.001 * FLOOR * self.scales)[measured]
        )
        return SystemFit(
            self.system.with_constants(point.constants.tolist()), float(nll),
            point.slopes[lines.measurements, :, 0], self.levels, squares, self.freedom, self.slack,
            bool(is_exact), has_converged, self.passes, linear.corner[:-1, :-1], linear.tops,
        )  # fmt: skip

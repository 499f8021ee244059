"""The weak form: each equation as a regression that needs no derivative of the data.

Both sides of x' = f(x) are integrated against overlapping bumps, which gives D x = V f(x) for two
fixed matrices (Messenger and Bortz's weak SINDy). Noise enters both sides and the bumps overlap,
so the residuals are whitened by their covariance (as in Bortz, Messenger and Dukic's WENDy).

Given a fitted trajectory, the same is done to the data's deviations from it. The quadrature's
error then all but cancels, and f is read on states that are almost free of noise.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import block_diag, cholesky, orth, solve_triangular

from eqseek.data.dataset import Array
from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.smoothing import SHORT, noise_of, smoothed
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import upper
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate_all, gradient

LONGEST_PIECE, LEAST_SAMPLES = 200, 3  # the matrices are dense, so a long run goes in pieces
# Samples to a bump. Fewer bumps lose little, as the signal is smooth, and are quicker to fit.
STRIDE, SHORT_STRIDE, FEW_BUMPS = 2.4, 1.3, 24
WIDTH = 2.5  # of half a bump, in the spacing of their centres
FINEST = 1e-8  # of a state's size: the least noise believed
CLOSEST = 0.05  # of the expected residuals: a closer fit is taken to follow the quadrature's errors
NOISY = 1e-3  # of a state's size: beyond it, splines of high degree only amplify the noise
JITTER = 1e-6  # of each residual's variance: taken as its own, so that whitening stays stable


class Reference(NamedTuple):
    """The best equations so far, and their trajectory if it is worth linearising about."""

    rates: tuple[Formula, ...]
    values: Array | None = None


def _spline(t: Array, at: Array, degree: int, derivative: int = 0) -> Array:
    """The matrix from samples to their spline's values."""
    spline = make_interp_spline(t, np.eye(len(t)), k=min(degree, len(t) - 1 - len(t) % 2 or 1))
    return np.asarray(spline(at, derivative))


def bumps(t: Array, degree: int) -> tuple[Array, Array]:
    """V and D: the integrals of each bump against a spline through the samples, and its slope."""
    count, steps = len(t), np.diff(t)[:, None]
    points, weights = np.polynomial.legendre.leggauss(5)
    places = (np.arange(count - 1)[:, None] + (points + 1) / 2).ravel()
    at = np.interp(places, np.arange(count), t)
    total = min(round(count / SHORT_STRIDE), max(round(count / STRIDE), FEW_BUMPS))
    centres = np.linspace(0, count - 1, max(total, 2))
    reach = (places - centres[:, None]) / (WIDTH * centres[1])
    tests = np.clip(1 - reach**2, 0, None) ** 4 * (steps * weights / 2).ravel()
    return tests @ _spline(t, at, degree), tests @ _spline(t, at, degree, 1)


class _Reading(NamedTuple):
    """One state's deviation from the reference, along one piece."""

    source: int  # the measured state that it comes from: itself, or a velocity's position
    raw: Array
    smooth: Array
    noise: Array  # from each of the source's samples, at one standard deviation


class WeakForm:
    """Of a table whose states were all measured, or are the velocities of those that were."""

    def __init__(self, courses: TimeCourses) -> None:
        self.courses, self.count = courses, len(courses.states)
        self.measured = self.count // courses.order
        self._sizes = np.sqrt(np.nanmean(courses.X[:, : self.measured] ** 2, axis=0))
        self._sizes[self._sizes == 0] = 1.0
        self.pieces = [piece for run in courses.runs for piece in self._pieces(run)]
        self.rows = np.concatenate([np.zeros(0, int), *self.pieces])

    def _pieces(self, run: slice) -> list[Array]:
        """Of the rows at which every state can be interpolated."""
        is_seen = self.courses.counts[:, : self.measured] > 0
        rows, found = np.arange(run.start, run.stop), []
        for piece in np.array_split(rows, -(-len(rows) // LONGEST_PIECE)):
            seen = is_seen[piece]
            if seen.sum(axis=0).min() >= LEAST_SAMPLES:
                first, last = (
                    seen.argmax(axis=0).max(),
                    len(piece) - seen[::-1].argmax(axis=0).max(),
                )
                found += [piece[first:last]] * bool(last - first >= LEAST_SAMPLES)
        return found

    def _samples(self, state: int) -> list[Array]:
        """For each piece, the rows that measure a state, with the nearest beyond each end."""
        courses, found = self.courses, []
        seen = np.flatnonzero(courses.counts[:, state])
        for piece in self.pieces:
            first, last = (
                np.searchsorted(seen, piece[0], "right") - 1,
                np.searchsorted(seen, piece[-1]),
            )
            found.append(seen[first : last + 1])
        return found

    def _noise(self, state: int, base: Array | None) -> list[tuple[Array, Array, Array, Array]]:
        """For each piece: its samples' times and deviations from `base`, and their variances."""
        courses, series = self.courses, []
        for rows in self._samples(state):
            x, counts = courses.X[rows, state], courses.counts[rows, state]
            series.append(
                (courses.t[rows], x if base is None else x - base[rows, state], x, counts)
            )
        floor = (FINEST * self._sizes[state]) ** 2
        found = zip(series, noise_of(series, courses.noise), strict=True)
        return [(t, x, noise + floor, rough) for (t, x, _, _), (noise, rough) in found]

    def _leaps(self, state: int) -> list[Array]:
        """The variance that stands for a step across much of a state's range.

        No quadrature is right there, and under noise the differences would not show it.
        """
        series = [self.courses.X[rows, state] for rows in self._samples(state)]
        span = np.ptp(np.concatenate(series)) or 1.0
        steps = (np.pad(np.abs(np.diff(x)), 1) / span for x in series)
        return [(span * np.maximum(own[:-1], own[1:]) ** 3 / 2) ** 2 for own in steps]

    @cached_property
    def degree(self) -> int:
        """Of the splines."""
        noises = [
            np.concatenate([v for _, _, v, _ in self._noise(k, None)]) for k in range(self.measured)
        ]
        is_noisy = np.max(np.sqrt([np.median(each) for each in noises]) / self._sizes) > NOISY
        return 3 if is_noisy or min(map(len, self.pieces)) < SHORT else 7

    @cached_property
    def matrices(self) -> list[tuple[Array, Array]]:
        return [bumps(self.courses.t[piece], self.degree) for piece in self.pieces]

    def _readings(self, base: Array | None) -> list[list[_Reading]]:
        """By piece and state."""
        found: list[dict[int, _Reading]] = [{} for _ in self.pieces]
        for state in range(self.measured):
            noises = zip(self._noise(state, base), self._leaps(state), strict=True)
            for own, piece, (noise, leaps) in zip(found, self.pieces, noises, strict=True):
                t, x, variances, rough = noise
                rough = rough + leaps * (self.degree == 3)
                is_noisy = np.sqrt(np.median(variances)) > NOISY**2 * self._sizes[state]
                smooth = smoothed(t, x, np.sqrt(variances)) if is_noisy and self.degree == 3 else x
                for derivative in range(self.courses.order):
                    spline = _spline(t, self.courses.t[piece], self.degree, derivative)
                    own[state + derivative * self.measured] = _Reading(
                        state, spline @ x, spline @ smooth, spline * np.sqrt(variances + rough)
                    )
        return [[own[state] for state in range(self.count)] for own in found]

    def regressions(
        self, reference: Reference, states: Sequence[int], is_joint: bool = False
    ) -> list[LinearProblem]:
        """For these states' rates. A joint one takes the forms of the other rates to be right."""
        courses, rows, base = self.courses, self.rows, reference.values
        readings = self._readings(base)
        smooth = np.vstack([np.column_stack([each.smooth for each in own]) for own in readings])
        given = np.column_stack([courses.U[rows], courses.t[rows]])
        X = np.hstack([smooth + (0 if base is None else base[rows]), given])
        rates, known = [reference.rates[k] for k in states], np.zeros((len(states), len(rows)))
        if base is not None:
            known = evaluate_all(rates, np.hstack([base[rows], given]))
        slopes = np.nan_to_num([gradient(rate, X)[1] for rate in rates], posinf=0, neginf=0)
        ends = np.cumsum([0, *map(len, self.pieces)])
        sides = [
            self._sides(k, readings[k], states, slopes[:, :, own], known[:, own])
            for k, own in enumerate(map(slice, ends, ends[1:]))
        ]
        V = block_diag(*(V for V, _ in self.matrices))
        whitened = _jointly(sides, V, rates, X) if is_joint else _singly(sides, V)
        return [
            LinearProblem(X, matrix, target, *self._table(readings, state, own))
            for state, own, (matrix, target) in zip(states, known, whitened, strict=True)
        ]

    def _sides(
        self,
        piece: int,
        readings: list[_Reading],
        states: Sequence[int],
        slopes: Array,
        known: Array,
    ) -> tuple[Array, Array]:
        """By equation and bump: what V f should be, and its change with each sample's noise."""
        V, D = self.matrices[piece]
        targets, noises = [], []
        for state, own, rate in zip(states, slopes, known, strict=True):
            lost = sum(own[k] * (each.raw - each.smooth) for k, each in enumerate(readings))
            targets.append(D @ readings[state].raw + V @ (rate - lost))
            parts = [np.zeros((len(V), each.noise.shape[1])) for each in readings[: self.measured]]
            for k, each in enumerate(readings):
                if k == state or own[k].any():
                    parts[each.source] += ((k == state) * D - V * own[k]) @ each.noise
            noises.append(np.hstack(parts))
        return np.array(targets), np.array(noises)

    def _table(
        self, readings: list[list[_Reading]], state: int, known: Array
    ) -> tuple[Array, Array, float]:
        """A state's rate on each row, its deviation in proportion, and the least level."""
        slopes, deviations = [], []
        for piece, own in zip(self.pieces, readings, strict=True):
            t = self.courses.t[piece]
            matrix = _spline(t, t, self.degree, 1)
            slopes.append(matrix @ own[state].smooth)
            deviations.append(np.linalg.norm(matrix @ own[state].noise, axis=1))
        source = readings[0][state].source
        noise = np.concatenate([np.linalg.norm(own[source].noise, axis=1) for own in readings])
        least = FINEST * self._sizes[source] * np.sqrt(np.mean(noise**-2.0))
        return (
            known + np.concatenate(slopes),
            np.concatenate(deviations),
            max(float(least), CLOSEST),
        )


def _whitener(noise: Array) -> Array:
    covariance = noise @ noise.T
    covariance += JITTER * np.diag(covariance.diagonal())
    return np.asarray(solve_triangular(cholesky(covariance, True), np.eye(len(noise)), lower=True))


def _singly(sides: list[tuple[Array, Array]], V: Array) -> list[tuple[Array, Array]]:
    found = []
    for k in range(len(sides[0][0])):
        whitener = block_diag(*(_whitener(noises[k]) for _, noises in sides))
        found.append((whitener @ V, whitener @ np.concatenate([own[k] for own, _ in sides])))
    return found


def _jointly(
    sides: list[tuple[Array, Array]], V: Array, rates: Sequence[Formula], X: Array
) -> list[tuple[Array, Array]]:
    """Each equation, given the others' residuals, and whatever the others' constants may be."""
    count, blocks = len(rates), to_blocks(X)
    whiteners = [np.hsplit(_whitener(np.vstack(list(noises))), count) for _, noises in sides]
    maps = [block_diag(*own) for own in zip(*whiteners, strict=True)]
    targets = np.hstack([own for own, _ in sides])
    fitted = [differentiate(rate, blocks, len(X)) for rate in rates]
    misses = [maps[k] @ (targets[k] - V @ fitted[k][0]) for k in range(count)]
    found = []
    for k in range(count):
        others = [j for j in range(count) if j != k]
        whole = np.column_stack([maps[k], maps[k] @ targets[k] + sum(misses[j] for j in others)])
        free = np.hstack([whole[:, :0], *(maps[j] @ (V @ fitted[j][1].T) for j in others)])
        if free.size:
            basis = orth(free / (np.linalg.norm(free, axis=0) + 1e-300))
            whole -= basis @ (basis.T @ whole)
        root = upper(whole)[: len(V)]
        found.append((root[:, :-1] @ V, root[:, -1]))
    return found

"""The noise in each state: of one size, in proportion to the value, or the sum of the two."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses

# Simulated tables carry their solver's error, which is smooth, so that spurious terms would fit it.
# Agreement closer than this share of a state's size therefore earns nothing.
FLOOR = 1e-6
LEAST_KNEE, KNEES = 1e-7, 12  # as a share of a state's size; and how many are tried
STENCIL, MOST_CELLS = 7, 4000  # rows in a divided difference; cells that choose a state's shape
SHAPE_COST = 2.0  # nats, for each thing about the noise that is fitted
# A rough model misses large values by more, which passes for relative noise. So relative noise
# pays up to this many nats a measurement, in full from this share of the value.
ROUGHNESS_COST, ROUGH = 0.3, 0.25


@dataclass(frozen=True, eq=False)
class Noise:
    """A measurement of x has the standard deviation level * hypot(1, x / knee)."""

    levels: Array  # of each state; one for a state that was not measured
    knees: Array  # infinite for additive noise
    sizes: Array  # each state's root mean square
    shapes: Array  # the second factor, in each cell
    is_pooled: bool = False  # whether the states share one level, or one share of the value

    @staticmethod
    def guess(courses: TimeCourses) -> Noise:
        """From the rows alone, by high-order divided differences, which cancel a smooth curve."""
        values = filled(courses)
        padded = np.pad(values**2, [(1, 1), (0, 0)], "edge")
        smooth = np.sqrt((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4)
        samples = [_differences(courses, k) for k in range(len(courses.states))]
        noise = _shaped(courses, samples, smooth, power=1)
        levels = [
            np.median(np.abs(errors) / np.hypot(1, sizes / knee)) / 0.6745 if len(errors) else size
            for (errors, sizes), knee, size in zip(samples, noise.knees, noise.sizes, strict=True)
        ]
        return noise.with_levels(np.array(levels))

    @staticmethod
    def fitted(courses: TimeCourses, values: Array, may_pool: bool = False) -> Noise:
        """From the residuals of fitted states, by maximum likelihood."""
        counts = np.maximum(courses.counts, 1)
        squares = np.nan_to_num(values - courses.X) ** 2 + courses.scatter / counts
        samples = [
            (np.sqrt(errors[kept]), np.abs(x[kept]))
            for errors, x, kept in zip(squares.T, values.T, courses.counts.T > 0, strict=True)
        ]
        noise, totals = _shaped(courses, samples, values, power=2), courses.counts.sum(axis=0)
        variances = np.sum(courses.counts * squares / noise.shapes**2, axis=0)
        noise = noise.with_levels(np.sqrt(variances / np.maximum(totals, 1)))
        kept = courses.measured & ~courses.constant
        if not may_pool or kept.sum() < 2 or len(set(np.isinf(noise.knees[kept]))) > 1:
            return noise
        shares, weights = (noise.levels / noise._units)[kept], totals[kept]
        common = math.sqrt(np.average(shares**2, weights=weights))
        if weights @ np.log(common / shares) > SHAPE_COST * (kept.sum() - 1):
            return noise
        return replace(noise, is_pooled=True).with_levels(common * noise._units)

    @cached_property
    def _units(self) -> Array:
        """What pooled levels are in proportion to."""
        return np.where(np.isinf(self.knees), 1, self.knees)

    @cached_property
    def scales(self) -> Array:
        """The size of each state below which its errors are absolute."""
        return np.asarray(np.minimum(self.sizes, self.knees))

    @property
    def deviations(self) -> Array:
        """Of one measurement, in each cell."""
        return np.asarray(self.levels * self.shapes)

    def with_levels(self, levels: Array) -> Noise:
        return replace(self, levels=np.maximum(levels, FLOOR * self.scales))


def filled(courses: TimeCourses) -> Array:
    """The states, with gaps bridged by lines. Velocities are differences; other states are zero."""
    values = np.zeros(courses.X.shape)
    typical = np.nansum(courses.X, axis=0) / np.maximum((courses.counts > 0).sum(axis=0), 1)
    for run in courses.runs:
        t = courses.t[run]
        for k, x in enumerate(courses.X[run].T):
            known = ~np.isnan(x)
            values[run, k] = np.interp(t, t[known], x[known]) if known.any() else typical[k]
        if courses.order == 2 and len(t) > 1:
            half = len(courses.states) // 2
            values[run, half:] = velocities(t, values[run, :half])
    return values


def velocities(t: Array, X: Array) -> Array:
    """Central differences, over as many rows as it takes for the motion to outweigh the noise."""
    rows, reach = np.arange(len(t)), 1
    while 16 * reach < len(t):
        near, far = (np.mean((X[k:] - X[:-k]) ** 2, axis=0) for k in (reach, 2 * reach))
        if np.all((far >= 2.5 * near) | (far >= X.var(axis=0))):  # 4 if smooth; 1 for noise
            break
        reach *= 2
    early, late = np.maximum(rows - reach, 0), np.minimum(rows + reach, len(t) - 1)
    return np.asarray((X[late] - X[early]) / (t[late] - t[early])[:, None])


def _differences(courses: TimeCourses, state: int) -> tuple[Array, Array]:
    """Combinations of neighbours that are as large as the noise, and the state's size at each."""
    rows = np.flatnonzero(courses.counts[:, state])
    width = STENCIL if len(rows) >= 30 * len(courses.runs) else 3
    runs = np.searchsorted(courses.edges, rows, "right")
    heads = np.flatnonzero(runs[: max(len(rows) - width + 1, 0)] == runs[width - 1 :])
    windows = rows[heads[:: len(heads) // MOST_CELLS + 1, None] + np.arange(width)]
    t, x = courses.t[windows], courses.X[windows, state]
    gaps = (t[:, :, None] - t[:, None, :]) / np.ptp(t, axis=1)[:, None, None] + np.eye(width)
    weights = 1 / gaps.prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return np.sum(weights * x, axis=1), np.sqrt(np.sum((weights * x) ** 2, axis=1))


def _shaped(
    courses: TimeCourses, samples: list[tuple[Array, Array]], values: Array, power: int
) -> Noise:
    """Choose the knees from each state's errors and sizes. A power of 1 resists wild errors."""
    present = [np.abs(x[~np.isnan(x)]) for x in courses.X.T]
    sizes = np.array([math.sqrt(np.mean(x**2)) if x.any() else 1.0 for x in present])
    grids, costs = np.full((len(sizes), KNEES), np.inf), np.zeros((len(sizes), KNEES))
    for k, (errors, magnitudes) in enumerate(samples):
        if len(errors) > 2 and not courses.constant[k] and present[k].any():
            grids[k, :-1] = np.geomspace(
                _least_knee(courses.X[:, k], sizes[k]), sizes[k], KNEES - 1
            )
            step = len(errors) // MOST_CELLS + 1
            shapes = np.hypot(1, magnitudes[::step] / grids[k, :, None])
            levels = np.mean(np.abs(errors[::step] / shapes) ** power, axis=1) ** (1 / power)
            each = np.log(np.maximum(levels, FLOOR * sizes[k] / shapes.mean(axis=1)))
            rough = (
                ROUGHNESS_COST * np.minimum(levels / np.maximum(grids[k], 1e-300) / ROUGH, 1) ** 4
            )
            if levels[-1] > 10 * FLOOR * sizes[k]:  # a solver's error says nothing of noise
                costs[k] = len(errors) * power / 2 * (each + np.log(shapes).mean(axis=1) + rough)
            else:
                costs[k, :-1] = np.inf
    states = np.arange(len(sizes))
    choices = [np.full(len(sizes), KNEES - 1), np.zeros(len(sizes), int), costs.argmin(axis=1)]
    prices = SHAPE_COST * np.array([0, 1, 1 + courses.measured.sum()])
    best = np.argmin([costs[states, choice].sum() for choice in choices] + prices)
    knees = grids[states, choices[{"additive": 0, "relative": 1}.get(courses.noise, int(best))]]
    return Noise(np.ones(len(sizes)), knees, sizes, np.hypot(1, values / knees))


def _least_knee(column: Array, size: float) -> float:
    """Near a zero, the smallest slip in time would pass for a gross error."""
    x = column[~np.isnan(column)]
    has_one_sign = x.min() > 0 or x.max() < 0
    knee = 0.1 * np.abs(x).min() if has_one_sign else np.quantile(np.abs(x[x != 0]), 0.05)
    return float(np.clip(knee, LEAST_KNEE * size, size))

"""A long table, cut down to what a search can afford. The last refit still uses every row.

Rows that are closer than the motion needs are merged by a local polynomial, which keeps what they
say. If too many remain, a few stretches stand for the whole.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.search.smoothing import ORDER, differences

MOST_ROWS, MOST_CELLS, LEAST_ROWS = 450, 1350, 120  # more see weaker terms, and slow every fit
STRETCH, SHORTEST_BINNED = 110, 16  # rows in a stretch; and in a run after merging
# Merging stops when sixth differences, which cancel a curve that is well sampled, exceed the noise
# by this factor and a state's spread by this share.
EXCESS, RESOLUTION = 1.5, 3e-4
DEGREE, CELLS_A_DEGREE = 4, 1.25  # of the local polynomial, which a small bin lowers
PROBED_ROWS = 2000


def thinned(courses: TimeCourses) -> TimeCourses:
    most = int(np.clip(MOST_CELLS // len(courses.states), LEAST_ROWS, MOST_ROWS))
    if len(courses) <= most:
        return courses
    longest, size, noise = np.diff(courses.edges).max(), 1, _roughness(courses)
    widest = min(-(-len(courses) // most), longest // SHORTEST_BINNED)
    best = courses
    while size < widest:
        size = min(max(size + 1, 2 * size), widest)
        trial = _binned(courses, size)
        if np.any(_roughness(trial) > EXCESS * noise + RESOLUTION * np.sqrt(_weights(trial))):
            break
        best = trial
    return best if len(best) <= most else _stretches(best, most)


def _weights(courses: TimeCourses) -> Array:
    return np.asarray(courses.counts.sum(axis=0) / np.maximum((courses.counts > 0).sum(axis=0), 1))


def _roughness(courses: TimeCourses) -> Array:
    """Of each state, as the noise of one measurement would be, for a spread of one."""
    found = np.zeros(len(courses.states))
    for k in np.flatnonzero(courses.spreads):
        squares = [np.zeros(1)]
        for run in courses.runs[:: len(courses.runs) // 20 + 1]:
            seen = run.start + np.flatnonzero(courses.counts[run, k])
            for rows in np.array_split(seen, len(seen) // PROBED_ROWS + 1):
                if (
                    len(rows := rows[: PROBED_ROWS // 4] if len(seen) > PROBED_ROWS else rows)
                    > ORDER
                ):
                    places, weights = differences(courses.t[rows], ORDER)
                    own = np.sum(weights * courses.X[rows[places], k], axis=1) ** 2
                    squares.append(
                        own / np.sum(weights**2 / courses.counts[rows[places], k], axis=1)
                    )
        found[k] = np.sqrt(np.concatenate(squares).mean()) / courses.spreads[k]
    return found


def _binned(courses: TimeCourses, size: int) -> TimeCourses:
    """A row for each `size` in turn, at the middle one's time. Shorter runs are left out."""
    firsts = [np.arange(run.start, run.stop - size + 1, size) for run in courses.runs]
    bins = np.concatenate([own for own in firsts if len(own) > 3])[:, None] + np.arange(size)
    middles = courses.take(bins[:, size // 2])
    offsets = courses.t[bins] - middles.t[:, None]
    degree = min(DEGREE, int(size / CELLS_A_DEGREE))
    basis = np.polynomial.polynomial.polyvander(offsets / np.ptp(offsets, axis=1)[:, None], degree)
    X, counts = middles.X.copy(), middles.counts.copy()
    for k in np.flatnonzero(courses.measured & ~courses.constant):
        given = courses.counts[bins, k]
        is_fitted = np.count_nonzero(given, axis=1) > degree
        weighted = basis[is_fitted] * given[is_fitted, :, None]
        line = np.linalg.pinv(weighted.swapaxes(1, 2) @ basis[is_fitted], hermitian=True)[:, 0]
        values = np.nan_to_num(courses.X[bins[is_fitted], k])
        X[is_fitted, k] = np.einsum("bp,brp,br->b", line, weighted, values)
        counts[is_fitted, k] = 1 / line[:, 0]
    return replace(middles, X=X, counts=counts, scatter=np.zeros(X.shape))


def _stretches(courses: TimeCourses, most: int) -> TimeCourses:
    """Spread from the first row to the last, each as a run of its own."""
    parts = [
        part
        for run in courses.runs
        for part in np.array_split(
            np.arange(run.start, run.stop), -(-(run.stop - run.start) // STRETCH)
        )
    ]
    count = int(np.clip(most * len(parts) // len(courses), 1, len(parts)))
    chosen = [parts[k] for k in np.linspace(0, len(parts) - 1, count).round().astype(int)]
    edges = np.cumsum([0, *map(len, chosen)])
    return replace(courses.take(np.concatenate(chosen)), edges=edges, labels=())

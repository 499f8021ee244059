"""What a fitted system amounts to, judged by its trajectories, in a formula's four words."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from eqseek.diagnostics.sandwich import SUSPICION
from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.noise import FLOOR
from eqseek.dynamics.shooting import FREE_START, TIGHT, Shooting
from eqseek.objectives.rounding import Format
from eqseek.result.record import Evidence, Verdict
from eqseek.selection import verdict as rules
from eqseek.selection.residual_tests import SIGNIFICANCE, SMOOTHED_ROWS, serial_structure, structure
from eqseek.selection.scorer import WORST_ROUNDED

LEAST_ROWS = 6  # of one state, to look for a pattern in


def residuals(shooting: Shooting, fit: SystemFit) -> Array:
    """Measured less fitted, in standard deviations; NaN where nothing was measured."""
    courses = shooting.courses
    deviations = fit.levels * shooting.noise.shapes
    return np.asarray((courses.X - fit.values) * np.sqrt(courses.counts) / deviations)


def r2_by_state(courses: TimeCourses, values: Array) -> list[float | None]:
    counts, X = courses.counts, np.nan_to_num(courses.X)
    means = np.sum(counts * X, axis=0) / np.maximum(counts.sum(axis=0), 1)
    missed, whole = (
        np.sum(counts * (X - f) ** 2 + courses.scatter, axis=0) for f in (values, means)
    )
    varies = (courses.spreads > 0) & ~courses.constant
    return [
        float(1 - a / b) if kept else None for a, b, kept in zip(missed, whole, varies, strict=True)
    ]


def mean_r2(courses: TimeCourses, values: Array) -> float:
    return float(np.mean([r2 for r2 in r2_by_state(courses, values) if r2 is not None]))


def matches_digits(shooting: Shooting, fit: SystemFit) -> bool:
    """Whether the residuals are within the data's own rounding, or a solver's error."""
    if fit.is_exact or shooting.courses.scatter.any() or fit.slack > TIGHT:
        return fit.is_exact
    for x, fitted, size in zip(
        shooting.courses.X.T, fit.values.T, shooting.noise.sizes, strict=True
    ):
        if (kept := ~np.isnan(x)).any():
            written = Format.of(x[kept]).error(x[kept])
            if np.any(np.abs(x - fitted)[kept] > WORST_ROUNDED * (written + FLOOR * size)):
                return False
    return True


def weigh(
    shooting: Shooting, fit: SystemFit, cost: float, is_given: bool
) -> tuple[Verdict, Evidence]:
    """`cost` is that of writing the system down. A form that `is_given` was not searched for."""
    courses, constants = shooting.courses, len(fit.system.constants)
    explained = _standing_still(shooting) - fit.nll
    each = explained / courses.counts[:, shooting.is_noisy].sum()
    is_matched = matches_digits(shooting, fit)
    if (
        is_matched
        and explained > rules.EVIDENCE * cost
        and (is_given or not _is_series(fit, each, courses))
    ):
        return "exact", Evidence(explained, cost)
    z = residuals(shooting, fit)[:, shooting.is_noisy]
    serial = serial_excess(z)
    excess = 0.0 if is_matched and not fit.is_exact else _pattern(shooting, fit, z)
    found = Evidence(
        explained, cost, max(excess, serial), serial=serial if serial > SUSPICION else None
    )
    chance = max(constants, 1) / 2
    if is_given:
        # One that is far worse than standing still is just wrong.
        is_idle = -rules.BEYOND_CHANCE - chance <= explained
        is_idle &= explained < rules.LEAST_GAIN + chance + rules.BEYOND_CHANCE * math.sqrt(chance)
    else:
        is_idle = not any(rate.columns or rate.constants for rate in fit.system.rates)
        is_idle |= explained < chance
    if is_idle:
        return "nothing-found", found
    is_flexible = each > rules.FINE and rules.FLEXIBLE <= constants > courses.count / 8
    is_doubtful = fit.slack > TIGHT or fit.is_exact or fit.freedom < 3 or explained < 0
    is_doubtful |= not is_given and (is_flexible or bool(courses.coarse))
    is_noise = max(excess, serial) < SIGNIFICANCE and not is_doubtful
    return "noise-level" if is_noise else "approximate", found


def _standing_still(shooting: Shooting) -> float:
    """The negative log-likelihood if every rate is zero, with starts priced as a fit's are."""
    courses, nll = shooting.courses, 0.0
    firsts, X = courses.edges[:-1], np.nan_to_num(courses.X)
    counts = np.add.reduceat(courses.counts, firsts)
    means = np.add.reduceat(courses.counts * X, firsts) / np.maximum(counts, 1)
    about = X - np.repeat(means, np.diff(courses.edges), axis=0)
    squares = np.sum(courses.counts * about**2 + courses.scatter, axis=0)
    for k in np.flatnonzero(courses.measured):
        count, size = counts[:, k].sum(), shooting.noise.sizes[k]
        level = max(math.sqrt(squares[k] / count), FLOOR * size)
        nll += count * math.log(level * math.sqrt(2 * math.pi)) + squares[k] / level**2 / 2
        nll += np.log1p(counts[:, k] * (FREE_START * size / level) ** 2).sum() / 2
    return float(nll)


def _is_series(fit: SystemFit, explained: float, courses: TimeCourses) -> bool:
    """Whether some constant only touches up the last digits, as the end of a series does."""
    if len(fit.errors) < 2:
        return False
    digits = np.log(np.abs(fit.system.constants) / fit.errors / math.sqrt(courses.count))
    return bool(digits.min() < rules.FIRM * explained)


def serial_excess(z: Array) -> float:
    """How alike successive residuals are: in the worst state, or in all together."""
    scores = [serial_structure(line[~np.isnan(line)]) for line in z.T]
    return max(*scores, sum(scores) / math.sqrt(len(scores)))


def _pattern(shooting: Shooting, fit: SystemFit, z: Array) -> float:
    """The strongest of: a pattern along time or the states; a wild row; a misfit to replicates."""
    courses, scores = shooting.courses, [0.0]
    points = np.column_stack([fit.values, courses.U, courses.t])
    for line in z.T:
        rows = np.flatnonzero(~np.isnan(line))
        rows = np.random.default_rng(0).permutation(rows)[:SMOOTHED_ROWS]
        if len(rows) >= LEAST_ROWS:
            scores.append(structure(points[rows], line[rows]))
    # Chance gives the best of several states a higher score, so that is taken off.
    pattern = math.sqrt(max(max(scores) ** 2 - 2 * math.log(len(z.T)), 0))
    count = np.count_nonzero(~np.isnan(z))
    wildest = min(float(np.nanmax(np.abs(z))), 30.0)
    return max(
        pattern, _score(count * math.erfc(wildest / math.sqrt(2))), _lack_of_fit(shooting, fit)
    )


def _lack_of_fit(shooting: Shooting, fit: SystemFit) -> float:
    """The F test of the replicates' means against their own scatter."""
    from scipy.special import fdtrc

    courses, pure = shooting.courses, np.sum(shooting.scatter / fit.levels**2)
    within = courses.count - np.count_nonzero(courses.counts)
    if not pure or (between := fit.freedom - within) <= 0:
        return 0.0
    return _score(fdtrc(between, within, (fit.squares.sum() - pure) / between / (pure / within)))


def _score(p_value: float) -> float:
    return -NormalDist().inv_cdf(min(max(p_value, 1e-300), 0.5))

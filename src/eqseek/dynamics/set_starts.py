"""Tells a first row that was set up from one that was measured.

A table of kinetics often begins with what was put in, such as 100, 0, 0. Fitting those starts as if
they were noisy would throw away the best-known numbers in it.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import SystemFit
from eqseek.dynamics.shooting import Shooting
from eqseek.objectives.rounding import Format

UNLIKELY = 1e-5  # that measurements would be so round
LONGEST = 2  # significant digits


def with_set_starts(courses: TimeCourses, fit: SystemFit) -> tuple[TimeCourses, SystemFit]:
    """The first rows as exact starts, if their roundness says more than the worse fit does."""
    if fit.is_exact or fit.system.starts or len(fit.values) != len(courses):
        return courses, fit
    if (odds := _roundness(courses, fit.levels)) < -math.log(UNLIKELY):
        return courses, fit
    X, counts, firsts = courses.X.copy(), courses.counts.copy(), courses.edges[:-1]
    X[firsts], counts[firsts] = np.nan, 0
    held = replace(courses, X=X, counts=counts, set_starts=courses.X[firsts])
    if np.any((held.spreads > 0) != (courses.spreads > 0)) or np.any(
        held.measured != courses.measured
    ):
        return courses, fit
    trial = Shooting(replace(held, noise="additive")).fit(fit.system, near=fit, may_be_stiff=True)
    if trial is None or not trial.has_converged:
        return courses, fit
    worse, better = (np.nansum((X - each.values) ** 2, axis=0) + 1e-300 for each in (trial, fit))
    loss = (counts.sum(axis=0) / 2 * np.log(worse / better))[held.spreads > 0].sum()
    return (held, trial) if loss < odds else (courses, fit)


def _roundness(courses: TimeCourses, levels: Array) -> float:
    """Minus the log of the chance that noise gives such round first rows; zero if any is not."""
    firsts, odds = courses.edges[:-1], 0.0
    for state in np.flatnonzero(courses.measured):
        later = np.delete(courses.X[:, state], firsts)
        if not np.nan_to_num(later).any():
            continue
        later = later[np.nan_to_num(later) != 0]
        digit = 2 * float(np.median(Format.of(later).error(later)))
        for value in courses.X[firsts, state]:
            digits = next((n for n in range(1, LONGEST + 1) if float(f"{value:.{n}g}") == value), 0)
            if not digits:
                return 0.0
            step = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits) if value else math.inf
            odds += max(math.log(min(step, levels[state] * math.sqrt(2 * math.pi)) / digit), 0)
    return odds

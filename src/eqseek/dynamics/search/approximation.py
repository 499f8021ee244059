"""The choice among systems when none leaves only noise, as with precise records of real things.

A real apparatus has a dozen faint effects, and a fine enough record shows them all. A term for
each would bury the law, and most such terms only imitate what they fit. So where the best system
still leaves a pattern, following the states more closely than `DISCREPANCY` earns nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eqseek.dynamics.noise import Noise
from eqseek.dynamics.search.judge import ScoredSystem, SystemScorer, least_temper
from eqseek.dynamics.shooting import TIGHT, Shooting

DISCREPANCY = 0.01  # of a state's spread
# In discrepancies: more noise than the first hides faint effects by itself; a system that misses by
# more than the second is not following the rows; and only a simulation is followed to the third.
NOISY, ASTRAY, SIMULATED = 0.3, 2.0, 0.01


def lenient(judge: SystemScorer, pick: ScoredSystem) -> SystemScorer | None:
    """A judge that asks for no more than that. None if the rows, or the pick, call for none."""
    courses, noise = judge.shooting.courses, judge.shooting.noise
    moving, levels = judge.shooting.is_noisy, DISCREPANCY * courses.spreads
    own = np.sqrt(np.mean(Noise.guess(courses).deviations ** 2, axis=0))
    if np.any((own > NOISY * levels)[moving]):
        return None
    # A trajectory that may break is followed about ten times as closely as one that may not.
    if miss(judge, pick) * (1 if pick.fit.slack <= TIGHT else 10) < SIMULATED:
        return None
    additive = replace(noise, knees=noise.knees + np.inf, shapes=np.ones(noise.shapes.shape))
    shooting = Shooting(courses, additive.with_levels(np.where(moving, levels, noise.levels)))
    return replace(judge, shooting=shooting, temper=least_temper(shooting), is_lenient=True)


def miss(judge: SystemScorer, candidate: ScoredSystem) -> float:
    """The root mean square of its residuals, in discrepancies."""
    courses, moving = judge.shooting.courses, judge.shooting.is_noisy
    errors = (candidate.fit.values - courses.X)[:, moving] / courses.spreads[moving]
    return math.sqrt(np.nanmean(errors**2)) / DISCREPANCY


def front(candidates: Sequence[ScoredSystem]) -> Iterator[ScoredSystem]:
    """Those that fit better than any cheaper one."""
    least = math.inf
    for each in sorted(candidates, key=lambda each: each.cost):
        if each.nll < least:
            least = each.nll
            yield each

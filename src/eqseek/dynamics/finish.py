"""From ranked systems to what is reported: the pick refitted on every row, its front and rivals."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.fit import Ranked, SystemFit
from eqseek.dynamics.multistart import carried_over
from eqseek.dynamics.record import Trajectories
from eqseek.dynamics.reporting import report
from eqseek.dynamics.sampling import leading_rows
from eqseek.dynamics.shooting import LOOSE, TIGHT, UNBROKEN, Shooting
from eqseek.dynamics.units import SystemUnits
from eqseek.dynamics.verdict import mean_r2, weigh
from eqseek.errors import InputError
from eqseek.result.record import Member, Verdict
from eqseek.selection.rivals import LONGER, MOST_RIVALS, PROBES, SURE, WORSE_FIT, is_same

SAMPLE_ROWS = 2000  # of a longer table, for every system but the pick
SMALLER, LARGER = 7, 2  # members of the front, beside the pick
REWEIGHTINGS, PASSES, SETTLED = 3, 100, 1e-4
APART = 10.0  # a mean square residual so large comes from gaps that would not close
FOLLOWS = 0.9  # the R² of a trajectory that keeps to the rows
# A pass takes so long for each cell and each derivative. The last is for what follows any fit.
CELL_SECONDS, LEAST_SECONDS, CLOSING_SECONDS = 4.5e-8, 0.35, 0.15
PICK_PASSES, OTHER_PASSES = 12, 150


class Finished(NamedTuple):
    front: tuple[Member, ...]
    pick: int
    trajectories: tuple[Trajectories, ...]  # of the front, and then of the rivals
    verdict: Verdict
    values: Array  # the pick's states, at every row
    cautions: list[str]


def finishing_seconds(courses: TimeCourses) -> float:
    """Roughly, for a system with three constants to a state."""
    count = len(courses.states)
    rows = PICK_PASSES * len(courses) + OTHER_PASSES * min(len(courses), SAMPLE_ROWS)
    return LEAST_SECONDS + CELL_SECONDS * rows * count * (4 * count + 1)


def finish(
    courses: TimeCourses,
    ranked: Sequence[Ranked],
    units: SystemUnits | None,
    is_given: bool,
    deadline: float = math.inf,
) -> Finished:
    """The first of `ranked` is the pick. The others are left out if time runs short."""
    best = ranked[0]
    deadline -= max(CLOSING_SECONDS, finishing_seconds(courses) / 8)
    shooting, fit = settle(courses, best.fit, deadline)
    verdict, evidence = weigh(shooting, fit, best.length - best.fit.nll, is_given)
    is_correlated = evidence.serial is not None
    pick = report(shooting, fit, best.length, units, is_correlated)
    sample = leading_rows(courses, SAMPLE_ROWS)
    lesser = shooting if sample is courses or not ranked[1:] else Shooting(sample)

    def others(chosen: Sequence[Ranked], is_close: bool) -> list[tuple[Member, Trajectories]]:
        found = []
        for each in (each for each in chosen if time.monotonic() < deadline):
            near = carried_over(lesser, each.fit)
            if own := lesser.fit(each.fit.system, near=near, deadline=deadline):
                found.append(report(lesser, own, each.length, units, is_correlated and is_close))
        return found

    rows = np.linspace(0, len(courses) - 1, PROBES).astype(int)
    rivals = others(
        _rivals(ranked, np.column_stack([fit.values, courses.U, courses.t])[rows]), True
    )
    smaller, larger = (others(part, False) for part in _front(ranked))
    # A poor system that was ranked a few rows at a time may follow a whole run worse still.
    smaller = [s for k, s in enumerate(smaller) if all(s[0].r2 > e[0].r2 for e in smaller[:k])]
    evidence = replace(evidence, rivals=tuple(member for member, _ in rivals))
    front = [*smaller, (replace(pick[0], evidence=evidence), pick[1]), *larger]
    return Finished(
        tuple(member for member, _ in front), len(smaller),
        tuple(own for _, own in (*front, *rivals)), verdict, fit.values, _cautions(fit),
    )  # fmt: skip


def settle(
    courses: TimeCourses, rough: SystemFit, deadline: float = math.inf
) -> tuple[Shooting, SystemFit]:
    """Fit to every row, under the noise that the residuals show, as one unbroken trajectory."""
    shooting, is_long = Shooting(courses), len(courses) > SAMPLE_ROWS

    def fitted(start: SystemFit, slack: float, near: SystemFit | Array) -> SystemFit | None:
        settled = 100 * SETTLED if is_long and not start.is_exact else SETTLED
        return shooting.fit(
            start.system, slack, near, passes=PASSES, settled=settled, may_be_stiff=True,
            deadline=deadline if is_long else math.inf,
        )  # fmt: skip

    fit = rough
    if len(rough.values) != len(courses):
        if not (first := fitted(rough, TIGHT, carried_over(shooting, rough))):
            raise InputError(
                "the equations that fit the first rows blow up on the later ones; look there for "
                "wild values or a change of regime"
            )
        fit = first
    for _ in range(1 if is_long else REWEIGHTINGS):
        before, shooting = shooting, shooting.reweighted(fit, may_pool=True)
        if not (again := fitted(fit, TIGHT, fit)):
            shooting = before
            break
        fit = again
    # A rough model of chaos, or of a system that chance disturbs, follows only a stretch at a time.
    is_apart = fit.squares.sum() > APART * courses.count
    is_doubtful = rough.slack > TIGHT or not fit.has_converged
    if is_apart or (is_doubtful and mean_r2(courses, fit.values) < FOLLOWS):
        loose = fitted(rough, LOOSE, carried_over(shooting, rough))
        if loose and loose.nll < fit.nll - LONGER:
            return shooting, loose
    unbroken = None if is_long else fitted(fit, UNBROKEN, fit)
    if unbroken and (unbroken.has_converged or unbroken.nll < fit.nll + WORSE_FIT):
        fit = replace(unbroken, has_converged=unbroken.has_converged or fit.has_converged)
    return shooting, fit


def _cautions(fit: SystemFit) -> list[str]:
    if fit.slack > TIGHT:
        return [
            "no one trajectory follows a whole run, so it was fitted, and its R² taken, a few rows "
            "at a time; a simulation will soon part from the data"
        ]
    advice = "give them starts or bounds, or use fewer"
    return [f"the constants were still moving when the fit ended; {advice}"] * (
        not fit.has_converged
    )


def _front(ranked: Sequence[Ranked]) -> tuple[list[Ranked], list[Ranked]]:
    """The best of each size that fits better than all smaller ones: below the pick, and above."""
    pick, smaller, larger, least = ranked[0], list[Ranked](), list[Ranked](), math.inf
    by_size = {each.fit.system.size: each for each in reversed(ranked)}
    for size, each in sorted(by_size.items()):
        if each.fit.nll < least - 1 and each is not pick:
            (smaller if size < pick.fit.system.size else larger).append(each)
        least = min(least, each.fit.nll)
    places = np.linspace(0, len(smaller) - 1, min(SMALLER, len(smaller))).round().astype(int)
    return [smaller[k] for k in places], larger[:LARGER]


def _rivals(ranked: Sequence[Ranked], probes: Array) -> list[Ranked]:
    """As for formulas: nearly as close, not much longer, and not the pick with a spare term."""
    pick, kept = ranked[0], [ranked[0]]
    for each in ranked[1:]:
        fit, rates = each.fit, each.fit.system.rates
        is_close = fit.nll < pick.fit.nll + WORSE_FIT and each.length < pick.length + LONGER
        if not is_close or fit.is_exact < pick.fit.is_exact or len(kept) > MOST_RIVALS:
            continue
        is_longer = len(fit.errors) > len(pick.fit.errors)
        if is_longer and np.any(SURE * fit.errors > np.abs(fit.system.constants)):
            continue
        pairs = (zip(rates, other.fit.system.rates, strict=True) for other in kept)
        if not any(all(is_same(a, b, probes) for a, b in own) for own in pairs):
            kept.append(each)
    return kept[1:]

"""Searches for what the kernels cannot fit directly: counts, robust losses, groups and templates.

Each turn poses a plain problem whose answer would help, such as one group alone, or the target
for one unknown function. The ordinary search solves it, and its formulas enter a contest under
the true model.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace
from itertools import count

import numpy as np

from eqseek.inference.appraisal import appraise, as_member
from eqseek.inference.contest import Contest
from eqseek.run.driver import Observer, Progress, discover
from eqseek.run.indirect.views import Angle
from eqseek.run.settings import Settings
from eqseek.scoring.finish import LEAST_DIGITS
from eqseek.scoring.result import Stop, Verdict

FIRST_WORK, GROWTH = 1500, 1.5  # evaluations for a turn, and their growth with each cycle of turns
# A pick stands once it has lasted so many cycles, and as many evaluations as it took to find.
EXACT_CYCLES, NOISY_CYCLES, NOISY_WORK = 1, 2, 20_000
RESERVE = 1.5  # times what entering a turn's formulas took: the last turn and the refit need it


def search_indirectly(
    contest: Contest, angle: Angle, settings: Settings, seed: int, observe: Observer | None
) -> tuple[Stop, int]:
    """Fill the contest. Return why it stopped, and the evaluations that were made."""
    began, work, entering = time.perf_counter(), 0, 0.0
    budget = settings.max_evaluations or math.inf
    pick, found_at = contest.baseline, (0, 0)
    verdict: Verdict = "nothing-found"
    for turn in count():
        left = settings.seconds - (time.perf_counter() - began) - RESERVE * entering
        if work >= budget or (turn and left <= 0):
            break
        view = angle.view(turn)
        quota = int(min(FIRST_WORK * GROWTH ** min(turn // angle.cycle, 30), budget - work))
        own_seed = int(np.random.SeedSequence([seed, turn]).generate_state(1)[0])
        part = replace(settings, time_limit=max(left, 1e-3), max_evaluations=quota, seed=own_seed)
        result = discover(view.data, part, guesses=view.guesses)
        work, before = work + max(result.evaluations, 1), time.perf_counter()
        evidence = result.front[result.pick].evidence
        found = [result.front[result.pick], *result.front, *(evidence.rivals if evidence else ())]
        angle.enter(turn, list(dict.fromkeys(member.formula for member in found)))
        if contest.pick is not pick:
            if contest.pick.formula.skeleton != pick.formula.skeleton:
                found_at = turn, work
            pick, verdict = contest.pick, appraise(contest.pick, contest.fitter)[0]
        entering = time.perf_counter() - before
        if observe:
            observe(_progress(contest, work, time.perf_counter() - began, settings))
        if result.stop in ("interrupted", "time-limit"):
            return result.stop, work
        if stop := _finding(verdict, (turn - found_at[0]) / angle.cycle, work, found_at[1]):
            return stop, work
    return "max-evaluations" if work >= budget else "time-limit", work


def _finding(verdict: Verdict, cycles: float, work: int, found_at: int) -> Stop | None:
    if verdict == "exact" and cycles >= EXACT_CYCLES:
        return "exact"
    has_lasted = cycles >= NOISY_CYCLES and work - found_at >= max(NOISY_WORK, found_at)
    return "noise-level" if verdict == "noise-level" and has_lasted else None


def _progress(contest: Contest, work: int, seconds: float, settings: Settings) -> Progress:
    members = (as_member(m, contest.fitters[m.noise], LEAST_DIGITS, True) for m in contest.members)
    fraction = max(seconds / settings.seconds, work / (settings.max_evaluations or math.inf))
    return Progress(
        tuple(members), contest.members.index(contest.pick), work, seconds, min(fraction, 1)
    )

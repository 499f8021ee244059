"""Searches for what the kernels cannot fit directly: counts, robust losses, groups and templates.

Each turn poses a plain problem whose answer would help, such as one group alone, or the target
for one unknown function. The ordinary search solves it, and its formulas enter a contest under
the true model.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eqseek.inference.appraisal import appraise, as_member
from eqseek.inference.contest import Contest, OverdueError
from eqseek.refit.reporting import LEAST_DIGITS
from eqseek.result.record import Result, Stop, Verdict
from eqseek.run import clock
from eqseek.run.checkpoint.memory import Memory, Turn
from eqseek.run.driver import discover
from eqseek.run.indirect.views import Angle
from eqseek.run.job import Job
from eqseek.run.progress import Progress

FIRST_WORK, GROWTH = 1500, 1.5  # evaluations for a turn, and their growth with each cycle of turns
# A pick stands once it has lasted so many cycles, and as many evaluations as it took to find.
EXACT_CYCLES, NOISY_CYCLES, NOISY_WORK = 1, 2, 20_000
GRACE = 1.05  # times the limit, after which the formulas of a turn are no longer entered
RESERVE = 1.5  # times what entering a turn's formulas took: the last turn and the refit need it


class _Turns:
    """The turns so far, and what they have made of the contest."""

    def __init__(self, contest: Contest, angle: Angle, past: Memory) -> None:
        self.contest, self.angle = contest, angle
        self.taken: list[Turn] = []
        self.work = past.evaluations - sum(turn.evaluations for turn in past.turns)
        self._pick, self._found_at = contest.baseline, (0, 0)
        self._verdict: Verdict = "nothing-found"
        for turn in past.turns:  # entering their answers again rebuilds the contest
            is_same = angle.view(len(self.taken)).data.X.shape[1] == turn.columns
            self.enter(turn if is_same else turn._replace(formulas=()))

    def enter(self, turn: Turn) -> None:
        number, contest = len(self.taken), self.contest
        self.taken.append(turn)
        self.work += turn.evaluations
        if turn.formulas:
            self.angle.enter(number, list(turn.formulas))
        if contest.pick is not self._pick:
            if contest.pick.formula.skeleton != self._pick.formula.skeleton:
                self._found_at = number, self.work
            self._pick, self._verdict = contest.pick, appraise(contest.pick, contest.fitter)[0]

    @property
    def finding(self) -> Stop | None:
        cycles = (len(self.taken) - 1 - self._found_at[0]) / self.angle.cycle
        return _finding(self._verdict, cycles, self.work, self._found_at[1])


def search_indirectly(contest: Contest, angle: Angle, job: Job) -> tuple[Stop, int]:
    """Fill the contest. Return why it stopped, and the evaluations that were made."""
    settings, journal, observe = job.settings, job.journal, job.observe
    began, past, entering = clock.now(), journal.past, 0.0
    turns, seed = _Turns(contest, angle, past), job.seed
    budget, inherited = past.evaluations + (settings.max_evaluations or math.inf), turns.work
    inherited -= sum(turn.evaluations for turn in turns.taken)  # by a warm start

    def memory() -> Memory:
        lengths, seconds = (0.0,) * len(past.front), past.seconds + clock.now() - began
        return replace(
            past, evaluations=turns.work, seconds=seconds, lengths=lengths, turns=(*turns.taken,)
        )

    contest.is_overdue = lambda: clock.now() - began > GRACE * settings.seconds
    while turns.work < budget:
        number = len(turns.taken)
        left = settings.seconds - (clock.now() - began) - RESERVE * entering
        if number and left <= 0:
            return "time-limit", turns.work
        view = angle.view(number)
        quota = int(min(FIRST_WORK * GROWTH ** min(number // angle.cycle, 30), budget - turns.work))
        own_seed = int(np.random.SeedSequence([seed + inherited, number]).generate_state(1)[0])
        part = replace(settings, time_limit=max(left, 1e-3), max_evaluations=quota, seed=own_seed)
        result = discover(Job(view.data, part, view.guesses, stop=job.stop))
        before = clock.now()
        try:
            turns.enter(_answers(result))
        except (OverdueError, KeyboardInterrupt) as error:
            contest.is_whole = False
            return "time-limit" if isinstance(error, OverdueError) else "interrupted", turns.work
        finally:
            journal.note(memory, is_urgent=True)
        entering = clock.now() - before
        if observe:
            share = (turns.work - past.evaluations) / (settings.max_evaluations or math.inf)
            observe(_progress(contest, turns.work, clock.now() - began, settings.seconds, share))
        if job.stop.is_set():
            return "interrupted", turns.work
        if result.stop in ("interrupted", "time-limit"):
            return result.stop, turns.work
        if stop := turns.finding:
            return stop, turns.work
    return "max-evaluations", turns.work


def _answers(result: Result) -> Turn:
    """The pick comes first."""
    pick = result.front[result.pick]
    found = [pick, *result.front, *(pick.evidence.rivals if pick.evidence else ())]
    formulas = tuple(dict.fromkeys(member.formula for member in found))
    return Turn(max(result.evaluations, 1), len(result.columns), formulas)


def _finding(verdict: Verdict, cycles: float, work: int, found_at: int) -> Stop | None:
    if verdict == "exact" and cycles >= EXACT_CYCLES:
        return "exact"
    has_lasted = cycles >= NOISY_CYCLES and work - found_at >= max(NOISY_WORK, found_at)
    return "noise-level" if verdict == "noise-level" and has_lasted else None


def _progress(contest: Contest, work: int, seconds: float, limit: float, share: float) -> Progress:
    members = (as_member(m, contest.fitters[m.noise], LEAST_DIGITS, True) for m in contest.members)
    pick, fraction = contest.members.index(contest.pick), min(max(seconds / limit, share), 1)
    return Progress(
        evaluations=work, seconds=seconds, fraction=fraction, rows=len(contest.data), pick=pick,
        verdict=appraise(contest.pick, contest.fitter)[0], members=tuple(members),
        columns=contest.data.columns,
    )  # fmt: skip

"""Several targets in one run. Their searches take turns, and borrow each other's subexpressions.

The next turn goes to the unsettled target that has had the least work. Turns are counted in
evaluations, and the clock only ends the run, so a seed and a total still give one answer.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.expression.names import find_column
from eqseek.result.record import Result, Stop
from eqseek.result.several import Several, naming
from eqseek.run import clock
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.driver import Loans, Run, load_kernels
from eqseek.run.job import Job
from eqseek.run.progress import Observer, Progress
from eqseek.run.settings import DEFAULT_SECONDS, Settings
from eqseek.run.study import Study, equipped, solve
from eqseek.search.subproblems.borrowed import lent_by
from eqseek.search.subproblems.delegate import CLEAR_GAIN

# A turn is so many evaluations, or this share of the target's work so far. Shorter turns are
# fairer when time runs out, but each throws away the tasks that other cores had in hand.
LEAST_TURN, TURN_SHARE = 1000, 0.4
# The work on other targets' subexpressions, as a share of a turn; and what is left of that share
# after each turn in which they gave no better pick.
BORROWING_SHARE, BORROWING_DECAY = 1.0, 0.7
TESTING_SECONDS = 0.15  # for each further target's verdict and bands, which no reserve counts
MOST_BORROWED = 6  # at a time. Each is one more column for the strategies to search


@np.errstate(all="ignore")
def study_several(
    datasets: Sequence[Dataset],
    settings: Settings,
    observe: Observer | None = None,
    pasts: Sequence[Memory | None] = (),
    spent: float = 0.0,
    stop: threading.Event | None = None,
) -> Several:
    """As `study`, for a dataset for each target. The limits are for all of them together."""
    began, stop = clock.now(), stop or threading.Event()
    studies = _studies(datasets, settings, pasts or [None] * len(datasets))
    spent += clock.now() - began
    if is_search := studies[0].is_search:
        load_kernels(settings.engine, settings.threads, settings.guide)
    with equipped(clock.less(settings, spent)) as shared:
        own = partial(replace, time_limit=shared.time_limit, cluster=shared.cluster)
        jobs = [each.job(own(each.settings), observe, stop) for each in studies]
        turns = _Turns(jobs, settings) if is_search else None
        found = turns.complete() if turns else [_solved(job) for job in jobs]
        results = list(map(Study.tested, studies, found, jobs))
    is_replayable = all(each.replayable for each in results) and (not turns or turns.is_replayable)
    return Several(tuple(replace(each, replayable=False) for each in results), is_replayable)


def _studies(
    datasets: Sequence[Dataset], settings: Settings, pasts: Sequence[Memory | None]
) -> list[Study]:
    targets, studies = [data.target for data in datasets], list[Study]()
    if twice := [target for target in targets if targets.count(target) > 1]:
        raise InputError(f"two targets are named {twice[0]!r}; give each its own name")
    if settings.checkpoint:
        from eqseek.run.checkpoint.sections import Sections

    keep = Sections(settings.checkpoint, targets).open if settings.checkpoint else None
    for data, past in zip(datasets, pasts, strict=True):
        units = settings.knowledge.units
        own = {name: units[name] for name in units if not _is_of_another(name, data, targets)}
        seed = studies[0].settings.seed if studies else settings.seed
        points = _own_points(settings.knowledge.through, data, targets)
        known = replace(settings.knowledge, units=own, through=points)
        alone = replace(settings, seed=seed, knowledge=known)
        with naming(data.target):
            studies.append(Study(data, alone, past, keep))
    return studies


def _own_points(
    points: Sequence[dict[str, float]], data: Dataset, targets: Sequence[str]
) -> tuple[dict[str, float], ...]:
    """A point may give a value for some of the targets only."""
    kept = ({n: x for n, x in p.items() if not _is_of_another(n, data, targets)} for p in points)
    pairs = zip(points, kept, strict=True)
    return tuple(own for point, own in pairs if own == point or data.target in own)


def _is_of_another(name: str, data: Dataset, targets: Sequence[str]) -> bool:
    with suppress(InputError):
        return targets[find_column(name, targets, "a unit")] != data.target
    return False


def _solved(job: Job) -> Result:
    with naming(job.data.target):
        return solve(job)


class _Turns:
    def __init__(self, jobs: Sequence[Job], asked: Settings) -> None:
        self._runs = [Run(replace(job, observe=job.observe and self._relay(job))) for job in jobs]
        self._asked, self._budget = asked, asked.max_evaluations or math.inf
        self._results: dict[Run, Result] = {}
        self._shares = dict.fromkeys(self._runs, BORROWING_SHARE)
        self._lent: dict[Run, Loans] = {}
        self.is_replayable, self._first_work = True, 0

    def complete(self) -> list[Result]:
        for run in self._runs:
            run.open()
        ending: Stop | None = None
        while waiting := [run for run in self._runs if run not in self._results]:
            run = min(waiting, key=lambda run: run.work)
            if ending and (run.work or ending != "time-limit"):
                run.state.front.settle()
                stop = ending
            else:  # however late it is, each target gets one task
                self.is_replayable &= ending is None
                if (
                    found := self._turn(run, [each for each in waiting if each is not run])
                ) is None:
                    continue
                stop = found
            if stop in ("interrupted", "time-limit"):
                ending = stop
            elif self._work >= self._budget:
                ending = "max-evaluations"
            self._results[run] = run.conclude(stop)
        if self._budget == math.inf:  # or a replay's budget would cut a first task short
            self.is_replayable &= self._first_work * len(self._runs) <= self._work
        return [self._results[run] for run in self._runs]

    @property
    def _work(self) -> int:
        return sum(run.work for run in self._runs)

    def _turn(self, run: Run, others: Sequence[Run]) -> Stop | None:
        """None, unless it ends the target's search."""
        left = self._budget - self._work
        run.budget = run.work + left
        run.clock.owed = sum(each.reserve for each in others) + TESTING_SECONDS * (
            len(self._runs) - 1
        )
        # While others wait, a target that gets nowhere gives way even under a work budget.
        is_timed = not (others and self._asked.max_evaluations)
        run.patience = run.settings if is_timed else Settings()
        quota = max(LEAST_TURN, TURN_SHARE * run.work)
        if is_first := not run.work:  # of one task, so that a small budget reaches every target
            quota, unstarted = 1, 1 + sum(not each.work for each in others)
            run.budget = max(left // unstarted, 1) if left < math.inf else left
        loans = self._loans(run)
        stop = self._borrow(run, loans, quota) if loans else None
        if stop in (None, "exhausted"):
            stop = run.advance(quota if others or loans else math.inf)
        self._first_work = max(self._first_work, run.work * is_first)
        if stop and others and is_timed and run.is_on_plateau():
            self.is_replayable &= self._asked.seconds <= DEFAULT_SECONDS  # or its patience differs
        return stop

    def _borrow(self, run: Run, loans: Loans, quota: float) -> Stop | None:
        before = run.state.front.pick.length
        stop = run.advance(self._shares[run] * quota, loans)
        has_gained = run.state.front.pick.length < before - CLEAR_GAIN
        self._shares[run] = BORROWING_SHARE if has_gained else self._shares[run] * BORROWING_DECAY
        return stop

    def _loans(self, run: Run) -> Loans:
        """Parts of the others' picks, from those with the best verdicts."""
        if not run.work or run.job.template or run.state.snapshot.verdict == "exact":
            return ()
        ranks = ("exact", "noise-level", "approximate")
        known = [each.state.snapshot for each in self._runs if each is not run]
        picks = [now.pick.formula for rank in ranks for now in known if now.verdict == rank]
        loans = tuple({part.skeleton: part for part in lent_by(picks)}.values())[:MOST_BORROWED]
        old = self._lent.get(run, ())
        if [part.skeleton for part in loans] != [part.skeleton for part in old]:
            self._lent[run] = old = loans  # otherwise the search on the old ones goes on
        return old

    def _relay(self, job: Job) -> Callable[[Progress], None]:
        """A listener hears of the target whose turn it is, and of the whole run's work."""

        def relay(progress: Progress) -> None:
            spent = max(progress.seconds / job.settings.seconds, self._work / self._budget)
            total = sum(run.state.snapshot.evaluations for run in self._runs)
            whole = replace(progress, evaluations=total, fraction=min(spent, 1))
            if job.observe:
                job.observe(replace(whole, target=job.data.target))

        return relay

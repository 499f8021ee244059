"""One run, from a dataset to a result. Both interfaces call this."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from eqseek.expression.formula import Formula
from eqseek.expression.operators import select_operators
from eqseek.jit.compiler import on_compile
from eqseek.run.dimensionless import with_units
from eqseek.run.engines import find_engine
from eqseek.run.sample import Sample
from eqseek.run.schedule import Schedule
from eqseek.run.settings import DEFAULT_MAX_SIZE, Settings
from eqseek.run.stopping import reason_to_stop
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.finish import finish, report, report_outliers
from eqseek.scoring.front import Front
from eqseek.scoring.proposer import Brief, Proposal, Standing
from eqseek.scoring.result import Member, Result, Stop
from eqseek.scoring.scorer import Fit
from eqseek.scoring.verdict import judge

# Evaluations before the front is first settled; then at least this many, or this share of all.
FIRST_SETTLING, SETTLE_WORK, SETTLE_SHARE = 3000, 6000, 0.6
RIVAL_WORK, MOST_RIVALS = 1500, 20  # at the noise floor, a settling hears a rival for each so many
# Roughly what the final refit takes for each row and constant, and its fixed cost in rows.
FINISH_SECONDS, FINISH_OVERHEAD = 6.5e-8, 8000
SETTLE_SECONDS = 3e-4  # for each node that waits


@dataclass(frozen=True)
class Progress:
    """The state of a run, for display. Scores are on a sample, and constants are not rounded."""

    front: tuple[Member, ...]
    pick: int
    evaluations: int
    seconds: float
    fraction: float  # of the time limit or the work budget, whichever is nearer its end


Observer = Callable[[Progress], None]


def discover(
    data: Dataset,
    settings: Settings,
    observe: Observer | None = None,
    guesses: Sequence[Formula] = (),
) -> Result:
    """Search for the formula behind the data. Ctrl-C returns the best so far."""
    load_kernels(settings.engine)
    with one_blas_thread():
        return _Run(data, settings, observe).complete(guesses)


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small, so BLAS threads would only spin, and could reorder sums."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def load_kernels(engine: str) -> None:
    """Load or compile every kernel, by making a tiny run, so that no clock counts it."""

    def announce() -> None:
        logging.getLogger("eqseek").warning("Compiling for this machine, once: about 25 seconds.")

    x = np.arange(1.0, 5.0)
    with on_compile(announce):
        settings = Settings(max_evaluations=1, seed=0, jobs=1, engine=engine)
        run = _Run(Dataset.build(x[:, None], x), settings, None)
        if run.complete().stop == "interrupted":
            raise KeyboardInterrupt


class _Run:
    def __init__(self, data: Dataset, settings: Settings, observe: Observer | None) -> None:
        self.began = time.perf_counter()
        self.data, self.settings, self.observe = data, settings, observe
        self.seed = settings.draw_seed()
        self.operators = select_operators(settings.operators)
        self.max_size = int(settings.max_size or DEFAULT_MAX_SIZE)
        self.budget = settings.max_evaluations or math.inf
        self.found_at, self.settle_at = 0, float(FIRST_SETTLING)
        self.shown: dict[Fit, Member] = {}

    @np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
    def complete(self, guesses: Sequence[Formula] = ()) -> Result:
        self.sample = Sample(self.data, self.settings.keep_outliers)
        self._open(guesses, 0)
        try:
            stop = self._search()
            while stop is None or (stop == "exact" and self.sample.widen(self.front)):
                self._reopen()
                stop = self._search()
        except KeyboardInterrupt:
            stop = "interrupted"
        self.front.settle()
        aside, is_changed = self.sample.conclude(self.front)
        if is_changed:
            self._reopen()
        data = self.data.without(aside) if len(aside) else self.data
        members, place, verdict = finish(self.front, data)
        outliers = report_outliers(members[place], aside, self.data, self.front)
        return Result(
            data.columns, data.target, members, place, verdict, data.rows, self.seed,
            self.standing.evaluations, self._elapsed(), stop, self.operators, self.max_size,
            self.settings.engine, outliers=outliers, keep_outliers=self.settings.keep_outliers,
            guide=self.settings.guide,
        )  # fmt: skip

    def _open(self, known: Sequence[Formula], evaluations: int) -> None:
        front = Front(self.sample.scorer(), self.operators, self.max_size)
        front.offer(known)
        front.settle()
        verdict = judge(front.pick, front.baseline, front.scorer)
        self.front, self.found_at = front, evaluations
        self.standing = Standing(
            tuple(front.members), front.pick, verdict, evaluations, front.leads
        )

    def _reopen(self) -> None:
        """Score what is known on a sample that has changed."""
        known = [*(fit.formula for fit in self.front.members), *self.front.leads]
        self._open(known, self.standing.evaluations)

    def _search(self) -> Stop | None:
        """Until there is a reason to stop; or None, once other rows look like mistakes."""
        if self.standing.verdict == "exact" and len(self.standing.pick.formula) == 1:
            return "exact"
        engine = find_engine(self.settings.engine)
        brief = Brief(self.front.scorer.data, self.operators, self.max_size, self.settings.guide)
        proposers = with_units(engine.proposers, brief)
        threads = self.settings.threads
        pool = ThreadPoolExecutor(threads) if threads > 1 else None
        budget = self.budget - self.standing.evaluations
        schedule = Schedule(len(proposers), self.seed + self.standing.evaluations)
        try:
            for proposal in schedule.proposals(proposers, lambda: self.standing, budget, pool):
                has_settled = self._merge(proposal, schedule)
                self._show()
                stop = reason_to_stop(self.standing, self.found_at, self.operators)
                if stop and stop in engine.stops:
                    is_hiding = self.sample.is_hiding
                    return (
                        None
                        if is_hiding and self.sample.review(self.front, self.standing)
                        else stop
                    )
                if self.standing.evaluations >= self.budget:
                    break
                if self._elapsed() >= self._search_seconds():
                    return "time-limit"
                if has_settled and self.sample.review(self.front, self.standing):
                    return None
        finally:
            if pool:
                pool.shutdown(wait=False, cancel_futures=True)
        return "max-evaluations" if self.standing.evaluations >= self.budget else "exhausted"

    def _merge(self, proposal: Proposal, schedule: Schedule) -> bool:
        """Take in a proposal. Return whether the front was settled."""
        before, front = self.standing, self.front
        evaluations = before.evaluations + proposal.work
        for record in proposal.log:
            logging.getLogger(record.name).handle(record)
        if front.offer(proposal.candidates):
            schedule.reward()
        if is_due := evaluations >= self.settle_at:
            noisy = before.verdict == "noise-level"
            front.settle(min(int(self.settle_at // RIVAL_WORK), MOST_RIVALS) if noisy else 0, True)
            self.settle_at = evaluations + max(SETTLE_WORK, SETTLE_SHARE * evaluations)
        pick, verdict = front.pick, before.verdict
        if pick is not before.pick:
            verdict = judge(pick, front.baseline, front.scorer)
            is_new_form = pick.formula.skeleton != before.pick.formula.skeleton
            if verdict != before.verdict or (verdict != "exact" and is_new_form):
                self.found_at = evaluations
        self.standing = Standing(tuple(front.members), pick, verdict, evaluations, front.leads)
        return is_due

    def _show(self) -> None:
        if self.observe:
            now, seconds, scorer = self.standing, self._elapsed(), self.front.scorer
            self.shown = {fit: self.shown.get(fit) or report(fit, scorer) for fit in now.front}
            fraction = min(max(seconds / self.settings.seconds, now.evaluations / self.budget), 1)
            members, pick = tuple(self.shown.values()), now.front.index(now.pick)
            self.observe(Progress(members, pick, now.evaluations, seconds, fraction))

    def _elapsed(self) -> float:
        return time.perf_counter() - self.began

    def _search_seconds(self) -> float:
        """The limit, less what the last settling and the final refit will take."""
        constants = sum(len(fit.factor) + 2 for fit in self.standing.front)
        refitting = FINISH_SECONDS * (len(self.data) + FINISH_OVERHEAD) * constants
        limit = self.settings.seconds
        return max(limit - SETTLE_SECONDS * self.front.backlog - refitting, limit / 5)

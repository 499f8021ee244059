"""One run, from a dataset to a result. Both interfaces call this."""

from __future__ import annotations

import logging
import math
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from eqseek.expression.formula import Formula
from eqseek.expression.operators import select_operators
from eqseek.jit.compiler import on_compile
from eqseek.run.engines import find_engine
from eqseek.run.schedule import proposals
from eqseek.run.settings import DEFAULT_MAX_SIZE, Settings
from eqseek.run.stopping import reason_to_stop
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.finish import failing_rows, finish, report
from eqseek.scoring.front import Front
from eqseek.scoring.proposer import Proposal, Standing
from eqseek.scoring.result import Member, Result, Stop
from eqseek.scoring.scorer import Fit, Scorer
from eqseek.scoring.verdict import judge

SCORED_ROWS = 2000  # while searching; the result is refitted on every row
ADDED_ROWS = 200  # at a time, of those on which a law that seemed exact fails
# Evaluations between settlings of the front: at least this many, and this share of all so far.
SETTLE_WORK, SETTLE_SHARE = 8000, 0.6
RIVAL_WORK, MOST_RIVALS = 1500, 20  # at the noise floor, a settling hears a rival for each so many
# Roughly what the final refit takes for each row and constant, and its fixed cost in rows.
FINISH_SECONDS, FINISH_OVERHEAD = 6.5e-8, 8000


@dataclass(frozen=True)
class Progress:
    """The state of a run, for display. Scores are on a sample, and constants are not rounded."""

    front: tuple[Member, ...]
    pick: int
    evaluations: int
    seconds: float
    fraction: float  # of the time limit or the work budget, whichever is nearer its end


Observer = Callable[[Progress], None]


def discover(data: Dataset, settings: Settings, observe: Observer | None = None) -> Result:
    """Search for the formula behind the data. Ctrl-C returns the best so far."""
    load_kernels(settings.engine)
    # The matrices are small, so BLAS threads would only spin, and could reorder sums.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _Run(data, settings, observe).complete()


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
        self.seed = secrets.randbelow(10**6) if settings.seed is None else int(settings.seed)
        self.operators = select_operators(settings.operators)
        self.max_size = int(settings.max_size or DEFAULT_MAX_SIZE)
        self.budget = settings.max_evaluations or math.inf
        self.found_at, self.settle_at = 0, float(SETTLE_WORK)
        self.settling = 0.0  # seconds that it last took
        self.added = np.zeros(0, int)  # rows that the sample must hold
        self.shown: dict[Fit, Member] = {}

    @np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
    def complete(self) -> Result:
        self._open(self.data.sample(SCORED_ROWS), (), 0)
        try:
            stop = self._search()
            while stop == "exact" and self._widen():
                stop = self._search()
        except KeyboardInterrupt:
            stop = "interrupted"
        self.front.settle()
        members, place, verdict = finish(self.front, self.data)
        data = self.data
        return Result(
            data.columns, data.target, members, place, verdict, data.rows, self.seed,
            self.standing.evaluations, self._elapsed(), stop, self.operators, self.max_size,
            self.settings.engine,
        )  # fmt: skip

    def _open(self, sample: Dataset, known: Sequence[Formula], evaluations: int) -> None:
        front = Front(Scorer(sample), self.operators, self.max_size)
        front.offer(known)
        front.settle()
        verdict = judge(front.pick, front.baseline, front.scorer)
        self.front, self.found_at = front, evaluations
        self.standing = Standing(tuple(front.members), front.pick, verdict, evaluations)

    def _widen(self) -> bool:
        """If a law that is exact on the sample fails on other rows, add the worst of them."""
        sample, now = self.front.scorer.data, self.standing
        if len(sample) == len(self.data) or len(sample) > 2 * SCORED_ROWS:
            return False
        failures = failing_rows(now.pick, self.data, self.front.scorer)[:ADDED_ROWS]
        if len(failures):
            self.added = np.union1d(self.added, failures)
            wider = self.data.sample(SCORED_ROWS, self.added)
            if len(wider) > len(sample):
                self._open(wider, [fit.formula for fit in now.front], now.evaluations)
                return True
        return False

    def _search(self) -> Stop:
        if self.standing.verdict == "exact":
            return "exact"
        engine = find_engine(self.settings.engine)
        proposers = [engine.proposer(self.front.scorer.data, self.operators, self.max_size)]
        threads = self.settings.threads
        pool = ThreadPoolExecutor(threads) if threads > 1 else None
        budget = self.budget - self.standing.evaluations
        incoming = proposals(proposers, lambda: self.standing, self.seed, budget, pool)
        try:
            for proposal in incoming:
                self._merge(proposal)
                self._show()
                stop = reason_to_stop(self.standing, self.found_at, self.operators)
                if stop and stop in engine.stops:
                    return stop
                if self._elapsed() >= self._search_seconds():
                    return "time-limit"
        finally:
            if pool:
                pool.shutdown(wait=False, cancel_futures=True)
        return "max-evaluations" if self.standing.evaluations >= self.budget else "exhausted"

    def _merge(self, proposal: Proposal) -> None:
        before, front = self.standing, self.front
        evaluations = before.evaluations + proposal.work
        for record in proposal.log:
            logging.getLogger(record.name).handle(record)
        front.offer(proposal.candidates)
        if evaluations >= self.settle_at:
            before_settling = self._elapsed()
            noisy = before.verdict == "noise-level"
            front.settle(min(int(self.settle_at // RIVAL_WORK), MOST_RIVALS) if noisy else 0)
            self.settling = self._elapsed() - before_settling
            self.settle_at = evaluations + max(SETTLE_WORK, SETTLE_SHARE * evaluations)
        pick, verdict = front.pick, before.verdict
        if pick is not before.pick:
            verdict = judge(pick, front.baseline, front.scorer)
            is_new_form = pick.formula.skeleton != before.pick.formula.skeleton
            if verdict != before.verdict or (verdict != "exact" and is_new_form):
                self.found_at = evaluations
        self.standing = Standing(tuple(front.members), pick, verdict, evaluations)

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
        return max(limit - self.settling - refitting, limit / 5)

"""The plain search, from a dataset to a result."""

from __future__ import annotations

import logging
import math
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.diagnostics.outliers import with_outliers
from eqseek.expression.formula import Formula
from eqseek.jit.compiler import on_compile
from eqseek.kernels.evaluate import evaluate
from eqseek.refit.finish import finish, fit_to_all, report
from eqseek.result.record import Member, Result, Stop
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.clock import Clock
from eqseek.run.engines import find_engine
from eqseek.run.executors.local import hire, make_proposers, one_blas_thread
from eqseek.run.job import Job
from eqseek.run.progress import Progress
from eqseek.run.sample import Sample
from eqseek.run.scheduler import Schedule
from eqseek.run.settings import Settings
from eqseek.run.state import Ledger
from eqseek.run.stopping import reason_to_stop
from eqseek.selection.proposer import Brief
from eqseek.selection.scorer import Fit


def discover(job: Job) -> Result:
    """Search for the formula behind the data. Ctrl-C returns the best so far."""
    load_kernels(job.settings.engine)
    with one_blas_thread():
        return _Run(job).complete()


def announcing_compiles(duration: str = "") -> AbstractContextManager[None]:
    log = logging.getLogger("eqseek")
    return on_compile(partial(log.warning, "Compiling for this machine, once%s.", duration))


@cache
def load_kernels(engine: str) -> None:
    """Load or compile every kernel, by making a tiny run, so that no clock counts it."""
    x = np.arange(1.0, 5.0)
    with announcing_compiles(": about 35 seconds"):
        settings = Settings(max_evaluations=1, seed=0, jobs=1, engine=engine)
        run = _Run(Job(Dataset.build(x[:, None], x), settings))
        evaluate(Formula.variable(0), x[:, None])
        if run.complete().stop == "interrupted":
            raise KeyboardInterrupt


class _Run:
    """A run is a series of searches. Each ends for good, or because the sample has changed."""

    def __init__(self, job: Job) -> None:
        data, settings = job.data, job.settings
        self.job, self.data, self.settings, self.past = job, data, settings, job.journal.past
        self.clock = Clock(settings.seconds, data)
        self.operators, self.max_size = settings.allowed_operators, settings.size_limit
        self.budget = settings.max_evaluations or math.inf
        self.ledger = Ledger(self.operators, self.max_size, self.past.front)
        self.schedule: Schedule | None = None
        self.shown: dict[Fit, Member] = {}

    @np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
    def complete(self) -> Result:
        past, ledger, guesses = self.past, self.ledger, self.job.guesses
        self.sample = Sample(self.data, self.settings.keep_outliers, past.rows)
        ledger.open(self.sample.scorer(), [*guesses, *past.leads], past.evaluations)
        ledger.found_at = min(past.found_at, past.evaluations)
        try:
            self.job.journal.note(self._memory)
            while (stop := self._search()) is None:
                ledger.reopen(self.sample.scorer(), bool(past.front))
        except KeyboardInterrupt:
            stop = "interrupted"
        self.ledger.front.settle()
        self.job.journal.note(self._memory, is_urgent=True)
        return self._conclude(stop)

    def _search(self) -> Stop | None:
        """Until there is a reason to stop; or None, once the sample has changed."""
        ledger, settings = self.ledger, self.settings
        if ledger.standing.verdict == "exact" and len(ledger.standing.pick.formula) == 1:
            return None if self.sample.widen(ledger.front) else "exact"
        brief = Brief(ledger.front.scorer.data, self.operators, self.max_size, settings.guide)
        proposers = make_proposers(settings.engine, brief)
        stops = find_engine(settings.engine).stops
        schedule, budget = self._new_schedule(len(proposers)), self.budget - self._work
        with hire(settings, brief, proposers, self._seconds_left) as submit:
            for proposal in schedule.proposals(proposers, lambda: ledger.standing, budget, submit):
                is_best, has_settled = ledger.merge(proposal)
                if is_best:
                    schedule.reward()
                self._show()
                self.job.journal.note(self._memory)
                finding = reason_to_stop(ledger.standing, ledger.found_at, self.operators)
                if finding in stops:
                    return None if self._doubts() else finding
                if self._work < self.budget and self._seconds_left() <= 0:
                    return "time-limit"
                if self._work < self.budget and has_settled and self._resamples():
                    return None
        return "max-evaluations" if self._work >= self.budget else "exhausted"

    def _new_schedule(self, count: int) -> Schedule:
        """The first takes up where an earlier run's proposers were, if they are the same ones."""
        schedule = Schedule(count, self.job.seed + self.ledger.standing.evaluations)
        if self.schedule is None and len(self.past.chains) == count:
            for account, chains in zip(schedule.accounts, self.past.chains, strict=True):
                account.turns = chains
        self.schedule = schedule
        return schedule

    def _doubts(self) -> bool:
        """Test a finding on the rows that the search did not see. Return whether it now does."""
        sample, front, standing = self.sample, self.ledger.front, self.ledger.standing
        if (sample.is_hiding or standing.verdict != "exact") and sample.review(front, standing):
            return True
        if standing.verdict == "exact":
            return sample.widen(front)
        return self._work < self.budget and sample.grow(standing, is_ending=True)

    def _resamples(self) -> bool:
        sample, standing = self.sample, self.ledger.standing
        return sample.review(self.ledger.front, standing) or sample.grow(standing, is_ending=False)

    def _conclude(self, stop: Stop) -> Result:
        data, ledger = self.data, self.ledger
        aside, is_changed = self.sample.conclude(ledger.front)
        if is_changed:
            ledger.reopen(self.sample.scorer(), inherits=True)
        if len(aside) and not ledger.front.pick.formula.columns:  # the others follow no law
            aside = self.sample.restore()
            ledger.reopen(self.sample.scorer(), inherits=True)
        outcome = finish(ledger.front, data, aside)
        result = self.job.result(outcome, stop, ledger.standing.evaluations, self.clock.elapsed)
        if not len(aside):
            return result
        included = fit_to_all(outcome.front[outcome.pick], data, ledger.front)
        return replace(with_outliers(result, aside, data, included), seconds=self._seconds)

    @property
    def _seconds(self) -> float:
        return self.past.seconds + self.clock.elapsed

    @property
    def _work(self) -> int:
        """Evaluations, without those of the run that this one goes on from."""
        return self.ledger.standing.evaluations - self.past.evaluations

    def _seconds_left(self) -> float:
        return self.clock.left(self.ledger.front, self.sample.is_hiding)

    def _memory(self) -> Memory:
        ledger, fits = self.ledger, self.ledger.front.members
        chains = tuple(each.turns for each in self.schedule.accounts) if self.schedule else None
        return Memory(
            ledger.standing.evaluations, self._seconds, ledger.found_at,
            tuple(fit.formula for fit in fits), tuple(fit.length for fit in fits),
            ledger.front.leads, self.sample.rows, chains or self.past.chains,
        )  # fmt: skip

    def _show(self) -> None:
        if observe := self.job.observe:
            now, scorer = self.ledger.standing, self.ledger.front.scorer
            self.shown = {fit: self.shown.get(fit) or report(fit, scorer) for fit in now.front}
            seconds, members = self.clock.elapsed, tuple(self.shown.values())
            fraction = min(max(seconds / self.settings.seconds, self._work / self.budget), 1)
            pick, rows = now.front.index(now.pick), len(scorer.data)
            observe(Progress(members, pick, now.evaluations, seconds, fraction, rows))

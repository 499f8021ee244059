"""A search, from a dataset to a result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Literal

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.diagnostics.outliers import with_outliers
from eqseek.expression.formula import Formula
from eqseek.kernels.evaluate import evaluate
from eqseek.refit.finish import finish, fit_to_all
from eqseek.refit.reporting import report
from eqseek.result.record import Member, Result, Stop
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.clock import Clock
from eqseek.run.compiling import warming_up
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.executors.choice import make_executor
from eqseek.run.job import Job
from eqseek.run.progress import Progress
from eqseek.run.sample import Sample
from eqseek.run.scheduler import Scheduler
from eqseek.run.settings import Settings
from eqseek.run.state import SearchState
from eqseek.run.stopping import is_on_plateau, reason_to_stop
from eqseek.run.tasks import Searcher, Workers
from eqseek.search.strategies.guide import load_guide
from eqseek.search.subproblems import openings, views_of
from eqseek.search.subproblems.functions import parts_of
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Proposer
from eqseek.selection.scorer import Scorer

INHERITED = 20  # of the candidates that a checkpoint's parts make; the rest are only offered

Loans = tuple[Formula, ...]  # subexpressions of other targets' formulas
Ending = Stop | Literal["paused"]


def discover(job: Job) -> Result:
    """Search for the formula behind the data. Ctrl-C returns the best so far."""
    load_kernels(job.settings.engine, job.settings.threads, job.settings.guide)
    with one_blas_thread():
        return Run(job).complete()


def load_kernels(engine: str, threads: int = 1, guide: bool = False) -> None:
    """Load or compile every kernel, by making a tiny run, so that no clock counts it."""
    with warming_up(15, threads):
        _run_briefly(engine)
        if guide:
            load_guide()


@cache
def _run_briefly(engine: str) -> None:
    x = np.arange(1.0, 5.0)
    settings = Settings(max_evaluations=1, seed=0, jobs=1, engine=engine)
    run = Run(Job(Dataset.build(x[:, None], x), settings))
    evaluate(Formula.variable(0), x[:, None])
    if run.complete().stop == "interrupted":
        raise KeyboardInterrupt


class Run:
    """A run is a series of searches. Each ends for good, or because the sample has changed."""

    def __init__(self, job: Job) -> None:
        data, settings = job.data, job.settings
        self.job, self.data, self.settings, self.past = job, data, settings, job.journal.past
        self.clock = Clock(settings.seconds, data)
        self.operators, self.max_size = settings.allowed_operators, settings.size_limit
        self.budget = settings.max_evaluations or math.inf
        self.state = SearchState(self.operators, self.max_size, self.past.front)
        self.scheduler: Scheduler | None = None
        self.shown: dict[Fit, Member] = {}
        self.patience = settings  # whose limits say how long a plateau may last
        self._paused: dict[Loans, tuple[Searcher, Scheduler]] = {}

    @np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
    def complete(self) -> Result:
        self.open()
        return self.conclude(self.advance() or "exhausted")

    def open(self) -> None:
        past, state = self.past, self.state
        self.sample = Sample(self.data, self.settings.keep_outliers, past.rows, self.job.template)
        scorer = self.sample.scorer()
        views = views_of(self._problem(scorer)) if past.parts else None
        resumed = views.resumed(past.parts) if views else []
        guesses = [*self.job.guesses, *openings(self._problem(scorer))]
        state.open(scorer, [*guesses, *past.leads, *resumed], past.evaluations, resumed[:INHERITED])
        state.found_at = min(past.found_at, past.evaluations)

    def advance(self, quota: float = math.inf, borrowed: Loans = ()) -> Stop | None:
        """Search on. None if it only paused, after `quota` evaluations, for another target.

        With `borrowed` subexpressions, it searches for formulas that are built from those.
        """
        until = self.work + quota
        try:
            if not self.work and self.state.snapshot.pick.formula.columns:
                self._show()  # an opening, a guess or an earlier run's formula
            self.job.journal.note(self._memory)
            while (stop := self._search(until, borrowed)) is None:
                self._paused.clear()
                self.state.reopen(self.sample.scorer(), bool(self.past.front))
        except KeyboardInterrupt:
            stop = "interrupted"
            self.state.front.settle()
        return None if stop == "paused" else stop

    def _search(self, until: float, borrowed: Loans) -> Ending | None:
        """Until there is a reason to stop; or None, once the sample has changed."""
        state, settings = self.state, self.settings
        if state.snapshot.verdict == "exact" and len(state.snapshot.pick.formula) == 1:
            return None if self.sample.widen(state.front) else "exact"
        is_paused = borrowed in self._paused
        searcher, scheduler = self._paused.pop(borrowed) if is_paused else self._begin(borrowed)
        elapsed, left = lambda: self.clock.elapsed, self._seconds_left
        warm_up = partial(load_kernels, settings.engine, 1, settings.guide)
        with make_executor(settings, searcher, elapsed, left, warm_up) as executor:
            workers = Workers(executor)
            stop = self._merge_until_stop(searcher.proposers, scheduler, workers, until)
            if stop == "paused":
                kept = {key: each for key, each in self._paused.items() if not (key and borrowed)}
                self._paused = kept | {borrowed: (searcher, scheduler)}
            if stop and (stop != "paused" or borrowed):  # a loan is judged by what it brought
                state.front.settle(0, state.is_hasty, workers.refine)
        return stop

    def _begin(self, borrowed: Loans) -> tuple[Searcher, Scheduler]:
        front, seed = self.state.front, self.job.seed + self.state.snapshot.evaluations
        problem = replace(self._problem(front.scorer), borrowed=borrowed)
        searcher = Searcher(self.settings.engine, problem, front.assessor)
        count = len(searcher.proposers)
        return searcher, Scheduler(count, seed) if borrowed else self._new_schedule(count)

    def _problem(self, scorer: Scorer) -> Problem:
        guide, template = self.settings.guide, self.job.template
        return Problem(scorer.data, self.operators, self.max_size, guide, template)

    def _merge_until_stop(
        self, proposers: Sequence[Proposer], scheduler: Scheduler, workers: Workers, until: float
    ) -> Ending | None:
        state, budget = self.state, self.budget - self.work
        proposals = scheduler.proposals(proposers, lambda: state.snapshot, budget, workers.propose)
        for proposal in proposals:
            has_settled = state.merge(proposal, workers.refine)
            self._show()
            self.job.journal.note(self._memory)
            seen = state.front.scorer.data
            finding = reason_to_stop(state.snapshot, state.found_at, self.operators, seen)
            if finding:
                return None if self._doubts() else finding
            if self.work >= self.budget:
                break
            if self.job.stop.is_set():
                return "interrupted"
            if self.is_on_plateau():
                return "noise-level" if state.snapshot.verdict == "noise-level" else "plateau"
            if self._seconds_left() <= 0:
                return "time-limit"
            if has_settled and self._resamples(workers):
                return None
            if self.work >= until:
                return "paused"
        return "max-evaluations" if self.work >= self.budget else "exhausted"

    def is_on_plateau(self) -> bool:
        since = max(self.state.found_at, self.past.evaluations)
        return is_on_plateau(self.state.snapshot, since, self.data, self.patience)

    def _new_schedule(self, count: int) -> Scheduler:
        """The first takes up where an earlier run's proposers were, if they are the same ones."""
        scheduler = Scheduler(count, self.job.seed + self.state.snapshot.evaluations)
        if self.scheduler is None and len(self.past.chains) == count:
            for account, chains in zip(scheduler.accounts, self.past.chains, strict=True):
                account.turns = chains
        self.scheduler = scheduler
        return scheduler

    def _doubts(self) -> bool:
        """Test a finding on the rows that the search did not see. Return whether it now does."""
        sample, front, snapshot = self.sample, self.state.front, self.state.snapshot
        if (sample.is_hiding or snapshot.verdict != "exact") and sample.review(front, snapshot):
            return True
        if snapshot.verdict == "exact" or self.data.has_goal:
            return sample.widen(front)
        return self.work < self.budget and sample.grow(snapshot, is_ending=True)

    def _resamples(self, workers: Workers) -> bool:
        sample, snapshot = self.sample, self.state.snapshot
        is_changed = sample.review(self.state.front, snapshot, workers.find_outliers)
        return is_changed or sample.grow(snapshot, is_ending=False)

    def conclude(self, stop: Stop) -> Result:
        data, state = self.data, self.state
        self.job.journal.note(self._memory, is_urgent=True)
        aside, is_changed = self.sample.conclude(state.front)
        if is_changed:
            state.reopen(self.sample.scorer(), inherits=True)
        if len(aside) and not state.front.pick.formula.columns:  # the others follow no law
            aside = self.sample.restore()
            state.reopen(self.sample.scorer(), inherits=True)
        outcome = finish(state.front, data, aside)
        result = self.job.result(outcome, stop, state.snapshot.evaluations, self.clock.elapsed)
        if not len(aside):
            return result
        included = fit_to_all(outcome.front[outcome.pick], data, state.front)
        return replace(with_outliers(result, aside, data, included), seconds=self._seconds)

    @property
    def _seconds(self) -> float:
        return self.past.seconds + self.clock.elapsed

    @property
    def work(self) -> int:
        """Evaluations, without those of the run that this one goes on from."""
        return self.state.snapshot.evaluations - self.past.evaluations

    @property
    def reserve(self) -> float:
        """The seconds that it will take to conclude."""
        return self.clock.reserve(self.state, self.sample.is_hiding)

    def _seconds_left(self) -> float:
        return self.clock.left(self.state, self.sample.is_hiding)

    def _memory(self) -> Memory:
        state, fits = self.state, self.state.front.members
        chains = tuple(each.turns for each in self.scheduler.accounts) if self.scheduler else None
        return Memory(
            state.snapshot.evaluations, self._seconds, state.found_at,
            tuple(fit.model for fit in fits), tuple(fit.length for fit in fits),
            state.front.leads, self.sample.rows, chains or self.past.chains,
            parts_of(self.job.template, [fit.formula for fit in fits]),
        )  # fmt: skip

    def _show(self) -> None:
        if observe := self.job.observe:
            now, scorer = self.state.snapshot, self.state.front.scorer
            self.shown = {fit: self.shown.get(fit) or report(fit, scorer) for fit in now.front}
            seconds = self.clock.elapsed
            fraction = min(max(seconds / self.settings.seconds, self.work / self.budget), 1)
            progress = Progress(
                evaluations=now.evaluations, seconds=seconds, fraction=fraction,
                verdict=now.verdict, rows=len(scorer.data), members=tuple(self.shown.values()),
                pick=now.front.index(now.pick), columns=self.data.columns,
                labels=scorer.data.labels, categories=self.data.categories,
            )  # fmt: skip
            observe(progress)

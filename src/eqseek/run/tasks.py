"""What workers do for one search. Each method is a pure function, so it may run anywhere."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from eqseek.diagnostics.outliers import Suspicion, find_outliers
from eqseek.expression.formula import Formula
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.dimensionless import with_twins
from eqseek.run.engines import find_engine
from eqseek.run.executors.base import Executor
from eqseek.search.subproblems import with_views
from eqseek.search.subproblems.delegate import Make
from eqseek.selection.assessor import Assessor, Refined, Screened
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Proposal, Task
from eqseek.selection.scorer import Scorer


class Searcher:
    """Only the problem is pickled. Each worker makes its own proposers and assessor from it."""

    def __init__(self, engine: str, problem: Problem, assessor: Assessor | None = None) -> None:
        self.engine, self.problem = engine, problem
        make: Make = partial(with_twins, find_engine(engine).proposers)
        posed = problem
        if shape := problem.data.rules.shape:
            from eqseek.run.shape_views import steered

            make, posed = steered(make, problem, shape)
        if problem.data.has_goal and engine == DEFAULT_ENGINE:
            from eqseek.search.strategies.approximation import with_approximation

            make = partial(with_approximation, make, problem)
        self.proposers = with_views(make, posed)
        if engine == DEFAULT_ENGINE and problem.data.classes:
            from eqseek.search.sums import sums_for

            self.proposers = [*sums_for(problem), *self.proposers]
        self.assessor = assessor or Assessor(
            Scorer(problem.data, template=problem.template), problem.operators, problem.max_size
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, (self.engine, self.problem)

    def propose(self, k: int, task: Task) -> Proposal:
        """Do a task of the kth proposer, and screen its candidates."""
        proposal = self.proposers[k].propose(task)
        screened = tuple(self.assessor.screen(proposal.candidates))
        return replace(proposal, candidates=(), screened=screened)

    def refine(self, screened: Screened, nlls: Mapping[Formula, float]) -> Refined | None:
        return self.assessor.refine(screened, nlls)

    def find_outliers(self, fits: Sequence[Fit], pick: Fit, strict: bool) -> Suspicion:
        return find_outliers(fits, pick, self.assessor.scorer, strict, True)


class Workers:
    """A searcher's methods, as the driver has an executor run them."""

    def __init__(self, executor: Executor) -> None:
        self._submit = executor.submit

    def propose(self, k: int, task: Task, is_urgent: bool) -> Callable[[], Proposal]:
        return self._submit(Searcher.propose, k, task, is_urgent=is_urgent)

    def refine(
        self, screened: Screened, nlls: Mapping[Formula, float]
    ) -> Callable[[], Refined | None]:
        return self._submit(Searcher.refine, screened, nlls, is_urgent=True)

    def find_outliers(
        self, fits: Sequence[Fit], pick: Fit, scorer: Scorer, strict: bool, is_whole: bool
    ) -> Suspicion:
        if not is_whole:  # workers do not have the rows that are hidden
            return find_outliers(fits, pick, scorer, strict, is_whole)
        return self._submit(Searcher.find_outliers, fits, pick, strict, is_urgent=True)()

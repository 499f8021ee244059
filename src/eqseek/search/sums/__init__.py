"""Long sums for log-odds, by stepwise ridge regression on the labels themselves.

The first turns take every column at once, as it is and on gentler scales. Later ones are a local
search from the best sum so far: drop a few terms, add the likeliest by a score test, fit again.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.model.sums import SCALES, is_long_sum
from eqseek.search.subproblems.level_effects import LevelEffects
from eqseek.search.sums.moves import SumMoves
from eqseek.selection.fit import Fit
from eqseek.selection.proposer import Problem, Proposal, Proposer, Snapshot, Task
from eqseek.selection.scorer import Scorer
from eqseek.trees.columns import UsableColumns

# Its claim on the effort while the pick misses a pattern, and once it does not, by whether that is
# a long sum. The strategies' total is 15.
SHARES = {True: (8.0, 40.0), False: (1.0, 8.0)}
NEAR = 10.0  # nats behind the pick. A sum that is further is not worth refining
STEP_WORK, STEPS = 400, 4  # terms that a step tries, and steps in a task
STEP_EFFORT, CELL_EFFORT = 400, 0.006  # and for each row and constant
RESTART = 0.3  # the chance of starting from another member of the front
NEEDED = frozenset({"+", "*"})


def sums_for(problem: Problem) -> list[Proposer]:
    data = problem.data
    is_plain = not (problem.template or problem.borrowed or len(data.labels) > 1)
    return [Sums(problem)] if data.classes and is_plain and problem.operators >= NEEDED else []


class Sums:
    def __init__(self, problem: Problem) -> None:
        data = problem.data
        codes = [j for j, own in data.category_columns.items() if own.kind != "either"]
        self._problem, self._columns = problem, UsableColumns(data.blanked(codes))

    @cached_property
    def _moves(self) -> SumMoves:
        return SumMoves(Scorer(self._problem.data), self._problem, self._columns)

    def streams(self, evaluations: int) -> int:
        return 1

    def share(self, snapshot: Snapshot) -> float:
        shares = SHARES[snapshot.verdict == "approximate"]
        return shares[is_long_sum(snapshot.pick.formula, 4)] * bool(len(self._columns))

    def quota(self, state: None, evaluations: int) -> int:
        return STEP_WORK * STEPS if evaluations else len(SCALES)

    def propose(self, task: Task) -> Proposal:
        moves, rng = self._moves, np.random.default_rng(task.seed)
        if not task.turn:
            scales = list(SCALES)[: task.quota]
            found = moves.promising([f for scale in scales for f in moves.of_every_column(scale)])
            if self._problem.data.category_columns:
                effects = LevelEffects(self._problem.data)
                found += [each for formula in found[:2] for each in effects.added_to(formula)]
            return Proposal(None, tuple(found), len(scales), effort=STEP_EFFORT)
        fit, best = self._start(task.snapshot, rng), None
        effort = 0.0
        for number in range(max(task.quota // STEP_WORK, 1)):
            fit = fit and moves.step(fit, rng, min(task.quota, STEP_WORK), is_first=not number)
            if fit:
                best = fit if best is None or fit.length < best.length else best
                effort += STEP_EFFORT + CELL_EFFORT * len(self._problem.data) * len(fit.root)
        found = [best.formula] if best and best.length < task.snapshot.pick.length + NEAR else []
        return Proposal(None, tuple(found), task.quota, effort=max(effort, STEP_EFFORT))

    def _start(self, now: Snapshot, rng: np.random.Generator) -> Fit | None:
        """Leads are newer than the front, which settles only now and then."""
        scorer = self._moves.scorer
        known: list[Formula] = [*(fit.formula for fit in now.front), *now.leads]
        if rng.random() < RESTART:
            return scorer.score(known[rng.integers(len(known))], scorer.objectives[0])
        return self._moves.shortest((now.pick.formula, *now.leads))

"""Writes the target as a short sum from a large library of terms, or as a ratio of two such sums.

Where inputs move together, a long approximation matches many digits and hides a sum of a few simple
terms. But whole sums can be tried by the million, since their coefficients are linear. Each attempt
offers the functions in its best sums to the next as further inputs, for laws that use one twice.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eqseek.objectives.rounding import FULL_DIGITS, Rounding
from eqseek.search import transforms
from eqseek.search.context import ROUGH_NATS, PreparedProblem, SearchContext
from eqseek.search.strategies.terms.attempt import Attempt, Plan, some_parts
from eqseek.search.strategies.terms.stepwise import BATCH
from eqseek.search.strategy import SCREENING_EFFORT, Opening
from eqseek.search.subexpressions import plain_functions, simple_functions
from eqseek.selection.proposer import Proposal, Snapshot, Task

# Of the effort: while the pick is close, and while it is rough or already exact.
SHARE, LESSER_SHARE = 8.0, 3.0
FEW_COLUMNS = 2  # among more, a library reaches less far, and its share falls in step
WAIT = 3000  # evaluations, in which most short laws are found, and noise gets its verdict
# A short table, or one whose residuals look like noise, is taken to be clean only once the pick
# explains so many nats a row: its error is then under a thousandth.
SHORT_ROWS, CLEAN_NATS = 200, 7.0
ATTEMPTS = 3  # in a chain
# Or else a chain is one long attempt at a plain sum. It more often is on a rounded table, where
# ratios and nested parts soon give every digit by chance.
LONG_ROUNDS, PLAIN_SHARE, ROUNDED_PLAIN_SHARE = 24, 0.15, 0.7
WORK, EFFORT, LIBRARY_EFFORT = 3 * BATCH, 230, 600  # of a round: its fits, and its time
# Of long attempts, and of other chains. Families reach more laws, but mimic those without them.
FAMILY_SHARES = 0.8, 0.25
KNOWN_SHARE = 0.7  # of chains whose first parts come from the run's good formulas
VIEWS = {
    transforms.PLAIN: 8.0,
    transforms.Transform("1/u", "1/u"): 1.5,
    transforms.ROOT: 1.0,
    transforms.EXPONENTIAL: 1.5,
}
PART_ROUNDS, PART_RATIO_SHARE = 4, 0.25  # a part of a law is a short sum, and soon found


@dataclass(frozen=True)
class Terms:
    """A chain of tasks is a few attempts, each of which builds on the last."""

    problem: PreparedProblem

    def streams(self, evaluations: int) -> int:
        return 1

    def share(self, snapshot: Snapshot) -> float:
        data, verdict = self.problem.data, snapshot.verdict
        if snapshot.evaluations < WAIT or not len(self.problem.columns):
            return 0
        explained = (snapshot.front[0].nll - snapshot.pick.nll) / data.count
        if explained < CLEAN_NATS and (verdict == "noise-level" or len(data) <= SHORT_ROWS):
            return 0
        share = LESSER_SHARE if verdict == "exact" or explained < ROUGH_NATS else SHARE
        return share * min(FEW_COLUMNS / len(self.problem.columns), 1)

    def quota(self, state: Any, evaluations: int) -> int:
        return LONG_ROUNDS * WORK

    @cached_property
    def _rounding(self) -> Rounding:
        return Rounding.levels(self.problem.data)[-1]

    def open(self, context: SearchContext) -> Opening:
        """One short attempt on a part of the law, for `Reduction`."""
        rng, operators = context.rng, self.problem.operators
        view = transforms.draw_view(VIEWS, context.data.y, operators, rng)
        is_ratio = _allows_ratio(view, operators) and rng.random() < PART_RATIO_SHARE
        plan = Plan(context.pick, view, is_ratio, has_families=rng.random() < 0.5, is_part=True)
        attempt = Attempt(context, plan, self._rounding)
        effort = LIBRARY_EFFORT + EFFORT * attempt.run(PART_ROUNDS)
        return Opening(candidates=attempt.options, effort=effort)

    def propose(self, task: Task) -> Proposal:
        if not self.problem.data.y.any():
            return Proposal(None, (), 1, effort=LIBRARY_EFFORT)
        rng = np.random.default_rng(task.seed)
        context = SearchContext.of(self.problem, task.snapshot, task.turn, rng)
        plan = task.state or _first_plan(context)
        attempt = Attempt(context, plan, self._rounding)
        rounds = attempt.run(min(max(task.quota // WORK, 1), plan.rounds))
        best, stems, following = attempt.formula, attempt.stems, None
        if best and plan.left and not attempt.is_exact:
            parts = some_parts(context, plain_functions(stems))
            following = plan._replace(latest=best, parts=parts, stems=stems, left=plan.left - 1)
        found = (best,) if best and (attempt.is_exact or attempt.beats(context.pick)) else ()
        effort = LIBRARY_EFFORT + EFFORT * rounds + SCREENING_EFFORT * len(found)
        return Proposal(following, found, min(WORK * rounds, task.quota), effort=effort)


def _first_plan(context: SearchContext) -> Plan:
    rng, operators = context.rng, context.problem.operators
    if not context.turn:
        return Plan(context.pick, left=ATTEMPTS - 1)
    is_rounded = context.problem.format.digits < FULL_DIGITS
    if rng.random() < (ROUNDED_PLAIN_SHARE if is_rounded else PLAIN_SHARE):
        return Plan(context.pick, rounds=LONG_ROUNDS, has_families=rng.random() < FAMILY_SHARES[0])
    view = transforms.draw_view(VIEWS, context.data.y, operators, rng)
    is_ratio = _allows_ratio(view, operators) and context.turn % 2 == 1
    parts = plain_functions(context.known[-4:])
    if not parts or rng.random() > KNOWN_SHARE:
        parts = simple_functions(context.some_columns())
    plan = Plan(context.pick, view, is_ratio, some_parts(context, parts), left=ATTEMPTS - 1)
    return plan._replace(has_families=rng.random() < FAMILY_SHARES[1])


def _allows_ratio(view: transforms.Transform, operators: frozenset[str]) -> bool:
    return view.outer not in ("1/u", "exp(u)") and "/" in operators

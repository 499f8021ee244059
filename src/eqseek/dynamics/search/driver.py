"""A search for a system, in rounds.

A round poses each unknown as a regression about the best system so far, has equations proposed
for each, and then tries them in whole systems. Tasks are merged in the order in which they were
handed out, and the rules read counted work, so a seed and a budget give one answer on any number
of cores. The clock only cuts a search short.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence

from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.options import Found
from eqseek.dynamics.search.approximation import ASTRAY, front, lenient, miss
from eqseek.dynamics.search.assembly import (
    assembled,
    is_polynomial,
    promising,
    sharing,
    with_equations,
)
from eqseek.dynamics.search.judge import SystemScorer
from eqseek.dynamics.search.projection import LinearProblem
from eqseek.dynamics.search.proposals import (
    Assignment,
    Proposed,
    search_freely,
    search_library,
    search_monomials,
)
from eqseek.dynamics.search.ranking import Budget, Ranking, structure_of
from eqseek.dynamics.search.stepwise import ScoredRate
from eqseek.dynamics.search.terms import TermSum
from eqseek.dynamics.search.unknowns import Equations, Unknowns
from eqseek.result.record import Stop
from eqseek.run.executors.base import Executor

Plan = Mapping[Callable[[object, Assignment], Proposed], float]  # each task's fits, for one unknown

GLANCE: Plan = {search_monomials: 100}  # which only tells how the noise spreads through the rates
ROUNDS: tuple[Plan, ...] = (
    {search_monomials: 250},
    {search_library: 900},
    {search_library: 1400},
    {search_library: 1400, search_freely: 2500},
)
GROWTH = 1.5  # of each round after those
ELIMINATING_ROUND = 1  # the first whose pick is near enough to start a full quadratic system from
PROPOSING = 0.6  # of the time or the work that is left: the most that a round's proposers may take
PLATEAU = 4  # rounds with no new pick, after which one that leaves more than noise is accepted
PLAIN_CONSTANTS = 3  # a rate with more may be a close imitation, even where it fits exactly
PLAIN_DEGREE = 3  # a polynomial of a higher one may be the start of a series
SEEDS = 3  # systems whose equations a round starts from


class Search:
    def __init__(
        self, courses: TimeCourses, unknowns: Unknowns, executor: Executor, budget: Budget
    ) -> None:
        """Whatever the limits, it then has some system to return."""
        self.unknowns, self.executor, self.budget = unknowns, executor, budget
        nothing = (TermSum(),) * len(unknowns.prices)
        self.drafts: Equations = nothing  # the regressions' own best
        posed = unknowns.pose(nothing, None, False, self._deadline(PROPOSING / 2))
        judge = SystemScorer.of(courses, unknowns, posed)
        self.ranking = Ranking(judge, unknowns, executor, budget)
        self.simpler: Ranking | None = None  # under a lenient judge, if the rows call for one
        self._propose(posed, nothing, GLANCE, 1)
        self.ranking.offer([self.drafts, nothing, *budget.options.leads.systems], is_due=True)

    def run(self) -> Found:
        try:
            stopped = self._rounds()
        except KeyboardInterrupt:
            stopped = "interrupted"
        ranking = self.ranking
        self.budget.options.leads.systems = [each.equations for each in ranking.ranked[:SEEDS]]
        if self.simpler and not ranking.is_close(ranking.pick):
            ranking = self.simpler
        return Found(list(map(ranking.reported, ranking.ranked)), self.budget.work, stopped)

    def _rounds(self) -> Stop:
        leads = self.budget.options.leads
        turn, stood = leads.rounds, 0
        while not (reason := self.budget.reason):
            before = self.ranking.pick
            self._round(turn, stood)
            pick = self.ranking.pick
            is_same = (pick and structure_of(pick.equations)) == (
                before and structure_of(before.equations)
            )
            stood = (stood + 1) * (is_same and turn > 0)
            if not self.budget.reason and (reason := self._finding(turn, stood)):
                break
            leads.rounds, turn = turn + (not self.budget.reason), turn + 1
        return reason

    def _finding(self, turn: int, stood: int) -> Stop | None:
        """Why the search need not go on, when the pick has stood for so many rounds."""
        if (pick := self.ranking.pick) and pick.fit.is_exact and self.ranking.is_close(pick):
            return "exact" if min(turn, stood + 1) >= _doubts(pick.equations) else None
        if pick and self.ranking.is_close(pick):
            # No rare form is likely to be shorter than a polynomial, so that need not wait for one.
            last = len(ROUNDS) - 1 - all(map(is_polynomial, pick.equations))
            return "noise-level" if stood and turn >= last else None
        is_open = self.budget.options.max_evaluations is None or pick is None
        return "plateau" if stood >= PLATEAU and is_open else None

    def _round(self, turn: int, stood: int) -> None:
        pick, is_close = self.ranking.pick, self.ranking.is_close(self.ranking.pick)
        about, fit = self.drafts, None
        # A poor pick's trajectory may mislead, so every other round without progress ignores it.
        if pick and turn and (is_close or not stood % 2):
            about, fit = pick.equations, pick.fit
        posed = self.unknowns.pose(about, fit, is_close and not turn % 2, self._deadline(PROPOSING))
        growth = GROWTH ** max(turn + 1 - len(ROUNDS), 0)
        plan = ROUNDS[min(turn, len(ROUNDS) - 1)]
        depth = max(turn, 1)
        proposed = self._propose(posed, about, {task: growth * plan[task] for task in plan}, depth)
        self.ranking.offer(assembled(proposed))
        self._improve()
        for k, ranked in enumerate(proposed):
            if pick := self.ranking.pick:
                rivals = ({k: each.equation} for each in promising(ranked, depth))
                self.ranking.offer(with_equations(pick.equations, each) for each in rivals)
        if pick := self.ranking.pick:
            self.ranking.offer(sharing(pick.equations, proposed, self.unknowns.prices))
        if turn == ELIMINATING_ROUND:
            self.ranking.eliminate()
        self._improve()
        if turn:
            self.ranking.exchange()
        self._simplify(assembled(proposed))

    def _simplify(self, drafts: list[Equations]) -> None:
        ranking, pick = self.ranking, self.ranking.pick
        if not pick or ranking.is_close(pick) or not (judge := lenient(ranking.judge, pick)):
            self.simpler = None
            return
        simpler = self.simpler or Ranking(judge, self.unknowns, self.executor, self.budget)
        simpler.offer([*(each.equations for each in front(ranking.ranked)), *drafts])
        simpler.descend()
        self.simpler = simpler if simpler.pick and miss(judge, simpler.pick) < ASTRAY else None

    def _improve(self) -> None:
        self.ranking.descend()
        self.ranking = self.ranking.rejudged()

    def _deadline(self, share: float) -> float:
        now = time.monotonic()
        return now + share * (self.budget.deadline - now)

    def _propose(
        self, posed: Sequence[LinearProblem], about: Equations, plan: Plan, depth: int
    ) -> list[list[ScoredRate]]:
        """For each unknown, equations from the best."""
        budget, options, waits = self.budget, self.budget.options, []
        share = min(PROPOSING * budget.work_left / len(posed) / sum(plan.values()), 1)
        turns = math.ceil(len(posed) * len(plan) / options.n_jobs)
        seconds = PROPOSING * (budget.deadline - time.monotonic()) / turns
        for k, (regression, prices) in enumerate(zip(posed, self.unknowns.prices, strict=True)):
            leaders = (each.equations for each in self.ranking.ranked[:SEEDS])
            seeds: dict[object, TermSum] = {}
            for system in (about, self.drafts, *leaders):
                seeds.setdefault(system[k].form, system[k].merged)
            task = Assignment(
                regression, prices, (*about[:k], *about[k + 1 :]), tuple(seeds.values()),
                options.max_size, 0, seconds, options.seed + budget.work + k, depth,
            )  # fmt: skip
            own = ((run, task._replace(work=math.ceil(share * plan[run]))) for run in plan)
            waits.append([self.executor.submit(*each) for each in own])
        proposed = []
        for found in (list(map(self._awaited, own)) for own in waits):
            budget.work += sum(each.work for each in found)
            merged = (scored for each in found for scored in each.ranked)
            proposed.append(sorted(merged, key=lambda scored: scored.length))
        self.drafts = tuple(ranked[0].equation for ranked in proposed)
        return proposed

    def _awaited(self, wait: Callable[[], Proposed]) -> Proposed:
        """A request to stop ends a round as Ctrl-C does, since its proposers may take seconds."""
        if self.budget.options.stop.is_set() and self.ranking.ranked:
            raise KeyboardInterrupt
        return wait()


def _doubts(equations: Equations) -> int:
    """The rounds that an exact fit must be through: a few constants can imitate any smooth rate."""
    most = max(len(each.formula.constants) for each in equations)
    degrees = (sum(power for _, power in term.powers) for each in equations for term in each.terms)
    if all(map(is_polynomial, equations)) and max(degrees, default=0) <= PLAIN_DEGREE:
        return int(most > PLAIN_CONSTANTS - (len(equations) == 1))
    return 1 + (most > PLAIN_CONSTANTS) + (most > PLAIN_CONSTANTS + 2)

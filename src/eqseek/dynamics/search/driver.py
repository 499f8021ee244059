"""A search for a system, in rounds.

A round poses each unknown as a regression about the best system so far, has equations proposed
for each, and then tries them in whole systems. Tasks are merged in the order in which they were
handed out, and the rules read counted work, so a seed and a budget give one answer on any number
of cores. The clock only cuts a search short.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqseek.dynamics.courses import TimeCourses
from eqseek.dynamics.fit import Ranked
from eqseek.dynamics.options import Found, SearchOptions
from eqseek.dynamics.search.moves import Neighbourhood, with_ties
from eqseek.dynamics.search.projection import Regression
from eqseek.dynamics.search.proposals import TEMPERS, Assignment, search_freely, search_library
from eqseek.dynamics.search.ranking import Candidate, Judge, assess_all, correlation, temper_for
from eqseek.dynamics.search.stepwise import Scored
from eqseek.dynamics.search.terms import Equation
from eqseek.dynamics.search.unknowns import Equations, Unknowns
from eqseek.dynamics.shooting import TIGHT
from eqseek.run.executors.base import Executor

# Fits for each unknown: in a first look among polynomials, which only tells how noise spreads; in
# the library, by round; and by the plain proposers. Later rounds grow by a factor.
GLANCE, LIBRARY_WORK, FREE_WORK, GROWTH = 120, (700, 1400), 3000, 1.5
FIRST_FREE_ROUND = 2
PROPOSING = 0.6  # of the time or the work that is left: the most that a round's proposers may take
BATCH = 6  # systems in a worker's task
RIVAL_NATS = 14.0  # behind the best of its regression, an equation is not worth integrating
LEADERS, MOVES = 10, 12  # systems that are refitted under a new judge; moves tried from one
CHANGED_NATS, CHANGED_TEMPER = 3.0, 0.2  # what it takes to change the judge
PLATEAU = 4  # rounds with no new pick, after which one that leaves more than noise is accepted
PLAIN_CONSTANTS = 3  # a rate with more may be a close imitation, even where it fits exactly


class Search:
    def __init__(
        self, courses: TimeCourses, unknowns: Unknowns, options: SearchOptions, began: float
    ) -> None:
        self.courses, self.unknowns, self.options = courses, unknowns, options
        self.deadline, self.budget = began + options.seconds, options.max_evaluations or math.inf
        self.executor, self.work = Executor(None), 0
        self.tried: dict[object, Candidate | None] = {}
        self.ranked: list[Candidate] = []
        self.drafts: Equations = (Equation(),) * len(unknowns.prices)  # the regressions' own best
        self._explored: set[object] = set()

    def run(self, executor: Executor) -> Found:
        self.executor = executor
        self._begin()
        try:
            stopped = self._rounds()
        except KeyboardInterrupt:
            stopped = "interrupted"
        offset = self.ranked[0].fit.nll - self.ranked[0].nll if self.ranked else 0.0
        return Found([Ranked(each.fit, each.length + offset) for each in self.ranked], self.work, stopped)

    def _begin(self) -> None:
        """Whatever the limits, there is then some system to return."""
        nothing, posed = self.drafts, self.unknowns.pose(self.drafts, None, False)
        self.judge = Judge.of(self.courses, self.unknowns.prices, posed)
        rivals = self._propose(posed, self.drafts, [(search_library, GLANCE)], is_rich=False)
        self._try([self.drafts, *self._assembled(rivals)][:1], is_due=True)
        self._try([nothing], is_due=True)

    def _rounds(self) -> str:
        turn = stood = 0
        while not (reason := self._limit()):
            before = self.ranked and _form(self.ranked[0].equations)
            self._round(turn, stood)
            stood = stood + 1 if self.ranked and _form(self.ranked[0].equations) == before else 0
            if not self._limit() and (reason := self._finding(turn, stood)):
                break
            turn += 1
        return reason

    def _limit(self) -> str:
        if self.options.stop.is_set():
            return "interrupted"
        if self.work >= self.budget:
            return "max-evaluations"
        return "time-limit" if time.monotonic() >= self.deadline else ""

    def _finding(self, turn: int, stood: int) -> str:
        """Why the search need not go on, when the pick has stood for so many rounds."""
        if self.ranked and (pick := self.ranked[0]).fit.is_exact:
            is_rich = any(term.constants for each in pick.equations for term in each.terms)
            most = max(len(each.formula.constants) for each in pick.equations)
            doubts = (most > PLAIN_CONSTANTS) + (is_rich and most > PLAIN_CONSTANTS + 1)
            return "exact" if stood >= doubts else ""
        if self._is_sure():
            return "noise-level" if stood and turn >= FIRST_FREE_ROUND else ""
        return "plateau" if stood >= PLATEAU and self.budget == math.inf else ""

    def _is_sure(self) -> bool:
        """Whether the pick leaves only noise."""
        if not self.ranked or (fit := self.ranked[0].fit).slack > TIGHT:
            return False
        return not correlation(self.judge.shooting, fit)

    def _round(self, turn: int, stood: int) -> None:
        pick = self.ranked[0] if self.ranked and turn else None
        is_sure = self._is_sure()
        # A poor pick's trajectory may mislead, so every other round without progress ignores it.
        is_followed = pick is not None and (stood + is_sure) % 2 == is_sure % 2 or (pick is not None and is_sure)
        about = pick.equations if pick and is_followed else self.drafts
        posed = self.unknowns.pose(about, pick.fit if pick and is_followed else None, is_sure and not stood % 2)
        growth = GROWTH ** max(turn - FIRST_FREE_ROUND, 0)
        tasks = [(search_library, LIBRARY_WORK[min(turn, 1)] * growth)]
        tasks += [(search_freely, FREE_WORK * growth)] * (turn >= FIRST_FREE_ROUND)
        rivals = self._propose(posed, about, tasks)
        self._try(self._assembled(rivals))
        self._descend()
        self._rejudge()
        for k, own in enumerate(rivals):
            if self.ranked:
                best = self.ranked[0].equations
                self._try((*best[:k], each.equation, *best[k + 1 :]) for each in own)
        self._descend()
        self._rejudge()

    def _propose(
        self, posed: Sequence[Regression], about: Equations, tasks: list, is_rich: bool = True
    ) -> list[list[Scored]]:
        """For each unknown, the equations that are worth integrating, from the best."""
        options, count = self.options, len(posed)
        wanted = count * sum(work for _, work in tasks)
        share = min(PROPOSING * (self.budget - self.work) / wanted, 1)
        seconds = PROPOSING * (self.deadline - time.monotonic()) / math.ceil(count * len(tasks) / options.n_jobs)
        waits = []
        for k, (regression, prices) in enumerate(zip(posed, self.unknowns.prices, strict=True)):
            seeds = [about[k], self.drafts[k], *(each.equations[k] for each in self.ranked[:3])]
            task = Assignment(
                regression, prices, (*about[:k], *about[k + 1 :]),
                tuple({each.form: each.merged for each in seeds[::-1]}.values())[::-1],
                options.max_size, 0, seconds, options.seed + self.work + k, is_rich,
            )  # fmt: skip
            submit = self.executor.submit
            waits.append([submit(f, task._replace(work=math.ceil(share * work))) for f, work in tasks])
        rivals = []
        for own in waits:
            found = [wait() for wait in own]
            self.work += sum(each.work for each in found)
            rivals.append(_promising([scored for each in found for scored in each.ranked]))
        self.drafts = tuple(own[0].equation if own else Equation() for own in rivals)
        return rivals

    def _assembled(self, rivals: list[list[Scored]]) -> list[Equations]:
        """The best equation for each unknown, at each temper."""
        return [
            tuple(min(own, key=partial(_tempered, temper)).equation for own in rivals)
            for temper in (1.0, *TEMPERS)
            if all(rivals)
        ]

    def _descend(self) -> None:
        """Make local moves from the best system, until none is better."""
        while not self._limit():
            leaders = [each for each in self.ranked[:2] if _form(each.equations) not in self._explored]
            if not leaders:
                return
            self._explored.add(_form(leaders[0].equations))
            moves = Neighbourhood(leaders[0].equations, leaders[0].fit, self.judge.temper).moves()
            self._try(moves[:MOVES], may_tie=False)

    def _rejudge(self) -> None:
        """Take the noise's shape and correlation from the closest fit, if they have changed."""
        if not self.ranked or self._limit():
            return
        old, closest = self.judge, min(self.ranked[:LEADERS], key=lambda each: each.nll)
        shooting = old.shooting.reweighted(closest.fit)
        fit = shooting.fit(closest.fit.system, closest.fit.slack, closest.fit, deadline=self.deadline)
        if fit is None or not fit.nll < closest.fit.nll - CHANGED_NATS:
            shooting, fit = old.shooting, closest.fit
        temper = temper_for(shooting, fit)
        if shooting is old.shooting and abs(math.log(temper / old.temper)) < CHANGED_TEMPER:
            return
        kept = self.judge, self.tried, self.ranked, self._explored
        leaders = [self.ranked[0], closest, *self.ranked[1:LEADERS]]
        self.judge = replace(old, shooting=shooting, temper=temper)
        self.tried, self.ranked, self._explored = {}, [], set()
        self._try([each.equations for each in leaders], may_tie=False, like=leaders[0])
        if self._limit() or not self.ranked:  # the new ranking is incomplete
            self.judge, self.tried, self.ranked, self._explored = kept
        self._descend()

    def _try(
        self,
        systems: Iterable[Equations],
        may_tie: bool = True,
        is_due: bool = False,
        like: Candidate | None = None,
    ) -> None:
        """Integrate and rank the forms that are new. Those that are due ignore the limits."""
        if self._limit() and not is_due:
            return
        new: dict[object, Equations] = {}
        for given in systems:
            for equations in (given, with_ties(given)) if may_tie else (given,):
                old = self.tried.get(form := _form(equations), True)
                if old is True or old is None or not old.fit.has_converged:
                    new.setdefault(form, equations)
        if not is_due and len(new) > self.budget - self.work:
            new = dict(list(new.items())[: int(self.budget - self.work)])
        pick = self.ranked[0] if self.ranked else None
        like = like or pick
        pairs = [(each, self.unknowns.system(each, like and like.fit)) for each in new.values()]
        near = like.fit.values if like and not correlation(self.judge.shooting, like.fit) else None
        bar, deadline = pick.length if pick else math.inf, math.inf if is_due else self.deadline
        waits = [
            self.executor.submit(assess_all, self.judge, pairs[k : k + BATCH], near, bar, deadline)
            for k in range(0, len(pairs), BATCH)
        ]
        for k, wait in enumerate(waits):
            for form, found in zip(list(new)[k * BATCH :], wait(), strict=False):
                self.work += 1
                fits = filter(None, (self.tried.get(form), found))
                self.tried[form] = min(fits, key=lambda each: each.length, default=None)
        self.ranked = sorted(filter(None, self.tried.values()), key=lambda each: each.length)
        if self.ranked and self.ranked[0] is not pick:
            self.options.on_progress(Ranked(self.ranked[0].fit, self.ranked[0].length), self.work)


def _tempered(temper: float, scored: Scored) -> float:
    return temper * scored.nll + scored.cost


def _promising(found: list[Scored]) -> list[Scored]:
    found.sort(key=lambda each: each.length)
    close = [each for each in found if each.length < found[0].length + RIVAL_NATS]
    leaders = [sorted(found, key=partial(_tempered, temper))[:2] for temper in (1.0, *TEMPERS)]
    return list(dict.fromkeys([*close, *(each for own in leaders for each in own)]))


def _form(equations: Equations) -> object:
    """Equal for two systems that differ only in their constants' values, and not in their ties."""
    numbers: dict[float, int] = {1.0: 0}
    return tuple(
        tuple(
            (term.shape, *(numbers.setdefault(v, len(numbers)) for v in (abs(c), *term.constants)))
            for term, c in sorted(equation.pairs, key=lambda pair: pair[0].shape)
        )
        for equation in equations
    )

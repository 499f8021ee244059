"""The systems that were integrated, from the shortest description to the longest."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from eqseek.dynamics.fit import Ranked
from eqseek.dynamics.options import SearchOptions
from eqseek.dynamics.search.exchanges import exchanges, quadratic
from eqseek.dynamics.search.judge import (
    ScoredSystem,
    SystemScorer,
    assess_all,
    correlation,
    temper_for,
)
from eqseek.dynamics.search.moves import Move, Neighbourhood, with_ties
from eqseek.dynamics.search.terms import tidied
from eqseek.dynamics.search.unknowns import Equations, Unknowns
from eqseek.dynamics.shooting import TIGHT
from eqseek.result.record import Stop
from eqseek.run.executors.base import Executor

BATCH = 6  # systems in a worker's task
LEADERS = 10  # systems that are refitted under a new judge
EXPLORED, MOVES, NEAR = 4, 10, 10.0  # leaders that moves are made from; moves; nats from the pick
CHANGED_NATS, CHANGED_TEMPER = 3.0, 0.2  # what it takes to change the judge
ATTEMPTS = 2  # at a form whose fit fails, each from another start


@dataclass
class Budget:
    options: SearchOptions
    deadline: float
    work: int = 0  # fits so far

    @property
    def work_left(self) -> float:
        return (self.options.max_evaluations or math.inf) - self.work

    @property
    def reason(self) -> Stop | None:
        """Why the search must end now, if it must."""
        if self.options.stop.is_set():
            return "interrupted"
        if self.work_left <= 0:
            return "max-evaluations"
        return "time-limit" if time.monotonic() >= self.deadline else None


class Ranking:
    """Under one judge."""

    def __init__(
        self, judge: SystemScorer, unknowns: Unknowns, executor: Executor, budget: Budget
    ) -> None:
        self.judge, self._unknowns, self._executor, self._budget = judge, unknowns, executor, budget
        self.ranked: list[ScoredSystem] = []
        self._fits: dict[object, ScoredSystem] = {}
        self._attempts: dict[object, int] = {}
        self._explored: set[object] = set()
        self._exchanged: set[object] = set()

    @property
    def pick(self) -> ScoredSystem | None:
        return self.ranked[0] if self.ranked else None

    def reported(self, candidate: ScoredSystem) -> Ranked:
        """With a length that holds the pick's whole likelihood, however that was tempered."""
        pick = self.ranked[0]
        return Ranked(candidate.fit, candidate.length - pick.nll + pick.fit.nll)

    def is_close(self, candidate: ScoredSystem | None) -> bool:
        """Whether it leaves only noise."""
        if candidate is None or candidate.fit.slack > TIGHT:
            return False
        return candidate.fit.is_exact or not correlation(self.judge.shooting, candidate.fit)

    def offer(self, systems: Iterable[Equations], is_due: bool = False) -> None:
        """Each as it is, and with its like constants tied. Those that are due ignore the limits."""
        self._integrate(
            (each for given in systems for each in (with_ties(given), given)), self.pick, is_due
        )

    def descend(self) -> None:
        """Make local moves from the best systems, until none is better."""
        while self.ranked and not self._budget.reason:
            self._rewrite(self.ranked[0])
            near = (
                each
                for each in self.ranked[:EXPLORED]
                if each.length < self.ranked[0].length + NEAR
            )
            start = next(
                (each for each in near if structure_of(each.equations) not in self._explored), None
            )
            if start is None:
                return
            self._explored.add(structure_of(start.equations))
            moves = Neighbourhood(start.equations, start.fit, self.judge.temper).moves()
            self._integrate(moves[:MOVES], start, is_move=True)

    def _rewrite(self, old: ScoredSystem) -> None:
        """Where a fit has turned a gain into a loss, write it as one."""
        system = self._unknowns.system(old.equations, old.fit)
        if (
            system.skeleton != old.fit.system.skeleton
            or system.constants != old.fit.system.constants
        ):
            found = self.judge.assess(old.equations, system, old.fit.values, math.inf, math.inf)
            if found and found.length < old.length + 1:
                self._fits[structure_of(old.equations)] = self.ranked[0] = found

    def exchange(self) -> None:
        """Add and change terms of the pick, for as long as that gives a new one."""
        while (pick := self.pick) and not (self._budget.reason or pick.fit.is_exact):
            if (form := structure_of(pick.equations)) in self._exchanged:
                return
            self._exchanged.add(form)
            self._integrate(map(with_ties, exchanges(pick.equations, self.judge)), pick)
            self.descend()

    def eliminate(self) -> None:
        """Backward elimination, from the quadratic system that is nearest to the pick."""
        start = self.pick
        system = start and not start.fit.is_exact and quadratic(start.equations, self.judge)
        while system and start and not self._budget.reason:
            self._integrate([system], start, is_move=True, bar=math.inf)
            start = self._fits.get(structure_of(system))
            if not start or start.nll > self.ranked[0].nll + 2 * NEAR:
                return
            moves = Neighbourhood(start.equations, start.fit, self.judge.temper).drops()
            system = min(moves, key=self._with_form, default=(0, None))[1]

    def _with_form(self, move: Move) -> float:
        return move[0] + self.judge.form_cost(move[1])

    def rejudged(self) -> Ranking:
        """With the shape and the correlation of the noise that the closest fit leaves."""
        if not self.ranked or self._budget.reason:
            return self
        old, closest = self.judge, min(self.ranked[:LEADERS], key=lambda each: each.nll)
        shooting, start = old.shooting.reweighted(closest.fit), closest.fit
        fit = shooting.fit(start.system, start.slack, start, deadline=self._budget.deadline)
        if fit is None or not fit.nll < start.nll - CHANGED_NATS:
            shooting, fit = old.shooting, start
        temper = temper_for(shooting, fit)
        if shooting is old.shooting and abs(math.log(temper / old.temper)) < CHANGED_TEMPER:
            return self
        judge = replace(old, shooting=shooting, temper=temper)
        new = Ranking(judge, self._unknowns, self._executor, self._budget)
        new._integrate((each.equations for each in self.ranked[:LEADERS]), closest)
        if self._budget.reason or not new.ranked:  # then it is incomplete
            return self
        new.descend()
        return new

    def _integrate(
        self,
        systems: Iterable[Equations],
        like: ScoredSystem | None,
        is_due: bool = False,
        is_move: bool = False,
        bar: float | None = None,
    ) -> None:
        """Fit and rank the forms that are new, from the states of a fit `like` them.

        A move starts near its optimum, so it may try a form again.
        """
        budget, pick = self._budget, self.pick
        if budget.reason and not is_due:
            return
        new: dict[object, Equations] = {}
        for equations in map(tidied, systems):
            has_room = is_due or len(new) < budget.work_left
            if (
                has_room
                and self._attempts.get(form := structure_of(equations), 0) < ATTEMPTS + is_move
            ):
                new.setdefault(form, equations)
        fit, forms = like and like.fit, list(new)
        pairs = [(each, self._unknowns.system(each, fit)) for each in new.values()]
        near = self._unknowns.states(fit, self.is_close(like))
        limits = bar or (pick.length if pick else math.inf), math.inf if is_due else budget.deadline
        waits = {
            k: self._executor.submit(assess_all, self.judge, pairs[k : k + BATCH], near, *limits)
            for k in range(0, len(pairs), BATCH)
        }
        for k, wait in waits.items():
            for form, found in zip(forms[k:], wait(), strict=False):
                self._record(form, found)
        self.ranked = sorted(self._fits.values(), key=lambda each: each.length)
        if self.pick and self.pick is not pick:
            budget.options.on_progress(self.reported(self.pick), budget.work)

    def _record(self, form: object, found: ScoredSystem | None) -> None:
        self._budget.work += 1
        is_final = found and found.fit.has_converged
        self._attempts[form] = max(self._attempts.get(form, 0) + 1, ATTEMPTS if is_final else 0)
        if found and (form not in self._fits or found.length < self._fits[form].length):
            self._fits[form] = found


def structure_of(equations: Equations) -> object:
    """Equal for two systems that differ only in their constants' values, and not in their ties."""
    numbers: dict[float, int] = {1.0: 0}
    return tuple(
        tuple(
            (term.shape, *(numbers.setdefault(v, len(numbers)) for v in (abs(c), *term.constants)))
            for term, c in sorted(equation.pairs, key=lambda pair: pair[0].shape)
        )
        for equation in equations
    )

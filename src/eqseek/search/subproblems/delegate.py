"""The proposer that has another work on views, and lifts what it finds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.search.evolution.episodes import Episode
from eqseek.search.subproblems.views import View, Views
from eqseek.selection.assessor import SCREEN_STEPS
from eqseek.selection.fit import Fit
from eqseek.selection.front import OVERFLOW
from eqseek.selection.proposer import Draft, Problem, Proposal, Proposer, Snapshot, Task
from eqseek.selection.scorer import Scorer

Make = Callable[[Problem], Sequence[Proposer]]

KEPT_VIEWS = 16  # that a worker holds ready
LAW_SIZE = 50  # longer log-odds are sums, which have a proposer of their own
CLEAR_GAIN = 1.0  # nats by which a new draft must beat the old


class Key(NamedTuple):
    """All that a view is made from, so that any worker can make it again."""

    number: int
    pick: Model | None
    objective: Objective


class Subproblem:
    """A view with its proposers."""

    def __init__(self, view: View, problem: Problem, make: Make) -> None:
        self.view, self.scorer = view, Scorer(view.data)
        self._longest = LAW_SIZE if problem.data.classes else np.inf
        problem = replace(problem, max_size=int(min(problem.max_size, self._longest)))
        self.proposers = make(replace(problem, data=view.data, template=None))
        self._fitted, self._refitted = lru_cache(2)(self._fit), lru_cache(2)(self._refit)

    def lowered(self, now: Snapshot, draft: Draft | None) -> Snapshot:
        """What the run knows, in this view's terms."""
        pick = self._fitted(now.pick.formula) or self._constant
        leads = self._refitted(now.leads) + ((draft.formula,) if draft else ())
        front = (self._constant, pick) if pick.formula.columns else (pick,)
        return replace(now, front=front, pick=pick, leads=leads)

    def best(self, formulas: list[Formula]) -> list[tuple[float, Formula]]:
        """Each with its description length on the view, as far as screening can tell."""
        screened, prior = self.scorer.screen(formulas, SCREEN_STEPS), self.scorer.prior
        return [(nll + prior.screening_cost(m.formula), m.formula) for nll, m, _ in screened]

    @cached_property
    def _constant(self) -> Fit:
        if (fit := self.scorer.constant()) is None:
            raise InputError(OVERFLOW)
        return fit

    def _lower(self, formula: Formula) -> Formula | None:
        own = self.view.lower(formula)
        return own if own and len(own) <= self._longest else None

    def _fit(self, formula: Formula) -> Fit | None:
        own = self._lower(formula)
        return self.scorer.fit(*self.scorer.screen([own], SCREEN_STEPS)[0][1:]) if own else None

    def _refit(self, formulas: tuple[Formula, ...]) -> tuple[Formula, ...]:
        own = list(filter(None, map(self._lower, formulas)))
        screened = self.scorer.screen(own, SCREEN_STEPS) if own else []
        return tuple(model.formula for nll, model, _ in screened if nll < np.inf)


class SubproblemCache:
    """What the delegates of one search share."""

    def __init__(self, views: Views, make: Make) -> None:
        self.views = views
        self.posed = lru_cache(KEPT_VIEWS)(
            lambda key: Subproblem(views.view(*key), views.problem, make)
        )
        self.first = self.posed(Key(0, None, views.scorer.objectives[0]))

    def key(self, number: int, pick: Fit) -> Key:
        if self.views.follows(number, pick.objective):
            return Key(number, pick.model, pick.objective)
        return Key(number, None, self.views.scorer.objectives[0])


class Delegate:
    """A state is its view's key, and the state of that view's proposer."""

    def __init__(self, poser: SubproblemCache, kind: int) -> None:
        self._poser, self._kind, self._like = poser, kind, poser.first.proposers[kind]

    def streams(self, evaluations: int) -> int:
        return self._like.streams(evaluations)

    def share(self, snapshot: Snapshot) -> float:
        return self._like.share(_as_noisy(snapshot))

    def quota(self, state: tuple[Key, Any] | None, evaluations: int) -> int:
        return self._like.quota(state and state[1], evaluations)

    def propose(self, task: Task) -> Proposal:
        now, poser = _as_noisy(task.snapshot), self._poser
        number, turn = poser.views.choose(self._kind, task.turn, np.random.default_rng(task.seed))
        key, state = task.state or (poser.key(number, now.pick), None)
        posed, draft = poser.posed(key), now.drafts.get(key.number)
        if self._kind >= len(posed.proposers):  # with other units, a view may have fewer
            return Proposal(None, (), 1)
        # Lowering is dear, and an episode under way reads nothing of the snapshot.
        seen = now if isinstance(state, Episode) else posed.lowered(now, draft)
        own = replace(task, state=state, snapshot=seen, turn=turn)
        proposal = posed.proposers[self._kind].propose(own)
        found = [each for each in proposal.candidates if isinstance(each, Formula)]
        lifted = posed.view.lift_all(found, now.drafts, posed.best)
        new = _new_draft(posed, key, found, draft) if found and posed.view.is_drafted else None
        if new:
            lifted += posed.view.pursue(new.formula, now.drafts)
        state = None if proposal.state is None else (key, proposal.state)
        return replace(proposal, state=state, candidates=tuple(lifted), draft=new)


def _as_noisy(now: Snapshot) -> Snapshot:
    """Labels are never so clean that a few rows could show a law."""
    return replace(now, verdict="noise-level") if now.pick.objective.is_linked else now


def _new_draft(
    posed: Subproblem, key: Key, found: list[Formula], old: Draft | None
) -> Draft | None:
    length, formula = min(posed.best(found), key=lambda pair: pair[0])
    bar = np.inf if old is None else old.length
    if old and old.source != key:
        bar = posed.best([old.formula])[0][0]
    return Draft(key.number, key, length, formula) if length < bar - CLEAR_GAIN else None

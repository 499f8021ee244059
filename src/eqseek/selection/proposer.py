"""The protocol that every source of candidate formulas follows.

A proposer works in chains of tasks, each a pure function of its arguments, so tasks can run on any
thread or machine and still give one answer. Problems, tasks and their states can all be pickled.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from logging import LogRecord
from typing import Any, NamedTuple, Protocol

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.model.model import Candidate
from eqseek.model.templates import Template
from eqseek.result.record import Verdict
from eqseek.selection.assessor import Screened
from eqseek.selection.fit import Fit


@dataclass(frozen=True)
class Problem:
    """What proposers are made from."""

    data: Dataset
    operators: frozenset[str]
    max_size: int
    guide: bool = False
    template: Template | None = None  # whose unknown functions are sought
    borrowed: tuple[Formula, ...] = ()  # subexpressions of other targets' formulas, to build on


class Draft(NamedTuple):
    """The best formula so far for a part of the problem, such as one group or one function."""

    part: int
    source: object  # what its table was made from; lengths compare only if that is equal
    length: float
    formula: Formula


@dataclass(frozen=True)
class Snapshot:
    """What the run knew when a task was handed out."""

    front: tuple[Fit, ...]
    pick: Fit
    verdict: Verdict
    evaluations: int
    leads: tuple[Formula, ...] = ()  # the latest good candidates, unsimplified; the closest is last
    drafts: Mapping[int, Draft] = field(default_factory=dict)
    found_at: int = 0  # the evaluations that had been done when the pick last changed its form

    def __getstate__(self) -> dict[str, Any]:
        """One goes with every task, and its fits seldom change, so they are pickled only once."""
        fits = _pickled((self.front, self.pick))
        return vars(self) | {"front": fits, "pick": None, "leads": _pickled(self.leads)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        front, pick = _unpickled(state["front"])
        vars(self).update(state, front=front, pick=pick, leads=_unpickled(state["leads"]))


_pickled, _unpickled = lru_cache(4)(pickle.dumps), lru_cache(4)(pickle.loads)


@dataclass(frozen=True)
class Task:
    state: Any  # from the chain's last proposal, or None to begin one; never changed in place
    seed: int
    quota: int  # the most candidates to fit
    snapshot: Snapshot
    turn: int = 0  # how many chains this proposer began before


@dataclass(frozen=True)
class Proposal:
    state: Any  # None ends the chain
    candidates: tuple[Candidate, ...]  # with constants near their best
    work: int  # candidates fitted, at least one
    log: tuple[LogRecord, ...] = ()  # logged when it is merged, since a task may be thrown away
    effort: float | None = None  # its cost in fits on 64 rows, where that is not `work`
    screened: tuple[Screened, ...] = ()  # what the worker makes of the candidates
    draft: Draft | None = None


class Proposer(Protocol):
    def streams(self, evaluations: int) -> int:
        """How many chains should be running in all after this much work. It may only grow."""

    def share(self, snapshot: Snapshot) -> float:
        """Its claim on the effort, beside other proposers'. Zero if it has nothing to try."""

    def quota(self, state: Any, evaluations: int) -> int:
        """The work for a chain's next task: well under a second, as a run stops between tasks."""

    def propose(self, task: Task) -> Proposal:
        """Do one task."""

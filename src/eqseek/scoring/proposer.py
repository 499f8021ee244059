"""The protocol that every source of candidate formulas follows.

A proposer works in streams. A stream is a chain of tasks, each a pure function of its arguments,
so tasks can run on any thread or machine and still give one answer. Proposers, tasks and their
states can all be pickled.
"""

from __future__ import annotations

from dataclasses import dataclass
from logging import LogRecord
from typing import Any, Protocol

from eqseek.expression.formula import Formula
from eqseek.scoring.result import Verdict
from eqseek.scoring.scorer import Fit


@dataclass(frozen=True)
class Standing:
    """What the run knew when a task was handed out."""

    front: tuple[Fit, ...]
    pick: Fit
    verdict: Verdict
    evaluations: int


@dataclass(frozen=True)
class Task:
    state: Any  # from the stream's last proposal, or `Proposer.start`; never changed in place
    seed: int
    quota: int  # the most candidates to fit
    standing: Standing


@dataclass(frozen=True)
class Proposal:
    state: Any
    candidates: tuple[Formula, ...]  # with constants near their best
    work: int  # candidates fitted, at least one
    log: tuple[LogRecord, ...] = ()  # logged when it is merged, since a task may be thrown away


class Proposer(Protocol):
    def streams(self, evaluations: int) -> int:
        """How many streams should be running after this much work. It may only grow."""

    def start(self, stream: int, seed: int) -> Any:
        """The first state of a stream."""

    def quota(self, state: Any, evaluations: int) -> int:
        """The work for a stream's next task: well under a second, as a run stops between tasks."""

    def propose(self, task: Task) -> Proposal:
        """Do one task."""

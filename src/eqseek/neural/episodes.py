"""A task of a neural engine: some rounds of an episode, in which a network learns one table."""

from __future__ import annotations

import copy
from collections.abc import Callable
from logging import LogRecord
from typing import Protocol, TypeVar

from eqseek.neural.elites import Elite
from eqseek.neural.rewards import Judge
from eqseek.selection.proposer import Proposal, Task

OFFERED = 3  # elites a round; the front spends milliseconds on each

R = TypeVar("R", covariant=True)


class Learner(Protocol[R]):
    """An episode, whose rounds each end in an R."""

    @property
    def judge(self) -> Judge: ...

    @property
    def elites(self) -> tuple[Elite, ...]: ...

    @property
    def round_size(self) -> int: ...

    @property
    def is_over(self) -> bool: ...

    def run_round(self, count: int, /) -> R: ...


def advance(
    task: Task,
    begin: Callable[[Task], Learner[R]],
    record: Callable[[R], LogRecord] | None = None,
) -> Proposal:
    """Go on with a copy of the task's episode, or begin one. Its new leading elites are offered."""
    episode: Learner[R] = copy.deepcopy(task.state) or begin(task)
    seen, found, log, work = set(episode.elites), [], [], 0
    while work < task.quota and not episode.is_over:
        count = min(episode.round_size, task.quota - work)
        last = episode.run_round(count)
        if record and count > 1:  # a round of one is the driver's trial
            log.append(record(last))
        found += [elite for elite in episode.elites[:OFFERED] if elite not in seen]
        seen.update(found)
        work += count
    formulas = tuple(episode.judge.in_given_units(elite.formula) for elite in found)
    return Proposal(None if episode.is_over else episode, formulas, work, tuple(log))

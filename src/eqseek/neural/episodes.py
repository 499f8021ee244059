"""A task of a neural engine: some rounds of an episode, in which a network learns one table."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from logging import LogRecord
from typing import Any, Protocol, TypeVar

from eqseek.expression.formula import Formula
from eqseek.selection.proposer import Proposal, Task

OFFERED = 3  # elites a round; the front spends milliseconds on each

R = TypeVar("R", covariant=True)


class Learner(Protocol[R]):
    """An episode, whose rounds each end in an R."""

    @property
    def round_size(self) -> int: ...

    @property
    def is_over(self) -> bool: ...

    def run_round(self, count: int, /) -> R: ...


def leading_elites(episode: Any) -> list[Formula]:
    """What an episode in a published notation offers. It has a `Judge`, and its elites."""
    return [episode.judge.in_given_units(elite.formula) for elite in episode.elites[:OFFERED]]


def advance(
    task: Task,
    begin: Callable[[Task], Learner[R]],
    record: Callable[[R], LogRecord] | None = None,
    offer: Callable[[Any], Iterable[Formula]] = leading_elites,
) -> Proposal:
    """Go on with a copy of the task's episode, or begin one. What it newly offers is proposed."""
    episode: Learner[R] = copy.deepcopy(task.state) or begin(task)
    offered, log, work = dict.fromkeys(offer(episode) if task.state else ()), [], 0
    known = len(offered)
    while work < task.quota and not episode.is_over:
        count = min(episode.round_size, task.quota - work)
        last = episode.run_round(count)
        if record and count > 1:  # a round of one is the driver's trial
            log.append(record(last))
        offered |= dict.fromkeys(offer(episode))
        work += count
    return Proposal(None if episode.is_over else episode, tuple(offered)[known:], work, tuple(log))

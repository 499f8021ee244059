"""Hands out tasks in rounds, and returns their proposals in task order.

A stream's next task is handed out as soon as its last one has been merged. So no core waits for
the end of a round, and yet what each task knows depends only on its place in the order.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from eqseek.scoring.proposer import Proposal, Proposer, Standing, Task


class _Pending(NamedTuple):
    proposer: Proposer
    task: Task
    result: Callable[[], Proposal]


def _work(proposer: Proposer, task: Task) -> Proposal:
    with np.errstate(all="ignore"):  # wild candidates overflow, and are then rejected
        return proposer.propose(task)


def proposals(
    proposers: Sequence[Proposer],
    standing: Callable[[], Standing],
    seed: int,
    budget: float,
    executor: Executor | None,
) -> Generator[Proposal, None, None]:
    """Yield proposals until `budget` evaluations are spent. Without an executor, work in place."""
    seeds = (
        int(np.random.SeedSequence([seed, n]).generate_state(1, np.uint64)[0]) >> 2 for n in count()
    )
    started = [0] * len(proposers)
    idle: deque[tuple[Proposer, Any]] = deque()
    pending: deque[_Pending] = deque()
    while budget > 0:
        now = standing()
        for k, proposer in enumerate(proposers):
            for stream in range(started[k], proposer.streams(now.evaluations)):
                idle.append((proposer, proposer.start(stream, next(seeds))))
                started[k] += 1
        while idle:
            proposer, state = idle.popleft()
            task = Task(state, next(seeds), proposer.quota(state, now.evaluations), now)
            job = partial(_work, proposer, task)
            pending.append(
                _Pending(proposer, task, executor.submit(job).result if executor else job)
            )
        if not pending:
            return
        proposer, task, result = pending.popleft()
        proposal = result()
        # Quotas ignore the budget, or a replay would differ from its run. So the last is redone.
        if proposal.work > budget:
            proposal = _work(proposer, replace(task, quota=int(budget)))
        budget -= proposal.work
        idle.append((proposer, proposal.state))
        yield proposal

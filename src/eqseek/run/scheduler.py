"""Shares the work among proposers, and returns their proposals in task order.

A chain's next task is handed out as soon as its last one has been merged. So no core waits for
the end of a round, and yet what each task knows depends only on its place in the order.

A new chain goes to the proposer that is furthest behind its share of the effort.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from eqseek.selection.proposer import Proposal, Proposer, Snapshot, Task

ADVANCE = 300.0  # effort charged when a chain begins, so that one proposer does not get them all


class Submit(Protocol):
    def __call__(self, k: int, task: Task, /, *, is_urgent: bool) -> Callable[[], Proposal]:
        """Start a task of the kth proposer, and return a way to wait for its proposal."""


@dataclass
class Account:
    """One proposer's record."""

    clock: float = 0.0  # its effort over its share
    share: float = 0.0
    turns: int = 0


class Scheduler:
    """The tasks in hand, and the accounts."""

    def __init__(self, count: int, seed: int) -> None:
        self.accounts = [Account() for _ in range(count)]
        self._seed, self._issued = seed, 0
        self._pending: deque[tuple[int, Task]] = deque()
        self._unfinished: tuple[int, Any] | None = None

    def proposals(
        self,
        proposers: Sequence[Proposer],
        snapshot: Callable[[], Snapshot],
        budget: float,
        submit: Submit,
    ) -> Generator[Proposal, None, None]:
        """Yield until `budget` evaluations are spent."""
        results: deque[Callable[[], Proposal]] = deque()
        while budget > 0:
            self._hand_out(proposers, snapshot())
            if not self._pending:
                return
            for k, task in list(self._pending)[len(results) :]:
                results.append(submit(k, task, is_urgent=False))
            (k, task), proposal = self._pending[0], results.popleft()()
            # Quotas ignore the budget, or a replay would differ from its run. The last is redone.
            if proposal.work > budget:
                proposal = submit(k, replace(task, quota=int(budget)), is_urgent=True)()
            budget -= proposal.work
            self._close(proposal)
            yield proposal

    def _hand_out(self, proposers: Sequence[Proposer], now: Snapshot) -> None:
        if self._unfinished:
            (k, state), self._unfinished = self._unfinished, None
            self._issue(k, state, proposers[k], now)
        streams = max(proposer.streams(now.evaluations) for proposer in proposers)
        while len(self._pending) < streams and (chosen := self._choose(proposers, now)) is not None:
            self._issue(chosen, None, proposers[chosen], now)
            account = self.accounts[chosen]
            account.turns += 1
            account.clock += ADVANCE / account.share

    def _issue(self, k: int, state: Any, proposer: Proposer, now: Snapshot) -> None:
        seed = np.random.SeedSequence([self._seed, self._issued]).generate_state(1, np.uint64)[0]
        self._issued += 1
        quota = proposer.quota(state, now.evaluations)
        self._pending.append((k, Task(state, int(seed) >> 2, quota, now, self.accounts[k].turns)))

    def _choose(self, proposers: Sequence[Proposer], now: Snapshot) -> int | None:
        accounts = self.accounts
        claims = {k: claim for k, each in enumerate(proposers) if (claim := each.share(now))}
        if not claims:
            return None
        for k, claim in claims.items():
            accounts[k].share = claim
        chosen = min(claims, key=lambda k: accounts[k].clock)
        for account in accounts:  # one that had nothing to try saves nothing up
            account.clock = max(account.clock, accounts[chosen].clock)
        return chosen

    def _close(self, proposal: Proposal) -> None:
        k, _ = self._pending.popleft()
        effort = proposal.work if proposal.effort is None else proposal.effort
        account, is_over = self.accounts[k], proposal.state is None
        account.clock += (effort - ADVANCE * is_over) / account.share
        self._unfinished = None if is_over else (k, proposal.state)

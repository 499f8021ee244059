"""What the search's strategies share.

A strategy is a proposer that *opens*: from what the run knows, it makes candidates, or sets up an
episode of evolution that starts from them. Its chain of tasks is that one episode.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.search.context import SPRINT_WORK, PreparedProblem, SearchContext, is_rough, is_sprint
from eqseek.search.evolution.episodes import Episode
from eqseek.selection.proposer import Proposal, Snapshot, Task

# One stream runs the sprint, since that usually ends the run. Later there is a stream for each
# so many evaluations: more could keep more cores busy, but each would start from older news.
STREAM_WORK, LEAST_STREAMS, MOST_STREAMS = 3000, 4, 256
# A task's fits times its blocks of rows. Short tasks stop sooner; long ones cost less to hand out.
TASK_WORK, LEAST_QUOTA, OPENING_QUOTA = 4000, 60, 400
EAGER_WORK = 8000  # until then, an episode's opening is a task by itself, as it may end the run
SCREENING_EFFORT = 25  # of one candidate on the front's rows


class Opening(NamedTuple):
    episode: Episode | None = None
    candidates: tuple[Formula, ...] = ()  # to go straight to the front
    effort: float = 20  # that making it took, in fits on 64 rows


class Sprint(NamedTuple):
    """A strategy's part in a run's first turns, by its measured yield of laws for its time."""

    share: float
    fits: int = 0  # the length of its episodes


@dataclass(frozen=True)
class Strategy(ABC):
    problem: PreparedProblem

    # Its share of the effort while the pick is approximate, at the noise level, and exact.
    SHARES: ClassVar[tuple[float, float, float]]
    SPRINT: ClassVar[Sprint | None] = None  # without one, it waits for the sprint's end
    # The evaluations that it waits after an exact fit: a short law's run ends sooner than it opens.
    EXACT_WAIT: ClassVar[int] = 0
    # The share of its turns that fit the smoothed data at the noise floor; and that take the data
    # to be noisy, and so read many rows, where the pick is rough.
    SMOOTHED_SHARE: ClassVar[float] = 0.75
    ROUGH_SHARE: ClassVar[float] = 0.25

    @abstractmethod
    def open(self, context: SearchContext) -> Opening:
        """It reads the context's problem, which may be a reduction of its own."""

    def share(self, snapshot: Snapshot) -> float:
        share = self.SHARES[{"noise-level": 1, "exact": 2}.get(snapshot.verdict, 0)]
        if is_sprint(snapshot):
            share = self.SPRINT.share if self.SPRINT else 0
        if (
            snapshot.verdict == "exact"
            and snapshot.evaluations < snapshot.found_at + self.EXACT_WAIT
        ):
            share = 0
        return share if len(self.problem.columns) else 0

    def streams(self, evaluations: int) -> int:
        if evaluations < SPRINT_WORK:
            return 1
        return min(max(evaluations // STREAM_WORK, LEAST_STREAMS), MOST_STREAMS)

    def quota(self, state: Episode | None, evaluations: int) -> int:
        most = TASK_WORK if state or evaluations >= EAGER_WORK else OPENING_QUOTA
        return max(min(evaluations // 2, most), OPENING_QUOTA)

    def propose(self, task: Task) -> Proposal:
        now, opening = task.snapshot, Opening(task.state, (), 0)
        if task.state is None:
            # A wild formula can make any strategy's equations singular. That costs it one turn.
            with suppress(np.linalg.LinAlgError):
                opening = self.open(self._context(task))
        episode, found, effort = opening
        found = found[: task.quota]
        work = max(len(found), 1)
        if episode:
            most = min(task.quota, max(TASK_WORK // len(episode.rows.data), OPENING_QUOTA))
            if now.verdict == "exact":  # the run may end as soon as shorter forms have had a turn
                most = min(most, max(now.evaluations - now.found_at, LEAST_QUOTA))
            if self.SPRINT and is_sprint(now) and task.state is None:
                length, is_brief = min(episode.length, self.SPRINT.fits), bool(now.leads)
                episode = replace(episode, length=length, is_brief=is_brief)
            each = episode.effort
            episode, work = episode.evolved(task.seed, most)
            found, effort = found + episode.harvest(), effort + work * (each + episode.effort) / 2
        state = episode if episode and episode.fits_left else None
        return Proposal(state, found, work, effort=effort + SCREENING_EFFORT * len(found))

    def _context(self, task: Task) -> SearchContext:
        rng, now = np.random.default_rng(task.seed), task.snapshot
        context = SearchContext.of(self.problem, now, task.turn, rng)
        if context.is_noisy:
            return context.smoothed() if rng.random() < self.SMOOTHED_SHARE else context
        is_noisy = is_rough(now, self.problem.data) and rng.random() < self.ROUGH_SHARE
        return replace(context, is_noisy=is_noisy)

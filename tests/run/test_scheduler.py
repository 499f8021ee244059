import math
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import pytest

from eqseek.run.scheduler import Scheduler
from eqseek.selection.proposer import Proposal, Snapshot


@dataclass
class Idler:
    """It does half of each quota, in chains of three tasks, and offers its name and the seed."""

    name: str = "a"
    claim: float = 1
    effort: float = 500

    def streams(self, evaluations):
        return 3

    def share(self, snapshot):
        return self.claim

    def quota(self, state, evaluations):
        return 100

    def propose(self, task):
        done = (task.state or 0) + 1
        work = max(task.quota // 2, 1)
        return Proposal(done % 3 or None, (self.name, task.seed), work, effort=self.effort)


def run(budget=math.inf, proposers=None):
    proposers = proposers or [Idler()]
    return Scheduler(len(proposers), 0).proposals(
        proposers,
        lambda: Snapshot((), None, "approximate", 0),
        budget,
        lambda k, task, is_urgent: lambda: proposers[k].propose(task),
    )


def test_a_budget_replays_tasks_that_did_less_than_their_quota():
    unlimited = list(islice(run(), 7))
    assert list(run(sum(proposal.work for proposal in unlimited))) == unlimited


def test_a_budget_is_spent_exactly():
    assert sum(proposal.work for proposal in run(173)) == 173


def test_effort_follows_the_claims():
    proposers = [Idler("a", 3), Idler("b", 1), Idler("dear", 1, 2000), Idler("idle", 0)]
    tasks = Counter(p.candidates[0] for p in islice(run(proposers=proposers), 1700))
    assert tasks == pytest.approx({"a": 1200, "b": 400, "dear": 100}, rel=0.1)


def test_the_tasks_in_hand_follow_the_work_done():
    class Widening(Idler):
        def streams(self, evaluations):
            return 1 + evaluations // 100

    proposer, issued, done, in_hand = Widening(), [], [], []

    def submit(k, task, is_urgent):
        issued.append(task)
        return lambda: proposer.propose(task)

    def snapshot():
        return Snapshot((), None, "approximate", sum(done))

    for proposal in Scheduler(1, 0).proposals([proposer], snapshot, 400, submit):
        in_hand.append(len(issued) - len(done))
        done.append(proposal.work)
    assert in_hand == [1, 1, 2, 2, 3, 3, 4, 4]

import math
from itertools import islice

from eqseek.run.schedule import proposals
from eqseek.scoring.proposer import Proposal, Standing


class Idler:
    """It does half of each quota, and its state records the tasks."""

    def streams(self, evaluations):
        return 3

    def start(self, stream, seed):
        return (stream,)

    def quota(self, state, evaluations):
        return 100

    def propose(self, task):
        return Proposal((*task.state, task.seed, task.quota), (), max(task.quota // 2, 1))


def run(budget):
    return proposals([Idler()], lambda: Standing((), None, "approximate", 0), 0, budget, None)


def test_a_budget_replays_tasks_that_did_less_than_their_quota():
    unlimited = list(islice(run(math.inf), 7))
    assert list(run(sum(proposal.work for proposal in unlimited))) == unlimited


def test_a_budget_is_spent_exactly():
    assert sum(proposal.work for proposal in run(173)) == 173

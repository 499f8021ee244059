"""What a run has found on one sample, and how each proposal changes that."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence

from eqseek.model.model import Candidate
from eqseek.selection.front import Delegate, Front
from eqseek.selection.proposer import Draft, Proposal, Snapshot
from eqseek.selection.scorer import Scorer
from eqseek.selection.verdict import judge

# Evaluations before the front is first settled; then at least this many, or this share of all.
FIRST_SETTLING, SETTLE_WORK, SETTLE_SHARE = 3000, 6000, 0.6
RIVAL_WORK, MOST_RIVALS = 1500, 20  # at the noise floor, a settling hears a rival for each so many


class SearchState:
    front: Front
    snapshot: Snapshot
    found_at: int  # the work that had been done when the pick last changed its form

    def __init__(self, operators: frozenset[str], max_size: int, past: Sequence[Candidate]) -> None:
        """`past` is an earlier run's front. What lost on one sample may win on the next."""
        self._operators, self._max_size, self._past = operators, max_size, past
        self._settle_at = float(FIRST_SETTLING)

    def open(
        self,
        scorer: Scorer,
        candidates: Sequence[Candidate],
        evaluations: int,
        members: Sequence[Candidate] = (),
    ) -> None:
        front = Front(scorer, self._operators, self._max_size)
        front.inherit([*self._past, *members])
        front.offer(candidates)
        front.settle()
        verdict = judge(front.pick, front.baseline, scorer)
        snapshot = Snapshot(tuple(front.members), front.pick, verdict, evaluations, front.leads)
        self.front, self.snapshot, self.found_at = front, snapshot, evaluations

    def reopen(self, scorer: Scorer, inherits: bool) -> None:
        """Score what is known on a sample that has changed."""
        members = [fit.model for fit in self.front.members]
        known: list[Candidate] = [*members, *self.front.leads]
        self.open(scorer, known, self.snapshot.evaluations, members if inherits else ())

    @property
    def is_hasty(self) -> bool:
        """Whether the run is so short that refining every long formula would take most of it."""
        return self.snapshot.evaluations < FIRST_SETTLING

    def merge(self, proposal: Proposal, delegate: Delegate | None = None) -> bool:
        """Take in a proposal. Return whether the front settled."""
        before, front = self.snapshot, self.front
        evaluations = before.evaluations + proposal.work
        for record in proposal.log:
            logging.getLogger(record.name).handle(record)
        front.merge(proposal.screened)
        if is_due := evaluations >= self._settle_at:
            rivals = min(int(self._settle_at // RIVAL_WORK), MOST_RIVALS)
            front.settle(rivals if before.verdict == "noise-level" else 0, True, delegate)
            self._settle_at = evaluations + max(SETTLE_WORK, SETTLE_SHARE * evaluations)
        pick, verdict = front.pick, before.verdict
        if pick is not before.pick:
            verdict = judge(pick, front.baseline, front.scorer)
            is_new_form = pick.formula.skeleton != before.pick.formula.skeleton
            if verdict != before.verdict or (verdict != "exact" and is_new_form):
                self.found_at = evaluations
        drafts = _with_draft(before.drafts, proposal.draft)
        self.snapshot = Snapshot(
            tuple(front.members), pick, verdict, evaluations, front.leads, drafts, self.found_at
        )
        return is_due


def _with_draft(drafts: Mapping[int, Draft], new: Draft | None) -> Mapping[int, Draft]:
    old = new and drafts.get(new.part)
    if new is None or (old and old.source == new.source and old.length <= new.length):
        return drafts
    return {**drafts, new.part: new}

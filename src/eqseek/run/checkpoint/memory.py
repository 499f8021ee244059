"""What one run hands to the next: formulas and counts, and nothing of the search's insides."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eqseek.expression.formula import Formula
from eqseek.model.model import Candidate
from eqseek.result.record import Result
from eqseek.search.subproblems.views import ViewMemory


class SampleRows(NamedTuple):
    """The search's sample, by places in the dataset."""

    first: int = 0  # how many of the first rows; zero for the usual number
    added: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()


@dataclass(frozen=True)
class Memory:
    evaluations: int = 0
    seconds: float = 0.0
    found_at: int = 0
    front: tuple[Candidate, ...] = ()
    lengths: tuple[float, ...] = ()  # of the front's descriptions, on the sample
    leads: tuple[Formula, ...] = ()  # other good candidates
    rows: SampleRows = SampleRows()  # noqa: RUF009
    chains: tuple[int, ...] = ()  # that each proposer has begun
    parts: tuple[ViewMemory, ...] = ()  # such as the formulas of unknown functions

    @staticmethod
    def of(result: Result) -> Memory:
        """For a warm start, perhaps on other rows."""
        evidence, work = result.front[result.pick].evidence, result.evaluations
        front = tuple(member.formula for member in result.front)
        leads = tuple(rival.formula for rival in evidence.rivals) if evidence else ()
        return Memory(work, result.seconds, work, front, leads=leads)


class Journal:
    """Where a run starts from, and what it tells of its progress. This one keeps nothing."""

    def __init__(self, past: Memory | None = None) -> None:
        self.past = past or Memory()

    def note(self, memory: Callable[[], Memory], is_urgent: bool = False) -> None:
        """`memory` is called only if it is time to keep one."""

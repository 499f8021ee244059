"""What a run shows of itself while it goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from eqseek.result.record import Member


@dataclass(frozen=True)
class Progress:
    """The state of a run, for display. Scores are on a sample, and constants are not rounded."""

    front: tuple[Member, ...]
    pick: int
    evaluations: int
    seconds: float
    fraction: float  # of the time limit or the work budget, whichever is nearer its end
    rows: int  # that the scores are on; a suspect row is left out, and the sample may grow


Observer = Callable[[Progress], None]

"""What a search for systems is asked, and what it answers."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from eqseek.dynamics.fit import Ranked
from eqseek.dynamics.units import SystemUnits
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.result.record import Stop

if TYPE_CHECKING:
    from eqseek.dynamics.search.terms import TermSum


@dataclass
class Leads:
    """Where a search got to, for a later one on the same rows. A search reads it, then fills it."""

    systems: Sequence[tuple[TermSum, ...]] = ()  # from the best
    rounds: int = 0


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    seconds: float = math.inf  # for the search; the last refit has its own
    max_evaluations: int | None = None
    seed: int = 0
    operators: frozenset[str] = DEFAULT_OPERATORS
    max_size: int = 50  # of one rate
    n_jobs: int = 1
    units: SystemUnits | None = None
    on_progress: Callable[[Ranked, int], None] = lambda best, evaluations: None
    stop: threading.Event = field(default_factory=threading.Event)
    leads: Leads = field(default_factory=Leads)


class Found(NamedTuple):
    ranked: list[Ranked]  # the best first
    evaluations: int
    stopped: Stop

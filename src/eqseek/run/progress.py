"""The events by which a run reports. The terminal and Python's callback are two listeners."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqseek.data.categories import Category
from eqseek.jit.progress import listening
from eqseek.result.equations import EquationTable
from eqseek.result.record import Member, Verdict

SHOWN_DIGITS = 5  # until the search ends, constants have all seventeen


class TerminalFrame(NamedTuple):
    """What a terminal shows of any kind of run."""

    header: str
    lines: list[str]
    pick: int  # the line to stress, and to keep in view; or -1
    work: str


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The state of a run. While it searches, the scores are on a sample of the rows."""

    evaluations: int
    seconds: float
    fraction: float  # of the time limit or the work budget, whichever is further; or of resamples
    verdict: Verdict
    rows: int  # that the scores are on; a suspect row is left out, and the sample may grow
    resamples: int = 0  # that the bootstrap has finished, after the search
    target: str = ""  # in a run with several, the one whose turn it is
    members: tuple[Member, ...] = field(repr=False)
    pick: int = field(repr=False)  # a place in `members`
    columns: tuple[str, ...] = field(repr=False)
    labels: tuple[str, ...] = field(default=(), repr=False)  # of the groups that are searched
    categories: Mapping[str, Category] = field(default_factory=dict, repr=False)

    @cached_property
    def front(self) -> EquationTable:
        """The best equation at each size so far, with constants cut short for display."""
        return EquationTable.named(
            map(_shortened, self.members), self.pick, self.columns, self.labels, self.categories
        )

    @property
    def formula(self) -> str:
        return self.front.choose().text

    @property
    def frame(self) -> TerminalFrame:
        header, *lines = self.front.lines()
        work = f"{self.evaluations:,} formulas"
        if self.resamples:
            work = f"{self.resamples:,} resamples"
        if self.target:
            work += f" so far; now {self.target!r}"
        return TerminalFrame(header, lines, self.pick, work)


Observer = Callable[[Progress], None]


class Compiling(NamedTuple):
    """The state of a first run's compilation. It has no front, so a callback does not hear it."""

    fraction: float  # exactly 1 at the end
    seconds: float

    @property
    def frame(self) -> TerminalFrame:
        return TerminalFrame("", [], -1, f"compiling, {self.fraction:.0%}")


def observing_compiles(observe: Callable[[Compiling], None]) -> AbstractContextManager[None]:
    """It is called several times a second, by whichever thread compiles."""
    began = time.monotonic()
    return listening(lambda fraction: observe(Compiling(fraction, time.monotonic() - began)))


def _shortened(member: Member) -> Member:
    values = [float(f"{value:.{SHOWN_DIGITS}g}") for value in member.model.parameters]
    model = member.model.with_parameters(np.array(values))
    return replace(member, formula=model.formula, by_group=model.by_group)

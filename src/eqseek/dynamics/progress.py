"""How a search for systems reports as it goes, to the terminal or to Python's callback."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from eqseek.dynamics.courses import Array, TimeCourses
from eqseek.dynamics.system import System
from eqseek.expression.names import symbols_for
from eqseek.expression.text import to_text
from eqseek.run.progress import SHOWN_DIGITS, TerminalFrame


@dataclass(frozen=True, kw_only=True)
class SystemProgress:
    evaluations: int
    seconds: float
    fraction: float  # of the time limit or the work budget, whichever is further
    system: System = field(repr=False)  # the best so far
    columns: tuple[str, ...] = field(repr=False)
    courses: TimeCourses = field(repr=False, compare=False)  # the rows that are searched
    values: Array = field(repr=False, compare=False)  # the system's states on those rows

    @property
    def equations(self) -> dict[str, str]:
        """Each state's rate, with constants cut short for display."""
        short = self.system.with_constants(
            float(f"{c:.{SHOWN_DIGITS}g}") for c in self.system.constants
        )
        texts = (to_text(rate, symbols_for(self.columns)) for rate in short.rates)
        return dict(zip(self.columns, texts, strict=False))

    @property
    def frame(self) -> TerminalFrame:
        pairs = zip(symbols_for(self.columns), self.equations.values(), strict=False)
        lines = [f"{symbol}' = {text}" for symbol, text in pairs]
        return TerminalFrame("The best so far", lines, -1, f"{self.evaluations:,} formulas")


Observer = Callable[[SystemProgress], None]

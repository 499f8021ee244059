"""A finished run or an opened model, as the page explores it: a formula and a system alike."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from eqseek.export.findings import Section
from eqseek.report.figures import Panel
from eqseek.result.record import Result
from eqseek.result.standard_model import StandardModel
from eqseek.ui.state.plots import Plot
from eqseek.ui.state.run import Launch
from eqseek.ui.state.sheet import Spreadsheet


class Choice(NamedTuple):
    """The pick, unless it has the size of another member of the front, or a rival's number."""

    target: int = 0
    size: int | None = None
    rival: int | None = None

    @property
    def is_pick(self) -> bool:
        return self.size is None and self.rival is None

    @property
    def title(self) -> str:
        if self.is_pick:
            return "The pick"
        return f"Rival {self.rival}" if self.rival else f"Size {self.size}"


class Contender(NamedTuple):
    choice: Choice
    size: int
    score: str  # such as "R² 0.9917"
    error: float  # which the front's chart shows
    text: str
    name: str = ""  # of a standard model


class Contenders(NamedTuple):
    candidates: list[Contender]  # by size, and then the rivals
    measure: str  # the name of their errors


@dataclass(frozen=True, kw_only=True)
class Description:
    lines: list[str]  # the equations, as text
    maths: list[str]  # and in LaTeX
    forms: list[str]  # in LaTeX, with names for the constants
    tabulated: list[str] = field(default_factory=list)  # constants that have several values
    closeness: list[str]
    meaning: str  # of the pick's verdict
    is_simpler: bool  # than the pick
    constants: list[dict[str, Any]]
    noise: str  # that the constants' errors assume; empty if they have none
    standard: StandardModel | None = None
    cautions: list[str]
    sections: list[Section]
    template: str  # to edit


class Field(NamedTuple):
    """Something to type for a prediction."""

    name: str
    hint: str
    usual: str
    levels: Sequence[str] = ()


class Estimate(NamedTuple):
    name: str
    value: str
    ranges: Sequence[tuple[str, str]] = ()  # what each holds, and its ends


class Prediction(NamedTuple):
    estimates: list[Estimate]
    notes: list[str]
    plot: Plot | None = None


class Replay(NamedTuple):
    command: str
    script: str
    is_exact: bool


@dataclass(eq=False, kw_only=True)
class Answer(ABC):
    title: str
    sheet: Spreadsheet | None  # an opened model may have none
    launch: Launch | None = None  # that gave it
    notes: list[str] = field(default_factory=list)
    formats: tuple[str, ...] = ()
    serial: int = field(default_factory=count().__next__)  # a key that keeps no table alive

    @property
    @abstractmethod
    def records(self) -> Sequence[Result]:
        """One for each target among which the user can choose."""

    @abstractmethod
    def front(self, target: int) -> Contenders: ...

    @abstractmethod
    def describe(self, choice: Choice) -> Description: ...

    @abstractmethod
    def panels(self, choice: Choice) -> tuple[list[Panel], Any]:
        """The report's figures, and the scene that they draw. It needs a sheet."""

    @abstractmethod
    def axes(self, target: int) -> dict[int, str]:
        """Those along which candidates can be compared: inputs, or a system's states."""

    @abstractmethod
    def compare(self, choices: Sequence[Choice], axis: int, reach: float) -> Plot:
        """`reach` is the share of the range by which to go beyond it."""

    @abstractmethod
    def fields(self, choice: Choice) -> list[Field]: ...

    @abstractmethod
    def predict(self, choice: Choice, typed: Mapping[str, str]) -> Prediction: ...

    @abstractmethod
    def export(self, choice: Choice, to: str, path: Path | None = None) -> str: ...

    @abstractmethod
    def replay(self) -> Replay: ...

    @abstractmethod
    def save(self, path: Path) -> None: ...

    @abstractmethod
    def write_report(self, choice: Choice, path: Path) -> None: ...

    @abstractmethod
    def predictions(self, choice: Choice, sheet: Spreadsheet) -> Iterable[str]:
        """Pages of CSV."""

    @abstractmethod
    def refit(self, choice: Choice, template: str) -> Launch: ...

    def evaluations(self, target: int) -> int:
        return self.records[target].evaluations

    def suits(self, sheet: Spreadsheet) -> bool:
        """Whether the table has any of its inputs."""
        return any(map(sheet.table.matches, self.records[0].columns))

    @property
    def can_go_on(self) -> bool:
        """Whether a longer search could find more."""
        is_open = (r.stop != "fitted" and r.verdict != "exact" for r in self.records)
        return self.launch is not None and any(is_open)

    @property
    def table_name(self) -> str:
        return self.sheet.title if self.sheet else "table.csv"

    def with_table(self, script: str) -> str:
        """The script, after the lines that read its table."""
        record = self.records[0]
        order = min((axis.order for axis in record.times.values() if axis.order), default=None)
        given = {"sheet": record.reading.sheet, "missing": list(record.reading.missing)}
        given |= {"date_order": order}
        more = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        imports, _, rest = script.partition("\n\n")
        if "pd." not in rest:
            imports = imports.removeprefix("import pandas as pd\n")
        return f"{imports}, read_table\n\ntable = read_table({self.table_name!r}{more})\n{rest}"

    def legend(self, choice: Choice, to: str) -> str:
        """What an export has no room to say."""
        return ""

    def is_asked_by(self, sheet: Spreadsheet) -> bool:
        """Whether the table is one of new rows to predict."""
        return False


def number(value: float) -> str:
    return f"{value:.6g}"


def span(low: float, high: float) -> str:
    """With enough digits to tell the ends apart, and two more."""
    if not math.isfinite(high - low):
        return "unbounded"
    size, width = max(abs(low), abs(high)), high - low
    digits = 2 + math.ceil(math.log10(size / width)) if width > 0 else 6
    return " to ".join(f"{float(f'{end:.{max(digits, 3)}g}'):.12g}" for end in (low, high))

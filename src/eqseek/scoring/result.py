"""What a run returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from eqseek.expression.formula import Formula

Verdict = Literal["exact", "noise-level", "approximate", "nothing-found"]
NoiseKind = Literal["rounding", "additive", "relative", "stated"]
RoundsStop = Literal["threshold", "plateau", "rounds"]  # of self-training on its own
Stop = Literal[
    "exact", "noise-level", "time-limit", "max-evaluations", "exhausted", "interrupted", RoundsStop
]

DEFAULT_ENGINE = "search"


@dataclass(frozen=True)
class Member:
    """A fitted formula and its scores, which are those of the formula as printed."""

    formula: Formula
    stderrs: tuple[float, ...]  # one for each of `formula.constants`; inf if the data cannot say
    r2: float
    rmse: float
    description_length: float  # in nats; the pick has the least
    noise: NoiseKind  # the noise model that it was fitted under

    @property
    def size(self) -> int:
        return len(self.formula)


@dataclass(frozen=True)
class Outliers:
    """Isolated rows that the pick misses grossly. The front is fitted without them."""

    rows: tuple[int, ...]  # places in the table, from zero
    measured: tuple[float, ...]
    predicted: tuple[float, ...]
    included: Member  # the pick's form, fitted and scored with them


@dataclass(frozen=True)
class Result:
    """The front, the pick, and what is needed to replay the run."""

    columns: tuple[str, ...]  # the inputs' names, as given
    target: str
    front: tuple[Member, ...]  # by growing size
    pick: int  # a place in `front`
    verdict: Verdict
    rows: int
    seed: int
    evaluations: int
    seconds: float
    stop: Stop
    operators: frozenset[str]
    max_size: int
    engine: str = DEFAULT_ENGINE
    outliers: Outliers | None = None
    keep_outliers: bool = False

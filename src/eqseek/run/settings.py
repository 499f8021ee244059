"""What a user can ask of a run."""

from __future__ import annotations

import math
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from eqseek.data.knowledge import Knowledge, pick_fields
from eqseek.errors import InputError, check_whole
from eqseek.expression.operator_choice import select_operators
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.engines import find_engine

DEFAULT_SECONDS = 10.0
DEFAULT_MAX_SIZE = 50
GOAL_MAX_SIZE = 120  # a tolerance keeps a formula short by itself, and may need a long one
# The default for log-odds, which are often sums of many weak terms; or so much for each column.
LABELS_MAX_SIZE, COLUMN_SIZE = 120, 5
LARGEST_SIZE = 400


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for the default. Anything unusable is refused here, before the search."""

    time_limit: float | None = None
    max_evaluations: int | None = None
    seed: int | None = None
    jobs: int | None = None
    operators: str | Iterable[str] | None = None
    max_size: int | None = None
    engine: str = DEFAULT_ENGINE
    keep_outliers: bool = False
    guide: bool = False
    knowledge: Knowledge = field(default_factory=Knowledge)
    checkpoint: Path | None = None
    resume: bool = False
    cluster: object = None  # a Dask scheduler's address, a cluster or a client

    @staticmethod
    def of(given: Mapping[str, Any]) -> Settings:
        """From an interface's arguments, by name."""
        return Settings(**pick_fields(Settings, given))

    def __post_init__(self) -> None:
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and limit > 0):
            raise InputError(f"the time limit is {limit!r}; give a positive number of seconds")
        check_whole("the number of evaluations", self.max_evaluations, 1)
        check_whole("the seed", self.seed, 0)
        check_whole("the largest size", self.max_size, 1, LARGEST_SIZE)
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs == 0):
            raise InputError(
                f"the number of jobs is {self.jobs!r}; give 1 or more, or -1 for all cores"
            )
        if self.checkpoint is not None:
            if not isinstance(self.checkpoint, str | os.PathLike) or not self.checkpoint:
                raise InputError(f"the checkpoint is {self.checkpoint!r}; give a file's path")
            object.__setattr__(self, "checkpoint", Path(self.checkpoint))
        elif self.resume:
            raise InputError("there is nothing to resume from; name the checkpoint too")
        for name in ("keep_outliers", "guide", "resume"):
            if (value := getattr(self, name)) not in (True, False):
                raise InputError(f"{name} is {value!r}; give True or False")
            object.__setattr__(self, name, bool(value))
        find_engine(self.engine)
        if self.guide and self.engine != DEFAULT_ENGINE:
            raise InputError(
                f"the guide helps only the default search, and the engine is {self.engine!r}; "
                "leave out one of them"
            )
        object.__setattr__(self, "operators", self.allowed_operators)

    @property
    def allowed_operators(self) -> frozenset[str]:
        return select_operators(self.operators)

    @property
    def size_limit(self) -> int:
        return int(
            self.max_size or (GOAL_MAX_SIZE if self.knowledge.tolerance else DEFAULT_MAX_SIZE)
        )

    def draw_seed(self) -> int:
        """The one that was given, or else a fresh one."""
        return secrets.randbelow(10**6) if self.seed is None else int(self.seed)

    @property
    def seconds(self) -> float:
        """The clock's limit. A work budget given alone has none."""
        if self.time_limit is not None:
            return float(self.time_limit)
        return DEFAULT_SECONDS if self.max_evaluations is None else math.inf

    @property
    def threads(self) -> int:
        """Negative counts go back from all cores, as in scikit-learn."""
        jobs = -1 if self.jobs is None else int(self.jobs)
        return jobs if jobs > 0 else max(_cores() + 1 + jobs, 1)


def size_for_labels(columns: int) -> int:
    return min(max(LABELS_MAX_SIZE, COLUMN_SIZE * columns + 1), LARGEST_SIZE)


@cache
def _cores() -> int:
    """Those that this process may use, which in a batch job or a container are not all."""
    from joblib import cpu_count

    return int(cpu_count())

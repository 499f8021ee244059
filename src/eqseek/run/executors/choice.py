"""Chooses the executor that the settings ask for."""

from __future__ import annotations

import math
from collections.abc import Callable

from eqseek.run.engines import find_engine
from eqseek.run.executors.base import Executor
from eqseek.run.executors.threads import Threads
from eqseek.run.settings import Settings

LONG_SECONDS = 1.0  # a run that has lasted so long will probably repay the start of processes


def make_executor(
    settings: Settings,
    context: object,
    elapsed: Callable[[], float],
    left: Callable[[], float] = lambda: math.inf,
    warm_up: Callable[[], None] | None = None,
) -> Executor:
    """`elapsed` gives the seconds so far, and `left` those for which a task may be awaited."""
    if settings.cluster is not None:
        from eqseek.run.executors.cluster import Remote

        return Remote(context, settings.cluster, left)
    if settings.threads == 1 or not find_engine(settings.engine).is_parallel:
        return Executor(context)
    return Threads(context, settings.threads, warm_up, lambda: elapsed() >= LONG_SECONDS)

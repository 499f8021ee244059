"""What a run does about compiling: it says so, and gets it over with before the clock starts."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from eqseek.jit import progress
from eqseek.jit.compiler import on_compile
from eqseek.jit.second_core import on_cores


def announcing_compiles(duration: str = "") -> AbstractContextManager[None]:
    log = logging.getLogger("eqseek")
    return on_compile(partial(log.warning, "Compiling for this machine, once%s.", duration))


@contextmanager
def warming_up(seconds: int, threads: int) -> Iterator[None]:
    """Around a tiny job that uses each kernel of a real one. Within another, it is part of that."""
    if progress.is_in_batch():
        yield
        return
    with announcing_compiles(f": about {seconds} seconds"), progress.batch(), on_cores(threads):
        yield

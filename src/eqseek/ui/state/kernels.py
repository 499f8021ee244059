"""Loads the kernels before they are wanted, and follows their compiling on a first run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from eqseek.dynamics import study
from eqseek.result.record import DEFAULT_ENGINE
from eqseek.run.driver import load_kernels
from eqseek.run.progress import Compiling, observing_compiles
from eqseek.run.settings import Settings
from eqseek.ui.state.lanes import Lane


class Kernels:
    def __init__(self, lane: Lane) -> None:
        """Searches take their turns on the same lane, so each waits for its kernels."""
        self._lane, self.is_closing = lane, False
        self.fraction: float | None = None  # while something is being compiled

    def load(self, is_for_systems: bool = False) -> None:
        self._lane.ask(("kernels", is_for_systems), None, partial(self._load, is_for_systems))

    def _load(self, is_for_systems: bool) -> None:
        with self.watching():
            if is_for_systems:
                study.load_kernels(True, Settings().threads)
            else:
                load_kernels(DEFAULT_ENGINE, Settings().threads)

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            with observing_compiles(self._observe):
                yield
        finally:
            self.fraction = None

    def _observe(self, compiling: Compiling) -> None:
        if self.is_closing:
            raise KeyboardInterrupt  # which cancels it
        self.fraction = compiling.fraction if compiling.fraction < 1 else None

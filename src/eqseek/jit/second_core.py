"""Runs the back end in another process, while this one goes on with the front end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache

from eqseek.children import Child
from eqseek.jit import backend


class _Assistant:
    """Its process starts with the first unit, so loading from the cache starts none."""

    def __init__(self) -> None:
        self._queue = ThreadPoolExecutor(1)
        self._child: Child | None = None
        self._has_answered = False

    def submit(self, unit: backend.CodeUnit) -> Future[bytes | None]:
        with suppress(OSError):
            self._child = self._child or Child(backend.__name__)
        return self._queue.submit(self._generate, unit)

    def _generate(self, unit: backend.CodeUnit) -> bytes | None:
        code = self._child.exchange(unit) if self._child else None
        self._has_answered = True
        return code

    def collect(self, future: Future[bytes | None]) -> bytes | None:
        """It awaits only a unit that is under way, and no process that may never get ready."""
        return future.result() if not future.cancel() and self._has_answered else None

    def end(self) -> None:
        if self._child:
            self._child.end()
        self._queue.shutdown(cancel_futures=True)


_assistant: ContextVar[_Assistant | None] = ContextVar("assistant", default=None)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Let this thread's compilations use so many. The front end keeps only one more busy."""
    assistant = _Assistant() if count > 1 else None
    token = _assistant.set(assistant)
    try:
        yield
    finally:
        _assistant.reset(token)
        if assistant:
            assistant.end()


def begin(unit: backend.CodeUnit) -> Callable[[], bytes]:
    """Return what gives the unit's object code: the assistant's, if it got that far, or our own."""
    if not (assistant := _assistant.get()):
        return cache(lambda: backend.generate(unit))
    future = assistant.submit(unit)
    return cache(lambda: assistant.collect(future) or backend.generate(unit))

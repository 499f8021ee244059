"""Runs the back end in another process, while this one goes on with the front end."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache

from eqseek.children import Child
from eqseek.jit import backend


class _Assistant:
    """Its process starts with the first unit, so loading from the cache starts none."""

    def __init__(self) -> None:
        self.queue = ThreadPoolExecutor(1)
        self._child: Child | None = None

    def generate(self, unit: backend.Unit) -> bytes | None:
        with suppress(OSError):
            self._child = self._child or Child(backend.__name__)
        return self._child.exchange(unit) if self._child else None

    def end(self) -> None:
        self.queue.shutdown(cancel_futures=True)
        if self._child:
            self._child.end()


_assistant: ContextVar[_Assistant | None] = ContextVar("assistant", default=None)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Let this thread's compilations use so many. The front end cannot feed more than a second."""
    assistant = _Assistant() if count > 1 else None
    token = _assistant.set(assistant)
    try:
        yield
    finally:
        _assistant.reset(token)
        if assistant:
            assistant.end()


def begin(unit: backend.Unit) -> Callable[[], bytes]:
    """Return what gives the unit's object code: the assistant's, if it got that far, or our own."""
    assistant = _assistant.get()
    future = assistant and assistant.queue.submit(assistant.generate, unit)

    @cache
    def code() -> bytes:
        return (future and not future.cancel() and future.result()) or backend.generate(unit)

    return code

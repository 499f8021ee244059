"""Slow work, on threads of its own, so that the page never waits for it."""

from __future__ import annotations

import logging
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from eqseek.errors import InputError

T = TypeVar("T")


class Lane:
    """One thread, which does its tasks in turn. A task fails only with an `InputError`."""

    def __init__(self, name: str) -> None:
        self._pool = ThreadPoolExecutor(1, f"eqseek-{name}")
        self._slots: dict[Hashable, dict[Hashable, Future[Any]]] = defaultdict(dict)

    def submit(self, task: Callable[[], T]) -> Future[T]:
        return self._pool.submit(guarded, task)

    def ask(self, slot: Hashable, key: Hashable, task: Callable[[], T], keep: int = 1) -> Future[T]:
        """The task for `key`, which is begun once. A slot remembers the last `keep` keys.

        A new key cancels the slot's tasks that have not begun: nobody is looking at those now.
        """
        known = self._slots[slot]
        if key not in known:
            for old in [old for old, future in known.items() if future.cancel()]:
                del known[old]
            known[key] = self.submit(task)
            while len(known) > keep:
                del known[next(iter(known))]
        return known[key]

    def close(self) -> Future[None]:
        """Drops what is waiting. The future is done once the thread is idle."""
        for known in self._slots.values():
            for future in known.values():
                future.cancel()
        return self._pool.submit(lambda: None)


def guarded(task: Callable[[], T]) -> T:
    try:
        with np.errstate(all="ignore"):
            return task()
    except InputError:
        raise
    except MemoryError:
        raise InputError("this computer ran out of memory; try a part of the table") from None
    except Exception as error:
        traceback.print_exc()
        raise InputError(
            f"eqseek itself failed ({type(error).__name__}); the terminal has the details"
        ) from None


def outcome(future: Future[T] | None) -> T | None:
    """Its result, if it has one by now."""
    is_done = future and future.done() and not future.cancelled() and not future.exception()
    return future.result() if future and is_done else None


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Collect the warnings that the library logs on this thread."""
    thread = threading.get_ident()

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            text = record.getMessage()
            if record.thread == thread and text not in notes and not text.startswith("Compiling"):
                notes.append(text)

    logger, handler = logging.getLogger("eqseek"), Notes(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)

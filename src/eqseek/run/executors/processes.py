"""Worker processes: what each holds, and how they are lent to threads and kept between fits."""

from __future__ import annotations

import atexit
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakSet

from eqseek.children import Child

IDLE_SECONDS = 30.0  # for which a process awaits the next fit
WORKER = "eqseek.run.executors.worker"


@dataclass(eq=False)
class Payload:
    """A context, and what a process calls before it reads that."""

    context: object
    warm_up: Callable[[], None] | None
    key: object = field(default_factory=object)  # so that an idle process keeps no table alive here

    @cached_property
    def message(self) -> tuple[bytes, bytes]:
        return pickle.dumps(self.warm_up), pickle.dumps(self.context)


class Process(Child):
    def __init__(self) -> None:
        super().__init__(WORKER)
        self._lock = threading.Lock()
        self._holds: object = None  # the key of the parcel that it has warmed up on
        _living.add(self)

    def holds(self, parcel: Payload) -> bool:
        return self._holds is parcel.key

    def deliver(self, parcel: Payload) -> None:
        with self._lock:
            self._holds = None
            self._holds = parcel.key if self.exchange(parcel.message) else None

    def ask(self, parcel: Payload, task: bytes) -> bytes | None:
        with self._lock:
            return self.exchange(task) if self.holds(parcel) else None

    def end(self) -> None:
        self._holds = None
        super().end()


class Lease:
    """One thread's use of a process. Nothing here waits for a process to get ready."""

    def __init__(self, parcel: Payload) -> None:
        self._parcel, self._lock = parcel, threading.Lock()
        self._process: Process | None = None
        self._is_open = True  # to taking a process; one that dies is not replaced

    def ask(self, task: object, may_start: bool) -> bytes | None:
        """The pickled result; or None, if the thread must do the task itself."""
        with self._lock:
            if self._is_open and (may_start or _idle):
                self._process = _take_idle() or (_start() if may_start else None)
                self._is_open = not (self._process or may_start)
                if self._process:
                    _in_background(0, self._process.deliver, self._parcel)
        process = self._process
        is_ready = process and process.holds(self._parcel)
        return process.ask(self._parcel, pickle.dumps(task)) if process and is_ready else None

    def end(self) -> None:
        with self._lock:
            process, self._process, self._is_open = self._process, None, False
        if process:
            with _idle_lock:
                _idle[process] = _in_background(IDLE_SECONDS, _retire, process)


_living: WeakSet[Process] = WeakSet()
_idle: dict[Process, threading.Timer] = {}
_idle_lock = threading.Lock()


def _take_idle() -> Process | None:
    with _idle_lock:
        while _idle:
            process, timer = _idle.popitem()
            timer.cancel()
            if process.is_alive:
                return process
    return None


def _start() -> Process | None:
    with suppress(OSError):
        return Process()
    return None


def _retire(process: Process) -> None:
    with _idle_lock:
        is_idle = _idle.pop(process, None)
    if is_idle:
        process.end()


def _in_background(delay: float, function: Callable[..., None], *arguments: Any) -> threading.Timer:
    timer = threading.Timer(delay, function, arguments)
    timer.daemon = True
    timer.start()
    return timer


@atexit.register
def _end_all() -> None:
    for process in list(_living):
        process.end()


def _after_fork() -> None:
    global _idle_lock
    _idle_lock = threading.Lock()
    for process in list(_living):
        process.disown()
    _living.clear()
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

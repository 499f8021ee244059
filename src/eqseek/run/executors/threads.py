"""This machine's cores: threads at first, which hand their work to processes as those get ready.

Kernels release the interpreter's lock, but the strategies' Python does not, so threads alone stop
gaining at about three cores. A process takes a second to start, so a quick fit starts none.
"""

from __future__ import annotations

import itertools
import math
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import PriorityQueue
from typing import Any, NamedTuple

from eqseek.run.executors import processes
from eqseek.run.executors.base import Executor, T, perform


class _Entry(NamedTuple):
    place: tuple[float, int]
    task: tuple[Callable[..., Any], tuple[Any, ...]] | None  # None ends a thread
    future: Future[Any]


class Threads(Executor):
    def __init__(
        self,
        context: object,
        count: int,
        warm_up: Callable[[], None] | None,
        is_long: Callable[[], bool],
    ) -> None:
        """Once the run `is_long`, processes are started. Each calls `warm_up` first."""
        super().__init__(context)
        self._count, self._is_long = count, is_long
        self._parcel = processes.Payload(context, warm_up)
        self._queue, self._order = PriorityQueue[_Entry](), itertools.count()
        self._threads, self._unclaimed = 0, 0
        self._leases = [processes.Lease(self._parcel) for _ in range(count - 1)]

    def __exit__(self, *_: object) -> None:
        while self._threads:
            self._threads -= 1
            self._put(-math.inf, None)
        for lease in self._leases:
            lease.end()

    def submit(
        self, function: Callable[..., T], *arguments: object, is_urgent: bool = False
    ) -> Callable[[], T]:
        future: Future[T] = self._put(not is_urgent, (function, arguments))
        self._unclaimed += 1
        if self._threads < min(self._unclaimed, self._count):
            # The first thread keeps this process's own core busy.
            lease = self._leases[self._threads - 1] if self._threads else None
            self._threads += 1
            threading.Thread(target=self._serve, args=[lease], name="eqseek").start()

        def wait() -> T:
            self._unclaimed -= 1
            return future.result()

        return wait

    def _put(self, rank: float, task: Any) -> Future[Any]:
        entry = _Entry((rank, next(self._order)), task, Future())
        self._queue.put(entry)
        return entry.future

    def _serve(self, lease: processes.Lease | None) -> None:
        while task := (entry := self._queue.get()).task:
            try:
                answer = lease and lease.ask(task, may_start=self._is_long())
                result = pickle.loads(answer) if answer else perform(self.context, *task)
            except BaseException as error:
                entry.future.set_exception(error)
            else:
                entry.future.set_result(result)

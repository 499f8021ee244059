"""Sends tasks to a Dask scheduler.

The context travels once, in a plugin, which the scheduler hands to every worker that ever joins.
So tasks depend on no data, go to whichever worker is idle, and can be redone anywhere.
"""

from __future__ import annotations

import logging
import pickle
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import metadata
from typing import Any, Self

from eqseek.errors import InputError
from eqseek.extras import require
from eqseek.run.executors.base import Executor, T, perform_pickled

require("cluster")

import distributed  # noqa: E402

CONNECT_SECONDS = 10
PATIENCE = 10.0  # seconds for a batch, after which it is done here
# Dask spends several milliseconds on whatever it is sent. So tasks go in batches of up to this
# many, as long as that leaves so many batches in hand for each of the cluster's threads. Urgent
# tasks are short, and always go so.
LARGEST_BATCH, BATCHES_A_THREAD = 8, 2
# They print tracebacks for a lost scheduler, of which the run gives its own note.
_NOISY_LOGS = ("distributed.client", "distributed.batched")

_log = logging.getLogger("eqseek")
_dask: Any = distributed  # much of it has no annotations


@contextmanager
def connect(given: Any, warm_up: Callable[[], None]) -> Iterator[Any]:
    """A client for an address, a cluster or a client, once its workers have run `warm_up`."""
    with ExitStack() as stack:
        client = given
        if not isinstance(given, _dask.Client):
            for name in _NOISY_LOGS:
                stack.enter_context(_silenced(logging.getLogger(name)))
            client = stack.enter_context(_open(given))
        if client.status != "running" or client.asynchronous:
            raise InputError("the Dask client is closed or asynchronous; give a plain, open one")
        _prepare(client, warm_up)
        yield client


def _open(given: Any) -> Any:
    address = getattr(given, "scheduler_address", given)
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"the cluster is {given!r}; give a scheduler's address, or a Dask client")
    security = getattr(given, "security", None)
    try:
        return _dask.Client(
            address, timeout=CONNECT_SECONDS, set_as_default=False, security=security
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"cannot reach a Dask scheduler at {address!r} ({cause}); check the address"
        ) from None


@contextmanager
def _silenced(log: logging.Logger) -> Iterator[None]:
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _prepare(client: Any, warm_up: Callable[[], None]) -> None:
    """No clock counts this. A worker that has gone by now is no fault."""
    submit = partial(client.submit, _warm_up, warm_up, pure=False)
    futures = {
        f"the worker {worker}": submit(workers=[worker], allow_other_workers=True)
        for worker in client.nthreads()
    }
    if not futures:
        _log.warning("Waiting for a worker to join %s.", client.scheduler.address)
        futures["the first worker"] = submit()  # an adaptive cluster starts none until a task waits
    for worker, future in futures.items():
        try:
            theirs = future.result()
        except Exception as error:
            raise InputError(
                f"{worker} cannot run eqseek ({error}); install it there as it is here"
            ) from None
        if theirs != (ours := metadata.version("eqseek")):
            raise InputError(f"{worker} has eqseek {theirs}; install {ours} there")


def _warm_up(warm_up: Callable[[], None]) -> str:
    warm_up()
    return metadata.version("eqseek")


class _Context(_dask.WorkerPlugin):  # type: ignore[misc]
    """It stays pickled until a task needs it, so the scheduler does not unpack it."""

    def __init__(self, context: object) -> None:
        self._pickled = pickle.dumps(context)

    @cached_property
    def context(self) -> object:
        return pickle.loads(self._pickled)


def _work(name: str, tasks: list[bytes]) -> list[bytes] | None:
    """Tasks go as bytes, or Dask would search every field of them for futures."""
    plugin = _dask.get_worker().plugins.get(name)  # it is gone once the search is over
    return plugin and [perform_pickled(plugin.context, task) for task in tasks]


@dataclass(eq=False)
class _Batch:
    """Tasks that travel as one."""

    is_urgent: bool
    tasks: list[bytes] = field(default_factory=list)
    answers: list[bytes] | None = None


class Remote(Executor):
    """Tasks are pure, so one that the cluster loses or delays is done here, to the same effect."""

    def __init__(self, context: object, client: Any, left: Callable[[], float]) -> None:
        super().__init__(context)
        self._client, self._left = client, left
        self._name, self._sent = f"eqseek-{secrets.token_hex(8)}", dict[_Batch, Any]()
        self._is_stalled = False
        self._filling = {is_urgent: _Batch(is_urgent) for is_urgent in (False, True)}
        self._in_hand, self._threads = 0, 1

    def __enter__(self) -> Self:
        self._ask(self._client.register_plugin, _Context(self.context), name=self._name)
        self._threads = sum((self._ask(self._client.nthreads) or {}).values()) or 1
        return self

    def __exit__(self, *_: object) -> None:
        self._sent.clear()  # which cancels them
        self._ask(self._client.unregister_worker_plugin, self._name)

    def _ask(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """None if the scheduler, or a worker that it had to ask, has gone."""
        try:
            return call(*arguments, **options) if self._client.status == "running" else None
        except Exception as error:  # what a closed client raises depends on Dask's version
            if isinstance(error, OSError | RuntimeError) or self._client.status != "running":
                return None
            raise

    def submit(
        self, function: Callable[..., T], *arguments: object, is_urgent: bool = False
    ) -> Callable[[], T]:
        batch = self._filling[is_urgent]
        batch.tasks.append(pickle.dumps((function, arguments)))
        self._in_hand += 1
        size = min(self._in_hand // (BATCHES_A_THREAD * self._threads), LARGEST_BATCH)
        if len(batch.tasks) >= (LARGEST_BATCH if is_urgent else size):
            self._send(batch)
        here = super().submit(function, *arguments)
        return partial(self._result, batch, len(batch.tasks) - 1, here)

    def _send(self, batch: _Batch) -> None:
        options = {"pure": False, "priority": int(batch.is_urgent)}
        future = self._ask(self._client.submit, _work, self._name, batch.tasks, **options)
        self._sent[batch], self._filling[batch.is_urgent] = future, _Batch(batch.is_urgent)

    def _result(self, batch: _Batch, place: int, here: Callable[[], T]) -> T:
        self._in_hand -= 1
        if batch is self._filling[batch.is_urgent]:
            self._send(batch)
        if batch in self._sent:
            batch.answers = self._await(self._sent.pop(batch))
        return pickle.loads(batch.answers[place]) if batch.answers else here()

    def _await(self, future: Any) -> list[bytes] | None:
        left, answers = self._left(), None
        if future and (future.done() or not self._is_stalled):
            with suppress(Exception, CancelledError):  # a fault of the task itself recurs here
                answers = future.result(timeout=min(max(left, 0.05), PATIENCE))
        if not (answers or self._is_stalled) and self._left() > 0:
            _log.warning("The cluster does not answer, so the search goes on here until it does.")
        self._is_stalled = not answers
        return answers

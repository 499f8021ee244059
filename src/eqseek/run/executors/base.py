"""What every executor offers, and the one that works in place."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from eqseek.run.executors.blas import one_blas_thread

T = TypeVar("T")


class Executor:
    """Runs tasks: pure functions of one shared context, and of small arguments of their own.

    All three can be pickled. This executor does a task only when its result is asked for, so
    tasks that are never awaited cost nothing.
    """

    def __init__(self, context: object) -> None:
        self.context = context

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Drop the tasks that have not begun."""

    def submit(
        self, function: Callable[..., T], *arguments: object, is_urgent: bool = False
    ) -> Callable[[], T]:
        """Start `function(context, *arguments)`, and return a way to wait for it.

        An urgent task is one that will be awaited before those already submitted.
        """
        return partial(perform, self.context, function, arguments)


def perform(context: object, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    with np.errstate(all="ignore"):  # wild candidates overflow, and are then rejected
        return function(context, *arguments)


def perform_pickled(context: object, task: bytes) -> bytes:
    """In another process, for a pickled function and its arguments."""
    with one_blas_thread():
        return pickle.dumps(perform(context, *pickle.loads(task)))

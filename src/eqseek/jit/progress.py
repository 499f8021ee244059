"""How far a compilation has got, by the bytecode of the functions that are done."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

Function = Callable[..., Any]
Listener = Callable[[float], None]

unused_kernels: set[Function] = set()  # declared, and so far neither loaded nor compiled
subroutines: set[Function] = set()
_compiled: set[Function] = set()
_listeners: list[Listener] = []


@dataclass
class _Tally:
    expected: set[Function]  # kernels
    done: int = 0
    fraction: float = 0.0


_batch: ContextVar[_Tally | None] = ContextVar("batch", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Hear the fraction that is done, whenever anything is compiled rather than loaded."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def batch(expected: set[Function] = unused_kernels) -> Iterator[None]:
    """The block's compilations go from 0 to 1 together. It may import more kernels as it runs."""
    token = _batch.set(own := _Tally(expected))
    try:
        yield
    finally:
        _batch.reset(token)
    if own.done:
        _tell(1.0)


def is_in_batch() -> bool:
    return _batch.get() is not None


@contextmanager
def compiling(kernel: Function) -> Iterator[None]:
    with nullcontext() if is_in_batch() else batch({kernel}):
        _report()
        yield
        advance(kernel)


def advance(function: Function) -> None:
    _compiled.add(function)
    if own := _batch.get():
        own.done += _size(function)
    _report()


def _report() -> None:
    if own := _batch.get():
        left = sum(map(_size, _reached(own.expected) - _compiled))
        own.fraction = max(own.fraction, own.done / (own.done + left + 1))
        _tell(own.fraction)


def _tell(fraction: float) -> None:
    for listener in tuple(_listeners):
        listener(fraction)


def _size(function: Function) -> int:
    return len(function.__code__.co_code)


def _reached(kernels: Iterable[Function]) -> set[Function]:
    """With the subroutines that they name, at any depth."""
    found, waiting = set(), list(kernels)
    while waiting:
        if (function := waiting.pop()) not in found:
            found.add(function)
            named = map(function.__globals__.get, function.__code__.co_names)
            waiting += [each for each in named if isfunction(each) and each in subroutines]
    return found

"""The one compile decorator."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from eqseek.jit.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without reference counts, which cost an atomic operation
# for each array in each call. There is no fastmath: it would make NaN test as finite.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@contextmanager
def _configured(**settings: Any) -> Iterator[None]:
    """Numba's settings are global, so ours hold only while our kernels are compiled."""
    with global_compiler_lock:
        theirs = {name: getattr(numba.config, name) for name in settings}
        vars(numba.config).update(settings)
        try:
            yield
        finally:
            vars(numba.config).update(theirs)


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    # Kernels are vectorised by construction, so higher levels only make the first run longer.
    quickly = _configured(OPT=type(numba.config.OPT)(1), LOOP_VECTORIZE=0)
    dispatcher.compile = quickly(dispatcher.compile)
    return cast(F, dispatcher)


def subroutine(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, register_jitable(**_OPTIONS)(function))


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything in the block has to be compiled rather than loaded."""
    once = cache(notify)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            once()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield

"""The one compile decorator, and its cache."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without reference counts, which cost an atomic operation
# for each array in each call. There is no fastmath: it would make NaN test as finite.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str | None:
    """A folder named after all kernel sources, since Numba misses changes in other files."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "jit" or path.name == "formula.py" or b"eqseek.jit" in source:
            digest.update(source)
    root = os.environ.get("EQSEEK_CACHE_DIR") or platformdirs.user_cache_dir("eqseek")
    folder = Path(root, digest.hexdigest()[:16])
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else None


@contextmanager
def _configured(**settings: Any) -> Iterator[None]:
    """Numba's settings are global, so ours hold only while our kernels are defined or compiled."""
    with global_compiler_lock:
        theirs = {name: getattr(numba.config, name) for name in settings}
        vars(numba.config).update(settings)
        try:
            yield
        finally:
            vars(numba.config).update(theirs)


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    folder = _cache_folder()
    with _configured(CACHE_DIR=folder):
        dispatcher = numba.njit(cache=folder is not None, **_OPTIONS)(function)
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

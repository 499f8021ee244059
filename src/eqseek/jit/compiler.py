"""The two compile decorators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.compiler import compile_result
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from eqseek.jit import progress
from eqseek.jit.cache import KernelCache
from eqseek.jit.linker import link

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that only Python calls. It releases the GIL, and is cached on disk."""
    dispatcher, stored = numba.njit(function), KernelCache(function)
    progress.unused_kernels.add(function)

    def compile_for(kinds: tuple[Any, ...]) -> Any:
        with global_compiler_lock:
            if kinds not in dispatcher.overloads:
                if (binary := stored.load(kinds)) is None:
                    from eqseek.jit import frontend

                    stored.save(kinds, binary := frontend.build(function, kinds))
                progress.unused_kernels.discard(function)
                entry, signature = link(function, binary), types.none(*kinds)
                dispatcher.add_overload(
                    compile_result(entry_point=entry, signature=signature, objectmode=False)
                )
            return dispatcher.overloads[kinds].entry_point

    dispatcher.compile = compile_for  # Numba still chooses among the signatures
    return cast(F, dispatcher)


def subroutine(function: F) -> F:
    """Compile a function that only kernels and other subroutines call."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, keywords: Any) -> Any:
            from eqseek.jit import frontend

            named, bound = frontend.bind(function, kinds, keywords)
            lowered = frontend.lower_subroutine(function, tuple(map(types.unliteral, bound)))
            return lowered.signature.replace(pysig=named)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from eqseek.jit import frontend

        lowered = frontend.lower_subroutine(function, signature.args)
        context.add_linking_libs([lowered.library])
        return context.call_internal(builder, lowered.fndesc, signature, values)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(call)
    progress.subroutines.add(function)
    return function


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything in the block has to be compiled rather than loaded."""
    once = cache(notify)
    with progress.listening(lambda _: once()):
        yield

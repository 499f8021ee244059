"""From Python to LLVM's IR, by Numba's typing and lowering.

Left to itself, Numba optimises each function and generates its code, and then does both again in
every caller, at every depth. Here each is only lowered. A long one then becomes a unit of its own,
which its callers name by symbol; a short one is copied into its callers' units, to be inlined.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba.core import cgutils
from numba.core.codegen import CodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.dispatcher import _FunctionCompiler  # type: ignore[attr-defined]
from numba.core.registry import cpu_target

from eqseek.jit import progress, second_core
from eqseek.jit.backend import CodeUnit
from eqseek.jit.linker import Binary
from eqseek.jit.target import processor

# Kernels allocate nothing, so they run without reference counts, which cost an atomic operation
# for each array in each call. There is no fastmath: it would make NaN test as finite.
_OPTIONS = {
    "nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False,
    "no_cfunc_wrapper": True,
}  # fmt: skip
# A function of this many instructions, before optimisation and with the short ones that it calls,
# is a unit. Fewer would turn more inlined code into calls; more would compile more copies.
UNIT_INSTRUCTIONS = 2000
# They serve array expressions, closures and context managers, which kernels do not have.
_IDLE_PASSES = {"nopython_rewrites", "inline_closure_likes", "with_lifting"}


class _Lowered(CodeLibrary):  # type: ignore[misc]
    """A function's IR, and the libraries that it calls into: others like it, or Numba's own."""

    def __init__(self) -> None:
        super().__init__(cpu_target.target_context.codegen(), "kernel")
        self.texts: list[str] = []
        self.callees: dict[Any, None] = {}
        self.instructions = 0
        self.code: Callable[[], bytes] | None = None  # if it is a unit

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def add_ir_module(self, module: Any) -> None:
        self.texts.append(cgutils.normalize_ir_text(str(module)))
        self.instructions += sum(len(b.instructions) for f in module.functions for b in f.blocks)

    def finalize(self) -> None:
        pass

    get_function = get_llvm_str = get_asm_str = None

    def reached(self, through_units: bool) -> list[Any]:
        """This library and its callees at any depth, with callers first."""
        found: dict[Any, None] = {}

        def visit(library: Any) -> None:
            for callee in getattr(library, "callees", ()):
                if callee not in found and (through_units or not getattr(callee, "code", None)):
                    visit(callee)
            found[library] = None

        visit(self)
        return [*reversed(found)]

    def make_unit(self, *exports: str) -> None:
        modules = [each for library in self.reached(False) for each in _modules(library)]
        self.code = second_core.begin(CodeUnit(tuple(modules), exports, processor()))


@cache
def _modules(library: Any) -> list[str] | list[bytes]:
    if isinstance(library, _Lowered):
        return library.texts
    return [library._get_module_for_linking().as_bitcode()]


class _Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        self.state.library, self.state.flags.no_compile = _Lowered(), True
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [each for each in manager.passes if each[0].name() not in _IDLE_PASSES]
        return [manager]


@cache
def _compiler(function: Callable[..., Any], is_kernel: bool) -> Any:
    """It remembers its failures, which typing would otherwise repeat at every depth."""
    options = _OPTIONS | {"no_cpython_wrapper": not is_kernel}
    return _FunctionCompiler(function, cpu_target, options, {}, _Pipeline)


def bind(function: Callable[..., Any], kinds: Any, keywords: Any) -> tuple[Any, tuple[Any, ...]]:
    """A subroutine's Python signature, and a call's types in its order."""
    signature, bound = _compiler(function, False).fold_argument_types(kinds, keywords)
    return signature, tuple(bound)


@cache
def lower_subroutine(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    lowered = _compiler(function, False).compile(kinds, None)
    inlined = lowered.library.reached(through_units=False)
    if sum(getattr(each, "instructions", 0) for each in inlined) > UNIT_INSTRUCTIONS:
        lowered.library.make_unit(lowered.fndesc.mangled_name)
    progress.advance(function)
    return lowered


def build(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Binary:
    """A kernel, with everything that it calls."""
    with progress.compiling(function), _without_collection():
        lowered = _compiler(function, True).compile(kinds, None)
        entry, environment = lowered.fndesc.llvm_cpython_wrapper_name, lowered.fndesc.env_name
        lowered.library.make_unit(entry, environment)
        libraries = lowered.library.reached(through_units=True)
        # Callers first: the second core takes units from the other end.
        objects = tuple(each.code() for each in libraries if getattr(each, "code", None))
    texts = (text for each in libraries for text in getattr(each, "texts", ()))
    has_addresses = any("numba.dynamic.globals" in text for text in texts)
    return Binary(objects, entry, environment, lowered.environment.consts, not has_addresses)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Numba makes millions of small objects, and each full collection visits them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""From object code to a function that Python can call. It needs little of Numba."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba import _dynfunc, config
from numba.core.registry import cpu_target

from eqseek.jit.target import processor


class Binary(NamedTuple):
    """A kernel for one signature."""

    objects: tuple[bytes, ...]
    entry: str  # the symbol of the wrapper that unpacks Python's arguments
    environment: str  # and of its pointer to the constants
    constants: list[Any]
    is_portable: bool  # not if it holds an address in the process that compiled it


def link(function: Callable[..., Any], binary: Binary) -> Callable[..., Any]:
    """Each has its own engine, so the symbols of kernels from different processes cannot clash."""
    if any(b"NRT_" in code for code in binary.objects):
        # Some of Numba's own functions call its runtime, and a missing symbol ends the process.
        cpu_target.target_context.refresh()
    empty = llvm.parse_assembly(f'target triple = "{processor().triple}"')
    engine = llvm.create_mcjit_compiler(
        empty, processor().target_machine(), use_lmm=config.USE_LLVMLITE_MEMORY_MANAGER
    )
    for code in binary.objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    environment = _dynfunc.Environment(function.__globals__)
    environment.consts[:] = binary.constants
    pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(binary.environment))
    pointer.value = id(environment)
    module, address = sys.modules[function.__module__], engine.get_function_address(binary.entry)
    kept = (engine, binary)
    return _dynfunc.make_function(module, function.__name__, "", address, environment, kept)  # type: ignore[no-any-return]

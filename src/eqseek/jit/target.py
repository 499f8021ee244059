"""The processor that kernels are compiled for, as Numba sees it."""

from __future__ import annotations

from functools import cache

from numba.core.registry import cpu_target

from eqseek.jit.backend import Processor


@cache
def processor() -> Processor:
    return Processor(*cpu_target.target_context.codegen().magic_tuple())

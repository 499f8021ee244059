"""The processor that kernels are compiled for, as Numba sees it."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from numba.core.registry import cpu_target


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    @property
    def has_fma(self) -> bool:
        """Whether it multiplies and adds in one rounding. Only on x86 is that optional."""
        return not self.triple.startswith("x86") or "+fma" in self.features.split(",")


@cache
def processor() -> Processor:
    return Processor(*cpu_target.target_context.codegen().magic_tuple())

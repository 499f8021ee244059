"""From LLVM's intermediate representation (IR) to object code.

It needs no Numba, so a process that runs this file to help another starts in a moment.
"""

from __future__ import annotations

import pickle
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from eqseek.children import answer_stream

# At 1, kernels are 4% slower. They are vectorised by construction, so 3 has little to add.
SPEED_LEVEL = 2


class Processor(NamedTuple):
    triple: str
    name: str
    features: str

    @property
    def has_fma(self) -> bool:
        """Whether it multiplies and adds in one rounding. Only on x86 is that optional."""
        return not self.triple.startswith("x86") or "+fma" in self.features.split(",")

    def target_machine(self) -> Any:
        """With the relocation and code models that Numba gives its own engine."""
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(self.triple)
        relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
        return target.create_target_machine(
            self.name, self.features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
        )


class CodeUnit(NamedTuple):
    """What is optimised together, and becomes one object file."""

    modules: tuple[str | bytes, ...]  # as text or bitcode, with callers before their callees
    exports: tuple[str, ...]
    processor: Processor


def generate(unit: CodeUnit) -> bytes:
    context, machine = llvm.create_context(), unit.processor.target_machine()
    module, *others = (
        (llvm.parse_assembly if isinstance(each, str) else llvm.parse_bitcode)(each, context)
        for each in unit.modules
    )
    for other in others:
        module.link_in(other)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in unit.exports:
            symbol.linkage = "internal"  # so it may be inlined, lose arguments, or be dropped
    module.verify()
    _optimise(module, machine)
    code: bytes = machine.emit_object(module)
    module.close()
    return code


def _optimise(module: Any, machine: Any) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=SPEED_LEVEL)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    # Numba copies a record as an array of bytes, which the usual passes would take one by one.
    copies = llvm.create_new_module_pass_manager()
    copies.add_sroa_pass()
    copies.add_mem_copy_opt_pass()
    copies.run(module, builder)
    builder.getModulePassManager().run(module, builder)


def serve() -> None:
    """Until the parent closes the stream, or dies."""
    answers = answer_stream()
    with suppress(EOFError):
        while True:
            pickle.dump(generate(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


if __name__ == "__main__":
    serve()

"""The kernels as a processor without fused multiply-add would compile them."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="x86 only")

WAVE = """
from eqseek.jit import maths
from eqseek.jit.blocks import allocate, load, recipe, store
from eqseek.jit.compiler import kernel
wave = recipe(lambda x: maths.exp(maths.sin(x)) + maths.log(maths.acos(x)))
@kernel
def apply(blocks):
    store(blocks, 0, 0, wave(load(blocks, 0, 0)))
apply(allocate(1, 1))
"""


def on_an_old_processor(cache, *arguments):
    old = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "", "EQSEEK_CACHE_DIR": str(cache)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | old, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_no_kernel_calls_the_slow_emulation(tmp_path):
    """An object file names the functions that it calls, and huge angles go to the C library."""
    script = tmp_path / "wave_kernel.py"
    script.write_text(WAVE)
    on_an_old_processor(tmp_path, script)
    (stored,) = tmp_path.glob("nehalem-*/*")
    assert b"sin\0" in stored.read_bytes()
    assert b"fma\0" not in stored.read_bytes()


def test_functions_are_as_accurate(tmp_path):
    tests = Path(__file__).parents[1] / "kernels" / "test_evaluate.py"
    on_an_old_processor(tmp_path, "-m", "pytest", "-qk", "match_numpy or sine", str(tests))

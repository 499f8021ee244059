import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eqseek

PROGRAM = """
import numpy as np
from eqseek.jit.chance import make_state
from eqseek.jit.compiler import on_compile
from eqseek.probe import draw
with on_compile(lambda: print("compiling")):
    print(draw(make_state(0)) > 5)
"""
PROBE = """
from eqseek.jit.chance import uniform
from eqseek.jit.compiler import kernel
@kernel
def draw(state):
    return uniform(state)
"""
# Permissions do not bind root, so a read-only disk is imitated.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""
FULL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
COMPILED, LOADED = ["compiling", "False"], ["False"]


@pytest.fixture
def run(tmp_path):
    """Call one small kernel in a new process, from a copy of the compiler."""
    package = tmp_path / "eqseek"
    shutil.copytree(Path(eqseek.__file__).parent / "jit", package / "jit")
    (package / "__init__.py").touch()
    (package / "probe.py").write_text(PROBE)

    def run(prelude="", **variables):
        environment = os.environ | {"EQSEEK_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-Bc", prelude + PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_the_cache_is_reused_until_any_kernel_source_changes(run, tmp_path):
    assert run() == COMPILED
    assert run() == LOADED
    callee = tmp_path / "eqseek" / "jit" / "chance.py"
    callee.write_text(callee.read_text().replace("/ 2.0**53", "/ 2.0**53 + 10"))
    assert run() == ["compiling", "True"]


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    run()
    (stored,) = (tmp_path / "cache").glob("*/*")
    whole = stored.read_bytes()
    for damaged in (b"", whole[:999], whole[:999] + bytes(64 * [0xCC]) + whole[999 + 64 :]):
        stored.write_bytes(damaged)
        assert run() == COMPILED
    assert run() == LOADED


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_failed_write_loses_nothing(run, tmp_path):
    assert run(FULL_DISK) == COMPILED
    assert run(EQSEEK_CACHE_DIR=str(tmp_path / "eqseek" / "probe.py")) == COMPILED
    assert run() == COMPILED
    assert run() == LOADED


def test_a_read_only_cache_is_read(run):
    assert run(READ_ONLY) == COMPILED
    assert run() == COMPILED
    assert run(READ_ONLY) == LOADED


def test_each_kind_of_processor_has_its_own_folder(run, tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert run() == run(**generic) == COMPILED
    assert run() == run(**generic) == LOADED
    names = [folder.name for folder in (tmp_path / "cache").iterdir()]
    assert sorted(name.startswith("generic-") for name in names) == [False, True]

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eqseek
from eqseek.jit import cache, frontend, second_core
from eqseek.jit.compiler import kernel, subroutine
from eqseek.run.compiling import warming_up
from eqseek.run.progress import observing_compiles

PROGRAM = """
import sys
from eqseek.jit.chance import make_state
from eqseek.jit.compiler import on_compile
from eqseek.jit.second_core import on_cores
from eqseek.probe import draw
with on_compile(lambda: print("compiling")), on_cores(2):
    print(draw(make_state(0)) > 5, "eqseek.jit.frontend" in sys.modules)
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
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "os.mkdir" or (is_write and "cache" in str(arguments[0])):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""
FULL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
COMPILED, LOADED = ["compiling", "False", "True"], ["False", "False"]


@pytest.fixture
def run(tmp_path):
    """Call one small kernel in a new process, from a copy of the compiler."""
    package, source = tmp_path / "eqseek", Path(eqseek.__file__).parent
    shutil.copytree(source / "jit", package / "jit")
    shutil.copy(source / "children.py", package)
    (package / "__init__.py").touch()
    (package / "probe.py").write_text(PROBE)

    def run(prelude="", **variables):
        environment = os.environ | {"EQSEEK_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-Bc", prelude + PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_the_cache_is_reused_until_a_source_or_the_processor_changes(run, tmp_path):
    assert run() == COMPILED
    assert run(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == COMPILED
    names = [folder.name for folder in (tmp_path / "cache").iterdir()]
    assert sorted(name.startswith("generic-") for name in names) == [False, True]
    assert run(READ_ONLY) == LOADED
    callee = tmp_path / "eqseek" / "jit" / "chance.py"
    callee.write_text(callee.read_text().replace("/ 2.0**53", "/ 2.0**53 + 10"))
    assert run() == ["compiling", "True", "True"]


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_failed_write_loses_nothing(run):
    assert run(READ_ONLY) == run(FULL_DISK) == COMPILED


@pytest.fixture
def first_call(tmp_path, monkeypatch):
    """As if in a new process, with every subroutine a unit. It returns the progress that it saw."""
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "kernels")
    monkeypatch.setattr(frontend, "UNIT_INSTRUCTIONS", 0)

    def call(threads=1, observe=lambda _: None):
        @subroutine
        def total(values, scale):
            found = 0.0
            for value in values:
                found += scale * value
            return found

        @kernel
        def both(values):
            return total(values, 2.0) - total(scale=0.5, values=values)

        events = []
        with observing_compiles(events.append), observing_compiles(observe), warming_up(1, threads):
            assert both(np.arange(5.0)) == 15
        return [event.fraction for event in events]

    return call


@pytest.fixture
def children(monkeypatch):
    started = []

    class Watched(second_core.Child):
        def __init__(self, module):
            super().__init__(module)
            started.append(self)

    monkeypatch.setattr(second_core, "Child", Watched)
    return started


def test_progress_rises_to_one_and_only_while_compiling(first_call):
    fractions = first_call()
    assert fractions == sorted(fractions)
    assert fractions[0] == 0 < fractions[1] < fractions[-1] == 1
    assert first_call() == []


def test_a_damaged_cache_is_rebuilt(first_call, tmp_path):
    first_call()
    (stored,) = tmp_path.glob("*/*")
    whole = stored.read_bytes()
    for damaged in (b"", whole[:999], whole[:999] + bytes(64 * [0xCC]) + whole[999 + 64 :]):
        stored.write_bytes(damaged)
        assert first_call()
    assert not first_call()


def test_a_file_in_the_place_of_the_cache_is_only_slow(first_call, tmp_path):
    (tmp_path / "kernels").touch()
    assert first_call() and first_call()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_process_helps_only_if_a_second_core_is_allowed(first_call, children, threads):
    assert first_call(threads)
    assert not first_call(threads)
    assert [child.is_alive for child in children] == [False] * (threads - 1)


def test_both_processes_make_the_same_code(monkeypatch):
    units = []
    with monkeypatch.context() as patch:
        patch.setattr(second_core, "begin", lambda unit: units.append(unit) or bytes)
        frontend.build(lambda: 1.5, ())
    assistant = second_core._Assistant()
    assert assistant.submit(units[0]).result() == second_core.begin(units[0])()
    assistant.end()


@pytest.mark.parametrize("executable", ["", "/no/such/python", shutil.which("false")])
def test_the_work_is_done_here_if_no_process_helps(first_call, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert first_call(2)


@pytest.mark.skipif(os.name != "posix", reason="runs a shell script")
def test_a_process_that_never_answers_is_not_awaited(first_call, children, monkeypatch, tmp_path):
    """As in a program that embeds Python, and gives its own path as the interpreter's."""
    (silent := tmp_path / "silent").write_text("#!/bin/sh\nexec sleep 600\n")
    silent.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(silent))
    assert first_call(2)
    assert [child.is_alive for child in children] == [False]


def test_ctrl_c_leaves_no_process_and_no_damage(first_call, children):
    def interrupt(event):
        if event.fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        first_call(2, interrupt)
    assert not any(child.is_alive for child in children)
    assert first_call()

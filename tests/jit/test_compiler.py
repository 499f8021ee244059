import os
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_the_cache_is_reused_until_any_kernel_source_changes(tmp_path):
    package = tmp_path / "eqseek"
    shutil.copytree(Path(eqseek.__file__).parent / "jit", package / "jit")
    (package / "__init__.py").touch()
    (package / "probe.py").write_text(PROBE)

    def run():
        environment = os.environ | {"EQSEEK_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-Bc", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run() == ["compiling", "False"]
    assert run() == ["False"]
    callee = package / "jit" / "chance.py"
    callee.write_text(callee.read_text().replace("/ 2.0**53", "/ 2.0**53 + 10"))
    assert run() == ["compiling", "True"]

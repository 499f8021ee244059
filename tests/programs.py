"""Programs that some tests need. They skip without one, unless EQSEEK_REQUIRE_PROGRAMS is set."""

import os
import shutil
import subprocess

import pytest


def find(program):
    """Its path."""
    if not (path := shutil.which(str(program))):
        refuse = pytest.fail if os.environ.get("EQSEEK_REQUIRE_PROGRAMS") else pytest.skip
        refuse(f"{program} is not installed")
    return path


def run(program, *arguments, **options):
    """Its standard output."""
    find(program)
    command = [str(each) for each in (program, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout

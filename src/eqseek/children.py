"""Python processes that talk over their standard streams, and end when those close.

They are plain subprocesses. `multiprocessing` would import the user's script again, and neither it
nor loky lets a daemonic process have children, or ends a worker whose parent was killed.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any, BinaryIO

ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL")}


class Child:
    """Runs `module` as a script. If no process can be started, it raises OSError."""

    def __init__(self, module: str) -> None:
        if not sys.executable or hasattr(sys, "frozen"):
            raise OSError("this program's executable is not an interpreter")
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        self._popen: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a task that fails is done again here, and fails here
            env=os.environ | ONE_THREAD | {"PYTHONPATH": paths},
            start_new_session=True,  # Ctrl-C is for the parent to act on
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def exchange(self, message: object) -> bytes | None:
        """Its answer; or None, if it has ended."""
        try:
            pickle.dump(message, self._popen.stdin)
            self._popen.stdin.flush()
            return bytes(pickle.load(self._popen.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.end()
            return None

    def end(self) -> None:
        self._popen.kill()
        self._popen.wait()
        for stream in (self._popen.stdin, self._popen.stdout):
            with suppress(OSError):
                stream.close()

    def disown(self) -> None:
        """In a forked child, whose copies of the pipes would keep it alive."""
        for stream in (self._popen.stdin, self._popen.stdout):
            stream.raw.close()
        self._popen.returncode = 0


def answer_stream() -> BinaryIO:
    """In the child: its standard output, to which nothing else will be written."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return answers

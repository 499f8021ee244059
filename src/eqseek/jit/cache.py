"""Compiled kernels on disk. Whatever is wrong with them, the worst outcome is a compilation."""

from __future__ import annotations

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core.serialize import dumps

from eqseek.jit.linker import Binary
from eqseek.jit.target import processor

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache:
    """One file for each signature of a kernel: a checksum, and then the compiled code.

    Numba's own cache will not read a folder that it cannot write, raises on a damaged index, and
    runs damaged code. Here a file that is damaged or half written is simply not a hit.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Taken on import: an upgrade under a running process must not file old code as new.
        self._sources = _sources(Path(function.__code__.co_filename))

    def load(self, signature: Any) -> Binary | None:
        try:
            stored = self._path(signature).read_bytes()
        except OSError:
            return None
        code = stored[_CHECKSUM_BYTES:]
        is_whole = stored[:_CHECKSUM_BYTES] == hashlib.sha256(code).digest()
        return pickle.loads(code) if is_whole else None

    def save(self, signature: Any, binary: Binary) -> None:
        if not binary.is_portable:
            return
        path, code = self._path(signature), dumps(binary)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(code).digest() + code)

    def _path(self, signature: Any) -> Path:
        return _folder() / f"{self._name}-{_digest(self._sources + str(signature).encode())}.nbc"


@cache
def _folder() -> Path:
    """Named by the processor and the tools, so machines and versions can share a root."""
    root = os.environ.get("EQSEEK_CACHE_DIR") or platformdirs.user_cache_dir("eqseek")
    tools = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)
    build = _digest(repr((processor(), tools)).encode())
    return Path(root, re.sub(r"\W", "_", processor().name) + "-" + build)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@cache
def _sources(file: Path) -> bytes:
    """A digest of every file that its kernels may inline code or constants from."""
    found, waiting = set(Path(__file__).parent.glob("*.py")), [file]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _kernel_imports(path)
    return hashlib.sha256(b"".join(sorted(map(_read, found)))).digest()


def _kernel_imports(file: Path) -> list[Path]:
    """The files that it imports from, if it holds compiled code."""
    source, root = _read(file).decode(), Path(__file__).parents[2]
    names = re.findall(r"\nfrom (eqseek\S+)", source)
    is_compiled = re.search(r"\n@(kernel|subroutine)", source)
    return [root / f"{name.replace('.', '/')}.py" for name in names] if is_compiled else []


@cache
def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""

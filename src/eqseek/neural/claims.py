"""A network took work to make, so no command writes over one."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from eqseek.errors import InputError


def check_free(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (path := folder / name).exists():
            raise InputError(f"saving would overwrite {str(path)!r}; choose another folder")

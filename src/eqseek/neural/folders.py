"""A saved network is a folder of data files. None of them holds code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeVar

import msgspec
from safetensors import SafetensorError

from eqseek.errors import InputError
from eqseek.files import prepare, write_atomically

T = TypeVar("T")
Place = str | PathLike[str]

NO_MODEL = (
    "give a model's folder or hf://owner/name, or make one from a checkpoint with `eqseek convert`"
)


def check_free(folder: Path, names: Iterable[str]) -> None:
    """A network took work to make, so no command writes over one."""
    for name in names:
        if (path := folder / name).exists():
            raise InputError(f"saving would overwrite {str(path)!r}; choose another folder")


def write_files(folder: Place, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        write_atomically(prepare(folder, name) / name, data)


def read_file(path: Path, decode: Callable[[bytes], T], if_absent: str = NO_MODEL) -> T:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}; {if_absent}") from None
    with blaming(path):
        return decode(data)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn a failure to understand a file into an error that names it."""
    try:
        yield
    except (msgspec.DecodeError, SafetensorError, ValueError, RecursionError) as error:
        cause = str(error).splitlines()[0].partition(";")[0]
        raise InputError(
            f"{str(path)!r} is damaged or mismatched ({cause}); restore it or save it again"
        ) from None

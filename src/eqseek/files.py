"""Writes a file so that a crash or a full disk leaves the old one whole."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from pathlib import Path

from eqseek.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse now what `write_atomically` would fail on later."""
    try:
        real = _destination(path)
        tempfile.TemporaryFile(dir=real.parent).close()
    except OSError as error:
        raise InputError(_refusal(path, error.strerror)) from None


def prepare(folder: str | os.PathLike[str], name: str) -> Path:
    """Make the folder, and refuse it now if the file `name` could not be written there later."""
    path = Path(folder)
    if path.resolve().is_relative_to(Path(__file__).resolve().parent):
        raise InputError(f"{str(path)!r} is inside eqseek's own files; choose another folder")
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make {str(path)!r}: {error.strerror}; choose another folder"
        ) from None
    check_writable(path / name)
    return path


def write_atomically(path: Path, data: bytes) -> None:
    real = _destination(path)
    # Not tempfile's: its files are private to their owner, and a model is for sharing.
    draft = real.with_name(f".eqseek-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if real.exists():  # one that was made private stays so
                shutil.copymode(real, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _destination(path: Path) -> Path:
    """The file to replace. A rename would destroy a link or a device, and ignores permissions."""
    if path.exists() and not path.is_file():
        raise InputError(_refusal(path, "it is not a plain file"))
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(_refusal(path, "it is read-only"))
    return Path(os.path.realpath(path))


def _refusal(path: Path, cause: str | None) -> str:
    return f"cannot write {str(path)!r}: {cause}; choose another path"

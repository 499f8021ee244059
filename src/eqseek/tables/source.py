"""Where a table comes from: a file or standard input, which may be compressed."""

from __future__ import annotations

import importlib
import io
import os
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from eqseek.errors import InputError
from eqseek.tables import limits

STANDARD_INPUT = Path("-")
# A file's kind is told by its first bytes, since a pipe has no name and a name may be wrong.
PARQUET = b"PAR1\x15"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKERS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "lzma"}
_PACKERS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}


@dataclass(frozen=True)
class Source:
    path: Path
    sheet: str | None = None  # of a workbook: its name, or its number from 1

    @property
    def name(self) -> str:
        """For messages."""
        return "standard input" if self.path == STANDARD_INPUT else repr(str(self.path))

    def read(self) -> bytes:
        """The content, decompressed."""
        try:
            if self.path == STANDARD_INPUT:
                if sys.stdin is None:
                    raise InputError("standard input is closed; pipe a table in, or name a file")
                data = _gather(sys.stdin.buffer)
            else:
                with self.path.open("rb") as file:
                    limits.check_bytes(os.fstat(file.fileno()).st_size)
                    data = _gather(file)
        except IsADirectoryError:
            raise InputError(f"cannot read {self.name}, a folder; give one file") from None
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}; check the path") from None
        for start, packer in _PACKERS.items():
            if data.startswith(start):
                return self._unpack(data, packer)
        return data

    def _unpack(self, data: bytes, packer: str) -> bytes:
        library = importlib.import_module(packer)
        try:
            # Measured first, so that a small file which swells past the limits takes no memory.
            for _ in _pieces(library.open(io.BytesIO(data))):
                pass
            return _gather(library.open(io.BytesIO(data)))
        except (OSError, EOFError, zlib.error, getattr(library, "LZMAError", OSError)) as error:
            raise self.damaged(error) from None

    def damaged(self, error: BaseException) -> InputError:
        cause = " ".join(str(error).split())[:200]
        return InputError(f"{self.name} is damaged or cut short ({cause}); save or copy it again")


def _gather(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()  # joining a list of pieces would take twice the memory
    whole.writelines(_pieces(stream))
    return whole.getvalue()


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    """The stream's bytes, until it ends or passes a limit."""
    size = lines = unbroken = 0
    is_text = True
    while piece := stream.read(limits.LONGEST_LINE):
        is_text = is_text and not (size == 0 and piece.startswith((PARQUET, *WORKBOOKS, *_PACKERS)))
        size += len(piece)
        limits.check_bytes(size)
        if is_text:
            end = b"\n" if b"\n" in piece else b"\r"
            unbroken += piece.find(end) if end in piece else len(piece)
            if unbroken > limits.LONGEST_LINE:
                raise InputError(
                    f"line {lines + 1} is longer than {limits.LONGEST_LINE:,} bytes; give a text "
                    "table with one row to a line"
                )
            if end in piece:
                unbroken, lines = len(piece) - piece.rfind(end) - 1, lines + piece.count(end)
            limits.check_shape(rows=lines - 1)
        yield piece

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
from eqseek.tables import formats, limits

STANDARD_INPUT = Path("-")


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
                data = _gather(sys.stdin.buffer, self.name)
            else:
                with self.path.open("rb") as file:
                    limits.check_bytes(os.fstat(file.fileno()).st_size)
                    data = _gather(file, self.name)
        except IsADirectoryError:
            raise InputError(f"cannot read {self.name}, a folder; give one file") from None
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}; check the path") from None
        for start, packer in formats.PACKERS.items():
            if data.startswith(start):
                return self._unpack(data, packer)
        return data

    def _unpack(self, data: bytes, packer: str) -> bytes:
        library = importlib.import_module(packer)
        try:
            # Measured first, so that a small file which swells past the limits takes no memory.
            for _ in _pieces(library.open(io.BytesIO(data)), self.name):
                pass
            return _gather(library.open(io.BytesIO(data)), self.name)
        except (OSError, EOFError, zlib.error, getattr(library, "LZMAError", OSError)) as error:
            raise self.damaged(error) from None

    def rowless(self) -> InputError:
        return InputError(f"{self.name} has no rows; give one row for each measurement")

    def damaged(self, error: BaseException) -> InputError:
        cause = " ".join(str(error).split())[:200]
        return InputError(f"{self.name} is damaged or cut short ({cause}); save or copy it again")


def _gather(stream: IO[bytes], name: str) -> bytes:
    whole = io.BytesIO()  # joining a list of pieces would take twice the memory
    whole.writelines(_pieces(stream, name))
    return whole.getvalue()


def _pieces(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The stream's bytes, until it ends or passes a limit."""
    size = lines = unbroken = 0
    is_text = True
    while piece := stream.read(limits.LONGEST_LINE):
        if size == 0:
            if foreign := formats.describe_foreign(piece):
                raise InputError(f"{name} is not a table that can be read: it is {foreign}")
            is_text = formats.has_lines(piece)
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

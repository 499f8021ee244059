"""JSON that people and scripts read, and the label by which eqseek knows its own files."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from eqseek.errors import InputError

T = TypeVar("T")
S = TypeVar("S")

_BOM = b"\xef\xbb\xbf"
_ENCODER = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item())  # NumPy's


def as_json(value: object) -> bytes:
    """For a file. A number that is not finite becomes null."""
    return msgspec.json.format(_ENCODER.encode(value)) + b"\n"


def plain(value: object) -> Any:
    """As it would be read back."""
    return msgspec.json.decode(_ENCODER.encode(value))


def as_ascii(value: object) -> str:
    """For standard output, where a name must not drive the terminal."""
    return json.dumps(plain(value), indent=2)


class Label(msgspec.Struct):
    kind: str
    format: int


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}; check the path") from None


def _kind_of(path: Path) -> str | None:
    """The kind that a file says it is, such as "eqseek-model"; None if it does not say."""
    try:
        if not path.is_file():  # a pipe can be read only once
            return None
        return msgspec.json.decode(path.read_bytes().removeprefix(_BOM), type=Label).kind
    except (OSError, msgspec.DecodeError, ValueError, RecursionError):
        return None


@dataclass(frozen=True)
class Kind:
    """One kind of versioned file, and the advice for a file that is not one, or is damaged."""

    noun: str
    format: int  # the latest. Every earlier one is read too
    if_foreign: str
    if_damaged: str

    @property
    def label(self) -> tuple[str, int]:
        return f"eqseek-{self.noun}", self.format

    def is_in(self, path: Path) -> bool:
        """Whether the file says that it is of this kind."""
        return _kind_of(path) == self.label[0]

    def decode(self, content: bytes, name: str, schema: type[S], restore: Callable[[S], T]) -> T:
        """`restore` may raise ValueError, for a file whose parts disagree."""
        kind, content = self.label[0], content.removeprefix(_BOM)
        if kind.encode() not in content:
            raise InputError(f"{name} is not an eqseek {self.noun}; {self.if_foreign}")
        try:
            label = msgspec.json.decode(content, type=Label)
            if label.kind == kind and 1 <= label.format <= self.format:
                return restore(msgspec.json.decode(content, type=schema))
            if label.kind != kind or label.format < 1:
                raise ValueError("its kind or format is unknown")
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(f"{name} is damaged ({error}); {self.if_damaged}") from None
        raise InputError(
            f"{name} has {self.noun} format {label.format}, which is newer; upgrade eqseek"
        )

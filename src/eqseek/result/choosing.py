"""Chooses from a front, of formulas or of systems, as `size` and `rival` ask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeVar

from eqseek.errors import InputError


class _HasSize(Protocol):
    @property
    def size(self) -> int: ...


T = TypeVar("T", bound=_HasSize)


def of_size(front: Sequence[T], size: int, noun: str) -> T:
    for each in front:
        if each.size == size:
            return each
    sizes = ", ".join(dict.fromkeys(str(each.size) for each in front))
    raise InputError(f"the front has no {noun} of size {size!r}; choose from: {sizes}")


def numbered(rivals: Sequence[T], rival: int, size: int | None) -> T:
    """From one. A size cannot be asked for as well."""
    if size is not None or rival not in range(1, len(rivals) + 1):
        raise InputError(f"there are {len(rivals)} rivals; give one's number, or a size")
    return rivals[rival - 1]

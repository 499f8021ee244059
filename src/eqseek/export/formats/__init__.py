"""The languages that a formula can be exported to. A format is one file here, with a `write`."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TypeVar

from eqseek.errors import InputError
from eqseek.export.listing import DOUBLE, SINGLE, Listing
from eqseek.files import write_atomically
from eqseek.result.time_axes import time_section

L = TypeVar("L", bound=Listing)

FORMATS = tuple(module.name for module in iter_modules(__path__))


def spelling(to: object) -> str:
    return str(to).lower().replace("pytorch", "torch")


def _module(to: str) -> ModuleType:
    if spelling(to) not in FORMATS:
        raise InputError(f"unknown format {to!r}; choose from: {' '.join(FORMATS)}")
    return import_module(f"{__name__}.{spelling(to)}")


def in_precision(listing: L, to: str, precision: str) -> L:
    if not isinstance(precision, str) or precision not in (DOUBLE, SINGLE):
        raise InputError(f"unknown precision {precision!r}; choose from: {DOUBLE} {SINGLE}")
    if precision == SINGLE and not getattr(_module(to), "HAS_FLOAT32", False):
        raise InputError(f"{to} has no float32; leave the precision out, or export code")
    return replace(listing, precision=precision)


def export(
    listing: Listing, to: str, path: Path | None = None, precision: str | None = None
) -> str:
    """The text. Given a path it is also saved, unless the format has a `document` to save."""
    module = _module(to)
    listing = listing if precision is None else in_precision(listing, to, precision)
    text: str = module.write(listing)
    if path is not None:
        is_document = path.suffix.lower() == getattr(module, "DOCUMENT_SUFFIX", None)
        write_atomically(path, module.document(listing) if is_document else text.encode())
    return text


def legend(listing: Listing, to: str) -> list[str]:
    """For the formats that are one expression, with no room for a comment."""
    if spelling(to) == "excel":
        return [_module(to).legend(listing)]
    return list(time_section(listing.result)[1]) if spelling(to) == "sympy" else []

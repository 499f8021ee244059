"""The languages that a formula can be exported to. A format is one file here, with a `write`."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from eqseek.errors import InputError
from eqseek.export.listing import DOUBLE, SINGLE, Listing
from eqseek.files import write_atomically

FORMATS = tuple(module.name for module in iter_modules(__path__))


def export(listing: Listing, to: str, path: Path | None = None, precision: str = DOUBLE) -> str:
    """The text. Given a path it is also saved, unless the format has a `document` to save."""
    name = str(to).lower().replace("pytorch", "torch")
    if name not in FORMATS:
        raise InputError(f"unknown format {to!r}; choose from: {' '.join(FORMATS)}")
    if not isinstance(precision, str) or precision not in (DOUBLE, SINGLE):
        raise InputError(f"unknown precision {precision!r}; choose from: {DOUBLE} {SINGLE}")
    module = import_module(f"{__name__}.{name}")
    if precision == SINGLE:
        if not getattr(module, "HAS_FLOAT32", False):
            raise InputError(f"{name} has no float32; leave the precision out, or export code")
        listing = replace(listing, precision=precision)
    text: str = module.write(listing)
    if path is not None:
        is_document = path.suffix.lower() == getattr(module, "DOCUMENT_SUFFIX", None)
        write_atomically(path, module.document(listing) if is_document else text.encode())
    return text

"""The languages that a formula can be exported to. A format is one file here, with a `write`."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from eqseek.errors import InputError
from eqseek.export.listing import Listing
from eqseek.files import write_atomically

FORMATS = tuple(module.name for module in iter_modules(__path__))


def export(listing: Listing, to: str, path: Path | None = None) -> str:
    """The text. Given a path it is also saved, unless the format has a `document` to save."""
    if not isinstance(to, str) or to.lower() not in FORMATS:
        raise InputError(f"unknown format {to!r}; choose from: {' '.join(FORMATS)}")
    module = import_module(f"{__name__}.{to.lower()}")
    text: str = module.write(listing)
    if path is not None:
        is_document = path.suffix.lower() == getattr(module, "DOCUMENT_SUFFIX", None)
        write_atomically(path, module.document(listing) if is_document else text.encode())
    return text

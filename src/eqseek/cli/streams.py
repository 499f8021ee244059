"""Messages on standard error, and text that is safe to show on a terminal."""

from __future__ import annotations

import logging
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a name cannot drive the terminal."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf") else char for char in text
    )


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def write_table(pages: Iterable[str]) -> None:
    """A pipe gets the cells as they are."""
    for page in pages:
        sys.stdout.write(printable_lines(page) if sys.stdout.isatty() else page)
    sys.stdout.flush()  # here, where a closed pipe ends the command quietly


def tell(message: str) -> None:
    """One line on standard error."""
    print(printable(message), file=sys.stderr)


def note(message: str) -> None:
    tell(f"note: {message}")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def logs_as_notes(verbose: bool = False) -> Iterator[None]:
    """Show the library's warnings. Unlike a stream handler, this prints above a live display."""
    from eqseek.run.notes import each_note_once

    logger, handler = logging.getLogger("eqseek"), _Notes()
    level = logger.level
    logger.setLevel(logging.INFO if verbose else logging.WARNING)
    logger.addHandler(handler)
    try:
        with each_note_once():
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def compiling_as_note() -> AbstractContextManager[None]:
    from eqseek.jit.compiler import on_compile

    return on_compile(lambda: note("Compiling for this machine, once."))

"""`eqseek ui`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli.options import option
from eqseek.cli.streams import tell
from eqseek.errors import InputError, check_whole
from eqseek.extras import require

HIGHEST_PORT = 65535

_TABLE = typer.Argument(metavar="[TABLE]", help="A table or a saved model to begin with.")
_PORT = option("N", "The port to listen on, at 127.0.0.1. Default: any that is free.")
_BROWSER = typer.Option("--browser/--no-browser", help="Open the page in your browser.")


def ui(
    table: Annotated[Path | None, _TABLE] = None,
    port: Annotated[int, _PORT] = 0,
    browser: Annotated[bool, _BROWSER] = True,
) -> None:
    """Go from a spreadsheet to a formula in your browser. It needs the ui extra."""
    check_whole("the port", port, 0, HIGHEST_PORT)
    if table and not table.is_file():
        raise InputError(f"there is no file {str(table)!r}; check the path, or leave it out")
    require("ui")
    from eqseek.cli.progress import interruptible
    from eqseek.ui.web.server import serve

    def announce(address: str) -> None:
        print(address, flush=True)
        tell("eqseek is at that address. Open it if no browser does so. Ctrl-C here ends it.")

    with interruptible():
        serve(table, port, announce, browser)

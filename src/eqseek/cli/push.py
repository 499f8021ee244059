"""`eqseek push`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli.streams import note, printable

_FOLDER = typer.Argument(metavar="FOLDER", help="A saved set-LSTM or GPT-2.")
_REPOSITORY = typer.Argument(metavar="REPOSITORY", help="Its name on the Hub: owner/name.")
_PUBLIC = typer.Option("--public", help="Let anyone see it. Default: private.")
_OVERWRITE = typer.Option("--overwrite", help="Upload even to a repository that holds other work.")


def push(
    folder: Annotated[Path, _FOLDER],
    repository: Annotated[str, _REPOSITORY],
    public: Annotated[bool, _PUBLIC] = False,
    overwrite: Annotated[bool, _OVERWRITE] = False,
) -> None:
    """Upload a saved network to the Hugging Face Hub."""
    from eqseek.neural import publishing

    address, is_merged = publishing.push(folder, repository, public=public, overwrite=overwrite)
    if is_merged:
        note("the adapter's base is a local folder, so the two were merged and sent as one network")
    print(printable(f"Uploaded to {address} ({'public' if public else 'private'})."))

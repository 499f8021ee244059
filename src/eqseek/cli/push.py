"""`eqseek push`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.cli.streams import printable

_FOLDER = typer.Argument(metavar="FOLDER", help="A saved network.")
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
    from eqseek.neural.set_lstm.model import FILES, SymbolicRegressionModel  # isort: skip
    from eqseek.neural.hub import upload

    SymbolicRegressionModel.from_pretrained(folder)  # so that a damaged one is never sent
    address = upload(folder, FILES, repository, public=public, overwrite=overwrite)
    print(printable(f"Uploaded to {address} ({'public' if public else 'private'})."))

"""`eqseek convert`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

_CHECKPOINT = typer.Argument(metavar="CHECKPOINT", help="A .pt or .bin file from training.")
_FOLDER = typer.Argument(metavar="FOLDER", help="Where to write the model.")


def convert(checkpoint: Annotated[Path, _CHECKPOINT], folder: Annotated[Path, _FOLDER]) -> None:
    """Turn a training checkpoint into a folder in the Hub's layout."""
    from eqseek.neural.set_lstm.checkpoint import load_checkpoint
    from eqseek.neural.set_lstm.model import claim

    load_checkpoint(checkpoint).model.save_pretrained(claim(folder))
    print(f"Saved the network in {str(folder)!r}.")

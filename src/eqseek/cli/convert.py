"""`eqseek convert`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from eqseek.errors import InputError

_SOURCE = typer.Argument(
    metavar="SOURCE",
    help="A .pt or .bin file from training; a network's folder, shipped name or hf://owner/name; "
    "or a pickle of a fitted estimator.",
)
_DESTINATION = typer.Argument(
    metavar="DESTINATION", help="The folder for a network, or the model file for an estimator."
)
_STANDALONE = typer.Option("--standalone", help="Add code that runs the network on PyTorch alone.")
# Before it wrote zip files, torch began with a pickle of this number.
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")
_START_BYTES = 32


def convert(
    source: Annotated[str, _SOURCE],
    destination: Annotated[Path, _DESTINATION],
    standalone: Annotated[bool, _STANDALONE] = False,
) -> None:
    """Write a network as a Hub folder, or a pickled estimator as a model file."""
    path = Path(source)
    if not (path.is_file() or path.suffix) or path.is_dir() or source.startswith("hf://"):
        _convert_network(source, destination, standalone)
    elif not _is_estimator(path):
        _convert_network(path, destination, standalone)
    elif standalone:
        raise InputError("--standalone is for a network; for a formula, use `eqseek export`")
    else:
        _convert_estimator(path, destination)


def _is_estimator(path: Path) -> bool:
    from eqseek.result.plain_unpickler import is_pickle

    try:
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}; check the path") from None
    return is_pickle(start) and _TORCH_MAGIC not in start and path.suffix != ".safetensors"


def _convert_estimator(source: Path, path: Path) -> None:
    from eqseek.files import write_atomically
    from eqseek.result.pickle_conversion import to_model_file

    if path.exists() and path.samefile(source):
        raise InputError(f"{str(path)!r} is the pickle itself; name a new file, such as model.json")
    document = to_model_file(source.read_bytes(), name := repr(str(source)))
    _check(document, name)
    write_atomically(path, document)
    print(f"Saved the model in {str(path)!r}.")


def _check(document: bytes, name: str) -> None:
    """Nothing is written that would not load."""
    from eqseek.result.model_file import SYSTEM, TARGETS, decode_result
    from eqseek.result.several import decode_several

    kind = document.partition(b",")[0]  # it is written first
    if SYSTEM.label[0].encode() in kind:
        from eqseek.dynamics.model_file import decode_system

        decode_system(document, name)
    else:
        (decode_several if TARGETS.label[0].encode() in kind else decode_result)(document, name)


def _convert_network(source: Path | str, folder: Path, standalone: bool) -> None:
    """From a checkpoint's path, or from anything that `from_pretrained` takes."""
    from eqseek.neural.set_lstm.checkpoint import load_checkpoint
    from eqseek.neural.set_lstm.model import SymbolicRegressionModel, claim

    if isinstance(source, Path):
        model = load_checkpoint(source).model
    else:
        model = SymbolicRegressionModel.from_pretrained(source)
    model.save_pretrained(claim(folder), standalone)
    print(f"Saved the network in {str(folder)!r}.")

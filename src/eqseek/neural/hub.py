"""Uploads to the Hugging Face Hub, and downloads from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from eqseek.errors import InputError
from eqseek.neural.folders import Place

SCHEME = "hf://"  # explicit, so that a mistyped path is never sent to a server
_CONFIG = "config.json"  # where, on the Hub, a repository says what kind of model it holds


class _Config(msgspec.Struct):
    model_type: str


def locate(place: Place, files: Sequence[str]) -> Path:
    """A local folder. Of hf://owner/name, it is the Hub's cache with `files` in it."""
    if not (isinstance(place, str) and place.startswith(SCHEME)):
        return Path(place)
    from huggingface_hub import snapshot_download

    with _explaining(f"download {place}"):
        return Path(snapshot_download(place.removeprefix(SCHEME), allow_patterns=list(files)))


def upload(
    folder: Path, files: Sequence[str], repository: str, *, public: bool, overwrite: bool
) -> str:
    """Send `files`, and nothing else that lies in the folder. Return the repository's address."""
    from huggingface_hub import CommitOperationAdd, HfApi, get_token

    for name in files:
        if not (folder / name).is_file():
            raise InputError(f"{str(folder / name)!r} is missing; save the model again")
    if not get_token():
        raise InputError("there is no token for the Hub; run `hf auth login` or set HF_TOKEN")
    hub = HfApi()
    with _explaining(f"upload to {repository}"):
        address = hub.create_repo(repository, private=not public, exist_ok=True)
        found = hub.model_info(address.repo_id)
        if found.private == public:  # creating leaves an existing repository's visibility as it is
            kind, fix = ("private", "leave out") if public else ("public", "pass")
            raise InputError(
                f"{repository} exists and is {kind}; {fix} --public or choose another name"
            )
        if not overwrite and _holds_other_work(hub, found, _model_type(folder / _CONFIG)):
            raise InputError(
                f"{repository} exists and holds something other than such a network; "
                "choose another name, or pass --overwrite to replace its files of the same names"
            )
        additions = [CommitOperationAdd(name, folder / name) for name in files]
        hub.create_commit(address.repo_id, additions, commit_message="Upload with eqseek")
    return str(address)


def _holds_other_work(hub: Any, found: Any, model_type: str | None) -> bool:
    """The Hub puts a .gitattributes in every new repository."""
    names = {file.rfilename for file in found.siblings or ()} - {".gitattributes"}
    if _CONFIG not in names:
        return bool(names)
    theirs = hub.hf_hub_download(found.id, _CONFIG, revision=found.sha)
    return _model_type(Path(theirs)) != model_type


def _model_type(config: Path) -> str | None:
    try:
        return msgspec.json.decode(config.read_bytes(), type=_Config).model_type
    except msgspec.DecodeError:
        return None


@contextmanager
def _explaining(action: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the library passes on those of whichever HTTP client it has
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot {action}: {cause}; check the name, the connection and `hf auth whoami`"
        ) from None

"""Uploads to the Hugging Face Hub, and downloads from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from eqseek.errors import InputError
from eqseek.neural.folders import Place

SCHEME = "hf://"  # explicit, so that a mistyped path is never sent to a server
CARD_FILE = "README.md"


class ModelKind(NamedTuple):
    """A repository holds this kind of model if its JSON `file` has `key`, with `value` if given."""

    file: str
    key: str
    value: str | None = None
    files: Sequence[str] = ()  # that only some have; an earlier model's are removed


def locate(place: Place, files: Sequence[str]) -> Path:
    """A local folder. Of hf://owner/name, it is the Hub's cache with `files` in it."""
    if not (isinstance(place, str) and place.startswith(SCHEME)):
        return Path(place)
    from huggingface_hub import snapshot_download

    with _explaining(f"download {place}"):
        return Path(snapshot_download(place.removeprefix(SCHEME), allow_patterns=list(files)))


def upload(
    folder: Path,
    files: Sequence[str],
    repository: str,
    kind: ModelKind,
    *,
    public: bool,
    overwrite: bool,
) -> str:
    """Send `files`, and nothing else that lies in the folder. Return the repository's address."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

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
            state, fix = ("private", "leave out") if public else ("public", "pass")
            raise InputError(
                f"{repository} exists and is {state}; {fix} --public or choose another name"
            )
        # The Hub puts a .gitattributes in every new repository.
        held = {file.rfilename for file in found.siblings or ()} - {".gitattributes"}
        is_earlier = kind.file in held and _holds(hub, found, kind)
        if held and not (is_earlier or overwrite):
            raise InputError(
                f"{repository} exists and holds something other than such a network; "
                "choose another name, or pass --overwrite to replace its files of the same names"
            )
        changes: list[Any] = [CommitOperationAdd(name, folder / name) for name in files]
        if is_earlier:
            changes += map(CommitOperationDelete, sorted(held & {*kind.files} - {*files}))
        hub.create_commit(address.repo_id, changes, commit_message="Upload with eqseek")
    return str(address)


def _holds(hub: Any, found: Any, kind: ModelKind) -> bool:
    data = Path(hub.hf_hub_download(found.id, kind.file, revision=found.sha)).read_bytes()
    try:
        label = msgspec.json.decode(data, type=dict[str, Any])
    except msgspec.DecodeError:
        return False
    return kind.key in label and kind.value in (None, label[kind.key])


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

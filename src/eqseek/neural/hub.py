"""Uploads to the Hugging Face Hub, and downloads from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from eqseek.errors import InputError
from eqseek.neural.folders import Place

SCHEME = "hf://"  # explicit, so that a mistyped path is never sent to a server


def locate(place: Place, files: Sequence[str]) -> Path:
    """A local folder. Of hf://owner/name, it is the Hub's cache with `files` in it."""
    if not (isinstance(place, str) and place.startswith(SCHEME)):
        return Path(place)
    from huggingface_hub import snapshot_download

    with _explaining(f"download {place}"):
        return Path(snapshot_download(place.removeprefix(SCHEME), allow_patterns=list(files)))


def upload(folder: Path, files: Sequence[str], repository: str, public: bool) -> str:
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
        # Creating leaves an existing repository's visibility as it is.
        is_private = hub.model_info(address.repo_id).private
        if is_private != public:
            additions = [CommitOperationAdd(name, folder / name) for name in files]
            hub.create_commit(address.repo_id, additions, commit_message="Upload with eqseek")
            return str(address)
    kind, remedy = ("private", "leave out --public") if public else ("public", "pass --public")
    raise InputError(f"{repository} exists and is {kind}; {remedy} or choose another name")


@contextmanager
def _explaining(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the library passes on those of whichever HTTP client it has
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot {action}: {cause}; check the name, the connection and `hf auth whoami`"
        ) from None

"""Puts a saved model of either kind on the Hugging Face Hub."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

from eqseek.extras import require

require("neural")

from eqseek.neural.folders import Place  # noqa: E402
from eqseek.neural.hub import SCHEME, ModelKind, upload  # noqa: E402

_LANGUAGE_MODEL = ModelKind("eqseek.json", "notation")


class Pushed(NamedTuple):
    address: str
    is_merged: bool = False  # an adapter went as a whole network, since its base is a local folder


def push(
    folder: Place, repository: str, *, public: bool = False, overwrite: bool = False
) -> Pushed:
    """Upload a set-LSTM or a GPT-2 to owner/name. It is loaded first, so no damaged one is sent.

    The repository is private unless `public`. One that holds other work needs `overwrite`.
    """
    path, repository = Path(folder), repository.removeprefix(SCHEME)
    if (path / _LANGUAGE_MODEL.file).exists():
        return _push_language_model(path, repository, public, overwrite)

    from eqseek.neural.set_lstm.model import FILES, MODEL_TYPE, SymbolicRegressionModel
    from eqseek.neural.set_lstm.standalone.files import CODE_FILES, has_code

    SymbolicRegressionModel.from_pretrained(path)
    kind = ModelKind("config.json", "model_type", MODEL_TYPE, CODE_FILES)
    files = FILES + CODE_FILES * has_code(path)
    return Pushed(upload(path, files, repository, kind, public=public, overwrite=overwrite))


def _push_language_model(folder: Path, repository: str, public: bool, overwrite: bool) -> Pushed:
    from eqseek.neural.gpt2.publishing import FILES, stage

    kind = _LANGUAGE_MODEL._replace(files=FILES)
    with tempfile.TemporaryDirectory() as name:
        is_merged = stage(folder, draft := Path(name), repository)
        files = sorted(path.name for path in draft.iterdir())
        address = upload(draft, files, repository, kind, public=public, overwrite=overwrite)
    return Pushed(address, is_merged)

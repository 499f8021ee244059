"""What a standalone network uses in place of the kernels, safetensors and msgspec."""

from __future__ import annotations

import json
from array import array
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from eqseek.errors import InputError
from eqseek.neural.folders import Place, check_free
from eqseek.neural.set_lstm.config import SymbolicRegressionConfig
from eqseek.neural.set_lstm.model import (
    CONFIG_FILE,
    MODEL_TYPE,
    WEIGHTS_FILE,
    SymbolicRegressionModel,
)
from eqseek.neural.set_lstm.recurrence import advance
from eqseek.neural.set_lstm.standalone.forms import FUNCTIONS
from eqseek.neural.set_lstm.tokenizer import TOKENIZER_FILE, SymbolicRegressionTokenizer

BY_NAME = {name: SimpleNamespace(arity=1) for name in FUNCTIONS}
PUBLISHED_FOLDER = "hf_symbolic_regression"  # where the published model keeps its weights
_HEADER_LENGTH_BYTES = 8
_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def to_tensor(values: Any, **options: Any) -> Tensor:
    if hasattr(values, "to_numpy"):  # a data frame, or one of its columns
        values = values.to_numpy().copy()
    return torch.as_tensor(getattr(values, "tensor", values), **options)


def to_array(tensor: Tensor) -> Any:
    return np.asarray(tensor)


class Uniforms:
    """All that is used of NumPy's generator."""

    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(int(seed))

    def random(self, shape: tuple[int, ...]) -> Any:
        return to_array(torch.rand(shape, generator=self._generator, dtype=torch.float64))


class Unroll:
    """The LSTM on sequences without their padding, with the gradient left to torch."""

    @staticmethod
    def apply(
        by_token: Tensor, by_state: Tensor, code: Tensor, tokens: Tensor, sizes: list[int]
    ) -> Tensor:
        hidden, cell, outputs = code, code, []
        for own in torch.split(tokens, sizes):
            hidden, cell, _ = advance(by_token[own], by_state, hidden[: len(own)], cell[: len(own)])
            outputs.append(hidden)
        return torch.cat(outputs)


def _folder(place: Place | None) -> Path:
    is_own = place is None or (place == PUBLISHED_FOLDER and not Path(place).exists())
    folder = Path(__file__).parent if is_own else Path(place or "")
    if not (folder / CONFIG_FILE).is_file():
        raise InputError(f"{str(folder)!r} has no {CONFIG_FILE}; give a saved network's folder")
    return folder


def _read_config(folder: Path) -> tuple[SymbolicRegressionConfig, list[str]]:
    given = json.loads((folder / CONFIG_FILE).read_bytes())
    if given.pop("model_type", None) != MODEL_TYPE:
        raise InputError(f"{str(folder)!r} holds another kind of model; give a saved network")
    history = given.pop("history", [])
    return SymbolicRegressionConfig(**given), history


def _read_safetensors(data: bytes) -> dict[str, Tensor]:
    start = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header, weights = json.loads(data[_HEADER_LENGTH_BYTES:start]), {}
    for name in header.keys() - {"__metadata__"}:
        (first, end), dtype = header[name]["data_offsets"], _DTYPES[header[name]["dtype"]]
        flat = torch.frombuffer(bytearray(data[start + first : start + end]), dtype=dtype)
        weights[name] = flat.reshape(header[name]["shape"])
    return weights


def _write_safetensors(weights: Mapping[str, Tensor]) -> bytes:
    header, data = {}, bytearray()
    for name, tensor in weights.items():
        first = len(data)
        data += array("f", tensor.flatten().tolist()).tobytes()
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [first, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % _HEADER_LENGTH_BYTES)
    return len(text).to_bytes(_HEADER_LENGTH_BYTES, "little") + text + data


class PortableTokenizer(SymbolicRegressionTokenizer):
    @classmethod
    def from_pretrained(cls, folder: Place | None = None) -> Any:
        return SymbolicRegressionModel.from_pretrained(folder).tokenizer

    def save_pretrained(self, folder: Place) -> None:
        """A copy of the file beside this code."""
        check_free(Path(folder), [TOKENIZER_FILE])
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, TOKENIZER_FILE).write_bytes((_folder(None) / TOKENIZER_FILE).read_bytes())


class PortableModel(SymbolicRegressionModel):
    @classmethod
    def from_pretrained(
        cls, folder: Place | None = None, tokenizer: SymbolicRegressionTokenizer | None = None
    ) -> Self:
        """Load the weights beside this code, or those of a folder."""
        config, history = _read_config(path := _folder(folder))
        if tokenizer is not None and tokenizer.tokens != config.tokens:
            raise InputError("the tokenizer has other tokens than the model; leave it out")
        try:
            weights = _read_safetensors((path / WEIGHTS_FILE).read_bytes())
            return cls.from_weights(config, weights, history)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(f"cannot use {path / WEIGHTS_FILE} ({error}); restore it") from None

    def save_pretrained(self, folder: Place) -> None:  # type: ignore[override]
        """Write the data files, which eqseek loads too. It replaces none."""
        check_free(Path(folder), [CONFIG_FILE, WEIGHTS_FILE])
        self.tokenizer.save_pretrained(folder)
        config = {"model_type": MODEL_TYPE, "history": self.history, **asdict(self.config)}
        Path(folder, CONFIG_FILE).write_text(json.dumps(config, indent=2))
        Path(folder, WEIGHTS_FILE).write_bytes(_write_safetensors(self.state_dict()))

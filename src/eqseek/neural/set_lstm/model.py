"""The whole network: how it is called, saved and loaded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Final, Literal, Self, cast

import msgspec
import numpy as np
import safetensors.torch
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from eqseek.data.dataset import Array
from eqseek.documents import as_json
from eqseek.errors import InputError, check_whole
from eqseek.files import prepare
from eqseek.language.features import describe
from eqseek.language.grammar import Grammar, make_grammar
from eqseek.language.skeletons import writer
from eqseek.neural.folders import Place, blaming, check_free, read_file, write_files
from eqseek.neural.hub import CARD_FILE, locate
from eqseek.neural.set_lstm.card import is_unedited, model_card
from eqseek.neural.set_lstm.config import LARGE, SymbolicRegressionConfig
from eqseek.neural.set_lstm.network import SetEncoder, TokenDecoder
from eqseek.neural.set_lstm.sampling import repeats_last, write
from eqseek.neural.set_lstm.standalone.files import code_files, has_code
from eqseek.neural.set_lstm.tokenizer import TOKENIZER_FILE, SymbolicRegressionTokenizer

SHIPPED = Path(__file__).with_name("pretrained")
NAMED: dict[Place, Path] = {"small": SHIPPED, "large": writer.SHIPPED}
MODEL_TYPE: Final = "eqseek-set-lstm"
CONFIG_FILE, WEIGHTS_FILE = "config.json", "model.safetensors"
FILES = (CONFIG_FILE, WEIGHTS_FILE, TOKENIZER_FILE, CARD_FILE)
BATCH = 2048  # sequences written at once: enough to hide Python, and few enough to stay in cache
SPARE_DRAWS = 5  # for each distinct sequence that is wanted


class _Label(msgspec.Struct):
    """What config.json holds beside the configuration."""

    model_type: Literal["eqseek-set-lstm"]
    history: list[str] = []


class SymbolicRegressionModel(nn.Module):
    """Its inputs are X (sets, points, columns), y (sets, points) and each set's count of points.

    A configuration whose features are `skeleton` makes a `SkeletonModel`.
    """

    def __new__(cls, config: SymbolicRegressionConfig | None = None) -> Self:
        kind = _skeleton_class() if config and config.writes_skeletons else cls
        return cast(Self, object.__new__(kind))

    def __init__(self, config: SymbolicRegressionConfig | None = None) -> None:
        super().__init__()
        self.config = config = config or SymbolicRegressionConfig()
        self.tokenizer = SymbolicRegressionTokenizer(config.tokens)
        self.history: list[str] = []  # the commands that made these weights
        self.encoder, self.decoder = self._halves()

    def _halves(self) -> tuple[nn.Module, TokenDecoder]:
        config, hidden = self.config, self.config.hidden_size
        encoder = SetEncoder(config.input_size, config.phi_widths, config.rho_widths, hidden)
        return encoder, TokenDecoder(len(config.tokens), config.embedding_size, hidden)

    def check_columns(self, count: int) -> None:
        if count > self.config.max_variables:
            is_few = count <= LARGE.max_variables
            other = "the network `large`" if is_few else "`eqseek fit --engine selftrain:large`"
            raise InputError(
                f"this model takes at most {self.config.max_variables} variables, and the data "
                f"have {count}; leave some out, use {other}, or train a wider model "
                f"with `eqseek train set-lstm --variables {count}`"
            )

    def grammar(self, operators: frozenset[str] | None = None) -> Grammar:
        config = self.config
        return make_grammar(config.tokens, config.max_variables, config.max_length, operators)

    def encode(self, X: ArrayLike, y: ArrayLike, n_samples: ArrayLike | None = None) -> Tensor:
        """One vector for each set. Neither the order of its points nor its padding matters."""
        inputs, values, counts = point_sets(X, y, n_samples)
        self.check_columns(inputs.shape[2])
        points = describe(self.config.features, inputs, values, counts, self.config.max_variables)
        code: Tensor = self.encoder(torch.from_numpy(points), torch.from_numpy(counts))
        return code

    def forward(self, X: ArrayLike, y: ArrayLike, n_samples: ArrayLike, tokens: Tensor) -> Tensor:
        """The logits of the token after each of `tokens`."""
        logits: Tensor = self.decoder(tokens, self.encode(X, y, n_samples))
        return logits

    @torch.no_grad()
    def generate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        n_samples: ArrayLike | None = None,
        *,
        temperature: float = 0.0,
        num_return_sequences: int = 1,
        distinct: bool = False,
        seed: int | None = None,
    ) -> Tensor:
        """Padded token sequences, each set's together. They are greedy at temperature zero.

        Trailing columns of zeros are padding, and no formula uses them. `distinct` samples
        without replacement: a set has repeats only if the network writes little else for it.
        """
        if temperature and not 0.01 <= temperature <= 100:
            raise InputError(f"the temperature is {temperature}; give 0, or from 0.01 to 100")
        check_whole("the seed", seed, 0, 2**63 - 1)
        check_whole("num_return_sequences", num_return_sequences, 1)
        sets = point_sets(X, y, n_samples)
        return self._write(sets, temperature, num_return_sequences, distinct, seed)

    def _write(
        self,
        sets: tuple[Array, ...],
        temperature: float,
        count: int,
        distinct: bool,
        seed: int | None,
    ) -> Tensor:
        inputs, code = sets[0], self.encode(*sets)
        used = inputs.any(axis=1) * np.arange(1, inputs.shape[2] + 1)
        columns = torch.from_numpy(used.max(axis=1).clip(1))
        generator = None if seed is None else torch.Generator().manual_seed(int(seed))
        draws, grammar = count * (SPARE_DRAWS if distinct else 1), self.grammar()
        batches = torch.split(torch.arange(len(code)).repeat_interleave(draws), BATCH)
        options = grammar, temperature, generator
        tokens = torch.cat([write(self.decoder, code[k], columns[k], *options) for k in batches])
        if not distinct:
            return tokens
        return torch.cat([repeats_last(own)[:count] for own in torch.split(tokens, draws)])

    @classmethod
    def from_weights(
        cls, config: SymbolicRegressionConfig, weights: Mapping[str, Tensor], history: Sequence[str]
    ) -> Self:
        """Raises ValueError unless the weights are finite and are just those of `config`."""
        with torch.device("meta"):  # no memory and no random numbers, whatever a file claims
            model = cls(config)
        needed = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
        given = {name: list(tensor.shape) for name, tensor in weights.items()}
        for name in needed | given:
            if given.get(name) != needed.get(name):
                found, wanted = given.get(name, "absent"), needed.get(name, "none")
                raise ValueError(f"{name} is {found} where the configuration has {wanted}")
            if not weights[name].float().isfinite().all():
                raise ValueError(f"{name} holds NaN or infinity")
        model.load_state_dict({k: v.float().clone() for k, v in weights.items()}, assign=True)
        model.history = list(history)
        return model

    @classmethod
    def from_pretrained(
        cls, folder: Place | None = None, tokenizer: SymbolicRegressionTokenizer | None = None
    ) -> Self:
        """Load a shipped network by name, a folder, or hf://owner/name from the Hub.

        The names are `small`, which is the default, and `large`.
        """
        path = NAMED.get("small" if folder is None else folder) or locate(folder or "", FILES)
        config, history = read_config(path / CONFIG_FILE)
        if tokenizer is not None and tokenizer.tokens != config.tokens:
            raise InputError("the tokenizer has other tokens than the model; leave it out")
        saved = SymbolicRegressionTokenizer.from_pretrained(path)
        with blaming(path / TOKENIZER_FILE):
            if saved.tokens != config.tokens:
                raise ValueError(f"its tokens are not those of {CONFIG_FILE}")
        return read_file(
            path / WEIGHTS_FILE,
            lambda data: cls.from_weights(config, safetensors.torch.load(data), history),
        )

    def save_pretrained(self, folder: Place, standalone: bool = False) -> None:
        """Write the Hub's layout. It replaces only such a network, with its card unedited.

        `standalone` adds code with which it runs and trains itself on PyTorch alone.
        """
        code = code_files(self.config.tokens) if standalone else {}
        path = claim(folder, replace=True)
        present = [name for name in code if (path / name).exists()]
        check_free(path, [name for name in present if read_file(path / name, bytes) != code[name]])
        write_files(path, self._files(standalone or has_code(path)) | code)

    def _files(self, standalone: bool = False) -> dict[str, bytes]:
        label = msgspec.to_builtins(_Label(MODEL_TYPE, self.history))
        shapes = {name: weight.shape for name, weight in self.named_parameters()}
        return {
            CONFIG_FILE: as_json(label | asdict(self.config)),
            WEIGHTS_FILE: safetensors.torch.save(self.state_dict(), {"format": "pt"}),
            TOKENIZER_FILE: self.tokenizer.to_json(),
            CARD_FILE: model_card(self.config, shapes, self.history, standalone),
        }


def _skeleton_class() -> type[SymbolicRegressionModel]:
    from eqseek.neural.set_lstm.skeleton_model import SkeletonModel  # which imports this module

    return SkeletonModel


def claim(folder: Place, replace: bool = False) -> Path:
    """Make a folder ready for a network. Commands never `replace` one, as it took work to make."""
    path = prepare(folder, WEIGHTS_FILE)
    taken = [name for name in FILES if (path / name).exists()]
    if taken and replace:
        with suppress(InputError):
            SymbolicRegressionModel.from_pretrained(path)
            is_edited = CARD_FILE in taken and not read_file(path / CARD_FILE, is_unedited)
            taken = [CARD_FILE] * is_edited
    check_free(path, taken)
    return path


def read_config(path: Path) -> tuple[SymbolicRegressionConfig, list[str]]:
    """The configuration and the history in a config.json."""
    label = read_file(path, lambda data: msgspec.json.decode(data, type=_Label))
    return SymbolicRegressionConfig.from_json_file(path), label.history


def point_sets(X: ArrayLike, y: ArrayLike, n_samples: ArrayLike | None) -> tuple[Array, ...]:
    """Checked arrays, with zeros for padding. A plain table counts as a batch of one."""
    inputs, values = (torch.as_tensor(a, dtype=torch.float64).detach().numpy() for a in (X, y))
    if values.ndim == 1:
        inputs, values = (inputs[None, :, None] if inputs.ndim == 1 else inputs[None]), values[None]
    if inputs.ndim != 3 or inputs.shape[:2] != values.shape or not inputs.size:
        raise InputError(
            f"X has shape {inputs.shape} and y has {values.shape}; "
            "give (sets, points, columns) and (sets, points)"
        )
    sets, points = values.shape
    counts = np.full(sets, points) if n_samples is None else np.atleast_1d(np.asarray(n_samples))
    if counts.shape != (sets,) or not all(n in range(1, points + 1) for n in counts.tolist()):
        raise InputError(f"n_samples is unusable; give each set's count of points, 1 to {points}")
    real = np.arange(points) < counts[:, None]
    inputs, values = np.where(real[..., None], inputs, 0), np.where(real, values, 0)
    if not (np.isfinite(inputs).all() and np.isfinite(values).all()):
        raise InputError("a point is NaN or infinite; remove it")
    return inputs, values, counts.astype(np.int64)

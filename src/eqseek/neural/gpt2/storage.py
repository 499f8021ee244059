"""Loads and saves models. Folders are in the formats of transformers and peft, and hold no code."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel
from transformers.utils import logging

from eqseek.documents import as_json
from eqseek.errors import InputError
from eqseek.neural.checkpoints import restore
from eqseek.neural.folders import Place, blaming, read_file, write_files
from eqseek.neural.gpt2.model import (
    USUAL_RANK,
    ExpressionModel,
    Label,
    add_adapter,
    best_device,
    lora_config,
)
from eqseek.neural.hub import SCHEME, locate
from eqseek.neural.seeding import seeded

LEAVES, COMPACT, FULL = MODELS = "leaves", "compact", "gpt2"  # that ship with eqseek
SHIPPED = Path(__file__).with_name("pretrained")
SIZES = ("gpt2", "gpt2-medium", "gpt2-large", "gpt2-xl")
PUBLISHER = "openai-community"
LABEL_FILE, CONFIG_FILE, ADAPTER_FILE = "eqseek.json", "config.json", "adapter_model.safetensors"
_FILES = (
    LABEL_FILE, CONFIG_FILE, ADAPTER_FILE, "model*.safetensors", "model.safetensors.index.json",
    "tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt",
)  # fmt: skip
_PEFT_PREFIX = "base_model.model."
_NO_MODEL = f"give {LEAVES}, {COMPACT}, {FULL}, or a folder that `eqseek train gpt2` wrote"


def full_name(base: Place) -> str:
    """The name of a base model that holds from any working folder."""
    if isinstance(base, str) and (base in SIZES or base.startswith(f"{PUBLISHER}/")):
        return f"{SCHEME}{PUBLISHER}/{base.removeprefix(f'{PUBLISHER}/')}"
    return base if isinstance(base, str) and base.startswith(SCHEME) else str(Path(base).resolve())


def load_base(base: Place) -> ExpressionModel:
    """A whole GPT-2: one of the published sizes, a folder, or hf://owner/name."""
    name = full_name(base)
    try:
        folder = locate(name, _FILES)
    except InputError as error:
        raise InputError(f"{error}, or use the {COMPACT} model, which needs no download") from None
    advice = f"give a folder with a whole GPT-2, or one of: {COMPACT} {' '.join(SIZES)}"
    settings = read_file(folder / CONFIG_FILE, _decode_config, advice)
    with blaming(folder), _quietly():
        _refuse_pickles(folder)
        config = GPT2Config.from_dict(settings)
        if config.activation_function == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one kernel
        network, report = GPT2LMHeadModel.from_pretrained(
            folder, config=config, use_safetensors=True, dtype=torch.float32,
            attn_implementation="sdpa", local_files_only=True, output_loading_info=True,
        )  # fmt: skip
        tokenizer = AutoTokenizer.from_pretrained(
            folder, config=config, local_files_only=True, trust_remote_code=False
        )
        model = ExpressionModel(network, tokenizer)
        if report["missing_keys"]:
            raise ValueError(f"it lacks the weight {min(report['missing_keys'])}")
        if not all(weight.isfinite().all() for weight in network.parameters()):
            raise ValueError("it holds numbers that are not finite")
        if len(tokenizer) > config.vocab_size or not model.spell(" x_1"):
            raise ValueError("its tokenizer is absent or belongs to another network")
    return model


def _refuse_pickles(folder: Path) -> None:
    """Transformers would follow either of these files to one that it has to unpickle."""
    if (folder / "adapter_config.json").exists():
        raise ValueError("it holds an adapter as well as a whole network")
    if (index := folder / "model.safetensors.index.json").exists():
        shards = msgspec.json.decode(index.read_bytes())["weight_map"].values()
        if not all(shard.endswith(".safetensors") for shard in shards):
            raise ValueError("it has a shard that is not in safetensors")


def load_model(place: Place = COMPACT) -> ExpressionModel:
    """A fine-tuned model: "leaves", "compact", "gpt2" (an adapter), a folder or hf://owner/name."""
    folder = SHIPPED / str(place) if place in MODELS else locate(place, _FILES)
    label = read_file(folder / LABEL_FILE, _decode_label, _NO_MODEL)
    model = load_base(label.base or folder)
    model.label = label
    if label.base:
        weights = read_file(folder / ADAPTER_FILE, safetensors.torch.load, _NO_MODEL)
        with blaming(folder / ADAPTER_FILE), torch.random.fork_rng([]):
            # Built from our label: peft's own file can name modules to import.
            add_adapter(model.network, label.rank)
            own = {_peft_name(name): weight for name, weight in model.trainable.items()}
            restore(own, weights)
    return model


def ready_for_ppo(model: ExpressionModel) -> ExpressionModel:
    """A large model goes to a GPU if there is one, and learns through an adapter alone."""
    if model.is_large:
        if not model.label.rank:
            with seeded(0):
                add_adapter(model.network, USUAL_RANK)
        model.network.to(best_device())
    return model


def save_model(model: ExpressionModel, folder: Place) -> None:
    label = model.label
    with tempfile.TemporaryDirectory() as draft, _no_bars():
        if label.base:
            config = lora_config(label.rank)
            config.base_model_name_or_path = label.base.removeprefix(SCHEME)
            config.save_pretrained(draft)
            weights = {_peft_name(name): w.detach().cpu() for name, w in model.trainable.items()}
            safetensors.torch.save_file(weights, Path(draft, ADAPTER_FILE), {"format": "pt"})
        else:
            model.network.save_pretrained(draft)
            model.tokenizer.save_pretrained(draft)
        files = {path.name: path.read_bytes() for path in Path(draft).iterdir()}
    write_files(folder, {**files, LABEL_FILE: as_json(label)})


def _peft_name(name: str) -> str:
    return _PEFT_PREFIX + name.replace(".default.", ".")


def _decode_label(data: bytes) -> Label:
    if "notation" not in msgspec.json.decode(data, type=dict[str, Any]):
        raise ValueError("it names no notation")
    return msgspec.json.decode(data, type=Label)


def _decode_config(data: bytes) -> dict[str, Any]:
    settings = msgspec.json.decode(data, type=dict[str, Any])
    if settings.get("model_type") != "gpt2":
        raise ValueError("it is not of a GPT-2")
    # Other keys, such as a quantisation or an attention kernel, make transformers fetch code.
    known = GPT2Config().to_dict()
    return {key: value for key, value in settings.items() if key in known and key[0] != "_"}


@contextmanager
def _no_bars() -> Iterator[None]:
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def _quietly() -> Iterator[None]:
    """With no bars, and one kind of error for whatever the libraries find wrong with a folder."""
    try:
        with _no_bars():
            yield
    except Exception as error:
        raise ValueError(str(error).strip() or type(error).__name__) from None

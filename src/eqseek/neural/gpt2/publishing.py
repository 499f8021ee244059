"""What goes to the Hub of a fine-tuned model: files that load anywhere, and a card."""

from __future__ import annotations

import json
from pathlib import Path
from string import Template
from typing import Any

import msgspec
import torch

from eqseek.language.leaves import LeafPrompt
from eqseek.language.prompts import Prompt
from eqseek.neural.folders import read_file, write_files
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.storage import load_base, load_model, save_model
from eqseek.neural.hub import CARD_FILE, SCHEME

# Every file that such a model may have. Those of an earlier one would be read in place of ours.
FILES = (
    "config.json", "generation_config.json", "model.safetensors", "tokenizer.json",
    "tokenizer_config.json", "adapter_config.json", "adapter_model.safetensors",
)  # fmt: skip


def stage(folder: Path, draft: Path, repository: str) -> bool:
    """Write the model of `folder` afresh in `draft`. Return whether its adapter was merged.

    So nothing else of the folder is sent, such as the run's checkpoint, and no local path.
    """
    model = load_model(folder)
    label, training = model.label, dict(model.label.training)
    is_merged = bool(label.base and not label.base.startswith(SCHEME))
    if is_merged:  # nobody else has the folder that holds its base
        model, label = _merged(model), msgspec.structs.replace(label, base=None, rank=0)
    if isinstance(plan := training.get("plan"), dict):
        base = str(plan.get("base"))
        training["plan"] = plan | {"base": base if base.startswith(SCHEME) else Path(base).name}
    model.label = msgspec.structs.replace(label, training=training)
    save_model(model, draft)
    own = folder / CARD_FILE
    card = read_file(own, bytes) if own.exists() else model_card(model, repository).encode()
    write_files(draft, {CARD_FILE: card})
    return is_merged


@torch.no_grad()
def _merged(model: ExpressionModel) -> ExpressionModel:
    whole = load_base(str(model.label.base))
    for name, layer in model.network.named_modules():
        if hasattr(layer, "get_delta_weight"):
            whole.network.get_submodule(name).weight += layer.get_delta_weight("default")
    return whole


def model_card(model: ExpressionModel, repository: str) -> str:
    label, config = model.label, model.network.config
    settings = _record(label.training)
    library = "peft" if label.base else "transformers"
    metadata = {"library_name": library, "tags": ["symbolic-regression", "eqseek", "gpt2"]}
    if (origin := str(label.base or settings.get("base"))).startswith(SCHEME):
        metadata["base_model"] = origin.removeprefix(SCHEME)
    kind = (
        f"a LoRA adapter of rank {label.rank} for `{origin.removeprefix(SCHEME)}`"
        if label.base
        else f"a whole network of {model.network.num_parameters():,} parameters, "
        f"with {config.n_layer} layers of width {config.n_embd}"
    )
    offered = [name for name in ("+", "*", "sin") if name in label.operators] or label.operators
    is_leaves = label.notation == "leaves"
    prompt = LeafPrompt.of(2) if is_leaves else Prompt.of([1, 2], offered)
    return Template(Path(__file__).with_name("card.md").read_text("utf-8")).substitute(
        metadata="\n".join(f"{key}: {json.dumps(value)}" for key, value in metadata.items()),
        notation=label.notation,
        kind=kind,
        repository=repository,
        library=library,
        module=type(prompt).__module__,
        kind_of_prompt=type(prompt).__name__,
        arguments="2" if is_leaves else f"[1, 2], {json.dumps(offered)}",
        prompt=prompt.text,
        operators=" ".join(label.operators),
        training="\n".join(f"| {name} | {value} |" for name, value in settings.items()),
    )


def _record(training: dict[str, Any]) -> dict[str, Any]:
    """The run's settings, and its last validation."""
    record: dict[str, Any] = {}
    match training:
        case {"plan": dict(plan), "validations": [*_, {"samples": samples, "loss": loss}]}:
            record = plan | {"samples": samples, "validation loss, in nats a token": loss}
    return {name.replace("_", " "): value for name, value in record.items() if value is not None}

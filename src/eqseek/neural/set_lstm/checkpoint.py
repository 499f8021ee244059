"""Training checkpoints. They are read as tensors and plain values only, so none can run code."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import torch

from eqseek.errors import InputError
from eqseek.neural.checkpoints import unpack, write_torch_file
from eqseek.neural.folders import blaming, read_file
from eqseek.neural.set_lstm.config import SymbolicRegressionConfig
from eqseek.neural.set_lstm.model import CONFIG_FILE, SymbolicRegressionModel, read_config


class Checkpoint(NamedTuple):
    model: SymbolicRegressionModel
    training: dict[str, Any]  # what a run needs to go on; empty if the file has only weights


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    model, training = checkpoint
    parts = {"config": asdict(model.config), "history": model.history}
    write_torch_file(path, {**parts, "model": model.state_dict(), "training": training})


def load_checkpoint(path: Path) -> Checkpoint:
    """Bare weights take the config.json beside them or, without one, the default shape."""
    if path.suffix == ".safetensors":
        raise InputError(f"{str(path)!r} needs no converting; use the folder that holds it")
    content = read_file(path, unpack, "check the path")
    with blaming(path):
        if "model" not in content:
            content = {"model": content}
        weights = msgspec.convert(content["model"], dict[str, torch.Tensor])
        history = msgspec.convert(content.get("history", []), list[str])
        training = msgspec.convert(content.get("training", {}), dict[str, Any])
        config = msgspec.convert(content.get("config", {}), SymbolicRegressionConfig)
    if "config" not in content and path.with_name(CONFIG_FILE).exists():
        config, history = read_config(path.with_name(CONFIG_FILE))
    with blaming(path):
        return Checkpoint(SymbolicRegressionModel.from_weights(config, weights, history), training)

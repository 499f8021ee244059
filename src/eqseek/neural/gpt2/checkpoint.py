"""A run's checkpoint: one safetensors file with the weights, Adam's moments and the progress."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch

from eqseek.files import write_atomically
from eqseek.neural.checkpoints import another_run, restore_training, training_state
from eqseek.neural.folders import blaming, read_file
from eqseek.neural.gpt2.model import ExpressionModel

CHECKPOINT_FILE = "checkpoint.safetensors"
_PROGRESS = "progress"


class Validation(msgspec.Struct):
    samples: int  # trained on so far
    minutes: float  # spent on training steps; on a CPU, of processor time
    loss: float  # cross-entropy over the whole vocabulary, in nats a token
    valid: float  # about how often an unmasked sample would keep to the grammar and its prompt


class TrainingProgress(msgspec.Struct):
    plan: dict[str, Any]
    steps: int = 0
    seconds: float = 0.0
    rivals: list[int] = []
    validations: list[Validation] = []


def suspend(
    path: Path, progress: TrainingProgress, model: ExpressionModel, optimiser: torch.optim.Optimizer
) -> None:
    state = training_state(model.trainable, optimiser)
    tensors = {name: each.detach().cpu() for name, each in state.items()}
    tensors[_PROGRESS] = torch.tensor(list(msgspec.json.encode(progress)), dtype=torch.uint8)
    write_atomically(path, safetensors.torch.save(tensors))


def resume(
    path: Path, plan: dict[str, Any], model: ExpressionModel, optimiser: torch.optim.Optimizer
) -> TrainingProgress:
    saved = read_file(path, safetensors.torch.load)
    with blaming(path):
        written = saved.pop(_PROGRESS, torch.empty(0)).to(torch.uint8).numpy().tobytes()
        progress = msgspec.json.decode(written, type=TrainingProgress)
        if not all(0 <= token < len(model.outputs) for token in progress.rivals):
            raise ValueError("it names a token that the model lacks")
    for name in plan:
        if (earlier := progress.plan.get(name)) != plan[name]:
            earlier = "another" if name == "corpus" else earlier
            raise another_run(path, f"one whose {name} was {earlier}")
    with blaming(path):
        restore_training(model.trainable, optimiser, saved)
    return progress

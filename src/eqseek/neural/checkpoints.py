"""What resuming any network takes. What else its checkpoint holds is each trainer's own."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from eqseek.errors import InputError
from eqseek.files import write_atomically

Moments = dict[int, dict[str, Tensor]]  # Adam's, by the place of their weight in the network


def write_torch_file(path: Path, content: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_atomically(path, buffer.getvalue())


def unpack(data: bytes) -> dict[str, Any]:
    """A torch file, read as tensors and plain values only, so that none can run code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception:  # what torch raises depends on where the damage is
        raise ValueError("it is not a torch file of tensors and plain values") from None
    return msgspec.convert(content, dict[str, Any])


def another_run(path: Path, clue: str) -> InputError:
    return InputError(
        f"{str(path)!r} is from another run ({clue}); repeat its options, or choose another folder"
    )


def training_state(
    weights: Mapping[str, Tensor], optimiser: torch.optim.Optimizer
) -> dict[str, Tensor]:
    """The weights and their moments, each under a name."""
    return _named(weights, {name: optimiser.state[weight] for name, weight in weights.items()})


def restore_training(
    weights: Mapping[str, Tensor], optimiser: torch.optim.Optimizer, saved: Mapping[str, Tensor]
) -> None:
    """From a `training_state`."""
    for weight in weights.values():
        moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
        optimiser.state[weight] = {"step": weight.new_zeros(()), **moments}
    restore(training_state(weights, optimiser), saved)


def restore_state_dicts(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    saved: Mapping[str, Tensor],
    moments: Moments,
) -> None:
    """From torch's own layout, which numbers the moments."""
    weights = dict(network.named_parameters())
    by_name = {name: moments.get(place, {}) for place, name in enumerate(weights)}
    restore_training(weights, optimiser, _named(saved, by_name))


@torch.no_grad()
def restore(tensors: Mapping[str, Tensor], saved: Mapping[str, Tensor]) -> None:
    """Raises ValueError unless the saved tensors are finite and are just those wanted."""
    if {k: v.shape for k, v in tensors.items()} != {k: v.shape for k, v in saved.items()}:
        raise ValueError("its tensors do not match the network")
    if not all(tensor.isfinite().all() for tensor in saved.values()):
        raise ValueError("it holds numbers that are not finite")
    for name, tensor in tensors.items():
        tensor.copy_(saved[name])


def check_step(step: int, steps: int) -> None:
    if not 0 <= step <= steps:
        raise ValueError(f"it is at step {step} of {steps}")


def _named(
    weights: Mapping[str, Tensor], moments: Mapping[str, Mapping[str, Tensor]]
) -> dict[str, Tensor]:
    return dict(weights) | {
        f"{name}/{kind}": moment for name, own in moments.items() for kind, moment in own.items()
    }

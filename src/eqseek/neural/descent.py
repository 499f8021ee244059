"""A step of training."""

from __future__ import annotations

import torch
from torch import Tensor

MAX_GRADIENT_NORM = 1.0


def descend(
    optimiser: torch.optim.Optimizer, loss: Tensor, max_norm: float = MAX_GRADIENT_NORM
) -> None:
    """One step, with the gradient clipped."""
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    weights = optimiser.param_groups[0]["params"]
    torch.nn.utils.clip_grad_norm_(weights, max_norm)
    optimiser.step()


def set_rate(
    optimiser: torch.optim.Optimizer, peak: float, done: float, decay: float, warmth: float = 1
) -> None:
    """Level at `peak`, and then falling to zero over the last share `decay` of the run.

    `done` is the share that has passed, and `warmth` is below 1 while the rate still rises.
    """
    optimiser.param_groups[0]["lr"] = peak * min(warmth, 1, (1 - done) / decay)

"""Muon: a weight matrix steps along its momentum with all singular values made about equal.

Weak directions then learn as fast as strong ones. Other weights follow Adam.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, SQUARE_MOMENTUM = 0.93, 0.99
WEIGHT_DECAY = 0.06  # a step's size does not fall with the gradient, so the weights would grow
ADAM_SIZE = 0.25  # of a step of Adam's, over its rate: one rate then suits both kinds of weight
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 4  # more are slower, and even out more
BAND = 160  # rows taken together. The cost grows with it, and torch's own Muon takes them all


class Muon(torch.optim.Optimizer):
    """Its state has Adam's names and shapes, so one kind of checkpoint serves both."""

    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        super().__init__(weights, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            if not (state := self.state[weight]):
                state["step"] = weight.new_zeros(())
                state |= {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            state["step"] += 1
            mean = state["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM)
            if weight.ndim == 2:
                weight.mul_(1 - rate * WEIGHT_DECAY)
                weight.sub_(
                    orthogonalised(weight.grad.lerp(mean, MOMENTUM)), alpha=rate * ADAM_SIZE
                )
            else:
                square = state["exp_avg_sq"].lerp_(weight.grad.square(), 1 - SQUARE_MOMENTUM)
                size = (square / (1 - SQUARE_MOMENTUM ** state["step"])).sqrt_().add_(1e-8)
                weight.addcdiv_(mean, size, value=-rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Each band of rows with its singular values near each other, and its entries of size one."""
    bands = next(n for n in range(-(-len(matrix) // BAND), len(matrix) + 1) if len(matrix) % n == 0)
    blocks = matrix.reshape(bands, -1, matrix.shape[1])
    is_tall = blocks.shape[1] > blocks.shape[2]
    blocks = blocks.mT if is_tall else blocks
    blocks = blocks / (blocks.square().sum((1, 2), keepdim=True).sqrt() + 1e-12)
    first, third, fifth = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = blocks @ blocks.mT
        blocks = blocks.baddbmm(
            gram.baddbmm(gram, gram, beta=third, alpha=fifth), blocks, beta=first
        )
    step: Tensor = blocks * blocks.shape[2] ** 0.5
    return (step.mT if is_tall else step).reshape(matrix.shape)

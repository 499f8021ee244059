"""The two halves of the network: a DeepSets encoder and an LSTM decoder."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]


def _perceptron(widths: Sequence[int]) -> list[nn.Module]:
    pairs = ((nn.Linear(a, b), nn.ReLU(inplace=True)) for a, b in pairwise(widths))
    return [layer for pair in pairs for layer in pair]


class SetEncoder(nn.Module):
    """Points to one vector, whatever their order: phi on each, mean and max over all, then rho."""

    def __init__(self, features: int, phi: Sequence[int], rho: Sequence[int], out: int) -> None:
        super().__init__()
        self.phi = nn.Sequential(*_perceptron([features, *phi]))
        self.rho = nn.Sequential(*_perceptron([2 * phi[-1], *rho, out])[:-1])
        # Torch's default shrinks the signal at each layer, and the decoder learns to ignore it.
        for layer in [*self.phi[::2], *self.rho[:-1:2]]:
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        nn.init.uniform_(self.phi[0].bias, -1, 1)  # bends all over the inputs' range

    def forward(self, points: Tensor, counts: Tensor) -> Tensor:
        # Flat, since a ReLU in place on a reshaped result costs a copy in the backward pass.
        each = self.phi(points.flatten(0, 1)).unflatten(0, points.shape[:2])
        if counts.min() < points.shape[1]:
            # After a ReLU nothing is below zero, so zeros hide padding from the max too.
            each = each * (torch.arange(points.shape[1]) < counts[:, None])[..., None]
        pooled = torch.cat([each.sum(1) / counts[:, None], each.amax(1)], dim=1)
        code: Tensor = self.rho(pooled)
        return code


class TokenDecoder(nn.Module):
    """The encoder's vector is the first hidden state and the first cell."""

    def __init__(self, tokens: int, embedding: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, embedding)
        self.lstm = nn.LSTM(embedding, hidden, batch_first=True)
        self.projection = nn.Linear(hidden, tokens)

    def forward(self, tokens: Tensor, code: Tensor) -> Tensor:
        """The logits of the token after each of `tokens`."""
        outputs, _ = self.lstm(self.embedding(tokens), (code[None], code[None]))
        logits: Tensor = self.projection(outputs)
        return logits

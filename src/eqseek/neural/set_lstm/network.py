"""The two halves of the network: a DeepSets encoder and an LSTM decoder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

# (last tokens, hidden state, cell) -> (logits, hidden state, cell)
Step = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor, Tensor]]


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

    def stepper(self) -> Step:
        """`forward` for one token at a time, with each token's share of the gates made once."""
        inputs, recurrent, *biases = self.lstm.parameters()
        by_token = torch.addmm(biases[0] + biases[1], self.embedding.weight, inputs.T)
        by_state = recurrent.T.contiguous()

        def step(tokens: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            gates = by_token.index_select(0, tokens).addmm_(hidden, by_state)
            fresh = gates.chunk(4, 1)[2].contiguous().tanh()
            admit, keep, _, show = gates.sigmoid_().chunk(4, 1)
            cell = (keep * cell).addcmul_(admit, fresh)
            hidden = show * cell.tanh()
            return self.projection(hidden), hidden, cell

        return step

"""The two halves of the network: a DeepSets encoder and an LSTM decoder."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from eqseek.language.vocabulary import PAD
from eqseek.neural.set_lstm.recurrence import Unroll


class Followed(NamedTuple):
    """One entry for each token that was written."""

    logits: Tensor
    answers: Tensor
    lines: Tensor  # which sequence it is in
    steps: Tensor  # and how many came before it, SOS aside


def _perceptron(widths: Sequence[int]) -> list[nn.Module]:
    # With no leak this is ReLU, whose own backward pass is four times as slow on a CPU.
    pairs = ((nn.Linear(a, b), nn.LeakyReLU(0.0, inplace=True)) for a, b in pairwise(widths))
    return [layer for pair in pairs for layer in pair]


class SetEncoder(nn.Module):
    """Points to one vector, whatever their order: phi on each, mean and max over all, then rho.

    With `context`, rho takes so many further inputs, and whoever calls it supplies them.
    """

    def __init__(
        self, features: int, phi: Sequence[int], rho: Sequence[int], out: int, context: int = 0
    ) -> None:
        super().__init__()
        self.phi = nn.Sequential(*_perceptron([features, *phi]))
        self.rho = nn.Sequential(*_perceptron([2 * phi[-1] + context, *rho, out])[:-1])
        # Torch's default shrinks the signal at each layer, and the decoder learns to ignore it.
        *hidden, _ = (layer for layer in self.modules() if isinstance(layer, nn.Linear))
        for layer in hidden:
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        nn.init.uniform_(hidden[0].bias, -1, 1)  # bends all over the inputs' range

    def forward(self, points: Tensor, counts: Tensor) -> Tensor:
        # Flat, since a ReLU in place on a reshaped result costs a copy in the backward pass.
        each = self.phi(points.flatten(0, 1)).unflatten(0, points.shape[:2])
        if counts.min() < points.shape[1]:
            # After a ReLU nothing is below zero, so zeros hide padding from the max too.
            each = each * (torch.arange(points.shape[1]) < counts[:, None])[..., None]
        code: Tensor = self.rho(pool(each, counts))
        return code


def pool(each: Tensor, counts: Tensor) -> Tensor:
    """The mean and the max over each set, whose padding is zeros."""
    # The max as a pooling of images, which is vectorised where `amax` is not.
    highest = functional.adaptive_max_pool2d(each[:, None].permute(0, 3, 1, 2), 1).flatten(1)
    return torch.cat([each.sum(1) / counts[:, None], highest], dim=1)


def pack(tokens: Tensor) -> tuple[Tensor, Tensor, Tensor, list[int]]:
    """The sequences from the longest; each real token's line and step; and each step's count."""
    real = tokens[:, 1:] != PAD
    order = real.sum(1).argsort(descending=True, stable=True)
    steps, ranks = real[order].T.nonzero().unbind(1)
    return order, order[ranks], steps, steps.bincount().tolist()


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

    def gate_weights(self) -> tuple[Tensor, Tensor]:
        """Each token's share of the gates, and the state's, as `recurrence` takes them."""
        _, recurrent, *_ = self.lstm.parameters()
        by_state = (recurrent.T * self._doubling()).contiguous()
        return self.gate_shares(self.embedding.weight), by_state

    def gate_shares(self, embedded: Tensor) -> Tensor:
        inputs, _, *biases = self.lstm.parameters()
        return torch.addmm(biases[0] + biases[1], embedded, inputs.T) * self._doubling()

    def _doubling(self) -> Tensor:
        return torch.tensor([1.0, 1.0, 2.0, 1.0]).repeat_interleave(self.lstm.hidden_size)

    def follow(self, tokens: Tensor, code: Tensor) -> Followed:
        """`forward` on padded sequences that start with SOS, at the real tokens only."""
        order, lines, steps, sizes = pack(tokens)
        inputs = *self.gate_weights(), code[order], tokens[lines, steps], sizes
        hidden = Unroll.apply(*inputs)  # type: ignore[no-untyped-call]
        return Followed(self.projection(hidden), tokens[lines, steps + 1], lines, steps)

"""The pre-training loss: cross-entropy under teacher forcing, and a penalty on length."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from eqseek.language.vocabulary import EOS, PAD
from eqseek.neural.set_lstm.network import TokenDecoder

LENGTH_WEIGHT = 0.02
MAX_GRADIENT_NORM = 1.0
# A batch is decoded in this many parts, by length. More parts pad less, but each has an overhead.
BUCKETS = 3


class Loss(NamedTuple):
    cross_entropy: Tensor  # for each token
    length_penalty: Tensor
    accuracy: float | None  # of the likeliest next token, if asked for

    @property
    def total(self) -> Tensor:
        return self.cross_entropy + self.length_penalty


def expected_length(stops: Tensor, real: Tensor) -> Tensor:
    """Tokens written before EOS, given its chance at each step. Unlike a count, it has a slope."""
    going = (1 - stops).clamp(min=1e-6).log().cumsum(1).exp()
    return (going * real).sum(1)


def teacher_forced(
    decoder: TokenDecoder, code: Tensor, tokens: Tensor, max_length: int, graded: bool = False
) -> Loss:
    """The loss on answers that run from SOS to EOS and are then padded."""
    steps = (tokens != PAD).sum(1) - 1
    surprise, length, right = code.new_zeros(()).float(), code.new_zeros(()).float(), 0
    for part in steps.argsort(stable=True).chunk(BUCKETS):
        own = tokens[part, : int(steps[part[-1]]) + 1]
        answers, real = own[:, 1:], own[:, 1:] != PAD
        logs = decoder(own[:, :-1], code[part]).float().log_softmax(2)
        surprise = surprise + functional.nll_loss(
            logs.flatten(0, 1), answers.flatten(), ignore_index=PAD, reduction="sum"
        )
        length = length + expected_length(logs[..., EOS].exp(), real).sum()
        if graded:
            right += int(((logs.argmax(2) == answers) & real).sum())
    count = int(steps.sum())
    penalty = LENGTH_WEIGHT * length / len(tokens) / max_length
    return Loss(surprise / count, penalty, right / count if graded else None)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step, with the gradient clipped."""
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    weights = optimiser.param_groups[0]["params"]
    torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM, foreach=True)
    optimiser.step()

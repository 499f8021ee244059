"""The pre-training loss: cross-entropy under teacher forcing, and a penalty on length."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from eqseek.language.vocabulary import EOS
from eqseek.neural.set_lstm.network import TokenDecoder

LENGTH_WEIGHT = 0.02


class TokenLoss(NamedTuple):
    cross_entropy: Tensor  # for each token
    length_penalty: Tensor
    accuracy: float | None  # of the likeliest next token, if asked for

    @property
    def total(self) -> Tensor:
        return self.cross_entropy + self.length_penalty


def expected_length(stops: Tensor) -> Tensor:
    """Tokens written before EOS, given its chance at each step. Unlike a count, it has a slope."""
    return (1 - stops).clamp(min=1e-6).log().cumsum(1).exp().sum(1)


def teacher_forced(
    decoder: TokenDecoder, code: Tensor, tokens: Tensor, max_length: int, graded: bool = False
) -> TokenLoss:
    """The loss on answers that run from SOS to EOS and are then padded."""
    logits, answers, lines, steps = decoder.follow(tokens, code)
    logs = logits.log_softmax(1)
    stops = torch.ones(len(tokens), max_length).index_put((lines, steps), logs[:, EOS].exp())
    penalty = LENGTH_WEIGHT * expected_length(stops).mean() / max_length
    accuracy = float((logs.argmax(1) == answers).float().mean()) if graded else None
    return TokenLoss(functional.nll_loss(logs, answers), penalty, accuracy)

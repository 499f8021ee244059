"""Batches of prompts with their expressions, and the loss of supervised fine-tuning."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eqseek.language.corpus.records import Split
from eqseek.neural.gpt2.model import ExpressionModel

# Cross-entropy is the cost of leaving the grammar plus that of the choice within it. The second is
# mostly noise, since the corpus is random, so the first counts this many times more. The best
# model is the same under any weight; a short run gets much nearer to always being valid.
STRAY_WEIGHT = 6.0
# A large vocabulary is projected onto in full once in so many steps. Those steps pick the tokens
# that are likely enough to matter in between.
FULL_EVERY, RIVALS = 12, 1500


class Lesson(NamedTuple):
    prompt: list[int]
    answer: list[int]  # with the end of the text
    allowed: list[Collection[int]]  # for each token of the answer, all that could have stood there

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.answer)


class Losses(NamedTuple):
    """In nats, for each token of the answers."""

    cross_entropy: Tensor
    stray: Tensor  # minus the log of the chance of a token that the grammar allows
    rivals: Tensor  # the likeliest tokens of those projected onto

    @property
    def total(self) -> Tensor:
        return (self.cross_entropy + STRAY_WEIGHT * self.stray).mean()


def lesson(model: ExpressionModel, split: Split, place: int) -> Lesson:
    prompt, text = split.example(place, model.label.notation)
    syntax, answer = model.syntax(prompt), model.encode_expression(text)
    state, allowed = syntax.start, list[Collection[int]]()
    for token in answer:
        moves = syntax.moves(state)
        if token not in moves:
            raise split.blame(place, "its expression breaks the grammar or its prompt")
        state = moves[token]
        allowed.append(moves)
    made = Lesson(model.encode_prompt(prompt), answer, allowed)
    model.check_room(made.length)
    return made


def losses(model: ExpressionModel, batch: Sequence[Lesson], rivals: Tensor | None = None) -> Losses:
    """With `rivals`, the softmax is over those and the batch's own tokens alone."""
    # Labels are chosen by position. Were padding told by its token, which is the end of the text,
    # the true end would go unlearnt with it.
    tokens = np.full((len(batch), max(each.length for each in batch) - 1), model.end)
    answering = np.zeros(tokens.shape, bool)
    for line, marks, each in zip(tokens, answering, batch, strict=True):
        line[: each.length - 1] = each.prompt + each.answer[:-1]
        marks[len(each.prompt) - 1 : each.length - 1] = True
    choices = [options for each in batch for options in each.allowed]
    answers, options, steps, inputs, answered = (
        torch.as_tensor(values, device=model.device)
        for values in (
            np.array([token for each in batch for token in each.answer]),
            np.fromiter(chain.from_iterable(choices), np.int64),
            np.repeat(np.arange(len(choices)), [len(options) for options in choices]),
            tokens,
            answering,
        )
    )
    # Padding is on the right, where causal attention hides it.
    hidden = model.network.transformer(inputs, use_cache=False).last_hidden_state[answered]
    projected, outputs = torch.arange(len(model.outputs), device=model.device), model.outputs
    if rivals is not None:
        projected = torch.unique(torch.cat([rivals, options]))
        outputs = outputs[projected]
        answers, options = (torch.searchsorted(projected, each) for each in (answers, options))
    logs = (hidden @ outputs.T).log_softmax(1)
    allowed = logs.flatten().index_select(0, steps * len(projected) + options)
    chances = torch.zeros_like(logs[:, 0]).index_add(0, steps, allowed.exp())
    likeliest = logs.detach().amax(0).topk(min(RIVALS, len(projected))).indices
    cross_entropy = -logs.gather(1, answers[:, None])[:, 0]
    return Losses(cross_entropy, -chances.clamp(min=1e-30).log(), projected[likeliest])

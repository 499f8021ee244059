"""Writes formulas token by token under the grammar, and scores what was written."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from eqseek.language.grammar import DONE, Grammar
from eqseek.language.vocabulary import PAD, SOS
from eqseek.neural.set_lstm.network import TokenDecoder
from eqseek.neural.set_lstm.recurrence import advance


@torch.no_grad()
def write(
    decoder: TokenDecoder,
    code: Tensor,
    columns: Tensor,
    grammar: Grammar,
    temperature: float,
    generator: torch.Generator | None = None,
) -> Tensor:
    """One padded sequence for each line of `code`. A temperature of zero is greedy."""
    moves, allowed = torch.from_numpy(grammar.moves), torch.from_numpy(grammar.allowed)
    tokens = torch.full((len(code), len(allowed) + 1), PAD)
    tokens[:, 0] = SOS
    by_token, by_state = decoder.gate_weights()
    going, last, states, hidden, cell = torch.arange(len(code)), tokens[:, 0], columns, code, code
    for step, masks in enumerate(allowed, 1):
        hidden, cell, _ = advance(by_token.index_select(0, last), by_state, hidden, cell)
        logits = decoder.projection(hidden).where(masks[states], -math.inf)
        last = _draw(logits, temperature, generator) if temperature else logits.argmax(1)
        tokens[going, step], states = last, moves[states, last]
        kept = (states != DONE).nonzero()[:, 0]
        if not len(kept):
            break
        if len(kept) < len(going):
            going, last, states, hidden, cell = (
                each.index_select(0, kept) for each in (going, last, states, hidden, cell)
            )
    return tokens


def _draw(logits: Tensor, temperature: float, generator: torch.Generator | None) -> Tensor:
    """By the inverse distribution: one random number a line, where `multinomial` takes many."""
    totals = ((logits - logits.amax(1, keepdim=True)) / temperature).softmax(1).cumsum(1)
    marks = (1 - torch.rand(len(logits), 1, generator=generator)) * totals[:, -1:]
    return torch.searchsorted(totals, marks)[:, 0]


def repeats_last(tokens: Tensor) -> Tensor:
    """The same sequences in the same order, but with every repeat moved to the end."""
    firsts: dict[tuple[int, ...], int] = {}
    repeats = [firsts.setdefault(tuple(line), k) != k for k, line in enumerate(tokens.tolist())]
    return tokens[torch.tensor(repeats).argsort(stable=True)]


def log_probabilities(
    decoder: TokenDecoder,
    code: Tensor,
    columns: int,
    grammar: Grammar,
    temperature: float,
    tokens: Tensor,
) -> Tensor:
    """Of each whole sequence, as `write` would draw it."""
    logits, answers, lines, steps = decoder.follow(tokens, code)
    masks = torch.from_numpy(grammar.masks(columns, tokens[:, : int(steps[-1]) + 2].numpy()))
    logs = (logits / temperature).where(masks[lines, steps], -math.inf).log_softmax(1)
    return torch.zeros(len(tokens)).index_add(0, lines, logs.gather(1, answers[:, None])[:, 0])

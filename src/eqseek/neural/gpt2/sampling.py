"""Draws expressions from a model, and scores them under the very same distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eqseek.data.dataset import Array
from eqseek.errors import InputError, check_whole
from eqseek.language.grammar import Grammar
from eqseek.language.prompt_grammar import tabulate_prompts
from eqseek.language.prompts import Prompt
from eqseek.language.reading import stack
from eqseek.neural.gpt2.decoder import KeyValueCache, Writing, branch, read
from eqseek.neural.gpt2.model import ExpressionModel


@dataclass(frozen=True)
class Spread:
    """How logits become chances. There is no top-k or top-p: every allowed token has its chance."""

    temperature: float = 1.0
    curiosity: float = 0.0  # the share of each choice that is made evenly among allowed tokens

    def __post_init__(self) -> None:
        if not 0.01 <= self.temperature <= 100:
            raise InputError(f"the temperature is {self.temperature}; give one from 0.01 to 100")
        if not 0 <= self.curiosity < 1:
            raise InputError(f"the curiosity is {self.curiosity}; give a share from 0 to below 1")

    def chances(self, logits: Tensor, allowed: Tensor | None) -> Tensor:
        if allowed is None:
            return (logits / self.temperature).softmax(-1)
        own = (logits / self.temperature).where(allowed, -math.inf).softmax(-1)
        return own.lerp(allowed / allowed.sum(-1, keepdim=True), self.curiosity)


class Samples(NamedTuple):
    """A row for each expression. Tokens are places in the sampler's alphabet."""

    tokens: Array
    lengths: Array  # with the token that ended it
    logs: Array  # of each token's chance, as it was drawn
    ended: Array  # false if it ran out of room


class Sampler:
    """Writes for a fixed set of prompts. It holds no weights, so any copy of a model can use it."""

    def __init__(
        self, model: ExpressionModel, prompts: Sequence[Prompt], mask: bool = True
    ) -> None:
        encoded = [model.encode_prompt(prompt) for prompt in prompts]
        self.max_tokens, self.prompt_lengths = model.max_tokens, np.array([*map(len, encoded)])
        model.check_room(self.prompt_lengths.max() + self.max_tokens)
        self.prompts = stack(encoded, self.prompt_lengths.max())
        self.cue = encoded[0][-1]  # the end of "expr:"
        self.grammar: Grammar | None = None
        if mask:
            notation = model.label.notation
            tokens, self.grammar = tabulate_prompts(prompts, notation, model.spell, self.max_tokens)
            self.alphabet, self.ends = np.array(tokens), np.array([0])
        else:
            # A model that was never fine-tuned ends its line, and not its text.
            self.alphabet = np.arange(len(model.outputs))
            self.ends = np.array([model.end, *model.spell("\n"), *model.spell("\n\n")])

    def __deepcopy__(self, memo: object) -> Sampler:
        return self

    @torch.inference_mode()
    def sample(
        self, model: ExpressionModel, count: int, spread: Spread, chance: np.random.Generator
    ) -> Samples:
        """`count` expressions for each prompt in turn."""
        groups = np.repeat(np.arange(len(self.prompts)), count)  # rows that are alike so far
        shape, going, states = (len(groups), self.max_tokens), np.arange(len(groups)), groups + 1
        tokens, logs = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        lengths, last = np.zeros(len(groups), np.int64), np.full(len(groups), self.cue)
        writing, outputs = Writing(model.network, self._memory(model)), self._outputs(model)

        def tensor(values: Array) -> Tensor:
            return torch.as_tensor(values, device=model.device)

        for step in range(self.max_tokens):
            firsts, branches = branch(groups, last)
            logits = writing.extend(tensor(groups[firsts]), tensor(last[firsts])) @ outputs.T
            allowed = tensor(self.grammar.allowed[step, states[firsts]]) if self.grammar else None
            chances = spread.chances(logits, allowed).cpu().numpy()
            totals = chances.cumsum(1, dtype=np.float64)[branches]
            if not np.isfinite(totals[:, -1]).all():  # the mask would no longer hold
                raise InputError("the model's outputs overflow; restore it or train it again")
            marks = (1 - chance.random(len(going))) * totals[:, -1]
            drawn = (totals < marks[:, None]).sum(1)
            tokens[going, step], logs[going, step] = drawn, np.log(chances[branches, drawn])
            lengths[going] += 1
            states = self.grammar.moves[states, drawn] if self.grammar else states
            kept = (drawn[:, None] != self.ends).all(1)
            going, groups, states = going[kept], branches[kept], states[kept]
            last = self.alphabet[drawn[kept]]
            if not len(going):
                break
        return Samples(tokens, lengths, logs, ~np.isin(np.arange(len(tokens)), going))

    def score(
        self, model: ExpressionModel, tokens: Array, lengths: Array, spread: Spread
    ) -> tuple[Tensor, Tensor]:
        """For each token of each row in turn: the log of its chance, and its choice's entropy."""
        assert self.grammar and len(self.prompts) == 1
        cued = np.pad(tokens[:, : lengths.max()], ((0, 0), (1, 0)))
        inputs = self.alphabet[cued[:, :-1]]
        inputs[:, 0] = self.cue
        hidden, _ = read(model.network, inputs, lengths, self._memory(model))
        written = np.arange(inputs.shape[1]) < lengths[:, None]
        is_written, allowed, answers = (
            torch.as_tensor(each, device=model.device)
            for each in (written, self.grammar.masks(1, cued)[written], cued[:, 1:][written])
        )
        chances = spread.chances(hidden[is_written] @ self._outputs(model).T, allowed)
        logs = chances.clamp(min=1e-30).log()
        return logs.gather(1, answers[:, None])[:, 0], -(chances * logs).sum(1)

    def texts(self, model: ExpressionModel, samples: Samples) -> list[str]:
        rows, sizes = self.alphabet[samples.tokens].tolist(), samples.lengths - samples.ended
        return [model.decode(row[:size]) for row, size in zip(rows, sizes.tolist(), strict=True)]

    def _memory(self, model: ExpressionModel) -> KeyValueCache:
        return read(model.network, self.prompts[:, :-1], self.prompt_lengths - 1)[1]

    def _outputs(self, model: ExpressionModel) -> Tensor:
        if not self.grammar:
            return model.outputs
        return model.outputs[torch.as_tensor(self.alphabet, device=model.device)]


def write(
    model: ExpressionModel,
    prompt: Prompt,
    count: int = 1,
    *,
    temperature: float = 1.0,
    mask: bool = True,
    seed: int | None = None,
) -> list[str]:
    """Sample expressions, in the model's notation."""
    check_whole("the number of expressions", count, 1)
    check_whole("the seed", seed, 0)
    sampler, chance = Sampler(model, [prompt], mask), np.random.default_rng(seed)
    return sampler.texts(model, sampler.sample(model, count, Spread(temperature), chance))

"""Draws expressions from a model, and scores them under the very same distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from eqseek.data.dataset import Array
from eqseek.errors import InputError, check_whole
from eqseek.language.grammar import Grammar
from eqseek.language.leaves import WORDS, LeafPrompt, to_line
from eqseek.language.prompt_grammar import END, AnyPrompt, tabulate_prompts
from eqseek.language.reading import stack
from eqseek.language.skeletons.tokens import TERM, TOKENS
from eqseek.language.vocabulary import EOS
from eqseek.neural.gpt2 import compiled
from eqseek.neural.gpt2.decoder import KeyValueCache, Writing, branch, read
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.samples import NONE, Samples

SHORT_PROMPT = 8  # tokens; one so short costs less within a batch than in a pass of its own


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


class Sampler:
    """Writes for a fixed set of prompts. It holds no weights, so any copy of a model can use it."""

    def __init__(
        self, model: ExpressionModel, prompts: Sequence[AnyPrompt], mask: bool = True
    ) -> None:
        encoded = [model.encode_prompt(prompt) for prompt in prompts]
        self.max_tokens, self.prompt_lengths = model.max_tokens, np.array([*map(len, encoded)])
        model.check_room(self.prompt_lengths.max() + self.max_tokens)
        self.prompts = stack(encoded, self.prompt_lengths.max())
        self.cue = encoded[0][-1]  # the end of "expr:"
        self.grammar: Grammar | None = None
        self.is_skeletal = False  # whether places in the alphabet are the skeletons' own tokens
        if not mask:
            # A model that was never fine-tuned ends its line, and not its text.
            self.alphabet = np.arange(len(model.outputs))
            self.ends = np.array([model.end, *model.spell("\n"), *model.spell("\n\n")])
        elif len(prompts) == 1 and isinstance(prompts[0], LeafPrompt) and model.has_leaf_words:
            self.grammar, self.is_skeletal = prompts[0].grammar, True
            tokens = [model.end] * TERM + model.encode_expression(" ".join(WORDS))[:-1]
            self.alphabet, self.ends = np.array(tokens), np.array([EOS])
        else:
            notation = model.label.notation
            tokens, self.grammar = tabulate_prompts(prompts, notation, model.spell, self.max_tokens)
            self.alphabet, self.ends = np.array(tokens), np.array([0])

    def __deepcopy__(self, memo: object) -> Sampler:
        return self

    def sample(
        self, model: ExpressionModel, count: int, spread: Spread, chance: np.random.Generator
    ) -> Samples:
        """`count` expressions for each prompt in turn."""
        blank = Samples.of([()] * count * len(self.prompts), self.max_tokens)
        return self.complete(model, blank, spread, chance)

    def complete(
        self, model: ExpressionModel, begun: Samples, spread: Spread, chance: np.random.Generator
    ) -> Samples:
        """Write each row on from its given tokens, or from as many as keep to the grammar."""
        samples = self._within_grammar(Samples(*(field.copy() for field in begun)))
        if self.grammar and len(self.prompts) == 1 and compiled.is_supported(model.network):
            weights = compiled.gather_weights(model.network, self.alphabet, spread.temperature)
            rules = self.alphabet, self.grammar, int(self.ends[0]), float(spread.curiosity)
            seed, samples.ended[:] = int(chance.integers(2**62)), True
            is_finite = compiled.complete(weights, self.prompts[0], *rules, samples, seed)
        else:
            is_finite = self._complete_in_torch(model, samples, spread, chance)
        if not is_finite:  # the mask would no longer hold
            raise InputError("the model's outputs overflow; restore it or train it again")
        return samples

    def _within_grammar(self, samples: Samples) -> Samples:
        if not (self.grammar and samples.given.any()):
            return samples
        (moves, allowed), given = self.grammar, samples.given
        states = np.ones(len(given), np.int64)
        for step, tokens in enumerate(samples.tokens.T[: given.max()]):
            given[(step < given) & ~allowed[step, states, tokens]] = step
            states = np.where(step < given, moves[states, tokens], states)
        samples.avoided[allowed[given, states].sum(1) < 2] = NONE
        samples.tokens[np.arange(self.max_tokens) >= given[:, None]] = 0
        return samples

    @torch.inference_mode()
    def _complete_in_torch(
        self, model: ExpressionModel, samples: Samples, spread: Spread, chance: np.random.Generator
    ) -> bool:
        tokens, lengths, logs, ended, given, avoided = samples
        going = np.arange(len(tokens))
        groups = going * len(self.prompts) // len(tokens)  # rows that are alike so far
        states, last = groups + 1, np.full(len(groups), self.cue)
        writing, outputs = Writing(model.network, self._memory(model)), self._outputs(model)

        def tensor(values: Array) -> Tensor:
            return torch.as_tensor(values, device=model.device)

        for step in range(self.max_tokens):
            firsts, branches = branch(groups, last)
            logits = writing.extend(tensor(groups[firsts]), tensor(last[firsts])) @ outputs.T
            allowed = None
            if self.grammar:
                ruled_out = np.where(given[going] == step, avoided[going], NONE)
                allowed = tensor(_without(self.grammar.allowed[step, states], ruled_out))
            chances = spread.chances(logits[tensor(branches)], allowed).cpu().numpy()
            totals = chances.cumsum(1, dtype=np.float64)
            if not np.isfinite(totals[:, -1]).all():
                return False
            marks = (1 - chance.random(len(going))) * totals[:, -1]
            drawn = (totals < marks[:, None]).sum(1)
            logs[going, step] = np.log(chances[np.arange(len(going)), drawn])
            drawn = np.where(step < given[going], tokens[going, step], drawn)
            tokens[going, step], lengths[going] = drawn, step + 1
            states = self.grammar.moves[states, drawn] if self.grammar else states
            kept = (drawn[:, None] != self.ends).all(1)
            ended[going] = ~kept
            going, groups, states = going[kept], branches[kept], states[kept]
            last = self.alphabet[drawn[kept]]
            if not len(going):
                break
        return True

    def score(
        self, model: ExpressionModel, samples: Samples, spread: Spread
    ) -> tuple[Tensor, Tensor]:
        """For each chosen token in turn: the log of its chance, and its choice's entropy."""
        assert self.grammar and len(self.prompts) == 1
        width = samples.lengths.max()
        cued = np.pad(samples.tokens[:, :width], ((0, 0), (1, 0)))
        inputs, chosen = self.alphabet[cued[:, :-1]], samples.chosen[:, :width]
        inputs[:, 0] = self.cue
        if (before := self.prompt_lengths[0] - 1) > SHORT_PROMPT:
            hidden, _ = read(model.network, inputs, samples.lengths, self._memory(model))
        else:
            inputs = np.hstack([self.prompts[:, :-1].repeat(len(inputs), 0), inputs])
            hidden = read(model.network, inputs, before + samples.lengths)[0][:, before:]
        is_first = np.arange(width) == samples.given[:, None]
        ruled_out = np.where(is_first, samples.avoided[:, None], NONE)[chosen]
        masks = _without(self.grammar.masks(1, cued)[chosen], ruled_out)
        is_chosen, allowed, answers = (
            torch.as_tensor(each, device=model.device)
            for each in (chosen, masks, cued[:, 1:][chosen])
        )
        chances = spread.chances(hidden[is_chosen] @ self._outputs(model).T, allowed)
        logs = chances.clamp(min=1e-30).log()
        return logs.gather(1, answers[:, None])[:, 0], -(chances * logs).sum(1)

    def to_lines(self, model: ExpressionModel, samples: Samples) -> Array:
        """Samples in the leaf notation, as padded lines of the skeletons' own tokens."""
        if self.is_skeletal:
            return samples.tokens
        return stack([to_line(text) for text in self.texts(model, samples)], self.max_tokens)

    def from_line(self, model: ExpressionModel, line: Sequence[int]) -> Sequence[int]:
        """A skeleton's tokens, EOS among them, as places in the alphabet."""
        if self.is_skeletal:
            return line
        words = (END if token == EOS else f" {TOKENS[token]}" for token in line)
        places = {token: place for place, token in enumerate(self.alphabet.tolist())}
        return [places.get(token, 0) for word in words for token in model.spell(word)]

    def texts(self, model: ExpressionModel, samples: Samples) -> list[str]:
        rows, sizes = self.alphabet[samples.tokens].tolist(), samples.lengths - samples.ended
        return [model.decode(row[:size]) for row, size in zip(rows, sizes.tolist(), strict=True)]

    def _memory(self, model: ExpressionModel) -> KeyValueCache:
        return read(model.network, self.prompts[:, :-1], self.prompt_lengths - 1)[1]

    def _outputs(self, model: ExpressionModel) -> Tensor:
        if not self.grammar:
            return model.outputs
        return model.outputs[torch.as_tensor(self.alphabet, device=model.device)]


def _without(allowed: Array, tokens: Array) -> Array:
    return np.asarray(allowed & (np.arange(allowed.shape[1]) != tokens[:, None]))


def write(
    model: ExpressionModel,
    prompt: AnyPrompt,
    count: int = 1,
    *,
    temperature: float = 1.0,
    mask: bool = True,
    seed: int | None = None,
) -> list[str]:
    """Sample expressions, in the model's notation."""
    check_whole("the number of expressions", count, 1)
    check_whole("the seed", seed, 0)
    if isinstance(prompt, LeafPrompt) != (is_leaves := model.label.notation == "leaves"):
        kind = "LeafPrompt" if is_leaves else "Prompt"
        raise InputError(f"the model writes {model.label.notation}; give it a {kind}")
    sampler, chance = Sampler(model, [prompt], mask), np.random.default_rng(seed)
    return sampler.texts(model, sampler.sample(model, count, Spread(temperature), chance))

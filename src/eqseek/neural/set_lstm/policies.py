"""How either kind of network writes for one table during self-training, and how likely that was."""

from __future__ import annotations

from collections.abc import Iterable
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eqseek.language.grammar import Grammar
from eqseek.language.skeletons.grammar import START, skeleton_grammar
from eqseek.language.skeletons.laws import cleared, draw_law
from eqseek.language.skeletons.tokens import Skeleton, spell
from eqseek.language.skeletons.writer import Encoding
from eqseek.language.vocabulary import EOS, PAD, SOS
from eqseek.neural.set_lstm.sampling import log_probabilities, write

SHOWN_POINTS = 64  # the most that the small network's encoder saw in pre-training

Line = tuple[int, ...]  # tokens from SOS, padded


class Policy:
    """Of a network that writes infix."""

    shares_state = False  # whether all of a round's samples start from one noisy state

    def __init__(
        self, model: Any, X: Tensor, y: Tensor, temperature: float, operators: frozenset[str] | None
    ) -> None:
        self.model, self.X, self.y, self.columns = model, X, y, X.shape[1]
        self.temperature, self.operators = temperature, operators

    def grammar(self) -> tuple[Grammar, int]:
        """With its first state."""
        return self.model.grammar(self.operators), self.columns

    def encode(self, generator: torch.Generator) -> Tensor:
        shown = torch.randperm(len(self.y), generator=generator)[:SHOWN_POINTS]
        code: Tensor = self.model.encode(self.X[shown], self.y[shown])
        return code

    def write(self, codes: Tensor, generator: torch.Generator) -> Tensor:
        grammar, start = self.grammar()
        starts = torch.full((len(codes),), start)
        return write(self.model.decoder, codes, starts, grammar, self.temperature, generator)

    def log_probabilities(self, codes: Tensor, tokens: Tensor) -> Tensor:
        """Of each sequence, as `write` would draw it."""
        grammar, start = self.grammar()
        return log_probabilities(
            self.model.decoder, codes, start, grammar, self.temperature, tokens
        )

    def writable(self, lines: Iterable[list[int]]) -> list[Line]:
        """Those that keep to the grammar, padded as the network pads them."""
        grammar, start = self.grammar()
        room, kept = len(grammar.allowed) + 1, (e for e in lines if grammar.admits(start, e[1:]))
        return [(*line, *[PAD] * (room - len(line))) for line in kept]


class SkeletonPolicy(Policy):
    """Column token k stands for the table's column `order[k]`."""

    shares_state = True  # as its sampler shares the work on common prefixes

    def __init__(
        self, model: Any, X: Tensor, y: Tensor, temperature: float, operators: frozenset[str] | None
    ) -> None:
        super().__init__(model, X, y, temperature, operators)
        self._seen = model.see(X, y)
        self.order = [column for column in self._seen.order[0].tolist() if column >= 0]

    def grammar(self) -> tuple[Grammar, int]:
        return skeleton_grammar(len(self.order), self.operators), START

    def encode(self, generator: torch.Generator) -> Tensor:
        code: Tensor = self.model.embed(self._seen)
        return code

    def write(self, codes: Tensor, generator: torch.Generator) -> Tensor:
        reading = Encoding(codes[0].detach().numpy(), np.array(self.order))
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
        options = len(codes), rng, self.operators, self.temperature
        return torch.from_numpy(self.model.writer().sample(reading, *options))

    def log_probabilities(self, codes: Tensor, tokens: Tensor) -> Tensor:
        options = len(self.order), self.operators, self.temperature
        logs: Tensor = self.model.log_probabilities(codes, tokens, *options)
        return logs

    def lines_of(self, skeletons: Iterable[Skeleton]) -> list[Line]:
        """Those that can be written. Their columns are the table's."""
        ranks = sorted(range(len(self.order)), key=self.order.__getitem__)
        return self.writable([SOS, *spell(cleared(each), ranks), EOS] for each in skeletons if each)

    def random_lines(self, count: int, chance: Random) -> list[Line]:
        return self.lines_of(draw_law(len(self.order), chance) for _ in range(count))

"""The large network, which writes skeletons over monomial leaves for up to ten columns."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from eqseek.jit.blocks import Array
from eqseek.language.grammar import Grammar
from eqseek.language.skeletons.features import Seen, see, table_of
from eqseek.language.skeletons.grammar import START, skeleton_grammar
from eqseek.language.skeletons.tokens import COLUMNS, FIRST_COLUMN, LONGEST, read, spell
from eqseek.language.skeletons.writer import SkeletonWriter
from eqseek.language.vocabulary import EOS, PAD, SOS
from eqseek.neural.set_lstm.model import SymbolicRegressionModel, point_sets
from eqseek.neural.set_lstm.network import Followed
from eqseek.neural.set_lstm.skeleton_network import PointingDecoder, TableEncoder


class SkeletonModel(SymbolicRegressionModel):
    """It numbers columns in the order of `Seen.order`, except in what `generate` returns."""

    def _halves(self) -> tuple[TableEncoder, PointingDecoder]:
        config = self.config
        sizes = config.hidden_size, config.embedding_size
        return TableEncoder(config.phi_widths, config.rho_widths, *sizes), PointingDecoder(*sizes)

    def grammar(self, operators: frozenset[str] | None = None) -> Grammar:
        return skeleton_grammar(COLUMNS, operators)

    def see(self, X: ArrayLike, y: ArrayLike, n_samples: ArrayLike | None = None) -> Seen:
        """The features of each set. Trailing columns of zeros are padding."""
        inputs, values, counts = point_sets(X, y, n_samples)
        self.check_columns(inputs.shape[2])
        widths = (inputs.any(axis=1) * np.arange(1, inputs.shape[2] + 1)).max(axis=1).clip(1)
        sets = [
            see(table_of(table[:count, :width]), target[None, :count])
            for table, target, count, width in zip(inputs, values, counts, widths, strict=True)
        ]
        return Seen(*map(np.concatenate, zip(*sets, strict=True)))

    def embed(self, seen: Seen) -> Tensor:
        """One code for each set: the LSTM's first state, and then a vector for each column."""
        code: Tensor = self.encoder(*map(torch.from_numpy, seen))
        return code

    def encode(self, X: ArrayLike, y: ArrayLike, n_samples: ArrayLike | None = None) -> Tensor:
        return self.embed(self.see(X, y, n_samples))

    def writer(self) -> SkeletonWriter:
        """The sampler. It shares the weights, so it follows their training."""
        return SkeletonWriter({name: weight.numpy() for name, weight in self.state_dict().items()})

    def follow(
        self,
        code: Tensor,
        tokens: Tensor,
        columns: ArrayLike,
        operators: frozenset[str] | None = None,
    ) -> Followed:
        """The logits under the grammar. `code` and `columns` are for each line, or for all."""
        logits, answers, lines, steps = self.decoder.follow(tokens, code)
        masks = self.grammar(operators).masks(START, tokens[:, : int(steps[-1]) + 2].numpy())
        masks[..., FIRST_COLUMN:] &= np.arange(COLUMNS) < np.reshape(columns, (-1, 1, 1))
        logits = logits.where(torch.from_numpy(masks)[lines, steps], -math.inf)
        return Followed(logits, answers, lines, steps)

    def log_probabilities(
        self,
        code: Tensor,
        tokens: Tensor,
        columns: ArrayLike,
        operators: frozenset[str] | None = None,
        temperature: float = 1.0,
    ) -> Tensor:
        """Of each whole line, as the writer would draw it."""
        logits, answers, lines, _ = self.follow(code, tokens, columns, operators)
        logs = (logits / temperature).log_softmax(1).gather(1, answers[:, None])[:, 0]
        return torch.zeros(len(tokens)).index_add(0, lines, logs)

    def _write(
        self,
        sets: tuple[Array, ...],
        temperature: float,
        count: int,
        distinct: bool,
        seed: int | None,
    ) -> Tensor:
        seen, writer = self.see(*sets), self.writer()
        rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
        tokens = np.full((len(seen.order), count, LONGEST + 1), PAD)
        for place, own in enumerate(tokens):
            reading = writer.encode(seen, place)
            lines = writer.sample(reading, count, rng, None, temperature, distinct).tolist()
            for k in range(count):  # a low temperature may leave too few that are distinct
                line = [SOS, *spell(read(lines[k % len(lines)]), reading.order.tolist()), EOS]
                own[k, : len(line)] = line
        return torch.from_numpy(tokens).flatten(0, 1)

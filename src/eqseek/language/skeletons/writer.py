"""The large network in NumPy: it reads a table and writes skeletons, with no torch.

Sampling walks a tree of prefixes, so samples that begin alike share the LSTM's work.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.skeletons.features import Seen, see, table_of
from eqseek.language.skeletons.grammar import START, skeleton_grammar
from eqseek.language.skeletons.tokens import COLUMNS, FIRST_COLUMN, LONGEST, SIZE
from eqseek.language.vocabulary import EOS, PAD, SOS

SHIPPED = Path(__file__).with_name("pretrained")


class Encoding(NamedTuple):
    code: Array  # the LSTM's first state, and then a vector for each column
    order: Array  # the table's column for each column token


class SkeletonWriter:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        """`weights` are a `SkeletonModel`'s, in float32."""
        self._weights = weights

    @staticmethod
    @cache
    def shipped() -> SkeletonWriter:
        return SkeletonWriter(_read_safetensors((SHIPPED / "model.safetensors").read_bytes()))

    def read(self, X: Array, y: Array) -> Encoding:
        """X is finite, as (rows, columns), with at most COLUMNS of them."""
        return self.encode(see(table_of(X), y[None]))

    def encode(self, seen: Seen, target: int = 0) -> Encoding:
        """For one of several targets that were seen together, which is far cheaper than apart."""
        points, columns, summary, order = (each[target] for each in seen)
        order = order[order >= 0]
        rows = self._layers("rows.rho", _pool(np.maximum(self._layers("rows.phi", points), 0)))
        each = np.maximum(self._layers("columns.phi", columns[: len(order)]), 0)
        state = self._layers("columns.rho", np.concatenate([_pool(each), rows, summary]))
        shared = self._weights["encoder.shared.weight"] @ state
        vectors = self._linear("vectors", np.maximum(self._linear("own", each) + shared, 0))
        padding = np.zeros((COLUMNS - len(order)) * vectors.shape[1], np.float32)
        return Encoding(np.concatenate([state, vectors.reshape(-1), padding]), order)

    def _linear(self, name: str, inputs: Array) -> Array:
        weight, bias = (self._weights[f"encoder.{name}.{part}"] for part in ("weight", "bias"))
        return np.asarray(inputs @ weight.T + bias)

    def _layers(self, name: str, values: Array) -> Array:
        """Linear layers with ReLUs between them. Torch numbers both kinds."""
        values, place = self._linear(f"{name}.0", values), 2
        while f"encoder.{name}.{place}.weight" in self._weights:
            values, place = self._linear(f"{name}.{place}", np.maximum(values, 0)), place + 2
        return values

    def sample(
        self,
        reading: Encoding,
        count: int,
        rng: np.random.Generator,
        operators: frozenset[str] | None = None,
        temperature: float = 1.0,
        distinct: bool = False,
    ) -> Array:
        """Lines of tokens from SOS, padded. A temperature of zero is greedy.

        `distinct` draws without replacement: it gives what endless drawing would find first.
        """
        moves, allowed = skeleton_grammar(len(reading.order), operators)
        lstm = _Lstm(self._weights, reading.code)
        draws = (_Race if distinct and temperature else _Draws)(count, rng)
        prefixes, states = np.full((1, LONGEST + 1), PAD), np.array([START])
        prefixes[0, 0], parents = SOS, np.array([0])
        for step, masks in enumerate(allowed):
            logits = np.where(masks[states], lstm.advance(parents, prefixes[:, step]), -np.inf)
            logits = logits - np.max(logits, axis=1, keepdims=True)
            odds = np.exp(logits / temperature) if temperature else (logits == 0) * 1.0
            parents, tokens = draws.extend(prefixes, step + 1, odds)
            if not len(tokens):
                break
            prefixes, states = prefixes[parents], moves[states[parents], tokens]
            prefixes[:, step + 1] = tokens
        return draws.lines()


def _pool(each: Array) -> Array:
    return np.concatenate([each.mean(axis=0), np.max(each, axis=0)])


class _Lstm:
    """The decoder for one table, whose columns' vectors are folded into its weights."""

    def __init__(self, weights: Mapping[str, Array], code: Array) -> None:
        own = {name.removeprefix("decoder."): weight for name, weight in weights.items()}
        size = own["lstm.weight_hh_l0"].shape[1]
        vectors = code[size:].reshape(COLUMNS, -1)
        vectors = np.concatenate([np.zeros((FIRST_COLUMN, vectors.shape[1]), np.float32), vectors])
        by_token = (own["embedding.weight"] + vectors) @ own["lstm.weight_ih_l0"].T
        by_token = by_token + own["lstm.bias_ih_l0"] + own["lstm.bias_hh_l0"]
        # One tanh serves all four gates, since 2 sigmoid(a) = 1 + tanh(a/2).
        halves = np.repeat(np.array([0.5, 0.5, 1.0, 0.5], np.float32), size)
        self._by_token, self._by_state = by_token * halves, own["lstm.weight_hh_l0"].T * halves
        self._projection = (own["projection.weight"] + vectors @ own["query.weight"]).T
        self._bias = own["projection.bias"]
        self._hidden = self._cell = code[None, :size]

    def advance(self, parents: Array, tokens: Array) -> Array:
        """The logits after each token, which follows one of the last step's prefixes."""
        used, places = _distinct(parents, len(self._hidden))
        gates = (self._hidden[used] @ self._by_state)[places]
        gates += self._by_token[tokens]
        admit, keep, fresh, show = np.tanh(gates).reshape(len(gates), 4, -1).transpose(1, 0, 2)
        self._cell = ((keep + 1) * self._cell[parents] + (admit + 1) * fresh) * 0.5
        self._hidden = (show + 1) * np.tanh(self._cell) * 0.5
        return np.asarray(self._hidden @ self._projection + self._bias)


def _distinct(values: Array, bound: int) -> tuple[Array, Array]:
    """As `np.unique` with its inverse, for whole numbers below a bound, with no sorting."""
    is_used = np.zeros(bound, bool)
    is_used[values] = True
    return np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int64)[values] - 1


class _Draws:
    """Independent samples."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rng, self._lines = rng, np.full((count, LONGEST + 1), PAD)
        self._going, self._places = np.arange(count), np.zeros(count, np.int64)

    def extend(self, prefixes: Array, step: int, odds: Array) -> tuple[Array, Array]:
        """The prefixes that go on, each as the place of a shorter one and its next token."""
        totals = np.cumsum(odds, axis=1)[self._places]
        marks = (1 - self._rng.random((len(totals), 1))) * totals[:, -1:]
        tokens = (totals < marks).sum(axis=1)
        ends = tokens == EOS
        self._lines[self._going[ends]] = _ended(prefixes[self._places[ends]], step)
        longer, self._going = (self._places * SIZE + tokens)[~ends], self._going[~ends]
        longer, self._places = _distinct(longer, len(prefixes) * SIZE)
        return longer // SIZE, longer % SIZE

    def lines(self) -> Array:
        return self._lines


class _Race:
    """Stochastic beam search. Each line arrives after an exponential time, at the rate of its
    probability. A prefix arrives with its first line, so only the earliest need be kept."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._count, self._rng = count, rng
        self._times, self._chances = np.zeros(1), np.ones(1)
        self._lines, self._arrivals = np.zeros((0, LONGEST + 1), np.int64), np.zeros(0)

    def extend(self, prefixes: Array, step: int, odds: Array) -> tuple[Array, Array]:
        chances = odds * (self._chances / odds.sum(axis=1))[:, None]
        waits = (1e-30 - np.log(1 - self._rng.random(odds.shape))) / (chances + 1e-300)
        waits = np.where(chances > 0, waits - np.min(waits, axis=1, keepdims=True), np.inf)
        times = self._times[:, None] + waits
        rivals = np.concatenate([times[chances > 0], self._arrivals])
        last = np.sort(rivals)[min(self._count, len(rivals)) - 1]
        parents, tokens = np.nonzero(times <= last)
        ends = parents[tokens == EOS]
        self._lines = np.concatenate([self._lines, _ended(prefixes[ends], step)])
        self._arrivals = np.concatenate([self._arrivals, times[ends, EOS]])
        longer = parents[tokens != EOS], tokens[tokens != EOS]
        self._times, self._chances = times[longer], chances[longer]
        return longer

    def lines(self) -> Array:
        return self._lines[np.argsort(self._arrivals)[: self._count]]


def _ended(lines: Array, step: int) -> Array:
    lines[:, step] = EOS
    return lines


class _Entry(msgspec.Struct):
    shape: list[int] = []
    data_offsets: tuple[int, int] = (0, 0)


def _read_safetensors(data: bytes) -> dict[str, Array]:
    """Of float32. The library that reads any other kind is no part of a plain install."""
    start = 8 + int.from_bytes(data[:8], "little")
    entries = msgspec.json.decode(data[8:start], type=dict[str, _Entry])
    return {
        name: np.frombuffer(data[start + first : start + end], "<f4").reshape(entry.shape)
        for name, entry in entries.items()
        for first, end in [entry.data_offsets]
        if end > first
    }

"""An episode of the engine's self-training, for a network that writes skeletons.

In each round, the network writes skeletons for the table and for what a good fit leaves. A copy of
it is trained on the elites and their recombined parts, and so writes variations on the best
formulas. All are fitted alike.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from random import Random
from typing import Any, Self

import numpy as np
import torch

from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.language.skeletons.features import see, table_of
from eqseek.language.skeletons.grammar import skeleton_grammar
from eqseek.language.skeletons.strokes import to_strokes
from eqseek.language.skeletons.tokens import FIRST_COLUMN, LONGEST, Skeleton, read
from eqseek.language.skeletons.writer import Encoding, SkeletonWriter
from eqseek.neural.descent import descend
from eqseek.neural.grading import Grader, Remainder, SkeletonElite, odds
from eqseek.neural.hindsight import to_lines
from eqseek.neural.parts import with_part
from eqseek.neural.set_lstm.leftovers import leftover
from eqseek.neural.set_lstm.skeleton_model import SkeletonModel
from eqseek.neural.threads import torch_threads

FIRST_ROUND, ROUND = 64, 256  # skeletons; most laws are among the first
QUESTIONS, ANSWERS = 3, 28  # in a round, about what a fit leaves
COPY_SHARE = 0.38  # of a round. More refines the elites, and leaves the original fewer new ideas
PATIENCE = 7  # rounds without a gain that end an episode
RATE, STEPS = 4e-3, 2  # in a round; more copy the lessons closer, and leave less time to sample
TAUGHT, RECOMBINED = 6, 14  # lessons in a step: elites as they are, and made from their parts
FIRST_THOUGHTS = 32  # of the network's own first skeletons, which lend parts as the elites do
# The temperature follows the share of samples that are new, so that no round repeats the last.
NOVELTY, WARMING, HOTTEST = 0.7, 0.5, 2.0
RETRIED_SHARE = 0.1  # of repeats, which get other starts and better donors
_HASH = np.random.default_rng(0).integers(2**63, size=4 * LONGEST)


class SkeletonEpisode:
    """Without `learn` it differs only in that the copy's weights stay as they are."""

    def __init__(
        self, model: SkeletonModel, grader: Grader, known: Sequence[Formula], learn: bool, seed: int
    ) -> None:
        self.grader, self.elites = grader, grader.recall(known)
        self._model, self._learn, self._rng = model, learn, np.random.default_rng(seed)
        self._writer, self._table = model.writer(), table_of(grader.X)
        self._reading = self._read(grader.shown.y)
        self.network = model  # and from its first lesson, a copy
        self._optimiser: torch.optim.Optimizer | None = None
        self._first_thoughts: list[Skeleton] = []
        self._temperatures: dict[str, float] = {}
        self._tried = np.zeros(0, np.int64)
        self.rounds, self._gained_in, self._best = 0, 0, np.inf

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """All but the decoder's copy, its optimiser and the generator are replaced, not changed."""
        twin, own = copy.copy(self), (self.network, self._optimiser, self._rng)
        shared = self._sharing() | {id(self._model): self._model}
        twin.network, twin._optimiser, twin._rng = copy.deepcopy(own, shared)
        return twin

    def _sharing(self) -> dict[int, Any]:
        """What `deepcopy` is to leave alone."""
        return {id(part): part for part in (self._model.encoder, self._model.tokenizer)}

    @property
    def round_size(self) -> int:
        return ROUND if self.rounds else FIRST_ROUND

    @property
    def is_over(self) -> bool:
        return self.rounds - self._gained_in >= PATIENCE

    def offers(self) -> list[Formula]:
        return self.grader.offers(self.elites)

    @np.errstate(all="ignore")  # wild candidates overflow, and then earn nothing
    def run_round(self, count: int) -> None:
        if self.elites and self.rounds:
            own = int(COPY_SHARE * count)
            count -= own + sum(self._ask(ANSWERS * count // ROUND) for _ in range(QUESTIONS))
            for _ in range(STEPS * self._learn):
                self._teach()
            if own:
                self._try("copy", self.network.writer(), own)
        lines = self._try("original", self._writer, count)
        if not self.rounds:
            self._first_thoughts = [read(line) for line in lines[:FIRST_THOUGHTS].tolist()]
        self.rounds += 1
        if self.elites and self.elites[0].score < self._best - self.grader.price:
            self._gained_in, self._best = self.rounds, self.elites[0].score

    def _read(self, target: Array) -> Encoding:
        return self._writer.encode(see(self._table, target[None]))

    def _write(
        self, writer: SkeletonWriter, reading: Encoding, count: int, temperature: float
    ) -> Array:
        """Distinct lines, over the frame's columns."""
        lines = writer.sample(reading, count, self._rng, self.grader.operators, temperature, True)
        return np.asarray(np.r_[:FIRST_COLUMN, FIRST_COLUMN + reading.order][lines])

    def _try(self, name: str, writer: SkeletonWriter, count: int) -> Array:
        """Write and fit so many skeletons for the table itself."""
        temperature = self._temperatures.get(name, 1.0)
        lines = self._write(writer, self._reading, count, temperature)
        temperature *= math.exp(WARMING * (NOVELTY - self._grade(lines, None) / len(lines)))
        self._temperatures = self._temperatures | {name: min(max(temperature, 1.0), HOTTEST)}
        return lines

    def _some_elites(self, count: int) -> list[SkeletonElite]:
        chances = np.array(odds(self.elites))
        return [
            self.elites[k] for k in self._rng.choice(len(chances), count, p=chances / chances.sum())
        ]

    def _ask(self, count: int) -> int:
        """Try so many answers to what one of the elites leaves. Return how many there were."""
        left = leftover(self.grader, self._some_elites(1)[0], self._rng) if count else None
        if left is None:
            return 0
        answers = self._write(self._writer, self._read(left.target), count, 1.0)
        self._grade(left.join(answers), left.remainder)
        return count

    def _grade(self, lines: Array, remainder: Remainder | None) -> int:
        """Fit the lines that are new, and a few others. Return the count of the new."""
        keys, rng, grader = lines @ _HASH[: lines.shape[1]], self._rng, self.grader
        is_new = ~np.isin(keys, self._tried)
        chosen = lines[is_new | (rng.random(len(lines)) < RETRIED_SHARE)]
        strokes, seed = to_strokes(chosen, range(grader.width)), int(rng.integers(2**62))
        self.elites = grader.admit(self.elites, grader.grade(strokes, self.elites, seed, remainder))
        self._tried = np.concatenate([self._tried, keys[is_new]])
        return int(is_new.sum())

    def _teach(self) -> None:
        """One step of cross-entropy for the decoder's copy.

        Exponents are taught as round ones, since a fitted one mostly stands in for a missing part.
        """
        chance = Random(int(self._rng.integers(2**62)))
        lessons = [elite.rounded for elite in self._some_elites(TAUGHT + RECOMBINED)]
        donors = [elite.rounded for elite in self.elites] + self._first_thoughts
        lessons[TAUGHT:] = [
            with_part(base, chance.choice(donors), chance) for base in lessons[TAUGHT:]
        ]
        if self._optimiser is None:
            self.network = copy.deepcopy(self._model, self._sharing())
            self._optimiser = torch.optim.Adam(self.network.decoder.parameters(), RATE, fused=True)
        with torch_threads(1):
            if (likelihood := self.log_likelihood(self.network, lessons)).requires_grad:
                descend(self._optimiser, -likelihood)

    def log_likelihood(self, network: SkeletonModel, skeletons: Sequence[Skeleton]) -> torch.Tensor:
        """The mean, on this table, of those that a network could write."""
        width, operators = self.grader.width, self.grader.operators
        ranks, code = np.argsort(self._reading.order).tolist(), self._reading.code[None]
        lines, is_allowed = to_lines(skeletons, ranks, skeleton_grammar(width, operators))
        if not is_allowed.any():
            return torch.zeros(())
        given = torch.from_numpy(code), torch.from_numpy(lines[is_allowed])
        return network.log_probabilities(*given, width, operators).mean()

"""An episode of the engine's self-training, for a network that writes skeletons.

In each round, a copy of the network writes skeletons for the table, and the original writes them
for what a good fit leaves. All are fitted, and the copy takes one step towards the elites and
their recombined parts. So it comes to write variations on the best formulas.
"""

from __future__ import annotations

import copy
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
from eqseek.language.skeletons.tokens import FIRST_COLUMN, LONGEST
from eqseek.language.skeletons.writer import Reading, Writer
from eqseek.neural.descent import descend
from eqseek.neural.grading import Grader, Remainder
from eqseek.neural.hindsight import to_lines
from eqseek.neural.parts import RANK_DECAY, recombine
from eqseek.neural.set_lstm.leftovers import leftover
from eqseek.neural.set_lstm.skeleton_model import SkeletonModel
from eqseek.neural.threads import torch_threads

FIRST_ROUND, ROUND = 64, 256  # skeletons; most laws are among the first
LEFTOVER_SHARE = 0.35  # of a round
PATIENCE = 7  # rounds without a gain that end an episode
RATE = 3e-3
TAUGHT, RECOMBINED = 6, 18  # lessons in a step: elites as they are, and made from their parts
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
        self._pupil: tuple[SkeletonModel, torch.optim.Optimizer] | None = None
        self._tried, self._temperature = np.zeros(0, np.int64), 1.0
        self.rounds, self._gained_in, self._best = 0, 0, np.inf

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """All but the decoder's copy, its optimiser and the generator are replaced, not changed."""
        twin = copy.copy(self)
        memo[id(self._model.encoder)] = self._model.encoder
        twin._pupil, twin._rng = copy.deepcopy((self._pupil, self._rng), memo)
        return twin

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
        if self._learn and self.elites and self.rounds:
            self.teach()
        asked = self._ask(int(LEFTOVER_SHARE * count)) if self.elites and self.rounds else 0
        writer = self._pupil[0].writer() if self._pupil else self._writer
        lines = self._write(writer, self._reading, count - asked, self._temperature)
        novelty = self._grade(lines, None) / len(lines)
        warmer = self._temperature * np.exp(WARMING * (NOVELTY - novelty))
        self._temperature, self.rounds = float(np.clip(warmer, 1, HOTTEST)), self.rounds + 1
        if self.elites and self.elites[0].score < self._best - self.grader.price:
            self._gained_in, self._best = self.rounds, self.elites[0].score

    def _read(self, target: Array) -> Reading:
        return self._writer.encode(see(self._table, target[None]))

    def _write(self, writer: Writer, reading: Reading, count: int, temperature: float) -> Array:
        """Distinct lines, over the frame's columns."""
        lines = writer.sample(reading, count, self._rng, self.grader.operators, temperature, True)
        return np.r_[:FIRST_COLUMN, FIRST_COLUMN + reading.order][lines]

    def _ask(self, count: int) -> int:
        """Try so many answers to what one of the elites leaves. Return how many there were."""
        rank = (self._rng.geometric(1 - RANK_DECAY) - 1) % len(self.elites)
        left = leftover(self.grader, self.elites[rank], self._rng) if count else None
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

    def teach(self) -> None:
        """One step of cross-entropy for the decoder's copy."""
        grader, skeletons = self.grader, [elite.skeleton for elite in self.elites]
        mixed = recombine(skeletons, RECOMBINED, Random(int(self._rng.integers(2**62))))
        ranks = np.argsort(self._reading.order).tolist()
        grammar = skeleton_grammar(grader.width, grader.operators)
        lines, is_allowed = to_lines([*skeletons[:TAUGHT], *mixed], ranks, grammar)
        if not is_allowed.any():
            return
        if self._pupil is None:
            pupil = copy.deepcopy(self._model, {id(self._model.encoder): self._model.encoder})
            self._pupil = pupil, torch.optim.Adam(pupil.decoder.parameters(), RATE, fused=True)
        (pupil, optimiser), code = self._pupil, torch.from_numpy(self._reading.code[None])
        with torch_threads(1):
            tokens = torch.from_numpy(lines[is_allowed])
            logs = pupil.log_probabilities(code, tokens, grader.width, grader.operators)
            descend(optimiser, -logs.mean())

"""Self-training: the network learns from its own best formulas for one table.

A round samples candidates, fits and rewards them, and keeps the elites. Then it either learns
from them or, if the last lesson made its samples worse, takes that lesson back.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from eqseek.data.dataset import Array, Dataset
from eqseek.errors import InputError, check_whole
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.language.problems import random_tokens
from eqseek.language.reading import read
from eqseek.neural.descent import descend
from eqseek.neural.elites import Elite, admit
from eqseek.neural.rewards import Judge, reward
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.sampling import log_probabilities, write
from eqseek.neural.threads import torch_threads
from eqseek.result.record import RoundsStop

MOST = 10**6  # of rounds, candidates or rows
SHOWN_POINTS = 64  # the most that the encoder saw in pre-training
ELITES = 12
SHORT = 20  # the best formula of each size up to this is kept for the front
TOP_SHARE = 0.15  # of a round's samples; the rest set the baseline, since only the best matter
SETBACK = 0.002  # in reward; a smaller fall is put down to the luck of sampling
GAIN = 0.002  # in validation reward; a smaller rise does not end a plateau


@dataclass(frozen=True)
class SelfTraining:
    rounds: int = 15
    candidates: int = 96  # in each round
    threshold: float = 0.995  # the validation R² that is good enough
    patience: int = 5  # rounds without a gain that make a plateau
    temperature: float = 1.0
    state_noise: float = 0.2  # on the decoder's first state, as a share of its size
    random_share: float = 0.1  # of the candidates
    learning_rate: float = 1e-3  # zero switches learning off
    max_rows: int = 1000
    operators: frozenset[str] = DEFAULT_OPERATORS

    def __post_init__(self) -> None:
        for name, least in (("rounds", 1), ("candidates", 1), ("patience", 1), ("max_rows", 3)):
            check_whole(f"the value of {name}", getattr(self, name), least, MOST)
        for name, is_valid, advice in (
            ("threshold", 0 < self.threshold <= 1, "an R² above 0, and at most 1"),
            ("temperature", 0.01 <= self.temperature <= 100, "a number from 0.01 to 100"),
            ("state_noise", 0 <= self.state_noise <= 100, "a number from 0 to 100"),
            ("random_share", 0 <= self.random_share < 1, "a share from 0 to below 1"),
            ("learning_rate", 0 <= self.learning_rate <= 1, "a number from 0 to 1"),
        ):
            if not is_valid:
                raise InputError(f"the {name} is {getattr(self, name)}; give {advice}")
        object.__setattr__(self, "operators", select_operators(self.operators))


class Round(NamedTuple):
    number: int
    best: Elite | None  # of all rounds, by validation; None while nothing is defined on the rows
    validation_r2: float  # of `best`. It chose `best`, so it flatters it
    quality: float  # the mean reward of the network's best samples
    rolled_back: bool
    stop: RoundsStop | None


class SelfTrainer:
    """One table's training. It works on a copy of the model that it is given."""

    def __init__(
        self, model: SymbolicRegressionModel, data: Dataset, settings: SelfTraining, seed: int
    ) -> None:
        self.columns = data.X.shape[1]
        model.check_columns(self.columns)
        self.model, self.settings = copy.deepcopy(model), settings
        self.chance = np.random.default_rng(seed)
        self.judge = Judge.split(data, settings.max_rows, self.chance)
        self.optimiser = torch.optim.Adam(
            self.model.parameters(), settings.learning_rate, fused=True
        )
        self.elites: tuple[Elite, ...] = ()
        self._by_size: dict[int, Elite] = {}
        self.last = Round(0, None, -math.inf, 0.0, False, None)
        self._merit, self._gained_in = -math.inf, 0
        self._before_lesson: tuple[list[Tensor], dict[Tensor, Any]] | None = None

    @property
    def leaders(self) -> list[Elite]:
        """The elites, and the best formula of each small size, which they may have crowded out."""
        return [*self.elites, *self._by_size.values()]

    @property
    def round_size(self) -> int:
        return self.settings.candidates

    @property
    def is_over(self) -> bool:
        return self.last.stop is not None

    def __iter__(self) -> Iterator[Round]:
        while not self.is_over:
            yield self.run_round()

    @np.errstate(all="ignore")  # wild candidates overflow, and then earn nothing
    def run_round(self, candidates: int | None = None) -> Round:
        settings, count = self.settings, candidates or self.round_size
        with torch_threads(1):
            strangers = self._random_tokens(int(settings.random_share * count))
            code, codes, samples = self._sample(count - len(strangers))
            rewards = self._grade(np.concatenate([samples.numpy(), strangers]))[: len(samples)]
            top = np.argsort(-rewards, kind="stable")[: math.ceil(TOP_SHARE * len(rewards))]
            quality = float(rewards[top].mean())
            worse = self._before_lesson is not None and quality < self.last.quality - SETBACK
            if worse:
                self._roll_back()
            elif settings.learning_rate and self.elites:
                self._learn(code, codes[top], samples[top], rewards[top] - rewards[top[-1]])
        self.last = self._review(quality, worse)
        return self.last

    def _random_tokens(self, count: int) -> Array:
        chance, model = Random(int(self.chance.integers(2**62))), self.model
        length, operators = model.config.max_length, self.settings.operators
        return random_tokens(model.tokenizer, length, chance, self.columns, count, operators)

    def _sample(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's vector, its noisy copies, and what was written from each."""
        generator = torch.Generator().manual_seed(int(self.chance.integers(2**62)))
        shown = self.chance.permutation(len(self.judge.y))[:SHOWN_POINTS]
        code = self.model.encode(self.judge.X[shown], self.judge.y[shown])
        spread = self.settings.state_noise * code.detach().square().mean().sqrt()
        codes = code + spread * torch.randn(count, code.shape[1], generator=generator)
        grammar = self.model.grammar(self.settings.operators)
        columns, temperature = torch.full((count,), self.columns), self.settings.temperature
        samples = write(self.model.decoder, codes, columns, grammar, temperature, generator)
        return code, codes, samples

    def _grade(self, tokens: Array) -> Array:
        """Fit each distinct candidate once, and update the elites. Return every one's reward."""
        lines = tokens.view(f"V{tokens.strides[0]}")[:, 0]
        _, firsts, places = np.unique(lines, return_index=True, return_inverse=True)
        graded = self.judge.grade(read(self.model.tokenizer, tokens[firsts]))

        def elite(k: int) -> Elite:
            spelling, scores = tuple(tokens[firsts[k]].tolist()), (graded.r2[k], graded.rewards[k])
            return Elite(spelling, graded.fitted(k), *map(float, scores))

        order = np.argsort(-graded.rewards, kind="stable").tolist()
        self.elites = admit(self.elites, map(elite, order[:ELITES]), ELITES)
        for k in order:
            rival = self._by_size.get(size := len(graded.formulas[k]))
            if size <= SHORT and graded.rewards[k] > (rival.reward if rival else 0):
                self._by_size[size] = elite(k)
        return np.asarray(graded.rewards[places])

    def _learn(self, code: Tensor, codes: Tensor, samples: Tensor, advantages: Array) -> None:
        """One step of REINFORCE on the network's own samples, and of imitating the elites."""
        weights = [weight.detach().clone() for weight in self.model.parameters()]
        moments = {
            p: {k: v.clone() for k, v in own.items()} for p, own in self.optimiser.state.items()
        }
        self._before_lesson = weights, moments
        labels = torch.tensor([elite.tokens for elite in self.elites])
        codes = torch.cat([codes, code.expand(len(labels), -1)])
        logs = log_probabilities(
            self.model.decoder, codes, self.columns, self.model.grammar(self.settings.operators),
            self.settings.temperature, torch.cat([samples, labels]),
        )  # fmt: skip
        shares = torch.from_numpy(advantages / (advantages.sum() + 1e-9)).float()
        reinforce = -(shares * logs[: len(samples)]).sum()
        pseudo_labels = -logs[len(samples) :].mean()
        descend(self.optimiser, reinforce + pseudo_labels)

    @torch.no_grad()
    def _roll_back(self) -> None:
        """The next round measures these weights afresh, so a lucky round sets no lasting bar."""
        assert self._before_lesson is not None
        (weights, moments), self._before_lesson = self._before_lesson, None
        for weight, earlier in zip(self.model.parameters(), weights, strict=True):
            weight.copy_(earlier)
        self.optimiser.state.clear()
        self.optimiser.state.update(moments)

    def _review(self, quality: float, rolled_back: bool) -> Round:
        number, best, r2 = self.last.number + 1, self.last.best, self.last.validation_r2
        if self.elites:
            formulas = [elite.formula for elite in self.elites]
            scores = self.judge.validate(formulas)
            merits = reward(scores, np.array([len(formula) for formula in formulas]))
            k = int(merits.argmax())
            if merits[k] > self._merit + GAIN:
                self._gained_in = number
            if merits[k] > self._merit:
                self._merit, best, r2 = merits[k], self.elites[k], float(scores[k])
        stop: RoundsStop | None = None
        if r2 > self.settings.threshold:
            stop = "threshold"
        elif number - self._gained_in >= self.settings.patience:
            stop = "plateau"
        elif number >= self.settings.rounds:
            stop = "rounds"
        return Round(number, best, r2, quality, rolled_back, stop)

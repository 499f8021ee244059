"""The rounds of self-training, in which a network learns from its own best formulas for one table.

A round samples candidates, fits and rewards them, and keeps the elites. Then it either learns
from them or, if the last lesson made its samples worse, takes that lesson back. Only torch is
used here, so that a standalone network can take these rounds along; the fitting is a subclass's.
"""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from eqseek.errors import InputError, check_whole
from eqseek.neural.descent import descend
from eqseek.neural.elites import Elite, admit
from eqseek.neural.rewards import FEW_ROWS
from eqseek.neural.set_lstm.policies import Line, Policy, SkeletonPolicy
from eqseek.neural.threads import torch_threads
from eqseek.result.record import RoundsStop

MOST = 10**6  # of rounds, candidates or rows
ELITES = 12
SHORT = 20  # the best formula of each size up to this is kept for the front
TOP_SHARE = 0.15  # of a round's samples; the rest set the baseline, since only the best matter
SETBACK = 0.002  # in reward; a smaller fall is put down to the luck of sampling
GAIN = 0.002  # in validation reward; a smaller rise does not end a plateau
# Thresholds of validation R². Many wrong formulas pass the first, so it serves only where the rows
# are too few to tell them from the law.
GOOD_ENOUGH, EXACT = 0.995, 1 - 1e-11


@dataclass(frozen=True)
class RoundSettings:
    rounds: int = 15
    candidates: int = 96  # in each round
    threshold: float | None = None  # the validation R² that is good enough. None: see GOOD_ENOUGH
    patience: int = 5  # rounds without a gain that make a plateau
    temperature: float = 1.0
    state_noise: float = 0.2  # on the decoder's first state, as a share of its size
    random_share: float = 0.1  # of the candidates
    learning_rate: float = 1e-3  # zero switches learning off
    max_rows: int = 1000
    recombined_share: float = field(default=0.15, kw_only=True)  # of those that are not random

    def __post_init__(self) -> None:
        for name, least in (("rounds", 1), ("candidates", 1), ("patience", 1), ("max_rows", 3)):
            check_whole(f"the value of {name}", getattr(self, name), least, MOST)
        for name, is_valid, advice in (
            ("threshold", self.threshold is None or 0 < self.threshold <= 1, "an R² above 0, to 1"),
            ("temperature", 0.01 <= self.temperature <= 100, "a number from 0.01 to 100"),
            ("state_noise", 0 <= self.state_noise <= 100, "a number from 0 to 100"),
            ("random_share", 0 <= self.random_share < 1, "a share from 0 to below 1"),
            ("recombined_share", 0 <= self.recombined_share < 1, "a share from 0 to below 1"),
            ("learning_rate", 0 <= self.learning_rate <= 1, "a number from 0 to 1"),
        ):
            if not is_valid:
                raise InputError(f"the {name} is {getattr(self, name)}; give {advice}")


class Round(NamedTuple):
    number: int
    best: Elite | None  # of all rounds, by validation; None while nothing is defined on the rows
    validation_r2: float  # of `best`. It chose `best`, so it flatters it
    quality: float  # the mean reward of the network's best samples
    rolled_back: bool
    stop: RoundsStop | None


class Grades(NamedTuple):
    """Of some candidates, once fitted to the training rows."""

    rewards: list[float]
    sizes: list[int]
    elite: Callable[[int], Elite]  # by its place; few are ever asked for


class Trainer(ABC):
    """One table's training. It works on a copy of the network that it is given."""

    def __init__(
        self,
        model: Any,
        shown: tuple[Tensor, Tensor],
        rows: int,
        settings: RoundSettings,
        seed: int,
        operators: frozenset[str] | None = None,
    ) -> None:
        """The network reads `shown`, as X and y. With validation, there are so many `rows`."""
        self.model = copy.deepcopy(model)
        kind = SkeletonPolicy if model.config.writes_skeletons else Policy
        self.policy: Policy = kind(self.model, *shown, settings.temperature, operators)
        self.settings, self._seed, self._has_few_rows = settings, seed, rows < FEW_ROWS
        self.optimiser = torch.optim.Adam(
            self.model.parameters(), settings.learning_rate, fused=True
        )
        self.elites: tuple[Elite, ...] = ()
        self._by_size: dict[int, Elite] = {}
        self.last = Round(0, None, -math.inf, 0.0, False, None)
        self._merit, self._gained_in = -math.inf, 0
        self._before_lesson: tuple[list[Tensor], dict[Tensor, Any]] | None = None

    @abstractmethod
    def _random_tokens(self, count: int) -> list[Line]: ...

    @abstractmethod
    def _recombine(self, written: list[Line], count: int) -> list[Line]:
        """Up to `count` candidates, from the parts of these, of earlier ones and of the elites."""

    @abstractmethod
    def _fit(self, lines: list[Line]) -> Grades: ...

    @abstractmethod
    def _validate(self) -> tuple[list[float], list[float]]:
        """Each elite's R² on rows that it was not fitted to, and the reward for that."""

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

    def run_round(self, candidates: int | None = None) -> Round:
        settings, count = self.settings, candidates or self.round_size
        with torch_threads(1):
            strangers = self._random_tokens(int(settings.random_share * count))
            count -= len(strangers)
            # On few rows, some sum of so many parts always fits by chance.
            sums = 0 if self._has_few_rows else int(settings.recombined_share * count)
            code, codes, samples = self._sample(count - sums)
            lines = [*map(tuple, samples.tolist()), *strangers]
            lines += self._recombine([*dict.fromkeys(lines)], sums) if sums else []
            rewards = torch.tensor(self._grade(lines)[: len(samples)], dtype=torch.float64)
            top = rewards.neg().argsort(stable=True)[: math.ceil(TOP_SHARE * len(rewards))]
            quality = float(rewards[top].mean())
            worse = self._before_lesson is not None and quality < self.last.quality - SETBACK
            if worse:
                self._roll_back()
            elif settings.learning_rate and self.elites:
                self._learn(code, codes[top], samples[top], rewards[top] - rewards[top[-1]])
        self.last = self._review(quality, worse)
        return self.last

    def _sample(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's vector, its noisy copies, and what was written from each."""
        generator = torch.Generator().manual_seed(hash((self._seed, self.last.number)))
        code = self.policy.encode(generator)
        spread = self.settings.state_noise * code.detach().square().mean().sqrt()
        noise = torch.randn(count, code.shape[1], generator=generator)
        codes = code + spread * (noise[:1].expand_as(noise) if self.policy.shares_state else noise)
        return code, codes, self.policy.write(codes, generator)

    def _grade(self, lines: list[Line]) -> list[float]:
        """Fit each distinct candidate once, and update the elites. Return every one's reward."""
        places = {line: k for k, line in enumerate(dict.fromkeys(lines))}
        rewards, sizes, elite = self._fit([*places])
        order = sorted(places.values(), key=lambda k: -rewards[k])
        self.elites = admit(self.elites, map(elite, order[:ELITES]), ELITES)
        for k in order:
            rival = self._by_size.get(sizes[k])
            if sizes[k] <= SHORT and rewards[k] > (rival.reward if rival else 0):
                self._by_size[sizes[k]] = elite(k)
        return [rewards[places[line]] for line in lines]

    def _learn(self, code: Tensor, codes: Tensor, samples: Tensor, advantages: Tensor) -> None:
        """One step of REINFORCE on the network's own samples, and of imitating the elites."""
        weights = [weight.detach().clone() for weight in self.model.parameters()]
        moments = {
            p: {k: v.clone() for k, v in own.items()} for p, own in self.optimiser.state.items()
        }
        self._before_lesson = weights, moments
        labels = torch.tensor([elite.tokens for elite in self.elites])
        codes = torch.cat([codes, code.expand(len(labels), -1)])
        logs = self.policy.log_probabilities(codes, torch.cat([samples, labels]))
        shares = (advantages / (advantages.sum() + 1e-9)).float()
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
            scores, merits = self._validate()
            k = merits.index(max(merits))
            if merits[k] > self._merit + GAIN:
                self._gained_in = number
            if merits[k] > self._merit:
                self._merit, best, r2 = merits[k], self.elites[k], scores[k]
        stop: RoundsStop | None = None
        if r2 > (self.settings.threshold or (GOOD_ENOUGH if self._has_few_rows else EXACT)):
            stop = "threshold"
        elif number - self._gained_in >= self.settings.patience:
            stop = "plateau"
        elif number >= self.settings.rounds:
            stop = "rounds"
        return Round(number, best, r2, quality, rolled_back, stop)

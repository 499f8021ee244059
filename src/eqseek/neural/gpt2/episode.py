"""PPO on one table: rounds of sampling, fitting and updating, on a copy of the fine-tuned model."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError, check_whole
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.language.prompts import Prompt
from eqseek.language.reading import stack
from eqseek.neural.elites import Elite
from eqseek.neural.gpt2.grading import Grader
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.ppo import Change, Update, update
from eqseek.neural.gpt2.sampling import Sampler, Samples, Spread
from eqseek.neural.rewards import Judge
from eqseek.neural.threads import torch_threads

GAIN = 0.004  # in the best reward; a smaller rise does not end a plateau
PATIENCE = 8  # rounds without a gain that end an engine's episode


@dataclass(frozen=True)
class PPO:
    batch_size: int = 256
    spread: Spread = field(default_factory=lambda: Spread(1.0, 0.03))
    update: Update = field(default_factory=Update)
    elites: int = 12
    max_rows: int = 128  # that a reward is fitted to

    def __post_init__(self) -> None:
        for name, least in (("batch_size", 1), ("elites", 1), ("max_rows", 3)):
            check_whole(f"the value of {name}", getattr(self, name), least, 10**6)

    @property
    def frozen(self) -> PPO:
        """The same, with updates off."""
        return replace(self, update=replace(self.update, learning_rate=0.0))

    @staticmethod
    def suiting(model: ExpressionModel) -> PPO:
        """A large model's samples are dear, so it has fewer and learns from more of them."""
        if not model.is_large:
            return PPO()
        return PPO(32, Spread(1.0, 0.01), Update(learning_rate=2e-4, top_share=0.25), elites=4)


class Round(NamedTuple):
    number: int
    samples: int  # so far
    reward: float  # the batch's mean
    best_r2: float  # so far, on the rows that were fitted
    valid: float  # the share of the batch that is defined on every row
    fresh: float  # and the share that are functions not met before
    change: Change

    def __str__(self) -> str:
        return (
            f"round {self.number:>3}  {self.samples:>6} samples  reward {self.reward:.3f}  "
            f"best R² {self.best_r2:.8f}  valid {self.valid:.0%}  new {self.fresh:.0%}  "
            f"KL {self.change.kl:.4f}  clipped {self.change.clip_fraction:.1%}  "
            f"entropy {self.change.entropy:.2f}"
        )


def prompt_for(model: ExpressionModel, columns: int, operators: Iterable[str]) -> Prompt:
    """Column k is x_(k + 1). Operators that the model never saw are left out."""
    if not (known := set(operators) & set(model.label.operators)):
        choices = " ".join(model.label.operators)
        raise InputError(f"the model knows none of these operators; choose from: {choices}")
    model.check_room(columns)
    return Prompt.of(range(1, columns + 1), known)


class Episode:
    def __init__(
        self,
        model: ExpressionModel,
        data: Dataset,
        settings: PPO | None = None,
        seed: int = 0,
        operators: Iterable[str] = DEFAULT_OPERATORS,
    ) -> None:
        self.settings = settings = settings or PPO.suiting(model)
        self.sampler = Sampler(model, [prompt_for(model, data.X.shape[1], operators)])
        self.model, self.chance = copy.deepcopy(model), np.random.default_rng(seed)
        rows = data.take(self.chance.permutation(len(data))[: settings.max_rows])
        self.grader = Grader(Judge(rows), model.label.notation, settings.elites)
        weights = self.model.trainable.values()
        self.optimiser = torch.optim.Adam(weights, settings.update.learning_rate, fused=True)
        self.last = Round(0, 0, 0.0, -np.inf, 0.0, 0.0, Change())
        self.idle_rounds, self._record = 0, 0.0  # since the best reward last rose, and to what

    @property
    def elites(self) -> tuple[Elite, ...]:
        return self.grader.elites

    @property
    def judge(self) -> Judge:
        return self.grader.judge

    @property
    def round_size(self) -> int:
        return self.settings.batch_size

    @property
    def is_over(self) -> bool:
        return self.idle_rounds >= PATIENCE

    @np.errstate(all="ignore")  # wild candidates overflow, and then earn nothing
    def run_round(self, count: int | None = None) -> Round:
        settings, sampler, model = self.settings, self.sampler, self.model
        count, change = count or self.round_size, Change()
        with torch_threads(1):
            samples = sampler.sample(model, count, settings.spread, self.chance)
            texts = sampler.texts(model, samples)
            marks = self.grader.grade(texts, samples.tokens)
            rewards, r2 = np.transpose(marks)
            # A function pays only the first time, or the policy would settle on repeating one.
            news = np.array([self.grader.is_news(mark) for mark in marks])
            if settings.update.learning_rate and count > 1:
                score = partial(sampler.score, model, spread=settings.spread)
                elites, pay = self._as_samples(self.elites), rewards * news
                change = update(score, self.optimiser, samples, pay, elites, settings.update)
        self.idle_rounds += 1
        if rewards.max() > self._record + GAIN:
            self.idle_rounds, self._record = 0, rewards.max()
        self.last = Round(
            self.last.number + 1, self.last.samples + count, float(rewards.mean()),
            float(max(self.last.best_r2, r2.max())), float(np.isfinite(r2).mean()),
            float(news.mean()), change,
        )  # fmt: skip
        return self.last

    def _as_samples(self, elites: tuple[Elite, ...]) -> Samples:
        tokens = stack([elite.tokens for elite in elites], self.sampler.max_tokens)
        lengths = np.count_nonzero(tokens, axis=1) + 1
        return Samples(tokens, lengths, np.zeros(tokens.shape), lengths > 0)

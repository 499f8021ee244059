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
from eqseek.expression.formula import Formula
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.language.prompts import Prompt
from eqseek.neural.elites import Elite
from eqseek.neural.gpt2.grading import PublishedGrader
from eqseek.neural.gpt2.leaf_grading import LeafGrader
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.ppo import Change, Update, update
from eqseek.neural.gpt2.sampling import Spread
from eqseek.neural.grading import Elites, Grader, Grading
from eqseek.neural.rewards import Judge
from eqseek.neural.threads import torch_threads


@dataclass(frozen=True)
class PPO:
    batch_size: int = 256
    spread: Spread = field(default_factory=lambda: Spread(1.0, 0.03))
    update: Update = field(default_factory=Update)
    elites: int = 12
    max_rows: int = 128  # that a reward is fitted to, in the published notations
    continued: float = 0.0  # the share of samples that go on from an elite, in the leaf notation
    patience: int = 8  # rounds without a gain that end an engine's episode
    learns_when_idle: bool = True  # in such a round; that takes time, and narrows the policy

    def __post_init__(self) -> None:
        for name, least in (("batch_size", 1), ("elites", 1), ("max_rows", 3), ("patience", 1)):
            check_whole(f"the value of {name}", getattr(self, name), least, 10**6)
        if not 0 <= self.continued < 1:
            raise InputError(f"the share continued is {self.continued}; give from 0 to below 1")

    @property
    def frozen(self) -> PPO:
        """The same, with updates off."""
        return replace(self, update=replace(self.update, learning_rate=0.0))

    @staticmethod
    def suiting(model: ExpressionModel) -> PPO:
        """A large model's samples are dear, so it has fewer and learns from more of them."""
        usual = OVER_LEAVES if model.label.notation == "leaves" else PPO()
        if not model.is_large:
            return usual
        slower = Update(learning_rate=2e-4, top_share=0.25)
        return replace(usual, batch_size=32, spread=Spread(1.0, 0.01), update=slower, elites=4)


OVER_LEAVES = PPO(
    spread=Spread(1.0, 0.02),
    update=Update(learning_rate=2e-3, max_kl=0.05, replay=2.0, top_share=1 / 16),
    elites=4, continued=0.6, patience=4, learns_when_idle=False,
)  # fmt: skip


class Round(NamedTuple):
    number: int
    samples: int  # so far
    reward: float  # the mean of those that were fitted
    best_r2: float  # so far, on the rows that were fitted
    valid: float  # the share of those that are defined on every row
    fresh: float  # the share of the batch that are functions not met before
    change: Change

    def __str__(self) -> str:
        _, kl, clipped, entropy = self.change
        update = f"KL {kl:.4f}  clipped {clipped:.1%}  entropy {entropy:.2f}"
        return (
            f"round {self.number:>3}  {self.samples:>6} samples  reward {self.reward:.3f}  "
            f"best R² {self.best_r2:.8f}  valid {self.valid:.0%}  new {self.fresh:.0%}  "
            f"{'no update' if self.change == Change() else update}"
        )


def known_operators(model: ExpressionModel, operators: Iterable[str]) -> set[str]:
    if not (known := set(operators) & set(model.label.operators)):
        choices = " ".join(model.label.operators)
        raise InputError(f"the model knows none of these operators; choose from: {choices}")
    return known


def prompt_for(model: ExpressionModel, columns: int, operators: Iterable[str]) -> Prompt:
    """Column k is x_(k + 1). Operators that the model never saw are left out."""
    model.check_room(columns)
    return Prompt.of(range(1, columns + 1), known_operators(model, operators))


class Episode:
    """The notation decides only its grader, which begins the texts, fits them and keeps elites.

    A model of leaves may be given the rows of a `Grader` in place of a table, and first elites.
    """

    def __init__(
        self,
        model: ExpressionModel,
        data: Dataset | Grader,
        settings: PPO | None = None,
        seed: int = 0,
        operators: Iterable[str] = DEFAULT_OPERATORS,
        elites: Elites = (),
    ) -> None:
        self.settings = settings = settings or PPO.suiting(model)
        self.chance = chance = np.random.default_rng(seed)
        self.grader: PublishedGrader | LeafGrader
        if isinstance(data, Grader) or model.label.notation == "leaves":
            if isinstance(data, Dataset):
                data = Grading(data, frozenset(operators)).draw(None, chance)
            self.grader = LeafGrader(model, data, settings.elites, settings.continued, elites)
        else:
            prompt = prompt_for(model, data.X.shape[1], operators)
            judge = Judge(data.take(chance.permutation(len(data))[: settings.max_rows]))
            self.grader = PublishedGrader(model, prompt, judge, settings.elites)
        self.sampler, self.model = self.grader.sampler, copy.deepcopy(model)
        weights = self.model.trainable.values()
        self.optimiser = torch.optim.Adam(weights, settings.update.learning_rate, fused=True)
        self.last = Round(0, 0, 0.0, -np.inf, 0.0, 0.0, Change())
        self.idle_rounds, self._record = 0, self.grader.progress  # since it last rose, and to what

    @property
    def elites(self) -> tuple[Elite, ...] | Elites:
        return self.grader.elites

    @property
    def round_size(self) -> int:
        return self.settings.batch_size

    @property
    def is_over(self) -> bool:
        return self.idle_rounds >= (1 if self.grader.is_exact else self.settings.patience)

    def offers(self) -> list[Formula]:
        """Its best formulas, in the table's own columns and units."""
        return self.grader.offers()

    @np.errstate(all="ignore")  # wild candidates overflow, and then earn nothing
    def run_round(self, count: int | None = None) -> Round:
        settings, grader, model, chance = self.settings, self.grader, self.model, self.chance
        count, change = count or self.round_size, Change()
        with torch_threads(1):
            begun = grader.begin(model, count, chance)
            samples = self.sampler.complete(model, begun, settings.spread, chance)
            rewards, r2, is_new = grader.mark(model, samples, chance)
            self.idle_rounds += 1
            if grader.progress > self._record + 1:
                self.idle_rounds, self._record = 0, grader.progress
            is_due = settings.learns_when_idle or not (self.idle_rounds or grader.is_exact)
            if settings.update.learning_rate and count > 1 and is_due:
                # With a generator of their own, or a frozen episode would draw other samples.
                lessons = grader.lessons(model, chance.spawn(1)[0])
                score = partial(self.sampler.score, model, spread=settings.spread)
                # A function pays only the first time, or the policy would settle on repeating one.
                pay = rewards * is_new
                change = update(score, self.optimiser, samples, pay, lessons, settings.update)
        is_fitted = ~np.isnan(r2)
        fitted = max(np.count_nonzero(is_fitted), 1)
        self.last = Round(
            self.last.number + 1, self.last.samples + count, float(rewards.sum() / fitted),
            float(r2[is_fitted].max(initial=self.last.best_r2)),
            float(np.isfinite(r2).sum() / fitted), float(is_new.mean()), change,
        )  # fmt: skip
        return self.last

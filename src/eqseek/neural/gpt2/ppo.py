"""Proximal policy optimisation: one update of a model from one batch of its own expressions."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eqseek.data.dataset import Array
from eqseek.errors import InputError, check_whole
from eqseek.neural.descent import descend
from eqseek.neural.gpt2.samples import Samples

# Each chosen token's log-chance and entropy, under the present weights.
Score = Callable[[Samples], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Update:
    learning_rate: float = 1e-3  # zero switches updates off
    epochs: int = 2  # over each batch
    clip: float = 0.2  # how far a token's chance gains by moving, as a share of what it was
    max_kl: float = (
        0.02  # nats a token from the policy that drew the batch; further ends the update
    )
    entropy_bonus: float = 0.01
    replay: float = 0.3  # the weight of imitating the elites
    top_share: float = 0.125  # of a batch, that is learnt from; the rest set the baseline
    max_gradient_norm: float = 0.5

    def __post_init__(self) -> None:
        check_whole("the number of epochs", self.epochs, 1, 100)
        for name in ("learning_rate", "entropy_bonus", "replay"):
            if not 0 <= getattr(self, name) <= 10:
                raise InputError(f"the {name} is {getattr(self, name)}; give one from 0 to 10")
        for name in ("clip", "max_kl", "top_share", "max_gradient_norm"):
            if not 0 < getattr(self, name) <= 1:
                raise InputError(f"the {name} is {getattr(self, name)}; give one above 0, up to 1")


class Change(NamedTuple):
    """How an update went. KL and the clip fraction are as last measured, before a step."""

    steps: int = 0
    kl: float = 0.0
    clip_fraction: float = 0.0
    entropy: float = 0.0  # in nats a token


def advantages(rewards: Array, top_share: float) -> tuple[Array, Array]:
    """The rows to learn from, and their z-scores in the batch.

    Only the best formula is wanted in the end, so raising the floor would be wasted work. Unless
    all rows are kept, a score therefore counts from the best row that is not.
    """
    order = np.argsort(-rewards, kind="stable")
    kept, rest = np.split(order, [math.ceil(top_share * len(order))])
    gains = rewards[kept] - (rewards[rest[0]] if len(rest) else rewards.mean())
    return kept, gains / (np.sqrt(np.mean(gains**2)) + 1e-8)


def update(
    score: Score,
    optimiser: torch.optim.Optimizer,
    samples: Samples,
    rewards: Array,
    elites: Samples,
    settings: Update,
) -> Change:
    kept, gains = advantages(rewards, settings.top_share)
    batch, chosen = samples.take(kept).join(elites), samples.chosen[kept]
    like = optimiser.param_groups[0]["params"][0]  # in its type and device
    drawn_logs = like.new_tensor(samples.logs[kept][chosen])
    advantage = like.new_tensor(np.repeat(gains, chosen.sum(1)))
    own, change = len(advantage), Change()

    for epoch in range(settings.epochs):
        logs, entropies = score(batch)
        log_ratio = logs[:own] - drawn_logs
        ratio, entropy = log_ratio.exp(), entropies[:own].mean()
        kl = (ratio - 1 - log_ratio).mean().item()
        clip_fraction = ((ratio - 1).abs() > settings.clip).float().mean().item()
        change = Change(epoch, kl, clip_fraction, entropy.item())
        if not kl <= settings.max_kl:
            break

        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        objective = torch.minimum(ratio * advantage, clipped * advantage).mean()
        # Elites were drawn by older policies, so they are imitated and stay out of the ratio.
        imitation = logs[own:].sum() / max(len(logs) - own, 1)
        loss = -(objective + settings.entropy_bonus * entropy + settings.replay * imitation)
        descend(optimiser, loss, settings.max_gradient_norm)
        change = change._replace(steps=epoch + 1)
    optimiser.zero_grad()  # or the gradients would be copied with the episode
    return change

"""Chooses a few lines of a table to explain a target, by both greedy and exact means."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.search.strategies.sparse.beam import pursue
from eqseek.search.strategies.sparse.collision import collide

LIKELY = (0, 10, 40)  # lines projected out in each exact attempt; more cost precision
SHUFFLE = 0.7  # of the log-ranks by which those are drawn
# What a factor of e in a line's rank adds to the log-loss, times the rows; drawn from this range.
RANK_PRICES = (1.0, 20.0)
EQUALS = 100  # added to ranks, since the first lines are about as likely as each other


@dataclass(frozen=True)
class WeightedTarget:
    """A target, the weight of each row, and lines that may be added to any choice for free."""

    target: Array
    weights: Array
    base: Array

    def coefficients(self, vectors: Array) -> Array:
        """The least-squares coefficients of these lines, then of the base."""
        design = np.concatenate([vectors, self.base]) * self.weights
        design[~np.isfinite(design)] = 0
        sizes = np.abs(design).max(axis=1) + 1e-300
        solution = np.linalg.lstsq(design.T / sizes, self.target * self.weights, rcond=None)[0]
        return np.asarray(solution / sizes)


class Subset(NamedTuple):
    lines: list[int]
    is_exact: bool


def select(
    table: Array,
    ranks: Array,
    goal: WeightedTarget,
    kept: tuple[int, ...],
    rng: np.random.Generator,
) -> list[Subset]:
    """An exact set, if one turns up; else `kept[n]` close sets of n + 1 lines.

    The lines of `table` already have the goal's weights.
    """
    base, target = goal.base * goal.weights, goal.target * goal.weights
    prices = (ranks + EQUALS) ** (np.exp(rng.uniform(*np.log(RANK_PRICES))) / len(target))
    by_size = pursue(table.astype(np.float32), prices.astype(np.float32), base, target, len(kept))
    if not by_size:
        return []
    likeliest, attempts = np.flatnonzero(ranks <= 10 * max(LIKELY)), []
    for count in LIKELY:
        order = np.argsort(np.log(ranks[likeliest]) + rng.normal(0, SHUFFLE, len(likeliest)))
        greedy = by_size[-1][rng.integers(len(by_size[-1]))] if count else []
        attempts.append([*greedy, *likeliest[order[:count]]])
    if exact := collide(table, base, target, attempts, rng):
        return [Subset(exact, True), Subset(by_size[0][0], False)]
    close = (lines for sets, count in zip(by_size, kept, strict=False) for lines in sets[:count])
    return [Subset(lines, False) for lines in close]

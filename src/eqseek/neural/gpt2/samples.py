"""A batch of texts, as tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.language.reading import stack

NONE = -1


class Samples(NamedTuple):
    """A row for each expression. Tokens are places in the sampler's alphabet."""

    tokens: Array
    lengths: Array  # with the token that ended it
    logs: Array  # of each token's chance, as it was drawn
    ended: Array  # false if it ran out of room
    given: Array  # how many tokens it began with, which the model did not choose
    avoided: Array  # a token that was ruled out as the first choice, or NONE

    @staticmethod
    def of(lines: Sequence[Sequence[int]], width: int) -> Samples:
        """Whole texts, each with its end."""
        lengths, count = np.array([*map(len, lines)], np.int64), len(lines)
        logs, given = np.zeros((count, width), np.float32), np.zeros(count, np.int64)
        return Samples(stack(lines, width), lengths, logs, lengths > 0, given, given + NONE)

    @staticmethod
    def begun(lines: Sequence[Sequence[int]], avoided: Sequence[int], width: int) -> Samples:
        """Beginnings, for a sampler to complete."""
        own = Samples.of(lines, width)
        return own._replace(given=own.lengths.copy(), avoided=np.array(avoided, np.int64))

    @property
    def chosen(self) -> Array:
        """Which of the tokens the model chose."""
        steps = np.arange(self.tokens.shape[1])
        return np.asarray((self.given[:, None] <= steps) & (steps < self.lengths[:, None]))

    def take(self, rows: Array) -> Samples:
        return Samples(*(field[rows] for field in self))

    def join(self, other: Samples) -> Samples:
        return Samples(*map(np.concatenate, zip(self, other, strict=True)))

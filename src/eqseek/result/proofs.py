"""What is known of one claim about a formula's shape."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Proof:
    claim: str  # in words, such as "increasing in age"
    status: Literal["proved", "refuted", "undecided"]
    points: tuple[dict[str, float], ...] = ()  # a counter-example: each point's inputs, by symbol
    values: tuple[float | None, ...] = ()  # the formula's at those points; None if it has none
    group: str | None = None  # of the counter-example
    is_active: bool = False  # whether the fitted constants are pressed against the claim

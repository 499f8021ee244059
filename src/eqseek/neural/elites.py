"""The best candidates of all rounds so far."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from eqseek.expression.formula import Formula


class Elite(NamedTuple):
    tokens: tuple[int, ...]  # as they were written, to be learnt from
    formula: Formula  # fitted to the training rows
    r2: float
    reward: float


def best_of(elites: Iterable[Elite], count: int) -> tuple[Elite, ...]:
    """By falling reward. Those that fit equally are one function, of which one writing stays."""
    distinct: dict[str, Elite] = {}
    for elite in sorted(elites, key=lambda elite: -elite.reward):
        distinct.setdefault(f"{1 - elite.r2:.3e}", elite)
    return tuple(distinct.values())[:count]

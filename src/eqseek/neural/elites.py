"""The best candidates of all rounds so far."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from eqseek.expression.formula import Formula


class Elite(NamedTuple):
    tokens: tuple[int, ...]  # as they were written, to be learnt from
    formula: Formula  # fitted to the training rows
    r2: float
    reward: float


def admit(elites: tuple[Elite, ...], contenders: Iterable[Elite], room: int) -> tuple[Elite, ...]:
    """The best of both. All go by falling reward, so the first contender to fail is the last made.

    Those that fit equally are one function, of which one writing stays.
    """
    bar = elites[-1].reward if len(elites) == room else 0
    known = {elite.tokens for elite in elites}
    worthy = takewhile(lambda contender: contender.reward > bar, contenders)
    newcomers = [contender for contender in worthy if contender.tokens not in known]
    distinct: dict[str, Elite] = {}
    for elite in sorted([*elites, *newcomers], key=lambda elite: -elite.reward):
        distinct.setdefault(f"{1 - elite.r2:.3e}", elite)
    return tuple(distinct.values())[:room]

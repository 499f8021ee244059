"""The sources of candidates that a user can choose among. A new engine is one row."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from eqseek.scoring.dataset import Dataset
from eqseek.scoring.proposer import Proposer
from eqseek.scoring.result import Stop
from eqseek.search.monomial_search import MonomialSearch


class Engine(NamedTuple):
    proposer: Callable[[Dataset, frozenset[str], int], Proposer]  # data, operators, largest size
    stops: tuple[Stop, ...]  # the findings that end a run before its budget does


def _self_training(data: Dataset, operators: frozenset[str], _: int, learn: bool) -> Proposer:
    from eqseek.neural.set_lstm.proposer import SelfTrainingProposer  # imports torch

    return SelfTrainingProposer(data, operators, learn)


ENGINES = {
    "search": Engine(MonomialSearch, ("exact", "noise-level")),
    "selftrain": Engine(partial(_self_training, learn=True), ("exact",)),
    "selftrain-frozen": Engine(partial(_self_training, learn=False), ("exact",)),
}

"""The sources of candidates that a user can choose among. A new engine is one row."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from eqseek.errors import InputError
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


def _ppo(
    data: Dataset, operators: frozenset[str], _: int, learn: bool, model: str = "compact"
) -> Proposer:
    from eqseek.neural.gpt2.proposer import PPOProposer  # imports torch and transformers

    return PPOProposer(data, operators, model, learn)


ENGINES = {
    "search": Engine(MonomialSearch, ("exact", "noise-level")),
    "selftrain": Engine(partial(_self_training, learn=True), ("exact",)),
    "selftrain-frozen": Engine(partial(_self_training, learn=False), ("exact",)),
    "ppo": Engine(partial(_ppo, learn=True), ("exact",)),
    "ppo-frozen": Engine(partial(_ppo, learn=False), ("exact",)),
}


def find_engine(name: object) -> Engine:
    """A row of the table. PPO's name can go on to choose its model, as in ppo:gpt2."""
    row, colon, model = str(name).partition(":")
    if not isinstance(name, str) or row not in ENGINES or (colon and not (model and "ppo" in row)):
        raise InputError(f"unknown engine {name!r}; choose from: {' '.join(ENGINES)} ppo:MODEL")
    engine = ENGINES[row]
    if not model:
        return engine
    proposer: Callable[..., Proposer] = engine.proposer
    return engine._replace(proposer=partial(proposer, model=model))

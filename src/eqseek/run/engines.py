"""The sources of candidates that a user can choose among. A new engine is one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.result.record import Stop
from eqseek.search.strategies import make_strategies
from eqseek.selection.proposer import Problem, Proposer


class Engine(NamedTuple):
    proposers: Callable[[Problem], Sequence[Proposer]]
    stops: tuple[Stop, ...]  # the findings that end a run before its budget does
    is_parallel: bool = False  # a network learns in one chain of tasks, on threads of its own


def _self_training(problem: Problem, learn: bool) -> list[Proposer]:
    from eqseek.neural.set_lstm.proposer import SelfTrainingProposer  # imports torch

    return [SelfTrainingProposer(problem.data, problem.operators, learn)]


def _ppo(problem: Problem, learn: bool, model: str = "compact") -> list[Proposer]:
    from eqseek.neural.gpt2.proposer import PPOProposer  # imports torch and transformers

    return [PPOProposer(problem.data, problem.operators, model, learn)]


_FOUND: tuple[Stop, ...] = ("exact", "tolerance")
ENGINES = {
    "search": Engine(make_strategies, (*_FOUND, "noise-level", "plateau"), is_parallel=True),
    "selftrain": Engine(partial(_self_training, learn=True), _FOUND),
    "selftrain-frozen": Engine(partial(_self_training, learn=False), _FOUND),
    "ppo": Engine(partial(_ppo, learn=True), _FOUND),
    "ppo-frozen": Engine(partial(_ppo, learn=False), _FOUND),
}


def find_engine(name: object) -> Engine:
    """A row of the table. PPO's name can go on to choose its model, as in ppo:gpt2."""
    row, colon, model = str(name).partition(":")
    if not isinstance(name, str) or row not in ENGINES or (colon and not (model and "ppo" in row)):
        raise InputError(f"unknown engine {name!r}; choose from: {' '.join(ENGINES)} ppo:MODEL")
    engine = ENGINES[row]
    if not model:
        return engine
    proposers: Callable[..., Sequence[Proposer]] = engine.proposers
    return engine._replace(proposers=partial(proposers, model=model))

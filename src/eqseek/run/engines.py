"""The sources of candidates that a user can choose among. A new engine is one row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.search.strategies import make_strategies
from eqseek.selection.proposer import Problem, Proposer


class Engine(NamedTuple):
    proposers: Callable[[Problem], Sequence[Proposer]]
    has_models: bool = False  # whether its name can go on to choose a network
    is_parallel: bool = False  # a network learns in one chain of tasks, on threads of its own


def _self_training(problem: Problem, learn: bool, model: str = "large") -> list[Proposer]:
    from eqseek.neural.set_lstm.proposer import self_training  # imports torch

    return [self_training(problem.data, problem.operators, model, learn)]


def _ppo(problem: Problem, learn: bool, model: str = "leaves") -> list[Proposer]:
    from eqseek.neural.gpt2.proposer import PPOProposer  # imports torch and transformers

    return [PPOProposer(problem.data, problem.operators, model, learn)]


ENGINES = {
    "search": Engine(make_strategies, is_parallel=True),
    "selftrain": Engine(partial(_self_training, learn=True), has_models=True),
    "selftrain-frozen": Engine(partial(_self_training, learn=False), has_models=True),
    "ppo": Engine(partial(_ppo, learn=True), has_models=True),
    "ppo-frozen": Engine(partial(_ppo, learn=False), has_models=True),
}


def find_engine(name: object) -> Engine:
    """A row of the table. A network's name can go on to choose its model, as in ppo:gpt2."""
    row, colon, model = str(name).partition(":")
    engine = ENGINES.get(row) if isinstance(name, str) else None
    if engine is None or (colon and not (model and engine.has_models)):
        choices = f"{' '.join(ENGINES)} selftrain:MODEL ppo:MODEL"
        raise InputError(f"unknown engine {name!r}; choose from: {choices}")
    if not model:
        return engine
    proposers: Callable[..., Sequence[Proposer]] = engine.proposers
    return engine._replace(proposers=partial(proposers, model=model))

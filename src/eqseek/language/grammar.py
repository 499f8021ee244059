"""Masks that leave a writer only the tokens from which a formula can still be finished.

The grammar is a finite automaton, since brackets have a greatest depth. So masking a batch is one
look-up in a table, in any array library.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.vocabulary import EOS, PAD, SPECIALS, VAR, Vocabulary

S = TypeVar("S")

MAX_DEPTH = 6
DONE = 0  # the state after EOS, in which only padding follows
_DIGITS = tuple("0123456789")


class Grammar(NamedTuple):
    """A formula over n columns starts in state n."""

    moves: Array  # [state, token] -> the next state
    allowed: Array  # [tokens written so far, state, token]

    def masks(self, columns: int, tokens: Array) -> Array:
        """What was allowed at each step of sequences that start with SOS."""
        states = np.full(len(tokens), columns)
        masks = np.empty((len(tokens), tokens.shape[1] - 1, self.moves.shape[1]), bool)
        for step, written in enumerate(tokens.T[1:]):
            masks[:, step], states = self.allowed[step, states], self.moves[states, written]
        return masks

    def admits(self, state: int, tokens: Iterable[int]) -> bool:
        """Whether the tokens, which follow SOS, may be written from that first state."""
        for step, token in enumerate(tokens):
            if step == len(self.allowed) or not self.allowed[step, state, token]:
                return False
            state = int(self.moves[state, token])
        return True


class _State(NamedTuple):
    mode: str
    columns: int = 0
    depth: int = 0
    digits: str = ""  # of the column index that is being written


def _operand(state: _State, functions: list[str]) -> Iterator[tuple[str, _State]]:
    yield SPECIALS[VAR], state._replace(mode="index")
    yield from ((digit, state._replace(mode="whole")) for digit in _DIGITS)
    if state.mode == "signed":
        yield "-", state._replace(mode="unsigned")
    if state.depth < MAX_DEPTH:
        yield "(", state._replace(mode="signed", depth=state.depth + 1)
        yield from ((name, state._replace(mode="call")) for name in functions)


def _after_operand(state: _State, signs: list[str]) -> Iterator[tuple[str, _State]]:
    for sign in signs:
        yield sign, _State("unsigned" if sign in "+-" else "signed", state.columns, state.depth)
    if state.depth:
        yield ")", _State("closed", state.columns, state.depth - 1)
    else:
        yield SPECIALS[EOS], _State("done")


def _moves(state: _State, signs: list[str], functions: list[str]) -> Iterator[tuple[str, _State]]:
    mode = state.mode
    if mode == "done":
        yield SPECIALS[PAD], state
    elif mode in ("signed", "unsigned"):
        yield from _operand(state, functions)
    elif mode == "call":
        yield "(", state._replace(mode="signed", depth=state.depth + 1)
    elif mode == "index":
        for digit in _DIGITS:
            if state.digits != "0" and int(state.digits + digit) < state.columns:
                yield digit, state._replace(digits=state.digits + digit)
    elif mode != "closed":
        longer = state._replace(mode="whole" if mode == "whole" else "fraction")
        yield from ((digit, longer) for digit in _DIGITS)
        if mode == "whole":
            yield ".", state._replace(mode="point")
    if mode in ("closed", "whole", "fraction") or state.digits:
        yield from _after_operand(state, signs)


@lru_cache(maxsize=16)
def make_grammar(
    tokens: tuple[str, ...], columns: int, max_length: int, operators: frozenset[str] | None = None
) -> Grammar:
    """For formulas over up to `columns` columns, which end within `max_length` tokens."""
    vocabulary = Vocabulary(tokens)
    signs = [s for s in "+-*/^" if operators is None or s.replace("^", "**") in operators]
    functions = [name for name in vocabulary.functions if operators is None or name in operators]
    states = [_State("done"), *(_State("signed", count) for count in range(1, columns + 1))]

    def moves(state: _State) -> list[tuple[int, _State]]:
        return [(vocabulary.ids[token], to) for token, to in _moves(state, signs, functions)]

    return tabulate(states, moves, max_length, len(tokens))


def tabulate(
    states: list[S], follow: Callable[[S], Iterable[tuple[int, S]]], max_length: int, width: int = 0
) -> Grammar:
    """Any automaton as tables, from its final state and its first ones. They keep their places."""
    numbers, edges = {state: k for k, state in enumerate(states)}, []
    for k, state in enumerate(states):  # the list grows as states are reached
        for token, reached in follow(state):
            if numbers.setdefault(reached, len(states)) == len(states):
                states.append(reached)
            edges.append((k, token, numbers[reached]))
    sources, labels, targets = np.transpose(edges)
    moves = np.full((len(states), max(width, labels.max() + 1)), DONE)
    moves[sources, labels] = targets
    allowed = np.zeros((max_length, *moves.shape), bool)
    can_finish = np.arange(len(states)) == DONE
    for step in reversed(range(max_length)):
        allowed[step, sources, labels] = can_finish[targets]
        can_finish = np.asarray(allowed[step].any(axis=1))
    return Grammar(moves, allowed)

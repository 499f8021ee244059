"""The mask under which every line of tokens is a skeleton.

Beyond parsing, it keeps a monomial's columns in order, and rules out parts that say nothing: a
bracket of one term, a function of a constant, a second constant in a sum, and a power of exp.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eqseek.language.grammar import Grammar, tabulate
from eqseek.language.skeletons.tokens import (
    BRACKET,
    CLOSE,
    FIRST_COLUMN,
    FIRST_HEAD,
    FIRST_POWER,
    FREE_LEAF,
    HEADS,
    LONGEST,
    SIZE,
    TERM,
)
from eqseek.language.vocabulary import EOS, PAD

START = 1  # the state before the first token, as in `Grammar.masks(START, tokens)`
DEEPEST = 4  # factors within factors


class _State(NamedTuple):
    mode: str
    # For the whole and then each open factor, whether it still needs another term.
    needs: tuple[bool, ...] = ()
    next_column: int = 0
    is_sum: bool = False  # the whole


def _moves(
    state: _State, columns: int, heads: list[str], free: bool
) -> Iterator[tuple[int, _State]]:
    mode, needs, next_column, is_sum = state
    if mode == "done":
        yield PAD, state
        return
    if mode in ("head", "column"):
        raised = state._replace(mode="raised" if mode == "head" else "monomial")
        yield from ((token, raised) for token in range(FIRST_POWER, FIRST_COLUMN))
    if mode in ("head", "raised"):
        yield TERM, _State("first", needs, 0, is_sum)
        return
    if mode == "start":
        yield TERM, _State("first", (True,), 0, True)
    elif mode != "later" and (is_sum or len(needs) > 1):
        yield TERM, _State("later", (*needs[:-1], False), 0, is_sum)
    if mode not in ("start", "closed"):
        for column in range(next_column, columns):
            yield FIRST_COLUMN + column, _State("column", needs, column + 1, is_sum)
        if free:
            yield FREE_LEAF, _State("closed", needs, 0, is_sum)
    for head in heads if len(needs) <= DEEPEST else ():
        opened = _State("raised" if head == "exp" else "head", (*needs, head == BRACKET), 0, is_sum)
        yield FIRST_HEAD + HEADS.index(head), opened
    if mode not in ("first", "later") and not needs[-1]:
        closed = _State("closed", needs[:-1], 0, is_sum)
        yield (CLOSE, closed) if len(needs) > 1 else (EOS, _State("done"))


@lru_cache(maxsize=32)
def skeleton_grammar(
    columns: int,
    operators: frozenset[str] | None = None,
    max_length: int = LONGEST,
    free: bool = False,
) -> Grammar:
    """For skeletons over so many columns, whose functions are among the operators.

    `free` allows the leaf `x?`.
    """
    heads = [head for head in HEADS if operators is None or head in operators or head == BRACKET]
    states = [_State("done"), _State("start", (False,))]
    return tabulate(states, lambda state: _moves(state, columns, heads, free), max_length, SIZE)

"""Which tokens can come next in an expression that keeps to a prompt, under any tokenizer.

The syntax is over words. A tokenizer may spell a word with several tokens, and one word may begin
another (x_1, x_10), so a state holds every word that the tokens so far could be part of.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from eqseek.expression.precedence import INFIX, SUM
from eqseek.language.grammar import MAX_DEPTH, Grammar, tabulate
from eqseek.language.leaves import LeafPrompt
from eqseek.language.notation import POWERS, Notation
from eqseek.language.prompts import CONSTANT_NAME, Prompt
from eqseek.language.skeletons.grammar import START
from eqseek.language.skeletons.tokens import TOKENS
from eqseek.language.vocabulary import EOS

END = ""  # the word that a tokenizer spells with its end-of-text token
Spell = Callable[[str], tuple[int, ...]]
AnyPrompt = Prompt | LeafPrompt


class _Place(NamedTuple):
    mode: str
    depth: int  # open brackets; in prefix, operands still to come; of leaves, their grammar's state


_ENDED = _Place("ended", 0)
# For each word that may be under way: its remaining tokens, and the place after it.
State = tuple[tuple[tuple[int, ...], _Place], ...]
ENDED: State = (((), _ENDED),)


class Syntax:
    """The automaton of one prompt. It is finite if `max_depth` is."""

    def __init__(
        self, prompt: AnyPrompt, notation: Notation, spell: Spell, max_depth: float = math.inf
    ) -> None:
        self.spell, self.max_depth, self._moves = spell, max_depth, dict[State, dict[int, State]]()
        if isinstance(prompt, LeafPrompt):
            self.grammar, self.words, depth = prompt.grammar, self._skeleton, START
        else:
            self.leaves = [*prompt.names, CONSTANT_NAME]
            self.signs = [name for name in prompt.operators if name in INFIX]
            self.functions = [name for name in prompt.operators if name not in INFIX]
            self.words, depth = (self._infix, 0) if notation == "infix" else (self._prefix, 1)
        self.start: State = (((), _Place("spaced", depth)),)

    def moves(self, state: State) -> dict[int, State]:
        """The tokens that can come next, and the state after each."""
        if (reached := self._moves.get(state)) is None:
            spell, reached = self.spell, self._moves.setdefault(state, {})
            for rest, place in state:
                begun = [(rest, place)] if rest else [(spell(w), p) for w, p in self.words(place)]
                for tokens, after in begun:
                    reached[tokens[0]] = (*reached.get(tokens[0], ()), (tokens[1:], after))
        return reached

    def _skeleton(self, place: _Place) -> Iterator[tuple[str, _Place]]:
        moves, allowed = self.grammar.moves[place.depth], self.grammar.allowed[0, place.depth]
        for token in allowed.nonzero()[0].tolist() if place != _ENDED else ():
            after = _Place(place.mode, int(moves[token]))
            yield (END, _ENDED) if token == EOS else (f" {TOKENS[token]}", after)

    def _infix(self, place: _Place) -> Iterator[tuple[str, _Place]]:
        mode, depth = place
        if mode in ("closed", "powered"):
            for sign in self.signs:
                if (mode, sign) == ("powered", "**"):
                    continue  # the numeral would become a base
                is_spaced = INFIX[sign][0] == SUM
                following = "spaced" if is_spaced else "exponent" if sign == "**" else "tight"
                yield " " * is_spaced + sign, _Place(following, depth)
            yield (")", _Place("closed", depth - 1)) if depth else (END, _ENDED)
        elif mode != "ended":
            space, closed = " " * (mode == "spaced"), _Place("closed", depth)
            yield from ((space + leaf, closed) for leaf in self.leaves)
            if mode == "exponent":
                yield from ((str(power), _Place("powered", depth)) for power in POWERS.values())
            if depth < self.max_depth:
                inside = _Place("tight", depth + 1)
                yield from ((f"{space}{name}(", inside) for name in ("", *self.functions))

    def _prefix(self, place: _Place) -> Iterator[tuple[str, _Place]]:
        mode, needed = place
        if needed:
            fewer, more = _Place(mode, needed - 1), _Place(mode, needed + 1)
            yield from ((f" {leaf}", fewer) for leaf in self.leaves)
            unary = (*self.functions, *(POWERS if "**" in self.signs else ()))
            yield from ((f" {name}", place) for name in unary)
            if needed < self.max_depth:
                yield from ((f" {sign}", more) for sign in self.signs)
        elif mode != "ended":
            yield END, _ENDED


def tabulate_prompts(
    prompts: Sequence[AnyPrompt], notation: Notation, spell: Spell, max_tokens: int
) -> tuple[list[int], Grammar]:
    """The tokens that can occur, and a grammar over their places. Prompt k starts in state k + 1.

    The end of the text is in place 0, and pads what has ended.
    """
    syntaxes = [Syntax(prompt, notation, spell, MAX_DEPTH) for prompt in prompts]
    places, final = {spell(END)[0]: 0}, (0, ENDED)

    def follow(state: tuple[int, State]) -> Iterator[tuple[int, tuple[int, State]]]:
        if state == final:
            yield 0, final
        for token, reached in syntaxes[state[0]].moves(state[1]).items():
            after = final if reached == ENDED else (state[0], reached)
            yield places.setdefault(token, len(places)), after

    grammar = tabulate([final, *enumerate(each.start for each in syntaxes)], follow, max_tokens)
    return list(places), grammar

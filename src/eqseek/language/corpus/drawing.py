"""Draws one expression with its prompt: a shape, its operators and leaves, then its constants."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from eqseek.expression.random_formulas import Odds
from eqseek.expression.random_trees import random_shape
from eqseek.language.corpus.recipe import Recipe
from eqseek.language.notation import ARITIES, offered_as
from eqseek.language.prompts import CONSTANT_NAME, Prompt

# A prompt's variables are the first few, as a table's are; or any of the base; or any at all.
_LISTS = Odds({"first": 55, "base": 33, "beyond": 10, "long": 2})
SHORT_LISTS = 0.8  # how likely a list is, against one that is shorter by one
CONSTANT_EXPONENT = 0.65  # the chance that an exponent which is a leaf is a constant
_C = [CONSTANT_NAME]


class Drawer:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.chance = recipe, Random(recipe.seed)
        weights = recipe.operators
        self.operators = {
            arity: Odds({word: w for word, w in weights.items() if ARITIES[word] == arity})
            for arity in sorted({ARITIES[word] for word in weights})
        }
        self.offered = sorted({offered_as(word) for word in weights})
        self.lengths = Odds({n: SHORT_LISTS**n for n in range(1, recipe.variables + 1)})

    def variables(self) -> Sequence[int]:
        """Those of a prompt. Its expression uses some, and the rest are its extra ones."""
        chance, recipe = self.chance, self.recipe
        kind, length = _LISTS(chance), self.lengths(chance)
        if kind == "long":
            length = min(recipe.variables + length, recipe.last_variable)
        if kind in ("first", "long"):
            return range(1, length + 1)
        last = recipe.variables if kind == "base" else recipe.last_variable
        return chance.sample(range(1, last + 1), length)

    def expression(self, variables: Sequence[int]) -> list[str]:
        """As words in prefix."""
        size = self.chance.randint(1, self.recipe.max_operators)
        shape = random_shape(self.chance, size, tuple(self.operators))
        return self._grow(iter(shape), variables, "")

    def prompt(self, variables: Sequence[int], words: Sequence[str]) -> Prompt:
        """It offers the expression's operators, and any number of the others."""
        used = {offered_as(word) for word in words if word in ARITIES}
        others = [name for name in self.offered if name not in used]
        extra = self.chance.sample(others, self.chance.randint(0, len(others)))
        return Prompt.of(variables, [*used, *extra])

    def _grow(self, shape: Iterator[int], variables: Sequence[int], parent: str) -> list[str]:
        chance, share, arity = self.chance, self.recipe.constant_share, next(shape)
        word = self.operators[arity](chance) if arity else f"x_{chance.choice(variables)}"
        operands = [self._grow(shape, variables, word) for _ in range(arity)]
        if arity == 2:
            side = int(word == "**" and len(operands[1]) == 1) or int(chance.random() < 0.5)
            odds = CONSTANT_EXPONENT if word == "**" and side else 2 * share
            if len(operands[side]) == 1 and chance.random() < odds:
                operands[side] = _C
        words = sum(operands, [word])
        # A constant goes only where one placed on the parent would not do the same.
        for sign, kin in (("*", ("*", "/")), ("+", ("+", "-"))):
            if parent not in kin and chance.random() < share and sign in self.offered:
                words = ["*", *_C, *words] if sign == "*" else ["+", *words, *_C]
        return words

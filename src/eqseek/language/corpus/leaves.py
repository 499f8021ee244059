"""Draws a corpus in the leaf notation, from the generator of random laws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import msgspec

from eqseek.errors import check_whole
from eqseek.language.corpus.records import LeafRecord
from eqseek.language.leaves import LeafPrompt, in_order, shuffled, to_text
from eqseek.language.skeletons.laws import WIDTHS, cleared, draw_law
from eqseek.language.skeletons.tokens import (
    BRACKET,
    COLUMNS,
    FIRST_COLUMN,
    FREE_LEAF,
    LONGEST,
    TOKENS,
    Term,
    spell,
)

FREE_PROMPTS = 0.7  # the share that offer x?, as PPO's do; the others teach a prior over laws
# A free leaf covers every monomial, but is slower to fit and may settle on the wrong one.
FREE_SUMS = 0.3  # the share of sums in which every leaf is free
FREE_COLUMN = 0.25  # in the others, the chance for each column that it makes its leaf a free one
KEPT_COLUMN = 0.4  # and that a free leaf still has it written, as a start
_BLANKED = [0] * COLUMNS


@dataclass(frozen=True)
class LeafRecipe:
    size: int = 500_000  # skeletons, with repeats: how often each comes is what a model learns
    seed: int = 0
    variables: int = COLUMNS  # the most in a prompt

    def __post_init__(self) -> None:
        check_whole("the size of the corpus", self.size, 10, 10**8)
        check_whole("the seed", self.seed, 0)
        check_whole("the number of variables", self.variables, 1, COLUMNS)


def draw_records(
    recipe: LeafRecipe, tallies: dict[str, Counter[Any]]
) -> Iterator[tuple[object, bytes]]:
    """Each line of the corpus, after its family: the skeleton with its columns blanked."""
    chance = Random(recipe.seed)
    while True:
        if (width := WIDTHS(chance)) > recipe.variables:
            continue
        prompt, law = LeafPrompt(width, chance.random() < FREE_PROMPTS), draw_law(width, chance)
        written = with_free_leaves(law, chance) if prompt.is_free else cleared(law)
        if len(line := in_order(shuffled(written, chance))) >= LONGEST or not prompt.admits(line):
            tallies["rejected"]["degenerate" if len(line) < LONGEST else "too_long"] += 1
            continue
        tallies["word_uses"].update(TOKENS[token] for token in line if token < FIRST_COLUMN)
        tallies["length"][len(line)] += 1
        tallies["free_leaves"][line.count(FREE_LEAF)] += 1
        tallies["variables"][width] += 1
        record = LeafRecord(prompt.text, text := to_text(line), f"{prompt.text} {text}")
        yield bytes(spell(written, _BLANKED)), msgspec.json.encode(record) + b"\n"


def with_free_leaves(terms: list[Term], chance: Random, head: str = "") -> list[Term]:
    """With some leaves left to the fitter."""
    is_whole, freed = chance.random() < FREE_SUMS, []
    for exponents, factors, _ in terms:
        own = [
            each._replace(terms=with_free_leaves(each.terms, chance, each.head)) for each in factors
        ]
        share = 1 if is_whole and exponents else 1 - (1 - FREE_COLUMN) ** len(exponents)
        if chance.random() < (share or FREE_COLUMN * bool(factors)):
            kept = {j: power for j, power in exponents.items() if chance.random() < KEPT_COLUMN}
            freed.append(Term(kept, own, True))
        else:
            freed.append(Term(exponents, own))
    if is_whole and head == BRACKET and all(map(any, freed)) and not freed[0].factors:
        freed[0] = Term({}, [])  # a + b is a*(1 + b/a)
    return freed

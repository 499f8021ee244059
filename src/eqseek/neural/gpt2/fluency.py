"""How well a model writes: whether its expressions parse, keep to their prompts, and differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.operators import VARIABLE
from eqseek.language.leaves import LeafPrompt, to_line
from eqseek.language.notation import read_expression
from eqseek.language.prompt_grammar import AnyPrompt
from eqseek.language.prompts import LAST_VARIABLE, Prompt
from eqseek.language.skeletons.tokens import COLUMNS, FIRST_COLUMN, count_parts, read, spell
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.neural.gpt2.sampling import Sampler, Spread

BATCH = 125  # prompts at once; a full GPT-2 holds about 10 MB for each
UNSEEN_NUMBERS = 4  # beyond the corpus's last variable


class Fluency(NamedTuple):
    """One sample for each prompt, at a temperature of 1."""

    prompts: int
    parsed: float  # the share that end in time and are one whole expression
    kept: float  # and use only what their prompt offers
    distinct: float  # the share of those that are unlike any before
    forms: float  # or unlike any under a renaming of variables
    size: float  # their mean number of nodes; of a skeleton, terms and factors
    uses_last: float  # the share of them that use their prompt's last variable
    examples: list[str]


def with_unseen_variables(prompts: Sequence[Prompt], last_seen: int, seed: int) -> list[Prompt]:
    """Each prompt, with its last variable replaced by one that the corpus never had."""
    chance, unseen = Random(seed), range(last_seen + 1, LAST_VARIABLE + 1)[:UNSEEN_NUMBERS]
    if not unseen:
        raise InputError("the corpus has every variable, so none is unseen; pass --unseen 0")
    return [
        Prompt.of([*each.variables[:-1], chance.choice(unseen)], each.operators) for each in prompts
    ]


class _Reading(NamedTuple):
    """What a text that parses is."""

    is_kept: bool  # to its prompt
    identity: object
    form: object
    size: int
    uses_last: bool


def fluency(
    model: ExpressionModel,
    prompts: Sequence[AnyPrompt],
    mask: bool = False,
    seed: int = 0,
    observe: Callable[[float], None] | None = None,
) -> Fluency:
    chance, written = np.random.default_rng(seed), dict[int, tuple[str, bool]]()
    for places in _batches(prompts):
        distinct = [prompts[place] for place in places]
        count = len(places) if len(set(distinct)) == 1 else 1
        sampler = Sampler(model, distinct[::count], mask)
        samples = sampler.sample(model, count, Spread(), chance)
        texts = zip(sampler.texts(model, samples), samples.ended.tolist(), strict=True)
        written.update(zip(places, texts, strict=True))
        if observe:
            observe(len(written) / len(prompts))
    readings = [_read(model, prompt, *written[place]) for place, prompt in enumerate(prompts)]
    kept = [each for each in readings if each and each.is_kept]
    count = max(len(kept), 1)
    return Fluency(
        len(prompts),
        sum(each is not None for each in readings) / len(prompts),
        len(kept) / len(prompts),
        len({each.identity for each in kept}) / count,
        len({each.form for each in kept}) / count,
        sum(each.size for each in kept) / count,
        sum(each.uses_last for each in kept) / count,
        [written[place][0] for place in range(min(len(prompts), 3))],
    )


def _batches(prompts: Sequence[AnyPrompt]) -> Iterator[list[int]]:
    """Prompts that begin alike share that work. Each for leaves has a large grammar of its own."""
    order = sorted(range(len(prompts)), key=lambda place: prompts[place][:2])
    for _, group in groupby(order, lambda k: isinstance(prompts[k], LeafPrompt) and prompts[k]):
        places = list(group)
        yield from (places[start : start + BATCH] for start in range(0, len(places), BATCH))


def _read(model: ExpressionModel, prompt: AnyPrompt, text: str, has_ended: bool) -> _Reading | None:
    if not has_ended:
        return None
    try:
        if isinstance(prompt, LeafPrompt):
            return _read_leaves(prompt, to_line(text))
        formula = read_expression(text, model.label.notation)
    except InputError:
        return None
    uses_last = prompt.variables[-1] - 1 in formula.columns
    return _Reading(prompt.admits(formula), formula, _renamed(formula), len(formula), uses_last)


def _read_leaves(prompt: LeafPrompt, line: list[int]) -> _Reading | None:
    if not LeafPrompt(COLUMNS).admits(line):
        return None
    skeleton, uses_last = read(line), FIRST_COLUMN + prompt.columns - 1 in line
    identity, form = tuple(spell(skeleton)), tuple(spell(skeleton, [0] * COLUMNS))
    return _Reading(prompt.admits(line), identity, form, count_parts(skeleton), uses_last)


def _renamed(formula: Formula) -> Formula:
    """With its variables numbered in order of appearance."""
    columns = dict.fromkeys(node.link for node in formula if node.op == VARIABLE)
    return formula.with_columns({column: place for place, column in enumerate(columns)})

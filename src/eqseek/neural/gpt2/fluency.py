"""How well a model writes: whether its expressions parse, keep to their prompts, and differ."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.operators import VARIABLE
from eqseek.language.notation import read_expression
from eqseek.language.prompts import LAST_VARIABLE, Prompt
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
    size: float  # their mean number of nodes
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


def fluency(
    model: ExpressionModel,
    prompts: Sequence[Prompt],
    mask: bool = False,
    seed: int = 0,
    observe: Callable[[float], None] | None = None,
) -> Fluency:
    chance, written = np.random.default_rng(seed), dict[int, tuple[str, bool]]()
    # Prompts that begin alike share that work, if they are in one batch.
    order = sorted(range(len(prompts)), key=prompts.__getitem__)
    for start in range(0, len(order), BATCH):
        places = order[start : start + BATCH]
        sampler = Sampler(model, [prompts[place] for place in places], mask)
        samples = sampler.sample(model, 1, Spread(), chance)
        texts = zip(sampler.texts(model, samples), samples.ended.tolist(), strict=True)
        written.update(zip(places, texts, strict=True))
        if observe:
            observe(len(written) / len(prompts))
    formulas = [_formula(model, *written[place]) for place in range(len(prompts))]
    kept = [(p, f) for p, f in zip(prompts, formulas, strict=True) if f and p.admits(f)]
    count = max(len(kept), 1)
    return Fluency(
        len(prompts),
        sum(formula is not None for formula in formulas) / len(prompts),
        len(kept) / len(prompts),
        len({formula for _, formula in kept}) / count,
        len({_renamed(formula) for _, formula in kept}) / count,
        sum(len(formula) for _, formula in kept) / count,
        sum(prompt.variables[-1] - 1 in formula.columns for prompt, formula in kept) / count,
        [written[place][0] for place in range(min(len(prompts), 3))],
    )


def _formula(model: ExpressionModel, text: str, has_ended: bool) -> Formula | None:
    try:
        return read_expression(text, model.label.notation) if has_ended else None
    except InputError:
        return None


def _renamed(formula: Formula) -> Formula:
    """With its variables numbered in order of appearance."""
    columns = dict.fromkeys(node.link for node in formula if node.op == VARIABLE)
    return formula.with_columns({column: place for place, column in enumerate(columns)})

"""Draws what the polynomials of a ratio are in: the columns, and a few functions of them."""

from __future__ import annotations

from collections import Counter

import numpy as np

from eqseek.expression.assembly import step, times
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all
from eqseek.search.context import SearchContext
from eqseek.search.strategies.ratios.rates import find_plain_rate, find_rate
from eqseek.search.strategies.ratios.relations import cheapest_products
from eqseek.search.subexpressions import inner_parts, plain_functions, plainer, simple_functions

HIGHEST_POWER, MOST_PARTS = 12, 3
SPARE_ROWS = 5  # beyond the lines, so that chance cannot close a relation
TARGET_COSTS = (0, 0, 0, 1, 2, 4, 8)  # the more, the lower Q's degree beside P's
ENTRY_COSTS = (0, 0, 0, 1, 6)  # of using an atom at all: the more, the fewer mixed products
JITTER = 0.25  # of the atoms' costs, so that each attempt reaches further in some direction
PLAIN_SHARE, PARTS_SHARE = 0.35, 0.35  # of attempts: on the bare columns, or with known parts
MIXED_SHARE, MIXED_ROWS = (
    0.5,
    201,
)  # of the others, on a long table: with functions of several kinds
RATE_LINES, PLAIN_ARGUMENTS = (8, 16, 24, 36), 50
# The columns that the first turns try as angles. One in a known wave counts for so many bends.
MOST_ANGLES, WAVE_WEIGHT = 3, 3
PLAIN_REACH = 0.04
FUNCTIONS = {
    "sin(u)": 0.55, "exp(u)": 0.07, "exp(-u)": 0.11, "log(u)": 0.1, "sqrt(u)": 0.1,
    "u**(1/3)": 0.07,
}  # fmt: skip
ARGUMENTS = {"u": 0.42, "log(u)": 0.15, "1/u": 0.08, "u*v": 0.12, "u/v": 0.08, "u*(1 - v)": 0.05,
             "u*log(1 + v)": 0.05, "u*log(v)": 0.05}  # fmt: skip


def draw_costs(count: int, is_first: bool, rng: np.random.Generator) -> Array:
    """Of each power of each atom, and then of the target's."""
    entry, target = (0, 0) if is_first else (rng.choice(ENTRY_COSTS), rng.choice(TARGET_COSTS))
    slopes = rng.lognormal(0, JITTER / 10 if is_first else JITTER, (count, 1))
    exponents = np.arange(HIGHEST_POWER + 1)
    last = np.where(exponents < 2, exponents * (target + 0.01), np.inf)
    return np.vstack([slopes * (exponents + entry * (exponents > 0)), last])


def _known_functions(context: SearchContext) -> list[Formula]:
    return [part for part in inner_parts(context.known[-4:])[0] if len(part.split()[1]) == 1]


def _mixed(context: SearchContext, columns: list[int]) -> list[Formula]:
    """Functions of several kinds: those of good formulas without their constants, and others."""
    rng, known = context.rng, plain_functions(context.known[-6:])
    simple = simple_functions(columns)
    parts = [known[k] for k in rng.permutation(len(known))[: rng.integers(MOST_PARTS + 1)]]
    parts += [simple[k] for k in rng.permutation(len(simple))[: rng.integers(1, MOST_PARTS + 2)]]
    lines = evaluate_all(parts, context.data.X[:MIXED_ROWS])
    return [part for part, line in zip(parts, lines, strict=True) if np.isfinite(line).all()]


def likeliest_atoms(context: SearchContext) -> list[list[Formula]]:
    """The bare columns; with the closest formula's functions; and with each column as an angle.

    The columns that good formulas bend most come first.
    """
    columns = context.some_columns()
    known = list(dict.fromkeys(plain_functions(context.known[-1:])))[:MOST_PARTS]
    bends = Counter(columns)
    for part in _known_functions(context):
        bends.update(dict.fromkeys(part.columns, WAVE_WEIGHT if _is_wave(part) else 1))
    angles = [j for j, _ in bends.most_common() if j in columns][:MOST_ANGLES]
    choices = [[], known, *([Formula.apply("sin", Formula.variable(j))] for j in angles)]
    sets = dict.fromkeys(tuple(_joined(context, columns, parts, True)) for parts in choices)
    return list(map(list, sets))


def _is_wave(part: Formula) -> bool:
    return part.split()[0] in ("sin", "cos", "tan")


def draw_atoms(context: SearchContext) -> list[Formula]:
    """The columns, with some of them replaced or joined by functions."""
    rng, columns, parts = context.rng, context.some_columns(), _known_functions(context)
    kind = rng.random()
    if kind < PLAIN_SHARE:
        chosen = []
    elif len(context.data) >= MIXED_ROWS and rng.random() < MIXED_SHARE:
        chosen = _mixed(context, columns)
    elif kind < PLAIN_SHARE + PARTS_SHARE and parts:
        places = rng.permutation(len(parts))[: rng.integers(1, MOST_PARTS + 1)]
        chosen = [plainer(parts[k], PLAIN_REACH) for k in places]
    else:
        bent = [j for part in parts for j in part.columns] + columns
        function = step(rng.choice(list(FUNCTIONS), p=list(FUNCTIONS.values())))
        some = np.unique(rng.choice(bent, rng.integers(1, MOST_PARTS + 1))).tolist()
        chosen = [function.compose(Formula.variable(j)) for j in some]
    return _joined(context, columns, chosen, False)


def _joined(
    context: SearchContext, columns: list[int], parts: list[Formula], is_lean: bool
) -> list[Formula]:
    """A root takes its column's place. So does a wave, often; or always, if `is_lean`."""
    atoms, rng, problem = [], context.rng, context.problem
    for part in parts:
        (name, operands), is_wave = part.split(), _is_wave(part)  # a pair spans every phase
        atoms += [Formula.apply(f, *operands) for f in ("sin", "cos")] if is_wave else [part]
        if name in ("sqrt", "**") or (is_wave and (is_lean or rng.random() < 0.6)):
            columns = [j for j in columns if j not in part.columns]
    atoms = [atom for atom in dict.fromkeys(atoms) if atom.operators <= problem.operators]
    return [*map(Formula.variable, columns), *atoms] or [Formula.number(1)]


def with_exponential(context: SearchContext) -> list[Formula] | None:
    """The columns, and an exponential of something that known formulas bend, if one fits."""
    rng, columns, parts = context.rng, context.some_columns(), _known_functions(context)
    bent = [j for part in parts for j in part.columns if j in columns] + columns
    texts = rng.choice(list(ARGUMENTS), PLAIN_ARGUMENTS, p=list(ARGUMENTS.values())).tolist()
    pairs = rng.choice(bent, (PLAIN_ARGUMENTS, 2)).tolist()
    arguments = list(dict.fromkeys(
        step(text if j != k or "v" not in text else "u").compose(*map(Formula.variable, (j, k)))
        for text, (j, k) in zip(texts, pairs, strict=True)
    ))  # fmt: skip
    operators = context.problem.operators
    arguments = [each for each in arguments if {"exp", *each.operators} <= operators]
    is_plain, count = len(columns) > 1 and rng.random() < 0.4, rng.choice(RATE_LINES)
    columns = [j for j in columns if j != pairs[0][0] or rng.random() < (0.7 if is_plain else 0.25)]
    atoms = list(map(Formula.variable, columns))
    sample = context.some_rows(3 * count + 10)
    costs = draw_costs(len(atoms) + 1, False, rng)[:-1, : 3 + (count > 8)]
    exponents = cheapest_products(costs, min(count, (len(sample) - SPARE_ROWS) // 2))
    if not (arguments and exponents[:, -1].any()):
        return None
    values = evaluate_all([*atoms, *arguments], sample.X)
    values, vectors = np.split(values, [len(atoms)])
    if is_plain:
        place = find_plain_rate(values, exponents, vectors, sample.y)
        return None if place is None else [*atoms, step("exp(-u)").compose(arguments[place])]
    rate = find_rate(values, exponents, vectors[0], sample.y)
    return None if rate is None else [*atoms, Formula.apply("exp", times(rate, arguments[0]))]

"""What a pool starts from: the columns, their monomials, and parts of the best formulas so far."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.expression.operators import Operator
from eqseek.jit.blocks import Array, to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.search.frame import Frame
from eqseek.search.monomials import Monomial, monomial_values, write_monomial
from eqseek.search.pursuit.pool import NOTHING, Pool, Ranking, merge

MONOMIALS, MOST_COLUMNS, LONGEST_PART = 400, 3, 14
EXPONENT_COSTS = {1: 0.0, -1: 0.6, 2: 1.2, -2: 1.8}
JITTER = 0.5  # of costs, so that each pool reaches further in some direction
RESCALINGS = (-1.2, 2.5)  # the range of a rescaled monomial's log-size, at its largest


class Leaves(NamedTuple):
    columns: Ranking
    monomials: Ranking
    parts: Ranking


@cache
def _small_monomials(width: int) -> tuple[Array, Array]:
    lines, costs = [], []
    for count in range(1, MOST_COLUMNS + 1):
        for exponents in product(EXPONENT_COSTS, repeat=count):
            for used in combinations(range(width), count):
                lines.append(np.bincount(used, exponents, width))
                costs.append(sum(EXPONENT_COSTS[exponent] for exponent in exponents))
    return np.array(lines), np.array(costs)


def _inner_parts(formulas: Sequence[Formula]) -> tuple[list[Formula], list[Formula]]:
    """The sums and functions within formulas; and the arguments and ratios that they depend on."""
    parts, groups = [], []

    def branch(row: Operator, *operands: Formula) -> Formula:
        whole = Formula.apply(row.name, *operands)
        if row.name not in ("*", "/", "**", "neg"):
            parts.append(whole)
            groups.append(Formula.apply("/", *operands) if row.arity == 2 else operands[0])
        return whole

    for formula in formulas:
        formula.fold(lambda node: Formula.of([node]), branch)
    return [part for part in parts if len(part) <= LONGEST_PART], groups


def _motifs(groups: Array, X: Array) -> Array:
    """The whole exponents of the monomials nearest to these values, and to their powers."""
    logs = np.log(np.abs(groups) + 1e-300)
    logs, inputs = logs[np.isfinite(logs).all(axis=1)], np.log(np.abs(X) + 1e-300)
    slopes = np.linalg.lstsq(inputs - inputs.mean(axis=0), logs.T, rcond=None)[0].T
    slopes = slopes[np.abs(slopes).max(axis=1) > 0.05]
    slopes /= np.abs(slopes).max(axis=1, keepdims=True)
    return np.concatenate([np.rint(power * slopes) for power in (1, -1, 2, -2)])


def plant(
    pool: Pool, table: Array, frame: Frame, known: Sequence[Formula], rng: np.random.Generator
) -> Leaves:
    """Add the leaves. Columns and groups that `known` formulas bend are ranked first."""
    X, width = table[:, frame.columns], len(frame.columns)
    parts, groups = _inner_parts(known)
    motifs, planted = np.zeros((0, width)), NOTHING
    if groups:
        values = evaluate_blocks([*groups, *parts], to_blocks(table))[:, : len(X)]
        motifs = _motifs(values[: len(groups)], X)
        planted = rng.permutation(pool.add(values[len(groups) :], parts.__getitem__))
    uses = np.count_nonzero(motifs, axis=0) + 0.1 * len(motifs) + 1
    column_costs = np.log(2 * uses.sum() / uses) + JITTER * rng.gumbel(size=width)
    lines, costs = _small_monomials(width)
    costs = costs + (lines != 0) @ column_costs + JITTER * rng.gumbel(size=len(costs))
    motifs, first, counts = np.unique(motifs, axis=0, return_index=True, return_counts=True)
    motifs = motifs[np.lexsort([first, -counts])]
    lines = np.concatenate([motifs, lines[np.argsort(costs)[:MONOMIALS]]])
    lines = lines[merge((1, np.arange(len(motifs))), (3, np.arange(len(motifs), len(lines))))]
    values = monomial_values(lines, X)

    def scaled(scales: Array) -> Ranking:
        return pool.add(
            values * scales[:, None],
            lambda k: write_monomial(Monomial.whole(scales[k], lines[k]), frame),
        )

    def rescaled() -> Ranking:
        return scaled(np.exp(rng.uniform(*RESCALINGS, len(lines))) / np.abs(values).max(axis=1))

    monomials = merge((3, scaled(np.ones(len(lines)))), (1, rescaled()), (0.3, rescaled()))
    order = np.argsort(column_costs)
    columns = pool.add(X.T[order], lambda k: Formula.variable(frame.columns[order[k]]))
    return Leaves(columns, pool.distinct(monomials), pool.distinct(planted))

"""What a pool starts from: the columns, their monomials, and parts of the best formulas so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all
from eqseek.search.strategies.sparse.pool import NOTHING, Pool, Ranking, merge
from eqseek.search.subexpressions import inner_parts, known_motifs
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import Monomial, monomial_values, write_monomial

MONOMIALS, MOST_COLUMNS = 400, 3
EXPONENT_COSTS = {1: 0.0, -1: 0.6, 2: 1.2, -2: 1.8}
JITTER = 0.5  # of costs, so that each pool reaches further in some direction
RESCALINGS = (-1.2, 2.5)  # the range of a rescaled monomial's log-size, at its largest


class Leaves(NamedTuple):
    columns: Ranking
    monomials: Ranking
    parts: Ranking


@cache
def _small_monomials(width: int) -> tuple[Array, Array]:
    vectors, costs = [], []
    for count in range(1, min(MOST_COLUMNS, width) + 1):
        used = np.eye(width)[list(combinations(range(width), count))]
        for exponents in product(EXPONENT_COSTS, repeat=count):
            vectors.append(np.array(exponents) @ used)
            costs += [sum(map(EXPONENT_COSTS.__getitem__, exponents))] * len(used)
    return np.concatenate(vectors), np.array(costs)


def plant(
    pool: Pool, table: Array, frame: Frame, known: Sequence[Formula], rng: np.random.Generator
) -> Leaves:
    """Add the leaves. Columns and groups that `known` formulas bend are ranked first."""
    X, width = table[:, frame.columns], len(frame.columns)
    parts, planted = inner_parts(known)[0], NOTHING
    slopes = known_motifs(known, table, frame.columns)
    bent = np.concatenate([np.rint(power * slopes) for power in (1, -1, 2, -2)])
    if parts:
        values = evaluate_all(parts, table)
        planted = rng.permutation(pool.add(values, parts.__getitem__))
    uses = np.count_nonzero(bent, axis=0) + 0.1 * len(bent) + 1
    column_costs = np.log(2 * uses.sum() / uses) + JITTER * rng.gumbel(size=width)
    vectors, costs = _small_monomials(width)
    costs = costs + (vectors != 0) @ column_costs + JITTER * rng.gumbel(size=len(costs))
    commonest = Counter(map(tuple, bent.tolist())).most_common()
    bent = np.array([vector for vector, _ in commonest]).reshape(-1, width)
    vectors = np.concatenate([bent, vectors[np.argsort(costs)[:MONOMIALS]]])
    vectors = vectors[merge((1, np.arange(len(bent))), (3, np.arange(len(bent), len(vectors))))]
    values = monomial_values(vectors, X)
    largest = np.abs(values).max(axis=1)

    def scaled(scales: Array) -> Ranking:
        return pool.add(
            values * scales[:, None],
            lambda k: write_monomial(Monomial.whole(scales[k], vectors[k]), frame),
        )

    def rescaled() -> Ranking:
        return scaled(np.exp(rng.uniform(*RESCALINGS, len(vectors))) / largest)

    monomials = merge((3, scaled(np.ones(len(vectors)))), (1, rescaled()), (0.3, rescaled()))
    order = np.argsort(column_costs)
    columns = pool.add(X.T[order], lambda k: Formula.variable(frame.columns[order[k]]))
    return Leaves(columns, pool.distinct(monomials), pool.distinct(planted))

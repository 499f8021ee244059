"""Puts the equations that were proposed for each unknown together, as systems worth integrating."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product

from eqseek.dynamics.search.moves import ALIKE
from eqseek.dynamics.search.prices import Known, Prices
from eqseek.dynamics.search.stepwise import ScoredRate
from eqseek.dynamics.search.terms import Shape, Term, TermSum
from eqseek.dynamics.search.unknowns import Equations

# Weights of a regression's likelihood. Its errors are not all noise, so its evidence may be less
# than it seems; and it sees less than an integration does, so a dearer equation may yet win.
DOUBTFUL = 0.15
TEMPERS = (1.0, 2.0, 0.4, DOUBTFUL, 0.05)
# Equations that are integrated: the best; and the best polynomials, and any others, of each size.
# A regression is whitened for one Jacobian, and can be far too hard on an equation with another.
BEST, PLAIN_OF_SIZE, OTHER_OF_SIZE = 5, 2, 1
MARGIN = 12.0  # nats behind the best, beyond which a longer equation has no excuse
PAIRS, SHARED_CONSTANT = 12, 4.0  # pairs of equations that are integrated; nats that a tie saves


def with_equations(system: Equations, changes: dict[int, TermSum]) -> Equations:
    return tuple(changes.get(k, equation) for k, equation in enumerate(system))


def is_polynomial(equation: TermSum) -> bool:
    return all(term.is_polynomial for term in equation.terms)


def polynomials(ranked: Sequence[ScoredRate]) -> Sequence[ScoredRate]:
    """Or all, if there are none."""
    return [each for each in ranked if is_polynomial(each.equation)] or ranked


def leaders(ranked: Sequence[ScoredRate]) -> list[ScoredRate]:
    """The best at each temper."""
    return [min(ranked, key=partial(_tempered, temper)) for temper in TEMPERS]


def promising(ranked: Sequence[ScoredRate], depth: int) -> list[ScoredRate]:
    """Of the equations for one unknown, from the best: those to try with the others held."""
    best = ranked[0]
    kept = [each for each in ranked[: BEST * depth] if each.length < best.length + MARGIN]
    fair = [each for each in ranked if each.cost < best.cost + MARGIN and each.equation.terms]
    for temper in (1.0, DOUBTFUL):
        counts: Counter[tuple[int, bool]] = Counter()
        for each in sorted(fair, key=partial(_tempered, temper)):
            counts[kind := (len(each.equation.terms), is_polynomial(each.equation))] += 1
            kept += [each] * (counts[kind] <= depth * (PLAIN_OF_SIZE if kind[1] else OTHER_OF_SIZE))
    return list(dict.fromkeys([*kept, *leaders(ranked)]))


def _tempered(temper: float, scored: ScoredRate) -> float:
    return temper * scored.nll + scored.cost


def assembled(proposed: Sequence[Sequence[ScoredRate]]) -> list[Equations]:
    """Each unknown's best at each temper, and each one's best polynomial."""
    plain = map(polynomials, proposed)
    lines = [*zip(*map(leaders, proposed), strict=True), *zip(*map(leaders, plain), strict=True)]
    return [tuple(each.equation for each in line) for line in lines]


def holders(
    ranked: Sequence[ScoredRate],
) -> dict[tuple[Shape, bool], tuple[ScoredRate, Term, float]]:
    """For each term and sign, the best equation that has it; with the term and its coefficient."""
    return {
        (term.shape, coefficient > 0): (scored, term, coefficient)
        for scored in reversed(ranked)
        for term, coefficient in scored.equation.pairs
    }


def sharing(
    system: Equations, proposed: Sequence[Sequence[ScoredRate]], prices: Sequence[Prices]
) -> Iterator[Equations]:
    """With two equations changed at once, to share a term that neither could afford alone."""
    found, held = [], list(map(holders, proposed))
    for j, k in combinations(range(len(system)), 2):
        for (shape, is_gain), is_opposed in product(held[j], (True, False)):
            is_present = shape in system[j].form and shape in system[k].form
            if is_present or not (other := held[k].get((shape, is_gain != is_opposed))):
                continue
            (first, term, a), (second, _, b) = held[j][shape, is_gain], other
            is_tied = is_opposed and abs(math.log(abs(a / b or 1e-300))) < ALIKE if b else False
            saving = prices[k].of_term(term, Known())
            saving += SHARED_CONSTANT * (is_tied + len(term.constants))
            loss = first.length - proposed[j][0].length + second.length - proposed[k][0].length
            found.append((loss - saving, {j: first.equation, k: second.equation}))
    found.sort(key=lambda pair: pair[0])
    return (with_equations(system, changes) for _, changes in found[:PAIRS])

"""Solves T(y)*Q = P, for polynomials P and Q in the columns and in a few functions of them.

The equation is linear in the coefficients, so on clean data one factorisation tries every pair of
polynomials with up to a few hundred terms between them, however useless each term is alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import powers, times, total
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all
from eqseek.search import transforms
from eqseek.search.context import SearchContext
from eqseek.search.strategies.ratios.atoms import (
    HIGHEST_POWER,
    MIXED_ROWS,
    MIXED_SHARE,
    MOST_ANGLES,
    SPARE_ROWS,
    draw_atoms,
    draw_costs,
    likeliest_atoms,
    with_exponential,
)
from eqseek.search.strategies.ratios.relations import (
    cheapest_products,
    first_relation,
    independent,
    products,
)
from eqseek.search.strategy import Opening, Sprint, Strategy
from eqseek.selection.proposer import Snapshot

LINES_PER_ATOM, MOST_LINES = (14, 30, 60), 330
MOST_TERMS, LAW_TERMS = 22, 12
CLOSE, EXACT = 1e-3, 1e-12  # relative errors: of a relation worth offering, and of a law
RATE_SHARE, RATE_EFFORT = 0.3, 200  # of attempts that first seek an exponential or a real power
FIRST_ATTEMPTS = (2, 3, 2, 1)  # in each first turn, by the number of columns: fewer are quicker
EFFORT, VIEW_EFFORT, QR_WORK = 40.0, 15, 200_000  # the last is the arithmetic in a unit of effort
ROOTS = {transforms.ROOT: 1.0, transforms.NEGATIVE_ROOT: 1.0}
# Few targets lie within the range of these, so each is tried where it is quick.
ANGLES, FEW_ATOMS = (transforms.ARCSINE, transforms.ARCCOSINE, transforms.ARCTANGENT), 5
TRANSFORMS = {
    transforms.LOGARITHM: 3,
    transforms.ARCSINE: 1,
    transforms.ARCCOSINE: 2,
    transforms.ARCTANGENT: 1,
    transforms.EXPONENTIAL: 1,
    transforms.SQUARE: 1,
    transforms.AREA_SINE: 0.7,
    transforms.AREA_TANGENT: 0.5,
}


class _Dictionary(NamedTuple):
    atoms: list[Formula]
    values: Array  # of the atoms
    exponents: Array  # of each product, from the simplest
    with_target: Array  # whether the product belongs to Q
    vectors: Array

    def polynomial(self, places: Array, coefficients: Array) -> Formula:
        pairs = zip(coefficients.tolist(), self.exponents[places].tolist(), strict=True)
        return total(times(value, *powers(self.atoms, own)) for value, own in pairs)


class Ratios(Strategy):
    SHARES, SPRINT = (1.3, 0.1, 0.5), Sprint(0.7)
    SMOOTHED_SHARE = 0.0

    def share(self, snapshot: Snapshot) -> float:
        """The attempts with mixed functions come on top of the others."""
        is_mixing = len(self.problem.data) >= MIXED_ROWS
        return super().share(snapshot) / (1 - MIXED_SHARE * is_mixing)

    def open(self, context: SearchContext) -> Opening:
        found, effort, _ = find_ratios(context)
        return Opening(candidates=found, effort=effort)


class FoundRatios(NamedTuple):
    formulas: tuple[Formula, ...]
    effort: float
    is_exact: bool  # whether any is


def find_ratios(context: SearchContext) -> FoundRatios:
    """The first turns go through the likeliest atoms in order. Later ones draw theirs."""
    count = FIRST_ATTEMPTS[min(len(context.problem.columns), len(FIRST_ATTEMPTS)) - 1]
    start = context.turn * count
    due = likeliest_atoms(context)[start : start + count] if start < 2 + MOST_ANGLES else []
    if not due:
        has_rate = context.rng.random() < RATE_SHARE
        atoms = (with_exponential(context) if has_rate else None) or draw_atoms(context)
        found = _attempt(context, atoms, False)
        return found._replace(effort=found.effort + RATE_EFFORT * has_rate)
    formulas, effort = tuple[Formula, ...](), 0.0
    for atoms in due:
        found = _attempt(context, atoms, True)
        formulas, effort = formulas + found.formulas, effort + found.effort
        if found.is_exact:
            return found._replace(effort=effort)
    return FoundRatios(formulas, effort, False)


def _attempt(context: SearchContext, atoms: list[Formula], is_plain: bool) -> FoundRatios:
    rng, operators = context.rng, context.problem.operators
    lines = LINES_PER_ATOM[1] if is_plain else rng.choice(LINES_PER_ATOM)
    count = min(len(atoms) * lines, MOST_LINES)
    sample = context.some_rows(count * 9 // 8 + 20)
    count = min(count, len(sample) - SPARE_ROWS)
    dictionary = _dictionary(atoms, sample.X, draw_costs(len(atoms), is_plain, rng), count)
    if dictionary is None:
        return FoundRatios((), EFFORT, False)
    views = [transforms.draw_view(each, sample.y, operators, rng) for each in (ROOTS, TRANSFORMS)]
    if is_plain and len(atoms) <= FEW_ATOMS:
        views += [view for view in ANGLES if view.suits(sample.y, operators)]
    formulas, effort, is_exact = list[Formula](), EFFORT, False
    for view in dict.fromkeys([transforms.PLAIN, *views]):
        effort += VIEW_EFFORT + count**2 * len(sample) / QR_WORK
        found, is_exact = _solve(dictionary, view.transform(sample.y)[0])
        formulas = [*([] if is_exact else formulas), *map(view.wrap, found)]
        if is_exact:
            break
    return FoundRatios(tuple(formulas), effort, is_exact)


def _dictionary(atoms: list[Formula], X: Array, costs: Array, count: int) -> _Dictionary | None:
    values = evaluate_all(atoms, X)
    sizes = np.abs(values).max(axis=1)
    costs[:-1][~((sizes > 1e-35) & (sizes < 1e35)), 1:] = np.inf
    exponents = cheapest_products(costs, count)
    vectors = products(values, exponents)
    if exponents[:, -1].sum() < 1 or len(vectors) < 3 or not np.isfinite(vectors).all():
        return None
    # Identities such as sin**2 + cos**2 = 1 are no relations, so what closes one is left out.
    plain = np.flatnonzero(exponents[:, -1] == 0)
    keys = exponents[:, :-1] @ (HIGHEST_POWER + 1.0) ** np.arange(len(atoms))
    kept = np.isin(keys, keys[plain[independent(vectors[plain])]])
    return _Dictionary(atoms, values, exponents[kept, :-1], exponents[kept, -1] > 0, vectors[kept])


def _solve(dictionary: _Dictionary, target: Array) -> tuple[list[Formula], bool]:
    """Writings of the first relation, and whether it is exact and short, as a law is."""
    with_target = dictionary.with_target
    vectors = np.where(with_target[:, None], dictionary.vectors * target, dictionary.vectors)
    relation = first_relation(vectors) if np.isfinite(vectors).all() else None
    if relation is None or len(relation[0]) > MOST_TERMS:
        return [], False
    places, coefficients = relation
    below = with_target[places]
    if below.all() or not below.any():
        return [], False
    coefficients = coefficients / coefficients[below][0]
    top, bottom = (
        coefficients[side] @ dictionary.vectors[places[side]] for side in (~below, below)
    )
    error = np.quantile(np.abs(top / bottom + target), 0.9) / np.median(np.abs(target))
    if not error < CLOSE:  # Q and P both nearly vanish
        return [], False
    above = dictionary.polynomial(places[~below], -coefficients[~below])
    denominator = dictionary.polynomial(places[below], coefficients[below])
    found = [Formula.apply("/", above, denominator.substitute({0: Formula.number(1)}))]
    if below.sum() > 1 and (~below).sum() > 2:
        divisors = _factors(dictionary, places[below], coefficients[below])
        found += _partial_fractions(dictionary, places[~below], divisors, target)
    return found, bool(error < EXACT and len(places) <= LAW_TERMS)


def _factors(
    dictionary: _Dictionary, places: Array, coefficients: Array
) -> list[tuple[Formula, Array]]:
    """A polynomial's linear factors, if it is in one atom and has real roots; or else itself."""
    exponents = dictionary.exponents[places]
    (used,) = np.nonzero(exponents.any(axis=0))
    if len(used) == 1 and (degrees := exponents[:, used[0]]).max() > 1:
        roots = np.roots(np.bincount(degrees, coefficients)[::-1])
        atom, values = dictionary.atoms[used[0]], dictionary.values[used[0]]
        if np.isreal(roots).all():
            return [(total([atom, times(-root)]), values - root) for root in roots.real.tolist()]
    whole = dictionary.polynomial(places, coefficients).substitute({0: Formula.number(1)})
    return [(whole, coefficients @ dictionary.vectors[places])]


def _partial_fractions(
    dictionary: _Dictionary, above: Array, divisors: Sequence[tuple[Formula, Array]], target: Array
) -> Iterator[Formula]:
    """A polynomial plus proper fractions, which is often the shorter writing."""
    exponents = dictionary.exponents
    divides = (exponents[:, None] - exponents[above]).max(axis=2).min(axis=1) <= 0
    firsts = np.sort(np.unique(exponents, axis=0, return_index=True)[1])
    places = firsts[divides[firsts]]
    scales = np.array([np.ones(len(target)), *(1 / values for _, values in divisors)])
    vectors = (dictionary.vectors[places, None] * scales).reshape(-1, len(target))
    if len(vectors) >= len(target) - SPARE_ROWS or not np.isfinite(vectors).all():
        return
    kept = independent(vectors)
    relation = first_relation(np.vstack([vectors[kept], target]))
    if relation and relation[0][-1] == len(kept):
        own, divisor = np.divmod(kept[relation[0][:-1]], len(scales))
        sums = {
            k: dictionary.polynomial(places[own[divisor == k]], -relation[1][:-1][divisor == k])
            for k in np.unique(divisor).tolist()
        }
        yield total(Formula.apply("/", f, divisors[k - 1][0]) if k else f for k, f in sums.items())

"""A periodogram over millions of phases, each a short sum of monomials in several columns.

The power at a phase a + b is |sum of signal*exp(ia)*exp(ib)|**2. So one matrix product gives it for
every pair from two lists, which meet in the middle.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.search.strategies.ratios.relations import cheapest_products

ROWS = 64  # on which a pure wave has a power of 32, and the best of millions by chance about 16
MONOMIALS, PAIRED, CHECKED = 250, 400, 40
EXPONENTS = {0: 0.0, 1: 1.0, 2: 1.8, 3: 3.0, -1: 3.0, 0.5: 3.0}  # and their costs, in nats
RATES = {1: 0.0, 2: 1.5, 3: 2.5, 4: 2.5, 0.5: 2.5}
TERM_COST, JITTER = 0.7, 0.25
# A column's rate may be any, up to so many cycles in its range. The grid's step is in radians.
MOST_CYCLES, GRID_STEP, GRID_COST = 16, 2.0, 2.5
SHAPES = ((1500, 1500), (4000, 600), (12_000, 200))  # the lists' lengths
CHANCE = 6.0  # nats by which a find must beat the best that noise would give


class Summand(NamedTuple):
    rate: float
    exponents: Array
    is_plain: bool  # or else its rate is only near


def find_phase(
    X: Array, signal: Array, unit: float, rng: np.random.Generator
) -> tuple[list[Summand], float] | None:
    """The summands of the strongest phase, and its offset. Plain rates are multiples of `unit`."""
    rates, exponents, is_plain, costs = _summands(X, unit, rng)
    first, second = _cheapest_pairs(costs)
    turns = _angles(rates, exponents, X[:ROWS]) % math.tau
    waves = np.exp(-1j * turns.astype(np.float32))
    long, short = SHAPES[rng.integers(len(SHAPES))]
    upward = np.flatnonzero(rates[second] > 0)[:long]  # the opposite phase is the same wave
    ones = waves[first[upward]] * waves[second[upward]] * signal[:ROWS].astype(np.float32)
    others = waves[first[:short]] * waves[second[:short]]
    power = np.abs(ones @ others.T)
    partners = power.argmax(axis=1)
    best = np.argsort(-power[np.arange(len(power)), partners])[:CHECKED]
    places = np.array([each[k] for k in (upward[best], partners[best]) for each in (first, second)])
    angles = sum(_angles(rates[line], exponents[line], X) for line in places)
    sums = np.exp(-1j * angles) @ signal
    k = int(np.abs(sums).argmax())
    if not abs(sums[k]) ** 2 / len(signal) > math.log(power.size) + CHANCE:
        return None
    used = [int(j) for j in places[:, k] if rates[j]]
    summands = [Summand(float(rates[j]), exponents[j], bool(is_plain[j])) for j in used]
    return summands, float(np.angle(sums[k]))


def _angles(rates: Array, exponents: Array, X: Array) -> Array:
    distinct, places = np.unique(exponents, axis=0, return_inverse=True)
    return np.asarray(rates[:, None] * np.prod(X ** distinct[:, None], axis=2)[places.ravel()])


def _summands(X: Array, unit: float, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Rates, exponents, which rates are plain, and costs; from the cheapest, which is zero."""
    powers, width = np.array(list(EXPONENTS)), X.shape[1]
    prices = np.outer(rng.lognormal(0, JITTER, width), list(EXPONENTS.values()))
    prices[~(np.abs(X.T[:, None] ** powers[:, None]) < 1e12).all(axis=2)] = np.inf
    chosen = cheapest_products(prices, MONOMIALS)[1:]
    own = TERM_COST + prices[np.arange(width), chosen].sum(axis=1)
    lines = [(0.0, 0 * powers[chosen[0]], True, 0.0)] if len(chosen) else []
    lines += [
        (sign * rate * unit, exponents, True, cost + extra)
        for exponents, cost in zip(powers[chosen], own.tolist(), strict=True)
        for rate, extra in RATES.items()
        for sign in (1, -1)
    ]
    grid = np.arange(GRID_STEP, MOST_CYCLES * math.tau, GRID_STEP)
    for exponents, span in zip(np.eye(width), np.ptp(X, axis=0).tolist(), strict=True):
        cost = GRID_COST + rng.exponential()
        lines += [(rate / span, exponents, False, cost) for rate in (*grid, *-grid) if span]
    lines.sort(key=lambda line: line[-1])
    rates, exponents, is_plain, costs = map(np.array, zip(*lines, strict=True))
    return rates, exponents, is_plain, costs


def _cheapest_pairs(costs: Array) -> tuple[Array, Array]:
    """Places in a sorted list, from the cheapest pair. The first of each is the earlier."""
    totals = np.add.outer(costs[:PAIRED], costs)
    totals[np.tril_indices(len(totals))] = np.inf
    totals[0, 0] = 0
    flat = totals.ravel()
    count = min(2 * max(SHAPES)[0], int(np.isfinite(flat).sum()) - 1)
    kept = np.argpartition(flat, count)[: count + 1]
    first, second = np.divmod(kept[np.argsort(flat[kept], kind="stable")], len(costs))
    return first, second

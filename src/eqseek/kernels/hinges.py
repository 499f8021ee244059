"""Minimises c·x + x·Hx/2 + the sum over rows of max(a·x + r, 0), by a primal-dual interior point.

Quantile regression, a minimax fit and bounds are all such sums of hinges. The method is Mehrotra's
predictor and corrector. A row's value is z - s, both positive, and its multiplier u lies in (0, 1).
A row reads only its group's unknowns, so the normal equations are sparse, and zeros are skipped.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.jit import maths
from eqseek.jit.blocks import Array, allocate, fill, load, recipe, store, total
from eqseek.jit.compiler import kernel, subroutine

MOST_STEPS = 80
SHY = 0.9995  # of the way to the boundary
LOST = 1e-15  # of its diagonal entry: a pivot this small is rounding, and its unknown stays put
# Places in the state. V is 1 - U, kept apart for its digits; Q is the row's weight; and the two
# PULLs are what the corrector asks of the products Z*V and S*U.
Z, S, U, V, Q, DZ, DS, DU, Z_PULL, S_PULL, PLACES = range(11)

_larger = recipe(maths.maximum)


class Program(NamedTuple):
    rows: Array  # blocks of the a's, then r, then a start for u. No block mixes groups
    groups: Array  # of each block
    places: Array  # for each group, the unknown that each of the a's multiplies, in rising order
    curvature: Array  # for each group, its part of H
    linear: Array  # c


@subroutine
def _start(rows: Array, state: Array) -> None:
    sizes, last = fill(state, 0.0), rows.shape[1] - 1
    for block in range(len(rows)):
        u = load(rows, block, last)
        sizes += abs(load(rows, block, last - 1)) * u * (1.0 - u)
    gap = total(sizes) / (len(rows) * rows.shape[2]) + 1e-12
    for block in range(len(rows)):
        r, u = load(rows, block, last - 1), load(rows, block, last)
        store(state, block, Z, _larger(r, 0.0) + 2 * gap)
        store(state, block, S, _larger(0.0 - r, 0.0) + 2 * gap)
        store(state, block, U, u)
        store(state, block, V, 1.0 - u)


@subroutine
def _assemble(program: Program, state: Array, x: Array, normal: Array, slope: Array) -> float:
    """The upper triangle of the normal equations, and the dual residual. Return the gap."""
    rows, groups, places, curvature, linear = program
    width, gap = places.shape[1], fill(state, 0.0)
    for p in range(len(x)):
        slope[p] = linear[p]
        for q in range(p, len(x)):
            normal[p, q] = 0.0
    for group in range(len(places)):
        for j in range(width):
            for k in range(width):
                slope[places[group, j]] += curvature[group, j, k] * x[places[group, k]]
                if k >= j:
                    normal[places[group, j], places[group, k]] += curvature[group, j, k]
    for block in range(len(rows)):
        u, v = load(state, block, U), load(state, block, V)
        above, below = load(state, block, Z), load(state, block, S)
        store(state, block, Q, u * v / (above * u + below * v))
        store(state, block, Z_PULL, 0.0 - above)
        store(state, block, S_PULL, 0.0 - below)
        gap += above * v + below * u
    first = 0
    while first < len(rows):
        end, own = first, places[groups[first]]
        while end < len(rows) and groups[end] == groups[first]:
            end += 1
        for j in range(width):
            pulls = fill(state, 0.0)
            for block in range(first, end):
                pulls += load(rows, block, j) * load(state, block, U)
            slope[own[j]] += total(pulls)
            for k in range(j, width):
                sums = fill(state, 0.0)
                for block in range(first, end):
                    sums += load(rows, block, j) * load(state, block, Q) * load(rows, block, k)
                normal[own[j], own[k]] += total(sums)
        first = end
    return float(total(gap))


@subroutine
def _eliminate(normal: Array, sizes: Array) -> None:
    """Leaves the reciprocal of each pivot on the diagonal."""
    for p in range(len(normal)):
        sizes[p] = normal[p, p]
    for p in range(len(normal)):
        normal[p, p] = 1 / normal[p, p] if normal[p, p] > LOST * sizes[p] else 0.0
        for q in range(p + 1, len(normal)):
            if normal[p, q] != 0:
                ratio = normal[p, q] * normal[p, p]
                for r in range(q, len(normal)):
                    normal[q, r] -= ratio * normal[p, r]


@subroutine
def _substitute(normal: Array, step: Array) -> None:
    for p in range(len(step)):
        for q in range(p + 1, len(step)):
            step[q] -= normal[p, q] * normal[p, p] * step[p]
    for p in range(len(step) - 1, -1, -1):
        for q in range(p + 1, len(step)):
            step[p] -= normal[p, q] * step[q]
        step[p] *= normal[p, p]


@subroutine
def _direction(
    program: Program, state: Array, normal: Array, slope: Array, step: Array
) -> tuple[float, float]:
    """Newton's, for the present pulls. Return how far the primal and the dual may follow it."""
    rows, groups, places = program.rows, program.groups, program.places
    for p in range(len(step)):
        step[p] = -slope[p]
    for block in range(len(rows)):
        pull = load(state, block, Q) * (load(state, block, Z_PULL) - load(state, block, S_PULL))
        for j in range(places.shape[1]):
            step[places[groups[block], j]] += total(pull * load(rows, block, j))
    _substitute(normal, step)
    primal, dual = fill(state, SHY), fill(state, SHY)
    for block in range(len(rows)):
        z_pull, s_pull = load(state, block, Z_PULL), load(state, block, S_PULL)
        move = s_pull - z_pull
        for j in range(places.shape[1]):
            move += load(rows, block, j) * step[places[groups[block], j]]
        du = load(state, block, Q) * move
        by_u, by_v = du / load(state, block, U), du / load(state, block, V)
        above, below = load(state, block, Z), load(state, block, S)
        dz, ds = z_pull + above * by_v, s_pull - below * by_u
        store(state, block, DU, du)
        store(state, block, DZ, dz)
        store(state, block, DS, ds)
        primal = _larger(primal, _larger((0.0 - dz) / above, (0.0 - ds) / below))
        dual = _larger(dual, _larger(0.0 - by_u, by_v))
    store(state, 0, PLACES, primal)
    store(state, 0, PLACES + 1, dual)
    most_primal, most_dual = SHY, SHY
    for lane in range(state.shape[2]):
        most_primal = max(most_primal, state[0, PLACES, lane])
        most_dual = max(most_dual, state[0, PLACES + 1, lane])
    return SHY / most_primal, SHY / most_dual


@subroutine
def _correct(state: Array, gap: float, primal: float, dual: float) -> None:
    """Aim at the central path, the nearer its end the more the predictor achieved."""
    left = fill(state, 0.0)
    for block in range(len(state)):
        du = dual * load(state, block, DU)
        above = load(state, block, Z) + primal * load(state, block, DZ)
        below = load(state, block, S) + primal * load(state, block, DS)
        left += above * (load(state, block, V) - du) + below * (load(state, block, U) + du)
    aim = min(total(left) / gap, 1.0) ** 3 * gap / (2 * len(state) * state.shape[2])
    for block in range(len(state)):
        du = primal * dual * load(state, block, DU)
        z_pull = (aim + load(state, block, DZ) * du) / load(state, block, V)
        s_pull = (aim - load(state, block, DS) * du) / load(state, block, U)
        store(state, block, Z_PULL, z_pull - load(state, block, Z))
        store(state, block, S_PULL, s_pull - load(state, block, S))


@kernel
def _minimise(
    program: Program, state: Array, normal: Array, vectors: Array, tolerance: float
) -> None:
    x, slope, step = vectors[0], vectors[1], vectors[2]
    _start(program.rows, state)
    for _ in range(MOST_STEPS):
        gap = _assemble(program, state, x, normal, slope)
        _eliminate(normal, step)
        primal, dual = _direction(program, state, normal, slope, step)
        unmet = 0.0
        for p in range(len(x)):
            unmet += slope[p] * step[p]
        if not gap + abs(unmet) > tolerance:
            return
        _correct(state, gap, primal, dual)
        primal, dual = _direction(program, state, normal, slope, step)
        for p in range(len(x)):
            x[p] += primal * step[p]
        for block in range(len(state)):
            du = dual * load(state, block, DU)
            store(state, block, Z, load(state, block, Z) + primal * load(state, block, DZ))
            store(state, block, S, load(state, block, S) + primal * load(state, block, DS))
            store(state, block, U, load(state, block, U) + du)
            store(state, block, V, load(state, block, V) - du)


def minimise_hinges(program: Program, tolerance: float) -> Array:
    """The unknowns, at which the sum is within `tolerance` of its least."""
    count = len(program.linear)
    state, vectors = allocate(len(program.rows), PLACES + 2), np.zeros((3, count))
    _minimise(program, state, np.empty((count, count)), vectors, float(tolerance))
    return np.asarray(vectors[0])

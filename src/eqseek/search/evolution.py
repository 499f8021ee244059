"""The search's inner loop: edit a tree from the archive, fit it, round it, and file it.

The archive keeps the best few shapes for each number of terms, so that short formulas never
compete with long ones. The loop makes one fit a turn and keeps its place in `Population.status`,
so it can stop after any number of fits and go on later.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import NODE
from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.least_squares import Rows, Workspace, fit, make_workspace, measure
from eqseek.search.mutation import Edit, mutate
from eqseek.search.polish import OPTIONS, REACHES, simplify, snap
from eqseek.search.postfix import read_sizes, read_values, write_nodes
from eqseek.search.space import Space, tree_cost
from eqseek.search.tidy import fingerprint, tidy
from eqseek.search.tree import MAX_NODES, MAX_PARAMETERS, MAX_PARTS, PART, copy_tree, make_trees

MOST_TERMS = 14
CELL = 5  # shapes kept for each number of terms
HELD = (MOST_TERMS + 1) * CELL  # the place of the tree being rounded
TRIED = 1 << 13  # fingerprints remembered
STEPS = 60
PATIENCE = 200  # edits in a row that may be skipped as known, before one is fitted anyway

ENTRY = np.dtype(
    [("score", "f8"), ("loss", "f8"), ("terms", "i8"), ("polished", "i8"), ("new", "?")], align=True
)
STATUS = np.dtype([("seeds", "i8"), ("reach", "i8"), ("best", "i8"), ("gained", "i8"), ("fits", "i8")], align=True)


class Population(NamedTuple):
    """All that an episode remembers."""

    seeds: Array  # to try first, from the last
    trees: Array
    entries: Array
    tried: Array
    status: Array


class Bench(NamedTuple):
    """Scratch memory for one thread."""

    trees: Array
    nodes: Array
    slots: Array
    values: Array
    work: Workspace


def make_population(seeds: Array) -> Population:
    trees = np.zeros((HELD + 1, MAX_PARTS), PART)
    entries, status = np.zeros(HELD + 1, ENTRY), np.zeros(1, STATUS)
    entries["score"] = entries["loss"] = np.inf
    status["seeds"], status["reach"] = len(seeds), len(REACHES)
    return Population(seeds, trees, entries, np.zeros(TRIED, np.int64), status)


def make_bench(blocks: int) -> Bench:
    nodes, slots = np.zeros(MAX_NODES, NODE), np.zeros((1, MAX_NODES), np.int32)
    work = make_workspace(blocks, MAX_NODES, MAX_PARAMETERS)
    return Bench(make_trees(2), nodes, slots, np.zeros(MAX_NODES), work)


@subroutine
def _score(loss: float, cost: float, space: Space) -> float:
    """Lower is better. A long approximation must not crowd out the road to a short, exact law."""
    deep = space.knobs[4]
    fit = (1 - deep) * math.log(loss + space.floor) + deep * math.log(max(loss, space.exact))
    return float(fit + space.price * cost - 5 * (loss < space.exact))


@subroutine
def _rival(population: Population, terms: int, shape: int) -> int:
    """The place that a tree must win: its own shape's, or else the worst in its cell."""
    worst = terms * CELL
    for k in range(terms * CELL, (terms + 1) * CELL):
        if population.entries[k].terms and population.trees[k, 0].shape == shape:
            return k
        if population.entries[k].score > population.entries[worst].score:
            worst = k
    return worst


@subroutine
def _file_held(population: Population) -> None:
    entries, status = population.entries, population.status[0]
    place = _rival(population, entries[HELD].terms, population.trees[HELD, 0].shape)
    score = entries[HELD].score
    if score < entries[place].score - 1e-3:
        if score < entries[status.best].score:
            if score < entries[status.best].score - 0.1:
                status.gained = status.fits
            status.best = place
        copy_tree(population.trees[HELD], population.trees[place])
        entries[place] = entries[HELD]


@subroutine
def _choose(population: Population, space: Space, rng: Array) -> int:
    """A filed tree: any number of terms is as likely, and within it better is likelier."""
    entries = population.entries
    for _ in range(50):
        cell = CELL * (1 + below(rng, space.most_terms))
        a, b = cell + below(rng, CELL), cell + below(rng, CELL)
        chosen = a if entries[a].score < entries[b].score else b
        if entries[chosen].terms:
            return chosen
    return int(population.status[0].best)


@subroutine
def _next_tree(population: Population, space: Space, data: Array, tree: Array, rng: Array) -> bool:
    """Put the next thing to try in `tree`. Return whether it is a rounding of the held tree."""
    trees, status = population.trees, population.status[0]
    while status.reach < len(REACHES):
        copy_tree(trees[HELD], tree)
        status.reach += 1
        if snap(tree, space, REACHES[status.reach - 1]):
            return True
    if population.entries[HELD].terms:
        _file_held(population)
        population.entries[HELD].terms = 0
    best = population.entries[status.best]
    if status.seeds or not best.terms:
        status.seeds = (status.seeds - 1) % len(population.seeds)
        copy_tree(population.seeds[status.seeds], tree)
        return False
    while best.polished < OPTIONS * (trees[status.best, 0].end - 1):
        copy_tree(trees[status.best], tree)
        best.polished += 1
        if simplify(tree, space, best.polished - 1):
            return False
    parent = status.best if uniform(rng) < space.knobs[5] else _choose(population, space, rng)
    copy_tree(trees[parent], tree)
    edit = Edit(tree, trees[parent], trees[_choose(population, space, rng)], space, data, rng)
    mutate(edit, space.most_terms - population.entries[parent].terms)
    return False


@kernel
def evolve(
    population: Population, spaces: Array, rows: Rows, bench: Bench, rng: Array, quota: int
) -> None:
    """Fit exactly `quota` candidates."""
    space, status, held, tree = spaces[0], population.status[0], population.entries[HELD], bench.trees[0]
    skipped = 0
    while quota > 0:
        rounding = _next_tree(population, space, rows.data, tree, rng)
        terms = tidy(tree, bench.trees[1], space)
        skipped += 1
        usable = 0 < terms <= space.most_terms
        if usable:
            key = fingerprint(tree)
            usable = rounding or population.tried[key & (TRIED - 1)] != key
            population.tried[key & (TRIED - 1)] = key
        size, count = write_nodes(tree, bench.nodes, bench.slots[0], bench.values) if usable else (0, 0)
        usable = usable and count <= MAX_PARAMETERS
        if usable or skipped > PATIENCE:
            quota, skipped, status.fits = quota - 1, 0, status.fits + 1
        if not usable:
            continue
        rival = held if rounding else population.entries[_rival(population, terms, tree[0].shape)]
        nodes, values = bench.nodes[:size], bench.values[:count]
        best = population.entries[status.best]
        loss = fit(nodes, bench.slots, values, rows, bench.work, STEPS, 0.5 * best.loss if best.terms else 0.0, space.knobs[6], max(rival.loss, space.knobs[10]), space.knobs[9])
        if not rounding and loss >= space.knobs[7] * rival.loss and loss > space.exact:
            continue
        read_values(tree, values)
        score = _score(loss, tree_cost(tree, space), space)
        if score < (held.score if rounding else math.inf):
            measure(nodes, bench.slots, values, rows, bench.work)
            read_sizes(tree, bench.work.tape)
            copy_tree(tree, population.trees[HELD])
            held.score, held.loss, held.terms, held.new = score, loss, terms, True
            status.reach = status.reach if rounding else 0
    if held.terms:
        _file_held(population)

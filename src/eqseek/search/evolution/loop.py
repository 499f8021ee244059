"""The search's inner loop: edit a tree from the archive, fit it, round it, and file it.

The archive keeps the best few shapes for each number of terms, so that short formulas never
compete with long ones. The loop makes one fit a turn and keeps its place in `Population.status`,
so it can stop after any number of fits and go on later.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.chance import below, uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.least_squares import Effort, Rows
from eqseek.search.evolution.mutation import mutate
from eqseek.search.evolution.random_subtrees import Edit
from eqseek.trees.fitting import (
    HOPE,
    STEPS,
    TreeWorkspace,
    fit_tree,
    is_contender,
    note_sizes,
    score,
)
from eqseek.trees.normalize import fingerprint, tidy
from eqseek.trees.polish import OPTIONS, REACHES, round_exponents, simplify
from eqseek.trees.space import Space, plainness, tree_cost
from eqseek.trees.tree import (
    MAX_PARTS,
    PART,
    copy_tree,
)

MOST_TERMS = 14
CELL = 5  # shapes kept for each number of terms
HELD = (MOST_TERMS + 1) * CELL  # the place of the tree being rounded
TRIED = 1 << 13  # fingerprints remembered
PATIENCE = 200  # known edits in a row that count as one fit, so that a spent space still ends
ELITISM = 0.2  # the share of edits that start from the best tree

ENTRY = np.dtype(
    [("score", "f8"), ("loss", "f8"), ("terms", "i8"), ("polished", "i8"), ("new", "?")], align=True
)
# `seeds` counts those still to try. `gained` is a value of `fits`.
STATUS = np.dtype([(name, "i8") for name in ("seeds", "reach", "best", "gained", "fits")])


class Population(NamedTuple):
    """All that an episode remembers."""

    seeds: Array  # to try first, from the last
    trees: Array
    entries: Array
    tried: Array
    status: Array


def make_population(seeds: Array) -> Population:
    trees = np.zeros((HELD + 1, MAX_PARTS), PART)
    entries, status = np.zeros(HELD + 1, ENTRY), np.zeros(1, STATUS)
    entries["score"] = entries["loss"] = np.inf
    status["seeds"], status["reach"] = len(seeds), len(REACHES)
    return Population(seeds, trees, entries, np.zeros(TRIED, np.int64), status)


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
def _file_held(population: Population, space: Space) -> None:
    entries, status = population.entries, population.status[0]
    place = _rival(population, entries[HELD].terms, population.trees[HELD, 0].shape)
    own = entries[HELD].score
    if own < entries[place].score - 0.01 * space.price:
        if own < entries[status.best].score:
            if own < entries[status.best].score - space.price:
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
def _next_tree(
    population: Population,
    space: Space,
    data: Array,
    workspace: TreeWorkspace,
    rng: Array,
) -> bool:
    """Put the next thing to try in the workspace. Return whether it rounds the held tree."""
    tree, trees, status = workspace.trees[0], population.trees, population.status[0]
    while status.reach < len(REACHES):
        copy_tree(trees[HELD], tree)
        status.reach += 1
        if round_exponents(tree, space, REACHES[status.reach - 1]):
            return True
    if population.entries[HELD].terms:
        _file_held(population, space)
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
    parent = status.best if uniform(rng) < ELITISM else _choose(population, space, rng)
    copy_tree(trees[parent], tree)
    edit = Edit(tree, trees[parent], trees[_choose(population, space, rng)], space, data, rng)
    mutate(edit, space.most_terms - population.entries[parent].terms)
    return False


@subroutine
def _prepare(population: Population, space: Space, workspace: TreeWorkspace, rounding: bool) -> int:
    """Tidy the workspace's tree. Return its number of terms, or 0 if it is too big or was tried."""
    terms = tidy(workspace.trees[0], workspace.trees[1], space)
    if not 0 < terms <= space.most_terms:
        return 0
    key = fingerprint(workspace.trees[0])
    known = population.tried[key & (TRIED - 1)] == key
    population.tried[key & (TRIED - 1)] = key
    return 0 if known and not rounding else terms


@subroutine
def _try(
    population: Population,
    space: Space,
    rows: Rows,
    workspace: TreeWorkspace,
    terms: int,
    rounding: bool,
) -> None:
    """Fit the workspace's tree, and hold it for rounding if it could win a place."""
    tree, entries, status = workspace.trees[0], population.entries, population.status[0]
    held, best = entries[HELD], entries[status.best]
    rival = held if rounding else entries[_rival(population, terms, tree[0].shape)]
    effort = Effort(
        STEPS, 0.5 * best.loss if best.terms else 0.0, max(rival.loss + space.slack, HOPE)
    )
    loss = fit_tree(space, rows, workspace, effort, False)
    if not rounding and not is_contender(loss, rival.loss, space):
        return
    own = score(loss, tree_cost(tree, space) - plainness(tree, space), space)
    if own < (held.score if rounding else math.inf):
        note_sizes(space, rows, workspace)
        copy_tree(tree, population.trees[HELD])
        held.score, held.loss, held.terms, held.new = own, loss, terms, True
        status.reach = status.reach if rounding else 0


@kernel
def evolve(
    population: Population,
    spaces: Array,
    rows: Rows,
    workspace: TreeWorkspace,
    rng: Array,
    quota: int,
) -> None:
    """Fit `quota` candidates."""
    space = spaces[0]
    for _ in range(quota):
        population.status[0].fits += 1
        for _ in range(PATIENCE):
            rounding = _next_tree(population, space, rows.data, workspace, rng)
            terms = _prepare(population, space, workspace, rounding)
            if terms:
                _try(population, space, rows, workspace, terms, rounding)
                break
    if population.entries[HELD].terms:
        _file_held(population, space)

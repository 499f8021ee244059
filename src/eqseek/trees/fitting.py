"""One fit of one tree, and the score by which fitted trees are compared."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import NODE
from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine
from eqseek.kernels.least_squares import Effort, Rows, Workspace, fit, make_workspace, measure
from eqseek.trees.postfix import read_sizes, read_values, write_nodes
from eqseek.trees.sketches import hold_ones
from eqseek.trees.space import Space
from eqseek.trees.tree import MAX_NODES, MAX_PARAMETERS, make_trees

STEPS = 60
EXACT_BONUS = 5.0
HOPE = 1e-3  # a fit that may get below this loss is never given up as hopeless
RELEASE = 30.0  # a sketch within this factor of hope is fitted again, with its ones set free
ADMISSION = 2.0  # a tree within this factor of its rival's loss is rounded, and may then win


class TreeWorkspace(NamedTuple):
    """Scratch memory for one thread. Its first tree is the one that is fitted."""

    trees: Array
    nodes: Array
    slots: Array
    values: Array
    work: Workspace


def make_tree_workspace(blocks: int) -> TreeWorkspace:
    nodes, slots = np.zeros(MAX_NODES, NODE), np.zeros((1, MAX_NODES), np.int32)
    work = make_workspace(blocks, MAX_NODES, MAX_PARAMETERS)
    return TreeWorkspace(make_trees(3), nodes, slots, np.zeros(MAX_NODES), work)


@subroutine
def score(loss: float, cost: float, space: Space) -> float:
    """Lower is better. A long approximation must not crowd out the road to a short, exact law."""
    nll = (1 - space.depth) * math.log(loss + space.floor)
    nll += space.depth * math.log(max(loss, space.exact, 1e-300))
    return float(nll + space.price * cost - EXACT_BONUS * (loss < space.exact))


@subroutine
def note_sizes(space: Space, rows: Rows, workspace: TreeWorkspace) -> bool:
    """Give each part of the workspace's tree its typical size. Return whether it is defined."""
    size, count = write_nodes(workspace.trees[0], space, workspace)
    nodes, values = workspace.nodes[:size], workspace.values[:count]
    if count > MAX_PARAMETERS:
        return False
    loss = measure(nodes, workspace.slots, values, rows, workspace.work)
    if loss < math.inf:
        read_sizes(workspace.trees[0], workspace.work.tape)
    return loss < math.inf


@subroutine
def fit_tree(
    space: Space, rows: Rows, workspace: TreeWorkspace, effort: Effort, is_sketch: bool
) -> float:
    """Fit the numbers of the workspace's tree, in place. Return its loss."""
    tree = workspace.trees[0]
    size, count = write_nodes(tree, space, workspace)
    if count > MAX_PARAMETERS:
        return math.inf
    nodes, values = workspace.nodes[:size], workspace.values[:count]
    loss, is_held = math.inf, is_sketch and hold_ones(tree, workspace.slots[0, :size])
    for stage in range(1 + is_held):
        if stage:
            if not space.exact < loss < RELEASE * effort.rival:
                break
            write_nodes(tree, space, workspace)
        loss = fit(nodes, workspace.slots, values, rows, workspace.work, effort)
        read_values(tree, values)
    return loss


@subroutine
def is_contender(loss: float, rival: float, space: Space) -> bool:
    return bool(loss < ADMISSION * rival + space.slack or loss <= space.exact)

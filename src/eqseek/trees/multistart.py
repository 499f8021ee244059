"""The compiled loop that finds the numbers of a batch of sketches.

It only does as a `PLAN` says, to the places that it is given; `batch.py` decides who gets what.
No step here adds a term or a factor, so a tree's structure is its sketch's, or less.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array, load, store
from eqseek.jit.chance import uniform
from eqseek.jit.compiler import kernel, subroutine
from eqseek.kernels.least_squares import WEIGHT, Effort, Rows
from eqseek.trees.fitting import (
    HOPE,
    STEPS,
    TreeWorkspace,
    fit_tree,
    is_contender,
    note_sizes,
    score,
)
from eqseek.trees.inheritance import inherit
from eqseek.trees.normalize import tidy
from eqseek.trees.polish import OPTIONS, REACHES, round_exponents, simplify
from eqseek.trees.space import Space, plainness, tree_cost
from eqseek.trees.starts import Aim, is_phase, is_sum, start
from eqseek.trees.tree import (
    FREE_POWER,
    TERM,
    columns_of,
    copy_tree,
    largest_size,
)

# `promise` is the score that a tree would have if its exponents were round, which ranks the starts.
MARK = np.dtype([(name, "f8") for name in ("loss", "cost", "score", "promise")])
PLAN = np.dtype(
    [
        ("starts", "i8"),  # of each sketch
        ("warm", "f8"),  # the share of starts that take numbers from the donors
        ("free", "f8"),  # and that fit every exponent, in case the columns were misjudged
        ("plain", "f8"),  # and that leave no monomial outside a sum
        ("faster", "f8"),  # the most that the logarithm of a drawn rate is raised by
        ("refits", "i8"),  # of each fitted tree: one rounds it, and more try simpler or freer forms
        ("bar", "f8"),  # a loss that is worth beating
        ("record", "f8"),  # the least so far
    ],
    align=True,
)
LEAST_UNIT = 1e-8  # of a loss
FREQUENCIES, FREQUENCY_STEP = 24, 2.2  # that a wave is tried at; in radians, at the largest value
VARIANTS = OPTIONS + 2 + FREQUENCIES  # of each part


class SketchBatch(NamedTuple):
    strokes: Array
    aim: Aim
    donors: Array
    trees: Array  # the best fit of each sketch
    marks: Array


@subroutine
def _free(tree: Array, k: int, space: Space) -> None:
    if tree[k].op == TERM and (columns_of(tree[k]) or tree[k].parent == 0):
        tree[k].free |= columns_of(tree[k]) | ((1 << space.columns) - 1) & ~space.zeros


@subroutine
def _reweigh(rows: Rows, factor: float) -> None:
    for block in range(len(rows.goal)):
        store(rows.goal, block, WEIGHT, load(rows.goal, block, WEIGHT) * factor)


@subroutine
def _fit(
    space: Space, rows: Rows, workspace: TreeWorkspace, record: float, rival: float, is_sketch: bool
) -> float:
    """Fit the workspace's tree on rows where its loss starts at about one.

    Exponents are damped in units of the loss, so from a close fit they would hardly move.
    """
    loss = fit_tree(space, rows, workspace, Effort(0, math.inf, math.inf), False)
    if loss == math.inf:
        return loss
    gain = 2.0 ** int(-0.5 * math.log2(min(max(loss, LEAST_UNIT), 1.0)))  # which rounds nothing
    effort = Effort(STEPS, 0.5 * record * gain**2, max(rival + space.slack, HOPE) * gain**2)
    _reweigh(rows, gain)
    loss = fit_tree(space, rows, workspace, effort, is_sketch)
    _reweigh(rows, 1 / gain)
    return loss / gain**2


@subroutine
def _cost(tree: Array, space: Space) -> float:
    return tree_cost(tree, space) - plainness(tree, space)


@subroutine
def _keep(batch: SketchBatch, place: int, tree: Array, loss: float, space: Space) -> None:
    mark = batch.marks[place]
    copy_tree(tree, batch.trees[place])
    mark.loss, mark.cost = loss, _cost(tree, space)
    mark.score = score(loss, mark.cost, space)


@subroutine
def _start(
    batch: SketchBatch,
    place: int,
    plans: Array,
    space: Space,
    rows: Rows,
    workspace: TreeWorkspace,
    rng: Array,
) -> None:
    """Fit a sketch from new draws."""
    tree, rounded, known = workspace.trees[0], workspace.trees[1], workspace.trees[2]
    plan, sketch, mark = plans[0], batch.strokes[place], batch.marks[place]
    inherit(sketch, batch.donors[: len(batch.donors) * (uniform(rng) < plan.warm)], known)
    start(
        sketch, batch.aim, uniform(rng) < plan.plain, plan.faster, space, rows.data, workspace, rng
    )
    for k in range(1 + is_sum(tree), tree[0].end if uniform(rng) < plan.free else 0):
        _free(tree, k, space)
    loss = _fit(space, rows, workspace, plan.record, min(mark.loss, plan.bar), True)
    copy_tree(tree, rounded)
    round_exponents(rounded, space, REACHES[0])
    promise = score(loss, tree_cost(rounded, space), space)
    if promise < mark.promise:
        _keep(batch, place, tree, loss, space)
        mark.promise, plan.record = promise, min(plan.record, loss)


@subroutine
def _refit(
    batch: SketchBatch,
    place: int,
    plans: Array,
    space: Space,
    rows: Rows,
    workspace: TreeWorkspace,
    is_whole: bool,
) -> bool:
    """Fit the workspace's tree, and round its exponents. Return whether it now has the place.

    One that `is_whole` is first fitted as it stands, without tidying.
    """
    tree, held, plan, mark = workspace.trees[0], workspace.trees[2], plans[0], batch.marks[place]
    least, loss, rival = math.inf, math.inf, mark.loss
    for stage in range(len(REACHES) + 1):
        if stage:
            copy_tree(held, tree)
            if not round_exponents(tree, space, REACHES[stage - 1]):
                continue
        own = math.inf
        if (is_whole and not stage) or tidy(tree, workspace.trees[1], space):
            own = _fit(space, rows, workspace, plan.record, rival, False)
        if not stage and not is_contender(own, rival, space):
            return False
        value = score(own, _cost(tree, space), space)
        if value < least:
            copy_tree(tree, held)
            least, loss, rival = value, own, own
    if not least < mark.score - 0.01 * space.price:
        return False
    _keep(batch, place, held, loss, space)
    mark.promise, plan.record = min(mark.promise, least), min(plan.record, loss)
    return True


@subroutine
def _vary(tree: Array, variant: int, space: Space, data: Array, is_exact: bool) -> bool:
    """Make the numbered variant, if it applies: simpler, freer, or of another frequency or sign."""
    k, kind = divmod(variant, VARIANTS)
    if k and kind < OPTIONS:
        return simplify(tree, space, (k - 1) * OPTIONS + kind)
    part, kind = tree[k], kind - OPTIONS
    if is_exact or kind < 0:
        return False
    if kind == 0:
        for inner in range(k, part.end if part.op != TERM else k + 1):
            _free(tree, inner, space)
        return bool(part.op != TERM or (part.free and tree[part.parent].children > 1))
    if kind == 1:
        if not k or part.op == TERM or part.free:
            return False
        part.free = FREE_POWER
        return True
    if not is_phase(tree, k):
        bit = 1 << kind - 2 & space.signed & columns_of(part)
        part.odd ^= bit  # as between x*x and x*abs(x)
        return bool(part.op == TERM and bit)
    part.value = math.copysign(FREQUENCY_STEP * (kind - 1), part.value) / largest_size(part, data)
    return True


@subroutine
def _polish(
    batch: SketchBatch, place: int, plans: Array, space: Space, rows: Rows, workspace: TreeWorkspace
) -> None:
    """Round a fitted tree. Then go round its variants, until none gains or the refits are spent."""
    tree, kept = workspace.trees[0], batch.trees[place]
    copy_tree(kept, tree)
    # A monomial outside a sum has fewer numbers than one in each term, so it is rounded first.
    _refit(batch, place, plans, space, rows, workspace, is_sum(tree) and tree[1].free != 0)
    variant, left, refits, is_new = 0, 1, plans[0].refits - 1, True
    while refits and (left or is_new):
        copy_tree(kept, tree)
        if is_new:
            note_sizes(space, rows, workspace)
            copy_tree(tree, kept)
            left = kept[0].end * VARIANTS
        variant, left, is_new = (variant + 1) % (kept[0].end * VARIANTS), left - 1, False
        if _vary(tree, variant, space, rows.data, batch.marks[place].loss < space.exact):
            is_new, refits = _refit(batch, place, plans, space, rows, workspace, False), refits - 1


@kernel
def work(
    batch: SketchBatch,
    places: Array,
    plans: Array,
    spaces: Array,
    rows: Rows,
    workspace: TreeWorkspace,
    rng: Array,
) -> None:
    for place in places:
        for _ in range(plans[0].starts):
            if batch.marks[place].loss >= spaces[0].exact:
                _start(batch, place, plans, spaces[0], rows, workspace, rng)
        if plans[0].refits and batch.marks[place].loss < math.inf:
            _polish(batch, place, plans, spaces[0], rows, workspace)

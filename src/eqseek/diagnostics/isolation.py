"""Tells rows that deviate alone, like mistakes, from rows that deviate together, as in a peak."""

from __future__ import annotations

import math

import numpy as np

from eqseek.data.dataset import Array

MOST_TESTED, MOST_OTHERS = 300, 2000  # rows; a longer table is judged by these
CLOSE, NEIGHBOURS = 6, 16
CONTRAST = 5.0  # how many times further off an isolated row is than its typical neighbour
DEVIANT = 3.0  # standard deviations at which a neighbour deviates too
# Scattered mistakes also fall side by side. Rows deviate together if fewer such meetings than this
# are expected by chance: among the nearest in all columns, and summed over single columns.
NEAR_CHANCE, COLUMN_CHANCE = 0.15, 0.015
CROWD_CHANCE = 0.001  # a real crowd is far less likely than a real pair


def isolated(X: Array, values: Array, z: Array, suspects: Array) -> Array:
    """Those of `suspects` that are off by themselves.

    `z` holds residuals, in deviations, and NaN where the formula has bent to meet a row.
    """
    tested = suspects[:MOST_TESTED]
    beside = np.flatnonzero(~(np.abs(z) <= DEVIANT))[:MOST_TESTED]
    rows = np.unique(np.concatenate([tested, beside, np.arange(min(len(z), MOST_OTHERS))]))
    indices, own = np.searchsorted(rows, tested), z[rows]
    points = np.column_stack([X[rows][:, np.ptp(X[rows], axis=0) > 0], values[rows]])
    ranks = np.argsort(np.argsort(points, axis=0, kind="stable"), axis=0).astype(float)
    nearest = _nearest(ranks[:, :-1], indices)
    *by_column, by_value = (_adjacent(line, indices) for line in ranks.T)
    sizes = np.where(np.isin(rows, suspects), 0, np.nan_to_num(np.abs(own)))
    level = np.max([np.median(sizes[near[:, :CLOSE]], axis=1) for near in (nearest, by_value)], 0)
    together = _are_together(own, indices, nearest, NEAR_CHANCE)
    for near in by_column:
        together |= _are_together(own, indices, near, COLUMN_CHANCE / len(by_column))
    is_alone = ~together & (np.abs(own[indices]) > CONTRAST * level)
    others = suspects[MOST_TESTED:]
    if len(others) and not is_alone.all():  # each goes the way of the tested row that it is nearest
        from scipy.spatial import KDTree

        scale = X[rows].std(axis=0) + 1e-300
        others = others[is_alone[KDTree(X[tested] / scale).query(X[others] / scale, eps=2)[1]]]
    return np.concatenate([tested[is_alone], others])


def _nearest(ranks: Array, indices: Array) -> Array:
    """For each of these rows, the others that are nearest in all columns, from the nearest."""
    distances = np.sum(ranks**2, axis=1) - 2 * ranks[indices] @ ranks.T
    distances[np.arange(len(indices)), indices] = np.inf
    count = min(NEIGHBOURS, len(ranks) - 2)
    near = np.argpartition(distances, count, axis=1)[:, :count]
    return np.take_along_axis(near, np.take_along_axis(distances, near, axis=1).argsort(axis=1), 1)


def _adjacent(ranks: Array, indices: Array) -> Array:
    """The same along one column."""
    steps = np.outer(np.arange(1, NEIGHBOURS + 1), [-1, 1]).ravel()
    wanted = ranks[indices, None].astype(int) + steps
    usable = np.argsort((wanted < 0) | (wanted >= len(ranks)), axis=1, kind="stable")
    count = min(NEIGHBOURS, len(ranks) - 2)
    return np.asarray(np.argsort(ranks)[np.take_along_axis(wanted, usable[:, :count], axis=1)])


def _are_together(z: Array, indices: Array, near: Array, chance: float) -> Array:
    """Whether more of each row's neighbours deviate than the rest of the table would suggest."""
    deviant = ~(np.abs(z) <= DEVIANT)
    alike = (deviant[near] & ~(z[near] * z[indices, None] < 0))[:, :2]
    share = (deviant.sum() - 1 - deviant[near[:, :CLOSE]].sum(axis=1)) / len(z)
    together = np.zeros(len(indices), bool)
    # The next two must be off to the same side. Further out either side counts, as in a ripple.
    for hits, odds, least in (
        (alike, share / 2, 1),
        (deviant[near[:, :CLOSE]], share, CLOSE // 2),
        (deviant[near], share, NEIGHBOURS // 2),
    ):
        count = hits.sum(axis=1)
        ways = np.array([math.comb(hits.shape[1], k) for k in count])
        limit = chance if least == 1 else min(chance, CROWD_CHANCE)
        together |= (count >= least) & (len(indices) * ways * odds**count < limit)
    joined = np.zeros(len(z), bool)  # both ends of a run belong to it
    joined[indices[together]] = True
    return np.asarray(together | (joined[near[:, :2]] & alike).any(axis=1))

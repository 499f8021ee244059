"""The score test for a new lookup, at a cost that hardly grows with the levels already fitted."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from eqseek.data.categories import Category
from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.fitting.levels import block_lookups

REDUNDANT = 1e-9  # of a direction's square: what is left of it beside the constants' own


class LevelRows:
    """The rows of one category, level by level. Levels with no rows are not counted."""

    def __init__(self, category: Category, column: Array) -> None:
        self.levels = np.unique(category.indices(column), return_inverse=True)[1]
        self._order = np.argsort(self.levels, kind="stable")
        self._starts = np.unique(self.levels[self._order], return_index=True)[1]
        self.count = len(self._starts)

    def sums(self, lines: Array) -> Array:
        """Along the last axis, which goes from rows to levels."""
        return np.asarray(np.add.reduceat(lines[..., self._order], self._starts, axis=-1))


class TangentSpace:
    """An orthonormal basis for the directions in which a formula's constants move the rows.

    The levels of one category share no row, so one line holds a direction for each of them.
    Only the remaining constants need a dense factorisation.
    """

    def __init__(
        self, formula: Formula, slopes: Array, weights: Array, rows: Mapping[int, LevelRows]
    ) -> None:
        found = block_lookups(formula)
        self._rows = rows[found[0].column] if found else None
        self._blocks: list[Array] = []
        for each in found:
            line = self._new(np.nan_to_num(slopes[each.free].sum(axis=0) * weights))
            own = rows[each.column]
            self._blocks.append(line / (np.sqrt(own.sums(line**2)) + 1e-300)[own.levels])
        rest = np.delete(slopes, [slot for each in found for slot in each.free], axis=0)
        lines = np.nan_to_num(rest * weights)
        left = self._outside_blocks(lines)
        self._dense = _basis(left[np.sum(left**2, axis=1) > REDUNDANT**2 * np.sum(lines**2, 1)])

    def outside(self, line: Array) -> Array:
        """The part that no change of the constants gives."""
        line = self._outside_blocks(line)
        return np.asarray(line - (self._dense @ line) @ self._dense)

    def test(self, rows: LevelRows, line: Array, residuals: Array) -> tuple[float, int, bool]:
        """For a value in each level along a direction: the squares saved, and the freedom used.

        The third is whether the constants already span the direction itself.
        """
        is_redundant = np.sum(self.outside(line) ** 2) < REDUNDANT * (line @ line)
        if rows is self._rows:
            line = self._new(line)
        squares, pulls = rows.sums(line**2), rows.sums(line * residuals)
        overlaps = np.vstack([rows.sums(self._dense * line), *self._crossings(rows, line)]).T
        if not np.isfinite(squares.sum() + pulls.sum() + overlaps.sum()):
            return 0.0, 0, False
        # In each level's own scale the information is I - U S² Uᵀ, which the SVD inverts.
        sizes = np.sqrt(squares) + 1e-300
        axes, singular, _ = np.linalg.svd(overlaps / sizes[:, None], full_matrices=False)
        scores, left = pulls / sizes, 1 - singular**2
        along, is_new = axes.T @ scores, left > REDUNDANT
        saved = scores @ scores - along @ along + np.sum(along[is_new] ** 2 / left[is_new])
        freedom = np.count_nonzero(squares) - np.count_nonzero(~is_new)
        return float(saved), int(freedom), bool(is_redundant)

    def _outside_blocks(self, lines: Array) -> Array:
        if rows := self._rows:
            for block in self._blocks:
                lines = lines - block * rows.sums(lines * block)[..., rows.levels]
        return lines

    def _new(self, line: Array) -> Array:
        """Its part outside the blocks; or zero, in a level where they all but span it."""
        assert self._rows
        left, rows = self._outside_blocks(line), self._rows
        return np.asarray(left * (rows.sums(left**2) > REDUNDANT * rows.sums(line**2))[rows.levels])

    def _crossings(self, rows: LevelRows, line: Array) -> list[Array]:
        """Each block's products with the line, by its own level and by that of another category."""
        if self._rows is None or rows is self._rows:
            return []
        cells, shape = self._rows.levels * rows.count + rows.levels, (self._rows.count, rows.count)
        sums = (np.bincount(cells, block * line, shape[0] * shape[1]) for block in self._blocks)
        return [each.reshape(shape) for each in sums]


def _basis(slopes: Array) -> Array:
    """Orthonormal lines that span the given ones."""
    scaled = slopes / (np.abs(slopes).max(axis=1, keepdims=True, initial=0) + 1e-300)
    powers, axes = np.linalg.eigh(scaled @ scaled.T)
    is_kept = powers > 1e-12 * powers.max(initial=0)
    return np.asarray(np.linalg.qr(scaled.T @ axes[:, is_kept])[0].T)

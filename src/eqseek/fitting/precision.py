"""A root of the parameters' precision matrix, in the block form that groups give it.

A group's own constants meet only each other and the shared ones, so the matrix is an arrowhead.
With the shared constants last, its Cholesky factor has a few lines for each group and one shared
triangle. Time and space then grow with the number of groups, and not with its cube or square.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import RANK_TOLERANCE, invert, round_within, standard_errors, upper
from eqseek.model.model import parameter_map

CANCELLED = 1e-11  # of a column's size: what is left of a constant that the groups' own can mimic


@dataclass(frozen=True, eq=False)
class PrecisionRoot:
    """|R @ change| counts the standard errors in a change of the parameters."""

    shared: Array  # a triangle; with no local constants, all of R
    local: tuple[int, ...] = ()
    # By group, a line for each local constant. Its columns are the local and then the shared ones.
    own: Array = field(default_factory=lambda: np.zeros((1, 0, 0)))

    @staticmethod
    def of(triangles: Array, local: Collection[int]) -> PrecisionRoot:
        """From R of each group's own Jacobian; or of the whole one, if no constant is local."""
        if not local:
            return PrecisionRoot(triangles[0])
        count, order = len(local), local_first(local, triangles.shape[2])
        lines = upper(triangles[:, :, order])
        shared = np.zeros((0, 0))
        if count < len(order):
            shared = upper(np.vstack(list(lines[:, count:, count:])))
            shared *= np.abs(shared) > CANCELLED * np.abs(lines[:, :, count:]).max(axis=(0, 1))
        return PrecisionRoot(shared, tuple(order[:count]), lines[:, :count])

    def __len__(self) -> int:
        """The number of parameters."""
        return len(self.shared) + len(self.own) * len(self.local)

    def __mul__(self, factor: float) -> PrecisionRoot:
        return PrecisionRoot(self.shared * factor, self.local, self.own * factor)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.shared.sum() + self.own.sum()))

    @cached_property
    def indices(self) -> Array:
        """The parameter of each constant in each group."""
        slots = range(len(self.shared) + len(self.local))
        return parameter_map([len(self.own) if slot in self.local else 1 for slot in slots])

    @cached_property
    def marginals(self) -> Array:
        """For each group, a root for its constants alone, whatever the other groups' may be."""
        if not self.local:
            return self.shared[None]
        count, size = self.own.shape[1:]
        roots = np.zeros((len(self.own), size, size))
        roots[:, :count], roots[:, count:, count:] = self.own, self.shared
        return roots[:, :, np.argsort(local_first(self.local, size))]

    @cached_property
    def typical(self) -> Array:
        """A triangle over the formula's constants, as the average group fixes them."""
        if not self.local:
            return self.shared
        return np.asarray(upper(np.vstack(list(self.marginals))) / np.sqrt(len(self.own)))

    @cached_property
    def inverses(self) -> tuple[Array, Array]:
        """For each group, a root of its constants' covariance; and those that it leaves unfixed."""
        return _inverted(self.marginals)[:2]

    @cached_property
    def errors(self) -> Array:
        """Of each parameter; infinite where the data cannot fix it."""
        if not self.local:
            return standard_errors(self.shared)
        (roots, is_unfixed), errors = self.inverses, np.full(len(self), np.inf)
        table = np.where(is_unfixed, np.inf, np.hypot.reduce(roots, axis=2))
        np.minimum.at(errors, self.indices, table)
        return errors

    @property
    def effects(self) -> Array:
        """The standard errors in a unit change of each parameter alone."""
        squares, size = np.zeros(len(self)), self.indices.shape[1]
        places = self.indices[:, local_first(self.local, size)]
        squares[places[0, len(self.local) :]] = np.sum(self.shared**2, axis=0)
        if self.local:
            np.add.at(squares, places, np.sum(self.own**2, axis=1))
        return np.sqrt(squares)

    def dense(self) -> Array:
        """R in full. It is a triangle only if no constant is local."""
        if not self.local:
            return self.shared
        full, (own, shared) = np.zeros((len(self), len(self))), self._places
        columns = np.hstack([own, np.broadcast_to(shared, (len(own), len(shared)))])
        full[own[:, :, None], columns[:, None, :]] = self.own
        full[np.ix_(shared, shared)] = self.shared
        return full

    def covariance_root(self) -> Array:
        """Times its transpose, the covariance in the directions that the data fix."""
        if not self.local:
            return invert(self.shared)[0]
        (blocks, common), own = self._factors(), self._places[0]
        root = np.zeros((len(self), own.size + common.shape[1]))
        root[own[:, :, None], np.arange(own.size).reshape(len(own), 1, -1)] = blocks
        root[:, own.size :] = common
        return root

    def covariance(self) -> Array:
        """In the directions that the data fix."""
        if not self.local:
            root = self.covariance_root()
            return np.asarray(root @ root.T)
        (blocks, common), own = self._factors(), self._places[0]
        covariance: Array = common @ common.T
        covariance[own[:, :, None], own[:, None, :]] += blocks @ blocks.swapaxes(1, 2)
        return covariance

    def round(self, values: Array, shift: float, least: Array) -> Array:
        """Give each value the fewest digits that keep each group within `shift` standard errors."""
        if not self.local:
            return round_within(values, self.shared, shift, least)
        shift, effects = shift / self.indices.shape[1], self.effects[:, None, None]
        alone = zip(values[:, None], effects, least.tolist(), strict=True)
        return np.concatenate([round_within(value, root, shift, n) for value, root, n in alone])

    def with_lines(self, lines: Array) -> PrecisionRoot:
        """With further evidence, which may be on any of the parameters."""
        return PrecisionRoot(upper(np.vstack([self.dense(), lines]))) if len(lines) else self

    @property
    def _places(self) -> tuple[Array, Array]:
        """The parameters of each group's own, and the shared ones."""
        return self.indices[:, list(self.local)], np.delete(self.indices[0], self.local)

    def _factors(self) -> tuple[Array, Array]:
        """The covariance has a block for each group, plus a part from the shared constants."""
        (own, shared), count = self._places, len(self.local)
        blocks, _, turns = _inverted(self.own[:, :, :count])
        root = invert(self.shared)[0]
        common = np.zeros((len(self), root.shape[1]))
        common[shared], common[own] = root, -blocks @ turns @ self.own[:, :, count:] @ root
        return blocks, common


def local_first(local: Collection[int], size: int) -> list[int]:
    return sorted(range(size), key=lambda slot: slot not in local)


def _inverted(roots: Array) -> tuple[Array, Array, Array]:
    """For a stack of roots: a root of each covariance, and the constants that each leaves unfixed.

    The third is a rotation, after which the first is a pseudo-inverse.
    """
    norms = np.maximum(np.abs(roots).max(axis=1, keepdims=True), 1e-300)
    left, singular, right = np.linalg.svd(roots / norms)
    usable, axes = (singular > RANK_TOLERANCE * singular[:, :1])[:, None], right.swapaxes(1, 2)
    inverses = axes / np.where(usable, singular[:, None], np.inf) / norms.swapaxes(1, 2)
    return inverses, np.asarray(((np.abs(axes) > 1e-6) & ~usable).any(axis=2)), left.swapaxes(1, 2)

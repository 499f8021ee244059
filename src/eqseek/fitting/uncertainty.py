"""How well the data fix a fit: its covariance, its chi-square, and the scatter of new rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import invert, standard_errors
from eqseek.fitting.precision import PrecisionRoot

# Constants cannot be told apart when one's error is this share of its value, and would be so many
# times smaller if the others were known.
VAGUE, INFLATION = 0.5, 30.0
KINSHIP = 0.8  # of a constant's strongest correlation: those above it are named with it


@dataclass(frozen=True)
class Uncertainty:
    """A row's deviation is hypot(floor, share * value). That of a count is its own root."""

    # The upper triangle of R, by lines. |R @ change| counts the standard errors in a change.
    # With `blocks`, it is only the shared constants' part.
    precision_root: tuple[tuple[float, ...], ...]
    chi_square: float  # without error bars, the sum of squares as the fit weighed them
    freedom: float
    p_value: float | None  # of so large a chi-square, if the noise level was given
    floor: float
    share: float = 0.0
    extra: float = 0.0  # the scatter beyond a row's error bar; `floor` includes it
    is_correlated: bool = False  # whether the errors allow for correlation between rows
    local: tuple[int, ...] = ()  # the places of the constants that `blocks` are for
    blocks: tuple[float, ...] = ()  # each group's own lines of R, from the diagonal on

    @staticmethod
    def pack(triangle: Array) -> tuple[tuple[float, ...], ...]:
        return tuple(tuple(line[k:]) for k, line in enumerate(triangle.tolist()))

    def with_root(self, root: PrecisionRoot) -> Uncertainty:
        blocks = root.own[:, np.triu(np.ones(root.own.shape[1:], bool))].ravel().tolist()
        shared = self.pack(root.shared)
        return replace(self, precision_root=shared, local=root.local, blocks=tuple(blocks))

    @cached_property
    def precision(self) -> PrecisionRoot:
        """ValueError if the parts do not fit together."""
        vectors = [(0.0,) * k + line for k, line in enumerate(self.precision_root)]
        shared = np.array(vectors).reshape(len(vectors), len(vectors))
        if not self.local:
            return PrecisionRoot(shared)
        is_kept = np.triu(np.ones((len(self.local), len(self.local) + len(shared)), bool))
        blocks = np.reshape(self.blocks, (-1, is_kept.sum()))
        own = np.zeros((len(blocks), *is_kept.shape))
        own[:, is_kept] = blocks
        return PrecisionRoot(shared, self.local, own)

    @cached_property
    def root(self) -> Array:
        """Times its transpose, the covariance in the directions that the data fix."""
        return self.precision.covariance_root()

    @property
    @np.errstate(over="ignore", invalid="ignore")  # a variance may be beyond a float's range
    def covariance(self) -> Array:
        """A constant that the data cannot fix has an infinite variance, and NaN covariances."""
        unfixed, covariance = np.isinf(self.precision.errors), self.precision.covariance()
        covariance[unfixed] = covariance[:, unfixed] = np.nan
        covariance[unfixed, unfixed] = np.inf
        return covariance

    @property
    def correlation(self) -> Array:
        return _correlation(self.root, self.precision.errors)

    def reach(self, level: float) -> float:
        """The standard errors on each side of an interval that holds this share of cases."""
        from scipy.special import ndtri, stdtrit

        if self.p_value is not None:
            return float(ndtri((1 + level) / 2))
        return float(stdtrit(self.freedom, (1 + level) / 2)) if self.freedom > 0 else math.inf

    def tangles(self, values: Array) -> list[list[int]]:
        """The sets of parameters that the data fix only in combination, or not at all."""
        root, sets = self.precision, list[set[int]]()
        doubtful = (root.errors > VAGUE * np.abs(values))[root.indices].any(axis=1)
        for indices, own in zip(root.indices[doubtful], root.marginals[doubtful], strict=True):
            linked = _links(own, values[indices])
            for k in np.flatnonzero(linked.any(axis=1)):
                found = {int(indices[k]), *indices[linked[k]].tolist()}
                found = found.union(*(other for other in sets if other & found))
                sets = [*(other for other in sets if not other & found), found]
        return sorted(map(sorted, sets))


def _correlation(root: Array, errors: Array) -> Array:
    directions = np.where(np.isinf(errors[:, None]), np.nan, root / errors[:, None])
    return np.asarray(np.clip(directions @ directions.T, -1, 1))


def _links(precision_root: Array, values: Array) -> Array:
    """For each constant, those that it cannot be told from."""
    errors, (root, unfixed) = standard_errors(precision_root), invert(precision_root)
    effects = np.abs(precision_root).max(axis=0, initial=0)
    with np.errstate(invalid="ignore"):
        vague = (errors > VAGUE * np.abs(values)) & (errors * effects > INFLATION)
    closeness = np.nan_to_num(np.abs(_correlation(root, errors))) - np.eye(len(errors))
    strongest = closeness.max(axis=1, initial=0, keepdims=True)
    linked = vague[:, None] & (closeness > np.maximum(1 - (1 - strongest) * 10, KINSHIP))
    return np.asarray(linked | (np.abs(unfixed @ unfixed.T) > 1e-6))

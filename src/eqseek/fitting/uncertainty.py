"""How well the data fix a fit: its covariance, its chi-square, and the scatter of new rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqseek.data.dataset import Array
from eqseek.fitting.gauss_newton import invert, standard_errors

# Constants cannot be told apart when one's error is this share of its value, and would be so many
# times smaller if the others were known.
VAGUE, INFLATION = 0.5, 30.0
KINSHIP = 0.8  # of a constant's strongest correlation: those above it are named with it


@dataclass(frozen=True)
class Uncertainty:
    """A row's deviation is hypot(floor, share * value). That of a count is its own root."""

    # The upper triangle of R, by lines. |R @ change| counts the standard errors in a change.
    precision_root: tuple[tuple[float, ...], ...]
    chi_square: float  # without error bars, the sum of squares as the fit weighed them
    freedom: float
    p_value: float | None  # of so large a chi-square, if the noise level was given
    floor: float
    share: float = 0.0
    is_correlated: bool = False  # whether the errors allow for correlation between rows

    @staticmethod
    def pack(precision_root: Array) -> tuple[tuple[float, ...], ...]:
        return tuple(tuple(line[k:]) for k, line in enumerate(precision_root.tolist()))

    @cached_property
    def triangle(self) -> Array:
        vectors = [(0.0,) * k + line for k, line in enumerate(self.precision_root)]
        return np.array(vectors).reshape(len(vectors), len(vectors))

    @cached_property
    def root(self) -> Array:
        """Times its transpose, the covariance in the directions that the data fix."""
        return invert(self.triangle)[0]

    @property
    @np.errstate(over="ignore", invalid="ignore")  # a variance may be beyond a float's range
    def covariance(self) -> Array:
        """A constant that the data cannot fix has an infinite variance, and NaN covariances."""
        unfixed = np.isinf(standard_errors(self.triangle))
        covariance = np.where(unfixed | unfixed[:, None], np.nan, self.root @ self.root.T)
        covariance[unfixed, unfixed] = np.inf
        return covariance

    @property
    def correlation(self) -> Array:
        errors = standard_errors(self.triangle)[:, None]
        directions = np.where(np.isinf(errors), np.nan, self.root / errors)
        return np.asarray(np.clip(directions @ directions.T, -1, 1))

    def reach(self, level: float) -> float:
        """The standard errors on each side of an interval that holds this share of cases."""
        from scipy.special import ndtri, stdtrit

        if self.p_value is not None:
            return float(ndtri((1 + level) / 2))
        return float(stdtrit(self.freedom, (1 + level) / 2)) if self.freedom > 0 else math.inf

    def tangles(self, values: Array) -> list[list[int]]:
        """The sets of parameters that the data fix only in combination, or not at all."""
        errors, unfixed = standard_errors(self.triangle), invert(self.triangle)[1]
        effects = np.abs(self.triangle).max(axis=0, initial=0)
        with np.errstate(invalid="ignore"):
            vague = (errors > VAGUE * np.abs(values)) & (errors * effects > INFLATION)
        closeness = np.nan_to_num(np.abs(self.correlation)) - np.eye(len(errors))
        strongest = closeness.max(axis=1, initial=0, keepdims=True)
        linked = vague[:, None] & (closeness > np.maximum(1 - (1 - strongest) * 10, KINSHIP))
        linked |= np.abs(unfixed @ unfixed.T) > 1e-6
        sets: list[set[int]] = []
        for k in np.flatnonzero(linked.any(axis=1)).tolist():
            own = {k, *np.flatnonzero(linked[k]).tolist()}
            own = own.union(*(other for other in sets if other & own))
            sets = [*(other for other in sets if not other & own), own]
        return sorted(map(sorted, sets))


def chi_square_tail(chi_square: float, freedom: float) -> float:
    """The chance of a chi-square at least this large."""
    from scipy.special import chdtrc  # slow to import, and most fits have no use for it

    return float(chdtrc(freedom, chi_square)) if freedom > 0 else 1.0

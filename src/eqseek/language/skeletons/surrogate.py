"""A smooth stand-in for any target on one table: a polynomial in the columns' logarithms.

It is a ridge regression, whose penalty is chosen by generalised cross-validation. All that depends
only on the columns is worked out once, so each further target costs a few matrix products.
"""

from __future__ import annotations

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array

# The shipped weights were trained with all of these. After a change, train the network again.
ROWS, SLOPE_ROWS = 256, 48  # to fit; and, of those, at which slopes are taken
OWN_DEGREE = 8  # of a column by itself
MIXED_DEGREES = (0, 12, 9, 7, 5, 4, 3, 3, 2, 2, 2)  # by width: about as many terms as rows allow
SHRINK_A_DEGREE, SHRINK_A_COLUMN, UNSHRUNK = 0.5, 0.6, 100.0  # the sizes expected of coefficients
PENALTIES = tuple(10.0**power for power in range(-9, 4))
FREEDOM_PRICE = 1.2  # above 1, cross-validation is less often fooled into interpolating
NEAR_ZERO = 0.2  # of a column's lower quartile: below it, the logarithm's long tail is cut short
GOLDEN = (5**0.5 - 1) / 2


class SurrogateBasis(NamedTuple):
    rows: Array  # of the table, in the order in which all else has them
    X: Array  # each column of size one, and positive if it can be
    logs: Array  # their centred log-magnitudes
    coordinates: Array  # from -1 to 1: the logarithm, or the value if the column takes both signs
    half_widths: Array  # of the coordinates, before they were brought to that range
    is_signed: Array
    reaches_zero: Array
    degrees: Array  # [term, column]. The constant and the logarithms come before these terms
    directions: Array  # the design's left singular vectors
    strengths: Array  # its squared singular values
    solving: Array  # from the former to coefficients
    slopes: Array  # from coefficients to each column's slopes, in the logarithm, at SLOPE_ROWS rows


class Surrogate(NamedTuple):
    """The leading axes are those of the targets."""

    exponents: Array  # the coefficients of the logarithms
    coefficients: Array  # of the polynomial's terms
    slopes: Array  # [column, row]
    error: Array  # as expected on new rows
    penalty: Array  # a place in PENALTIES


@cache
def _degrees(width: int) -> list[list[int]]:
    """Each column's own terms in turn, and then the others by degree."""
    terms = [(j,) * degree for j in range(width) for degree in range(1, OWN_DEGREE + 1)]
    for degree in range(2, max(MIXED_DEGREES[width], 3) + 1):
        for term in combinations_with_replacement(range(width), degree):
            is_wanted = degree <= MIXED_DEGREES[width] or len(set(term)) == 2
            if is_wanted and (len(set(term)) > 1 or degree > OWN_DEGREE):
                terms.append(term)
    return [[term.count(j) for j in range(width)] for term in terms]


def _legendre(x: Array, degree: int) -> tuple[Array, Array]:
    """The polynomials and their slopes, as [column, degree, row]."""
    values, slopes = [np.ones_like(x), x], [np.zeros_like(x), np.ones_like(x)]
    for n in range(1, degree):
        values.append(((2 * n + 1) * x * values[n] - n * values[n - 1]) / (n + 1))
        slopes.append(slopes[n - 1] + (2 * n + 1) * values[n])
    return np.stack(values, axis=1), np.stack(slopes, axis=1)


def log_sizes(values: Array) -> Array:
    """Centred log-magnitudes along the last axis, with zeros held a little below the rest."""
    sizes = np.abs(values)
    sizes = sizes / (np.max(sizes, axis=-1, keepdims=True) + 1e-300)
    least = np.min(np.where(sizes > 0, sizes, 1.0), axis=-1, keepdims=True)
    logs = np.log(np.maximum(sizes, np.maximum(least / 2, 1e-60)))
    return np.asarray(logs - logs.mean(axis=-1, keepdims=True))


def _spread_rows(X: Array) -> Array:
    """Rows in an order that theirs does not affect, and of which any first few are spread out."""
    rows = np.arange(len(X))
    for j in reversed(range(X.shape[1])):
        rows = rows[np.argsort(np.abs(X[rows, j]), kind="stable")]
    return rows[np.argsort(np.arange(len(X)) * GOLDEN % 1)][:ROWS]


def basis_of(table: Array) -> SurrogateBasis:
    """For a table of finite numbers, as (rows, columns)."""
    rows = _spread_rows(table)
    X = table[rows].T
    X = X * np.where(np.max(X, axis=1, keepdims=True) > 0, 1.0, -1.0)
    X = X / (np.max(np.abs(X), axis=1, keepdims=True) + 1e-300)
    X = X / (np.abs(X).mean(axis=1, keepdims=True) + 1e-300)
    ordered, logs = np.sort(X, axis=1), log_sizes(X)
    is_signed, quartile = ordered[:, 0] < 0, ordered[:, len(rows) // 4]
    offsets = np.maximum(NEAR_ZERO * np.where(quartile > 0, quartile, 1.0) - ordered[:, 0], 0.0)
    bent = np.where(is_signed[:, None], X, np.log(np.abs(X) + offsets[:, None] + 1e-300))
    low, high = np.min(bent, axis=1), np.max(bent, axis=1)
    half_widths = np.maximum((high - low) / 2, 1e-9)
    coordinates = (bent - (low + high)[:, None] / 2) / half_widths[:, None]
    degrees = np.array(_degrees(len(X)))
    design, slopes = _design(coordinates, half_widths, logs, degrees)
    sizes = SHRINK_A_DEGREE ** (degrees.sum(axis=1) * 1.0)
    sizes = sizes * SHRINK_A_COLUMN ** ((degrees > 0).sum(axis=1) * 1.0)
    sizes = np.concatenate([np.full(1 + len(X), UNSHRUNK), sizes])[:, None]
    right, singular, left = np.linalg.svd(design * sizes, full_matrices=False)
    return SurrogateBasis(
        rows, X, logs, coordinates, half_widths, is_signed, (offsets > 0) & ~is_signed, degrees,
        left.T, singular**2, (right * sizes * singular).T, slopes,
    )  # fmt: skip


def _design(
    coordinates: Array, half_widths: Array, logs: Array, degrees: Array
) -> tuple[Array, Array]:
    """Each term's values as [term, row], and its slopes as [term, column and row]."""
    width, rows = coordinates.shape
    values, slopes = _legendre(coordinates, int(np.max(degrees)))
    some, terms = np.arange(SLOPE_ROWS) % rows, np.ones((len(degrees), rows))
    by_column = np.ones((len(degrees), width, SLOPE_ROWS))
    for j in range(width):
        own = values[j][degrees[:, j]]
        slope = slopes[j][degrees[:, j]][:, some] / half_widths[j]
        is_own = (np.arange(width) == j)[:, None]
        terms, by_column = (
            terms * own,
            by_column * np.where(is_own, slope[:, None], own[:, None, some]),
        )
    of_logs = np.eye(1 + width)[:, 1:, None] * np.ones(SLOPE_ROWS)
    by_term = np.concatenate([of_logs, by_column]).reshape(-1, width * SLOPE_ROWS)
    return np.concatenate([np.ones((1, rows)), logs, terms]), by_term


def fit_surrogate(basis: SurrogateBasis, targets: Array) -> Surrogate:
    """The last axis of `targets` has the basis's rows."""
    (width, rows), shape = basis.X.shape, targets.shape[:-1]
    targets = targets.reshape(-1, rows)
    along, penalties = targets @ basis.directions, np.array(PENALTIES)[:, None]
    left_out = penalties / (basis.strengths + penalties)
    beyond = np.maximum((targets**2).sum(axis=1) - (along**2).sum(axis=1), 0.0)
    spare = np.maximum(rows - FREEDOM_PRICE * (1 - left_out).sum(axis=1), 1e-3)
    # Rounding must not choose among exact fits, so all errors have a floor.
    errors = (beyond[:, None] + along**2 @ (left_out**2).T + 1e-10 * rows) * rows / spare**2
    chosen = np.argmin(errors, axis=1)
    coefficients = (along / (basis.strengths + penalties)[chosen]) @ basis.solving
    return Surrogate(
        coefficients[:, 1 : 1 + width].reshape(*shape, width),
        coefficients[:, 1 + width :].reshape(*shape, -1),
        (coefficients @ basis.slopes).reshape(*shape, width, SLOPE_ROWS),
        np.sqrt(np.min(errors, axis=1)).reshape(shape),
        chosen.reshape(shape),
    )

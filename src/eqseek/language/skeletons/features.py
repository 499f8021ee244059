"""What the large network sees of a table: nothing that a change of units would alter.

There are three views of the target: its logarithm, its ratio to the nearest round monomial, and
itself. A smooth surrogate of each gives every column's slopes. A column that stands only in the
outer monomial has a constant slope in the first view, and the slopes of two columns in one inner
monomial are in the ratio of their exponents. Columns are put in order of how much they bend the
target, so the network need not learn each order apart.

The shipped weights were trained with every number here. Most only bring an input to size one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.skeletons.surrogate import (
    OWN_DEGREE,
    SLOPE_ROWS,
    Surrogate,
    SurrogateBasis,
    basis_of,
    fit_surrogate,
    log_sizes,
)
from eqseek.language.skeletons.tokens import COLUMNS

POINTS, VIEWS = 32, 3
PARTNERS, PLOTTED = 7, 4  # the first columns: with which each is compared, and which points show
POINT_WIDTH = 3 * PLOTTED + 6
COLUMN_WIDTH = VIEWS * (OWN_DEGREE + 9 + 4 * PARTNERS) + COLUMNS + 6
SUMMARY_WIDTH = 3 * VIEWS + 9 * 10 + 3
NEAR_HALF, MOST_EXPONENT = 0.06, 6.0  # for the round monomial, whose other exponents are whole
TINY = 1e-4  # smaller bends look alike; a lower floor would show more of the rounding


class Seen(NamedTuple):
    """One line for each target, in float32."""

    points: Array  # (POINTS, POINT_WIDTH)
    columns: Array  # (COLUMNS, COLUMN_WIDTH), in their order, and then zeros
    summary: Array  # (SUMMARY_WIDTH,)
    order: Array  # (COLUMNS,): the table's column for each column token, and then -1


class TableFeatures(NamedTuple):
    """What all targets on one table share."""

    basis: SurrogateBasis
    probes: Array  # [row, direction]: two orthonormal series of ever richer linear models
    nested: Array  # [direction, model]: whether it is in that model


def table_of(X: Array) -> TableFeatures:
    """For finite numbers, as (rows, columns)."""
    basis = basis_of(X)
    x, logs, one = basis.X, basis.logs, np.ones((1, len(basis.rows)))
    pairs = [x[j] * x[:j] for j in range(len(x))]
    inverse = 1 / np.where(np.abs(x) > 1e-30, x, 1.0)
    series = (
        [np.concatenate([one, x]), x * x, np.concatenate(pairs), inverse, logs],
        [np.concatenate([one, logs]), x, inverse, x * x, x * x * x],
    )
    probes, nested = [], []
    for place, groups in enumerate(series):
        # A ridge, so that a direction which the table lacks is dropped and not made up.
        terms = np.concatenate(groups).T
        terms = terms / (np.sqrt((terms**2).sum(axis=0)) + 1e-300)
        ridged = np.concatenate([terms, 1e-8 * np.eye(terms.shape[1])])
        probes.append(np.linalg.qr(ridged)[0][: len(terms)])
        ends = np.cumsum(np.array([len(group) for group in groups]))
        within = (np.arange(terms.shape[1])[:, None] < ends) * 1.0
        nested.append(np.concatenate([within * (place == 0), within * (place == 1)], axis=1))
    return TableFeatures(basis, np.concatenate(probes, axis=1), np.concatenate(nested))


def see(table: TableFeatures, y: Array) -> Seen:
    """y is (targets, rows), in the table's own order."""
    basis = table.basis
    y = _upright(y[:, basis.rows])
    logs = log_sizes(y)
    first = fit_surrogate(basis, logs[:, None])
    exponents = np.where(basis.is_signed, first.exponents[:, 0], first.slopes[:, 0].mean(axis=2))
    ratio = _without_monomial(basis, y, logs, exponents)
    others = np.stack([3 * np.arcsinh(ratio / 3), y], axis=1)
    rest = fit_surrogate(basis, others)
    fits = Surrogate(*(np.concatenate(pair, axis=1) for pair in zip(first, rest, strict=True)))
    slopes = fits.slopes.astype(np.float32)
    centred = slopes - slopes.mean(axis=3, keepdims=True)
    covariances = centred @ centred.transpose(0, 1, 3, 2) / SLOPE_ROWS
    spreads = np.sqrt((centred**2).mean(axis=3)) + TINY
    negative = (y < 0).mean(axis=1)
    order = _order(spreads * basis.half_widths, negative)
    own = _of_columns(basis, fits, slopes, centred, spreads)
    pairs = _of_pairs(basis, fits, slopes, covariances, spreads, order)
    columns = np.concatenate([own, pairs, _of_ranges(basis, y, order)], axis=2)
    columns = columns[np.arange(len(y))[:, None], order]
    views = [logs - exponents @ basis.logs, others[:, 0], y]
    summary = [
        _log(fits.error), _log(np.max(spreads * basis.half_widths, axis=2)), fits.penalty / 4 - 1,
        _probe(table, y, ratio, logs), 4 * negative[:, None],
        np.ones((len(y), 1)) * np.array([np.log(y.shape[1]) - 5, len(basis.X) / 3 - 1]),
    ]  # fmt: skip
    return Seen(
        _tidy(_of_points(basis, views, centred, covariances, spreads, order)),
        _padded(_tidy(columns), COLUMNS, 1),
        _tidy(np.concatenate(summary, axis=1)),
        _padded(order + 1, COLUMNS, 1) - 1,
    )


def _upright(values: Array) -> Array:
    """Of size one, and mostly positive: the fitter supplies the scale and the sign."""
    values = values / (np.max(np.abs(values), axis=1, keepdims=True) + 1e-300)
    sides = np.where(values.sum(axis=1, keepdims=True) < 0, -1.0, 1.0)
    return np.asarray(values * (sides / (np.abs(values).mean(axis=1, keepdims=True) + 1e-300)))


def _without_monomial(basis: SurrogateBasis, y: Array, logs: Array, exponents: Array) -> Array:
    halves = np.round(2 * exponents) / 2
    exponents = np.where(np.abs(exponents - halves) < NEAR_HALF, halves, np.round(exponents))
    exponents = np.clip(exponents, -MOST_EXPONENT, MOST_EXPONENT)
    flips = (exponents % 2 == 1) * 1.0 @ ((basis.X < 0) * 1.0)
    sizes = np.exp(np.clip(logs - exponents @ basis.logs, -100.0, 100.0))
    signs = np.where(y < 0, -1.0, 1.0) * (1 - 2 * (flips - 2 * np.floor(flips / 2)))
    return _upright(signs * sizes)


def _order(bends: Array, negative: Array) -> Array:
    """Where the target changes sign its logarithm is rough, so the second view counts too."""
    shares = bends / np.max(bends, axis=2, keepdims=True)
    return np.argsort(-shares[:, 0] - shares[:, 1] * (negative[:, None] > 0), axis=1, kind="stable")


def _log(sizes: Array) -> Array:
    return np.asarray(np.log(sizes + TINY) / 3 + 1)


def _tidy(features: Array) -> Array:
    return np.asarray(np.clip(features.astype(np.float32), -6.0, 6.0))


def _padded(values: Array, size: int, axis: int) -> Array:
    shape = [max(size - n, 0) if k == axis else n for k, n in enumerate(values.shape)]
    return np.concatenate([values, np.zeros(shape, values.dtype)], axis=axis)


def _by_column(features: Array) -> Array:
    """From [target, view, column, feature] to [target, column, all]."""
    return features.transpose(0, 2, 1, 3).reshape(len(features), features.shape[2], -1)


def _of_columns(
    basis: SurrogateBasis, fits: Surrogate, slopes: Array, centred: Array, spreads: Array
) -> Array:
    """The shape of each column's own curve, and the level, spread and limits of its slopes."""
    width, coefficients = len(basis.X), fits.coefficients.astype(np.float32)
    curves = coefficients[..., : width * OWN_DEGREE].reshape(*spreads.shape, OWN_DEGREE)[..., 1:]
    alone = np.sqrt((curves**2).sum(axis=3)) + TINY**2
    is_mixed = (basis.degrees > 0) & ((basis.degrees > 0).sum(axis=1, keepdims=True) > 1)
    mixed = np.sqrt(coefficients**2 @ is_mixed.astype(np.float32))
    means, relative = slopes.mean(axis=3), spreads / np.max(spreads, axis=2, keepdims=True)
    levels = [
        np.arcsinh(2 * means), np.arcsinh(2 * fits.exponents) * basis.is_signed,
        _log(np.abs(means - np.round(2 * means) / 2)), _log(spreads), 2 * relative,
        _log(relative), _log(mixed / (alone + mixed)), np.arcsinh(2 * np.min(slopes, axis=3)),
        np.arcsinh(2 * np.max(slopes, axis=3)),
        np.arcsinh((centred * centred * centred).mean(axis=3) / spreads**3),
    ]  # fmt: skip
    shapes = np.arcsinh(20 * curves / alone[..., None]) / 2
    return _by_column(np.concatenate([shapes, np.stack(levels, axis=3).astype(np.float32)], axis=3))


def _of_pairs(
    basis: SurrogateBasis,
    fits: Surrogate,
    slopes: Array,
    covariances: Array,
    spreads: Array,
    order: Array,
) -> Array:
    """Slopes move together if two columns share a monomial, and are opposed in a difference."""
    width = len(basis.X)
    correlations = covariances / (spreads[..., None] * spreads[:, :, None])
    x = basis.X[:, np.arange(SLOPE_ROWS) % len(basis.rows)]
    plain = slopes / np.where(basis.is_signed[:, None], 1.0, x + 0.02).astype(np.float32)
    plain = plain / (np.sqrt((plain**2).sum(axis=3, keepdims=True)) + TINY)
    cosines = plain @ plain.transpose(0, 1, 3, 2)
    products = basis.degrees[:, :, None] * basis.degrees[:, None]
    products = (products * (basis.degrees.sum(axis=1) == 2)[:, None, None]).reshape(-1, width**2)
    hessians = (fits.coefficients @ (products * 1.0)).reshape(covariances.shape).astype(np.float32)
    hessians = hessians / (np.max(np.abs(hessians), axis=(2, 3), keepdims=True) + TINY)
    pairs = [
        1.5 * correlations,
        np.log(np.abs(1 - correlations**2) + TINY) / 4,
        np.arctanh(0.999 * cosines) / 2,
        np.arcsinh(10 * hessians) / 2,
    ]
    by_partner = (np.stack(pairs, axis=1) * (1 - np.eye(width, dtype=np.float32))).transpose(
        0, 4, 3, 1, 2
    )
    chosen = _padded(by_partner[np.arange(len(order))[:, None], order[:, :PARTNERS]], PARTNERS, 1)
    return _by_column(chosen.reshape(len(order), PARTNERS, width, -1))


def _of_ranges(basis: SurrogateBasis, y: Array, order: Array) -> Array:
    """A column's place, its kind of range, and how the target's sign follows it."""
    signs, ranks = np.sign(y), np.argsort(order, axis=1)
    centres = basis.coordinates.mean(axis=1)
    fixed = [
        basis.is_signed * 2.0,
        basis.reaches_zero * 2.0,
        np.log(basis.half_widths),
        3 * centres,
    ]
    parity = np.abs(signs @ np.sign(basis.X).T) * basis.is_signed * 2 / y.shape[1]
    crossing = signs @ (basis.coordinates - centres[:, None]).T * 5 / y.shape[1]
    own = np.stack([*(np.ones((len(y), 1)) * each for each in fixed), parity, crossing], axis=2)
    return np.concatenate([own, 2 * np.eye(COLUMNS)[ranks]], axis=2).astype(np.float32)


def _of_points(
    basis: SurrogateBasis,
    views: list[Array],
    centred: Array,
    covariances: Array,
    spreads: Array,
    order: Array,
) -> Array:
    """Some rows: the views, the likeliest inner monomial, and the first columns with slopes."""
    rows, targets = np.arange(POINTS) % len(basis.rows), np.arange(len(order))
    coordinates, first = basis.coordinates[:, rows], order[:, :PLOTTED]
    leading = covariances[targets, :2, order[:, 0]]
    indices = (leading * basis.half_widths) @ coordinates
    curves = np.concatenate([np.stack([view[:, rows] for view in views], axis=1), indices], axis=1)
    curves = curves - curves.mean(axis=2, keepdims=True)
    curves = curves / (np.sqrt((curves**2).mean(axis=2, keepdims=True)) + TINY**1.5)
    slopes = (centred[:, :2, :, :POINTS] / spreads[:, :2, :, None]).transpose(1, 0, 2, 3)
    plotted = [2 * coordinates[first], *(own[targets[:, None], first] for own in slopes)]
    parts = [curves, views[1][:, None, rows], *(_padded(each, PLOTTED, 1) for each in plotted)]
    return np.concatenate(parts, axis=1).transpose(0, 2, 1)


def _probe(table: TableFeatures, y: Array, ratio: Array, logs: Array) -> Array:
    """How little each linear model leaves of the logarithm, and of powers of the other views."""
    both = np.stack([y, ratio], axis=1)
    inverse = 1 / np.where(np.abs(both) > 1e-30, both, 1.0)
    targets = np.concatenate([both, inverse, both**2, inverse**2, logs[:, None]], axis=1)
    targets = targets.reshape(-1, y.shape[1])
    means = targets.mean(axis=1, keepdims=True)
    targets = targets - means
    whole = (targets[:, None] @ targets[:, :, None])[:, 0]
    left = np.abs(whole - (targets @ table.probes) ** 2 @ table.nested)
    shares = left / (whole + 1e-10 * means**2 + 1e-20)
    return np.asarray(np.log(shares + 1e-9) / 5 + 1).reshape(len(y), -1)

"""Errors in the inputs as well as the target: orthogonal distance regression.

Each row is moved, within its error bars, to its likeliest place on the curve. Made linear there, it
is a plain row with the *effective variance* sigma² + (slope*x_sigma)² + scatter². Fitting such rows
does not flatten a slope, as least squares does when the inputs are noisy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.input_errors import input_errors
from eqseek.kernels.evaluate import gradient
from eqseek.model.model import Model
from eqseek.objectives.error_bars import DOUBT_COST, TYPICAL_ROWS
from eqseek.objectives.extra_scatter import COST, extra_variance
from eqseek.objectives.objective import UNDEFINED, Objective, Scatter

PROJECTIONS, SETTLED = (
    12,
    1e-4,
)  # steps towards the curve; and a change of chi-square that ends them
LEAST_RELIABILITY = 0.1  # the share of an input's variance that is taken to be real, at least


class Adjusted(NamedTuple):
    """The rows, moved to the curve."""

    X: Array
    target: Array  # y, moved along the tangent as X was
    offsets: Array  # of that tangent above the curve, at the measured inputs
    slopes: Array  # by each input that has errors
    variances: Array  # that the error bars give
    extra: float  # the intrinsic scatter's variance

    @property
    def deviations(self) -> Array:
        return np.asarray(np.sqrt(self.variances + self.extra))


@dataclass(frozen=True)
class InputErrors(Objective):
    has_scatter: bool = False
    model: Model | None = field(default=None, compare=False)  # whose slopes count

    kind, description, is_known = "orthogonal", "errors in the inputs too", True
    is_least_squares, is_reweighted, has_nuisance, is_slow = False, True, True, True

    def about(self, model: Model) -> InputErrors:
        return replace(self, model=model)

    def adjusted(self, data: Dataset) -> Adjusted:
        """Without a model, or with a flat one, the rows stay where they are."""
        key, last = (self.model, self.has_scatter), _LAST.get(data)
        if last is None or last[0] != key:
            _LAST[data] = last = key, adjust(self.model, data, self.has_scatter)
        return last[1]

    def deviations(self, data: Dataset, values: Array) -> Array:
        return self.adjusted(data).deviations

    def residuals(self, data: Dataset, values: Array) -> Array:
        rows = self.adjusted(data)
        return np.asarray((values + rows.offsets - data.y) / rows.deviations)

    def scores(self, data: Dataset, values: Array) -> Array:
        misses, variances = self._predicted(data, values)
        return np.asarray(misses / np.sqrt(variances))

    def _predicted(self, data: Dataset, values: Array) -> tuple[Array, Array]:
        """The miss and its variance, given the measured inputs (regression calibration).

        A true input is likelier to lie towards the others. To ignore that would reward any form
        that is forced to be too flat.
        """
        rows, (shifts, shrunk) = self.adjusted(data), _calibration(data)
        misses = values + rows.offsets - data.y + np.sum(rows.slopes * shifts, axis=1)
        return misses, rows.variances + rows.extra - np.sum(rows.slopes**2 * shrunk, axis=1)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        """Its `squares` are those of the error bars alone, which are what the user asks about."""
        misses, variances = self._predicted(data, values)
        squares, level = float(data.shares @ (misses**2 / variances)), 1.0
        if not squares < math.inf:
            return UNDEFINED
        if data.noise == "additive":  # with no scatter to take it up, the bars are doubted
            level = max(math.sqrt(squares / max(data.count - parameters, 1)), 1)
        nll = float(data.shares @ np.log(variances * level**2)) / 2 + squares / level**2 / 2
        penalty = COST if self.has_scatter else min(data.count * math.log(level), DOUBT_COST)
        rows = self.adjusted(data)
        nuisance = math.sqrt(rows.extra), float(np.median(_own_variances(data)[:TYPICAL_ROWS]))
        return Scatter(nll, self._squares(data, values), level, 1.0, 1.0, penalty, nuisance)

    def _squares(self, data: Dataset, values: Array) -> float:
        rows = self.adjusted(data)
        variances = rows.variances + rows.extra * (data.sigma is None)
        return float(data.shares @ ((values + rows.offsets - data.y) ** 2 / variances))

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float | None:
        if data.sigma is None:  # the target's own scatter is then fitted
            return None
        own = self._squares(data, values) * count / data.count
        return super().p_value(data, values, own, parameters, count)

    def extra(self, scatter: Scatter) -> float:
        return scatter.nuisance[0]

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        """Of a new measurement at inputs that are known exactly."""
        return math.sqrt(scatter.nuisance[1] + self.extra(scatter) ** 2), 0.0

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        table = replace(data, per_row={}, noise="auto")
        if values is None:
            return table
        return replace(table, sigma=self.deviations(data, values), noise="weighted")


_LAST: WeakKeyDictionary[Dataset, tuple[object, Adjusted]] = WeakKeyDictionary()
_CALIBRATIONS: WeakKeyDictionary[Dataset, tuple[Array, Array]] = WeakKeyDictionary()


def _own_variances(data: Dataset) -> Array:
    if data.sigma is not None:
        return data.sigma**2
    return np.full(len(data), (1e-14 * (float(np.abs(data.y).max()) or 1)) ** 2)


def adjust(
    model: Model | None,
    data: Dataset,
    has_scatter: bool,
    start: Array | None = None,
    steps: int = PROJECTIONS,
) -> Adjusted:
    """By Gauss-Newton steps on each row, from `start`. One that overshoots is slowed."""
    (columns, errors), own = input_errors(data), _own_variances(data)
    if model is None:
        return Adjusted(data.X, data.y, 0 * own, 0 * errors, own, 0.0)
    formula, X = model.spread(data.X, data.groups)
    measured, spare = X[:, columns], max(data.count - len(model.parameters), 1)

    def at(places: Array) -> tuple[Array, Array]:
        moved = X.copy()
        moved[:, columns] = places
        values, slopes = gradient(formula, moved)
        return values, np.nan_to_num(slopes[columns].T, posinf=0, neginf=0)

    plain, slopes = at(measured)
    places, values, before = measured, plain, math.inf
    pace, last = np.ones((len(data), 1)), 0 * measured
    wanted = None if start is None else start[:, columns]
    for _ in range(steps + (start is None)):
        if wanted is not None:
            new, turned = at(wanted)
            pace[is_lost := ~np.isfinite(new)] /= 4
            places = np.where(is_lost[:, None], places, wanted)
            values, slopes = (
                np.where(is_lost, values, new),
                np.where(is_lost[:, None], slopes, turned),
            )
        target = data.y - np.sum(slopes * (measured - places), axis=1)
        misses, variances = values - target, own + np.sum((slopes * errors) ** 2, axis=1)
        extra = extra_variance(misses**2, variances, data.shares, spare) if has_scatter else 0.0
        pulls = misses / (variances + extra)
        if not abs((squares := pulls @ misses) - before) > SETTLED * max(len(data) / 100, 1):
            break
        step = measured - pulls[:, None] * slopes * errors**2 - places
        scaled = step / (errors + 1e-300)
        pace[np.sum(scaled * last, axis=1) < -0.5 * np.sum(last**2, axis=1)] /= 2
        wanted, last, before = places + pace * step, scaled, squares
    moved = data.X.copy()
    moved[:, columns] = places
    return Adjusted(moved, target, misses + data.y - plain, slopes, variances, extra)


def _calibration(data: Dataset) -> tuple[Array, Array]:
    """For each noisy input: its likely true value less the measured, and the variance so saved."""
    if data not in _CALIBRATIONS:
        columns, errors = input_errors(data)
        centred = data.X - data.X.mean(axis=0)
        centred /= np.abs(centred).max(axis=0) + 1e-300
        surprises = data.X[:, columns] - data.X[:, columns].mean(axis=0)
        for k, column in enumerate(columns if len(data) > 4 * data.X.shape[1] else ()):
            others = np.delete(centred, column, axis=1)  # which may tell much of this one
            surprises[:, k] -= others @ np.linalg.lstsq(others, surprises[:, k], rcond=None)[0]
        seen = np.mean(surprises**2, axis=0)
        real = np.maximum(seen - np.mean(errors**2, axis=0), LEAST_RELIABILITY * seen)
        shares = errors**2 / (errors**2 + real + 1e-300)
        _CALIBRATIONS[data] = -shares * surprises, np.minimum(shares, 0.99) * errors**2
    return _CALIBRATIONS[data]


def with_effective_errors(model: Model, data: Dataset) -> Dataset:
    """With the inputs' errors, if it has any, carried through a model into the target's."""
    if not input_errors(data)[0]:
        return data
    sigma = np.sqrt(adjust(model, data, False, steps=0).variances)
    return replace(data, sigma=sigma, per_row={}, noise="auto")

"""The scikit-learn regressor."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError, warn
from eqseek.estimator.base import Callback
from eqseek.estimator.several import SeveralTargets
from eqseek.export.loss_findings import tolerance_notice
from eqseek.result.averaging import ModelAverage
from eqseek.result.count_bands import sized_band, sizes_for
from eqseek.result.record import Result


@dataclass(eq=False, repr=False, kw_only=True)
class SymbolicRegressor(RegressorMixin, SeveralTargets):  # type: ignore[misc]
    """Finds the formula behind a table.

    Parameters
    ----------
    keep_outliers : bool
        Fit every row. By default, isolated gross outliers are set aside, and named.
    noise : str
        "auto", "additive", "relative", or "scatter" beyond the error bars. For counts,
        "poisson", "negative-binomial", "binomial" or "beta-binomial".
    loss : str
        "squares"; the robust "huber" or "cauchy"; "absolute"; a quantile such as "quantile:0.9";
        "max" for the largest error; or a formula in y and f, such as "abs(y - f)**1.5".
    tolerance : float, optional
        Return the shortest formula that is this close to every row. With noise="relative", it is
        a share of the target.

    Attributes
    ----------
    loss_ : float or None
        The pick's largest error, under a tolerance or "max"; or its mean absolute, quantile or own
        loss. Each member of `front_` has its `loss` too.
    within_tolerance_ : bool or None
        Whether the pick meets the tolerance, if there is one.
    outliers_ : array of int
        The rows that were set aside, from zero.
    with_outliers_ : Equation
        The pick's form, fitted with those rows too.
    """

    keep_outliers: bool = False
    noise: str = "auto"
    loss: str = "squares"
    tolerance: float | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        callback: Callback | None = None,
        x_sigma: Any = None,
        trials: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Find y's formula; or, if y has several columns, a formula for each.

        `sample_weight` counts repeats of a row. `sigma` is its error bar; `weights` are in
        proportion to 1/sigma², where only that is known. `groups` labels its experiment.
        `x_sigma` maps each input that has error bars to them.
        With `trials` or an `exposure`, y is a count, and the formula is its proportion or its rate.
        `callback` is given the search's `Progress` as it goes, and ends it by returning True.
        """
        rows = {"sigma": sigma, "weights": weights, "sample_weight": sample_weight}
        rows |= {"trials": trials, "exposure": exposure}
        return self._fit(X, y, rows | {"x_sigma": x_sigma, "groups": groups}, callback)

    def _adopt(self, result: Result, dataset: Dataset | None, is_named: bool) -> Self:
        super()._adopt(result, dataset, is_named)
        pick, aside = self.front_.choose(), result.outliers
        self.loss_, self.within_tolerance_ = pick.loss, result.is_within_tolerance
        self.outliers_ = np.array(aside.rows if aside else (), int)
        self.with_outliers_ = replace(pick, member=aside.included) if aside else pick
        return self

    def _warn_of_fit(self) -> Self:
        if notice := tolerance_notice(self.result_):
            warn(notice)
        return super()._warn_of_fit()

    def predict(
        self,
        X: ArrayLike,
        size: int | None = None,
        groups: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """The formula on each row. Rows where it is undefined get NaN or inf, and a warning.

        Given their `trials` or `exposure`, it is the count that is expected of each.
        """
        values = self._evaluate(X, size, groups)
        if trials is None and exposure is None:
            return values
        member = self._singles[0].equation(size).member
        sizes = sizes_for(member, len(values), trials=trials, exposure=exposure)
        return np.asarray((values.T * np.asarray(sizes)).T)

    def band(
        self,
        X: ArrayLike,
        kind: str = "confidence",
        level: float = 0.95,
        size: int | None = None,
        groups: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        averaged: bool = True,
        trials: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The edges of the "confidence" band of the curve, or the "prediction" band of new rows.

        A search's pick allows for doubt about its form, unless `averaged` is false. Given the rows'
        `trials` or `exposure`, the edges are counts.
        """
        if trials is None and exposure is None:
            return super().band(X, kind, level, size, groups, sigma, averaged)
        edges = []
        for part in self._singles:
            equation, inputs = part.equation(size), part._inputs(X, size)
            sizes = sizes_for(equation.member, len(inputs), trials=trials, exposure=exposure)
            average = ModelAverage.of(part.result_, equation.member, averaged)
            indices = equation.indices(groups, len(inputs))
            edges.append(sized_band(average, inputs, kind, level, indices, np.asarray(sizes)))
            part._warn_if_far(equation, inputs)
        low, high = np.stack(edges, axis=-1) if self._parts else edges[0]
        return low, high

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """R² of the predictions; for several targets, the mean of theirs."""
        from sklearn.metrics import r2_score  # a fit need not pay for it

        predicted = self.predict(X, None, groups, trials, exposure)
        role = self._singles[0].result_.size_role
        if role and trials is None and exposure is None:
            raise InputError(f"the model was fitted with {role}; give each row's {role} too")
        return float(r2_score(self._in_order(y), predicted, sample_weight=sample_weight))

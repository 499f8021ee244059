"""The scikit-learn regressor."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from eqseek.data.dataset import Dataset
from eqseek.estimator.base import Callback
from eqseek.estimator.several import SeveralTargets
from eqseek.result.record import Result


@dataclass(eq=False, repr=False, kw_only=True)
class SymbolicRegressor(RegressorMixin, SeveralTargets):  # type: ignore[misc]
    """Finds the formula behind a table.

    Parameters
    ----------
    keep_outliers : bool
        Fit every row. By default, isolated gross outliers are set aside, and named.
    noise : str
        "auto", "additive", "relative", "poisson" for counts, or "scatter" beyond the error bars.
    loss : str
        "squares", or the robust "huber" or "cauchy".

    Attributes
    ----------
    outliers_ : array of int
        The rows that were set aside, from zero.
    with_outliers_ : Equation
        The pick's form, fitted with those rows too.
    """

    keep_outliers: bool = False
    noise: str = "auto"
    loss: str = "squares"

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
    ) -> Self:
        """Find y's formula; or, if y has several columns, a formula for each.

        `sample_weight` counts repeats of a row. `sigma` is its error bar; `weights` are in
        proportion to 1/sigma², where only that is known. `groups` labels its experiment.
        `callback` is given the search's `Progress` as it goes, and ends it by returning True.
        """
        rows = {"sigma": sigma, "weights": weights, "sample_weight": sample_weight}
        return self._fit(X, y, rows | {"groups": groups}, callback)

    def _adopt(self, result: Result, dataset: Dataset | None, is_named: bool) -> Self:
        super()._adopt(result, dataset, is_named)
        pick, aside = self.front_.choose(), result.outliers
        self.outliers_ = np.array(aside.rows if aside else (), int)
        self.with_outliers_ = replace(pick, member=aside.included) if aside else pick
        return self

    def predict(
        self, X: ArrayLike, size: int | None = None, groups: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """The formula on each row. Rows where it is undefined get NaN or inf, and a warning."""
        return self._evaluate(X, size, groups)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """R² of the predictions; for several targets, the mean of theirs."""
        predicted = self.predict(X, groups=groups)
        return float(r2_score(self._in_order(y), predicted, sample_weight=sample_weight))

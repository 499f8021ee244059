"""The Python interface: a scikit-learn regressor."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from eqseek.errors import InputError
from eqseek.export.equations import Equation, Front, undefined_notice
from eqseek.export.model_file import load_result, save_result
from eqseek.run.driver import discover
from eqseek.run.settings import Settings
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.result import DEFAULT_ENGINE, Result


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds the formula behind a table.

    Parameters
    ----------
    time_limit : float, optional
        Seconds to search. The default is 10, or no limit if `max_evaluations` is given.
    max_evaluations : int, optional
        Candidates to fit. With `random_state`, it gives one answer at any `n_jobs`.
    n_jobs : int, optional
        Cores to use. The default, and -1, is all of them.
    random_state : int or RandomState, optional
        The seed. By default a fresh one is drawn, and kept in `result_.seed`.
    operators : str or list of str, optional
        What formulas may use, such as "+ - * / exp" or "default erf".
    max_size : int, optional
        The most numbers, variables and operators in a formula.
    engine : str
        "search"; "selftrain" for the network of the neural extra; or "ppo", "ppo:gpt2" or
        "ppo:FOLDER" for a language model of the llm extra. The networks train on the table.
    keep_outliers : bool
        Fit every row. By default, isolated gross outliers are set aside, and named.

    Attributes
    ----------
    formula_ : str
        The pick, in Python syntax. It is the model: `predict` evaluates just this.
    front_ : sequence of Equation
        The best formula at each size.
    verdict_ : str
        "exact", "noise-level", "approximate" or "nothing-found".
    constants_ : dict
        The pick's fitted constants by name, each with `value` and `stderr`.
    outliers_ : array of int
        The rows that were set aside, from zero.
    with_outliers_ : Equation
        The pick's form, fitted with those rows too.
    symbols_ : dict
        The symbol that stands for each column in formulas.
    result_ : Result
        The record of the run, with the `seed` and `evaluations` that replay it.
    """

    def __init__(
        self,
        time_limit: float | None = None,
        max_evaluations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        operators: str | Iterable[str] | None = None,
        max_size: int | None = None,
        engine: str = DEFAULT_ENGINE,
        keep_outliers: bool = False,
    ) -> None:
        self.time_limit = time_limit
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.operators = operators
        self.max_size = max_size
        self.engine = engine
        self.keep_outliers = keep_outliers

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
    ) -> Self:
        """Search for y's formula. `sample_weight` counts repeats of a row; `sigma` is its error."""
        settings = Settings(
            time_limit=self.time_limit,
            max_evaluations=self.max_evaluations,
            seed=_seed(self.random_state),
            jobs=self.n_jobs,
            operators=self.operators,
            max_size=self.max_size,
            engine=self.engine,
            keep_outliers=bool(self.keep_outliers),
        )
        _refuse_non_numbers(X, "X")
        _refuse_non_numbers(y, "y")
        # The dataset names the row and column of a value that is not finite.
        inputs, values = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            y_numeric=True,
            ensure_min_samples=3,
            ensure_all_finite=False,
        )
        columns = list(getattr(self, "feature_names_in_", _unnamed(inputs.shape[1])))
        dataset = Dataset.build(
            inputs, values, columns, _target_name(y, columns), sample_weight, sigma
        )
        return self._adopt(discover(dataset, settings))

    def _adopt(self, result: Result) -> Self:
        self.result_ = result
        self.front_ = Front.of(result)
        self.verdict_ = result.verdict
        pick = self.front_.choose()
        self.formula_ = pick.text
        self.constants_ = pick.constants
        aside = result.outliers
        self.outliers_ = np.array(aside.rows if aside else (), int)
        self.with_outliers_ = Equation(aside.included, pick.symbols) if aside else pick
        self.symbols_ = dict(zip(result.columns, pick.symbols, strict=True))
        return self

    def equation(self, size: int | None = None) -> Equation:
        """The pick, or the front's member of this size, with its text, scores and constants."""
        check_is_fitted(self, "result_")
        return self.front_.choose(size)

    def predict(self, X: ArrayLike, size: int | None = None) -> NDArray[np.float64]:
        """The formula on each row. Rows where it is undefined get NaN or inf, and a warning."""
        equation = self.equation(size)
        columns = list(self.result_.columns)
        _refuse_non_numbers(X, "X")
        given = set(getattr(X, "columns", ()))
        if not hasattr(self, "feature_names_in_") and given == set(columns):
            # scikit-learn would take a frame of x1, x0 by position.
            X = np.asarray(X[columns])  # type: ignore[index,call-overload]
        predictions = equation.predict(validate_data(self, X, dtype=np.float64, reset=False))
        if notice := undefined_notice(predictions):
            warnings.warn(notice, RuntimeWarning, stacklevel=2)
        return predictions

    def sympy(self, size: int | None = None) -> Any:
        """The formula as a SymPy expression."""
        return self.equation(size).sympy()

    def latex(self, size: int | None = None) -> str:
        """The formula as LaTeX."""
        return self.equation(size).latex()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole front as JSON, for `load` and `eqseek predict`."""
        check_is_fitted(self, "result_")
        save_result(self.result_, Path(path))


def load(path: str | PathLike[str]) -> SymbolicRegressor:
    """Read a saved model. Its parameters are those that replay its search."""
    result = load_result(Path(path))
    model = SymbolicRegressor(
        max_evaluations=result.evaluations or None,
        random_state=result.seed,
        operators=sorted(result.operators),
        max_size=result.max_size,
        engine=result.engine,
        keep_outliers=result.keep_outliers,
    )
    model.n_features_in_ = len(result.columns)
    if list(result.columns) != _unnamed(len(result.columns)):
        model.feature_names_in_ = np.array(result.columns, dtype=object)
    return model._adopt(result)


def _refuse_non_numbers(given: Any, what: str) -> None:
    """Name what NumPy would misread: it drops a mask, and gives a duration a unit of its own."""
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked values; fill them in or remove their rows")
    if hasattr(given, "columns") and hasattr(given, "items"):
        for name, column in given.items():
            _refuse_non_numbers(column, f"column {name!r}")
    kind = getattr(getattr(given, "dtype", None), "kind", "f")
    if kind in "mM":
        raise InputError(f"{what} holds dates or durations; convert them to numbers, in your unit")
    if kind == "O" and hasattr(given, "name"):
        try:
            np.asarray(given, float)
        except (TypeError, ValueError):
            raise InputError(f"{what} holds text; convert it to numbers or leave it out") from None


def _unnamed(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def _target_name(y: Any, columns: list[str]) -> str:
    given = next(iter(y.columns)) if hasattr(y, "columns") else getattr(y, "name", None)
    name = given if isinstance(given, str) and given else "y"
    while name in columns:
        name += "_"
    return name


def _seed(random_state: Any) -> int | None:
    if random_state is None:
        return None
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))

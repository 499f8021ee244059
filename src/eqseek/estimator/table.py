"""What the estimators of a table's target share: the fit, its attributes and the model file."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_is_fitted,
    check_X_y,
    validate_data,
)

from eqseek.data.dataset import MIN_ROWS, Dataset, check_shape
from eqseek.data.knowledge import Knowledge
from eqseek.data.time_axis import TimeAxis
from eqseek.errors import InputError, warn
from eqseek.estimator.base import Callback, observer
from eqseek.estimator.parameters import TableParameters
from eqseek.expression.names import unnamed
from eqseek.frames import (
    NumericInputs,
    column_names,
    read_inputs,
    refuse_non_numbers,
    select,
    target_name,
    to_dataset,
    warn_of_codes,
)
from eqseek.kernels.evaluate import THREAD_ROWS, evaluate_checking
from eqseek.outputs import Outputs
from eqseek.result.equations import Equation, EquationTable, undefined_notice
from eqseek.result.extrapolation import medians
from eqseek.result.levels import refuse_unseen
from eqseek.result.model_file import save_result
from eqseek.result.pickle_state import pack_state, unpack_state
from eqseek.result.record import Result
from eqseek.result.standard_model import StandardModel
from eqseek.run import clock, time_origins
from eqseek.run.checkpoint.memory import Memory
from eqseek.run.settings import Settings
from eqseek.run.study import study

# In a larger table, `predict` looks for NaN only in the columns that it reads.
CHECKED_CELLS = 100_000


class TableEstimator(Outputs, TableParameters):
    """An estimator of one column from the others.

    Attributes
    ----------
    formula_ : str
        The pick, in Python syntax. It is the model: `predict` evaluates just this.
    front_ : sequence of Equation
        The best formula at each size.
    verdict_ : str
        "exact", "noise-level", "approximate" or "nothing-found".
    constants_ : dict
        The pick's fitted constants by name, each with `value`, `stderr`, `unit` and `interval()`.
    derived_ : dict
        The quantities of `derived`, in the same form.
    standard_model_ : StandardModel or None
        The handbooks' model that the pick is: its `name`, `form`, `constants` and `derived`.
    covariance_, chi_square_, degrees_of_freedom_
        Of the pick. The covariance is in the order of `constants_`.
    tangled_ : list of list of str
        The sets of constants that the data cannot tell apart.
    evidence_, held_back_, bootstrap_
        Why the pick has its verdict, and how it did in the tests that were asked for.
    rivals_ : list of Equation
        Other formulas that the data cannot rule out.
    proofs_ : list of Proof
        For each shape constraint, its `claim` in words and its `status`, such as "proved".
    lookups_ : dict
        For each constant of the pick that is written as a[species], its value in each level.
    symbols_ : dict
        The symbol that stands for each column in formulas.
    times_ : dict
        For each column of dates or times, the `origin` and the `unit` in which formulas count it.
    result_ : Result
        The record of the run, with the `seed` and `evaluations` that replay it.
    """

    def __getstate__(self) -> dict[str, Any]:
        """The fit is pickled as its model file."""
        return pack_state(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes, fitted = unpack_state(state)
        super().__setstate__(attributes)
        if fitted:
            self._adopt(fitted.result, None, fitted.is_named)._keep(fitted.sample)

    def _fit(self, X: Any, y: Any, rows: Mapping[str, Any], callback: Callback | None) -> Self:
        """`rows` holds sigma and the like, by their roles."""
        began, past, stop = clock.now(), self._past(), threading.Event()
        observe, settings = observer(callback, stop), self._settings()
        dataset, times, is_named = self._read(X, y, rows, is_new=past is None)
        result = study(dataset, settings, observe, past, clock.now() - began, stop)
        self._adopt(replace(result, times=times), dataset, is_named)
        return self._warn_of_fit()

    def _read(
        self, X: Any, y: Any, rows: Mapping[str, Any], is_new: bool, target: str = ""
    ) -> tuple[Dataset, Mapping[str, TimeAxis], bool]:
        """The rows to fit, how their times are counted, and whether the columns have names."""
        check_shape(*(*getattr(X, "shape", ()), 0, 0)[:2])
        old = None if is_new else self.result_
        known = Knowledge.of({"units": self.units, "categories": self.categories})
        read = read_inputs(X, old, known.units, known.categories)
        inputs, values, names = self._validated(X, read.numbers, y, is_new)
        columns = names or unnamed(inputs.shape[1])
        dataset = to_dataset(inputs, values, columns, target or target_name(y, columns), rows)
        warn_of_codes(dataset)
        times = old.times if old else {columns[k]: axis for k, axis in read.axes.items()}
        return read.added_to(dataset), times, bool(names)

    def _warn_of_fit(self) -> Self:
        if aside := self.result_.outliers:
            warn(
                f"the formula was fitted without {len(aside.rows)} of the rows, which were set "
                "aside as outliers; `outliers_` lists them, and keep_outliers=True fits every row",
            )
        return self

    def _validated(
        self, X: Any, numbers: Any, y: Any, is_new: bool
    ) -> tuple[Any, Any, tuple[str, ...]]:
        """As arrays, and the columns' names. A fit that fails must leave the model as it was.

        `numbers` is X with its times counted, and so without its names.
        """
        refuse_non_numbers(y, "y", ", use SymbolicClassifier if it holds classes,")
        twin = type(self)() if is_new else self
        # The dataset names the row and column of a value that is not finite.
        options = {"dtype": [np.float64, np.float32], "y_numeric": True}
        options |= {"ensure_min_samples": MIN_ROWS, "ensure_all_finite": False}
        if numbers is X:
            inputs, values = validate_data(twin, X, y, reset=is_new, **options)
        else:
            validate_data(twin, X, y, reset=is_new, skip_check_array=True)
            inputs, values = check_X_y(numbers, y, **options)
        return inputs, values, tuple(getattr(twin, "feature_names_in_", ()))

    def _past(self) -> Memory | None:
        if self.warm_start and self.template is not None:
            raise InputError("a template takes no warm start; give start values, or a checkpoint")
        return Memory.of(self.result_) if self.warm_start and hasattr(self, "result_") else None

    def refit(
        self, X: ArrayLike, y: ArrayLike, size: int | None = None, **rows: ArrayLike | None
    ) -> Self:
        """A new model, with this one's form fitted to other data. `rows` are as for `fit`."""
        equation, dataset = self.equation(size), self._dataset(X, y, rows)
        warn_of_codes(dataset)
        result, dataset = time_origins.refit(self.result_, equation, dataset)
        return self._from_result(result, dataset)._warn_of_fit()

    def _adopt(self, result: Result, dataset: Dataset | None, is_named: bool) -> Self:
        self._keep(dataset)
        result = result if dataset is None else replace(result, medians=medians(dataset))
        self.n_features_in_ = len(result.columns)
        self.__dict__.pop("feature_names_in_", None)
        if is_named:
            self.feature_names_in_ = np.array(result.columns, dtype=object)
        self.result_ = result
        self.front_ = EquationTable.of(result)
        self.verdict_ = result.verdict
        pick = self.front_.choose()
        self.formula_ = pick.text
        self.constants_ = pick.constants
        self.lookups_ = {name: table.values for name, table in pick.lookups.items()}
        self.derived_ = pick.deriver().derive_all(result.knowledge.derived, [])
        doubt = pick.member.uncertainty
        self.covariance_ = doubt and pick.covariance
        self.chi_square_ = doubt and pick.chi_square
        self.degrees_of_freedom_ = doubt and pick.degrees_of_freedom
        self.tangled_, self.rivals_ = pick.tangled, self.front_.rivals
        self.evidence_, self.held_back_ = pick.member.evidence, pick.member.held_back
        self.proofs_ = list(pick.member.proofs)
        self.bootstrap_ = result.stability
        self.times_ = dict(result.times)
        self.symbols_ = dict(zip(result.columns, pick.symbols, strict=True))
        return self

    @property
    def standard_model_(self) -> StandardModel | None:
        return self.equation().standard_model

    def equation(self, size: int | None = None, rival: int | None = None) -> Equation:
        """The pick, the front's member of this size, or a rival by its number from one."""
        check_is_fitted(self, "result_")
        return self.front_.choose(size, rival)

    def _evaluate(
        self, X: ArrayLike, size: int | None, groups: ArrayLike | None
    ) -> NDArray[np.float64]:
        equation, inputs = self.equation(size), self._inputs(X, size, is_checked=False)
        formula, table = equation.member.model.spread(inputs, equation.indices(groups, len(inputs)))
        threads = Settings(jobs=self.n_jobs).threads if len(table) > THREAD_ROWS else 1
        predictions, is_finite = evaluate_checking(formula, table, threads)
        if not is_finite or inputs.size <= CHECKED_CELLS:
            assert_all_finite(inputs, estimator_name=type(self).__name__, input_name="X")
        if not is_finite and (notice := undefined_notice(predictions)):
            warn(notice, RuntimeWarning)
        self._warn_if_far(equation, inputs)
        return predictions

    def _inputs(
        self, X: Any, size: int | None = None, is_checked: bool = True
    ) -> NDArray[np.float64]:
        """For the formula of this size, which must know every level that it looks up."""
        read, names = self._coded(X, is_checked), self.result_.columns
        spellings = {names[place]: each for place, each in read.categories.items()}
        refuse_unseen(self.result_, self.equation(size).member, read.numbers, spellings)
        return np.asarray(read.numbers)

    def _coded(self, X: Any, is_checked: bool = True) -> NumericInputs:
        columns = list(self.result_.columns)
        is_unnamed = not hasattr(self, "feature_names_in_")
        # scikit-learn would take a frame of x1, x0 by position
        is_sorted = is_unnamed and set(column_names(X) or ()) == set(columns)
        if not is_unnamed and list(column_names(X) or columns) != columns:
            # Its own message, before a column is read as another.
            validate_data(self, X, reset=False, skip_check_array=True)
        read = read_inputs(select(X, columns) if is_sorted else X, self.result_, {})
        X = np.asarray(read.numbers, float) if is_sorted else X
        options = {"dtype": np.float64, "ensure_all_finite": is_checked}
        if is_sorted or read.numbers is X:
            return read._replace(numbers=validate_data(self, X, reset=False, **options))
        validate_data(self, X, reset=False, skip_check_array=True)
        return read._replace(numbers=check_array(read.numbers, input_name="X", **options))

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

    @classmethod
    def _from_result(cls, result: Result, dataset: Dataset | None) -> Self:
        model = cls._replaying(result)
        return model._adopt(result, dataset, result.columns != unnamed(len(result.columns)))

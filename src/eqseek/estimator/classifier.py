"""The scikit-learn classifier."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from eqseek.data.classes import Classes, find_classes, number_classes
from eqseek.data.dataset import Dataset
from eqseek.errors import InputError, warn
from eqseek.estimator.base import Callback, observer, publish
from eqseek.estimator.several import SeveralTargets
from eqseek.export.checks import Check
from eqseek.frames import column_names, target_name, to_dataset
from eqseek.result.equations import Equation
from eqseek.result.probabilities import ClassModel
from eqseek.result.record import Result
from eqseek.run import clock
from eqseek.run.classes import refit_classes, study_classes

Array = NDArray[Any]


@dataclass(eq=False, repr=False, kw_only=True)
class SymbolicClassifier(ClassifierMixin, SeveralTargets):  # type: ignore[misc]
    """Finds a formula for the log-odds of a class; or, beyond two classes, one for each.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Class -> weight. The probabilities are then those of classes as common as they are weighted.
    shrinkage : bool
        Fit a template under the priors that a search has, and not by maximum likelihood.

    Attributes
    ----------
    classes_ : array
        The labels, in order. With two, the formula is the log-odds of the second.
    scores_ : ClassScores
        The pick's `log_loss`, `auc` and `accuracy` on the fitted rows.
    separated_ : bool
        Whether the pick's terms can separate classes, so that only a prior keeps it finite.
    """

    class_weight: str | Mapping[Any, float] | None = None
    shrinkage: bool = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Find the log-odds of y's labels.

        Whole `sample_weight`s count repeats of a row, and others weigh it beside the rest. `groups`
        labels its experiment. `callback` is given the search's `Progress`, and may end it.
        """
        began, stop, settings = clock.now(), threading.Event(), self._settings()
        is_warm = self.warm_start and hasattr(self, "result_")
        reader = self._singles[0] if is_warm else self._twin()
        pasts = [each.set_params(warm_start=True)._past() for each in self._singles if is_warm]
        places, classes = _numbered(y, sample_weight, target_name(y, column_names(X) or ()))
        if is_warm and classes.labels != self._model().classes.labels:
            raise InputError("a warm start needs the classes of the last fit; give those, or clone")
        rows = {"sample_weight": sample_weight, "groups": groups}
        data, times, is_named = reader._read(X, places, rows, not is_warm, classes.column)
        data, observe = replace(data, classes=classes), observer(callback, stop)
        found = study_classes(data, settings, observe, pasts, clock.now() - began, stop)
        results = [replace(result, times=times) for result in found]
        return self._take(results, data, is_named, found.replayable)

    def _take(
        self, results: Sequence[Result], data: Dataset, is_named: bool, is_replayable: bool
    ) -> Self:
        if not results[1:]:
            return self._adopt(results[0], data, is_named)
        parts = [self._twin()._adopt(result, data, is_named) for result in results]
        return self._gather(parts, is_replayable)

    def _adopt(self, result: Result, dataset: Dataset | None, is_named: bool) -> Self:
        assert result.classes
        super()._adopt(result, dataset, is_named)
        self.classes_ = np.array(result.classes.labels)
        self.scores_, self.separated_ = result.front[result.pick].scores, result.is_separated
        return self

    def _gather(self, parts: Sequence[Self], is_replayable: bool) -> Self:
        super()._gather(parts, is_replayable)
        self.classes_, self.separated_ = parts[0].classes_, parts[0].separated_
        return self

    def _model(self, size: int | None = None) -> ClassModel:
        check_is_fitted(self, "result_")
        return ClassModel.of([part.result_ for part in self._singles], size)

    def decision_function(
        self, X: ArrayLike, size: int | None = None, groups: ArrayLike | None = None
    ) -> Array:
        """The formula on each row; beyond two classes, a column for each. It may be NaN."""
        self._model(size)
        return self._evaluate(X, size, groups)

    def predict_proba(
        self, X: ArrayLike, size: int | None = None, groups: ArrayLike | None = None
    ) -> Array:
        """A column for each class. Where a formula is undefined, their shares of the table."""
        model, scores = self._model(size), self._evaluate(X, size, groups)
        found = model.probabilities(scores.reshape(len(scores), -1))
        if (is_lost := np.isnan(found[:, 0])).any():
            notice = "those rows are given the classes' shares of the fitted rows"
            warn(f"where the formula is undefined, {notice}", RuntimeWarning)
            found[is_lost] = model.rates
        return found

    def predict_log_proba(
        self, X: ArrayLike, size: int | None = None, groups: ArrayLike | None = None
    ) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X, size, groups)))

    def predict(
        self, X: ArrayLike, size: int | None = None, groups: ArrayLike | None = None
    ) -> Array:
        """The likeliest class of each row."""
        places = self.predict_proba(X, size, groups).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """The share of the rows whose class is predicted."""
        from sklearn.metrics import accuracy_score

        found = self.predict(X, groups=groups)
        return float(accuracy_score(_labels(y), found, sample_weight=sample_weight))

    def band(  # type: ignore[override]
        self,
        X: ArrayLike,
        kind: str = "confidence",
        level: float = 0.95,
        size: int | None = None,
        groups: ArrayLike | None = None,
        averaged: bool = True,
    ) -> tuple[Array, Array]:
        """The edges of the second class's probability; beyond two classes, a column for each."""
        model = self._model(size)
        if kind != "confidence":
            raise InputError(f"a probability has no {kind!r} band; ask for 'confidence'")
        inputs, *_ = (part._inputs(X, size) for part in self._singles)
        low, high = model.band(inputs, level, model.indices(groups, len(inputs)), averaged)
        for part, (_, equation) in zip(self._singles, model.opened, strict=True):
            part._warn_if_far(equation, inputs)
        return (low, high) if self._parts else (low[:, 0], high[:, 0])

    def _dataset(self, X: Any, y: Any, rows: Mapping[str, Any]) -> Dataset:
        reader = self._singles[0]
        result, read = reader.result_, reader._coded(X)
        assert result.classes
        places = find_classes(_labels(y), result.classes.labels)
        data = to_dataset(read.numbers, places, result.columns, result.classes.column, rows)
        return replace(read.added_to(data), classes=result.classes)

    def _each_aligned(
        self, X: Any, y: Any, size: int | None, rows: Mapping[str, Any]
    ) -> list[tuple[Equation, Dataset]]:
        model = self._model(size)
        data = self._parts[0]._sample if X is None or y is None else self._dataset(X, y, rows)
        if data is None or (X is None) != (y is None):
            raise InputError("give both X and y; a loaded model holds no rows of its own")
        return list(zip((each for _, each in model.opened), model.aligned(data), strict=True))

    def refit(self, X: ArrayLike, y: ArrayLike, size: int | None = None, **rows: Any) -> Self:
        model = self._model(size)
        if not self._parts:
            return super().refit(X, y, size, **rows)
        results = refit_classes(model, data := self._dataset(X, y, rows))
        twin = self._from_result(results[-1], None)
        twin.set_params(template=self.template, start=None)
        return twin._take(results, data, hasattr(self, "feature_names_in_"), False)

    def check(
        self, X: ArrayLike, y: ArrayLike, size: int | None = None, ranges: Any = None, **rows: Any
    ) -> Any:
        if not self._parts:
            return super().check(X, y, size, ranges, **rows)
        pairs = self._each_aligned(X, y, size, rows)
        return [Check.of(each.member.model, data, {"ranges": ranges}) for each, data in pairs]

    def plot(self, X: Any = None, y: Any = None, size: int | None = None, **rows: Any) -> Any:
        model = self._model(size)
        if not self._parts:
            return super().plot(X, y, size, **rows)
        from matplotlib import pyplot

        from eqseek.report.class_figures import ClassScene, class_panels
        from eqseek.report.figures import stack

        scene = ClassScene.of(model, [data for _, data in self._each_aligned(X, y, size, rows)])
        with np.errstate(all="ignore"):
            return stack(list(class_panels(scene)), scene.first, pyplot.figure())

    def export(
        self,
        to: str,
        path: str | PathLike[str] | None = None,
        size: int | None = None,
        rival: int | None = None,
        *arguments: Any,
        **options: Any,
    ) -> str:
        """As a function that gives the probabilities. LaTeX has the formula itself."""
        ClassModel.of([result for result, _ in self._model().opened], size, rival)
        return super().export(to, path, size, rival, *arguments, **options)

    def suggest(self, *arguments: Any, **options: Any) -> Any:
        if self._parts:
            raise InputError("suggest is for two classes; fit one class against the rest")
        return super().suggest(*arguments, **options)

    def save(self, path: str | PathLike[str]) -> None:
        self._model()
        super().save(path)


publish(SymbolicClassifier)


def _labels(y: Any) -> Array:
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")
    labels: Array = column_or_1d(y, warn=True)
    if labels.dtype == object and any(map(_is_gap, set(labels.tolist()))):
        raise InputError("y has a missing label; fill it in or remove the row")
    if labels.dtype == object and all(isinstance(each, Real | np.bool_) for each in labels):
        labels = np.array(labels.tolist())  # as pandas leaves a column once its gaps are dropped
    if labels.dtype.kind in "mM":  # a model file holds these as text
        labels = labels.astype(str)
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    return labels


def _is_gap(label: object) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT")


def _numbered(y: Any, sample_weight: Any, target: str) -> tuple[Array, Classes]:
    """A class whose rows all have no weight is not one of them."""
    labels = _labels(y)
    check_classification_targets(labels)
    weights = np.asarray(1 if sample_weight is None else sample_weight)
    is_usable = weights.shape == labels.shape and weights.dtype.kind in "fiub" and weights.any()
    kept = weights != 0 if is_usable else slice(None)
    places = np.zeros(len(labels))
    places[kept], classes = number_classes(labels[kept], target)
    return places, classes

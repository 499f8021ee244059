"""Lets an estimator take several targets, as a fitted estimator for each."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.data.dataset import Dataset
from eqseek.errors import InputError
from eqseek.estimator.base import Callback, Estimator, observer
from eqseek.estimator.table import TableEstimator
from eqseek.estimator.target_columns import columns_of, rows_of, target_names
from eqseek.export import formats
from eqseek.export.joint import JointListing
from eqseek.export.listing import DEFAULT_NAME, DOUBLE
from eqseek.files import check_writable
from eqseek.frames import column_names, select
from eqseek.result.equations import Equation
from eqseek.result.model_file import encode_result
from eqseek.result.pickle_state import DOCUMENT
from eqseek.result.record import Result
from eqseek.result.several import (
    Several,
    decode_several,
    encode_several,
    naming,
    save_model,
)
from eqseek.run import clock
from eqseek.run.notes import each_note_once
from eqseek.run.several import study_several

T = TypeVar("T")

_COMMON = ("n_features_in_", "feature_names_in_", "symbols_", "times_")  # to all the targets
_PARTS = "_parts"  # in a pickle: the rest of each target's state


def _listing(method: Callable[..., Any]) -> Any:
    """With several targets, the method gives a list of what it gives for each."""

    @wraps(method)
    def listed(self: SeveralTargets, *arguments: Any, **options: Any) -> Any:
        found = self._each(lambda part, _: method(part, *arguments, **options))
        return found or method(self, *arguments, **options)

    return listed


class SeveralTargets(TableEstimator):
    """After a fit to several, each fitted attribute that concerns a target is a list.

    Attributes
    ----------
    targets_ : list of str
        With several targets, their names.
    estimators_ : list
        With several targets, a fitted estimator for each.
    """

    @property
    def _parts(self) -> list[Self]:
        """Empty unless it was fitted to several targets."""
        return list(vars(self).get("estimators_", ()))

    @property
    def _singles(self) -> list[Self]:
        """An estimator of one formula for each target, or else itself."""
        return self._parts or [self]

    def _fit(self, X: Any, y: Any, rows: Mapping[str, Any], callback: Callback | None) -> Self:
        lines = columns_of(y)
        if self.warm_start and hasattr(self, "result_") and len(lines) != len(self._parts):
            raise InputError("a warm start needs the targets of the last fit; give those, or clone")
        if not lines:
            return super()._fit(X, y, rows, callback)
        with each_note_once():
            return self._fit_several(X, y, lines, rows, callback)

    def _fit_several(
        self, X: Any, y: Any, lines: list[Any], rows: Mapping[str, Any], callback: Callback | None
    ) -> Self:
        began, stop, settings = clock.now(), threading.Event(), self._settings()
        observe = observer(callback, stop)
        readers = self._parts if self.warm_start and self._parts else [self._twin()] * len(lines)
        pasts = [each.set_params(warm_start=self.warm_start)._past() for each in readers]
        datasets, names = [], target_names(y, len(lines), column_names(X) or ())
        for k, (reader, name, line) in enumerate(zip(readers, names, lines, strict=True)):
            with naming(name):
                own = rows_of(rows, k, len(lines))
                dataset, times, is_named = reader._read(X, line, own, pasts[k] is None, name)
            datasets.append(dataset)
        found = study_several(datasets, settings, observe, pasts, clock.now() - began, stop)
        parts = [
            self._twin()._adopt(replace(result, times=times), dataset, is_named)
            for result, dataset in zip(found, datasets, strict=True)
        ]
        for part in parts:
            part._warn_of_fit()
        return self._gather(parts, found.replayable)

    def _twin(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _adopt(self, result: Result, dataset: Dataset | None, is_named: bool) -> Self:
        if self._parts:
            self._forget()
        return super()._adopt(result, dataset, is_named)

    def _gather(self, parts: Sequence[Self], is_replayable: bool) -> Self:
        self._forget()
        self._keep(None)
        for name in (name for name in vars(parts[0]) if name.endswith("_")):
            values = [getattr(part, name) for part in parts]
            setattr(self, name, values[0] if name in _COMMON else values)
        self.__dict__["result_"] = Several(tuple(part.result_ for part in parts), is_replayable)
        self.estimators_, self.targets_ = list(parts), self._several.targets
        return self

    @property
    def _several(self) -> Several:
        several: Several = vars(self)["result_"]
        return several

    def _each(self, act: Callable[[Self, int], T]) -> list[T]:
        found = []
        for k, part in enumerate(self._parts):
            with naming(part.result_.target):
                found.append(act(part, k))
        return found

    def _split(self, y: Any, rows: Mapping[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each target's values, and its sigma and the like. A frame's are matched by name."""
        count = len(self._parts)
        lines = [None] * count if y is None else columns_of(self._in_order(y))
        if len(lines) != count:
            raise InputError(f"the model has {count} targets; give y a column for each")
        return ((line, rows_of(rows, k, count)) for k, line in enumerate(lines))

    def _in_order(self, y: Any) -> Any:
        is_named = self._parts and set(column_names(y) or ()) >= set(self.targets_)
        return select(y, self.targets_) if is_named else y

    def equation(self, size: int | None = None, rival: int | None = None) -> Equation:
        if self._parts:
            raise InputError("the model has several targets; use one of its `estimators_`")
        return super().equation(size, rival)

    @property
    def standard_model_(self) -> Any:
        return [part.standard_model_ for part in self._parts] or super().standard_model_

    def _evaluate(
        self, X: ArrayLike, size: int | None, groups: ArrayLike | None
    ) -> NDArray[np.float64]:
        if not self._parts:
            return super()._evaluate(X, size, groups)
        return np.column_stack([part._evaluate(X, size, groups) for part in self._parts])

    def band(
        self,
        X: ArrayLike,
        kind: str = "confidence",
        level: float = 0.95,
        size: int | None = None,
        groups: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        averaged: bool = True,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        if not (count := len(self._parts)):
            return super().band(X, kind, level, size, groups, sigma, averaged)
        errors = [rows_of({"sigma": sigma}, k, count)["sigma"] for k in range(count)]
        edges = self._each(lambda p, k: p.band(X, kind, level, size, groups, errors[k], averaged))
        low, high = map(np.column_stack, zip(*edges, strict=True))
        return low, high

    def refit(self, X: ArrayLike, y: ArrayLike, size: int | None = None, **rows: Any) -> Self:
        if not self._parts:
            return super().refit(X, y, size, **rows)
        own = list(self._split(y, rows))
        with each_note_once():
            parts = self._each(lambda part, k: part.refit(X, own[k][0], size, **own[k][1]))
        return parts[0]._twin()._gather(parts, is_replayable=False)

    def check(
        self, X: ArrayLike, y: ArrayLike, size: int | None = None, ranges: Any = None, **rows: Any
    ) -> Any:
        if not self._parts:
            return super().check(X, y, size, ranges, **rows)
        own = list(self._split(y, rows))
        return self._each(lambda part, k: part.check(X, own[k][0], size, ranges, **own[k][1]))

    def plot(self, X: Any = None, y: Any = None, size: int | None = None, **rows: Any) -> Any:
        if not self._parts:
            return super().plot(X, y, size, **rows)
        own = list(self._split(y, rows))
        return self._each(lambda part, k: part.plot(X, own[k][0], size, **own[k][1]))

    def report(
        self,
        path: str | PathLike[str],
        X: Any = None,
        y: Any = None,
        size: int | None = None,
        **rows: Any,
    ) -> None:
        if not self._parts:
            return super().report(path, X, y, size, **rows)
        from eqseek.report import several

        check_writable(Path(path))
        equations, datasets = zip(*self._each_aligned(X, y, size, rows), strict=True)
        return several.write(Path(path), self._several, equations, datasets)

    def _each_aligned(
        self, X: Any, y: Any, size: int | None, rows: Mapping[str, Any]
    ) -> list[tuple[Equation, Dataset]]:
        own = list(self._split(y, rows))
        return self._each(lambda part, k: part._aligned(X, own[k][0], size, own[k][1]))

    def export(
        self,
        to: str,
        path: str | PathLike[str] | None = None,
        size: int | None = None,
        rival: int | None = None,
        group: object = None,
        name: str = DEFAULT_NAME,
        precision: str = DOUBLE,
    ) -> str:
        if not self._parts:
            return super().export(to, path, size, rival, group, name, precision)
        models = self._each(lambda part, _: (part.result_, part.equation(size, rival)))
        listing = JointListing.of(models, name, None if group is None else str(group))
        return formats.export(listing, to, None if path is None else Path(path), precision)

    derive = _listing(TableEstimator.derive)
    suggest = _listing(TableEstimator.suggest)
    simplify = _listing(TableEstimator.simplify)
    sympy = _listing(TableEstimator.sympy)
    latex = _listing(TableEstimator.latex)

    def summary(self) -> str:
        return "\n\n".join(part.summary() for part in self._parts) or super().summary()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not (bundles := [part._repr_mimebundle_(**options) for part in self._parts]):
            return super()._repr_mimebundle_(**options)
        return {kind: "\n\n".join(each[kind] for each in bundles) for kind in bundles[0]}

    def save(self, path: str | PathLike[str]) -> None:
        return save_model(self._several, Path(path)) if self._parts else super().save(path)

    @classmethod
    def _of(cls, model: Result | Several) -> TableEstimator:
        if not isinstance(model, Several):
            return cls._from_result(model, None)
        parts = [cls._from_result(result, None) for result in model]
        return cls._from_result(model.as_one(), None)._gather(parts, model.replayable)

    def __getstate__(self) -> dict[str, Any]:
        if not self._parts:
            return super().__getstate__()
        state = {k: v for k, v in Estimator.__getstate__(self).items() if not k.endswith("_")}
        states = [part.__getstate__() for part in self._parts]
        rests = [{k: v for k, v in each.items() if k != DOCUMENT} for each in states]
        return state | {DOCUMENT: encode_several(self._several).decode(), _PARTS: rests}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if _PARTS not in state:
            return super().__setstate__(state)
        several, parts = decode_several(state[DOCUMENT].encode(), "the pickled model"), []
        for result, rest in zip(several, state[_PARTS], strict=True):
            parts.append(part := type(self).__new__(type(self)))
            part.__setstate__(rest | {DOCUMENT: encode_result(result).decode()})
        Estimator.__setstate__(
            self, {k: v for k, v in state.items() if k not in (DOCUMENT, _PARTS)}
        )
        self._gather(parts, several.replayable)
        return None

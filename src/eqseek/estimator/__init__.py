"""The Python interface: scikit-learn estimators, and `load`."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

from eqseek.estimator.base import publish
from eqseek.estimator.regressor import SymbolicRegressor
from eqseek.result.model_file import SYSTEM
from eqseek.result.several import Several, load_model

__all__ = ["SymbolicRegressor", "load"]

publish(SymbolicRegressor)


def load(path: str | PathLike[str]) -> Any:
    """Read a saved model, as the kind of estimator that saved it.

    Its parameters are those that replay its search.
    """
    if SYSTEM.is_in(Path(path)):
        return __getattr__("SymbolicDynamics")._load(Path(path))
    model = load_model(Path(path))
    first = model.results[0] if isinstance(model, Several) else model
    return (__getattr__("SymbolicClassifier") if first.classes else SymbolicRegressor)._of(model)


def __getattr__(name: str) -> Any:
    # A plain fit must not pay for importing these.
    if name == "SymbolicClassifier":
        from eqseek.estimator.classifier import SymbolicClassifier

        return SymbolicClassifier
    if name == "SymbolicDynamics":
        from eqseek.estimator.dynamics import SymbolicDynamics

        return SymbolicDynamics
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

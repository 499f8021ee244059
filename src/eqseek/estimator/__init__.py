"""The Python interface: scikit-learn estimators, and `load`."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

from eqseek.documents import kind_of
from eqseek.estimator.base import Estimator, publish
from eqseek.estimator.regressor import SymbolicRegressor

__all__ = ["SymbolicRegressor", "load"]

# By the "kind" in a model file. The regressor's reader says what is wrong with any other file.
_SAVED: dict[str | None, type[Estimator]] = {
    "eqseek-model": SymbolicRegressor,
    "eqseek-targets": SymbolicRegressor,
}

for _each in dict.fromkeys(_SAVED.values()):
    publish(_each)


def load(path: str | PathLike[str]) -> Any:
    """Read a saved model, as the kind of estimator that saved it.

    Its parameters are those that replay its search.
    """
    if (kind := kind_of(Path(path))) == "eqseek-system":
        return __getattr__("SymbolicDynamics")._load(Path(path))
    return _SAVED.get(kind, SymbolicRegressor)._load(Path(path))


def __getattr__(name: str) -> Any:
    # A plain fit must not pay for importing the integrator.
    if name == "SymbolicDynamics":
        from eqseek.estimator.dynamics import SymbolicDynamics

        return SymbolicDynamics
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

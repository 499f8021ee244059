"""Find the formula behind a table of measurements."""

from typing import TYPE_CHECKING, Any

from eqseek.errors import InputError

if TYPE_CHECKING:
    from eqseek.estimator import SymbolicRegressor, load
    from eqseek.estimator.classifier import SymbolicClassifier
    from eqseek.estimator.dynamics import SymbolicDynamics
    from eqseek.outputs import check, simplify
    from eqseek.tables.frame import read_table

__all__ = [
    "InputError",
    "SymbolicClassifier",
    "SymbolicDynamics",
    "SymbolicRegressor",
    "check",
    "load",
    "read_table",
    "simplify",
]


def __getattr__(name: str) -> Any:
    # The estimator imports scikit-learn, which the command line must not pay for.
    if name in ("check", "simplify"):
        from eqseek import outputs

        return getattr(outputs, name)
    if name == "read_table":
        from eqseek.tables.frame import read_table

        return read_table
    if name in __all__:
        from eqseek import estimator

        return getattr(estimator, name)
    raise AttributeError(f"module 'eqseek' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

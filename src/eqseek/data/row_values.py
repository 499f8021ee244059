"""Checks what a user gives for each row: a target, error bars, weights and the like."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.errors import InputError

Array = NDArray[Any]


def error_bars(sigma: ArrayLike | None, weights: ArrayLike | None, count: int) -> Array | None:
    """Checked. Weights give error bars in proportion, which are infinite for a weight of zero."""
    if sigma is not None and weights is not None:
        raise InputError("both sigma and weights are given; give one, since a weight is 1/sigma²")
    if weights is not None:
        given = as_column(weights, count, "weights")
        refuse_rows(given < 0, "weights is negative", "use zero to leave a row out")
        with np.errstate(divide="ignore"):
            return np.asarray(1 / np.sqrt(given))
    errors = None if sigma is None else as_column(sigma, count, "sigma")
    if errors is not None:
        remedy = "error bars must be positive, and counts can take Poisson noise instead"
        refuse_rows(errors <= 0, "sigma is zero or negative", remedy)
    return errors


def as_column(given: ArrayLike, count: int, what: str) -> Array:
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must hold numbers") from None
    if values.ndim and values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{what} has shape {values.shape}; give one value for each of {count} rows"
        )
    values = values.reshape(count) if values.ndim else np.full(count, values)
    refuse_rows(~np.isfinite(values), f"{what} is NaN or infinite", "fill it in or remove the row")
    return values


def as_per_row(given: Any, count: int, what: str) -> Array:
    """A two-dimensional array keeps its columns."""
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return np.column_stack([as_column(line, count, what) for line in given.T])
    return as_column(given, count, what)


def refuse_rows(faulty: Array, cause: str, remedy: str) -> None:
    if faulty.any():
        raise InputError(f"{cause} in row {faulty.argmax() + 1}; {remedy}")

"""Counts that come with a size: successes in some trials, or events over an exposure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError

Array = NDArray[Any]

TRIALS, EXPOSURE = "trials", "exposure"
SIZE_ROLES = (TRIALS, EXPOSURE)
# The kinds of noise that each allows, from the plainest.
NOISES_FOR = {TRIALS: ("binomial", "beta-binomial"), EXPOSURE: ("poisson", "negative-binomial")}


def sizes_in(per_row: Mapping[str, Any]) -> tuple[str, Any] | None:
    """The role and the values of whichever is given."""
    given = [(role, per_row[role]) for role in SIZE_ROLES if per_row.get(role) is not None]
    if len(given) > 1:
        raise InputError("both trials and an exposure are given; give one")
    return given[0] if given else None


def check_sizes(role: str, sizes: Array) -> None:
    faulty = (sizes <= 0) | ((sizes % 1 != 0) & (role == TRIALS))
    if faulty.any():
        row, wanted = faulty.argmax(), "a whole number from 1" if role == TRIALS else "positive"
        raise InputError(
            f"{role} is {sizes[row]:g} in row {row + 1}, but must be {wanted}; fix or drop the row"
        )


def per_size(counts: Array, target: str, per_row: Mapping[str, Array]) -> Array:
    """As proportions or rates, which are what a formula gives. Any other target stays as it is."""
    if (given := sizes_in(per_row)) is None:
        return counts
    role, sizes = given[0], given[1].reshape(len(counts))
    check_sizes(role, sizes)
    whole = np.rint(counts)
    if (faulty := (counts < 0) | (np.abs(counts - whole) > 1e-9 * np.abs(counts))).any():
        row, ratio = faulty.argmax(), "proportion" if role == TRIALS else "rate"
        raise InputError(
            f"{target!r} is {counts[row]:g} in row {row + 1}, but with {role} it must be a whole "
            f"count; multiply a {ratio} by the {role}"
        )
    if role == TRIALS and (faulty := whole > sizes).any():
        row = faulty.argmax()
        raise InputError(
            f"{target!r} is {whole[row]:g} in row {row + 1}, which has only {sizes[row]:g} trials; "
            "give the successes as the target, and the successes plus the failures as the trials"
        )
    return np.asarray(whole / sizes)

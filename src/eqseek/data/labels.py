"""The labels that say which group, or experiment, each row belongs to. They are kept as text."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqseek.errors import InputError

MOST_GROUPS = 1000
_MISSING = ("", "nan", "<NA>", "NaT")


def _distinct(groups: ArrayLike, count: int) -> tuple[list[str], NDArray[Any]]:
    """The labels in their natural order, and each row's place among them."""
    given = np.asarray(groups)
    if given.ndim and given.shape not in ((count,), (count, 1)):
        raise InputError(f"groups has shape {given.shape}; give one label for each of {count} rows")
    given = np.broadcast_to(given.reshape(-1), count)
    if given.dtype == object:  # the text "None" may name a control, but the object is a gap
        given = np.array(["" if label is None else str(label) for label in given], str)
    found, indices = np.unique(given, False, True)
    labels = [str(label).removesuffix(".0" * (found.dtype.kind == "f")) for label in found]
    if missing := [k for k, label in enumerate(labels) if label in _MISSING]:
        row = np.isin(indices, missing).argmax() + 1
        raise InputError(f"the group is missing in row {row}; fill it in or remove the row")
    order = sorted(range(len(labels)), key=lambda k: (as_number(labels[k]), labels[k]))
    return [labels[k] for k in order], np.argsort(order)[indices]


def as_number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.inf


def number_labels(groups: ArrayLike, kept: NDArray[Any]) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Each row's group as a number, and the labels of the groups that have kept rows."""
    labels, indices = _distinct(groups, len(kept))
    present = np.unique(indices[kept])
    if len(present) > MOST_GROUPS:
        raise InputError(
            f"there are {len(present)} groups; use at most {MOST_GROUPS}, and give a measured "
            "quantity as an input"
        )
    return np.searchsorted(present, indices), tuple(labels[k] for k in present)


def find_label(label: str, known: Sequence[str]) -> int:
    """A label's place. 1.0 stands for 1, as files and frames spell whole numbers both ways."""
    if label in known:
        return known.index(label)
    equal = [k for k, each in enumerate(known) if as_number(each) == as_number(label) < np.inf]
    if len(equal) == 1:
        return equal[0]
    nearest = ", ".join(map(repr, difflib.get_close_matches(label, known, n=8, cutoff=0)))
    advice = f"use one of {nearest}, or refit with its rows" if known else "the model has no groups"
    raise InputError(f"group {label!r} was not in the fitted data, so has no constants; {advice}")


def find_labels(groups: ArrayLike, count: int, known: Sequence[str]) -> NDArray[Any]:
    """Each row's place among the groups that a model was fitted to."""
    labels, indices = _distinct(groups, count)
    return np.take(np.array([find_label(label, known) for label in labels], int), indices)

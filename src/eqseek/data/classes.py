"""A target of labels. In a dataset, each row holds its class's place among `Dataset.classes`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError

Array = NDArray[Any]
Label = bool | int | float | str

BERNOULLI, BALANCED = "bernoulli", "balanced"
LABELS = "labels"  # as `--noise`, it makes classes of a target of numbers
OFFSET = "offset"  # in `Dataset.per_row`: what the other classes add to a row's log-odds
MOST_CLASSES = 50
LISTED = 8


@dataclass(frozen=True)
class Classes:
    """A column's classes, and the one whose log-odds a formula gives."""

    column: str
    labels: tuple[Label, ...]
    own: int = 1  # a place in `labels`

    def __post_init__(self) -> None:
        if len(set(map(spelt, self.labels))) < len(self.labels):
            raise InputError(
                f"two classes of {self.column!r} are spelt alike; give each its own name"
            )
        if len(self.labels) < 2:
            shown = f"one class, {spelt(self.labels[0])!r}" if self.labels else "no class"
            raise InputError(f"{self.column!r} has only {shown}; give rows of two classes or more")
        if self.own not in range(len(self.labels)):
            raise InputError("a formula's class is not among the classes")

    @property
    def is_joint(self) -> bool:
        """Whether each class has a formula, so that a probability depends on them all."""
        return len(self.labels) > 2

    @property
    def label(self) -> str:
        return spelt(self.labels[self.own])

    @property
    def event(self) -> str:
        return f"{self.column} = {self.label}"

    def each(self) -> list[Classes]:
        """One for each formula."""
        places = range(len(self.labels)) if self.is_joint else [1]
        return [replace(self, own=own) for own in places]


def spelt(label: object) -> str:
    """As a table would hold it."""
    return str(label).removesuffix(".0" * isinstance(label, float))


def number_classes(labels: Array, target: str) -> tuple[Array, Classes]:
    """Each row's class as a number, and the classes in order."""
    found, places = np.unique(labels, return_inverse=True)
    if len(found) > MOST_CLASSES:
        raise InputError(
            f"{target!r} has {len(found):,} different labels, and the limit is {MOST_CLASSES} "
            "classes; merge some, or fit a measured quantity by regression"
        )
    plain = (each.item() if isinstance(each, np.generic) else each for each in found.tolist())
    classes = tuple(each if isinstance(each, Label) else str(each) for each in plain)
    return places.astype(float), Classes(target, classes)


def find_class(label: object, classes: Sequence[Label], what: str = "the class") -> int:
    """Its place. Files and frames spell 1, 1.0 and True for one another."""
    for key in (spelt, _loosely):
        if key(label) in (keys := [key(each) for each in classes]):
            return keys.index(key(label))
    listed = ", ".join(repr(spelt(each)) for each in classes[:LISTED])
    more = ", ..." * (len(classes) > LISTED)
    raise InputError(f"{what} {spelt(label)!r} is not among the classes; use {listed}{more}")


def _loosely(label: object) -> object:
    text = spelt(label)
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


def find_classes(labels: Array, classes: Sequence[Label]) -> Array:
    """Each row's place among the classes that a model was fitted to."""
    labels = labels.astype(str) if labels.dtype == object else labels
    found, places = np.unique(labels, return_inverse=True)
    return np.array([find_class(each, classes, "the label") for each in found.tolist()], float)[
        places
    ]


def read_class_weight(given: Any) -> str | dict[str, float] | None:
    """Checked, and with the classes as text."""
    if given is None or (isinstance(given, str) and given == BALANCED):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f"class_weight is {given!r}; give {BALANCED!r}, or a mapping from classes to weights"
        )
    for label, weight in given.items():
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(f"the weight of class {label!r} is {weight!r}; give a positive number")
    return {spelt(label): float(weight) for label, weight in given.items()} or None


def as_evidence(
    places: Array,
    repeats: Array,
    classes: Sequence[Label],
    weights: str | Mapping[str, float] | None,
) -> Array:
    """How many labels each row counts for.

    Whole repeats are labels of their own. Other weights, and those of classes, only shift the
    emphasis: the rows then count for Kish's effective number in all.
    """
    emphasis = np.ones(len(classes))
    if isinstance(weights, str):
        emphasis /= np.maximum(np.bincount(places.astype(int), repeats, len(classes)), 1e-300)
    for label, weight in weights.items() if isinstance(weights, Mapping) else ():
        emphasis[find_class(label, classes, "class_weight's")] = weight
    is_whole = not (repeats[: len(repeats) if repeats.strides[0] else 1] % 1).any()
    if is_whole and weights is None:
        return repeats
    counts = repeats if is_whole else np.ones(len(repeats))
    own = emphasis[places.astype(int)] * repeats / counts
    own /= own.max()
    return np.asarray(counts * own * (counts @ own) / (counts @ own**2))

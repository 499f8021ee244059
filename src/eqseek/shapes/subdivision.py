"""Branch and bound: halves a box until a test passes on every part, or finds where it fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.shapes.enclosing import Boxes

Status = Literal["proved", "refuted", "undecided"]

# Boxes in a round, which grow from the first number to the second. NumPy takes about as long for
# a hundred as for one, and most proofs need few.
FIRST_BOXES, MOST_BOXES = 64, 2048
FINEST = 1e-14  # of a box's place: a narrower one cannot be halved
WIDE = 8.0  # ends that differ by this factor are halved in the logarithm


class Decision(NamedTuple):
    status: Status
    points: Array | None = None  # of a counter-example


class Open(NamedTuple):
    """The boxes that a test did not pass."""

    boxes: Boxes
    urgency: Array  # the highest are halved first, as a failure is likeliest there
    smears: Array | None = None  # by column and box: how much of the doubt is due to each width
    counter_example: Array | None = None


def centres(boxes: Boxes) -> Array:
    """By column and box. Zero counts as the centre of a range that holds it."""
    low, high = boxes[:, 0], boxes[:, 1]
    is_wide = (low * high > 0) & (np.abs(np.log(high / low)) > np.log(WIDE))
    logarithmic = np.copysign(np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)), low)
    return np.where((low < 0) & (high > 0), 0, np.where(is_wide, logarithmic, low / 2 + high / 2))


def _relative_widths(boxes: Boxes, box: Array) -> Array:
    """As shares of the whole, and in the logarithm if that is more."""
    shares = (boxes[:, 1] - boxes[:, 0]) / (box[:, 1:] - box[:, :1])
    logarithmic = np.log(boxes[:, 1] / boxes[:, 0]) / np.log(box[:, 1:] / box[:, :1])
    widths = np.fmax(shares, np.where(np.isfinite(logarithmic), logarithmic, 0))
    return np.asarray(np.nan_to_num(widths))


def halved(boxes: Boxes, smears: Array, count: int) -> Boxes:
    """Each across its greatest smear; and again, until there are about so many."""
    while True:
        columns, own = smears.argmax(axis=0), np.arange(boxes.shape[2])
        middles = centres(boxes[columns, :, own].T[None])[0]
        lower, upper, smears = boxes.copy(), boxes.copy(), smears.copy()
        lower[columns, 1, own] = upper[columns, 0, own] = middles
        smears[columns, own] /= 2
        boxes, smears = np.concatenate([lower, upper], axis=2), np.tile(smears, 2)
        if 2 * boxes.shape[2] > count:
            return boxes


def _smears(found: Open, box: Array, columns: Sequence[int]) -> Array:
    boxes, smears = found.boxes, _relative_widths(found.boxes, box)
    if found.smears is not None:  # with some weight for the widths, lest one be left for ever
        shares = found.smears / found.smears.max(axis=0)
        is_known = np.isfinite(shares).all(axis=0)
        smears = np.where(is_known, shares + smears / smears.max(axis=0) / 4, smears)
    is_divisible = boxes[:, 1] - boxes[:, 0] > FINEST * np.abs(boxes).max(axis=1)
    return np.where(is_divisible & np.isin(range(len(box)), columns)[:, None], smears, 0)


@np.errstate(all="ignore")
def subdivide(
    box: Array, columns: Sequence[int], test: Callable[[Boxes], Open], rounds: Iterable[int]
) -> Decision:
    """`box` has a line for each column, of which only `columns` are halved."""
    boxes, is_stuck = box[:, :, None], False
    waiting = [boxes[:, :, :0], np.zeros(0), np.zeros((len(box), 0))]
    for turn in rounds:
        found = test(boxes)
        if found.counter_example is not None:
            return Decision("refuted", found.counter_example)
        if len(found.urgency):
            smears = _smears(found, box, columns)
            is_divisible = smears.any(axis=0)
            is_stuck |= not is_divisible.all()
            new = (each[..., is_divisible] for each in (found.boxes, found.urgency, smears))
            waiting = [np.concatenate(pair, axis=-1) for pair in zip(waiting, new, strict=True)]
        if not len(waiting[1]):
            return Decision("undecided" if is_stuck else "proved")
        count = min(FIRST_BOXES << turn, MOST_BOXES)
        due, rest = np.split(np.argsort(-waiting[1], kind="stable"), [count // 4])
        boxes = halved(waiting[0][..., due], waiting[2][..., due], count)
        waiting = [each[..., rest] for each in waiting]
    return Decision("undecided")

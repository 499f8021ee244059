"""An input whose values are labels. Its column holds a whole number, the code, for each level."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from eqseek.data.labels import as_number
from eqseek.errors import InputError

Array = NDArray[Any]

MOST_LEVELS = 200  # every level is a column of the Jacobian; groups, which are not, go further
LEVEL_ROWS = 2  # on average. With fewer, the labels name rows rather than kinds of row
LARGEST_CODE = 2.0**40  # below which a lookup's edges are exact
MISSING = "(missing)"  # the level of the rows that have no label
AUTO, NONE = "auto", "none"  # for the option that names the columns of numbers that are labels

# Text is coded 0, 1, ... Whole numbers are their own codes, and those of the kind "either" may
# also be read as a quantity.
Kind = Literal["text", "number", "either"]


@dataclass(frozen=True)
class Category:
    """With no levels, it is a column that is left out."""

    levels: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()  # ascending
    kind: Kind = "text"

    def __post_init__(self) -> None:
        codes = np.array(self.codes)
        is_sound = len(set(self.levels)) == len(self.levels) == len(codes)
        if not (is_sound and np.all(np.diff(codes) > 0) and are_whole(codes)):
            raise InputError("a category's levels and codes do not match")

    @staticmethod
    def of_numbers(column: Array, kind: Kind = "number") -> Category:
        codes = np.unique(column).astype(float).tolist()
        return Category(tuple(f"{code:z.0f}" for code in codes), tuple(codes), kind)

    @property
    def is_text(self) -> bool:
        return self.kind == "text"

    def coded(self, labels: Array) -> tuple[Array, Category]:
        """Each row's code; and this category with any new levels. An empty label is missing."""
        found, indices = np.unique(labels, return_inverse=True)
        codes, last = dict(zip(self.levels, self.codes, strict=True)), max(self.codes, default=-1)
        # Files and frames spell whole numbers both as 1 and as 1.0.
        numbers = {as_number(level): level for level in self.levels if as_number(level) < np.inf}
        names = [name or MISSING for name in found.tolist()]
        names = [n if n in codes else numbers.get(as_number(n), n) for n in names]
        new = sorted(set(names) - set(codes), key=lambda n: (n == MISSING, as_number(n), n))
        codes |= {name: last + 1.0 + k for k, name in enumerate(new)}
        whole = Category(tuple(codes), tuple(codes.values()))
        return np.array([codes[name] for name in names], float)[indices], whole

    def present(self, column: Array) -> Category:
        """With only the levels that these rows have."""
        kept = np.flatnonzero(np.isin(self.codes, column)).tolist()
        levels, codes = [self.levels[k] for k in kept], [self.codes[k] for k in kept]
        return replace(self, levels=tuple(levels), codes=tuple(codes))

    def indices(self, column: Array) -> Array:
        """Each row's place among the levels."""
        return np.searchsorted(self.codes, column).clip(max=len(self.codes) - 1)

    def level(self, code: float) -> str:
        return self.levels[self.codes.index(code)] if code in self.codes else f"{code:.15g}"

    def refuse_unseen(self, name: str, column: Array, spelling: Category | None = None) -> None:
        """`spelling` has the new rows' levels too. A row with NaN is the caller's to handle."""
        unseen = np.flatnonzero(~np.isin(column, self.codes) & ~np.isnan(column))
        if not len(unseen):
            return
        level = (spelling or self).level(float(column[unseen[0]]))
        if level == MISSING:
            raise InputError(
                f"column {name!r} has no label on {len(unseen)} of the rows, and every fitted row "
                "had one; fill it in, or remove those rows"
            )
        nearest = difflib.get_close_matches(level, self.levels, n=8, cutoff=0)
        quantity = f"; if it is a quantity, fit again with categories set to {NONE}"
        raise InputError(
            f"column {name!r} has the level {level!r}, which was not in the fitted data, so has no "
            f"constants; use one of {', '.join(map(repr, nearest))}, or refit with its rows"
            + quantity
            * (not self.is_text)
        )


def are_whole(values: Array) -> bool:
    return bool(np.all((values == np.round(values)) & (np.abs(values) < LARGEST_CODE)))


def why_left_out(levels: int, rows: int) -> str | None:
    """What keeps a column with so many labels from being an input, if anything does."""
    if levels < 2:
        return "has only one label"
    if LEVEL_ROWS * levels > rows:
        return f"has a different label in {'every row' if levels >= rows else 'most rows'}"
    if levels > MOST_LEVELS:
        return (
            f"has {levels:,} labels, where an input may have {MOST_LEVELS}; give it as the groups"
        )
    return None

"""Decimal marks. In a number like `1.234` the mark may as well separate thousands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from eqseek.tables.block import Block
from eqseek.tables.cells import Mark, to_number

# These look at a whole column, with a line break on each side of every cell.
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}\n"
_PROOF = re.compile(rf"\n(?!{_EITHER})[-+]?\d*[.,]\d")
_SIGNS = {
    "doubtful": re.compile(rf"\n{_EITHER}"),
    "padded": re.compile(r"[.,]\d\d0\n"),
    "whole": re.compile(r"\n[-+]?[1-9]\d*\n"),
    "hundreds": re.compile(r"\n[-+]?\d{3,}\n"),
}


def proven_mark(cells: Iterable[str]) -> Mark | None:
    """The decimal mark that numbers such as `0,5` or `1.234.567` prove."""
    readings = {
        (to_number(cell, ".") is not None, to_number(cell, ",") is not None) for cell in set(cells)
    }
    return "," if (False, True) in readings else "." if (True, False) in readings else None


def find_doubts(blocks: Sequence[Block], marks: int, is_customary: bool) -> frozenset[int]:
    """The columns that were read as decimals, but look like whole numbers in thousands.

    That is where `950` stands beside `1.080`, as no program writes decimals. Where the mark is not
    the custom with the file's delimiter, as in `1.100;3.200`, three digits after it are enough.
    `marks` is how many the rows have in all.
    """
    width = blocks[0].values.shape[1]
    fractional = np.count_nonzero((abs(np.modf(blocks[0].values)[0]) > 0).any(axis=0))
    # If each column has the mark in every cell or in none, the cells need not be read again.
    if not marks or (is_customary and marks == fractional * sum(map(len, blocks))):
        return frozenset()
    seen: list[set[str]] = [set() for _ in range(width)]
    for block in blocks:
        places = [place for place in range(width) if place not in block.texts]
        for place, cells in zip(places, block.written(places), strict=True):
            text = "\n".join(["", *cells, ""])
            if _PROOF.search(text):
                return frozenset()
            seen[place].update(
                [sign for sign in {*_SIGNS} - seen[place] if _SIGNS[sign].search(text)]
            )
    return frozenset(
        place
        for place, signs in enumerate(seen)
        if "doubtful" in signs
        and (not is_customary or "hundreds" in signs or {"whole", "padded"} <= signs)
    )

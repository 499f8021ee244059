"""Tells a first line of numbers that names the columns, as `400,500,600` does, from a row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.tables.cells import is_number, to_number
from eqseek.tables.lines import TextRow

# How much rougher than the rest a curve's first step may be: a decay's is several times so.
_ROUGHNESS = 4
_LEAST_ROWS = 4  # whose range says anything of the line above them


@np.errstate(all="ignore")  # cells may be infinite, zero or missing
def is_numeric_header(rows: Sequence[TextRow]) -> bool:
    """Whether the first row is a header. If it may be either, it is refused."""
    line, cells = rows[0]
    counted = cells if cells[0] else cells[1:]
    below = [row.cells for row in rows[1:] if len(row.cells) == len(cells)]
    if len(rows) < 2 or len(counted) < 2 or not all(map(is_number, counted)):
        return False
    if counted == [str(k) for k in range(len(counted))]:
        verdict, what = not cells[0] or _is_numbering(cells, below), "counts 0, 1, ..."
    else:
        verdict = _is_scale(counted, [row[-len(counted) :] for row in below], not cells[0])
        what = "has ordered numbers unlike those below it"
    if verdict is None:
        raise InputError(
            f"line {line} {what}, so may be a header or a row; replace it with the "
            "columns' names if it is a header, or put their names above it"
        )
    return verdict


def _is_numbering(cells: list[str], below: Sequence[list[str]]) -> bool | None:
    """The `0,1,2` that pandas writes above an array's columns. None where it is unclear."""
    marked = _marked(below)
    # pandas gives every float its point, so would not have written this row's numbers bare.
    is_floats = bool(np.all(marked))
    if not (is_floats and len(cells) > 2) and _starts_curve(_values([cells, *below]), is_floats):
        return False
    return True if below and np.all(np.mean(marked, axis=0) > 0.5) else None


def _is_scale(cells: list[str], below: Sequence[list[str]], has_corner: bool) -> bool | None:
    """Wavelengths, doses or years: in order, and unlike their columns in size or in spelling."""
    values = _values([cells, *below])
    steps = np.diff(values[0])
    if len(below) < _LEAST_ROWS or not (np.all(steps > 0) or np.all(steps < 0)):
        return False
    apart = _stands_apart(values)
    is_bare = not _marked([cells]).any() and np.mean(_marked(below).mean(axis=0) > 0.5) > 0.5
    if apart.mean() > 0.5:
        return True if is_bare or has_corner else None
    if not is_bare or _starts_curve(values, must_be_even=False):
        return False
    is_even = len(steps) > 1 and np.ptp(steps) == 0
    return None if apart[0] or is_even or (len(steps) > 1 and _marked(below).all()) else False


def _stands_apart(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where the first value is further from the rest than they spread, on a log scale too."""
    first, low, high = values[0], np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
    is_far = np.maximum(low - first, first - high) > high - low
    leaps = abs(np.diff(np.log(abs(values)), axis=0))
    is_geometric = (leaps[0] < 2 * leaps[1:].min(axis=0)) & np.isfinite(leaps[0])
    return np.asarray(is_far & ~is_geometric)


def _marked(rows: Sequence[list[str]]) -> NDArray[np.bool_]:
    """The cells that are not written as whole numbers."""
    return np.array([[not cell.lstrip("-").isdigit() for cell in row] for row in rows], bool)


def _values(rows: Sequence[list[str]]) -> NDArray[np.float64]:
    return np.array([[to_number(c.replace(",", "."), ".") for c in row] for row in rows], float)


def _starts_curve(values: NDArray[np.float64], must_be_even: bool) -> bool:
    """Whether the first row goes with the rest, as `0,1` does in a table of exp(x)."""
    steps, bends = np.diff(values[:, :-1], axis=0), abs(np.diff(values, 3, axis=0))
    if not np.all(steps > 0) or (must_be_even and not np.allclose(steps[:2, 0], steps[:1, 0])):
        return False
    return len(bends) < 2 or not np.any(bends[0] > _ROUGHNESS * bends[1:].max(axis=0) + 1e-9)

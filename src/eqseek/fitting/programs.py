"""A model made linear about its present constants, and the convex programs for its next step."""

from __future__ import annotations

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.gauss_newton import invert, upper
from eqseek.fitting.precision import local_first
from eqseek.jit.blocks import allocate, lane_count
from eqseek.kernels.hinges import Program, minimise_hinges
from eqseek.model.model import Model

# The slope of a bound's hinge, where the loss's own is about one. It must outweigh the loss.
WALL, FARTHEST = 1e3, 1e3


class Linearised:
    """The residuals are `residuals + lines·x`, in units that make both about one.

    The unknowns x are a basis for the changes in the constants. An orthonormal one keeps all the
    digits that the normal equations would lose; a search makes do with scaling.
    """

    def __init__(
        self, model: Model, data: Dataset, slopes: Array, unit: Array, is_orthonormal: bool
    ) -> None:
        """`slopes` are of the values, and `unit` is a residual of one on each row."""
        self.model, self.data = model, data
        lines = slopes / unit
        self._sizes = np.sqrt(np.einsum("ij,ij->i", lines, lines) / len(data)) + 1e-300
        self.is_finite = bool(np.isfinite(self._sizes).all())
        order = local_first(model.local, len(lines))  # so that elimination fills nothing in
        self._basis = np.diag(1 / self._sizes)[:, order]
        if is_orthonormal and self.is_finite and not model.local and len(data) >= len(lines):
            root = invert(upper(lines.T))[0]
            self._basis = root * np.sqrt(len(data)) if root.size else self._basis
        self.lines = self._basis.T @ lines
        self._walls: list[tuple[Array, Array]] = []  # hinges, and their groups
        self._groups = data.groups if model.local else None
        count, own = len(model.indices), len(model.local)
        self.places = np.tile(np.arange(len(self.lines)) + (count - 1) * own, (count, 1))
        self.places[:, :own] = np.arange(count * own).reshape(count, own)
        self.count = int(self.places[0, -1] + 1) if own < len(self.lines) else count * own
        if model.is_bounded:
            self._bound()

    def restrict(
        self, group: int, slopes: Array, rooms: Array, is_equal: Array, margin: float
    ) -> None:
        """Keep `rooms + slopes @ change` of a group's constants at zero, or a margin above it."""
        normals = slopes @ self._basis
        lengths = np.linalg.norm(normals, axis=1)
        lengths[is_equal] = lengths[is_equal].max(initial=0)  # or rounding would pose as conditions
        is_used = (lengths > 0) & np.isfinite(lengths + rooms)
        normals, rooms = (
            normals[is_used] / lengths[is_used, None],
            rooms[is_used] / lengths[is_used],
        )
        is_equal = is_equal[is_used]
        rooms = rooms - np.where(is_equal, 0, np.clip(rooms, 0, margin))
        normals = np.vstack([normals, -normals[is_equal]])
        rooms = np.minimum(np.append(rooms, -rooms[is_equal]), FARTHEST)  # more would swamp the sum
        starts = 1 / (WALL * (2 + np.abs(rooms)))
        hinges = np.vstack([-WALL * normals.T, -WALL * rooms, starts])
        self._walls.append((hinges, np.full(len(rooms), group)))

    def _bound(self) -> None:
        (low, high), count = self.model.limits, len(self._basis)
        slopes = np.vstack([np.eye(count), -np.eye(count)])
        is_local = np.tile(np.isin(range(count), self.model.local), 2)
        for group, values in enumerate(self.model.table):
            rooms = np.where(is_local | (not group), np.append(values - low, high - values), np.inf)
            self.restrict(group, slopes, rooms, np.zeros(2 * count, bool), 0)

    def moves(self, x: Array) -> Array:
        """Of the residuals."""
        if self._groups is None:
            return np.asarray(x[: self.count] @ self.lines)
        return np.asarray(np.einsum("ji,ij->i", self.lines, x[self.places][self._groups]))

    def pulled(self, weights: Array) -> Array:
        """The slope of `weights·residuals`, by the unknowns."""
        if self._groups is None:
            return np.asarray(self.lines @ weights)
        places = self.places[self._groups].T
        return np.bincount(places.ravel(), (self.lines * weights).ravel(), self.count)

    def curvature(self, weights: Array) -> Array:
        """Each group's part of the curvature of `weights·residuals²/2`."""
        parts = self.data.members if self._groups is not None else [slice(None)]
        return np.array([self.lines[:, p] * weights[p] @ self.lines[:, p].T for p in parts])

    def damping(self, strength: float) -> Array:
        """Marquardt's, as a curvature: it counts each constant's change by that one's effect."""
        scaled = self._sizes[:, None] * self._basis
        return np.tile(strength / len(self.places) * scaled.T @ scaled, (len(self.places), 1, 1))

    def quadratic(self, curvature: Array, x: Array) -> Array:
        """The slope of such a curvature's form, at x."""
        parts = np.einsum("gjk,gk->gj", curvature, x[self.places])
        return np.bincount(self.places.ravel(), parts.ravel(), self.count)

    def moved(self, x: Array) -> Model:
        table = self.model.table + x[self.places] @ self._basis.T
        table = np.clip(table, *self.model.limits) if self.model.is_bounded else table
        return self.model.with_table(table, self.model.local)

    def solve(
        self, hinges: Array, rows: Array | slice, linear: Array, curvature: Array, tolerance: float
    ) -> Array:
        """Within the bounds. `hinges` has a line for each place of a `Program`'s rows.

        They stand for these `rows` of the table. One further unknown may come last.
        """
        further = len(linear) - self.count
        places = self.places
        groups = None if self._groups is None else self._groups[rows]
        if further:
            shared = np.tile(self.count + np.arange(further), (len(places), 1))
            places, inner = np.hstack([places, shared]), curvature
            curvature = np.zeros((*places.shape, places.shape[1]))
            curvature[:, :-further, :-further] = inner
        if self._walls:
            walls, owners = (np.hstack(each) for each in zip(*self._walls, strict=True))
            hinges = np.hstack([hinges, np.insert(walls, -2, 0, axis=0) if further else walls])
            groups = None if groups is None else np.append(groups, owners)
        blocks, owners = _lay_out(hinges, groups)
        program = Program(blocks, owners, places, curvature, np.ascontiguousarray(linear))
        return minimise_hinges(program, tolerance)


def _lay_out(hinges: Array, groups: Array | None) -> tuple[Array, Array]:
    """By blocks, of which none mixes groups; and the group of each."""
    lanes, (width, count) = lane_count(), hinges.shape
    sizes = np.array([count]) if groups is None or not count else np.bincount(groups)
    blocks = np.maximum(-(-sizes // lanes), 1)
    padded = np.zeros((width, blocks.sum() * lanes))
    padded[-1] = 0.5
    if groups is None or not count:
        padded[:, :count] = hinges
    else:
        gaps = np.cumsum(blocks * lanes - sizes) - (blocks * lanes - sizes)
        order = np.argsort(groups, kind="stable")
        padded[:, np.arange(count) + gaps[groups[order]]] = hinges[:, order]
    rows = allocate(blocks.sum(), width)
    rows[:] = padded.reshape(width, -1, lanes).transpose(1, 0, 2)
    return rows, np.repeat(np.arange(len(blocks)), blocks)

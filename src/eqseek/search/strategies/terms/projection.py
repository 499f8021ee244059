"""Fits many short sums of a library's terms at once, by variable projection.

The coefficients are solved for at every step, so only the families' rates and centres are sought.
That converges where terms are nearly parallel, and a fit of all the constants would crawl.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.search.strategies.terms.library import Library

STEPS = 7
LONGEST_STEP = 2.5  # in a family's reaches
CENTRE_REACH = 0.5  # of the outer function's argument
SETTLED = 0.05  # the share of the loss that a step must promise to remove
RIDGE = 1e-15  # keeps parallel lines from making a singular system
NOVELTY = 1e-13  # the least squared share of a line that a scan can see to be new


class Term(NamedTuple):
    place: int  # in the library
    rate: float
    centre: float


class FittedSums(NamedTuple):
    """A line for each sum. Shorter sums are padded."""

    sums: list[tuple[Term, ...]]
    losses: Array
    coefficients: Array
    savings: Array  # what each term takes off the loss, given the others
    spans: Array  # orthonormal lines, which span the terms and their slopes
    residuals: Array


class _Batch:
    """The columns of each sum's system: its terms, their slopes, and then the target."""

    def __init__(self, library: Library, target: Array, sums: Sequence[Sequence[Term]]) -> None:
        self.library, self.rows, self.width = library, len(target), max(1, *map(len, sums))
        owners = np.repeat(np.arange(len(sums)), list(map(len, sums)))
        slots = np.array([k for own in sums for k in range(len(own))], int)
        places, rates, centres = np.array([t for own in sums for t in own]).reshape(-1, 3).T
        places = places.astype(int)
        self.below = owners[library.is_below[places]], slots[library.is_below[places]]
        has = places >= library.first_family
        self.places, self.owners, self.slots = places[has], owners[has], slots[has]
        self.constants = np.array([rates[has], centres[has]])
        self.is_free = np.isfinite(self.constants)
        # Each free constant has a column of slopes, after the terms of its own sum.
        self.which, self.kind = np.nonzero(self.is_free.T)
        own = self.owners[self.which]
        self.columns = own, self.width + np.arange(len(own)) - np.searchsorted(own, own)
        count = int(self.columns[1].max(initial=self.width - 1)) + 1
        self.system = np.zeros((len(sums), count + 1, self.rows + count))
        self.system[owners, slots, : self.rows] = library.lines[places]
        self.system[:, -1, : self.rows] = target
        ridges = np.ones((len(sums), count))
        ridges[owners, slots] = ridges[self.columns] = RIDGE
        self.system[:, np.arange(count), self.rows + np.arange(count)] = ridges
        self.reaches = np.array([library.members["reach"][self.places], [CENTRE_REACH] * has.sum()])

    def place(self, constants: Array) -> Array:
        """Fill in the families' columns. Return which sums are defined there."""
        is_sound = np.ones(len(self.system), bool)
        if len(self.places):
            lines = np.array(self.library.moved(self.places, *constants))
            is_wild = ~(np.abs(lines).max(axis=(0, 2)) < 1e100)
            lines[:, is_wild], is_sound[self.owners[is_wild]] = 0, False
            self.system[self.owners, self.slots, : self.rows] = lines[0]
            self.system[(*self.columns, slice(self.rows))] = lines[1 + self.kind, self.which]
        return is_sound

    def steps(self, triangles: Array) -> Array:
        """Gauss-Newton's, for the log-rates and the arguments, cut down to the families' reach."""
        solutions = np.linalg.solve(triangles[:, :-1, :-1], triangles[:, :-1, -1:])[..., 0]
        steps, lengths = np.zeros(self.constants.shape), np.ones(len(triangles))
        sizes = solutions[self.owners, self.slots]
        steps[self.kind, self.which] = solutions[self.columns] / (sizes[self.which] + 1e-200)
        np.maximum.at(lengths, self.owners, np.abs(steps / self.reaches).max(axis=0) / LONGEST_STEP)
        return np.asarray(steps / lengths[self.owners])

    def descend(self) -> None:
        count = len(self.system)
        losses, shares = np.full(count, np.inf), np.ones(count)
        trial, steps, is_active = (
            self.constants,
            np.zeros(self.constants.shape),
            np.ones(count, bool),
        )
        triangles = np.tile(np.eye(self.system.shape[1]), (count, 1, 1))
        for _ in range(STEPS):
            is_tried = self.place(trial) & is_active
            triangles[is_tried] = np.linalg.qr(self.system[is_tried].transpose(0, 2, 1), "r")
            own = np.sum(triangles[:, self.width :, -1] ** 2, axis=1)
            is_better = is_tried & (own < losses)
            losses, moved = np.where(is_better, own, losses), is_better[self.owners]
            self.constants = np.where(moved, trial, self.constants)
            is_active &= ~is_better | (triangles[:, -1, -1] ** 2 < (1 - SETTLED) * own)
            shares = np.where(is_better, 1, shares / 3)
            is_active &= shares > 0.1
            if not is_active.any():
                break
            steps = np.where(moved, self.steps(triangles), steps)
            (rates, centres), (growth, shift) = self.constants, steps * shares[self.owners]
            trial = np.array([rates * np.exp(growth), centres - shift / rates])


def fit(library: Library, target: Array, sums: Sequence[tuple[Term, ...]]) -> FittedSums:
    batch = _Batch(library, target, sums)
    if len(batch.places):
        batch.descend()
    is_sound, width, rows = batch.place(batch.constants), batch.width, batch.rows
    bases, triangles = np.linalg.qr(batch.system.transpose(0, 2, 1))
    inverses = np.linalg.inv(triangles[:, :width, :width])
    coefficients = (inverses @ triangles[:, :width, -1:])[..., 0]
    errors = (bases[:, :rows, width:] @ triangles[:, width:, -1:])[..., 0]
    savings, scaled = coefficients**2 / np.sum(inverses**2, axis=2), np.tile(target, (len(sums), 1))
    if len(batch.below[0]):  # the errors so far are times the denominator
        below = coefficients[batch.below][:, None] * batch.system[batch.below][:, :rows]
        np.subtract.at(scaled, batch.below[0], below)
        errors *= np.where(target == 0, 1, target / scaled)
        savings /= np.sum(scaled**2, axis=1, keepdims=True)
    moved, constants = [list(own) for own in sums], batch.constants.T.tolist()
    for owner, slot, own in zip(
        batch.owners.tolist(), batch.slots.tolist(), constants, strict=True
    ):
        moved[owner][slot] = Term(moved[owner][slot].place, *own)
    return FittedSums(
        list(map(tuple, moved)), np.where(is_sound, np.sum(errors**2, axis=1), np.inf),
        coefficients, savings, bases[:, :rows, :-1].transpose(0, 2, 1),
        bases[:, :rows, -1] * triangles[:, -1, -1:],
    )  # fmt: skip


def scan(library: Library, fitted: FittedSums, chosen: Sequence[int]) -> tuple[Array, Array]:
    """For some of the sums, the share of the loss that each further term would leave.

    A family's member may slide along its tangent. Those slides come second, in its reaches.
    """
    spans, residuals, first = fitted.spans[chosen], fitted.residuals[chosen], library.first_family
    owners, slots = np.nonzero(np.abs(spans).max(axis=2) > 1e-6)
    sizes = np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-300
    vectors = np.vstack([residuals / sizes, spans[owners, slots]])
    summed = np.eye(len(chosen))[:, owners]
    gains, known = np.split(vectors @ library.lines.T, [len(chosen)])
    slopes, known_slopes = np.split(vectors @ library.tangents.T, [len(chosen)])
    crossed = library.crossed - summed @ (known[:, first:] * known_slopes)
    bent = library.bent - summed @ np.square(known_slopes, known_slopes)
    news = 1 - summed @ np.square(known, known)
    gain, new = gains[:, first:], news[:, first:]
    slides = np.clip(
        (slopes * new - gain * crossed) / (gain * bent - slopes * crossed + 1e-300), -1, 1
    )
    gain += slides * slopes
    new += slides * (2 * crossed + slides * bent)
    return np.abs(1 - np.square(gains, gains) / (np.abs(news) + NOVELTY)), slides

"""Finds the valley of the best fit, by the quick fitter, from a far start or from none."""

from __future__ import annotations

import math
from collections.abc import Collection
from itertools import combinations

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.parser import parse
from eqseek.fitting.starts import Starts, linear_slots
from eqseek.kernels.least_squares import fit_parameters, make_rows
from eqseek.model.model import Model, Unknown

# A round draws so many starts, and solves for their linear constants. The best of them get a short
# fit, and the best of those a long one.
DRAWS, SHORT_FITS, LONG_FITS = 96, 24, 4
LINEAR_STEPS, SHORT_STEPS, LONG_STEPS, LONGEST_STEPS = 4, 15, 150, 4000
MOST_ROUNDS, PATIENCE = 40, 2  # rounds without a gain: this many, and one for each constant
GOOD_FIT, POOR_PATIENCE = 0.01, 3  # above this share of a constant's loss, so many times as long
EQUAL = 1e-6  # losses this close are those of one curve, written in two ways
MOST_FLIPS = 12  # constants whose signs are tried in pairs
SIGN_DISTANCE = 10.0  # a wrong sign is as far from a start as a factor of e to this power
EXTREME = 1e100  # the quick fitter squares slopes, which overflows for constants much beyond 1e±100


class Explorer:
    """Quick fits of one form, with every constant shared, to one set of rows."""

    def __init__(self, model: Model, X: Array, y: Array, weights: Array) -> None:
        self.model, self.X, self.y = model, X, y
        self.rows, self.limits = make_rows(X, y, weights), model.limits
        mean = np.average(y, weights=(weights / weights.max()) ** 2)
        self.spread = float(np.sum((weights * (y - mean)) ** 2))
        self.floor = 1e-26 * float(np.sum((weights * y) ** 2))

    def fit(
        self, starts: Array, steps: int, free: Collection[int] | None = None
    ) -> tuple[Array, Array]:
        """Fit each line, within the bounds. Return values and losses."""
        values, losses = self._fit(self.model.formula, starts, steps, free)
        is_extreme = (np.abs(values) > EXTREME) | ((np.abs(values) < 1 / EXTREME) & (values != 0))
        for k in np.flatnonzero(is_extreme.any(axis=1) & np.isfinite(losses)):
            units = np.where(is_extreme[k], values[k], 1)
            scaled = _in_units(self.model.formula, units)
            (inner,), (losses[k],) = self._fit(scaled, values[k, None] / units, steps, free)
            values[k] = inner * units
        strays = np.any((values < self.limits[0]) | (values > self.limits[1]), axis=1)
        if strays.any():
            box = _Box(self.model)
            inner, losses[strays] = self._fit(box.formula, box.enter(starts[strays]), steps, free)
            values[strays] = box.leave(inner)
        return values, losses

    def _fit(
        self, formula: Formula, starts: Array, steps: int, free: Collection[int] | None
    ) -> tuple[Array, Array]:
        slots, formulas = np.array(formula.slots), [formula] * len(starts)
        chosen = list(range(starts.shape[1])) if free is None else list(free)
        if len(chosen) < starts.shape[1]:
            nodes = np.tile(formula.nodes, (len(starts), 1))
            nodes["value"][:, slots != FIXED] = starts[:, slots[slots != FIXED]]
            formulas = [Formula(line.tobytes()) for line in nodes]
            slots = np.array([chosen.index(slot) if slot in chosen else FIXED for slot in slots])
        maps = [slots[None]] * len(starts)
        fitted, losses = fit_parameters(formulas, maps, list(starts[:, chosen]), self.rows, steps)
        values = starts.copy()
        values[:, chosen] = fitted
        return values, losses

    def explore(self, rounds: int = MOST_ROUNDS, steps: int = LONGEST_STEPS) -> tuple[Array, float]:
        """The best values found from many starts, which are the same in every run.

        The few best get so many further `steps`.
        """
        given = np.array([self.model.formula.constants])
        linear, rng = linear_slots(self.model.formula), np.random.default_rng(0)
        found, losses = self.fit(given, LONG_STEPS)
        if len(linear) == given.size and losses[0] < math.inf:
            return found[0], float(losses[0])
        draws, idle = Starts(self.model, self.X, self.y), 0
        started = np.array([unknown.started for unknown in self.model.unknowns])
        for turn in range(rounds):
            starts, least = draws.draw(DRAWS, rng), losses.min()
            # Half keep most of the best fit so far, or else the user's own starts.
            kept = rng.random(starts[::2].shape) > 2 / max(given.size, 3) if turn else started
            starts[::2] = np.where(kept, found[losses.argmin()] if turn else given, starts[::2])
            values, new = self._winnow(starts, linear)
            found, losses = np.vstack([found, values]), np.concatenate([losses, new])
            idle = 0 if losses.min() < least * (1 - 1e-4) - self.floor else idle + 1
            patience = PATIENCE + given.size - len(linear)
            if idle >= patience * (1 if least < GOOD_FIT * self.spread else POOR_PATIENCE):
                break
        finalists = np.argsort(losses)[: 2 * LONG_FITS]
        found[finalists], losses[finalists] = self.fit(found[finalists], steps)
        # One curve can be written in several ways. Take that nearest the starts, or most positive.
        wanted, least = np.where(started, given[0], draws.natural), float(losses.min())
        equals = found[losses <= least * (1 + EQUAL) + self.floor]
        best = equals[_distances(equals, wanted).argmin()]
        return self.oriented(best, least, wanted), least

    def _winnow(self, starts: Array, linear: list[int]) -> tuple[Array, Array]:
        values, losses = self.fit(starts, LINEAR_STEPS, linear)
        # Those that keep part of a good fit would crowd out the fresh ones, so each half competes.
        best = [half + 2 * np.argsort(losses[half::2])[: SHORT_FITS // 2] for half in (0, 1)]
        values, losses = self.fit(values[np.concatenate(best)], SHORT_STEPS)
        return self.fit(values[np.argsort(losses)[:LONG_FITS]], LONG_STEPS)

    def oriented(self, values: Array, loss: float, wanted: Array) -> Array:
        """With the wanted signs, where the same curve can be written with them."""
        for _ in range(len(values)):
            wrong = np.flatnonzero(values * wanted < 0)[:MOST_FLIPS]
            flips = [*combinations(wrong, 1), *combinations(wrong, 2), *[wrong] * (len(wrong) > 2)]
            if not flips:
                break
            vectors = np.where(
                [np.isin(range(len(values)), [*flip]) for flip in flips], -values, values
            )
            vectors, losses = self.fit(np.clip(vectors, *self.limits), 2 * SHORT_STEPS)
            counts = np.count_nonzero(vectors * wanted < 0, axis=1)
            counts[np.abs(losses - loss) > loss * EQUAL + self.floor] = len(values)
            if counts.min() >= np.count_nonzero(values * wanted < 0):
                break
            values = vectors[counts.argmin()]
        return values


def _in_units(formula: Formula, units: Array) -> Formula:
    """With each constant as a multiple of its unit."""
    return formula.substitute(
        {
            slot: Formula.apply("*", Formula.constant(1.0, slot + 1), Formula.number(unit))
            for slot, unit in enumerate(units.tolist())
        }
    )


def _distances(vectors: Array, wanted: Array) -> Array:
    ratios = vectors / np.where(wanted == 0, np.abs(vectors).max(axis=0) + 1e-300, wanted)
    return np.asarray(
        np.sum(SIGN_DISTANCE * (ratios < 0) + np.abs(np.log(np.abs(ratios) + 1e-30)), axis=1)
    )


class _Box:
    """The formula in terms of free numbers, from which each bounded constant follows."""

    def __init__(self, model: Model) -> None:
        self.low, self.high = model.limits
        self.formula = model.formula.substitute(
            {slot: _bounded(unknown, slot + 1) for slot, unknown in enumerate(model.unknowns)}
        )
        self.kinds = np.isfinite(self.low) + 2 * np.isfinite(self.high)

    def enter(self, values: Array) -> Array:
        # On a bound there is no slope, so a start there is moved a little.
        above, below = (
            np.sqrt(np.maximum(d, 1e-12)) for d in (values - self.low, self.high - values)
        )
        return np.asarray(np.choose(self.kinds, [values, above, below, np.arctan2(above, below)]))

    def leave(self, u: Array) -> Array:
        between = self.low + (self.high - self.low) * np.sin(u) ** 2
        values = np.choose(self.kinds, [u, self.low + u**2, self.high - u**2, between])
        return np.asarray(np.clip(values, self.low, self.high))


def _bounded(unknown: Unknown, role: int) -> Formula:
    texts = ("u", "low + u**2", "high - u**2", "low + (high - low)*sin(u)**2")
    text = texts[math.isfinite(unknown.low) + 2 * math.isfinite(unknown.high)]
    parts = Formula.constant(1.0, role), Formula.number(unknown.low), Formula.number(unknown.high)
    return parse(text, ["u", "low", "high"]).compose(*parts)

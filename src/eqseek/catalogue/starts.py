"""Starts a standard model from the data, by variable projection.

The constants that enter nonlinearly are drawn from their priors. For each draw, the linear ones
are solved for exactly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from eqseek.catalogue.composite import UNKNOWN, Composite, Part
from eqseek.catalogue.entries import Entry
from eqseek.catalogue.price import CataloguePrior
from eqseek.catalogue.waves import strongest_frequencies, with_usual_phases
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import FIXED, Formula
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.kernels.least_squares import fit_formulas, make_rows

DRAWS = (1, 12, 48, 96)  # by the number of nonlinear constants to start
STEPS = 100
RIDGE = 1e-12  # keeps the normal equations of coinciding terms solvable


class Starter:
    def __init__(self, data: Dataset, weights: Sequence[Array]) -> None:
        """`weights` has the rows' reciprocal deviations under each kind of noise in question."""
        self._data, self._weights = data, np.array(weights)
        self.prior, self._blocks = CataloguePrior(data), to_blocks(data.X)
        self._origins = [  # an origin has its column's unit, which pure constants rule out
            origin * (not data.rules.pure_constants) for origin in data.natural_origins
        ]

    def part(self, entry: Entry, columns: Sequence[int]) -> Part:
        """With no values yet."""
        origins = tuple(self._origins[k] * entry.shifts for k in columns)
        return Part(entry, tuple(columns), origins, (UNKNOWN,) * len(entry.parameters))

    def starts(self, model: Composite, rng: np.random.Generator) -> list[Formula]:
        """The best few, or none if it is undefined on the rows. Known nonlinear values stay."""
        formula, constants = model.formula(), list(model.constants())
        linear = [k for k, (_, each, _) in enumerate(constants) if each.role.is_linear]
        linear += [len(constants)] * (model.level is not None)
        draws = self._draws(model, formula, linear, rng)
        if draws is None:
            return []
        signs = [0 if each.role.is_signed else each.sign for _, each, _ in constants] + [0]
        best = self._project(formula, draws, linear, np.array(signs)[linear])
        return list(dict.fromkeys(formula.with_constants(each.tolist()) for each in best))

    def fitted(
        self, model: Composite, rng: np.random.Generator, rounds: int = 1
    ) -> Composite | None:
        """By least squares under the first weights, from the starts of so many sets of draws."""
        starts = [start for _ in range(rounds) for start in self.starts(model, rng)]
        if not starts:
            return None
        rows = make_rows(self._data.X, self._data.y, self._weights[0])
        fits, losses = fit_formulas(starts, rows, STEPS)
        best = model.with_values(fits[int(losses.argmin())].constants)
        return with_usual_phases(best) if losses.min() < math.inf else None

    def _draws(
        self, model: Composite, formula: Formula, linear: list[int], rng: np.random.Generator
    ) -> Array | None:
        values, constants = np.array(formula.constants), list(model.constants())
        unknown = [k for k in np.flatnonzero(np.isnan(values)).tolist() if k not in linear]
        count = DRAWS[min(len(unknown), len(DRAWS) - 1)]
        draws = np.tile(values, (count, 1))
        shares = (_lattice(count, len(unknown)) + rng.random(len(unknown))) % 1
        for k, own in zip(unknown, shares.T, strict=True):
            part, each, _ = constants[k]
            interval = self.prior.interval(each.role, part.columns)
            if interval is None:
                return None
            draws[:, k] = each.sign * interval.spread(own)
            x = self._data.X[:, part.columns[0]]
            if each.role.kind == "frequency":
                peaks = strongest_frequencies(x, self._left(model), interval)
                draws[:, k] = peaks[(own * len(peaks)).astype(int)]
            elif each.role.kind in (
                "location",
                "centre",
            ):  # a narrow peak or dip is where most is left
                left = self._left(model)
                draws[::4, k], draws[1::8, k] = x[left.argmax()], x[left.argmin()]
        return draws

    def _left(self, model: Composite) -> Array:
        """The residuals of the terms that are already fitted, with a level."""
        known = tuple(term for term in model.terms if not np.isnan(term[-1].values[-1]))
        y = self._data.y
        if known:
            formula = Composite(known, None).formula()
            values = evaluate_blocks([formula], self._blocks)[0, : len(y)]
            y = y - values if np.isfinite(values).all() else y
        return np.asarray(y - y.mean())

    def _project(
        self, formula: Formula, draws: Array, linear: list[int], signs: Array
    ) -> list[Array]:
        """For each set of weights, the best draw, and the next whose constants have `signs`."""
        y, count = self._data.y, len(linear)
        trials = np.repeat(draws[:, None], count + 1, axis=1)
        trials[:, :, linear] = np.eye(count + 1, count)
        lines = _evaluate(formula, trials.reshape(-1, draws.shape[1]), self._blocks)[:, : len(y)]
        lines = lines.reshape(len(draws), count + 1, len(y))
        lines[:, :-1] -= lines[:, -1:]
        lines[:, -1] = y - lines[:, -1]
        best: list[Array] = []
        for weights in self._weights:
            weighted = lines * weights
            sizes = np.abs(weighted).max(axis=2) + 1e-300
            usable = np.isfinite(sizes).all(axis=1)
            weighted, sizes = weighted[usable] / sizes[usable, :, None], sizes[usable]
            gram = weighted @ weighted.transpose(0, 2, 1)
            normal = gram[:, :-1, :-1] + RIDGE * np.eye(count)
            solutions = np.linalg.solve(normal, gram[:, :-1, -1:])[..., 0]
            left = gram[:, -1, -1] - np.sum(solutions * gram[:, :-1, -1], axis=1)
            solved = draws[usable]
            solved[:, linear] = solutions * sizes[:, -1:] / sizes[:, :-1]
            ranked = solved[np.argsort(left * sizes[:, -1] ** 2)]
            usual = ranked[1:][np.all(ranked[1:, linear] * signs >= 0, axis=1)]
            best += [*ranked[:1], *(usual if len(usual) else ranked[1:])[:1]]
        return best


def _evaluate(formula: Formula, values: Array, blocks: Array) -> Array:
    """One line of results for each line of constants."""
    slots = np.array(formula.slots)
    nodes = np.frombuffer(bytearray(formula.code * len(values)), formula.nodes.dtype)
    nodes = nodes.reshape(len(values), -1)
    nodes["value"][:, slots != FIXED] = values[:, slots[slots != FIXED]]
    code, size = nodes.tobytes(), len(formula.code)
    return evaluate_blocks([Formula(code[k : k + size]) for k in range(0, len(code), size)], blocks)


@cache
def _lattice(count: int, dimensions: int) -> Array:
    """Evenly spread points of the unit cube: a Kronecker sequence on the roots of primes."""
    primes = [n for n in range(2, 200) if all(n % k for k in range(2, math.isqrt(n) + 1))]
    steps = np.append(1 / count, np.sqrt(primes))[:dimensions]
    return np.asarray(np.outer(np.arange(count), steps) % 1)

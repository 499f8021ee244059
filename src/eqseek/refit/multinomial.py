"""Fits the constants of every class's formula together, by the multinomial likelihood."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.fitting.log_odds import FIRST_DAMPING, LEAST_DAMPING, RETRIES, damped_step
from eqseek.fitting.shrinkage import ridge, spreads_of
from eqseek.model.sums import as_sum
from eqseek.objectives.bernoulli import SCALE
from eqseek.refit.log_odds import runs_off
from eqseek.result.bands import responses
from eqseek.result.probabilities import log_odds_errors, offsets, softmax
from eqseek.result.record import Member

CHUNK_CELLS = 400_000  # of the Jacobian
SETTLED = 1e-4  # standard errors
FLAT = 1e-11  # a curvature below this share of the usual is none


class Multinomial:
    """`data` holds each row's class, and its repeats. `limits` bound the parameters."""

    def __init__(
        self, members: Sequence[Member], data: Dataset, limits: Array, shrinks: bool
    ) -> None:
        self.data, self._given, self._limits, self._shrinks = data, members, limits, shrinks
        ends = np.cumsum([0, *(len(member.model.parameters) for member in members)])
        self.blocks = [slice(*pair) for pair in pairwise(ends.tolist())]
        self._rows = np.arange(len(data)), data.y.astype(int)

    def members(self, values: Array) -> list[Member]:
        pairs = zip(self._given, self.blocks, strict=True)
        models = [(member, member.model.with_parameters(values[own])) for member, own in pairs]
        return [replace(old, formula=new.formula, by_group=new.by_group) for old, new in models]

    def scores(self, values: Array) -> Array:
        lines = [each.model.values(self.data.X, self.data.groups) for each in self.members(values)]
        return np.transpose(lines)  # NumPy is quicker across a few long lines

    def nll(self, scores: Array) -> float:
        shifted = scores - scores.max(axis=1, keepdims=True)
        found = self.data.repeats @ (np.log(np.exp(shifted).sum(axis=1)) - shifted[self._rows])
        return float(found) if found < math.inf else math.inf

    def fit(self, values: Array, steps: int, settled: float = SETTLED) -> tuple[Array, Array]:
        """The nearest mode, by damped Newton steps; and a root of the covariance there."""
        scores, damping = self.scores(values), FIRST_DAMPING
        for _ in range(steps):
            curvature, normal, pull, prior = self._quadratic(values, scores)
            low, high = self._limits
            free = ~np.where(pull < 0, values <= low, values >= high)
            own, step = (normal[np.ix_(free, free)], pull[free]), np.zeros(len(values))
            if not np.isfinite(normal).all() or own[1] @ damped_step(*own, 1e-10) < settled**2:
                break
            before = self._cost(values, scores, prior)
            for _ in range(RETRIES):
                step[free] = damped_step(*own, max(damping, 1e-10))
                trial = np.clip(values + step, low, high)
                if self._cost(trial, moved := self.scores(trial), prior) < before:
                    values, scores, damping = trial, moved, max(damping / 30, LEAST_DAMPING)
                    break
                damping = max(10 * damping, FIRST_DAMPING)
            else:
                break
        return values, _covariance_root(curvature, normal)

    def is_separated(self, values: Array, root: Array) -> bool:
        """From a fit without the priors."""
        scores = self.scores(values)
        for rows, slopes in self._jacobians(values):
            pairs = zip(slopes, self.blocks, strict=True)
            errors = log_odds_errors(scores[rows], np.array([a @ root[own] for a, own in pairs]))
            if runs_off(scores[rows] + offsets(scores[rows]), errors):
                return True
        return False

    def _sizes(self, scores: Array) -> tuple[Array, Array]:
        """Each score's mean, and its variance plus that of the prior on it."""
        shares = self.data.repeats / self.data.repeats.sum()
        means = shares @ scores
        return means, SCALE**2 + shares @ (scores - means) ** 2

    def _cost(self, values: Array, scores: Array, prior: Array) -> float:
        sizes = np.log(self._sizes(scores)[1]).sum() if self._shrinks else 0
        return float(self.nll(scores) + sizes + prior @ values**2 / 2)

    def _jacobians(self, values: Array) -> Iterator[tuple[slice, list[Array]]]:
        members, data = self.members(values), self.data
        eyes = [np.eye(own.stop - own.start) for own in self.blocks]
        for start in range(0, len(data), step := max(CHUNK_CELLS // (len(values) + 1), 256)):
            rows = slice(start, start + step)
            X, groups = data.X[rows], None if data.groups is None else data.groups[rows]
            yield rows, [responses(m, X, groups, eye) for m, eye in zip(members, eyes, strict=True)]

    def _quadratic(self, values: Array, scores: Array) -> tuple[Array, Array, Array, Array]:
        """The likelihood's curvature; the posterior's, and its slope; and the ridge within them."""
        count, repeats = len(values), self.data.repeats
        curvature, spread, pull = np.zeros((count, count)), np.zeros((count, count)), 0 * values
        means, sizes = self._sizes(scores) if self._shrinks else (0 * scores[0], scores[0] + np.inf)
        ridges, first = 2 / repeats.sum() / sizes, list[Array]()
        for rows, slopes in self._jacobians(values):
            chances, weights, first = softmax(scores[rows]), repeats[rows], first or slopes
            mixed = np.hstack([each * chances[:, [k]] for k, each in enumerate(slopes)])
            products = mixed.T @ (mixed * weights[:, None])
            for k, (each, own) in enumerate(zip(slopes, self.blocks, strict=True)):
                weighted, chance = each.T * weights, chances[:, k]
                products[own, own] = -(weighted * (chance * (1 - chance))) @ each
                misses = (self.data.y[rows] == k) - chance
                pull[own] += weighted @ (misses - ridges[k] * (scores[rows, k] - means[k]))
                centred = each - first[k].mean(axis=0)
                spread[own, own] += ridges[k] * (centred.T * weights) @ centred
            curvature -= products
        normal, prior = curvature + spread, np.zeros(count)
        for member, slopes_of, own in zip(self._given, first, self.blocks, strict=True):
            terms = as_sum(member.formula) if self._shrinks and not member.by_group else None
            if terms and np.isfinite(normal).all():
                effects = spreads_of(terms, slopes_of.T)
                prior[own] = ridge(terms, effects, values[own], normal[own, own], pull[own])
        return curvature, normal + np.diag(prior), pull - prior * values, prior


def _covariance_root(curvature: Array, normal: Array) -> Array:
    """A term that is added to every score changes nothing, so such changes count as no error."""
    if not (len(normal) and np.isfinite(normal).all()):
        return np.zeros((len(normal), 0))
    scales = np.sqrt(np.maximum(np.diag(curvature), 0)) + 1e-150
    powers, axes = np.linalg.eigh(curvature / scales / scales[:, None])
    felt = axes[:, powers > FLAT]
    powers, axes = np.linalg.eigh(felt.T @ (normal / scales / scales[:, None]) @ felt)
    return np.asarray(felt @ axes / np.sqrt(np.maximum(powers, FLAT)) / scales[:, None])

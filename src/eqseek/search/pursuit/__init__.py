"""Guesses whole formulas by linear algebra, for an episode to start from.

Evolution adds one part at a time, and so misses laws whose parts are of no use alone. But
a transform of the target is often a short sum of small expressions, and its logarithm a short sum
of their logarithms. Either can be found among many thousands in the time of a thousand fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import Array, to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.scoring.dataset import Dataset
from eqseek.search.frame import Frame
from eqseek.search.monomials import Monomial, fit_monomial, monomial_values, write_monomial
from eqseek.search.pursuit.forms import NEAR_ROUND, products, sums
from eqseek.search.pursuit.grammar import grow
from eqseek.search.pursuit.leaves import plant
from eqseek.search.pursuit.pool import Pool, step
from eqseek.search.pursuit.selection import Goal

TERMS = 16_000  # on 64 rows: more reach further, but leave time for fewer episodes
HEAVIEST = 0.8  # weights are capped at this quantile, since a transform may be flat somewhere
# The share of guesses made after dividing by a monomial. A sum needs that to shed common factors,
# and a product, so that free exponents cannot stand in for a weak bracket.
PREFACTOR_SHARE = 0.4


class View(NamedTuple):
    """The target is `outer` of a sum or of a product. `inner` undoes that."""

    outer: str
    inner: str
    is_product: bool
    share: float


VIEWS = (
    View("u", "u", True, 9),
    View("u", "u", False, 4),
    View("1/u", "1/u", False, 1.5),
    View("sqrt(u)", "u**2", False, 2),
    View("1/sqrt(u)", "1/u**2", False, 1),
    View("log(u)", "exp(u)", True, 0.5),
    View("-log(u)", "exp(-u)", True, 0.3),
    View("asin(u)", "sin(u)", True, 1),
    View("acos(u)", "cos(u)", True, 1),
    View("atan(u)", "tan(u)", True, 0.7),
)


class Pursuit:
    """Makes guesses for one dataset."""

    def __init__(self, data: Dataset, operators: frozenset[str]) -> None:
        self._data, self._operators = data, operators

    def guess(
        self,
        sample: Dataset,
        weights: Array,
        frame: Frame,
        known: Sequence[Formula],
        rng: np.random.Generator,
    ) -> list[Formula]:
        """Formulas that come close on `sample`, where residuals count by `weights`."""
        view, X = self._view(sample.y, rng), sample.X[:, frame.columns]
        exponents = np.zeros(len(frame.columns))
        divided = rng.random() < PREFACTOR_SHARE and (view.outer == "u" or not view.is_product)
        if divided:
            exponents = self._whole_exponents(frame, 0.5 if view.is_product else NEAR_ROUND)
        prefactor = monomial_values(exponents[None], X)[0]
        sign = -1.0 if "sqrt" in view.outer and np.median(sample.y / prefactor) < 0 else 1.0
        target, slopes = _transform(view.inner, sign * sample.y / prefactor)
        weights = weights * np.abs(prefactor / slopes * (target if view.is_product else 1))
        weights = np.where(np.isfinite(weights + target), weights, 0)
        weights = np.minimum(weights / (np.quantile(weights, HEAVIEST) or np.inf), 1)
        target = np.where(weights > 0, target, 1)

        count = int(TERMS / np.sqrt(max(len(sample) / 64, 1)))
        pool = Pool(len(sample), count, self._operators)
        terms, brackets = grow(pool, plant(pool, sample.X, frame, known, rng), count)
        if not (weights.any() and len(terms)):
            return []
        base = np.ones((1, len(X)))
        if view.is_product:
            base = base if divided else np.vstack([np.log(np.abs(X.T) + 1e-300), base])
            terms = terms[: len(terms) // 2 + 1]
            insides = products(pool, brackets, terms, frame, X, Goal(target, weights, base), rng)
        else:
            insides = sums(pool, terms, Goal(target, weights, base), rng)
        outside = write_monomial(Monomial.whole(sign, exponents), frame)
        return [Formula.apply("*", outside, step(view.outer).compose(f)) for f in insides]

    def _view(self, y: Array, rng: np.random.Generator) -> View:
        shares = np.array([view.share for view in VIEWS])
        while True:  # the plain views always serve
            view = VIEWS[rng.choice(len(VIEWS), p=shares / shares.sum())]
            if step(view.outer).operators <= self._operators and _is_undone(view, y):
                return view

    def _whole_exponents(self, frame: Frame, reach: float) -> Array:
        """The exponents of the best monomial that are within reach of whole; zero for others."""
        slopes = fit_monomial(self._data.X[:, frame.columns], self._data.y).exponents
        return np.where(np.abs(slopes - np.rint(slopes)) < reach, np.rint(slopes), 0)


def _transform(text: str, y: Array) -> tuple[Array, Array]:
    """The values of a step, and its slopes."""
    slots = [0 if node.op == VARIABLE else FIXED for node in step(text)]
    values, slopes = differentiate(step(text), to_blocks(y[:, None]), len(y), slots)
    return values, slopes[0]


def _is_undone(view: View, y: Array) -> bool:
    """Whether the outer function can give these values. A sum's prefactor supplies any sign."""
    back = _transform(view.outer, _transform(view.inner, y)[0])[0]
    return not view.is_product or np.allclose(back, y, rtol=1e-6, atol=0)

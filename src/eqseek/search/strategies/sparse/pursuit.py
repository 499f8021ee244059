"""Guesses whole formulas by linear algebra, for an episode to start from.

Evolution adds one part at a time, and so misses laws whose parts are of no use alone. But
a transform of the target is often a short sum of small expressions, and its logarithm a short sum
of their logarithms. Either can be found among many thousands in the time of a thousand fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.search import transforms
from eqseek.search.strategies.sparse.forms import NEAR_ROUND, products, sums
from eqseek.search.strategies.sparse.grammar import grow
from eqseek.search.strategies.sparse.leaves import plant
from eqseek.search.strategies.sparse.pool import Pool
from eqseek.search.strategies.sparse.selection import WeightedTarget
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import (
    Monomial,
    fit_monomial,
    monomial_values,
    write_monomial,
)

HEAVIEST = 0.8  # weights are capped at this quantile, since a transform may be flat somewhere
# The share of guesses made after dividing by a monomial. A sum needs that to shed common factors,
# and a product, so that free exponents cannot stand in for a weak bracket.
PREFACTOR_SHARE = 0.4


class Ansatz(NamedTuple):
    view: transforms.Transform
    is_product: bool  # or else what the view leaves is a sum
    share: float


FORMS = (
    Ansatz(transforms.PLAIN, True, 9),
    Ansatz(transforms.PLAIN, False, 4),
    Ansatz(transforms.Transform("1/u", "1/u"), False, 1.5),
    Ansatz(transforms.ROOT, False, 2),
    Ansatz(transforms.Transform("1/sqrt(u)", "1/u**2"), False, 1),
    Ansatz(transforms.LOGARITHM, True, 0.5),
    Ansatz(transforms.NEGATIVE_LOGARITHM, True, 0.3),
    Ansatz(transforms.ARCSINE, True, 1),
    Ansatz(transforms.ARCCOSINE, True, 1),
    Ansatz(transforms.ARCTANGENT, True, 0.7),
)


class Pursuit:
    """Makes guesses for one dataset."""

    def __init__(self, data: Dataset, operators: frozenset[str], terms: int) -> None:
        """`terms` is the number of expressions to try, if there are 64 rows."""
        self._data, self._operators, self._terms = data, operators, terms

    def guess(
        self,
        sample: Dataset,
        weights: Array,
        frame: Frame,
        known: Sequence[Formula],
        rng: np.random.Generator,
    ) -> list[Formula]:
        """Formulas that come close on `sample`, where residuals count by `weights`."""
        (view, is_product, _), X = self._form(sample.y, rng), sample.X[:, frame.columns]
        exponents = np.zeros(len(frame.columns))
        divided = rng.random() < PREFACTOR_SHARE and (view.outer == "u" or not is_product)
        if divided:
            exponents = self._whole_exponents(frame, 0.5 if is_product else NEAR_ROUND)
        prefactor = monomial_values(exponents[None], X)[0]
        sign = -1.0 if "sqrt" in view.outer and np.median(sample.y / prefactor) < 0 else 1.0
        target, slopes = view.transform(sign * sample.y / prefactor)
        weights = weights * np.abs(prefactor / slopes * (target if is_product else 1))
        weights = np.where(np.isfinite(weights + target), weights, 0)
        weights = np.minimum(weights / (np.quantile(weights, HEAVIEST) or np.inf), 1)
        target = np.where(weights > 0, target, 1)

        count = int(self._terms / np.sqrt(max(len(sample) / 64, 1)))
        pool = Pool(len(sample), count, self._operators)
        terms, brackets = grow(pool, plant(pool, sample.X, frame, known, rng), count)
        if not (weights.any() and len(terms)):
            return []
        base = np.ones((1, len(X)))
        if is_product:
            base = base if divided else np.vstack([np.log(np.abs(X.T) + 1e-300), base])
            terms = terms[: len(terms) // 2 + 1]
            insides = products(
                pool, brackets, terms, frame, X, WeightedTarget(target, weights, base), rng
            )
        else:
            insides = sums(pool, terms, WeightedTarget(target, weights, base), rng)
        outside = write_monomial(Monomial.whole(sign, exponents), frame)
        return [Formula.apply("*", outside, view.wrap(f)) for f in insides]

    def _form(self, y: Array, rng: np.random.Generator) -> Ansatz:
        shares = np.array([form.share for form in FORMS])
        while True:  # the plain ones always serve
            form = FORMS[rng.choice(len(FORMS), p=shares / shares.sum())]
            # A sum's prefactor supplies any sign.
            if form.view.suits(y if form.is_product else np.ones(1), self._operators):
                return form

    def _whole_exponents(self, frame: Frame, reach: float) -> Array:
        """The exponents of the best monomial that are within reach of whole; zero for others."""
        slopes = fit_monomial(self._data.X[:, frame.columns], self._data.y).exponents
        return np.where(np.abs(slopes - np.rint(slopes)) < reach, np.rint(slopes), 0)

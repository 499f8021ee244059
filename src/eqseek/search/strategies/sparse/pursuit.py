"""Guesses whole formulas by linear algebra, for an episode to start from.

Evolution adds one part at a time, and so misses laws whose parts are of no use alone. But
a transform of the target is often a short sum of small expressions, and its logarithm a short sum
of their logarithms. Either can be found among many thousands in the time of a thousand fits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.search import transforms
from eqseek.search.strategies.sparse.forms import NEAR_ROUND, Guess, products, sums
from eqseek.search.strategies.sparse.grammar import grow
from eqseek.search.strategies.sparse.leaves import plant
from eqseek.search.strategies.sparse.pool import Pool, Ranking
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
_DIVISIBLE = [form for form in FORMS if form.view.outer == "u" or not form.is_product]
# The share of each form, without and with a prefactor.
_SHARES = {
    **{(form, False): form.share * (1 - PREFACTOR_SHARE * (form in _DIVISIBLE)) for form in FORMS},
    **{(form, True): form.share * PREFACTOR_SHARE for form in _DIVISIBLE},
}


class Pursuit:
    """Makes guesses on one sample, from one pool of expressions."""

    def __init__(
        self, data: Dataset, sample: Dataset, weights: Array, frame: Frame, pool: Pool
    ) -> None:
        """The sample's residuals count by `weights`."""
        self._data, self._sample, self._weights = data, sample, weights
        self._frame, self._pool = frame, pool

    def guess(
        self, known: Sequence[Formula], forms: int, is_first: bool, rng: np.random.Generator
    ) -> list[Formula]:
        """Formulas that come close. The pool serves so many `forms`, unless one is exact."""
        pool, found = self._pool, []
        terms, brackets = grow(pool, plant(pool, self._sample.X, self._frame, known, rng))
        for form, exponents in islice(self._forms(is_first, rng), forms if len(terms) else 0):
            outside, guesses = self._under(form, exponents, terms, brackets, 1 / forms, rng)
            own = [(outside, form.view, guess) for guess in guesses]
            if guesses and guesses[0].is_exact:
                found = own
                break
            found += own
        return [
            Formula.apply("*", write_monomial(outside, self._frame), view.wrap(guess.write()))
            for outside, view, guess in found
        ]

    def _forms(
        self, is_first: bool, rng: np.random.Generator
    ) -> Iterator[tuple[Ansatz, Array | None]]:
        """Drawn without replacement, each with the exponents of what it divides by, if it does."""
        waits = {key: rng.exponential() / share for key, share in _SHARES.items()}
        waits[FORMS[0], False] *= not is_first  # the likeliest
        for form, is_divided in sorted(waits, key=waits.__getitem__):
            # A sum's prefactor supplies any sign.
            y = self._sample.y if form.is_product else np.ones(1)
            if not form.view.suits(y, self._pool.operators):
                continue
            if not is_divided:
                yield form, None
                continue
            whole, reach = np.rint(self._slopes), 0.5 if form.is_product else NEAR_ROUND
            exponents = np.where(np.abs(self._slopes - whole) < reach, whole, 0)
            if form.is_product or exponents.any():
                yield form, exponents

    @cached_property
    def _slopes(self) -> Array:
        """The exponents of the best monomial."""
        return fit_monomial(self._data.X[:, self._frame.columns], self._data.y).exponents

    def _under(
        self,
        form: Ansatz,
        divisor: Array | None,
        terms: Ranking,
        brackets: Ranking,
        share: float,
        rng: np.random.Generator,
    ) -> tuple[Monomial, list[Guess]]:
        """The prefactor, and guesses at what the form's view leaves of the rest."""
        (view, is_product, _), frame, pool = form, self._frame, self._pool
        X, y = self._sample.X[:, frame.columns], self._sample.y
        exponents = np.zeros(len(frame.columns)) if divisor is None else divisor
        prefactor = monomial_values(exponents[None], X)[0]
        sign = -1.0 if "sqrt" in view.outer and np.median(y / prefactor) < 0 else 1.0
        target, slopes = view.transform(sign * y / prefactor)
        weights = self._weights * np.abs(prefactor / slopes * (target if is_product else 1))
        weights = np.where(np.isfinite(weights + target), weights, 0)
        cap = np.sort(weights)[int(HEAVIEST * len(weights))]
        weights = np.minimum(weights / (cap or np.inf), 1)
        outside, base = Monomial.whole(sign, exponents), np.ones((1, len(X)))
        if not weights.any():
            return outside, []
        if is_product and divisor is None:
            base = np.vstack([np.log(np.abs(X.T) + 1e-300), base])
        goal = WeightedTarget(np.where(weights > 0, target, 1), weights, base)
        if not is_product:
            return outside, sums(pool, terms, goal, share, rng)
        terms = terms[: len(terms) // 2 + 1]
        return outside, products(pool, brackets, terms, frame, X, goal, share, rng)

"""Guesses whole formulas by linear algebra, for an episode to start from.

Evolution adds one part at a time, and so misses laws whose parts are of no use alone. But
a transform of the target is often a short sum of small expressions, and its logarithm a short sum
of their logarithms. Either can be found among many thousands in the time of a few hundred fits.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array, to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.scoring.dataset import Dataset
from eqseek.search.frame import Frame
from eqseek.search.pursuit.beam import pursue
from eqseek.search.pursuit.collision import collide
from eqseek.search.pursuit.grammar import grow
from eqseek.search.pursuit.leaves import monomial_values, plant, write_monomial
from eqseek.search.pursuit.pool import Pool, step
from eqseek.search.seeds import fit_monomial

VALUES = 1_000_000  # terms times rows: more reach further, but leave fewer episodes
LIKELY = (0, 10, 40)
KEPT = 3  # guesses of each length
EXPONENTIALS = 0.5  # the share of terms that are also tried in an exponential
HEAVIEST = 0.8  # weights are capped at this quantile, since a transform may be flat somewhere
NEAR_WHOLE = 0.12  # an exponent this close to a round number is taken to be it


class View(NamedTuple):
    """The target is `outer` of a sum or of a product. `inner` undoes that."""

    outer: str
    inner: str
    is_product: bool
    share: float


VIEWS = (
    View("u", "u", True, 10),
    View("u", "u", False, 2),
    View("1/u", "1/u", False, 1.5),
    View("sqrt(u)", "u**2", False, 1.5),
    View("1/sqrt(u)", "1/u**2", False, 1),
    View("log(u)", "exp(u)", True, 0.5),
    View("-log(u)", "exp(-u)", False, 0.3),
    View("asin(u)", "sin(u)", True, 1),
    View("acos(u)", "cos(u)", True, 1),
    View("atan(u)", "tan(u)", True, 1),
)


class Pursuit:
    def __init__(self, data: Dataset, operators: frozenset[str]) -> None:
        self._data, self._operators = data, operators
        self._views = [
            view
            for view in VIEWS
            if step(view.outer).operators <= operators and _is_invertible(view, data.y)
        ]

    def guess(
        self,
        sample: Dataset,
        weights: Array,
        frame: Frame,
        known: Sequence[Formula],
        rng: np.random.Generator,
    ) -> list[Formula]:
        """Formulas that come close on `sample`, where residuals count by `weights`."""
        shares = np.array([view.share for view in self._views])
        view = self._views[rng.choice(len(shares), p=shares / shares.sum())]
        count = VALUES // max(len(sample), 64)
        pool = Pool(len(sample), 4 * count + 3000, self._operators)
        terms, brackets = grow(pool, plant(pool, sample.X, frame, known, rng), count)
        exponents = np.zeros(len(frame.columns))
        if not view.is_product and "log" not in view.outer and rng.random() < 0.6:
            exponents = self._whole_exponents(frame)
        X = sample.X[:, frame.columns]
        prefactor = monomial_values(exponents[None], X)[0]
        sign = -1.0 if "sqrt" in view.outer and np.median(sample.y / prefactor) < 0 else 1.0
        target, slopes = _transform(view.inner, sign * sample.y / prefactor)
        weights = weights * np.abs(prefactor / slopes * (target if view.is_product else 1))
        weights = np.where(np.isfinite(weights + target), weights, 0)
        weights = np.minimum(weights / (np.quantile(weights, HEAVIEST) or np.inf), 1)
        target = np.where(weights > 0, target, 1)
        if not weights.any() or not len(terms):
            return []
        if view.is_product:
            insides = _products(pool, terms, brackets, X, target, weights, frame, rng)
        else:
            insides = _sums(pool, terms, target, weights, rng)
        outside = write_monomial(sign, exponents, frame)
        return [step("u*v").compose(outside, step(view.outer).compose(f)) for f in insides]

    def _whole_exponents(self, frame: Frame) -> Array:
        """Of the columns that seem only to multiply the target; zero for the others."""
        slopes = fit_monomial(self._data.X[:, frame.columns], self._data.y).exponents
        return np.where(np.abs(slopes - np.rint(slopes)) < NEAR_WHOLE, np.rint(slopes), 0)


def _transform(text: str, y: Array) -> tuple[Array, Array]:
    """The values of a step, and its slopes."""
    formula = step(text)
    slots = [0 if node == next(iter(step("u"))) else -1 for node in formula]
    values, slopes = differentiate(formula, to_blocks(y[:, None]), len(y), slots)
    return values, slopes[0]


def _is_invertible(view: View, y: Array) -> bool:
    if "sqrt" in view.outer or view.outer == "1/u":
        return True
    back = _transform(view.outer, _transform(view.inner, y)[0])[0]
    return bool(np.allclose(back, y, rtol=1e-6, atol=0))


def _select(table, ranks, base, target, weights, depth, kept, rng):
    table *= weights
    base, target = base * weights, target * weights
    found = pursue(table.astype(np.float32), ranks, base, target, depth)
    chosen = [s for sets in found for s in sets[:kept]]
    for count in LIKELY:
        likely = np.argsort(ranks[:] * np.exp(rng.normal(0, 0.7, len(ranks))))[:count]
        greedy = [k for sets in found[-1:] for k in sets[rng.integers(len(sets))]] if count else []
        exact = collide(table, base, target, [*greedy, *likely], rng.integers(1 << 30))
        if exact:
            return [exact, *chosen]
    return chosen


def _solve(lines: Array, target: Array, weights: Array) -> Array:
    lines = np.nan_to_num(lines * weights, nan=0, posinf=0, neginf=0)
    sizes = np.abs(lines).max(axis=1) + 1e-300
    return np.asarray(np.linalg.lstsq(lines.T / sizes, target * weights, rcond=None)[0] / sizes)


def _sums(pool: Pool, terms: Array, target: Array, weights: Array, rng) -> list[Formula]:
    values = pool.values(terms)
    values /= np.abs(values[:, weights.argmax(), None]) + np.abs(values[:, :1]) + 1e-300
    ranks = np.arange(1, len(terms) + 1)
    found = []
    if True:
        for chosen in _select(values, ranks, np.ones((1, len(target))), target, weights, 5, 2, rng):
            lines = np.vstack([pool.values(terms[chosen]), np.ones(len(target))])
            *coefficients, offset = _solve(lines, target, weights)
            summands = [
                step("u*v").compose(Formula.constant(value), pool.formula(place))
                for value, place in zip(coefficients, terms[chosen], strict=True)
            ]
            if abs(offset) > 1e-6 * np.median(np.abs(target)):
                summands.append(Formula.constant(offset))
            found.append(reduce(step("u + v").compose, summands))
    return found


def _products(
    pool: Pool, terms: Array, brackets: Array, X: Array, target: Array, weights: Array, frame: Frame, rng
) -> list[Formula]:
    terms = terms[: int(EXPONENTIALS * len(terms))] if "exp" in pool._operators else terms[:0]
    places = np.concatenate([brackets, terms])
    ranks = np.concatenate([np.arange(1, len(brackets) + 1), 4 * np.arange(1, len(terms) + 1)])
    table = np.concatenate([pool.values(brackets, "log(abs(u))"), pool.values(terms)])
    base = np.vstack([np.log(np.abs(X.T) + 1e-300), np.ones(len(X))])
    logs, found = np.log(np.abs(target)), []
    if True:
        for chosen in _select(table, ranks, base, logs, weights, 3, KEPT, rng):
            values, is_bracket = pool.values(places[chosen]), np.array(chosen) < len(brackets)
            lines = np.where(is_bracket[:, None], np.log(np.abs(values)), values)
            powers = _solve(np.vstack([lines, base]), logs, weights)
            factors, product = [], np.ones(len(X))
            for place, line, power, bracket in zip(
                places[chosen], values, powers, is_bracket, strict=False
            ):
                formula = pool.formula(place)
                if bracket:
                    formula, line = _raise(formula, line, power)
                else:
                    formula = step("exp(u*v)").compose(Formula.constant(power), formula)
                    line = np.exp(power * line)
                factors.append(formula)
                product *= line
            monomial = fit_monomial(X, target / product, weights)
            found.append(reduce(step("u*v").compose, factors, monomial.write(frame)))
    return found


def _raise(formula: Formula, values: Array, power: float) -> tuple[Formula, Array]:
    """A bracket to about this power, defined on every row; and its values."""
    if values.max() <= 0:
        formula, values = Formula.apply("neg", formula), -values
    if values.min() < 0:
        exponent = Formula.number(round(power) or np.sign(power))
    elif round(2 * power) and abs(power - round(2 * power) / 2) < NEAR_WHOLE:
        exponent = Formula.number(round(2 * power) / 2)
    else:
        exponent = Formula.constant(power)
    return Formula.apply("**", formula, exponent), values ** next(iter(exponent)).value

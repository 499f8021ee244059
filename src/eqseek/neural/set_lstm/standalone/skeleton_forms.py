"""Turns a skeleton into a form with likely numbers, for a standalone network."""

from __future__ import annotations

import re

import torch
from torch import Tensor

from eqseek.language.skeletons.tokens import BRACKET, FITTED, Factor, Skeleton, Term
from eqseek.neural.set_lstm.standalone.forms import ScaledSum, calculate, design, minimise, regress

DRAWS, FOLLOWED = 64, 3  # of starting numbers; more miss fewer right skeletons, and take longer
ROUND = 0.1  # an outer exponent so near to a half is taken to be that
ODD_OR_EVEN = ("sin", "cos", "tan", "asin", "atan", "sinh", "cosh", "tanh", "abs")


class _Draft:
    """Writes a skeleton's parts, and notes the likely size of each number that they take."""

    def __init__(self, X: Tensor) -> None:
        self._X = X
        self.sizes: list[float] = []
        self.brackets: list[list[int]] = []  # the coefficients in each outermost one
        self.symmetric: list[list[int]] = []  # and in each such function, whose sign is free

    def number(self, size: float) -> str:
        self.sizes.append(size)
        return f"c{len(self.sizes) - 1}"

    def power(self, base: str, exponent: float) -> str:
        if exponent == FITTED:
            return f"{base}**{self.number(1)}"
        return base if exponent == 1 else f"{base}**{exponent:g}"

    def product(self, term: Term, is_outer: bool = False) -> list[str]:
        powers = [self.power(f"x{j}", exponent) for j, exponent in sorted(term.exponents.items())]
        return powers + [self.factor(factor, is_outer) for factor in term.factors]

    def factor(self, factor: Factor, is_outer: bool) -> str:
        terms, coefficients = [], []
        for term in factor.terms:
            monomial = torch.ones(len(self._X), dtype=self._X.dtype)
            for j, exponent in term.exponents.items():
                monomial = monomial * self._X[:, j].abs() ** exponent
            coefficients.append(len(self.sizes))
            coefficient = self.number(1 / (float(monomial.median()) or 1))
            terms.append("*".join([coefficient, *self.product(term)]))
        self.brackets += [coefficients] * (is_outer and factor.head == BRACKET)
        if is_outer and factor.head in ODD_OR_EVEN and factor.power % 1 == 0:
            self.symmetric.append(coefficients)
        return self.power(f"{factor.head.removesuffix(BRACKET)}({'+'.join(terms)})", factor.power)


def skeleton_form(
    skeleton: Skeleton, X: Tensor, y: Tensor, generator: torch.Generator
) -> ScaledSum:
    """A product's monomial is not written, so that is fitted in logarithms, where it is linear."""
    draft = _Draft(X)
    terms = [text for term in skeleton if (text := "*".join(draft.product(term, is_outer=True)))]
    usable = (X != 0).all(1) & (y != 0)
    weights = (y[usable].abs() / y.abs().median()).clamp(max=1)  # noise hides the smallest values
    logs = weights[:, None] * torch.cat([X[usable].abs().log(), X.new_ones(len(weights), 1)], 1)
    solving, is_product = torch.linalg.pinv(logs), len(skeleton) == 1

    def log_ratios(numbers: Tensor) -> Tensor:
        factors = calculate("*".join(terms) or "1", X[usable], numbers)
        return torch.mul(weights, (y[usable] / factors).abs().log())

    def residuals(numbers: Tensor) -> Tensor:
        if is_product:
            return torch.sub(ratios := log_ratios(numbers), ratios @ solving.T @ logs.T)
        return regress(design(terms, X, numbers), y.expand(len(numbers), -1))[1] / y.abs().max()

    sizes, signs = torch.randn(
        2, DRAWS if draft.sizes else 1, len(draft.sizes), generator=generator
    )
    starts = X.new_tensor(draft.sizes) * sizes.exp() * signs.sign()
    losses = residuals(starts).square().sum(1).nan_to_num(torch.inf, torch.inf)
    numbers = minimise(residuals, starts[losses.argsort()[:FOLLOWED]])
    for places in draft.symmetric:
        numbers[places] *= numbers[places[0]].sign()
    values = numbers.tolist()
    if is_product:
        exponents = (solving @ log_ratios(numbers[None])[0])[:-1].nan_to_num(0, 0, 0)
        terms = ["*".join([*_monomial(exponents.tolist(), X, values), *terms])]
    return _normalised([term for term in terms if term], values, draft.brackets)


def _monomial(exponents: list[float], X: Tensor, numbers: list[float]) -> list[str]:
    """Its factors. An exponent that is no round number joins the `numbers`."""
    factors = []
    for j, exponent in enumerate(exponents):
        rounded = round(2 * exponent) / 2 if X[:, j].min() >= 0 else round(exponent)
        if abs(exponent - rounded) > ROUND and X[:, j].min() > 0:
            factors.append(f"x{j}**c{len(numbers)}")
            numbers.append(exponent)
        elif rounded:
            factors.append(f"x{j}" if rounded == 1 else f"x{j}**{rounded:g}")
    return factors


def _normalised(terms: list[str], numbers: list[float], brackets: list[list[int]]) -> ScaledSum:
    """A term's scale absorbs that of a bracket in it, so the bracket's first number is 1 or -1."""
    fixed = {}
    for first, *others in brackets:
        fixed[first] = "1" if numbers[first] > 0 else "-1"
        for k in others:
            numbers[k] /= abs(numbers[first]) or 1
    free = [k for k in range(len(numbers)) if k not in fixed]
    names = fixed | {k: f"c{place}" for place, k in enumerate(free)}
    renamed = (re.sub(r"\bc(\d+)", lambda number: names[int(number[1])], term) for term in terms)
    return ScaledSum(tuple(renamed), tuple(numbers[k] for k in free))

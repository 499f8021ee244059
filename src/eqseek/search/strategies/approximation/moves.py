"""The edits of a fitted formula that are likeliest to bring it closer, or to shorten it for free.

An insertion is a family of formulas that holds the parent, such as u + c*g for a subexpression u.
Its slope at c = 0 is one more column of the Jacobian, so a score test predicts what it would gain.
One reverse pass and a few matrix products so rank thousands, and only the best are fitted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.expression.assembly import step
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import BY_NAME, CONSTANT
from eqseek.kernels.evaluate import evaluate_blocks
from eqseek.search.strategies.approximation.nodes import Nodes, tidied
from eqseek.search.strategies.approximation.table import TargetSample, added_functions

CONSTANT_WEIGHT = 1.5  # nodes that a fitted constant counts for, besides its own, among edits
INSERTIONS, PRUNINGS, MUTATIONS = 18, 3, 4  # of one parent
JITTER = 0.25  # in the logarithm of a predicted error, so that other edits get their turn
SHARED_SIZE = 6  # of a subexpression that may be used again as a term
_BENDS = ("tanh", "atan", "sin", "sinh", "tan", "asin")  # each near a small argument
_FUNCTIONS = (*_BENDS, "exp", "log", "sqrt", "cos", "cosh")


class Form(NamedTuple):
    """A family over a subexpression u, a term v and a new constant w."""

    text: str
    is_relative: bool  # whether w changes u in proportion to u
    line: str  # what w's slope takes of the term: "plain", "inverse" or "logarithm"


_FORMS = (
    Form("u + w*v", False, "plain"),
    Form("u + w/v", False, "inverse"),
    Form("u*v**w", True, "logarithm"),
    Form("u*exp(w*v)", True, "plain"),
    Form("u*(1 + w*v)", True, "plain"),
    Form("u/(1 + w*v)", True, "plain"),
)
_LINES = ("plain", "inverse", "logarithm")
_ONE_CONSTANT = {"u + w": 0.0, "w*u": 1.0, "u**w": 1.0}


def weight(formula: Formula) -> float:
    return len(formula) + CONSTANT_WEIGHT * len(formula.constants)


class CandidateTerms(NamedTuple):
    formulas: Sequence[Formula]
    weights: Array
    values: Array

    @staticmethod
    def of(formulas: Sequence[Formula], table: TargetSample) -> CandidateTerms:
        values = evaluate_blocks(formulas, table.rows.data)[:, : len(table.y)]
        return CandidateTerms(formulas, np.array([weight(each) for each in formulas]), values)


class Editor:
    """One parent, made linear."""

    def __init__(self, formula: Formula, table: TargetSample, operators: frozenset[str]) -> None:
        self.nodes, self.operators, self.table = Nodes(formula), operators, table
        self.values, slopes = self.nodes.sensitivities(table.rows.data, len(table.y))
        self.slopes = np.nan_to_num(slopes * table.weights, posinf=0, neginf=0)
        self.free = [k for k, slot in enumerate(formula.slots) if slot != FIXED]
        self.numerals = [k for k, n in enumerate(formula) if (n.op, n.role) == (CONSTANT, FIXED)]
        lines = self.slopes[self.free].T
        norms = np.abs(lines).max(axis=0, initial=0) + 1e-300
        left, singular, right = np.linalg.svd(lines / norms, full_matrices=False)
        singular = np.maximum(singular, 1e-10 * singular.max(initial=0) + 1e-300)
        self.basis = left[:, singular > 1e-9 * singular.max(initial=0)]
        self.spread = right.T / singular / norms[:, None]  # a root of the constants' covariance
        residuals = (self.values[-1] - table.y) * table.weights
        self.residuals = residuals - self.basis @ (residuals @ self.basis)
        self.squares = float(self.residuals @ self.residuals) + 1e-300

    def edits(self, terms: CandidateTerms, price: float, rng: np.random.Generator) -> list[Formula]:
        """`price` is the fall in the error's logarithm that a node must buy."""
        found = [*self._insertions(self._with_parts(terms), price, rng), *self._prunings(rng)]
        found += [self._mutation(rng) for _ in range(MUTATIONS)]
        return [each for each in found if each.operators <= self.operators]

    def _with_parts(self, terms: CandidateTerms) -> CandidateTerms:
        parts = self.nodes.parts
        own = [k for k, p in enumerate(parts) if p.name and len(p.formula) <= SHARED_SIZE]
        formulas = [parts[k].formula for k in own]
        weights = np.append(terms.weights, [weight(each) for each in formulas])
        return CandidateTerms(
            [*terms.formulas, *formulas], weights, np.vstack([terms.values, self.values[own]])
        )

    def _score_test(self, sites: Array, lines: Array) -> tuple[Array, Array]:
        """For each product of a site's line and a term's: the error left, and its coefficient."""
        pulls, sizes = sites * self.residuals @ lines.T, sites**2 @ (lines**2).T
        known = (sites[:, None] * self.basis.T).reshape(-1, sites.shape[1]) @ lines.T
        new = sizes - np.sum(known.reshape(len(sites), -1, len(lines)) ** 2, axis=1)
        coefficients = np.where(new > 1e-13 * sizes, -pulls / new, 0)
        left = np.maximum(1 + coefficients * pulls / self.squares, 1e-4)
        return np.where(coefficients != 0, np.log(left) / 2, np.inf), coefficients

    def _insertions(
        self, terms: CandidateTerms, price: float, rng: np.random.Generator
    ) -> Iterator[Formula]:
        lines = np.vstack([terms.values, 1 / terms.values, np.log(terms.values)])
        lines[~np.isfinite(lines).all(axis=1)] = 0
        lines[len(terms.values) :][: len(terms.values)][np.ptp(np.sign(terms.values), 1) > 1] = 0
        sites = np.nan_to_num(np.vstack([self.slopes, self.slopes * self.values]))
        shape = 2, len(self.slopes), len(_LINES), len(terms.values)
        gains, coefficients = (each.reshape(shape) for each in self._score_test(sites, lines))
        scores = np.array([gains[int(f.is_relative), :, _LINES.index(f.line)] for f in _FORMS])
        scores += price * (np.array([len(step(f.text)) - 2 for f in _FORMS])[:, None, None])
        scores += price * (terms.weights + CONSTANT_WEIGHT)
        scores[-1, self.free] -= 2 * price  # a constant takes up the one in the divisor
        scores[-2, self.free] = np.inf  # which is a sum
        scores[[not step(f.text).operators <= self.operators for f in _FORMS]] = np.inf
        scores[:, self.numerals] = np.inf
        best = np.argpartition(np.nan_to_num(scores, nan=np.inf), 8 * INSERTIONS, None)
        options: list[tuple[float, object, int, Formula | tuple[int, int]]] = []
        for form, place, term in zip(
            *np.unravel_index(best[: 8 * INSERTIONS], scores.shape), strict=True
        ):
            score = float(scores[form, place, term])
            options.append((score, (form, round(score, 4)), place, (form, term)))
        options += self._small_edits(price)
        distinct = {key: (score, place, edit) for score, key, place, edit in options}
        ranked = sorted(distinct.values(), key=lambda each: each[0] + JITTER * rng.normal())
        for _, place, edit in [each for each in ranked if each[0] < np.inf][:INSERTIONS]:
            if not isinstance(edit, Formula):
                form, term = _FORMS[edit[0]], edit[1]
                size = coefficients[int(form.is_relative), place, _LINES.index(form.line), term]
                edit = self._inserted(place, form, terms.formulas[term], terms.values[term], size)
            yield self.nodes.replaced(place, edit)

    def _inserted(self, place: int, form: Form, term: Formula, line: Array, size: float) -> Formula:
        """It starts a little way along, where a term's own constants have slopes too."""
        part, size = self.nodes.parts[place].formula, 1e-3 * size
        if form is not _FORMS[-1]:
            return step(form.text).compose(part, term, Formula.constant(size))
        if place not in self.free:
            return step(form.text).compose(part, term, Formula.constant(-size))
        shift = -np.sign(size) * max(0.003 / abs(size), 3 * np.abs(line).max())
        numerator = Formula.constant(self.values[place, 0] * (shift + line.mean()))
        return step("u/(v + w)").compose(numerator, term, Formula.constant(shift))

    def _small_edits(self, price: float) -> Iterator[tuple[float, object, int, Formula]]:
        """Those that bring in no term: one constant, or a function that nearly changes nothing."""
        values, parts = self.values, self.nodes.parts
        lines = np.vstack([self.slopes * each for each in (1, values, values * np.log(values))])
        lines[~np.isfinite(lines).all(axis=1)] = 0
        gains = self._score_test(lines, np.ones((1, lines.shape[1])))[0].reshape(3, -1)
        for kind, (text, start) in enumerate(_ONE_CONSTANT.items()):
            for place in np.flatnonzero(gains[kind] < np.inf).tolist():
                part, added = parts[place].formula, 2
                new = step(text).compose(part, part, Formula.constant(start))
                if place in self.numerals:
                    new, added = Formula.constant(values[place, 0]), 0
                elif kind == 2 and parts[place].name == "sqrt":
                    new, added = Formula.apply("**", parts[place - 1][0], Formula.constant(0.5)), 1
                score = gains[kind, place] + price * (added + CONSTANT_WEIGHT)
                yield score, (text, round(score, 4)), place, new
        small = [
            k for k, p in enumerate(parts) if k not in self.free and abs(values[k]).max() < 1.5
        ]
        for name in (name for name in _BENDS if name in self.operators and small):
            bent = getattr(np, name)(values[small])
            moved = self.residuals + self.slopes[small] * (bent - values[small])
            left = np.sum(moved**2, axis=1) - np.sum((moved @ self.basis) ** 2, axis=1)
            for k in np.flatnonzero((left < 0.7 * self.squares) & (left > 0)).tolist():
                score = np.log(left[k] / self.squares) / 2 + price
                yield score, (name, k), small[k], Formula.apply(name, parts[small[k]].formula)

    def _prunings(self, rng: np.random.Generator) -> Iterator[Formula]:
        """The constants that could most cheaply be zero or one, by Wald's test."""
        formula, errors = self.nodes.formula, np.linalg.norm(self.spread, axis=1)
        values, options = np.array(formula.constants), []
        for slot, place in enumerate(self.free):
            is_sum = self.nodes.parent_name(place) in ("+", "-")
            aims = [0.0] if is_sum else [0.0, float(np.sign(values[slot]))]
            aims += [0.5, 2.0, 3.0] if self.nodes.is_exponent(place) else []
            for aim in aims:
                cost = np.log1p(((values[slot] - aim) / errors[slot]) ** 2 / self.squares) / 2
                options.append((cost + JITTER * rng.normal(), slot, aim))
        for _, slot, aim in sorted(options)[:PRUNINGS]:
            shift = self.spread @ self.spread[slot] * (aim - values[slot]) / errors[slot] ** 2
            for start in (values, values + shift):
                yield tidied(formula.with_constants(start).substitute({slot: Formula.number(aim)}))

    def _mutation(self, rng: np.random.Generator) -> Formula:
        """Another function in a function's place, or none; or one around a subexpression."""
        parts = self.nodes.parts
        calls = [k for k, part in enumerate(parts) if part.name and BY_NAME[part.name].arity == 1]
        names = [name for name in _FUNCTIONS if name in self.operators]
        name = str(rng.choice(names + 2 * added_functions(self.operators) or ["neg"]))
        if calls and rng.random() < 0.4:
            inner = parts[(place := int(rng.choice(calls))) - 1].formula
            is_dropped = rng.random() < 0.3
            return self.nodes.replaced(place, inner if is_dropped else Formula.apply(name, inner))
        varied = [k for k in range(len(parts)) if np.ptp(self.values[k])] or [len(parts) - 1]
        part, line = parts[place := int(rng.choice(varied))].formula, self.values[place]
        if name not in _BENDS or rng.random() < 0.5:
            return self.nodes.replaced(place, Formula.apply(name, part))
        scale = rng.uniform(0.3, 1) / (np.abs(line).max() + 1e-300)
        bent = step(f"v*{name}(w*u)").compose(part, *map(Formula.constant, (1 / scale, scale)))
        return self.nodes.replaced(place, bent)

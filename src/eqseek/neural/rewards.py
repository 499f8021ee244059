"""Fits candidates to a user's rows, and rewards them by R², with no true formula to go by."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula, Node
from eqseek.expression.operators import VARIABLE
from eqseek.kernels.least_squares import Rows, fit_formulas, fit_parameters, make_rows
from eqseek.language.reading import Candidates

TRAINING_SHARE = 0.7
FEW_ROWS = 15  # below this, three tenths are too few to judge by: each row is left out in turn
STEPS = 20  # of one fit; more would rescue few candidates and slow all the hopeless ones
MOST_NINES = 12  # in R²; beyond them it is rounding that differs
NINES_PER_NODE = 0.12  # what size costs. Less favours long approximations, more the first guess
FAMILIAR = (0.3, 30.0)  # a column's largest magnitude; outside these it gets another unit


class Graded(NamedTuple):
    """A batch after fitting. R² is minus infinity for a formula that is undefined on a row."""

    formulas: list[Formula]  # with their starting values
    constants: list[Array]
    r2: Array
    rewards: Array

    def fitted(self, place: int) -> Formula:
        return self.formulas[place].with_constants(self.constants[place].tolist())


def reward(r2: Array, sizes: Array) -> Array:
    """The nines in R², less a price on size, within 0 to 1. An undefined formula gets 0.

    R² itself is unbounded below, and nearly level among the fits that are worth telling apart.
    """
    nines = -np.log10(np.clip(1 - r2, 10.0**-MOST_NINES, 1))
    merit = (nines - NINES_PER_NODE * sizes) / MOST_NINES
    return np.where(np.isfinite(r2), np.clip((1 + merit) / 2, 0, 1), 0)


def familiar_units(X: Array) -> Array:
    """For each column, the power of ten that brings it to a size that the networks know."""
    largest = np.abs(X).max(axis=0)
    strange = (largest > 0) & ((largest < FAMILIAR[0]) | (largest > FAMILIAR[1]))
    return np.asarray(10.0 ** np.floor(np.log10(np.where(strange, largest, 1)).clip(-300)))


def _weights(data: Dataset) -> Array:
    return np.asarray(np.sqrt(data.shares) / (1 if data.sigma is None else data.sigma))


def _spread(data: Dataset) -> float:
    """The root of the weighted sum of squares about the mean, without overflow."""
    weights = _weights(data)
    centred = data.y - np.average(data.y, weights=(weights / weights.max()) ** 2)
    return float(np.hypot.reduce(centred * weights)) or 1.0


class Judge:
    """Training rows give the reward. Validation rows only say when to stop and what to keep."""

    def __init__(self, training: Dataset, validation: Dataset | None = None) -> None:
        self.training, self.validation = training, validation
        self.units = familiar_units(training.X)
        self.X, self.y = training.X / self.units, training.y  # what a network is shown
        self._rows = self._lay_out(training, _weights(training))

    @staticmethod
    def split(data: Dataset, most_rows: int, chance: np.random.Generator) -> Judge:
        order = chance.permutation(len(data))[:most_rows]
        if len(order) < FEW_ROWS:
            return Judge(data.take(order))
        cut = round(TRAINING_SHARE * len(order))
        return Judge(data.take(order[:cut]), data.take(order[cut:]))

    def _lay_out(self, data: Dataset, weights: Array) -> Rows:
        """Rows on which the loss is 1 - R²."""
        return make_rows(data.X / self.units, data.y, weights / _spread(data))

    def grade(self, candidates: Candidates) -> Graded:
        formulas, slots, starts = candidates
        constants, losses = fit_parameters(
            formulas, list(slots[:, None]), starts, self._rows, STEPS
        )
        # With a constant for nearly every row, anything fits.
        losses[slots.max(axis=1) >= max(self.training.most_constants, 2)] = np.inf
        sizes = np.array([len(formula) for formula in formulas])
        return Graded(formulas, constants, 1 - losses, reward(1 - losses, sizes))

    def validate(self, formulas: Sequence[Formula]) -> Array:
        """The R² of fitted formulas on rows that they were not fitted to."""
        if self.validation is not None:
            rows = self._lay_out(self.validation, _weights(self.validation))
            return 1 - _loss(formulas, rows)
        weights, loss = _weights(self.training), np.zeros(len(formulas))
        for left_out in np.eye(len(weights), dtype=bool):
            others = self._lay_out(self.training, weights * ~left_out)
            refitted = fit_formulas(formulas, others, STEPS)[0]
            loss += _loss(refitted, self._lay_out(self.training, weights * left_out))
        return 1 - loss

    def in_given_units(self, formula: Formula) -> Formula:
        def leaf(node: Node) -> Formula:
            same = Formula.of([node])
            if node.op != VARIABLE or self.units[node.link] == 1:
                return same
            return Formula.apply("*", Formula.constant(1 / self.units[node.link]), same)

        return formula.fold(leaf, lambda row, *operands: Formula.apply(row.name, *operands))


def _loss(formulas: Sequence[Formula], rows: Rows) -> Array:
    return fit_formulas(formulas, rows, steps=0)[1]

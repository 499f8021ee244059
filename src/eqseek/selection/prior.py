"""The prior over formulas for one table, as costs in nats. The scorer adds the residuals' own."""

from __future__ import annotations

import math

from eqseek.catalogue.price import CataloguePrior
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.selection import segmented
from eqseek.selection.description_length import constants_cost, origin_rebate, structure_cost
from eqseek.selection.plausibility import Plausibility
from eqseek.selection.regimes import join_rebate, regime_cost, unresolved_cost
from eqseek.selection.repeats import repeat_rebate

SCREEN_CONSTANT_COST = 3.0  # stands in for a constant's digits until they are known
SCREEN_PLAIN = 0.1  # one this near 1 is taken to need none


class Prior:
    def __init__(self, data: Dataset) -> None:
        self._data, self._plausibility = data, Plausibility(data)
        self._catalogue = CataloguePrior(data)

    def is_standard(self, formula: Formula) -> bool:
        """Whether it is written as the catalogue writes a model, with constants of its signs."""
        return self._catalogue.form_cost(formula) < math.inf

    def cost(self, formula: Formula, precision_root: Array) -> float:
        """Of sending a formula, with each constant to within its error."""
        data = self._data
        cost = self._structure_cost(formula) + constants_cost(formula, precision_root, data.X)
        cost -= join_rebate(formula, data.X)
        cost = min(cost, segmented.segmented_cost(formula, precision_root, data))
        if self.is_standard(formula):  # whose own priors take the place of the form's penalty
            standard = self._catalogue.cost(formula, precision_root)
            cost = min(cost + self._plausibility.of_form(formula), standard)
        return cost + data.rules.cost(formula) + unresolved_cost(formula, data.X)

    def screening_cost(self, formula: Formula) -> float:
        """A quick stand-in for `cost`, before the constants' errors are known."""
        arbitrary = sum(abs(abs(value) - 1) > SCREEN_PLAIN for value in formula.constants)
        arbitrary -= sum(slot >= 0 for slot in formula.slots) - len(formula.constants)  # ties
        standard = min(self._catalogue.form_cost(formula), segmented.form_cost(formula, self._data))
        standard += SCREEN_CONSTANT_COST * len(formula.constants)
        return min(self._structure_cost(formula) + SCREEN_CONSTANT_COST * arbitrary, standard)

    def _structure_cost(self, formula: Formula) -> float:
        origins = self._data.natural_origins
        writings = {formula, self._data.rules.functions.stand_in(formula)}
        return min(
            structure_cost(each, len(origins))
            - origin_rebate(each, origins)
            - repeat_rebate(each, len(origins))
            + regime_cost(each, self._data.X)
            for each in writings
        )

    def penalty(self, formula: Formula) -> float:
        """What a formula that is not exact pays for behaving as laws seldom do."""
        if not formula.columns:
            return 0.0
        form = 0.0 if self.is_standard(formula) else self._plausibility.of_form(formula)
        return form + self._plausibility.of_behaviour(formula)

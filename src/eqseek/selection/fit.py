"""A fitted model and its score."""

from __future__ import annotations

import math
from dataclasses import dataclass

from eqseek.data.dataset import Array
from eqseek.expression.formula import Formula
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.fitting.precision import PrecisionRoot
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective, Scatter
from eqseek.objectives.rounding import Rounding


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    objective: Objective
    scatter: Scatter
    rounding: Rounding | None  # what the residuals are within, if they are
    nll: float  # negative log-likelihood: nats to send the data, given the model
    cost: float  # nats to send the model
    root: PrecisionRoot  # at the scatter's level, or else that of the rounding
    penalty: float = 0.0  # the part of `nll` that is the prior's `penalty`
    trend: float = math.inf  # of a constant: the nats that a trend saves, if one refutes it
    group_cost: float = 0.0  # the part of `cost` that is for the groups' own values
    functions: Functions = NO_FUNCTIONS  # the user's own

    @property
    def size(self) -> int:
        return self.functions.size(self.formula)

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def precision_root(self) -> Array:
        """Over the formula's constants: |R @ change| counts the standard errors in a change."""
        return self.root.typical

    @property
    def form_cost(self) -> float:
        """What it would cost for one group. That, and not the groups, makes it hard to find."""
        return self.cost - self.group_cost

    @property
    def length(self) -> float:
        return self.nll + self.cost

"""The cost of a standard model in nats, by Laplace's approximation to its evidence.

It is minus the logarithm of the model's share of use; and for each constant, the logarithm of its
prior's width over its posterior error, and the surprise of a value outside the plausible.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from eqseek.catalogue.composite import Composite, Part
from eqseek.catalogue.recognition import recognise, sign_cost
from eqseek.catalogue.roles import Axis, Interval, Role, logarithmic, plausible
from eqseek.data.dataset import Array, Dataset
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate

BASE_COST = 2.7  # of a constant's form, as the generic prior has it, so that the two compare
NO_ORIGIN_COST = 1.0  # of counting a far column from zero, which gives constants of absurd size
FLANK_COST = 4.0  # of a peak whose rows end at its top; nothing if they go a width beyond it
LEVEL_WIDTH = 4.0  # of a level's prior, in standard deviations of the target
EFFECT = logarithmic(0.2, 1.2, 1.3, 0.3)  # of a term's size over the target's
# A curve this many times the target's size is there to cancel another, or a far baseline.
CANCELLING, CANCELLING_TAIL = 3.0, 0.6
AXIS_ROWS, EFFECT_ROWS = 2048, 256
_ROOT_TAU = math.sqrt(math.tau)


class CataloguePrior:
    """The priors of the standard models' constants, for one table."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._intervals: dict[tuple[Role, tuple[int, ...]], Interval | None] = {}

    def interval(self, role: Role, columns: tuple[int, ...]) -> Interval | None:
        if (role, columns) not in self._intervals:
            values = evaluate(role.axis, self._data.sample(AXIS_ROWS).X[:, columns])
            self._intervals[role, columns] = plausible(role, Axis.of(values))
        return self._intervals[role, columns]

    def cost(self, formula: Formula, precision_root: Array) -> float:
        """Infinite unless it is a standard model."""
        model = recognise(formula) if self._is_on else None
        if model is None or (cost := self._form_cost(model)) == math.inf:
            return math.inf
        constants = list(model.constants())
        linear = [k for k, (_, each, _) in enumerate(constants) if each.role.is_linear]
        # From the level up, so that a polynomial's price does not depend on its origin.
        linear = [len(constants)] * (model.level is not None) + linear[::-1]
        others = [k for k in range(len(constants)) if k not in linear]
        precisions = np.abs(np.diag(np.linalg.qr(precision_root[:, linear + others], "r")))
        widths, surprise = self._effects(formula, model, linear, precisions[: len(linear)])
        for part, each, value in (constants[k] for k in others):
            interval = self.interval(each.role, part.columns)
            assert interval is not None
            widths.append(interval.width(value * each.sign))
        # A constant that the data do not narrow costs nothing, and never earns anything.
        cost += surprise + np.log(np.hypot(1, precisions * widths / _ROOT_TAU)).sum()
        return float(cost) if cost < math.inf else math.inf

    def form_cost(self, formula: Formula) -> float:
        """The part of the cost that needs no errors."""
        model = recognise(formula) if self._is_on else None
        return self._form_cost(model) if model else math.inf

    def _form_cost(self, model: Composite) -> float:
        cost = BASE_COST + model.form_cost(self._data.X.shape[1])
        cost += sum(sign_cost(part.entry, part.values) for part in model.parts)
        cost += max((self._origin_cost(part, model) for part in model.parts), default=0)
        cost += sum(map(self._flank_cost, model.parts))
        for part, each, value in model.constants():
            if not each.role.is_linear and each.role.kind != "phase":
                interval = self.interval(each.role, part.columns)
                cost += interval.surprise(value * each.sign) if interval else math.inf
        return cost

    def _flank_cost(self, part: Part) -> float:
        """The top of a peak, without its fall on both sides, is just a way to bend."""
        if part.entry.field != "peaks" or not (place := _centre_and_width(part)):
            return 0.0
        (centre, width), column = place, part.columns[0]
        seen = min(centre - self._data.lowest[column], self._data.highest[column] - centre)
        return FLANK_COST * float(np.clip(1 - seen / (abs(width) + 1e-300), 0, 1))

    def _origin_cost(self, part: Part, model: Composite) -> float:
        """An origin must be near the natural one, which moves a little if rows are set aside."""
        data, cost = self._data, 0.0
        for column, origin in zip(part.columns, part.origins, strict=True):
            low, high = data.lowest[column], data.highest[column]
            if origin and not abs(origin - low) <= high - low < abs(origin):
                return math.inf
            if origin and part.entry.is_linear and model.level is None:  # it would be a free root
                return math.inf
            if part.entry.shifts and data.natural_origins[column] and not origin:
                cost = NO_ORIGIN_COST
        return cost

    @cached_property
    def _is_on(self) -> bool:
        """A target that never varies gives the priors no scale."""
        return self._data.rules.catalogue and bool(np.ptp(self._rows.y))

    @cached_property
    def _rows(self) -> Dataset:
        return self._data.sample(EFFECT_ROWS)

    @cached_property
    def _blocks(self) -> Array:
        return to_blocks(self._rows.X)

    def _effects(
        self, formula: Formula, model: Composite, linear: list[int], precisions: Array
    ) -> tuple[list[float], float]:
        """The linear constants' prior widths, and their surprise.

        As in Zellner's g-prior, each is measured by what its term adds to the terms before it.
        """
        if not linear:
            return [], 0.0
        y, has_level = self._rows.y, model.level is not None
        slopes = differentiate(formula, self._blocks, len(y))[1]
        bases, values = slopes[linear], np.array(formula.constants)[linear]
        size = np.hypot.reduce(y - y.mean() * has_level)
        root = np.asarray(np.linalg.qr(bases.T, "r"))
        if len(root) < len(linear) or not (np.isfinite(root).all() and np.diag(root).all()):
            return [1.0] * len(linear), math.inf
        norms = np.abs(np.diag(root))
        own = np.hypot(root @ values / norms, 1 / precisions)  # none is known to be below its error
        # The first sets the curve's mean, whether or not it is a level.
        widths, surprise = [LEVEL_WIDTH * np.std(y) * math.sqrt(len(y)) / norms[0]], 0.0
        constants = list(model.constants())
        for k in range(1, len(linear)):
            part, each, _ = constants[linear[k]]
            widths.append(EFFECT.width(own[k]) * (1 + each.role.is_signed))
            surprise += EFFECT.surprise(own[k] * norms[k] / size)
            if not part.entry.is_linear:
                # A curve that may as well be absent leaves its shape free, which is no saving.
                if abs(values[k]) * precisions[k] < 1:
                    return [1.0] * len(linear), math.inf
                surprise += _cancelling_cost(abs(values[k]) * np.hypot.reduce(root[:, k]) / size)
        return widths, surprise + _twin_rates_cost(model, slopes / size)


def _cancelling_cost(size: float) -> float:
    return math.log(max(size / CANCELLING, 1)) / CANCELLING_TAIL


def _twin_rates_cost(model: Composite, slopes: Array) -> float:
    """Exponentials within one curve cancel if each rate moves it by far more than its size."""
    effects: dict[int, list[float]] = {}
    for (part, each, value), slope in zip(model.constants(), slopes, strict=False):
        if each.role.kind == "rate":
            effects.setdefault(id(part), []).append(abs(value) * np.hypot.reduce(slope))
    return sum(_cancelling_cost(min(own)) for own in effects.values() if len(own) > 1)


def _centre_and_width(part: Part) -> tuple[float, float] | None:
    values = {each.role.kind: v for each, v in zip(part.entry.parameters, part.values, strict=True)}
    return (values["centre"], values["width"]) if "centre" in values else None

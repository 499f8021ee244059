"""A loss that the user writes, as a formula in the target `y` and the prediction `f`.

All that the search must know of it is measured on the table: the best f for each row, whether only
y - f matters, and how many nats a fall in the loss is worth.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.errors import InputError
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate
from eqseek.objectives.loss import Loss, balanced_view, middle
from eqseek.objectives.objective import UNDEFINED, Scatter, Working

PROBED_ROWS = 400
NEAR = 1e-9  # of the target's size: a step that stays beside a row, but avoids log(0)
GOLDEN_STEPS = 70
RISE = 0.03  # of a constant's loss, over which its curvature is measured
# Nats for each row, when the loss falls by a factor of e. Squares give a half.
LEAST_WORTH, MOST_WORTH = 0.1, 1.0
_GRID = np.concatenate([-np.geomspace(1e6, 1e-6, 49), [0], np.geomspace(1e-6, 1e6, 49)])


class Ideal(NamedTuple):
    """For each row, the best prediction and the loss there."""

    values: Array
    losses: Array


@dataclass(frozen=True)
class Custom(Loss):
    formula: Formula  # over y and f
    is_at_target: bool = True  # whether a row's loss is least where f is y
    is_shiftable: bool = True  # whether it depends on y - f alone
    constant: float = 0.0  # the best one
    worth: float = 0.5

    has_second_view = is_slow = True

    @property
    def is_continuous(self) -> bool:  # type: ignore[override]
        return self.is_at_target

    def probed(self, data: Dataset) -> Custom:
        """With what the table shows of it. InputError if no fit could minimise it."""
        known = _PROBED.setdefault(data, {})
        if self not in known:
            known[self] = self._probed(data.sample(PROBED_ROWS))
        return known[self]

    def _probed(self, rows: Dataset) -> Custom:
        y, size = rows.y, float(np.abs(rows.y).max()) or 1.0
        best, beside = _search(self, y), _beside(self, y)
        slack = 1e-6 * (np.abs(best.losses) + np.nanmedian(np.abs(self.losses(y, y[::-1]))))
        shifted, plain = self.losses(y + size, y[::-1] + size), self.losses(y, y[::-1])
        own = replace(
            self,
            is_at_target=bool(np.all(beside.losses <= best.losses + np.nan_to_num(slack))),
            is_shiftable=bool(np.allclose(shifted, plain, 1e-6, 0)),
        )
        return own._with_constant(rows)

    def _with_constant(self, rows: Dataset) -> Custom:
        """Its worth makes a useless constant gain half a nat, as under a true likelihood."""
        ideal, ones = self.ideal(rows).values, np.ones(len(rows))
        tried = np.linspace(0, 1, 41)
        tried = np.append(np.quantile(ideal, tried), ideal.min() + tried * np.ptp(ideal))
        totals = np.array([self.total(rows, each * ones) for each in tried])
        if not (least := totals.min()) < math.inf:
            raise InputError("the loss is undefined for every constant f; check its domain")
        constant, steps = float(tried[totals.argmin()]), np.ptp(ideal) * 2.0 ** -np.arange(30)
        rises = [sum(self.total(rows, (constant + s) * ones) for s in (-h, h)) for h in steps]
        bends = ((rise - 2 * least, h) for rise, h in zip(rises, steps, strict=True))
        rise, step = next((each for each in bends if each[0] < 2 * RISE * least), (0.0, 0.0))
        pulls = np.mean(self.slopes(rows.y, constant * ones) ** 2) * step**2
        worth = least * rise / pulls if 0 < pulls < math.inf else 0.5
        return replace(self, constant=constant, worth=min(max(worth, LEAST_WORTH), MOST_WORTH))

    def losses(self, y: Array, values: Array) -> Array:
        return evaluate(self.formula, np.stack([y, values]).T)

    def slopes(self, y: Array, values: Array) -> Array:
        """Of each row's loss, by f."""
        slots = [0 if node.op == VARIABLE and node.link else FIXED for node in self.formula]
        blocks = to_blocks(np.stack([y, values]).T)
        return np.asarray(differentiate(self.formula, blocks, len(y), slots)[1][0])

    def ideal(self, data: Dataset) -> Ideal:
        known = _IDEALS.setdefault(data, {})
        if (key := (self.formula, self.is_at_target)) not in known:
            known[key] = (_beside if self.is_at_target else _search)(self, data.y)
        return known[key]

    def row_losses(self, data: Dataset, values: Array) -> Array:
        """Beyond the least that each row allows."""
        return np.asarray(self.losses(data.y, values) - self.ideal(data).losses)

    def total(self, data: Dataset, values: Array) -> float:
        excess = float(data.shares @ self.row_losses(data, values))
        return max(excess / data.count, 0.0) if abs(excess) < math.inf else math.inf

    def reported(self, data: Dataset, values: Array) -> float:
        return float(data.shares @ self.losses(data.y, values)) / data.count

    def level(self, data: Dataset, values: Array) -> float:
        plain = self.residuals(data, np.full(len(data), self.constant))
        share = self.total(data, values) / (self._plain_total(data) or 1)
        return math.sqrt(plain @ plain / len(data)) * math.pow(share, self.worth)

    def _plain_total(self, data: Dataset) -> float:
        known = _PLAIN_TOTALS.setdefault(data, {})
        if self not in known:
            known[self] = self.total(data, np.full(len(data), self.constant))
        return known[self]

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        """The constants are priced by the residuals' own size."""
        if not (found := super().scatter(data, values, parameters)).nll < math.inf:
            return UNDEFINED
        residuals = self.residuals(data, values)
        level = max(math.sqrt(residuals @ residuals / len(data)), self.noise.footing(data)[1])
        return found._replace(level=level, noise_level=level, error_level=level)

    def residuals(self, data: Dataset, values: Array) -> Array:
        return np.asarray((values - self.ideal(data).values) / self.deviations(data, values))

    def scores(self, data: Dataset, values: Array) -> Array:
        return np.nan_to_num(self.slopes(data.y, values))

    def baseline(self, data: Dataset) -> float:
        return self.constant

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        weights = super().working(data, values, parameters, turn).weights
        return Working(self.ideal(data).values, weights)

    def widths(self, data: Dataset, values: Array) -> Array:
        """A typical miss on each row, over which a kink can be smoothed within the domain."""
        misses = np.abs(values - self.ideal(data).values)
        sizes = np.ones(len(data)) if self.is_shiftable else np.abs(values) + 1e-300
        typical = middle(misses / sizes) or float(np.mean(misses / sizes))
        return np.asarray(sizes * (typical if self.is_shiftable else min(typical, 0.5)) + 1e-300)

    def smoothed_slopes(self, data: Dataset, values: Array, widths: Array) -> Array:
        """Of the loss, once it is averaged over f ± width."""
        if not widths.any():
            return self.slopes(data.y, values)
        rises = self.losses(data.y, values + widths) - self.losses(data.y, values - widths)
        slopes = rises / (2 * widths)
        is_sound = np.isfinite(slopes)
        return slopes if is_sound.all() else np.where(is_sound, slopes, self.slopes(data.y, values))

    def curvatures(self, data: Dataset, values: Array, widths: Array) -> Array:
        """Likewise. A kink has curvature only once it is smoothed."""
        rises = self.slopes(data.y, values + widths) - self.slopes(data.y, values - widths)
        return np.where(np.isfinite(rises), rises / (2 * widths), 0)

    def sandwich(self, data: Dataset, values: Array) -> tuple[Array, Array]:
        """The size of each row's slope of the loss, and its curvature."""
        widths = self.widths(data, values) * min(3 * data.count ** (-1 / 3), 1)
        return np.abs(self.scores(data, values)), self.curvatures(data, values, widths)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        """Each row's best prediction is the target; in the second view, under IRLS weights."""
        table = replace(data, y=self.ideal(data).values, loss="squares")
        if not variant % 2:
            return table
        values = np.full(len(data), self.constant) if values is None else values
        widths, misses = self.widths(data, values), values - table.y
        misses = np.copysign(np.maximum(np.abs(misses), widths), misses)
        weights = np.abs(self.slopes(data.y, table.y + misses) / misses)
        return balanced_view(table, values, np.maximum(weights, 1e-3 * middle(weights)))


_IDEALS: WeakKeyDictionary[Dataset, dict[tuple[Formula, bool], Ideal]] = WeakKeyDictionary()
_PROBED: WeakKeyDictionary[Dataset, dict[Custom, Custom]] = WeakKeyDictionary()
_PLAIN_TOTALS: WeakKeyDictionary[Dataset, dict[Custom, float]] = WeakKeyDictionary()


def _defined(losses: Array) -> Array:
    return np.where(np.isnan(losses), np.inf, losses)


def _beside(loss: Custom, y: Array) -> Ideal:
    """At the target, or next to it if the loss has no value there."""
    least, step = _defined(loss.losses(y, y)), NEAR * (np.abs(y).max() or 1)
    for side in () if np.isfinite(least).all() else (step, -step):
        least = np.where(np.isfinite(least), least, _defined(loss.losses(y, y + side)))
    return Ideal(y, least)


def _search(loss: Custom, targets: Array) -> Ideal:
    """By a scan of f and then golden sections, on each distinct target."""
    y, rows = np.unique(targets, return_inverse=True)
    size = float(np.abs(y).max()) or 1.0
    scan = np.unique([*_GRID, *size * _GRID, *np.quantile(y, np.linspace(0, 1, 21))])
    least = nearby = np.full(len(y), np.inf)
    place = np.zeros(len(y), int)
    for k in np.argsort(np.abs(scan), kind="stable"):  # on a plateau, the f nearest zero wins
        found = _defined(loss.losses(y, np.full(len(y), scan[k])))
        place, least = np.where(found < least, k, place), np.minimum(found, least)
        nearby = least if abs(scan[k]) <= 1e3 * max(size, 1) else nearby
    _check(y, least, nearby)
    low, high = scan[np.maximum(place - 1, 0)], scan[np.minimum(place + 1, len(scan) - 1)]
    for _ in range(GOLDEN_STEPS):
        left, right = high - 0.618 * (high - low), low + 0.618 * (high - low)
        is_left = _defined(loss.losses(y, left)) <= _defined(loss.losses(y, right))
        low, high = np.where(is_left, low, left), np.where(is_left, right, high)
    found = _defined(loss.losses(y, low))
    best, least = np.where(found < least, low, scan[place]), np.minimum(found, least)
    # A margin's loss, such as the logistic one, only nears its least: most of the way will do.
    enough = least + 0.1 * (_defined(loss.losses(y, 0 * y)) - least)
    is_open = loss.losses(y, 2 * best) <= least + 1e-12 * (enough - least)
    for _ in range(GOLDEN_STEPS if is_open.any() else 0):
        best = np.where(is_open & (loss.losses(y, 0.7 * best) < enough), 0.7 * best, best)
    return Ideal(best[rows], least[rows])


def _check(y: Array, least: Array, nearby: Array) -> None:
    """`nearby` is the least loss within a thousand times the target's size."""
    if (faulty := least == np.inf).any():
        raise InputError(
            f"the loss is undefined for every f where y is {y[faulty][0]:g}; change the loss, or "
            "remove such rows"
        )
    if (faulty := ~(least >= nearby - 0.01 * (np.abs(nearby) + 1))).any():
        raise InputError(
            f"the loss falls without end as f moves away, where y is {y[faulty][0]:g}; give one "
            "with a least value, such as abs(y - f)"
        )

"""The columns, rows and loss of one episode, and their form for the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import TARGET, WEIGHT, Rows
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective
from eqseek.objectives.relative import Relative
from eqseek.objectives.rounding import Format
from eqseek.trees.frame import Frame
from eqseek.trees.monomials import fit_monomial
from eqseek.trees.sketches import FREE, STEP

KNEES = (0.1, 0.5)  # quantiles of the target, below which a relative loss turns additive
RELATIVE_SHARE = 0.7  # of episodes with a relative loss, which sees the small values too
PRICE = 0.12  # of a unit of cost, in log-loss
# With few or noisy rows, the price is what keeps a tree from fitting chance: this, over the rows.
CHANCE_PRICE, NOISY_CHANCE_PRICE = 4.0, 6.0
# An exact loss is up to this many times that of the target's rounding, within these bounds.
ROUNDING_MARGIN, EXACT_LOSSES = 30.0, (1e-27, 1e-9)
DEPTH = 0.05  # what a closer approximation earns below the floor, against above it


class KernelInputs(NamedTuple):
    rows: Rows  # on which the best constant has a loss of one
    space: Array
    features: Array
    spread: float  # what the weights were divided by


class Subsample(NamedTuple):
    frame: Frame
    sample: Dataset
    noise: Objective

    @property
    def weights(self) -> Array:
        return 1 / self.noise.deviations(self.sample, self.sample.y)

    def lay_out(self, space: Array, written: Format, floor: float | None) -> KernelInputs:
        """`floor` is the space's, or None at the noise floor, where every gain in loss counts."""
        frame, sample, noise = self
        features, space, is_noisy = frame.features(sample.X), space.copy(), floor is None
        rows = noise.rows(sample, features, frame.unit)
        spread = _normalise(rows)
        space["columns"], space["signed"] = len(frame.columns), frame.signed
        space["zeros"], space["units"][0, : len(frame.units)] = frame.zeros, frame.units
        space["sign"] = np.copysign(1, np.sign(sample.y).sum())
        price = max(PRICE, CHANCE_PRICE / sample.count)
        space["price"] = NOISY_CHANCE_PRICE / sample.count if is_noisy else price
        space["floor"] = EXACT_LOSSES[0] if is_noisy else floor
        space["exact"] = np.clip(self._rounding_loss(written) / spread**2, *EXACT_LOSSES)
        space["depth"], space["plain"] = DEPTH, is_noisy
        return KernelInputs(rows, space, features, spread)

    def _rounding_loss(self, written: Format) -> float:
        if written.digits <= 3:  # so few digits are more likely exact than rounded
            return 0.0
        errors = written.error(self.sample.y) * self.weights
        return float(ROUNDING_MARGIN * self.sample.shares @ errors**2)


def _normalise(rows: Rows) -> float:
    """Divide the weights so that the best constant has a loss of one. Return the divisor."""
    targets, weights = rows.goal[:, TARGET], rows.goal[:, WEIGHT]
    mean = np.sum(targets * weights**2) / np.sum(weights**2)
    spread = float(np.sqrt(np.sum(((targets - mean) * weights) ** 2))) or 1.0
    weights /= spread
    return spread


def open_noises(data: Dataset) -> tuple[Objective, ...]:
    """Those that an episode may assume. A nuisance is for a pick to call on."""
    first, *others = objectives_for(data)
    return (first, *(each for each in others if not each.has_nuisance))


def some_noise(noises: Sequence[Objective], y: Array, rng: np.random.Generator) -> Objective:
    noise = noises[-1 if rng.random() < RELATIVE_SHARE else 0]
    if isinstance(noise, Relative) and rng.random() < 0.5:
        knee = float(np.quantile(np.abs(y[y != 0]), rng.choice(KNEES)))
        return Relative(max(knee, noise.scale))
    return noise


def lead(sketches: Array, outer: Array, subsample: Subsample, rng: np.random.Generator) -> None:
    """Free the `outer` monomials, and start them from the target's own, or from nothing."""
    frame, sample, _ = subsample
    X = frame.features(sample.X)[:, : len(frame.columns)]
    _, exponents, odd = fit_monomial(X, sample.y)
    bits = 1 << np.arange(len(exponents))
    whole = 2 * np.rint((exponents - (odd & bits > 0)) / 2) + (odd & bits > 0)
    start = np.where(frame.signed & bits, whole, np.rint(2 * exponents) / 2).clip(-9, 9)
    share = 0.4 if len(start) == 1 else 1.0
    led = outer & (rng.random(outer.shape) < share)
    sketches["exponents"][outer] = 0
    sketches["exponents"][led, : len(start)] = STEP * start
    sketches["freedom"][outer] = FREE

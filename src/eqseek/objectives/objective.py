"""What every likelihood or loss provides. The defaults are those of Gaussian noise.

An objective is a small frozen value, and holds no rows. Its nuisance parameters, such as the noise
level, are estimated from each formula's own residuals, and come back in a `Scatter`. Every NLL is
in nats, and leaves out log(2*pi)/2 for each row, so that those of two objectives compare.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.kernels.least_squares import Rows, make_rows
from eqseek.model.model import Model

NoiseKind = Literal[
    "rounding",
    "additive",
    "relative",
    "stated",
    "weighted",
    "orthogonal",
    "poisson",
    "poisson-rate",
    "negative-binomial",
    "binomial",
    "beta-binomial",
    "bernoulli",
]

LEAST_LEVEL = 1e-14  # of the largest value: no noise is finer than float64


class Scatter(NamedTuple):
    """How the rows lie about some predictions. Levels are in the objective's deviations."""

    nll: float
    squares: float  # of the residuals
    level: float  # the likelihood's scale
    noise_level: float  # of a sound measurement
    error_level: float  # that the constants' errors are in proportion to
    penalty: float = 0.0  # nats that a search adds, for a level that this noise seldom has
    nuisance: tuple[float, ...] = ()  # any further parameters of the objective's own


UNDEFINED = Scatter(math.inf, math.inf, math.inf, math.inf, math.inf)


class Working(NamedTuple):
    """A step of IRLS: least squares on these moves predictions towards the objective's optimum."""

    target: Array
    weights: Array  # that multiply the residuals


@dataclass(frozen=True)
class Objective(ABC):
    description: ClassVar[str]  # as in "standard errors, assuming ..."
    reason: ClassVar[str] = ""  # why a template's fit of a target, {}, chose it unasked
    statistic: ClassVar[str] = "chi-square"  # the name of its sum of squares
    is_least_squares: ClassVar[bool] = True  # whether the kernels can minimise it, on `rows`
    is_reweighted: ClassVar[bool] = False  # whether `working` depends on the predictions
    has_nuisance: ClassVar[bool] = False  # whether a sum of squares is too little to score it by
    is_continuous: ClassVar[bool] = True  # whether a law can match the target's digits
    is_counted: ClassVar[bool] = False  # whether the formula is a count's mean, or a proportion
    is_centred: ClassVar[bool] = True  # whether residuals centre on zero, as tests of drift assume
    keeps_rows: ClassVar[bool] = False  # whether it forbids setting outliers aside
    has_errors: ClassVar[bool] = True  # whether its optimum has standard errors
    has_second_view: ClassVar[bool] = False  # whether `posed` has odd variants, as if robust
    is_slow: ClassVar[bool] = False  # whether a fit takes many times the usual passes over the rows
    is_linked: ClassVar[bool] = False  # whether a formula gives log-odds, and not the target

    @property
    @abstractmethod
    def kind(self) -> NoiseKind:
        """Its name in a result."""

    @property
    def is_known(self) -> bool:
        """Whether the noise level is given. The score still doubts one that is too low."""
        return False

    @property
    def base(self) -> Objective:
        """The noise of the sound rows. Only a robust loss differs from it."""
        return self

    @property
    def is_robust(self) -> bool:
        return self.base is not self

    def about(self, model: Model) -> Objective:
        """For the values of this model. Only errors in the inputs need to know more than those."""
        return self

    def follows(self, variant: int) -> bool:
        """Whether this variant of `posed` depends on the predictions."""
        return True

    @abstractmethod
    def deviations(self, data: Dataset, values: Array) -> Array:
        """Each row's deviation at a level of one, where the law gives `values`."""

    def as_fitted(self, floor: float, share: float) -> Objective:
        """With its nuisance parameters held at those of a `spread`."""
        return self

    def within(self, low: Array, high: Array) -> tuple[Array, Array]:
        """A band, cut to the values that the formula can stand for."""
        return low, high

    def mean(self, data: Dataset, values: Array) -> Array:
        """The target that is expected where a formula gives `values`."""
        return values

    def linearised(self, data: Dataset, values: Array) -> Dataset:
        """The rows as measurements of the formula near `values`, for code that knows no link."""
        return data

    def residuals(self, data: Dataset, values: Array) -> Array:
        """Of equal spread."""
        return np.asarray((values - data.y) / self.deviations(data, values))

    def row_losses(self, data: Dataset, values: Array) -> Array:
        """In proportion to what each row adds to the NLL."""
        return np.asarray(self.residuals(data, values) ** 2)

    def scores(self, data: Dataset, values: Array) -> Array:
        """What should show no pattern, if the form is right."""
        return self.residuals(data, values)

    def scatter(self, data: Dataset, values: Array, parameters: int) -> Scatter:
        """The likelihood of some predictions, from a fit of so many parameters."""
        squares = float(data.shares @ self.residuals(data, values) ** 2)
        return self.of_squares(data, squares, parameters)

    def of_squares(self, data: Dataset, squares: float, parameters: int) -> Scatter:
        """The same, from the residuals' sum of squares."""
        if not squares < math.inf:
            return UNDEFINED
        offset, least = self.footing(data)
        level = max(math.sqrt(squares / max(data.count - parameters, 1)), least)
        nll = offset + data.count * math.log(level) + squares / level**2 / 2
        reported = 1.0 if self.is_known else level
        return Scatter(nll, squares, level, reported, reported)

    def footing(self, data: Dataset) -> tuple[float, float]:
        """The NLL of a perfect fit at a level of one, and the least level."""
        known = _FOOTINGS.setdefault(data, {})
        if self not in known:
            deviations = self.deviations(data, data.y)
            finest = LEAST_LEVEL * (float(np.abs(data.y / deviations).max()) or 1)
            known[self] = self._saturated(data, deviations), 1.0 if self.is_known else finest
        return known[self]

    def _saturated(self, data: Dataset, deviations: Array) -> float:
        return float(data.shares @ np.log(deviations))

    def working(
        self, data: Dataset, values: Array | None, parameters: int = 0, turn: float = math.inf
    ) -> Working:
        """With no `values`, a first guess. Early turns of reweighting may be more cautious."""
        deviations = self.deviations(data, data.y if values is None else values)
        return Working(data.y, np.sqrt(data.shares) / deviations)

    def rows(self, data: Dataset, X: Array, unit: float = 1.0) -> Rows:
        """The kernels' form of `residuals`, for formulas over X that give the target in `unit`s."""
        return make_rows(X, data.y / unit, self.working(data, None).weights, gain=unit)

    def posed(self, data: Dataset, values: Array | None, parameters: int, variant: int) -> Dataset:
        """The least-squares table that a search sees, given the best predictions so far."""
        return data

    def baseline(self, data: Dataset) -> float:
        """A start for the constant that every formula must beat."""
        return float(np.median(data.y))

    def discounted(self, data: Dataset, values: Array, scatter: Scatter) -> Array:
        """For each row, whether the fit all but ignores it."""
        return np.zeros(len(data), bool)

    def p_value(
        self, data: Dataset, values: Array, squares: float, parameters: int, count: float
    ) -> float | None:
        """The test of fit, if the level is known. `squares` are those of `count` measurements."""
        return chi_square_tail(squares, count - parameters) if self.is_known else None

    def spread(self, data: Dataset, scatter: Scatter) -> tuple[float, float]:
        """The floor and the share that `deviation` takes, for a new measurement."""
        return scatter.noise_level, 0.0

    def extra(self, scatter: Scatter) -> float:
        """The deviation that a row has beyond its error bar."""
        return 0.0

    def chi_square(self, squares: float) -> float:
        """The sum of squares as it is reported."""
        return squares

    @staticmethod
    def deviation(values: Array, floor: float, share: float) -> Array:
        """Of a new measurement."""
        return np.asarray(np.hypot(floor, share * values))

    @staticmethod
    def quantile(
        values: Array, errors: Array, deviations: Array, share: float, reach: float
    ) -> Array:
        """An edge of the predictive interval, about a curve with these standard errors.

        A `share` of new measurements lie below it: for a symmetric noise, at `reach` deviations.
        """
        return np.asarray(values + reach * np.hypot(errors, deviations))


_FOOTINGS: WeakKeyDictionary[Dataset, dict[Objective, tuple[float, float]]] = WeakKeyDictionary()


def chi_square_tail(chi_square: float, freedom: float) -> float:
    """The chance of a chi-square at least this large."""
    from scipy.special import chdtrc  # slow to import, and most fits have no use for it

    return float(chdtrc(freedom, chi_square)) if freedom > 0 else 1.0

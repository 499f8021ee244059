"""What the user already knows, and how the result should be tested. It is saved with the model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, TypeVar

from eqseek.data import stated_shape
from eqseek.data.categories import AUTO, NONE
from eqseek.data.classes import read_class_weight
from eqseek.data.losses import LARGEST, read_loss
from eqseek.errors import InputError, check_whole
from eqseek.expression.names import ALL_FUNCTIONS

T = TypeVar("T")

SCATTER = "scatter"  # beyond the error bars
NOISES = (
    "auto",
    "additive",
    "relative",
    "poisson",
    "negative-binomial",
    "binomial",
    "beta-binomial",
    SCATTER,
)
ANY_FUNCTION = "any"
MOST_HELD_BACK, MOST_RESAMPLES = 0.9, 10_000


@dataclass(frozen=True)
class Knowledge:
    """The estimator's parameters of the same names, checked and in plain types."""

    template: str | None = None
    start: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    shared: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    max_nesting: dict[str, int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    pure_constants: bool = False
    noise: str = "auto"
    loss: str = "squares"
    tolerance: float | None = None  # it implies the loss "max"
    holdout: float = 0.0
    bootstrap: int = 0
    catalogue: bool = True
    categories: tuple[str, ...] = (AUTO,)
    derived: tuple[str, ...] = ()
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    convex: tuple[str, ...] = ()
    concave: tuple[str, ...] = ()
    within: tuple[float | None, float | None] = (None, None)
    through: tuple[dict[str, float], ...] = ()
    asymptote: dict[str, float | None] = field(default_factory=dict)
    odd: tuple[str, ...] = ()
    even: tuple[str, ...] = ()
    symmetric: tuple[tuple[str, ...], ...] = ()
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    class_weight: str | dict[str, float] | None = None
    shrinkage: bool = False

    @staticmethod
    def of(given: Mapping[str, Any]) -> Knowledge:
        """From an interface's arguments, by name."""
        return Knowledge(**pick_fields(Knowledge, given))

    def __post_init__(self) -> None:
        nesting: Any = self.max_nesting
        plain: dict[str, Any] = {
            "start": _mapping("start", self.start, _start),
            "bounds": _mapping("bounds", self.bounds, _bounds),
            "within": _bounds("within", self.within),
            "through": stated_shape.read_points(self.through),
            "asymptote": stated_shape.read_asymptotes(self.asymptote),
            "symmetric": stated_shape.read_pairs(self.symmetric),
            "ranges": _mapping("ranges", self.ranges, stated_shape.read_span),
            "units": _mapping("units", self.units, lambda _, unit: str(unit).strip() or "1"),
            "max_nesting": _mapping(
                "max_nesting",
                nesting if isinstance(nesting, Mapping) else {ANY_FUNCTION: nesting},
                _nesting,
            ),
        }
        plain["class_weight"] = read_class_weight(self.class_weight)
        for name in ("shared", "guesses", "require", "forbid", *stated_shape.TRENDS):
            plain[name] = _texts(name, vars(self)[name])
        plain["categories"] = _texts("categories", self.categories) or (NONE,)
        derived: Any = self.derived
        is_named = isinstance(derived, Mapping)
        listed = [f"{name} = {text}" for name, text in derived.items()] if is_named else derived
        plain["derived"] = _texts("derived", listed)
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        self._check()

    def _check(self) -> None:
        if not isinstance(self.noise, str) or self.noise not in NOISES:
            raise InputError(f"unknown noise {self.noise!r}; choose from: {' '.join(NOISES)}")
        read_loss(self.loss)
        if self.tolerance is not None:
            object.__setattr__(self, "tolerance", checked_tolerance(self.tolerance))
            if self.loss not in ("squares", LARGEST):
                raise InputError(
                    f"a tolerance bounds the largest error, so it takes no loss {self.loss!r}; "
                    "leave one out"
                )
            object.__setattr__(self, "loss", LARGEST)
        if not (isinstance(self.holdout, Real) and 0 <= self.holdout <= MOST_HELD_BACK):
            raise InputError(
                f"holdout is {self.holdout!r}; give a fraction from 0 to {MOST_HELD_BACK}"
            )
        check_whole("the number of resamples", self.bootstrap, 0, MOST_RESAMPLES)
        for name in ("catalogue", "shrinkage"):
            if (value := vars(self)[name]) not in (True, False):
                raise InputError(f"{name} is {value!r}; give True or False")
            object.__setattr__(self, name, bool(value))
        if not isinstance(self.template, str | None):
            raise InputError(f"the template is {self.template!r}; give text such as 'a*x + b'")
        for what in ("start", "bounds", "shared") if self.template is None else ():
            if vars(self)[what] not in ({}, (), ("auto",)):
                raise InputError(f"{what} is for the constants of a template; give the template")

    @property
    def shape(self) -> dict[str, Any]:
        """The given entries that constrain the formula's shape."""
        return {k: v for k, v in self.given().items() if k in stated_shape.SHAPE_FIELDS}

    def given(self) -> dict[str, Any]:
        """The entries that are not at their defaults."""
        defaults = vars(Knowledge())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def checked_tolerance(given: Any) -> float:
    if isinstance(given, bool) or not (isinstance(given, Real) and 0 < float(given) < math.inf):
        raise InputError(f"the tolerance is {given!r}; give a positive number")
    return float(given)


def pick_fields(record: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that a dataclass takes. None stands for the default."""
    return {f.name: given[f.name] for f in fields(record) if given.get(f.name) is not None}


def _mapping(what: str, given: Any, read: Callable[[str, Any], T]) -> dict[str, T]:
    if not hasattr(given, "items"):
        raise InputError(f"{what} is {given!r}; give a mapping from names to values")
    return {str(name): read(str(name), value) for name, value in given.items()}


def _texts(what: str, given: Any) -> tuple[str, ...]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    texts = tuple(given) if is_many else (given,)
    if not all(isinstance(text, str) for text in texts):
        way = "name the inputs, which for an array are 'x0', 'x1', ..."
        way = way if what in stated_shape.TRENDS else "give a text or a list of texts"
        raise InputError(f"{what} is {given!r}; {way}")
    return tuple(map(str, texts))


def _start(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"the start of {name!r} is {value!r}; give a finite number")
    return float(value)


def _bounds(name: str, pair: Any) -> tuple[float | None, float | None]:
    try:
        low, high = pair
        low, high = float("-inf" if low is None else low), float("inf" if high is None else high)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        raise InputError(f"the bounds of {name!r} are {pair!r}; give a low one and a higher one")
    return low if low > -math.inf else None, high if high < math.inf else None


def _nesting(name: str, depth: Any) -> int:
    if name not in (ANY_FUNCTION, *ALL_FUNCTIONS):
        raise InputError(f"max_nesting names {name!r}; choose from: {' '.join(ALL_FUNCTIONS)}")
    check_whole("the limit on nesting", -1 if depth is None else depth, 0)
    return int(depth)

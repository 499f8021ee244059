"""Where to measure next so as to tell the rivals apart: in words, and as plain data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from eqseek.data.dataset import Array
from eqseek.data.labels import find_labels
from eqseek.data.ranges import DECADES, points_within, read_ranges
from eqseek.diagnostics.discrimination import Design, Forecast, choose_points
from eqseek.errors import InputError
from eqseek.export.findings import Section, aligned
from eqseek.result.equations import Equation, EquationTable
from eqseek.result.record import Result

CANDIDATES, MOST_POINTS, TRIED_GROUPS = 2000, 100, 12
DECISIVE = 3.0  # standard deviations, which is also how much worse than the pick a rival may fit


class Point(NamedTuple):
    inputs: dict[str, Any]  # by column, for those that the pick or a rival reads
    predictions: list[float]  # the pick's, and then each rival's
    noise: float  # the standard deviation of one measurement


@dataclass(frozen=True, repr=False, eq=False)
class Suggestion:
    """It prints as the command does."""

    advice: str
    formulas: list[str]  # the pick, and then its rivals
    points: list[Point]  # from the most useful
    separations: list[float]  # of each rival from the pick, by all the points together
    group: str | None
    X: Array  # the points as rows for `predict`; an input that no formula reads is typical
    result: Result

    def sections(self) -> Iterator[Section]:
        yield "Pick", self.formulas[:1]
        pairs = zip(self.formulas[1:], self.separations, strict=True)
        for number, (text, separation) in enumerate(pairs, 1):
            yield f"Rival {number}", [text, f"the points set it {separation:.1f} sd from the pick"]
        for number, point in enumerate(self.points, 1):
            yield f"Point {number}", [self._where(point), *_forecasts(point)]

    def _where(self, point: Point) -> str:
        times, group = self.result.times, [f"in group {self.group!r}"] * (self.group is not None)

        def spelt(name: str, value: Any) -> str:
            if isinstance(value, str):
                return repr(value)
            return times[name].spell(value) if name in times else format(value, ".12g")

        settings = (f"{name} = {spelt(name, value)}" for name, value in point.inputs.items())
        return ", ".join([*settings, *group])

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("advice", "formulas", "separations")}
        return fields | {"group": self.group, "points": [each._asdict() for each in self.points]}

    def __repr__(self) -> str:
        return "\n".join([self.advice, "", *aligned(self.sections())])


def _forecasts(point: Point) -> Iterator[str]:
    pick, *rivals = point.predictions
    digits = int(np.clip(np.nan_to_num(np.log10(abs(pick) / (point.noise or 1) + 1)) + 2, 4, 15))
    yield f"the pick predicts {pick:.{digits}g}, with noise of {point.noise:.2g}"
    for number, value in enumerate(rivals, 1):
        gap = abs(value - pick) / (point.noise or math.nan)
        said = f"{value:.{digits}g}, which differs by {gap:.3g} times the noise"
        yield f"rival {number} " + (f"predicts {said}" if math.isfinite(value) else "has no value")


@np.errstate(all="ignore")
def suggest(
    result: Result,
    count: int = 3,
    ranges: Mapping[str, Any] | None = None,
    group: object = None,
    sigma: float | None = None,
) -> Suggestion:
    """`ranges` replace the fitted ones. With no `group`, the most telling one is chosen."""
    _check(count, sigma)
    front, given = EquationTable.of(result), read_ranges(ranges, result.columns)
    forms = [front.choose(), *front.rivals]
    groups, texts = _groups(result, forms, group), [form.text for form in forms]
    if len(forms) == 1:
        nowhere = np.zeros((0, len(result.columns)))
        return Suggestion(_without_rivals(result), texts, [], [], None, nowhere, result)
    used = sorted({column for form in forms for column in form.member.formula.columns}) or [0]
    X, places = _candidates(result, used, given)
    temperature = result.ensemble.temperature if result.ensemble else 1.0
    log_weights = [-form.member.description_length / temperature for form in forms]

    def plan(number: int) -> tuple[Design, list[Forecast], int]:
        forecasts = [Forecast.of(form.member, X, number, sigma) for form in forms]
        return choose_points(forecasts, log_weights, places, count), forecasts, number

    design, forecasts, number = min(map(plan, groups), key=lambda found: found[0].risk)
    if not design.points:
        raise InputError("the pick has no value anywhere in these ranges; give others")
    rows = _with_labels(result, X[design.points])
    points = [
        Point(
            {result.columns[column]: row[column] for column in used},
            [float(forecast.values[k]) for forecast in forecasts],
            float(forecasts[0].noise[k]),
        )
        for k, row in zip(design.points, rows.tolist(), strict=True)
    ]
    label = result.labels[number] if any(form.member.by_group for form in forms) else None
    advice = _advice(design.separations, count)
    return Suggestion(advice, texts, points, design.separations, label, rows, result)


def _with_labels(result: Result, X: Array) -> Array:
    texts = {name: own for name, own in result.categories.items() if own.is_text and own.levels}
    rows = X.astype(object) if texts else X
    for name, own in texts.items():
        column = result.columns.index(name)
        rows[:, column] = list(map(own.level, X[:, column].tolist()))
    return rows


def _check(count: int, sigma: float | None) -> None:
    if not (isinstance(count, Integral) and 1 <= count <= MOST_POINTS):
        raise InputError(f"the count is {count!r}; ask for 1 to {MOST_POINTS} points")
    if sigma is not None and not (isinstance(sigma, Real) and 0 < sigma < math.inf):
        raise InputError(f"sigma is {sigma!r}; give the error bar of one new measurement")


def _groups(result: Result, forms: Sequence[Equation], group: object) -> list[int]:
    if group is not None:
        if not result.labels:
            raise InputError("this model has no groups; leave the group out")
        return list(find_labels(np.array([group]), 1, result.labels).tolist())
    is_grouped = any(form.member.by_group for form in forms)
    return list(range(min(len(result.labels), TRIED_GROUPS) if is_grouped else 1))


def _candidates(
    result: Result, used: list[int], given: Mapping[int, tuple[float, float]]
) -> tuple[Array, Array]:
    """Rows with round numbers; and where each lies in the used inputs' ranges, from 0 to 1."""
    known = dict(enumerate(result.ranges)) | dict(given)
    if lacking := [result.columns[k] for k in used if k not in known]:
        raise InputError(f"this model was saved without its ranges; give one for {lacking[0]!r}")
    low, high = limits = np.array([known[k] for k in used]).T
    points = points_within(limits.T, CANDIDATES, 0)
    is_wide = (low > 0) & (high > DECADES * low)
    steps = 10 ** (np.floor(np.log10(np.where(is_wide, points, high - low))) - 2)
    rounded = np.vectorize(lambda value: float(f"{value:.15g}"))(np.round(points / steps) * steps)
    points = np.where(high > low, np.clip(rounded, low, high), low)
    X = np.zeros((CANDIDATES, len(result.columns)))
    X[:] = result.medians or [sum(known.get(k, ())) / 2 for k in range(len(result.columns))]
    for column, ends in given.items():
        X[:, column] = np.clip(X[:, column], *ends)
    X[:, used] = points
    for name, own in result.categories.items():  # only their levels have a meaning
        if (k := result.columns.index(name)) in given and own.is_text:
            raise InputError(f"column {name!r} holds labels, which have no range; leave it out")
        if own.levels and k in used:
            codes = [c for c in own.codes if known[k][0] <= c <= known[k][1]] or own.codes
            X[:, k] = points[:, used.index(k)] = np.resize(codes, CANDIDATES)[
                np.random.default_rng(k).permutation(CANDIDATES)
            ]
        elif own.levels:
            X[:, k] = own.codes[0]
    linear, logarithmic = (points - low) / (high - low), np.log(points / low) / np.log(high / low)
    return X, np.nan_to_num(np.where(is_wide, logarithmic, linear))


def _without_rivals(result: Result) -> str:
    if result.stop == "fitted" and not result.ensemble:
        return "The form was given, so it has no rival to be told from."
    if result.verdict == "exact":
        return "No rival is left: the formula is exact."
    return (
        "No rival is left among the formulas that the search met. To test the pick further, "
        "measure where its band is widest, which is usually beyond the fitted range."
    )


def _advice(separations: Sequence[float], count: int) -> str:
    close = [str(number) for number, each in enumerate(separations, 1) if each < DECISIVE]
    points = "These points" if count > 1 else "This point"
    if not close:
        return f"{points} should tell every rival from the pick."
    way_out = "Widen the ranges, ask for more points, or measure more precisely."
    if len(close) == len(separations):
        return f"{points} would help most, but will not tell any rival from the pick. {way_out}"
    left = f"rival{'s' * (len(close) > 1)} {', '.join(close)}"
    return f"{points} should tell the pick from all but {left}. {way_out}"

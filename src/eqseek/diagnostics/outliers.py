"""Finds the few rows that are grossly wrong, so that they do not bend the formula of the rest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.diagnostics.isolation import isolated
from eqseek.diagnostics.rare_events import are_predicted, beyond_the_tail, is_made_of_events
from eqseek.expression.canonical import canonical
from eqseek.expression.formula import Formula
from eqseek.fitting.gauss_newton import leverages
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate
from eqseek.kernels.least_squares import fit_formulas
from eqseek.objectives import objectives_for
from eqseek.objectives.objective import Objective
from eqseek.result.record import Member, Outliers, Result
from eqseek.selection.scorer import Fit, Scorer
from eqseek.selection.verdict import SIGNIFICANCE, SMOOTHED_ROWS, structure

MOST_SHARE = 0.05  # more rows than this, and than one, are a second population and no mistakes
TRIMMED_SHARE = 0.12  # enough more that such a population is seen for what it is
LEAST_SPARE = 4  # rows, beyond the constants, that it takes to know the noise
TRIMMINGS, TRIMMED_ROWS, TRIMMED_SPREAD = 3, 2000, 0.77  # the last is what trimming leaves of noise
GROSS, FEW_ROWS = 6.0, 8.0  # standard deviations, and twice as many with so few rows to spare
SUSPECT = 4.0  # times the median residual, before trimming: a quick test
PRECISE, SLIGHT = 1e-6, 1e-3  # relative errors: of a fit that is all but exact, and of no mistake
PLAIN_MISS = 0.05  # of the value: among very few rows, less is no mistake
WILD = 3.0  # beside a rough formula, a mistake is off by so many times the spread of the rest
LAWFUL = 0.3  # of that spread: a formula that misses by more on a typical row is no law
ROW_COST = 3.0  # nats for setting a row aside, besides those for its place and its value
SMALL_TABLE, SIMPLER_ASKED = 100, 2  # formulas besides the pick; of a small table, all are asked
BENT, LOCAL = 0.5, 0.99  # one row's share of its own fitted value, and of a constant's effect
MOST_UNBENT = 3
WHOLE_ROWS = 120_000  # of a longer table, the rest count only if they are far off
NONE: Array = np.zeros(0, int)


class Suspicion(NamedTuple):
    rows: Array
    formula: Formula  # fitted to the other rows
    cost: float  # nats to send these rows by themselves
    together: Array = NONE  # rows as far off, which are kept because they are neighbours


def suspect(formula: Formula, noise: Objective, data: Dataset, strict: bool = True) -> Suspicion:
    """The isolated rows that a formula misses grossly, once it is fitted to the rest.

    While searching, hiding a sound row does little harm, so `strict` may be off.
    """
    most, nothing = max(int(MOST_SHARE * len(data)), 1), Suspicion(NONE, formula, 0.0)
    spare = _untrimmed(data) - len(formula.constants)
    sample = data.take(slice(TRIMMED_ROWS))
    if spare < LEAST_SPARE or data.recurring or (strict and not formula.columns):
        return nothing
    if len(data) > SMALL_TABLE and len(sample) == len(data):
        sizes = _sizes(formula, noise, data)
        if sizes.max() <= 2 * SUSPECT * np.median(sizes):
            return nothing
    pull = _leverages(formula, noise, sample)
    formula, level = _trimmed(formula, noise, sample, pull)
    if is_made_of_events(sample.y, evaluate(formula, sample.X)):
        return nothing
    count, bar = len(data), GROSS * (1 + FEW_ROWS / spare)
    indices = _worth_a_look(formula, noise, data, bar * level, 2 * most)
    data = data if len(indices) == count else data.take(indices)
    values = evaluate(formula, data.X)
    z = noise.residuals(data, values) / level
    rows = np.flatnonzero(np.abs(z) > bar)
    if count <= SMALL_TABLE:  # the others say less of a row that lies far from them
        is_clear = np.abs(z[rows]) * np.sqrt(np.maximum(1 - pull[rows], 0)) > bar
        is_plain = (np.abs(values - data.y) > PLAIN_MISS * np.abs(values))[rows]
        rows = rows[is_clear & (is_plain | (spare >= FEW_ROWS))]
    rows = _gross(rows, z, values, data, strict) if len(rows) else rows
    z[np.setdiff1d(np.flatnonzero(pull > (BENT if count > SMALL_TABLE else LOCAL)), rows)] = np.nan
    if not strict:  # a rough formula's own errors would pass for a mistake's companions
        faint = np.abs(z) < np.abs(z[rows]).min(initial=np.inf) / 2
        z = np.where(faint, z / max(np.abs(z[faint]).max(initial=0) / 2, 1), z)
    gross, rows = rows, rows if len(rows) <= most else NONE
    rows = isolated(data.X, values, z, rows) if len(rows) else NONE
    rows = np.setdiff1d(rows, gross[are_predicted(gross, data)]) if len(rows) else NONE
    costs = ROW_COST + np.log(count * np.abs(z[rows]) * level)
    cost = np.sum(costs + np.log(noise.deviations(data, data.y)[rows])) if len(rows) else 0.0
    return Suspicion(indices[rows], formula, float(cost), indices[np.setdiff1d(gross, rows)])


def _worth_a_look(
    formula: Formula, noise: Objective, data: Dataset, bar: float, most: int
) -> Array:
    """The first rows; and of the rest, those beyond the bar and a few of the worst within it."""

    def is_far(chunk: Dataset) -> Array:
        sizes = np.abs(noise.residuals(chunk, evaluate(formula, chunk.X)))
        beyond = sizes > bar
        sizes[beyond] = 0
        beyond[sizes.argmax()] = True
        return np.asarray(beyond)

    if len(data) <= WHOLE_ROWS:
        return np.arange(len(data))
    far = WHOLE_ROWS + data.take(slice(WHOLE_ROWS, None)).find(is_far)
    return np.concatenate([np.arange(WHOLE_ROWS), far[:most]])


def _sizes(formula: Formula, noise: Objective, data: Dataset) -> Array:
    return np.nan_to_num(np.abs(noise.residuals(data, evaluate(formula, data.X))), nan=np.inf)


def _leverages(formula: Formula, noise: Objective, data: Dataset) -> Array:
    values, slopes = differentiate(formula, to_blocks(data.X), len(data))
    return leverages(np.nan_to_num(slopes / noise.deviations(data, values)))


def _untrimmed(data: Dataset) -> int:
    return len(data) - max(int(TRIMMED_SHARE * len(data)), 1)


def _trimmed(
    formula: Formula, noise: Objective, data: Dataset, pull: Array
) -> tuple[Formula, float]:
    """Least trimmed squares: the formula as fitted to all but its worst rows, and their noise."""
    count, loss = _untrimmed(data), math.inf
    for left in (np.maximum(1 - pull, 1e-3), *[1] * (TRIMMINGS - 1)):  # at first, as if left out
        kept = data.take(np.argsort(_sizes(formula, noise, data) / left)[:count])
        (formula,), (loss,) = fit_formulas([formula], noise.rows(kept, kept.X), 10)
    level = math.sqrt(loss / (count - len(formula.constants))) / TRIMMED_SPREAD
    return formula, max(level, 1.0 if noise.kind == "stated" else 1e-15)


def _gross(rows: Array, z: Array, values: Array, data: Dataset, strict: bool) -> Array:
    """Those of the rows whose miss is not just the worst of a rough formula's."""
    first = slice(TRIMMED_ROWS)
    centre, typical = np.median(values[first]), np.median(np.abs(values[first])) + 1e-300
    spread = min(values[first].std(), typical) or typical
    misses, signals = np.abs(values - data.y), np.abs(values[rows] - centre)
    is_gross = misses[rows] > SLIGHT * (signals + spread)
    if np.median(misses[first]) < PRECISE * spread:
        return np.asarray(rows[is_gross])
    others = np.delete(np.arange(min(len(z), SMOOTHED_ROWS)), rows[rows < SMOOTHED_ROWS])
    points = np.column_stack([data.X[others], values[others]])
    if len(others) and structure(points, z[others]) < SIGNIFICANCE:
        rows = rows[is_gross]
    elif strict and np.median(misses[first]) > LAWFUL * values[first].std():
        return NONE
    else:
        least = values[first].std() * (WILD if strict else 1)
        rows = rows[misses[rows] > np.maximum(least, signals / 2)]
    return beyond_the_tail(np.nan_to_num(np.abs(z)), rows) if strict and len(rows) else rows


def find_outliers(
    fits: Sequence[Fit], pick: Fit, scorer: Scorer, strict: bool, is_whole: bool
) -> Suspicion:
    """The rows whose setting aside most shortens the description of the scorer's data.

    `is_whole` says whether the fits were made on all of those rows.
    """
    data, nothing = scorer.data, Suspicion(NONE, pick.formula, 0.0)

    def fit_without(option: Suspicion) -> Fit | None:
        rest = Scorer(data.without(option.rows), scorer.roundings) if len(option.rows) else scorer
        return rest.fit(*rest.screen([option.formula], 10)[0][1:])

    def length(option: Suspicion) -> float:
        return fit.length + option.cost if (fit := fit_without(option)) else math.inf

    unbent = [suspect(formula, pick.noise, data, strict) for formula in _unbent(pick, scorer)]
    if is_whole and pick.rounding and not pick.formula.constants:
        return nothing
    # The pick may have bent to meet a mistake.
    simpler = [fit for fit in fits if fit.cost < pick.cost]
    simpler = simpler if len(data) <= SMALL_TABLE else simpler[-SIMPLER_ASKED:]
    options = [suspect(fit.formula, fit.noise, data, strict) for fit in [pick, *simpler]]
    if len(data) <= SMALL_TABLE:  # one mistake can change the kind of noise that seems to suit
        others = [each for each in objectives_for(data) if each.kind != pick.noise.kind]
        options += [suspect(pick.formula, noise, data, strict) for noise in others]
    options += unbent
    if strict and not pick.rounding:  # a formula may fit part of a peak, and leave the rest alone
        runs = [option.together for option in options if not len(option.rows)]
        options = [each for each in options if not any(_is_within(each.rows, run) for run in runs)]
    options = [option for option in options if len(option.rows)]
    return min([nothing, *options], key=length) if options else nothing


def _is_within(rows: Array, run: Array) -> bool:
    return len(rows) < len(run) and bool(np.isin(rows, run).all())


def _unbent(fit: Fit, scorer: Scorer) -> list[Formula]:
    """The formula without each constant that only one row feels."""
    data, formula = scorer.data, fit.formula
    values, slopes = differentiate(formula, scorer.blocks, len(data))
    deviations = fit.noise.deviations(data, values)
    slots = np.flatnonzero(_is_local(slopes / deviations))[:MOST_UNBENT].tolist()
    rests = [formula.substitute({slot: Formula.number(0)}) for slot in slots]
    return [canonical(rest) for rest in rests if np.isfinite(scorer.values(rest)).all()]


def _is_local(effects: Array) -> Array:
    squares = np.square(effects)
    return np.asarray(squares.max(axis=1, initial=0) > LOCAL * squares.sum(axis=1))


def with_outliers(result: Result, rows: Array, data: Dataset, included: Member) -> Result:
    """A result for the other rows, made to speak for all. `included` is its form fitted to all."""
    pick, (indices, own) = result.front[result.pick], data.as_given(rows)
    vectors = indices, data.y[own], evaluate(pick.formula, data.X[own])
    numbers, measured, predicted = (tuple(line.tolist()) for line in vectors)
    unit = float(np.ptp(data.y))  # so that squares neither overflow nor vanish
    shares, misses = data.shares[rows], (evaluate(pick.formula, data.X[rows]) - data.y[rows]) / unit
    missed = (data.count - shares.sum()) * (pick.rmse / unit) ** 2 + shares @ misses**2
    centre = np.average(data.y, weights=data.shares)
    r2 = 1 - float(missed / (data.shares @ np.square((data.y - centre) / unit)))
    front = [*result.front]
    if pick.evidence:
        front[result.pick] = replace(pick, evidence=replace(pick.evidence, others=result.verdict))
    return replace(
        result, front=tuple(front), verdict="approximate", rows=data.rows - len(numbers),
        outliers=Outliers(numbers, measured, predicted, included, r2 if r2 <= 1 else -math.inf),
    )  # fmt: skip


def met_rows(fit: Fit, data: Dataset) -> Array:
    """The rows that a formula would pass through whatever their values were."""
    if len(data) < len(fit.precision_root) + LEAST_SPARE + 1 or data.recurring:
        return NONE
    return np.flatnonzero(_leverages(fit.formula, fit.noise, data) > LOCAL)


def are_at_edges(rows: Array, data: Dataset) -> bool:
    """Whether each row holds an extreme of some column, where another law may be setting in."""
    X = data.X[rows]
    extreme = (data.lowest == X) | (data.highest == X)
    return bool((extreme & (data.lowest < data.highest)).any(axis=1).all())

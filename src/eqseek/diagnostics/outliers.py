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
from eqseek.fitting.solver import Solver
from eqseek.model.model import Model
from eqseek.objectives.objective import Objective
from eqseek.result.record import Member, Outliers, Result
from eqseek.selection.fit import Fit
from eqseek.selection.residual_tests import SIGNIFICANCE, SMOOTHED_ROWS, structure
from eqseek.selection.scorer import Scorer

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
    model: Model  # fitted to the other rows
    cost: float  # nats to send these rows by themselves
    together: Array = NONE  # rows as far off, which are kept because they are neighbours


def suspect(model: Model, objective: Objective, data: Dataset, strict: bool = True) -> Suspicion:
    """The isolated rows that a model misses grossly, once it is fitted to the rest.

    While searching, hiding a sound row does little harm, so `strict` may be off.
    """
    most, nothing, noise = (
        max(int(MOST_SHARE * len(data)), 1),
        Suspicion(NONE, model, 0.0),
        objective.base.about(model),
    )
    spare = _untrimmed(len(data)) - len(model.parameters)
    sample = data if model.local else data.take(slice(TRIMMED_ROWS))
    if spare < LEAST_SPARE or data.recurring or (strict and not model.formula.columns):
        return nothing
    if len(data) > SMALL_TABLE and len(sample) == len(data):
        sizes = _sizes(model, noise, data)
        if sizes.max() <= 2 * SUSPECT * np.median(sizes):
            return nothing
    pull = Solver(sample).leverages(model, noise)
    model, level = _trimmed(model, noise, sample, pull)
    if noise.is_continuous and is_made_of_events(sample.y, model.values(sample.X, sample.groups)):
        return nothing
    count, bar = len(data), GROSS * (1 + FEW_ROWS / spare)
    is_small = count <= SMALL_TABLE * len(model.indices) and len(sample) == count <= WHOLE_ROWS
    indices = _worth_a_look(model, noise, data, bar * level, 2 * most)
    data = data if len(indices) == count else data.take(indices)
    values, pull = model.values(data.X, data.groups), pull[:WHOLE_ROWS]
    z = noise.residuals(data, values) / level
    rows = np.flatnonzero(np.abs(z) > bar)
    if is_small:  # the others say less of a row that lies far from them
        is_clear = np.abs(z[rows]) * np.sqrt(np.maximum(1 - pull[rows], 0)) > bar
        is_plain = (np.abs(values - data.y) > PLAIN_MISS * np.abs(values))[rows]
        rows = rows[is_clear & (is_plain | (spare >= FEW_ROWS))]
    if data.groups is not None:  # rows of one group are neighbours
        data = replace(data, X=np.column_stack([data.X, data.groups]))
    rows = _gross(rows, z, values, data, strict) if len(rows) else rows
    z[np.setdiff1d(np.flatnonzero(pull > (LOCAL if is_small else BENT)), rows)] = np.nan
    gross, rows = rows, _alone(rows, z, values, data, strict) if 0 < len(rows) <= most else NONE
    costs = ROW_COST + np.log(count * np.abs(z[rows]) * level)
    cost = np.sum(costs + np.log(noise.deviations(data, data.y)[rows])) if len(rows) else 0.0
    return Suspicion(indices[rows], model, float(cost), indices[np.setdiff1d(gross, rows)])


def _alone(gross: Array, z: Array, values: Array, data: Dataset, strict: bool) -> Array:
    """Those of the rows that have no companions, and that no input picks out."""
    if not strict:  # a rough formula's own errors would pass for a mistake's companions
        faint = np.abs(z) < np.abs(z[gross]).min() / 2
        z = np.where(faint, z / max(np.abs(z[faint]).max(initial=0) / 2, 1), z)
    rows = isolated(data.X, values, z, gross)
    return np.setdiff1d(rows, gross[are_predicted(gross, data)]) if len(rows) else NONE


def _worth_a_look(model: Model, noise: Objective, data: Dataset, bar: float, most: int) -> Array:
    """The first rows; and of the rest, those beyond the bar and a few of the worst within it."""

    def is_far(chunk: Dataset) -> Array:
        sizes = np.abs(noise.residuals(chunk, model.values(chunk.X, chunk.groups)))
        beyond = sizes > bar
        sizes[beyond] = 0
        beyond[sizes.argmax()] = True
        return np.asarray(beyond)

    if len(data) <= WHOLE_ROWS:
        return np.arange(len(data))
    far = WHOLE_ROWS + data.take(slice(WHOLE_ROWS, None)).find(is_far)
    return np.concatenate([np.arange(WHOLE_ROWS), far[:most]])


def _sizes(model: Model, noise: Objective, data: Dataset) -> Array:
    residuals = noise.residuals(data, model.values(data.X, data.groups))
    return np.nan_to_num(np.abs(residuals), nan=np.inf)


def _untrimmed(rows: int) -> int:
    return rows - max(int(TRIMMED_SHARE * rows), 1)


def _trimmed(model: Model, noise: Objective, data: Dataset, pull: Array) -> tuple[Model, float]:
    """Least trimmed squares: the model as fitted to all but its worst rows, and their noise.

    A mistake bends its group's own constants, so each group that has rows to spare is trimmed.
    """
    members, level = data.members if model.local else [np.arange(len(data))], math.inf
    counts = [max(_untrimmed(len(rows)), len(model.local) + 2) for rows in members]
    for left in (np.maximum(1 - pull, 1e-3), *[1] * (TRIMMINGS - 1)):  # at first, as if left out
        sizes = _sizes(model, noise, data) / left
        kept = [rows[np.argsort(sizes[rows])[:k]] for rows, k in zip(members, counts, strict=True)]
        rest = data.take(np.concatenate(kept))
        ((model, scatter),) = Solver(rest).fit_quickly([model], noise, 10)
        level = math.sqrt(scatter.squares / max(len(rest) - len(model.parameters), 1))
    return model, max(level / TRIMMED_SPREAD, 1.0 if noise.is_known else 1e-15)


def _gross(rows: Array, z: Array, values: Array, data: Dataset, strict: bool) -> Array:
    """Those of the rows whose miss is not just the worst of a rough formula's."""
    first = slice(TRIMMED_ROWS)
    centre, typical = np.median(values[first]), np.median(np.abs(values[first])) + 1e-300
    spread = min(values[first].std(), typical) or typical
    misses, signals = np.abs(values - data.y), np.abs(values[rows] - centre)
    is_gross = misses[rows] > SLIGHT * (signals + spread)
    if np.median(misses[first]) < PRECISE * spread:
        # However slight, a miss far beyond every other would buy terms of its own.
        is_gross |= PRECISE * misses[rows] > np.delete(misses, rows).max(initial=0)
        return np.asarray(rows[is_gross])
    others = np.delete(np.arange(min(len(z), SMOOTHED_ROWS)), rows[rows < SMOOTHED_ROWS])
    points = np.column_stack([data.X[others], values[others]])
    if len(others) and structure(points, z[others], SIGNIFICANCE) < SIGNIFICANCE:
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
    data, nothing = scorer.data, Suspicion(NONE, pick.model, 0.0)

    def fit_without(option: Suspicion) -> Fit | None:
        rest = scorer.on(data.without(option.rows)) if len(option.rows) else scorer
        return rest.fit(*rest.screen([option.model], 10)[0][1:])

    def length(option: Suspicion) -> float:
        return fit.length + option.cost if (fit := fit_without(option)) else math.inf

    if is_whole and pick.rounding and not pick.formula.constants:
        return nothing
    unbent = [suspect(model, pick.objective, data, strict) for model in _unbent(pick, scorer)]
    # The pick may have bent to meet a mistake.
    simpler = [fit for fit in fits if fit.cost < pick.cost]
    simpler = simpler if len(data) <= SMALL_TABLE else simpler[-SIMPLER_ASKED:]
    options = [suspect(fit.model, fit.objective, data, strict) for fit in [pick, *simpler]]
    if len(data) <= SMALL_TABLE:  # one mistake can change the kind of noise that seems to suit
        others = [each for each in scorer.objectives if each.kind != pick.objective.kind]
        options += [suspect(pick.model, noise, data, strict) for noise in others]
    options += unbent
    if strict and not pick.rounding:  # a formula may fit part of a peak, and leave the rest alone
        runs = [option.together for option in options if not len(option.rows)]
        options = [each for each in options if not any(_is_within(each.rows, run) for run in runs)]
    options = [option for option in options if len(option.rows)]
    return min([nothing, *options], key=length) if options else nothing


def _is_within(rows: Array, run: Array) -> bool:
    return len(rows) < len(run) and bool(np.isin(rows, run).all())


def _unbent(fit: Fit, scorer: Scorer) -> list[Model]:
    """The formula without each constant that only one row feels."""
    data, formula = scorer.data, fit.formula
    values, slopes = scorer.solver.slopes(fit.model)
    deviations = fit.objective.deviations(data, values)
    slots = np.flatnonzero(_is_local(slopes / deviations))[:MOST_UNBENT].tolist()
    rests = [formula.substitute({slot: Formula.number(0)}) for slot in slots]
    models = (scorer.model(canonical(rest), fit.model) for rest in rests)
    return [model for model in models if np.isfinite(scorer.values(model)).all()]


def _is_local(effects: Array) -> Array:
    squares = np.square(effects)
    return np.asarray(squares.max(axis=1, initial=0) > LOCAL * squares.sum(axis=1))


def with_outliers(result: Result, rows: Array, data: Dataset, included: Member) -> Result:
    """A result for the other rows, made to speak for all. `included` is its form fitted to all."""
    pick, (indices, own) = result.front[result.pick], data.as_given(rows)
    listed, aside = data.take(own), data.take(rows)
    vectors = indices, listed.y, pick.model.values(listed.X, listed.groups)
    numbers, measured, predicted = (tuple(line.tolist()) for line in vectors)
    unit = float(np.ptp(data.y))  # so that squares neither overflow nor vanish
    shares, misses = data.shares[rows], (pick.model.values(aside.X, aside.groups) - aside.y) / unit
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


def masking_rows(data: Dataset) -> Array:
    """The row far from all others, if there is one. In a small table it can hide any law."""
    sizes = np.abs(data.y - np.median(data.y))
    is_far = len(data) <= SMALL_TABLE and sizes.max() > 2 * SUSPECT * np.median(sizes) > 0
    return np.array([sizes.argmax()]) if is_far else NONE


def met_rows(fit: Fit, data: Dataset) -> Array:
    """The rows that a formula would pass through whatever their values were."""
    if len(data) <= len(fit.root) + LEAST_SPARE or data.recurring or fit.model.local:
        return NONE
    return np.flatnonzero(Solver(data).leverages(fit.model, fit.objective) > LOCAL)


def are_at_edges(rows: Array, data: Dataset) -> bool:
    """Whether each row holds an extreme of some column, where another law may be setting in."""
    X = data.X[rows]
    extreme = (data.lowest == X) | (data.highest == X)
    return bool((extreme & (data.lowest < data.highest)).any(axis=1).all())

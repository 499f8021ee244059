"""Examines a formula against a table: its errors, poles, idle terms, units and outlying rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import MIN_ROWS, Array, Dataset
from eqseek.data.ranges import points_within
from eqseek.diagnostics.closeness import closeness
from eqseek.diagnostics.label_columns import levels_at
from eqseek.diagnostics.outliers import suspect
from eqseek.diagnostics.unit_checks import unit_faults
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import collapse
from eqseek.expression.loosening import pruned
from eqseek.expression.names import symbols_for
from eqseek.expression.text import to_text
from eqseek.fitting.solver import Solver
from eqseek.kernels.evaluate import evaluate
from eqseek.model.model import Model
from eqseek.model.roles import roles, tagged
from eqseek.model.sums import is_long_sum
from eqseek.objectives import objectives_for
from eqseek.objectives.bernoulli import Bernoulli
from eqseek.objectives.objective import Objective
from eqseek.selection.poles import InputBox

PROBES, TESTED_ROWS, MOST_TERMS = 4096, 5000, 60
IDLE = 2.0  # nats: a term that saves fewer is within two standard deviations of nothing


class Miss(NamedTuple):
    row: int  # in the user's table, from zero
    measured: float
    predicted: float


class Singularity(NamedTuple):
    """A pole or, with no divisor, a region where the formula has no value."""

    divisor: str | None
    where: dict[str, tuple[float, float]]  # by symbol; a pole's two ends are equal
    group: str | None


@dataclass(frozen=True)
class Examination:
    rows: int
    r2: float
    rmse: float
    worst: Miss | None
    worst_relative: Miss | None
    undefined_rows: list[int]
    poles: list[Singularity]
    undefined_regions: list[Singularity]
    idle_terms: list[str]
    unit_faults: list[str] | None  # None if no units are known
    outliers: list[Miss]


@np.errstate(all="ignore")
def examine(
    model: Model, data: Dataset, ranges: Mapping[int, tuple[float, float]] | None = None
) -> Examination:
    """`ranges` replace those of some columns in the search for poles."""
    for j in collapse(model.formula).columns:
        if (own := data.categories.get(data.columns[j])) and own.is_text:
            raise InputError(f"column {data.columns[j]!r} holds labels; read only numbers")
    values = model.values(data.X, data.groups)
    defined = np.isfinite(values)
    found = list(_singularities(model, data, ranges or {}))
    sound, values = data.take(defined), values[defined]
    is_enough = len(sound) >= MIN_ROWS
    outlying = outlying_rows(model, sound, values) if is_enough else np.zeros(0, int)
    values = Bernoulli().mean(sound, values) if data.classes else values
    errors = np.abs(values - sound.y)

    def misses(rows: Sequence[int] | Array) -> list[Miss]:
        indices, own = sound.as_given(np.array(rows, int))
        return list(map(Miss, indices.tolist(), sound.y[own].tolist(), values[own].tolist()))

    shares = np.where(sound.y != 0, errors / np.abs(sound.y), 0)
    worst, relative = (
        misses([int(each.argmax())])[0] if len(sound) else None for each in (errors, shares)
    )
    return Examination(
        data.rows, *(closeness(sound, values) if len(sound) else (np.nan, np.nan)), worst, relative,
        data.as_given(np.flatnonzero(~defined))[0].tolist(),
        [each for each in found if each.divisor], [each for each in found if not each.divisor],
        list(_idle_terms(model, sound.without(outlying).sample(TESTED_ROWS))) if is_enough else [],
        unit_faults(model.formula, data) if data.rules.units else None,
        misses(outlying),
    )  # fmt: skip


def _singularities(
    model: Model, data: Dataset, ranges: Mapping[int, tuple[float, float]]
) -> Iterator[Singularity]:
    symbols, used = symbols_for(data.columns), collapse(model.formula).columns
    for group in range(len(model.indices)):
        own = data.take(data.members[group]) if model.local else data
        if not (len(own) and used):
            continue
        limits = [ranges.get(k, (own.lowest[k], own.highest[k])) for k in range(len(symbols))]
        X, formula = points_within(np.array(limits), PROBES, 0), model.of_group(group)
        label = data.labels[group] if model.local else None
        box = replace(own.take(np.arange(len(X)) % len(own)), X=X)
        for pole in InputBox(box, PROBES).poles(formula):
            if pole.divisor:
                point = {k: float(pole.point[k]) for k in pole.divisor.columns}
                point, levels = levels_at(data, pole.divisor, point)
                where = {symbols[k]: (value, value) for k, value in point.items()}
                yield Singularity(to_text(pole.divisor, symbols), where, label or levels)
        if len(lost := X[~np.isfinite(evaluate(formula, X))]):
            spans = {k: (float(lost[:, k].min()), float(lost[:, k].max())) for k in used}
            narrow = [k for k in used if np.ptp(lost[:, k]) < 0.95 * np.ptp(X[:, k])]
            yield Singularity(None, {symbols[k]: spans[k] for k in narrow or used}, label)


def _noise(data: Dataset, values: Array) -> Objective:
    """The kind under which the typical row is likeliest."""

    def spread(noise: Objective) -> float:
        level = np.median(np.abs(noise.residuals(data, values))) + 1e-300
        return float(np.log(level) + np.mean(np.log(noise.deviations(data, data.y + 1e-300))))

    return min(objectives_for(data), key=spread)


def _idle_terms(model: Model, data: Dataset) -> Iterator[str]:
    """Those without which the formula fits as well, once its constants are refitted."""
    if data.classes and is_long_sum(model.formula):  # whose terms are weak by design, and shrunk
        return
    solver, table = Solver(data), model.table
    objective = _noise(data, solver.values(model))
    formula, symbols = tagged(model.formula, 1), symbols_for(data.columns)

    def nll(variant: Formula) -> float:
        slots = [role - 1 for role in roles(variant)]
        local = [k for k, slot in enumerate(slots) if slot in model.local]
        found = solver.settle(Model(variant).with_table(table[:, slots], local), objective)
        return solver.scatter(found[0], objective).nll if found else np.inf

    whole, idle = nll(formula), list[Formula]()
    origins = {Formula.number(abs(origin)) for origin in data.natural_origins}
    variants = (pair for pair in pruned(formula) if pair[0] not in origins)
    for term, rest in islice(variants, MOST_TERMS):
        is_within = any(term.code in outer.code for outer in idle)
        if not is_within and nll(rest) < whole + IDLE:
            idle.append(term)
            yield to_text(term, symbols)


def outlying_rows(model: Model, data: Dataset, values: Array) -> Array:
    return suspect(model, _noise(data, values), data).rows

"""A first picture of a template's unknown functions, as polynomials fitted all at once.

One function cannot be searched for while the others are wrong. Flexible stand-ins for all of them
give each a target of its own, and give the template's constants their values.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from eqseek.data.dataset import Array, Dataset
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.operators import VARIABLE
from eqseek.fitting.gauss_newton import descend, upper_if_finite
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import COARSE
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.model.model import Model
from eqseek.model.templates import Template
from eqseek.objectives.objective import Objective
from eqseek.selection.scorer import Scorer

DEGREES = (1, 2, 3, 4, 6, 8, 10, 13, 16)
MOST_TERMS, ROWS_PER_TERM = 200, 2.5
RIDGE = 1e-9  # settles what the template leaves open, such as a constant moved between functions
PASSES, START_ROUNDS = 12, 6
GCV_INFLATION = (
    1.4  # of the degrees of freedom, since generalised cross-validation tends to overfit
)
STEEP = 4.0  # an argument whose values span this ratio is taken by its logarithm


class State(NamedTuple):
    """A template's constants, and the value of each call on each row."""

    model: Model  # of the template's own form
    calls: Array


def linearise(state: State, data: Dataset) -> tuple[Array, Array, Array]:
    """The values, and their slopes by each constant and by each call."""
    model, width = state.model, data.X.shape[1]
    formula, X = model.spread(np.hstack([data.X, state.calls.T]), data.groups)
    count, calls = len(model.formula.constants), len(state.calls)
    slots = [
        count + node.link - width if node.op == VARIABLE and node.link >= width else slot
        for slot, node in zip(model.formula.slots, model.formula, strict=True)
    ]
    values, slopes = differentiate(formula, to_blocks(X), len(X), slots)
    return values, slopes[:count], slopes[count : count + calls]


def fit_surrogate(template: Template, scorer: Scorer) -> tuple[Objective, State]:
    """Raise the polynomials' degree, and return the fit that cross-validation would prefer."""
    data, constant = scorer.data, scorer.constant()
    objective = constant.objective if constant else scorer.objectives[0]
    state = best = _first_state(template, GlobalFit(scorer.solver, objective, COARSE))
    tables = {name: template.arguments(name, data.X) for name in template.functions}
    (target, weights), least = objective.working(data, None), math.inf
    for degree in DEGREES:
        bases = _bases(template, tables, degree, min(MOST_TERMS, len(data) / ROWS_PER_TERM))
        wanted = replace(data, y=target)
        found = None if bases is None else _fit(template, state, bases, wanted, weights)
        if bases is None or found is None:
            break
        state, count = found, bases.shape[2] + len(found.model.parameters)
        values = linearise(state, data)[0]
        if not objective.is_least_squares:
            target, weights = objective.working(data, values, count, 0)
        spare = max(len(data) - GCV_INFLATION * count, 1)
        if (score := objective.scatter(data, values, 0).nll - data.count * math.log(spare)) < least:
            best, least = state, score
    return objective, best


def _first_state(template: Template, fitter: GlobalFit) -> State:
    """With each function taken to be a constant."""
    model = template.fill(dict.fromkeys(template.functions, Formula.constant(1.0)))
    known = tuple(u if u.name else u._replace(started=False) for u in model.unknowns)
    found = fitter.fit(replace(model, known=known), template.local_slots(model), START_ROUNDS)
    if found is None or (parts := template.split(found.formula)) is None:
        raise InputError("the template is undefined on some rows; give starts, or remove them")
    levels = [parts[0][call.function].constants for call in template.calls]
    return State(outer_model(found, template), np.repeat(levels, len(fitter.data), axis=1))


def named_slots(model: Model, template: Template) -> list[int]:
    """The places, in a filled template, of the template's own constants."""
    names = [unknown.name for unknown in model.unknowns]
    return [names.index(unknown.name) for unknown in template.form.unknowns]


def outer_model(model: Model, template: Template) -> Model:
    """The template's own constants, from a filled one."""
    slots = named_slots(model, template)
    local = [k for k, slot in enumerate(slots) if slot in model.local]
    return template.form.with_table(model.table[:, slots], local)


def _bases(template: Template, tables: dict[str, Array], degree: int, most: float) -> Array | None:
    """For each call and row, the value of every polynomial term. None if there are too many."""
    rows = sum(map(len, tables.values())) // len(template.calls)
    sizes = [math.comb(degree + count, count) for count in template.functions.values()]
    if sum(sizes) > most:
        return None
    bases = np.zeros((len(template.calls), rows, sum(sizes)))
    for (function, count), end in zip(template.functions.items(), np.cumsum(sizes), strict=True):
        own = template.calls_of(function)
        vectors = [_unit_range(line) for line in tables[function].T]
        powers = [chebvander(line, degree) for line in vectors]
        terms = [
            np.prod([each[:, choice.count(j)] for j, each in enumerate(powers)], axis=0)
            for choice in combinations_with_replacement(range(count + 1), degree)
        ]
        bases[own, :, end - len(terms) : end] = np.transpose(terms).reshape(
            len(own), -1, len(terms)
        )
    return bases


def _unit_range(line: Array) -> Array:
    line = np.log(line) if 0 < STEEP * line.min() < line.max() else line
    return np.asarray(2 * (line - line.min()) / (np.ptp(line) or 1) - 1)


def _fit(
    template: Template, state: State, bases: Array, data: Dataset, weights: Array
) -> State | None:
    model, count, terms = state.model, len(state.model.parameters), bases.shape[2]
    indices = model.indices[data.groups if model.local else np.zeros(len(data), int)]
    start = np.linalg.lstsq(bases.reshape(-1, terms), state.calls.ravel())[0]
    pulls = np.linalg.norm(linearise(state, data)[2] * weights, axis=1)
    effects = pulls @ np.abs(bases).max(axis=1)
    ridge = np.diag(np.concatenate([np.zeros(count), RIDGE * effects]))

    def state_at(values: Array) -> State:
        return State(model.with_parameters(values[:count]), bases @ values[count:])

    def triangle_at(values: Array) -> Array:
        fitted, by_constant, by_call = linearise(state_at(values), data)
        vectors = np.zeros((len(data), count + terms + 1))
        np.put_along_axis(vectors, indices, by_constant.T, axis=1)
        vectors[:, count:-1], vectors[:, -1] = (
            np.einsum("cn,cnt->nt", by_call, bases),
            fitted - data.y,
        )
        vectors = np.vstack([vectors * weights[:, None], np.column_stack([ridge, ridge @ values])])
        return upper_if_finite(vectors)

    low, high = (np.full(count + terms, side * np.inf) for side in (-1, 1))
    low[:count], high[:count] = (limit[model.slots] for limit in template.form.limits)
    values = np.concatenate([model.parameters, start])
    found = descend(triangle_at, values, len(data), PASSES, 0.1, (low, high))
    return found and state_at(found[0])

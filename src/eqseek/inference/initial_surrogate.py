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
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import VARIABLE
from eqseek.fitting.gauss_newton import descend, upper_if_finite
from eqseek.inference.estimation import Fitter
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate, evaluate
from eqseek.model.forms import Form
from eqseek.model.model import Model
from eqseek.model.templates import Template

DEGREES = (1, 2, 3, 4, 6, 8, 10, 13, 16)
MOST_TERMS, ROWS_PER_TERM = 200, 2.5
RIDGE = 1e-9  # settles what the template leaves open, such as a constant moved between functions
PASSES = 12
STEEP = 4.0  # an argument whose values span this ratio is taken by its logarithm


class State(NamedTuple):
    """A template's constants, and the value of each call on each row."""

    curve: Model  # of the template's own form
    calls: Array


def arguments(template: Template, X: Array) -> list[Array]:
    """A table for each call."""
    return [np.column_stack([evaluate(each, X) for each in c.arguments]) for c in template.calls]


def linearise(state: State, data: Dataset) -> tuple[Array, Array, Array]:
    """The values, and their slopes by each constant and by each call."""
    curve, width = state.curve, data.X.shape[1]
    formula, X = curve.spread(np.hstack([data.X, state.calls.T]), data.groups)
    count, calls = len(curve.formula.constants), len(state.calls)
    slots = [
        count + node.link - width if node.op == VARIABLE and node.link >= width else slot
        for slot, node in zip(curve.formula.slots, curve.formula, strict=True)
    ]
    values, slopes = differentiate(formula, to_blocks(X), len(X), slots)
    return values, slopes[:count], slopes[count : count + calls]


def first_state(template: Template, local: list[int], fitter: Fitter, rounds: int) -> State | None:
    """With each function taken to be a constant."""
    bodies = dict.fromkeys(template.functions, Formula.constant(1.0))
    form, count = template.fill(bodies), len(template.form.unknowns)
    unknowns = tuple(u if u.name else u._replace(started=False) for u in form.unknowns)
    found = fitter.fit(replace(form, unknowns=unknowns), named_slots(form, template, local), rounds)
    if found is None:
        return None
    values = {node.role: node.value for node in found.formula if node.role != FIXED}
    levels = {name: values[role] for role, name in enumerate(template.functions, count + 1)}
    calls = np.array([np.full(len(fitter.data), levels[c.function]) for c in template.calls])
    return State(outer_curve(found.form, template), calls)


def named_slots(form: Form, template: Template, slots: list[int]) -> list[int]:
    """The places, in a filled template, of some of the template's own constants."""
    names = [unknown.name for unknown in form.unknowns]
    return [names.index(template.form.unknowns[slot].name) for slot in slots]


def outer_curve(form: Form, template: Template) -> Model:
    """The template's own constants, from a filled one."""
    slots = named_slots(form, template, list(range(len(template.form.unknowns))))
    local = [k for k, slot in enumerate(slots) if slot in form.curve.local]
    return Model.of(template.form.formula, form.curve.table[:, slots], local)


def fly_pilot(template: Template, state: State, fitter: Fitter) -> State:
    """Raise the polynomials' degree, and return the fit that cross-validation would prefer."""
    data, best, least = fitter.data, state, math.inf
    tables, weights = arguments(template, data.X), fitter.likelihood.first_weights
    for degree in DEGREES:
        bases = _bases(template, tables, degree, min(MOST_TERMS, len(data) / ROWS_PER_TERM))
        found = None if bases is None else _fit(template, state, bases, data, weights)
        if bases is None or found is None:
            break
        state, count = found, bases.shape[2] + len(found.curve.parameters)
        values = linearise(state, data)[0]
        score = np.sum(((values - data.y) * weights) ** 2) / max(len(data) - 1.4 * count, 1) ** 2
        if score < least:
            best, least = state, score
    return best


def _bases(template: Template, tables: list[Array], degree: int, most: float) -> Array | None:
    """For each call and row, the value of every polynomial term. None if there are too many."""
    sizes = [math.comb(degree + count, count) for count in template.functions.values()]
    if sum(sizes) > most:
        return None
    bases = np.zeros((len(tables), len(tables[0]), sum(sizes)))
    for (function, count), end in zip(template.functions.items(), np.cumsum(sizes), strict=True):
        own = template.calls_of(function)
        vectors = [_unit_range(line) for line in np.vstack([tables[k] for k in own]).T]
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
    curve, count, terms = state.curve, len(state.curve.parameters), bases.shape[2]
    indices = curve.indices[data.groups if curve.local else np.zeros(len(data), int)]
    start = np.linalg.lstsq(bases.reshape(-1, terms), state.calls.ravel())[0]
    pulls = np.linalg.norm(linearise(state, data)[2] * weights, axis=1)
    effects = pulls @ np.abs(bases).max(axis=1)
    ridge = np.diag(np.concatenate([np.zeros(count), RIDGE * effects]))

    def state_at(values: Array) -> State:
        return State(curve.with_parameters(values[:count]), bases @ values[count:])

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
    low[:count], high[:count] = (limit[curve.slots] for limit in template.form.limits)
    values = np.concatenate([curve.parameters, start])
    found = descend(triangle_at, values, len(data), PASSES, 0.1, (low, high))
    return found and state_at(found[0])

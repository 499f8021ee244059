"""A template's constants that are written as a[species], with a value for each level."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import SUBSCRIPTED, lookup, origins
from eqseek.expression.names import find_column, symbols_for
from eqseek.expression.parser import names_in
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import Solver
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import differentiate
from eqseek.model.model import Model
from eqseek.model.roles import tagged
from eqseek.model.template_reader import read_template
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.selection.description_length import offsets

PROBED_ROWS, FIRST_ROLE = 200, 1000
REDUNDANT = 1e-8  # of a constant's slopes: what is left of them beside the other constants'


def read_with_levels(text: str, data: Dataset, known: Knowledge) -> Template:
    """Solved for the target. If it has lookups, every constant is given a good start."""
    pairs = dict.fromkeys(SUBSCRIPTED.findall(text))
    columns = {name: find_column(symbol, data.columns, "the template") for name, symbol in pairs}
    plain = names_in(SUBSCRIPTED.sub("0", text)) if pairs else ()
    for name, symbol in pairs:
        if len(columns) < len(pairs) or name in plain or name in symbols_for(data.columns):
            raise InputError(
                f"each lookup needs a name of its own; rename {name}[{symbol}] or its twin"
            )
    bare = SUBSCRIPTED.sub(lambda match: match[1].ljust(len(match[0])), text)
    template = read_template(bare, data.columns, data.target, known, data.rules.functions)
    template = template.solved(data)
    _refuse_labels(template, data)
    unknowns = enumerate(template.form.unknowns)
    varied = {slot: columns[u.name] for slot, u in unknowns if u.name in columns}
    varied = {slot: j for slot, j in varied.items() if j in data.category_columns}
    return _expanded(template, varied, data) if varied else template


def _refuse_labels(template: Template, data: Dataset) -> None:
    read = {column for part in template.parts for column in part.columns}
    for j, name in enumerate(data.columns):
        if j in read and name in data.categories and data.categories[name].kind != "either":
            raise InputError(
                f"column {name!r} holds labels, which have no value; write a constant for each "
                f"of its levels, as in a[{symbols_for(data.columns)[j]}]"
            )


def _expanded(template: Template, varied: Mapping[int, int], data: Dataset) -> Template:
    pins = {} if template.calls else _pins(template.form.formula, varied, data)
    starts = {} if template.calls else _starts(template.form, varied, pins, data)
    model, categories, role = template.form, data.category_columns, FIRST_ROLE
    parts = {}
    for slot, value in enumerate(model.formula.constants):
        line = starts.get(slot, [value])
        if slot in varied:
            codes = categories[varied[slot]].codes
            values = np.broadcast_to(pins.get(slot, line), len(codes)).tolist()
            parts[slot] = lookup(varied[slot], codes, values, slot in pins, role)
        else:
            parts[slot] = Formula.constant(line[0], role)
        role += len(parts[slot])
    formula = tagged(model.formula.substitute(parts), 1)
    lines = zip(model.unknowns, origins(formula), strict=True)
    known = (u._replace(started=u.started or bool(starts)) for u, line in lines for _ in line)
    shared = template.shared and frozenset(origins(formula)[k][0] for k in template.shared)
    sides = template.sides
    if sides and not sides.left.constants:
        sides = sides._replace(right=tagged(sides.right.substitute(parts), 1))
    return replace(template, form=Model(formula, (), tuple(known)), shared=shared, sides=sides)


def _pins(formula: Formula, varied: Mapping[int, int], data: Dataset) -> dict[int, float]:
    """In a[species] + b[sex], the data fix only the sums. So b's first level is held at 0."""
    rng = np.random.default_rng(0)
    values = rng.uniform(0.5, 1.5, len(formula.constants)).tolist()
    # Numbers of order one keep an exponential from hiding its constants.
    blocks = to_blocks(rng.uniform(0.5, 1.5, (PROBED_ROWS, data.X.shape[1])))
    lines = np.nan_to_num(differentiate(formula.with_constants(values), blocks, PROBED_ROWS)[1])
    lines /= np.abs(lines).max(axis=1, keepdims=True) + 1e-300
    pins: dict[int, float] = {}
    for slot in sorted(varied, reverse=True):
        others = np.delete(lines, [slot, *pins], axis=0).T
        left = lines[slot] - others @ np.linalg.lstsq(others, lines[slot])[0]
        if lines[slot].any() and np.abs(left).max() < REDUNDANT:
            pins[slot] = 0.0 if slot in offsets(formula) else 1.0
    return pins


def _starts(
    model: Model, varied: Mapping[int, int], pins: Mapping[int, float], data: Dataset
) -> dict[int, list[float]]:
    """From a fit in which the levels of one category are groups, each with random starts."""
    free = [slot for slot in range(len(model.unknowns)) if slot not in pins]
    column = next((varied[slot] for slot in free if slot in varied), min(varied.values()))
    formula = model.formula.substitute({slot: Formula.number(v) for slot, v in pins.items()})
    held = Model(formula, (), tuple(model.unknowns[slot] for slot in free))
    local = [k for k, slot in enumerate(free) if varied.get(slot) == column]
    grouped = data.grouped_by(column)
    fitted = GlobalFit(Solver(grouped), objectives_for(grouped)[0].base).fit(held, local)
    if fitted is None:
        return {}
    lines = fitted.by_group or [(value,) for value in fitted.formula.constants]
    return {slot: list(line) for slot, line in zip(free, lines, strict=True)}

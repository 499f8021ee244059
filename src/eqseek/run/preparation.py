"""Applies what the user knows to a dataset, and refuses what cannot be met, before any search."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from eqseek.data.constraints import Rules
from eqseek.data.dataset import Dataset
from eqseek.data.input_errors import among
from eqseek.data.knowledge import SCATTER, Knowledge
from eqseek.diagnostics.unit_checks import unit_faults
from eqseek.errors import InputError
from eqseek.expression.assembly import times
from eqseek.expression.definitions import functions_of
from eqseek.expression.formula import Formula
from eqseek.expression.loosening import free_decimals
from eqseek.expression.names import find_column, symbols_for
from eqseek.expression.units import Units
from eqseek.fitting.global_fit import GlobalFit
from eqseek.fitting.solver import Solver
from eqseek.model.named_templates import spelt_out
from eqseek.model.templates import Template
from eqseek.objectives import objectives_for
from eqseek.run import counted
from eqseek.run.categories import with_categories, with_label_units
from eqseek.run.dimensionless import find_bases
from eqseek.run.level_templates import read_with_levels
from eqseek.run.loss_checks import check_loss
from eqseek.run.settings import Settings

GUESS_ROUNDS, GUESS_ROWS = 6, 400


def prepare(data: Dataset, settings: Settings) -> tuple[Dataset, Template | None]:
    """The dataset with its rules and its noise, and the template."""
    known = counted.with_link(data, settings.knowledge, functions_of(settings.allowed_operators))
    required, forbidden = (
        {find_column(name, data.columns, what) for name in names}
        for what, names in (("require", known.require), ("forbid", known.forbid))
    )
    if both := required & forbidden:
        raise InputError(f"{data.columns[min(both)]!r} is both required and forbidden; choose one")
    if len(forbidden) == len(data.columns):
        raise InputError("every input is forbidden; allow at least one")
    for column in (column for column in required if not np.ptp(data.X[:, column])):
        raise InputError(f"{data.columns[column]!r} is required but never varies; do without it")
    data = with_categories(data, known, forbidden)
    units = with_label_units(Units.of(data.columns, data.target, known.units), data)
    rules = Rules(
        frozenset(required), known.max_nesting, units, known.pure_constants, known.catalogue
    )
    rules = replace(rules, functions=functions_of(settings.allowed_operators))
    rules = replace(rules, categories=data.category_columns)
    rules.functions.check_apart_from(symbols_for([*data.columns, data.target]))
    rules = replace(rules, origins=data.natural_origins) if units else rules
    check_loss(data, known)
    data = replace(data, rules=rules, noise=_noise(data, known), loss=known.loss)
    data = replace(data, tolerance=known.tolerance)
    if known.shape:
        from eqseek.shapes.consistency import read_shape

        rules = replace(data.rules, shape=read_shape(known, data))
        data = replace(data, rules=rules)
    data = counted.labelled(data, known)
    if known.template is not None:
        template = _template(data, known, forbidden)
        if (
            template.calls
            and (least := sum(map(rules.functions.size, template.parts))) > settings.size_limit
        ):
            raise InputError(f"the template alone has size {least}; raise the largest size past it")
        if template.calls and data.classes:
            data = replace(data, rules=(rules := replace(rules, shrinks=True)))
        if template.calls and _has_logarithm(template):  # no formula could then be consistent
            data = replace(data, rules=replace(rules, units=None))
        return data, template
    _check_reach(data, forbidden)
    return data.blanked(forbidden), None


def _noise(data: Dataset, known: Knowledge) -> str:
    if counted.is_counted(data, known):
        return counted.noise_of(data, known)
    if known.noise == "auto":
        return data.noise
    if among(data.per_row):  # beside which "additive" asks for no scatter
        return known.noise
    if known.noise == SCATTER:
        if data.sigma is None or data.noise == "weighted" or known.loss != "squares":
            raise InputError("scatter is fitted beside error bars, by least squares; give sigma")
        return SCATTER
    if data.sigma is not None:
        given = "weights" if data.noise == "weighted" else "sigma"
        raise InputError(f"both {given} and {known.noise} noise are given; give one")
    if known.noise == "poisson" and len(odd := data.y[(data.y < 0) | (data.y % 1 != 0)]):
        raise InputError(
            f"Poisson counts are whole and not negative, but {data.target!r} holds {odd[0]:g}; "
            "give the raw counts, or error bars as sigma"
        )
    return known.noise


def _check_reach(data: Dataset, forbidden: set[int]) -> None:
    units, is_strict = data.rules.units, data.rules.pure_constants
    if is_strict and not (units and all(units.texts)):
        raise InputError("pure constants need a unit for every column and the target; give them")
    allowed = [k for k in range(len(data.columns)) if k not in forbidden]
    if units and all(units.texts) and not find_bases(units.select(allowed), np.array(True)):
        cause = f"no formula of the inputs alone can have the target's unit, {units.texts[-1]}"
        if is_strict:
            raise InputError(f"{cause}; check the units, or let constants have units")
        logging.getLogger("eqseek").warning("%s, so a constant will carry a unit", cause)


def _template(data: Dataset, known: Knowledge, forbidden: set[int]) -> Template:
    known = spelt_out(data, known, forbidden)
    template = read_with_levels(known.template or "", data, known)
    used = {column for part in template.parts for column in part.columns}
    for wrong, what in ((used & forbidden, "forbidden"), (data.rules.required - used, "required")):
        if wrong:
            name = data.columns[min(wrong)]
            raise InputError(f"{name!r} is {what}, but the template disagrees; change either")
    if known.guesses:
        raise InputError("both a template and guesses are given; give one")
    if known.shared and not data.labels:
        raise InputError("shared is for groups, and there are none; give the groups")
    if known.bootstrap and not template.calls:
        raise InputError("a bootstrap compares forms, and the template fixes one; leave it out")
    if data.rules.units and not template.calls:
        formula = template.form.formula
        formula = times(1.0, formula) if _has_logarithm(template) else formula
        faults = unit_faults(formula, data, is_template=True)
        if faults:
            raise InputError(f"the template's units are wrong: {faults[0]}; add a constant there")
    return template


def _has_logarithm(template: Template) -> bool:
    """On its left side, where log(p) is by custom that of p in the table's unit."""
    return bool(template.sides and template.sides.left.operators & {"log", "log10"})


def read_guesses(data: Dataset, settings: Settings) -> list[Formula]:
    """Each with its named constants fitted, and again with its decimals fitted too."""
    guesses: list[Formula] = []
    functions = data.rules.functions
    for text in settings.knowledge.guesses:
        template = read_with_levels(text, data, Knowledge())
        formula = template.form.formula
        if template.calls:
            raise InputError(f"the guess {text!r} has an unknown function; give it as the template")
        if lacking := functions.operators(formula) - settings.allowed_operators:
            raise InputError(f"the guess {text!r} uses {min(lacking)}; add that to the operators")
        sample = data.sample(GUESS_ROWS)
        fitter = GlobalFit(Solver(sample), objectives_for(sample)[0].base)
        fitted = fitter.fit(template.form, (), GUESS_ROUNDS)
        if fitted is None:
            raise InputError(f"the guess {text!r} is undefined on some rows; change or drop it")
        guesses += dict.fromkeys([fitted.formula, functions.around(fitted.formula, free_decimals)])
    return guesses

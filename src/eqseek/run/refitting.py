"""Fits a saved form to new data."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from eqseek.data.counts import TRIALS
from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import SCATTER, Knowledge
from eqseek.data.losses import LIKELIHOODS
from eqseek.diagnostics.examination import outlying_rows
from eqseek.diagnostics.outliers import with_outliers
from eqseek.errors import InputError
from eqseek.expression.lookups import SUBSCRIPTED, lookups
from eqseek.expression.loosening import loosen
from eqseek.expression.names import symbols_for
from eqseek.model.simplifier import Simplifier
from eqseek.model.template_reader import left_side, read_template
from eqseek.objectives.relative import Relative
from eqseek.result.alignment import align, check_sized
from eqseek.result.equations import Equation
from eqseek.result.record import Result
from eqseek.run.refit_rivals import with_refitted_rivals
from eqseek.run.settings import Settings
from eqseek.run.study import study

CLEAR_GAIN = 5.0  # nats by which freeing a formula's exact numbers must shorten its description


def refit(old: Result, equation: Equation, data: Dataset) -> Result:
    """A search's pick takes its rivals along, so that its bands still allow for them."""
    return with_refitted_rivals(_screened_refit(old, equation, data), old, equation, data, _fit)


def _screened_refit(old: Result, equation: Equation, data: Dataset) -> Result:
    """Outliers are set aside if the search that found the formula would have done so."""
    check_sized(data, old)
    result, known = _refit(old, equation, data), old.knowledge
    if old.classes or old.keep_outliers or known.template or known.loss not in LIKELIHOODS:
        return result
    curve = result.front[0].model
    with np.errstate(all="ignore"):
        rows = outlying_rows(
            curve, align(data, result, result.front[0]), curve.values(data.X, data.groups)
        )
    if not len(rows):
        return result
    rest = _refit(old, equation, data.without(rows))
    return with_outliers(rest, rows, data, result.front[0])


def _refit(old: Result, equation: Equation, data: Dataset) -> Result:
    """As a template that starts from the old constants, with the old bounds, noise and loss."""
    if equation.member.by_group:
        equation.indices(None if data.groups is None else [], 0)
    result = _fit(old, equation, data)
    # The search writes 2*x for an exact law, but in new data the factor may be 2.3.
    formula = Simplifier(data.X, old.operators)(
        loosen(equation.member.formula, functions=equation.member.functions)
    )
    is_looser = len(formula.constants) > len(equation.names) and not old.classes
    is_looser = is_looser and not lookups(formula)  # whose values are fitted already
    if is_looser and result.verdict != "exact" and not (old.knowledge.template or old.labels):
        errors = (np.inf,) * len(formula.constants)
        member = replace(equation.member, formula=formula, stderrs=errors)
        try:
            looser = _fit(old, replace(equation, member=member), data)
        except InputError:  # a shape may need one of those numbers
            return result
        if looser.front[0].description_length < result.front[0].description_length - CLEAR_GAIN:
            logging.getLogger("eqseek").warning(
                "the formula's exact numbers do not hold in these data, so they were fitted too"
            )
            return looser
    return result


def _fit(old: Result, equation: Equation, data: Dataset) -> Result:
    known, member, names = old.knowledge, equation.member, equation.names
    middles = np.quantile(member.model.table, 0.5, axis=0, method="lower").tolist()
    shared = [*{name: 0 for slot, name in enumerate(names) if slot not in member.model.local}]
    noise = member.noise if isinstance(member.objective, Relative) else known.noise
    noise = "auto" if noise == SCATTER else noise
    has_scatter = bool(member.uncertainty and member.uncertainty.extra) and data.noise == "auto"
    written = _with_left_side(old, equation, data)
    knowledge = Knowledge(
        template=written or _as_template(equation, data),
        categories=(),
        start=dict(zip(names, middles, strict=True)),
        bounds={name: pair for name, pair in known.bounds.items() if name in names},
        shared=tuple(shared) if data.labels and old.labels else (),
        units=known.units,
        noise=noise if data.sigma is None else SCATTER if has_scatter else "auto",
        loss=known.loss,
        class_weight=known.class_weight,
        shrinkage=bool(old.classes) and (known.shrinkage or old.stop != "fitted"),
        **known.shape,
        tolerance=known.tolerance,
    )
    settings = Settings(seed=old.seed, operators=old.operators, knowledge=knowledge)
    result = study(replace(data, target=old.target) if written else data, settings)
    result = replace(result, knowledge=replace(result.knowledge, derived=known.derived))
    idle = {name: own for name, own in old.categories.items() if own.is_text}
    result = replace(result, categories={**idle, **result.categories})
    if not old.ranges:
        return result
    # A table need not have the columns that the formula does not read.
    pairs = enumerate(zip(result.ranges, old.ranges, strict=True))
    return replace(result, ranges=tuple(pair[k not in member.formula.columns] for k, pair in pairs))


def _as_template(equation: Equation, data: Dataset) -> str:
    """With a left side, a sum that gives a proportion is not mistaken for its log-odds."""
    left = symbols_for([*data.columns, data.target])[-1]
    return f"{left} = {equation.form}" if TRIALS in data.per_row else equation.form


def _with_left_side(old: Result, equation: Equation, data: Dataset) -> str | None:
    """The template as written, if its left side holds here and leads to the saved formula."""
    text, formula = old.knowledge.template, equation.member.formula
    if not (text and left_side(text)):
        return None
    try:
        template = read_template(
            SUBSCRIPTED.sub(r"\1", text),
            data.columns,
            old.target,
            old.knowledge,
            equation.member.functions,
        ).solved(data)
    except InputError:
        return None
    solved = replace(equation.member, formula=template.form.formula)
    if lookups(formula):
        return text if not template.calls else None
    is_same = len(solved.formula.constants) == len(formula.constants) and not template.calls
    return text if is_same and replace(equation, member=solved).form == equation.form else None

"""Prepares a target of labels, successes or counts, and refuses what cannot apply to it."""

from __future__ import annotations

import logging
from dataclasses import replace

import numpy as np

from eqseek.data.classes import BERNOULLI, as_evidence
from eqseek.data.counts import EXPOSURE, NOISES_FOR, TRIALS, per_size, sizes_in
from eqseek.data.dataset import Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import SUBSCRIPTED
from eqseek.expression.names import symbols_for
from eqseek.expression.text import to_text
from eqseek.expression.user_functions import Functions
from eqseek.fitting.starts import linear_slots
from eqseek.kernels.evaluate import evaluate
from eqseek.model.named_templates import spelt_out
from eqseek.model.roles import roles, tagged
from eqseek.model.sums import summands
from eqseek.model.template_reader import left_side, read_template

_NEW_NOISES = {noise: role for role, noises in NOISES_FOR.items() for noise in noises}
del _NEW_NOISES["poisson"]
_ONE = Formula.number(1)
PROBES, PROBED_ROWS = 40, 500  # sets of constants, and rows, on which a template's range is seen


def is_counted(data: Dataset, known: Knowledge) -> bool:
    return bool(data.classes or sizes_in(data.per_row) or known.noise in _NEW_NOISES)


def noise_of(data: Dataset, known: Knowledge) -> str:
    role = (sizes_in(data.per_row) or [None])[0]
    what = "labels" if data.classes else f"counts with {role}" if role else f"{known.noise} counts"
    further = sorted(set(data.per_row) - {"offset", *([] if data.classes else [role])})
    if data.sigma is not None or further:
        given = further[0] if further else "weights" if data.noise == "weighted" else "sigma"
        advice = "; sample_weight weighs rows" * (data.sigma is not None)
        raise InputError(f"{what} have a scatter of their own, so leave out {given}{advice}")
    if known.loss != "squares":
        raise InputError(f"{what} are fitted by their likelihood; leave out the loss")
    allowed = (
        "auto",
        *NOISES_FOR[role or _NEW_NOISES.get(known.noise, TRIALS)] * (not data.classes),
    )
    if known.noise not in allowed:
        raise InputError(
            f"{what} cannot have {known.noise} noise; choose from: {' '.join(allowed)}"
        )
    if not (data.classes or role):
        _check_unsized(data, known.noise)
    return BERNOULLI if data.classes else known.noise


def _check_unsized(data: Dataset, noise: str) -> None:
    """Each row is then one trial, or one unit of exposure."""
    is_binomial = _NEW_NOISES[noise] == TRIALS
    if noise == "beta-binomial" or (is_binomial and not np.isin(data.y, (0, 1)).all()):
        raise InputError(f"{noise} noise needs each row's number of trials; give trials")
    try:
        per_size(data.y, data.target, {EXPOSURE: np.ones(len(data))})
    except InputError:
        raise InputError(
            f"counts are whole and not negative, but {data.target!r} is not; give the raw counts"
        ) from None


def labelled(data: Dataset, known: Knowledge) -> Dataset:
    """With a target of 1 for the formula's own class, and each row counted as its evidence."""
    if not data.classes:
        for name in (name for name in ("class_weight", "shrinkage") if vars(known)[name]):
            raise InputError(f"{name} is for a target of labels, which this is not; leave it out")
        return data
    y = np.asarray(data.y == data.classes.own, float)
    if not (np.ptp(y) or data.classes.is_joint):
        raise InputError(
            f"the rows that count are all of one class of {data.classes.column!r}; give rows of "
            "both, with weights above zero"
        )
    repeats = as_evidence(data.y, data.repeats, data.classes.labels, known.class_weight)
    rules = replace(data.rules, shrinks=known.shrinkage or known.template is None)
    return replace(data, y=y, repeats=repeats, recurring=True, rules=rules)


def with_link(data: Dataset, known: Knowledge, functions: Functions) -> Knowledge:
    """A template that is plainly on the other side of the logistic function is moved across it."""
    text, has_trials = known.template, TRIALS in data.per_row
    if text is None or not (data.classes or has_trials):
        return known
    if left_side(text):
        if data.classes:
            raise InputError("a template for labels gives their log-odds; leave out its left side")
        return known
    if data.classes and text.partition("(")[0].strip().lower() == "logistic":
        raise InputError(
            "a template for labels gives their log-odds, so the logistic curve is a line; give "
            "one such as 'a + b*x'"
        )
    if spelt_out(data, known, set()).template != text:
        return known
    subscripted = {match[1]: match[0] for match in SUBSCRIPTED.finditer(text)}
    template = read_template(
        SUBSCRIPTED.sub(r"\1", text), data.columns, data.target, known, functions
    )
    formula, log = template.form.formula, logging.getLogger("eqseek")
    if template.calls:
        return known
    if has_trials and _is_linear_predictor(formula):
        log.warning(
            "the template would not stay between 0 and 1, so it was read as the log-odds; to fit "
            "it to the proportion as it is, write the target's name and = before it"
        )
        return replace(known, template=f"1/(1 + exp(-({text})))")
    if data.classes and (inner := _log_odds_in(tagged(formula, 1))):
        log.warning("the template is a logistic function, so its argument was read as the log-odds")
        names = [template.form.unknowns[role - 1].name for role in roles(inner)]
        names = [subscripted.get(name, name) for name in names]
        return replace(known, template=to_text(inner, symbols_for(data.columns), names))
    if data.classes:
        _check_is_log_odds(formula, data)
    return known


def _check_is_log_odds(formula: Formula, data: Dataset) -> None:
    """As log-odds, a probit or any other probability could give only chances of 50% to 73%."""
    if len(linear_slots(formula)) == len(formula.constants) or not formula.columns:
        return
    X, rng = data.X[:PROBED_ROWS], np.random.default_rng(0)

    def is_probability(most: float) -> bool:
        draws = 10 ** rng.uniform(-3, np.log10(most), (PROBES, len(formula.constants)))
        draws[0] = 0.999 * most
        values = np.array([evaluate(formula.with_constants(each), X) for each in draws])
        return bool(np.isfinite(values).any() and not np.any((values < 0) | (values > 1)))

    way_out = (
        "to fit a probability itself, give a target of 0 and 1 and set the noise to binomial, on "
        "the command line or in SymbolicRegressor"
    )
    if is_probability(1e3):
        raise InputError(
            f"a template for labels gives their log-odds, but this one stays between 0 and 1; "
            f"{way_out}"
        )
    if is_probability(1):  # as one with a floor or a ceiling of its own does
        logging.getLogger("eqseek").warning("the template was read as the log-odds; %s", way_out)


def _is_linear_predictor(formula: Formula) -> bool:
    """An intercept and slopes, as a generalised linear model has."""
    has_intercept = any(len(part) == 1 and part.constants for _, part in summands(formula))
    is_linear = len(linear_slots(formula)) == len(formula.constants)
    return bool(formula.columns) and has_intercept and is_linear


def _log_odds_in(formula: Formula) -> Formula | None:
    """The u of sigmoid(u), 1/(1 + exp(-u)) or exp(u)/(1 + exp(u))."""
    name, parts = formula.split()
    if name == "sigmoid":
        return parts[0]
    sign, terms = parts[1].split() if name == "/" else ("", ())
    if sign != "+" or _ONE not in terms:
        return None
    power = terms[terms[0] == _ONE]
    if power.split()[0] != "exp" or parts[0] not in (_ONE, power):
        return None
    (inner,) = power.split()[1]
    if parts[0] == power:
        return inner
    return inner.split()[1][0] if inner.split()[0] == "neg" else Formula.apply("neg", inner)

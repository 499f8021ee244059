"""Replaces fitted constants by exact numbers, where that shortens the description.

Exponents become small fractions. Other constants become fractions, or multiples of pi and of
roots, only in an exact fit: under noise, 9.87 with its error must not turn into pi squared.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import islice

from eqseek.expression.formula import Formula
from eqseek.expression.lookups import level_slots
from eqseek.expression.operators import CODES
from eqseek.expression.parser import parse
from eqseek.fitting.starts import linear_slots
from eqseek.model.model import Model
from eqseek.selection.description_length import exponent_slots, number_cost
from eqseek.selection.fit import Fit

REACH = 6.0  # standard errors within which a number is worth a trial fit
EXPONENT_DENOMINATORS, FINE_ERROR = (1, 2, 3, 4, 5), 0.003  # fifths need an error below this
ONE_ERROR = 0.001  # a constant that is known less well may be near 1 by chance
LONGEST_TERM = 200  # of a fraction; past it, a decimal reads better
# A fraction f may stand in these forms. Each gives the f that would make a value, and its cost.
_FORMS: tuple[tuple[str, Callable[[float], float], float], ...] = (
    ("f", lambda v: v, 0),
    ("f*pi", lambda v: v / math.pi, 3),
    ("f/pi", lambda v: v * math.pi, 3),
    ("sqrt(f)", lambda v: v * v, 3),
    ("f*pi**2", lambda v: v / math.pi**2, 5),
    ("f/pi**2", lambda v: v * math.pi**2, 5),
    ("sqrt(f*pi)", lambda v: v * v / math.pi, 5),
    ("log(f)", lambda v: math.exp(min(v, 50)), 4),
    ("sqrt(f/pi)", lambda v: v * v * math.pi, 5),
)
SURPRISE = 3.0  # nats by which a match must be less likely than chance
RARITY = 1.5  # times its cost: laws hold numbers such as 7/22 more seldom than their length implies

Refit = Callable[[Formula, Model], Fit | None]  # a formula, and the model that it comes from


@cache
def _form(text: str) -> Formula:
    return parse(text, [], {"f": 1.0})


def _exact_number(value: float, error: float) -> Formula | None:
    """The simplest closed form within reach of a value, unless chance could have matched it."""
    size = abs(value)
    if not 1 / LONGEST_TERM**2 < size < LONGEST_TERM**2:
        return None
    reach = max(REACH * error / size, 1e-13)
    best, least = None, (-math.log(reach / REACH) - SURPRISE) / RARITY
    for text, undo, cost in _FORMS:
        ratio = Fraction(undo(size)).limit_denominator(LONGEST_TERM)
        if not 0 < ratio.numerator <= LONGEST_TERM or abs(ratio / undo(size) - 1) > 2 * reach:
            continue
        if text == "log(f)" and (ratio.denominator > 1 or ratio == 1):
            continue
        is_decimal = text == "f" and 100 % ratio.denominator == 0 and ratio.denominator >= 10
        cost += number_cost(float(ratio))
        if is_decimal and ratio.numerator > 1:
            return None  # 3.7 is left as it is written
        if cost < least or (text == "f" and ratio == 1):
            best, least = _form(text).substitute({0: Formula.number(float(ratio))}), cost
    return Formula.apply("neg", best) if best and value < 0 else best


def _exponent(value: float, error: float) -> Formula | None:
    """The small fraction that is cheapest, counting what its distance would add to the NLL."""
    nearest = [round(value * q) / q for q in EXPONENT_DENOMINATORS if q < 5 or error < FINE_ERROR]
    best = min(nearest, key=lambda n: number_cost(n) + ((n - value) / (error + 1e-14)) ** 2 / 2)
    return Formula.number(best) if abs(best - value) <= REACH * error + 1e-13 else None


def _coefficients_of_logs(formula: Formula) -> list[int]:
    """The places of the constants c in c*log(u), which are exponents in all but name."""
    nodes = list(formula)
    return [
        formula.slots[k - 1 - node.link]
        for k, node in enumerate(nodes)
        if node.op == CODES["*"] and nodes[k - 1].op == CODES["log"]
    ]


def _may_be_one(fit: Fit, slot: int, error: float) -> bool:
    """Whether it multiplies a logarithm, or is a precise inner constant, as in cos(1.00002*x)."""
    is_inner = not fit.rounding and error < ONE_ERROR and slot not in linear_slots(fit.formula)
    return is_inner or slot in _coefficients_of_logs(fit.formula)


def _options(fit: Fit) -> Iterator[dict[int, Formula]]:
    """Substitutions to try: all at once, then one at a time with the surest first."""
    exponents, errors = exponent_slots(fit.formula), fit.root.errors[fit.model.indices[0]].tolist()
    levels = level_slots(fit.formula)
    found: list[tuple[float, int, Formula]] = []
    for slot, (value, error) in enumerate(zip(fit.formula.constants, errors, strict=True)):
        if fit.model.unknowns[slot].name or (slot in fit.model.local and error < math.inf):
            continue
        if slot in levels:
            continue
        if error == math.inf:  # others can make up for it, so any value will do
            numbers = [Formula.number(v) for v in (0, math.copysign(1, value))]
        elif slot in exponents:
            numbers = [n for n in [_exponent(value, error)] if n]
        elif abs(value) <= REACH / 2 * error:
            numbers = [Formula.number(0)]
        elif abs(abs(value) - 1) < REACH * error and _may_be_one(fit, slot, error):
            numbers = [Formula.number(math.copysign(1, value))]
        else:
            numbers = [n for n in [fit.rounding and _exact_number(value, error)] if n]
        found += [(error / (abs(value) + 1e-300), slot, number) for number in numbers]
    found.sort(key=lambda option: option[0])
    together = {slot: number for doubt, slot, number in reversed(found) if doubt < math.inf}
    if len(together) > 1:
        yield together
    yield from ({slot: number} for _, slot, number in found)


def snap(fit: Fit, refit: Refit, trials: int, patience: int | None = None) -> Fit:
    """Snap for as long as the description shortens. `refit` simplifies, fits and scores.

    It gives up after `patience` failures in a row.
    """
    options = islice(_options(fit), patience)
    for _ in range(trials):
        option = next(options, None)
        if option is None:
            break
        trial = refit(fit.formula.substitute(option), fit.model)
        if trial and trial.length < fit.length:
            fit, options = trial, islice(_options(trial), patience)
    return fit

"""The formula and its constants, with their errors, for a paper. It needs the amsmath package."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from eqseek.data.classes import Classes
from eqseek.data.time_axis import TimeAxis
from eqseek.export.listing import Listing
from eqseek.expression.formula import Formula
from eqseek.expression.latex import escape, to_latex
from eqseek.expression.user_functions import Functions
from eqseek.result.constants import Constant, constant_key
from eqseek.result.equations import Equation

ERROR_DIGITS, ALL_DIGITS = 2, 17
SHIFT = 0.1  # standard errors by which rounding all the constants may move the fit
PLAIN_DECADES = range(-3, 5)


def printed_constants(equation: Equation) -> dict[str, Constant]:
    """Each to the second digit of its error, and further if correlated ones make that matter."""
    member, constants = equation.member, equation.constants
    values = member.model.parameters
    if member.uncertainty and len(values):
        decades = np.floor(
            np.log10(np.maximum(np.abs(np.vstack([values, member.stderrs])), 1e-300))
        )
        least = np.maximum(decades[0] - decades[1] + ERROR_DIGITS, 1)
        least = np.where(np.isinf(member.stderrs), ALL_DIGITS, least).astype(int)
        values = member.uncertainty.precision.round(values, SHIFT, least)
    pairs = zip(constants.items(), values.tolist(), strict=True)
    return {name: replace(constant, value=value) for (name, constant), value in pairs}


def decimal_parts(constant: Constant) -> tuple[str, str, int]:
    """The value and its error, if that is known, and the power of ten that multiplies both."""
    value, is_known = Decimal(repr(constant.value)).normalize(), 0 < constant.stderr < math.inf
    error = Decimal(f"{constant.stderr:.{ERROR_DIGITS - 1}e}" if is_known else 0)
    decade = max(abs(value), error).adjusted()
    power = 0 if decade in PLAIN_DECADES else decade
    value, error = value.scaleb(-power), error.scaleb(-power)
    places = max(0, *(-int(each.as_tuple().exponent) for each in (value, error) if each), 0)
    return f"{value:.{places}f}", f"{error:f}" if is_known else "", power


def quantity(constant: Constant) -> str:
    value, error, power = decimal_parts(constant)
    unit = "" if constant.unit in ("", "1") else rf" \; {_unit(constant.unit)}"
    text = rf"{value} \pm {error}" if error else value
    text = f"({text})" if error and (power or unit) else text
    remark = "" if error or math.isnan(constant.stderr) else r" \quad \text{(error unknown)}"
    return text + (rf" \times 10^{{{power}}}" if power else "") + unit + remark


def _unit(text: str) -> str:
    def part(match: re.Match[str]) -> str:
        if match[0] == "1":
            return "1"
        if match[1]:
            return f"^{{{match[1].strip('()')}}}"
        spelt = re.sub("[µμ]", r"\\textmu{}", escape(match[0]).replace("°", r"\textdegree{}"))
        return r"\," if match[0] == "*" else rf"\text{{{spelt}}}"

    return re.sub(r"\^(\(.*?\)|[\d.]+)|\*|[^*^/()]+", part, text)


def symbol(name: str) -> str:
    return to_latex(Formula.variable(0), [name])


def _left_side(listing: Listing) -> str:
    result = listing.result
    if classes := result.classes:
        return f"s_{{{classes.own + 1}}}" if classes.is_joint else r"\ln\frac{p}{1 - p}"
    per = rf"/\text{{{result.size_role}}}" if result.size_role else ""
    return symbol(listing.target) + per


def _class_legend(classes: Classes) -> str:
    k, event = (
        classes.own + 1,
        f"``{{}}{escape(classes.column)}'' is ``{{}}{escape(classes.label)}''",
    )
    chance = rf"e^{{s_{{{k}}}}}/\sum_j e^{{s_j}}" if classes.is_joint else "p"
    return f"${chance}$ is the probability that {event}"


def form(listing: Listing) -> str:
    """The equation, with its constants by name."""
    symbols = listing.equation.symbols
    names = [symbols[k] for k in listing.inputs]
    names += [f"{e.name}[{symbols[e.column]}]" if e.category else e.name for e in listing.entries]
    return f"{_left_side(listing)} = {to_latex(listing.formula, names, listing.functions)}"


def definitions(listing: Listing) -> Iterator[str]:
    """A line for each of the user's own functions."""
    for function in listing.functions:
        head = to_latex(function.body, function.arguments, Functions((function,)))
        body = to_latex(function.body, function.arguments, listing.functions.before(function))
        yield f"{head} &= {body}"


def write(listing: Listing) -> str:
    return "".join(map(_block, listing.outputs))


def _block(listing: Listing) -> str:
    result, equation = listing.result, listing.equation
    printed = printed_constants(equation)
    lines = [form(listing).replace(" = ", " &= ", 1)]
    for entry in listing.entries:
        for each in entry.values:
            label = "" if each.group is None else rf"^{{(\text{{{escape(each.group)}}})}}"
            label = rf"[\text{{{escape(str(each.group))}}}]" if entry.category else label
            constant = printed.get(constant_key(entry.name, each.group))
            value = (
                quantity(constant) if constant else rf"{each.value:g} \quad \text{{(reference)}}"
            )
            lines.append(f"{symbol(entry.name)}{label} &= {value}")
    lines += definitions(listing)
    named = [(listing.target, result.target)] * (not result.classes)
    named += [(equation.symbols[k], result.columns[k]) for k in listing.inputs]
    legend = [_class_legend(result.classes)] if result.classes else []
    timed = zip(listing.inputs, listing.axes, strict=True)
    return align(lines, named, [(equation.symbols[k], axis) for k, axis in timed if axis], legend)


def align(
    lines: Sequence[str],
    columns: Iterable[tuple[str, str]],
    times: Iterable[tuple[str, TimeAxis]],
    remarks: Sequence[str] = (),
) -> str:
    """The lines as one block, and what the symbols of some columns and times stand for."""
    legend = [*remarks]
    legend += [f"${symbol(own)}$ is ``{{}}{escape(name)}''" for own, name in columns if own != name]
    legend += [f"${symbol(own)}$ is in {axis}" for own, axis in times]
    text = "\\begin{align*}\n  " + " \\\\\n  ".join(lines) + "\n\\end{align*}\n"
    return text + (f"where {', '.join(legend)}.\n" if legend else "")

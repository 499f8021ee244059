"""Reads a template: a formula with constants to fit, and perhaps with functions to be found."""

from __future__ import annotations

import difflib
import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.assembly import variables
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.lookups import level_slots
from eqseek.expression.names import FUNCTIONS, split_unit, symbols_for
from eqseek.expression.parser import Calls, names_in, parse
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.kernels.evaluate import evaluate
from eqseek.model.left_sides import solve
from eqseek.model.model import Model, Unknown
from eqseek.model.roles import roles, tagged

MOST_CONSTANTS = 100
_UNKNOWN_FUNCTION = re.compile(r"[fgh](\d*|_\w+)", re.IGNORECASE)
_LEFT_SIDE = re.compile(r"[^=]*(?<![<>!])=(?!=)")
_HEADING = re.compile(r"([^\s(]+)\s*\(([^()]*)\)")  # as in p(T) = ...


class Call(NamedTuple):
    function: str
    arguments: tuple[Formula, ...]


class Sides(NamedTuple):
    """An equation whose left side is more than the target."""

    text: str  # of the left side
    left: Formula  # over the table's columns, and then the target
    right: Formula


@dataclass(frozen=True)
class Template:
    """Each call stands in `form` as a further column. Its constants have roles from one."""

    form: Model
    calls: tuple[Call, ...]
    width: int  # the table's own columns
    shared: frozenset[int] | None  # the places of those shared by groups; None leaves it open
    sides: Sides | None = None  # `form` is then left - right, until it is `solved`

    def solved(self, data: Dataset) -> Template:
        """With a form that gives the target. The rows decide between branches, such as ±sqrt."""
        if self.sides is None:
            return self
        formula = solve(self.sides.left, self.sides.right, data, self.sides.text)
        unknowns = [self.form.unknowns[role - 1] for role in roles(formula)]
        shared = self.shared and frozenset(roles(formula).index(k + 1) for k in self.shared)
        form = Model.of(tagged(formula, 1), dict(enumerate(unknowns, 1)))
        return replace(self, form=form, shared=shared)

    @property
    def functions(self) -> dict[str, int]:
        """The number of arguments of each unknown function."""
        return {call.function: len(call.arguments) for call in self.calls}

    @property
    def parts(self) -> list[Formula]:
        """All that the user wrote: the form, and the arguments of its calls."""
        return [self.form.formula, *(each for call in self.calls for each in call.arguments)]

    def calls_of(self, function: str) -> list[int]:
        return [k for k, call in enumerate(self.calls) if call.function == function]

    def arguments(self, function: str, X: Array) -> Array:
        """A function's own table: the rows of all its calls, one call after another."""
        calls = (self.calls[k].arguments for k in self.calls_of(function))
        return np.vstack([np.column_stack([evaluate(each, X) for each in own]) for own in calls])

    def local_slots(self, model: Model) -> list[int]:
        """The places, in a model made from it, of the constants that each group may have."""
        names = {u.name for k, u in enumerate(self.form.unknowns) if k not in (self.shared or ())}
        levels, unknowns = level_slots(model.formula), enumerate(model.unknowns)
        return [slot for slot, unknown in unknowns if unknown.name in names and slot not in levels]

    def fill(self, bodies: Mapping[str, Formula], values: Iterable[float] | None = None) -> Model:
        """With a formula over its arguments for each unknown function, and its own constants."""
        first, own, outer = len(self.form.unknowns) + 1, {}, self.form.formula
        for function in self.functions:
            own[function] = tagged(bodies[function], first)
            first += len(bodies[function].constants)
        parts = [own[call.function].compose(*call.arguments) for call in self.calls]
        outer = outer if values is None else outer.with_constants(values)
        whole = outer.compose(*variables(self.width), *parts)
        return Model.of(whole, dict(enumerate(self.form.unknowns, 1)))

    def split(self, formula: Formula) -> tuple[dict[str, Formula], list[float]] | None:
        """What `fill` would make this formula from; None if it is not of this template."""
        bodies: dict[str, Formula] = {}
        values: dict[int, float] = {}

        def match(pattern: Formula, part: Formula) -> bool:
            (name, patterns), (other, parts), node = (
                pattern.split(),
                part.split(),
                next(iter(pattern)),
            )
            if patterns:
                return name == other and all(map(match, patterns, parts))
            if pattern.columns and node.link >= self.width:
                call = self.calls[node.link - self.width]
                body = _over_arguments(part, call.arguments)
                return bool(body and bodies.setdefault(call.function, body))
            values[node.role] = next(iter(part)).value
            return not parts

        if not match(self.form.formula, formula):
            return None
        found = bodies, [values[role] for role in roles(self.form.formula)]
        return found if tagged(self.fill(*found).formula, 1) == tagged(formula, 1) else None

    def recognise(self, formula: Formula) -> Model | None:
        """The formula with its constants' names and bounds, if it is of this template."""
        found = self.split(formula)
        return found and self.fill(*found)


def _over_arguments(part: Formula, arguments: tuple[Formula, ...]) -> Formula | None:
    if part in arguments:
        return Formula.variable(arguments.index(part))
    name, operands = part.split()
    if not operands:
        return None if part.columns else part
    inner = [found for operand in operands if (found := _over_arguments(operand, arguments))]
    return Formula.apply(name, *inner) if len(inner) == len(operands) else None


def read_formula(text: str, columns: Sequence[str], functions: Functions = NO_FUNCTIONS) -> Formula:
    """A formula with nothing to fit. A left side may only give it a name."""
    indices, left = _spellings(columns), left_side(text)
    if left and not _heading(left, indices).isidentifier():
        raise InputError(f"the left side, {left}, is more than a name; solve the formula for it")
    functions.check_apart_from(indices)
    return _read(right_side(text), indices, calls=functions.call if functions else None)


def _read(
    text: str,
    indices: Mapping[str, int],
    constants: Mapping[str, float] | None = None,
    calls: Calls | None = None,
) -> Formula:
    """`indices` has each name that a column goes by."""
    spare = len(indices) + 1000  # calls are numbered from the width, so clear of the aliases

    def shifted(name: str, operands: list[Formula]) -> Formula | None:
        found = calls and calls(name, [restored(operand) for operand in operands])
        return found and found.with_columns({k: k + spare for k in found.columns})

    def restored(formula: Formula) -> Formula:
        order = list(indices.values())
        return formula.with_columns(
            {k: order[k] if k < len(order) else k - spare for k in formula.columns}
        )

    return restored(parse(text, list(indices), constants, calls and shifted))


def left_side(text: str) -> str:
    left = _LEFT_SIDE.match(text)
    return " ".join(left[0][:-1].split()) if left else ""


def _heading(left: str, indices: Mapping[str, int]) -> str:
    """The p of p(T), which only lists the inputs. Any other left side is returned whole."""
    match = _HEADING.fullmatch(left := _folded(left))
    if not match or match[1] in (*FUNCTIONS, "ln"):
        return left
    return match[1] if all(name.strip() in indices for name in match[2].split(",")) else left


def right_side(text: str) -> str:
    """Blanks keep the positions that errors give."""
    left = _LEFT_SIDE.match(text)
    return " " * left.end() + text[left.end() :] if left else text


def _spellings(columns: Sequence[str]) -> dict[str, int]:
    indices = {symbol: k for k, symbol in enumerate(symbols_for(columns))}
    for k, column in enumerate(columns):
        if (bare := _folded(split_unit(column)[0])).isidentifier():
            indices.setdefault(bare, k)
    return indices


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name)


def read_template(
    text: str,
    columns: Sequence[str],
    target: str,
    known: Knowledge,
    functions: Functions = NO_FUNCTIONS,
) -> Template:
    indices, left = _spellings(columns), left_side(text)
    own = _target_spellings(left, columns, target)
    reserved = {"pi", *FUNCTIONS, *functions.by_name, *indices}
    on_left = [name for name in names_in(left) if own and name not in (*reserved, *own)]
    names = [n for n in dict.fromkeys(on_left + names_in(right_side(text))) if n not in reserved]
    if len(names) > MOST_CONSTANTS:
        raise InputError(f"the template has {len(names)} constants; use at most {MOST_CONSTANTS}")
    calls: list[Call] = []

    def stand_in(name: str, operands: list[Formula]) -> Formula | None:
        if name in functions.by_name:
            return functions.call(name, operands)
        over_columns = len(name) == 1 and all(len(o) == len(o.columns) == 1 for o in operands)
        if not (over_columns or _UNKNOWN_FUNCTION.fullmatch(name)):
            return None
        calls.append(_call(name, operands, calls, len(columns)))
        return Formula.variable(len(columns) + len(calls) - 1)

    # With its place as each constant's value, the formula tells which is which.
    numbered = {name: k for k, name in enumerate(names)}
    formula = _read(right_side(text), indices, numbered, stand_in)
    formula = _tied_by_value(formula)  # a user's function may repeat an argument
    if own:
        first = _read_left(
            text, indices | own, {name: numbered[name] for name in on_left}, functions
        )
        formula = _tied_by_value(Formula.apply("-", first, formula))
    names = [names[int(place)] for place in formula.constants]
    parts = [formula, *(argument for call in calls for argument in call.arguments)]
    _check_names(names, parts, columns, target, known)
    start = {_folded(name): value for name, value in known.start.items()}
    bounds = {_folded(name): pair for name, pair in known.bounds.items()}
    unknowns = [_unknown(name, start.get(name), bounds.get(name, (None, None))) for name in names]
    values = (start.get(u.name, min(max(1.0, u.low), u.high)) for u in unknowns)
    formula = tagged(formula.with_constants(values), 1)
    form = Model.of(formula, dict(zip(roles(formula), unknowns, strict=True)))
    is_open = known.shared == ("auto",) and "auto" not in names
    shared = None if is_open else frozenset(names.index(_folded(name)) for name in known.shared)
    sides = Sides(left, *formula.split()[1]) if own else None
    return Template(form, tuple(calls), len(columns), shared, sides)


def _target_spellings(left: str, columns: Sequence[str], target: str) -> dict[str, int]:
    """The names that the target has in a left side, with its place; none if it stands alone."""
    indices = _spellings(columns)
    names = [name for name in _spellings([target]) if name not in indices]
    names += ["y"] * ("y" not in indices and not set(names) & set(names_in(left)))
    heading = _heading(left, indices)
    if not left or left == target or heading in names or heading == "f" != left:
        return {}
    if not set(names) & set(names_in(left)):
        raise InputError(
            f"the left side, {left}, does not hold the target, {symbols_for([target])[0]!r}; "
            "correct it, or choose another target"
        )
    return dict.fromkeys(names, len(columns))


def _read_left(
    text: str, indices: Mapping[str, int], constants: Mapping[str, float], functions: Functions
) -> Formula:
    try:
        return _read(
            text.partition("=")[0], indices, constants, functions.call if functions else None
        )
    except InputError as error:
        raise InputError(f"in the left side, {left_side(text)}: {error}") from None


def _tied_by_value(formula: Formula) -> Formula:
    return Formula.of(
        node if node.role == FIXED else node._replace(role=int(node.value) + 1) for node in formula
    )


def _call(name: str, operands: list[Formula], earlier: list[Call], width: int) -> Call:
    if any(column >= width for operand in operands for column in operand.columns):
        raise InputError(f"the template has an unknown function inside {name}; make them one")
    if any(operand.constants for operand in operands):
        raise InputError(
            f"the template has a constant inside {name}(...); check the columns' names, and "
            f"leave constants for the search of {name} to supply"
        )
    if any(call.function == name and len(call.arguments) != len(operands) for call in earlier):
        raise InputError(f"the calls of {name} differ in their number of arguments; rename one")
    return Call(name, tuple(operands))


def _unknown(name: str, start: float | None, bounds: tuple[float | None, float | None]) -> Unknown:
    low = -math.inf if bounds[0] is None else bounds[0]
    high = math.inf if bounds[1] is None else bounds[1]
    if start is not None and not low <= start <= high:
        raise InputError(f"the start of {name!r}, {start:g}, is outside its bounds; move either")
    return Unknown(name, low, high, start is not None)


def _check_names(
    names: list[str], parts: list[Formula], columns: Sequence[str], target: str, known: Knowledge
) -> None:
    """Any unknown name is a constant, so a mistyped column would pass for one."""
    shared = [name for name in known.shared if name != "auto" or len(known.shared) > 1]
    for what, given in (("start", known.start), ("bounds", known.bounds), ("shared", shared)):
        for name in (name for name in given if _folded(name) not in names):
            listed = f"its constants are {', '.join(names)}" if names else "it has none"
            raise InputError(f"{what} names {name!r}, which is not a template's constant; {listed}")
    symbols, used = symbols_for(columns), {k for part in parts for k in part.columns}
    idle = {symbol.casefold(): symbol for k, symbol in enumerate(symbols) if k not in used}
    if not used and len(names) > 1:
        listed = ", ".join(symbols[:12])
        raise InputError(f"the template reads no column; write it in terms of {listed}")
    for name in (name for name in names if name not in (*known.start, *known.bounds)):
        if name == symbols_for([target])[0]:
            raise InputError(
                f"the template uses the target, {name!r}, on its right side; keep it to the left "
                "of an =, or choose another target"
            )
        for close in difflib.get_close_matches(name.casefold(), idle, n=1, cutoff=0.75):
            doubt = f"{name!r} in the template is not a column; did you mean {idle[close]!r}?"
            if len(name) > 2:
                raise InputError(f"{doubt} If it is a constant, give it a start")
            logging.getLogger("eqseek").warning("%s It is fitted as a constant", doubt)

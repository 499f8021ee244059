"""Reads a formula or a template that the user wrote over a table's columns."""

from __future__ import annotations

import difflib
import logging
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence

from eqseek.data.knowledge import Knowledge
from eqseek.errors import InputError
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.names import FUNCTIONS, split_unit, symbols_for
from eqseek.expression.parser import Calls, names_in, parse
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.model.model import Model, Unknown
from eqseek.model.roles import roles, tagged
from eqseek.model.templates import Call, Sides, Template

MOST_CONSTANTS = 100
_UNKNOWN_FUNCTION = re.compile(r"[fgh](\d*|_\w+)", re.IGNORECASE)
_LEFT_SIDE = re.compile(r"[^=]*(?<![<>!])=(?!=)")
_HEADING = re.compile(r"([^\s(]+)\s*\(([^()]*)\)")  # as in p(T) = ...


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
    if "e" in names and "e" not in (*known.start, *known.bounds):
        _check_not_euler(formula, numbered["e"])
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


def _check_not_euler(formula: Formula, place: int) -> None:
    """In e^(-t/tau), a fitted e would fit just as well, and leave tau with any value at all."""
    doubt = "e in the template is not Euler's number; for that, write exp(...)"
    pending = [formula]
    while pending:
        name, operands = pending.pop().split()
        pending += [each for each in operands if len(each) > 1]
        is_power = name == "**" and len(operands[0]) == 1 and operands[0].constants == [place]
        if is_power and operands[1].constants:
            raise InputError(f"{doubt}. If it is a constant to fit, give it a start")
        if is_power and operands[1].columns:
            logging.getLogger("eqseek").warning("%s. It is fitted as a constant", doubt)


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

"""Reads the definitions of the user's own functions. A choice of operators holds them as text."""

from __future__ import annotations

import graphlib
import keyword
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.names import FUNCTIONS
from eqseek.expression.operators import ALL_OPERATORS
from eqseek.expression.parser import MAX_LENGTH, names_in, parse
from eqseek.expression.user_functions import Function, Functions

# What evolution has room for. Bodies are counted in nodes, with their own calls written out.
MOST_FUNCTIONS, MOST_ARGUMENTS, LONGEST_BODY, ALL_BODIES = 32, 8, 200, 512
EXAMPLE = "softplus(x) = log(1 + exp(x))"
_HEAD = re.compile(r"(?<!\w)(\w+)\s*\(([^()]*)\)\s*=(?!=)")
_TAKEN = frozenset({*ALL_OPERATORS, "ln", "pow", "power", "pi"})


class Definition(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    body: str

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.arguments)}) = {self.body}"


def split_definitions(text: str) -> tuple[str, list[Definition]]:
    """The text without them, and them. One ends at the next, a semicolon or a bare comma."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the operators have {len(text)} characters; shorten them")
    rest, *pieces = _HEAD.split(unicodedata.normalize("NFKC", text))
    found = []
    for name, arguments, tail in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        end = _end_of_body(tail)
        listed = tuple(each.strip() for each in arguments.split(","))
        found.append(Definition(name, listed, " ".join(tail[:end].split())))
        rest += " " + tail[end:]
    if set(rest) & set("=()"):
        raise InputError(f"cannot read {rest.strip()[:60]!r}; define a function as in {EXAMPLE}")
    return rest, found


def _end_of_body(text: str) -> int:
    depth = 0
    for place, letter in enumerate(text):
        depth += (letter == "(") - (letter == ")")
        if letter == ";" or (letter == "," and not depth):
            return place
    return len(text)


@lru_cache(maxsize=64)
def functions_of(operators: frozenset[str]) -> Functions:
    """Those that a choice of operators defines."""
    texts = sorted(text for text in operators if "(" in text)
    functions = Functions()
    for definition in _in_order(each for text in texts for each in split_definitions(text)[1]):
        functions = Functions((*functions, _function(definition, functions)))
    if sum(len(function.body) for function in functions) > ALL_BODIES:
        raise InputError(f"the functions' sizes add up to more than {ALL_BODIES}; define fewer")
    return functions


def _in_order(definitions: Iterable[Definition]) -> list[Definition]:
    """With each after those that it calls."""
    by_name: dict[str, Definition] = {}
    for definition in definitions:
        if by_name.setdefault(definition.name, definition) != definition:
            raise InputError(f"the function {definition.name!r} is defined twice; rename one")
    if len(by_name) > MOST_FUNCTIONS:
        raise InputError(f"{len(by_name)} functions are defined; keep to {MOST_FUNCTIONS}")
    for definition in by_name.values():
        _check_names(definition, by_name)
    calls = {
        name: [called for called in re.findall(r"(?<!\w)(\w+) ?\(", each.body) if called in by_name]
        for name, each in by_name.items()
    }
    try:
        return [by_name[name] for name in graphlib.TopologicalSorter(calls).static_order()]
    except graphlib.CycleError as error:
        chain = " calls ".join(error.args[1][::-1])
        raise InputError(f"a function is recursive: {chain}; write it out without that") from None


def _check_names(definition: Definition, defined: Iterable[str]) -> None:
    name, arguments, _ = definition
    if name in _TAKEN:
        advice = f"list {name} among the operators, or " * (name in ALL_OPERATORS)
        raise InputError(f"{name!r} already has a meaning; {advice}give the function another name")
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        raise InputError(f"a function cannot be called {name!r}; choose another name")
    if len(arguments) > MOST_ARGUMENTS:
        raise InputError(f"{name} has {len(arguments)} arguments; keep to {MOST_ARGUMENTS}")
    for each in arguments:
        if not each.isidentifier() or keyword.iskeyword(each):
            raise InputError(f"the arguments of {name} must be names, as in {EXAMPLE}")
        if arguments.count(each) > 1 or each in (*FUNCTIONS, *defined):
            raise InputError(f"the argument {each!r} of {name} reuses a name; rename it")


def _function(definition: Definition, earlier: Functions) -> Function:
    name, arguments, text = definition
    for other in (each for each in names_in(text) if each not in (*arguments, "pi", *_TAKEN)):
        raise InputError(
            f"{name} reads {other!r}, which is not one of its arguments; make it one, or end the "
            "definition with a semicolon before it"
        )
    try:
        body = parse(text, arguments, calls=earlier.call if earlier else None)
    except InputError as error:
        raise InputError(f"in the function {name}: {error}") from None
    for unused in (each for k, each in enumerate(arguments) if k not in body.columns):
        raise InputError(f"{name} does not use its argument {unused!r}; leave that out")
    if len(body) == 1:
        raise InputError(f"{name} only repeats its argument; leave it out")
    if len(body) > LONGEST_BODY:
        raise InputError(f"{name} has size {len(body)} when written out; keep to {LONGEST_BODY}")
    return Function(name, arguments, body, str(definition))

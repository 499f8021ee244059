"""Tells whether a formula is, node for node, a standard model or a combination of them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from eqseek.catalogue.composite import Composite, Part, Term, summands
from eqseek.catalogue.entries import Entry, all_entries
from eqseek.expression.formula import FIXED, FREE, Formula, Node
from eqseek.expression.operators import CODES, CONSTANT, VARIABLE

LONGEST_SUM, LONGEST_FACTOR = 5, 2  # of one entry: its terms, and its multiplications
WRONG_SIGN_COST = 3.0  # of a negative amplitude. Another constant's sign decides what curve it is

_SHIFT_OPS = bytes([CONSTANT, CODES["-"]])
_Key = tuple[tuple[int, float], ...]


class _Found(NamedTuple):
    """A part, with every entry that is written so."""

    entries: tuple[Entry, ...]
    columns: tuple[int, ...]
    origins: tuple[float, ...]


@lru_cache(maxsize=256)
def recognise(formula: Formula) -> Composite | None:
    """Of entries that are written alike, such as growth and decay, the signs choose one."""
    layout = _layout(formula.skeleton)
    if layout is None:
        return None
    terms, has_level = layout
    values = iter(formula.constants)

    def choose(place: int, found: _Found) -> Part:
        count = len(found.entries[0].parameters)
        own = tuple(1.0 if place and not k else next(values) for k in range(count))
        is_alone = len(terms) == len(terms[0]) == 1

        def doubt(entry: Entry) -> tuple[bool, bool, float]:
            is_unusual = is_alone and bool(entry.level) != has_level
            return sign_cost(entry, own) == math.inf, is_unusual, entry.cost

        return Part(min(found.entries, key=doubt), found.columns, found.origins, own)

    chosen: tuple[Term, ...] = tuple(tuple(choose(*f) for f in enumerate(t)) for t in terms)
    return Composite(chosen, next(values, None))


def untagged(formula: Formula) -> Formula:
    """A template's constants all have roles of their own, though few are tied."""
    uses = Counter(formula.nodes["role"].tolist())
    if max(uses) <= FREE:
        return formula
    return Formula.of(
        node._replace(role=FREE) if node.role > FREE and uses[node.role] == 1 else node
        for node in formula
    )


def sign_cost(entry: Entry, values: Sequence[float]) -> float:
    return sum(
        WRONG_SIGN_COST if each.role.is_linear else math.inf
        for each, value in zip(entry.parameters, values, strict=True)
        if not each.role.is_signed and value * each.sign < 0
    )


@lru_cache(maxsize=8192)
def _layout(skeleton: Formula) -> tuple[tuple[tuple[_Found, ...], ...], bool] | None:
    addends = summands(untagged(skeleton))
    has_level = len(addends[-1]) == len(addends[-1].constants) == 1
    addends = addends[:-1] if has_level else addends
    whole = _find(addends, None) if addends else None
    terms = [(whole,)] if whole else _terms(addends)
    if terms is None:
        return None
    # A constant that two parts share, or two polynomials in one column, make some other model.
    count = sum(len(f.entries[0].parameters) - (k > 0) for t in terms for k, f in enumerate(t))
    linear = [frozenset(t[0].columns) for t in terms if t[0].entries[0].is_linear]
    is_sound = count + has_level == len(skeleton.constants) and len(set(linear)) == len(linear)
    return (tuple(terms), has_level) if is_sound else None


def _terms(addends: Sequence[Formula]) -> list[tuple[_Found, ...]] | None:
    """Each takes as many of the addends as it can."""
    if not addends:
        return []
    for count in range(min(len(addends), LONGEST_SUM), 0, -1):
        found = _find(addends[:count], "term")
        term = (found,) if found else _factors(addends[0]) if count == 1 else None
        if term:
            rest = _terms(addends[count:])
            return None if rest is None else [term, *rest]
    return None


def _factors(formula: Formula) -> tuple[_Found, ...] | None:
    """Of an amplitude times a factor for each of some columns."""
    if len(formula) == len(formula.constants) == 1:
        return ()
    for rest, last in _peeled(formula):
        found = _find([last], "factor")
        others = _factors(rest) if found else None
        if found and others is not None and all(f.columns != found.columns for f in others):
            return (*others, found)
    return None


def _peeled(formula: Formula) -> Iterator[tuple[Formula, Formula]]:
    """The start of a product, and its end with a constant in place of that start."""
    rest = formula
    for _ in range(LONGEST_FACTOR):
        name, operands = rest.split()
        if name not in ("*", "/"):
            return
        rest = operands[0]
        yield rest, Formula(Formula.constant(1.0).code + formula.code[len(rest.code) :])


def _find(addends: Sequence[Formula], use: str | None) -> _Found | None:
    if _outline(addends) not in _outlines():  # a quick test first, which most formulas fail
        return None
    nodes = [node for addend in addends for node in addend]
    for shifts in (False, True):
        key, origins = _key(nodes, shifts)
        entries = tuple(
            entry
            for entry in _index().get(key, ())
            if (entry.shifts or not shifts) and (use is None or use in entry.combines)
        )
        if entries:
            order = [list(origins)[k] for k in _input_places(entries[0])]
            return _Found(entries, tuple(order), tuple(origins[column] for column in order))
    return None


def _outline(addends: Sequence[Formula]) -> bytes:
    """Their operators, but for the subtractions that an origin may add."""
    return b"".join([addend.ops for addend in addends]).translate(None, _SHIFT_OPS)


@cache
def _outlines() -> set[bytes]:
    return {_outline(summands(entry.core)) for entry in all_entries()}


@cache
def _input_places(entry: Entry) -> list[int]:
    """For each input, how many others the formula reads before it."""
    met = list(dict.fromkeys(node.link for node in entry.core if node.op == VARIABLE))
    return [met.index(k) for k in range(len(met))]


def _key(nodes: Sequence[Node], shifts: bool) -> tuple[_Key, dict[int, float]]:
    """Equal for one form on any columns. With `shifts`, x - 1970 is x with that origin."""
    key: list[tuple[int, float]] = []
    origins: dict[int, float] = {}
    ties: dict[int, int] = {}
    place = 0
    while place < len(nodes):
        node, after = nodes[place], nodes[place + 1 : place + 3]
        if node.op == VARIABLE:
            is_shifted = shifts and [n.op for n in after] == [CONSTANT, CODES["-"]]
            origin = after[0].value if is_shifted and after[0].role == FIXED else 0.0
            if origins.setdefault(node.link, origin) != origin:
                return (), {}
            key.append((VARIABLE, list(origins).index(node.link)))
            place += 2 * bool(origin)
        elif node.op == CONSTANT and node.role != FIXED:
            key.append((-1, 0 if node.role == FREE else ties.setdefault(node.role, len(ties) + 1)))
        else:
            key.append((node.op, node.value))
        place += 1
    return tuple(key), origins


@cache
def _index() -> dict[_Key, list[Entry]]:
    index: dict[_Key, list[Entry]] = {}
    for entry in all_entries():
        nodes = [node for addend in summands(entry.core) for node in addend]
        index.setdefault(_key(nodes, False)[0], []).append(entry)
    return index

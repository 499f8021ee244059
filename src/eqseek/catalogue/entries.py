"""The catalogue's entries, read from the TOML files in `models/`. docs/models.md has the format."""

from __future__ import annotations

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

from eqseek.catalogue.roles import Role
from eqseek.errors import InputError
from eqseek.expression.formula import FREE, Formula
from eqseek.expression.operators import CODES, CONSTANT, Operator
from eqseek.expression.parser import names_in, parse

INPUTS = ("x", "z")
# Minus the logarithm of each entry's share of use, in nats above a constant. A "named" entry is
# another's curve with other constants, or needs an input of one kind, such as a pH. So it is
# fitted only when it is asked for.
USE_COSTS = {"ubiquitous": 2.0, "common": 3.5, "known": 5.0, "rare": 8.0, "named": float("inf")}


class Parameter(NamedTuple):
    """One of an entry's constants."""

    name: str
    role: Role
    meaning: str
    sign: int = 1  # -1 where a formula holds its negative, as exp(-0.3*x) does of the rate


@dataclass(frozen=True, eq=False)
class Entry:
    key: str
    name: str
    field: str
    use: str
    text: str  # the formula, in x and perhaps z
    described: Mapping[str, tuple[str, str]]  # each constant's role and meaning
    aliases: tuple[str, ...] = ()
    derived: tuple[tuple[str, str], ...] = ()  # names, and formulas in the constants and x0
    shifts: bool = False  # whether counting x from another origin gives the same curves
    combines: tuple[str, ...] = ()  # as a "term" of a sum, and as a "factor" for one input

    def __reduce__(self) -> tuple[Any, ...]:
        return find_entry, (self.key,)

    @property
    def cost(self) -> float:
        return USE_COSTS[self.use]

    @cached_property
    def width(self) -> int:
        """The number of inputs."""
        return len(self.core.columns)

    @cached_property
    def level(self) -> Parameter | None:
        """The constant that is added last, if there is one."""
        name, (role, meaning) = list(self.described.items())[-1]
        return Parameter(name, Role.of(role), meaning) if role == "level" else None

    @property
    def core(self) -> Formula:
        """The formula without its level. Its constants are `parameters`."""
        return self._read[0]

    @cached_property
    def skeleton(self) -> Formula:
        return self.core.skeleton

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._read[1]

    @cached_property
    def is_linear(self) -> bool:
        return all(each.role.is_linear for each in self.parameters)

    @cached_property
    def is_peak(self) -> bool:
        """Whether its constants are a height, a centre and a width, and no others."""
        kinds = [each.role.kind for each in self.parameters]
        return kinds[1:] == ["centre", "width"] and self.field != "piecewise"

    @cached_property
    def _read(self) -> tuple[Formula, tuple[Parameter, ...]]:
        whole = parse(self.text, INPUTS, dict.fromkeys(self.described, 1.0))
        core = with_signed_constants(whole.split()[1][0] if self.level else whole)
        names = [name for name in names_in(self.text) if name in self.described]
        return core, tuple(
            Parameter(name, Role.of(self.described[name][0]), self.described[name][1], int(sign))
            for name, sign in zip(names, core.constants, strict=False)
        )


def with_signed_constants(formula: Formula) -> Formula:
    """With a negative constant for each negated one, as the search would write it."""

    def branch(row: Operator, *operands: Formula) -> Formula:
        first = next(iter(operands[0]))
        if (
            row.code == CODES["neg"]
            and len(operands[0]) == 1
            and first.role == FREE
            and first.op == CONSTANT
        ):
            return Formula.constant(-first.value)
        return Formula.apply(row.name, *operands)

    return formula.fold(lambda node: Formula.of([node]), branch)


@cache
def all_entries() -> tuple[Entry, ...]:
    """From the most used."""
    paths = sorted(files(__package__).joinpath("models").iterdir(), key=lambda path: path.name)
    tables = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    entries = [_entry(key, **fields) for table in tables for key, fields in table.items()]
    return tuple(sorted(entries, key=lambda entry: entry.cost))


def _entry(key: str, formula: str, constants: Mapping[str, Any], **fields: Any) -> Entry:
    fields |= {name: tuple(fields.get(name, ())) for name in ("aliases", "combines")}
    fields["derived"] = tuple(fields.get("derived", {}).items())
    return Entry(key, text=formula, described=constants, **fields)


@cache
def can_be(entry: Entry, use: str) -> bool:
    """Whether it, or an entry that differs only by a level, combines as a term or a factor."""
    return any(use in other.combines and other.core == entry.core for other in all_entries())


def _folded(name: str) -> str:
    """Without case, accents, spaces and hyphens."""
    return re.sub(
        r"[\s_',\u2019\u0300-\u036f\u2013-]", "", unicodedata.normalize("NFKD", name)
    ).lower()


@cache
def _by_name() -> dict[str, Entry]:
    return {
        _folded(name): entry
        for entry in all_entries()
        for name in (entry.key, entry.name, *entry.aliases)
    }


def entry_named(name: str) -> Entry | None:
    return _by_name().get(_folded(name))


def near_names(name: str) -> list[str]:
    """The keys of the entries that a mistyped name may mean."""
    close = difflib.get_close_matches(_folded(name), _by_name(), n=3, cutoff=0.8)
    return list(dict.fromkeys(_by_name()[each].key for each in close))


def find_entry(name: str) -> Entry:
    if entry := entry_named(name):
        return entry
    keys = near_names(name)
    advice = f"did you mean {' or '.join(keys)}? " if keys else ""
    raise InputError(f"no standard model is named {name!r}; {advice}`eqseek models` lists them")

"""The quantities that a user derives from a fit's constants, such as log(2)/k."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.names import FUNCTIONS, symbols_for
from eqseek.expression.parser import names_in, parse
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.result.constants import Constant, constant_key
from eqseek.result.group_table import group_table
from eqseek.result.quantities import Parameters, Quantity

_NAMED = re.compile(r"([^=<>!()\[\]]*)=(?!=)(.*)", re.DOTALL)
_ONE_GROUP = re.compile(r"\w+\[[^\[\]]*\]")  # as in k[A]
_ByGroup = dict[str | None, Quantity]  # with one entry, for None, if every group shares it
Derived = Quantity | dict[str, Quantity]


def split_name(text: str) -> tuple[str, str]:
    """The name and the formula of `t_half = log(2)/k`. A bare formula is its own name."""
    match = _NAMED.fullmatch(text)
    name, formula = (" ".join(part.split()) for part in (match.groups() if match else (text, text)))
    return name or formula, formula


def check_syntax(texts: Iterable[str], functions: Functions) -> None:
    """Before a fit, when the constants' names may not be known."""
    for _, text in map(split_name, texts):
        plain = _ONE_GROUP.sub("k", text)
        try:
            parse(plain, names_in(plain), calls=functions.call if functions else None)
        except InputError as error:
            raise InputError(f"in the derived quantity {text!r}: {error}") from None


class Deriver:
    """Evaluates formulas in a fit's constants, for any kind of model.

    `constants` are in the order of their `uncertainty`, with keys such as k[A] for those that
    differ by group. `further` gives other quantities by name, and is called only when needed.
    """

    def __init__(
        self,
        constants: Mapping[str, Constant],
        functions: Functions = NO_FUNCTIONS,
        further: Callable[[], Mapping[str, Quantity]] = dict,
    ) -> None:
        own = list(constants.values())
        values, errors = np.array([each.value for each in own]), [each.stderr for each in own]
        self._parameters = Parameters(values, errors, own[0].uncertainty if own else None)
        self._functions, self._give_further = functions, further
        self._known = _by_name(
            {
                key: Quantity(**vars(each), slopes={place: 1.0})
                for place, (key, each) in enumerate(constants.items())
            }
        )

    @cached_property
    def _further(self) -> dict[str, _ByGroup]:
        found = _by_name(self._give_further())
        return dict(zip(symbols_for(list(found)), found.values(), strict=True))  # as half_life

    def derive(self, text: str) -> Derived:
        """One quantity; or one for each group, by its label, if it differs between them."""
        if not isinstance(text, str):
            raise InputError(f"the derived quantity is {text!r}; give text such as 'log(2)/k'")
        found = self._derive(text)[1]
        return found.get(None) or {str(label): each for label, each in found.items()}

    def derive_all(
        self, texts: Iterable[str], faults: list[str] | None = None
    ) -> dict[str, Quantity]:
        """Keyed as constants are. Each may use those before it. Given `faults`, errors go there."""
        table: dict[str, Quantity] = {}
        for text in texts:
            try:
                name, found = self._derive(text)
            except InputError as error:
                if faults is None:
                    raise
                faults.append(str(error))
                continue
            self._known[name] = found
            table |= {constant_key(name, label): each for label, each in found.items()}
        return table

    @np.errstate(all="ignore")
    def _derive(self, given: str) -> tuple[str, _ByGroup]:
        name, text = split_name(given)
        if name != text and name in self._known:
            raise InputError(f"{name!r} already names a value; give {text!r} another name")
        keys = list(dict.fromkeys(_ONE_GROUP.findall(text)))
        plain = _ONE_GROUP.sub(lambda match: f"_{keys.index(match[0])}_", text)
        spelt = {f"_{k}_": key for k, key in enumerate(keys)}
        names = [n for n in names_in(plain) if n in self._known or n not in ("pi", *FUNCTIONS)]
        try:
            formula = parse(plain, names, calls=self._functions.call if self._functions else None)
            arguments = [self._look_up(spelt.get(each, each)) for each in names]
        except InputError as error:
            raise InputError(f"cannot derive {text!r}: {error}") from None
        labels = next((list(each) for each in arguments if None not in each), [None])
        kinds = {next(iter(each.values())).category for each in arguments if None not in each}
        if len(kinds) > 1:
            raise InputError(f"{text!r} mixes values by different labels; choose one, as in k[A]")
        found, category = {}, next(iter(kinds), None)
        for label in labels:
            own = [each.get(None) or each[label] for each in arguments]
            quantity = self._parameters.apply(formula, own)
            found[label] = replace(
                quantity, group=label, category=category, meaning=text * (name != text)
            )
        return name, found

    def _look_up(self, key: str) -> _ByGroup:
        name, _, label = key.removesuffix("]").partition("[")
        found = self._known.get(name) or self._further.get(name)
        if not found:
            listed = ", ".join(dict.fromkeys([*self._known, *self._further]))
            advice = f"choose from: {listed}" if listed else "it has none"
            raise InputError(f"the model has no constant {name!r}; {advice}")
        if label and label not in found:
            advice = "it is shared" if None in found else f"write {name}[{next(iter(found))}]"
            raise InputError(f"{name} has no value for a group {label!r}; {advice}")
        return {None: found[label]} if label else found


def _by_name(quantities: Mapping[str, Quantity]) -> dict[str, _ByGroup]:
    table: dict[str, _ByGroup] = {}
    for key, each in quantities.items():
        table.setdefault(_name(key, each), {})[each.group] = each
    return table


def _name(key: str, quantity: Quantity) -> str:
    return key if quantity.group is None else key.removesuffix(f"[{quantity.group}]")


def derived_lines(quantities: Mapping[str, Quantity], title: str = "group") -> list[str]:
    """`title` heads the groups' labels."""
    shared = ((name, each) for name, each in quantities.items() if each.group is None)
    named = (f"{name} = {each}   {each.meaning}".rstrip() for name, each in shared)
    return [*named, *group_table(quantities, title)]

"""A Fortran 2008 module, in free form, with one function: elemental, unless it gives an array."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from eqseek.export import levels
from eqseek.export.dialect import Dialect, FunctionSource
from eqseek.export.listing import Listing, Names, remark
from eqseek.expression.names import FUNCTIONS

HAS_FLOAT32 = True
WIDTH = 100  # the standard allows 132
_RESERVED = re.compile(
    "|".join(FUNCTIONS)
    + r"|erfc|bessel_j[01]|merge|char|kind|dp|group|ieee_\w+|step\d+|values_\d+|\w+_module",
    re.IGNORECASE,
)


def _number(value: float) -> str:
    return repr(value).replace("e", "d") if "e" in repr(value) else f"{value!r}d0"


def _dialect(listing: Listing) -> Dialect:
    dialect = Dialect("fortran", _number, lambda row: row.name, has_steps=True, has_lambertw=False)
    if not listing.is_single:
        return dialect
    return replace(dialect, number=listing.number, respell=lambda text: text.replace("d0", ".0"))


def _definition(function: FunctionSource, real: str) -> list[str]:
    name, arguments = function.name, ", ".join(function.arguments)
    body = [f"{real}, intent(in) :: {arguments}"]
    body += [f"{real} :: {each}" for each in (name, *(step for step, _ in function.steps))]
    body += [f"{each} = {value}" for each, value in (*function.steps, (name, function.text))]
    head = f"  elemental function {name}({arguments})"
    return [head, *(f"    {line}" for line in body), f"  end function {name}"]


def _constants(
    listing: Listing, names: Names, dialect: Dialect, real: str, nan: str
) -> tuple[list[str], list[tuple[str, str]], dict[str, list[str]]]:
    """Their declarations; the values of those that vary; and the statements of each lookup."""
    declared, steps, choices, groups = list[str](), [], {}, len(listing.labels)
    for k, (name, entry) in enumerate(zip(names.constants, listing.entries, strict=True), 1):
        values = ", ".join(dialect.number(constant.value) for constant in entry.values)
        if entry.category:
            argument = listing.argument(entry, names)
            choices[name] = levels.in_fortran(entry, name, argument, dialect.number)
            steps.append((name, nan))
        elif entry.values[1:]:
            declared.append(f"{real}, parameter :: values_{k}({groups}) = [{values}]")
            steps.append((name, f"values_{k}(group)"))
        else:
            declared += [f"! {name}: {remark(entry)}", f"{real}, parameter :: {name} = {values}"]
    return declared, steps, choices


def write(listing: Listing) -> str:
    words = "|".join(
        [_RESERVED.pattern, *listing.operators & {"gamma"}, *["sp|real"] * listing.is_single]
    )
    names = listing.names(re.compile(words, re.IGNORECASE))
    function, groups = listing.name, len(listing.labels)
    dialect = _dialect(listing).calling(listing.functions, names.functions)
    real = "real(sp)" if listing.is_single else "real(dp)"
    kinds = ["real(dp)" if axis else real for axis in listing.axes]  # for seconds since 1970
    pairs = zip(listing.elapsed(names.inputs, _number), kinds, strict=True)
    inputs = [text if kind == real else f"real({text}, sp)" for text, kind in pairs]
    shared, texts = dialect.write_all(listing.formulas, [*inputs, *names.constants])
    results = [f"{function}({k})" for k in range(1, len(texts) + 1)] if texts[1:] else [function]
    has_nan = bool(groups) or any(entry.category for entry in listing.entries)
    declared = ["use, intrinsic :: ieee_arithmetic, only: ieee_value, ieee_quiet_nan"] * has_nan
    nan, labelled = f"ieee_value({dialect.number(1.0)}, ieee_quiet_nan)", listing.texts
    declared += [
        f"{'character(*)' if k in labelled else kind}, intent(in) :: {name}"
        for k, kind, name in zip(listing.inputs, kinds, names.inputs, strict=True)
    ]
    declared += ["integer, intent(in) :: group"] * bool(groups) + [f"{real} :: {results[-1]}"]
    constants, steps, choices = _constants(listing, names, dialect, real, nan)
    declared, steps = declared + constants, steps + shared
    body = [*declared, *(f"{real} :: {name}" for name, _ in steps)]
    if groups:
        body += [f"{function} = {nan}"]
        body += [f"if (group < 1 .or. group > {groups}) return"]
    for name, value in (*steps, *zip(results, texts, strict=True)):
        body += [f"{name} = {value}", *choices.get(name, ())]
    arguments = ", ".join([*names.inputs, *["group"] * bool(groups)])
    kind = "elemental" if arguments and not texts[1:] else "pure"
    lines = [
        *(f"! {line}".rstrip() for line in listing.comments(names, 1)),
        f"module {function}_module",
        "  implicit none",
        *["  integer, parameter, private :: dp = kind(1d0)"] * ("real(dp)" in (real, *kinds)),
        *["  integer, parameter, private :: sp = kind(1.0)"] * listing.is_single,
        *(f"  private :: {name}" for name, *_ in names.functions),
        "contains",
        *(line for each in dialect.definitions() for line in _definition(each, real)),
        f"  {kind} function {function}({arguments})",
        *(f"    {line}" for line in body),
        f"  end function {function}",
        f"end module {function}_module",
    ]
    return "".join(f"{part}\n" for line in lines for part in continued(line))


def continued(line: str) -> Iterator[str]:
    """With an ampersand on both sides, a line can be broken anywhere."""
    if len(line) <= WIDTH:
        yield line
    elif line.lstrip().startswith("!"):
        yield from textwrap.wrap(line, WIDTH // 2, subsequent_indent="!   ")
    else:
        parts = textwrap.wrap(line, WIDTH - 8, drop_whitespace=False, break_on_hyphens=False)
        yield from "&\n      &".join(parts).split("\n")

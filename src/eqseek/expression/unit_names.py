"""What the name of a unit means in a laboratory, which is not always what it means to Pint.

Pint lets any prefix precede any unit, and an s follow it. So it reads `ppt` as picopints, `RH` as
ronnahenries and `Pas` as pascals. Here it is asked only about readings that people use.
"""

from __future__ import annotations

import math
import re
from functools import cache
from typing import Any, NamedTuple

from eqseek.errors import InputError

# fmt: off
BASE = {
    "[mass]": "kg", "[length]": "m", "[time]": "s", "[current]": "A", "[temperature]": "K",
    "[substance]": "mol", "[luminosity]": "cd", "[printing_unit]": "pixel",
}
_ALIASES = {
    "°": "degree", "dimensionless": "count", "unitless": "count", "pH": "count", "OD": "count",
    "cts": "count", "pct": "percent", "oC": "°C", "Torr": "torr", "mTorr": "mtorr",
    "Ohm": "ohm", "kOhm": "kohm", "MOhm": "Mohm", "mOhm": "mohm", "RPM": "rpm", "Kg": "kg",
}
_DEFINITIONS = ("ppb = 1e-9", "@alias ppm = ppmv", "@alias ppb = ppbv")
# The units whose symbols take prefixes in practice. Any unit's full name may take one.
_PREFIXED = {
    "m", "g", "s", "sec", "A", "K", "mol", "cd", "Hz", "N", "Pa", "J", "W", "C", "V", "F", "Ω",
    "S", "Wb", "T", "H", "lm", "lx", "Bq", "Gy", "Sv", "kat", "rad", "sr", "L", "l", "t",
    "eV", "bar", "ohm", "cal", "Wh", "Ah", "VA", "M", "Da", "pc", "ly", "Ci", "G", "Oe", "P", "St",
    "a", "yr", "b", "B", "bit", "bps", "cps", "U", "AU", "Gal", "deg", "rem", "mHg", "mH2O", "atm",
    "px", "psi", "gf", "Ry", "amp", "dyn", "erg", "mho", "D", "Bd",
}
# fmt: on
_UNUSED_PREFIXES = {"quetta", "ronna", "yotta", "zetta", "ronto", "quecto"}
# Symbols that are run together without a sign, as in Nm, mPas, kgK and molL-1.
_FIRST = r"[GMkcmµμu]?(?:N|Pa|J|W|V|A|C|S|Ω|ohm|Ohm|mol|g|m)|lbf|ft|in"
_LATER = r"[kcm]?m|k?g|m?L|mol|s|h|K|°C|ft|lbf|in"
_RUN_TOGETHER = re.compile(f"({_FIRST})({_LATER})({_LATER})?")
# Symbols whose meaning the column's name decides: the name's pattern, and what they then are.
_TEMPERATURE = r"(?i:.*temp.*)|[Δd]?(?:[Tt]|T[_\d ].*|T[a-z]{1,3}|θ|theta)"
_BY_QUANTITY = {
    "C": (_TEMPERATURE, "°C"),
    "F": (_TEMPERATURE, "°F"),
    "pH": (r"(?i:.*induct.*)|L|L[_\d ].*", "picohenry"),
    "au": (r"(?i:.*(?:abs|intens|signal|fluor|ampl|count|power).*)|I", ""),
    "AU": (r"(?i:.*(?:dist|axis|radius|orbit|helion|separ).*)|[ardqxyzR]", "au"),
}


class Meaning(NamedTuple):
    line: tuple[float, ...]  # exponents of the base units, then the logarithm of its size in them
    zero: float = 0.0  # of a scale of temperature, in kelvins


@cache
def _registry() -> Any:
    import pint  # with its table of units, it takes 0.4 s

    registry = pint.UnitRegistry(on_redefinition="ignore")
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry


@cache
def look_up(name: str) -> Meaning:
    registry, full = _registry(), _full_name(_ALIASES.get(name, name))
    if full is None:
        raise InputError(f"unknown unit {name!r}")
    if full.startswith("decibel"):  # a level is a pure number, whatever it is relative to
        return look_up("count")
    unit = registry.UnitsContainer({full: 1})
    size = registry.get_base_units(unit, check_nonmult=False)[0]
    exponents = registry.get_dimensionality(unit)
    is_scale = dict(exponents) == {"[temperature]": 1}
    zero = float(registry.Quantity(0.0, unit).m_as("K")) if is_scale else 0.0
    line = (*(float(exponents.get(base, 0)) for base in BASE), math.log(abs(size)))
    return Meaning(line, zero)


def _full_name(name: str) -> str | None:
    """Pint's name for a symbol or a word, if people write it so."""
    registry = _registry()
    for prefix, unit, _ in registry.parse_unit_name(name):
        if _is_usual(name, prefix, unit):
            try:
                return str(registry.get_name(prefix + unit))
            except (AttributeError, TypeError):  # Pint's errors derive from these
                return None
    if len(name) > 3 and name.istitle() and (full := _full_name(name.lower())):  # Kelvin, Volts
        return full if name.lower().removesuffix("s") in full.lower() else None
    return None


def _is_usual(name: str, prefix: str, unit: str) -> bool:
    if unit == "number_meter" or name.endswith("Pas"):  # Nm and Pas are products
        return False
    if not prefix or name.startswith(prefix):
        return True
    symbols = (each for each in _PREFIXED if name.endswith((each, each + "s")))
    is_prefixed = name.endswith(unit) or unit in map(_registry().get_name, symbols)
    return is_prefixed and prefix not in _UNUSED_PREFIXES


def split(name: str, is_inverted: bool) -> list[str]:
    """The symbols in a name. `is_inverted` if a negative exponent follows, as in kms-1."""
    if name not in _ALIASES and _full_name(name) is None:
        if not is_inverted and re.fullmatch("[kcm]?[gm]s", name):  # kgs is a plural
            return [name[:-1]]
        if parts := _RUN_TOGETHER.fullmatch(name):
            return [part for part in parts.groups() if part]
    look_up(name)
    return [name]


def for_quantity(quantity: str, unit: str) -> str:
    """A header's unit, in the light of its name: in `T [C]` it is no coulomb."""
    pattern, meant = _BY_QUANTITY.get(unit, ("(?!)", ""))
    return meant if re.fullmatch(pattern, quantity) else unit

"""The units of a table's columns. Pint knows each unit; eqseek's own parser combines them."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.dimensions import ZERO, Array, balance
from eqseek.expression.formula import Formula
from eqseek.expression.names import find_column, split_unit
from eqseek.expression.numerals import as_fraction
from eqseek.expression.operators import CONSTANT
from eqseek.expression.origins import without_origins
from eqseek.expression.parser import parse
from eqseek.expression.unit_names import BASE, for_quantity, look_up, split

LONGEST_UNIT = 200  # characters
_MOST_POWER, _MOST_LOG_SIZE = 100, 230  # beyond these, the units of constants would overflow
_SIGNS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻·⋅∙•\u00d7\u2212\u2013º˚", "0123456789-*****--°°")
# Phrases that stand for one unit, or for two, where their words alone would say something else.
_PHRASES = (
    ("℃", "°C"),
    ("℉", "°F"),
    ("\u2126", "Ω"),  # the ohm sign, which looks just like omega
    (r"(?:°|\b[dD]eg(?:rees?)?)[ ._]*([CFK])(?:elsius|ahrenheit|elvin)?\b", r"°\1"),
    (r"m (Hg|H2O)\b", r"m\1"),
    (r"\b(?:wt|at|vol|mol|mass|RH)[. -]*%|% *\(?(?:wt|at|vol|mol|RH|w/w|v/v)\b[.)]?", "%"),
    (r"(W *[/(]+ *)mK\b", r"\1m K"),  # a conductivity, not watts for each millikelvin
    (r"\bms(?=\^?-[23])", "m s"),
    (r"\b(ft|in)[- ]?lbf?s?\b|\blbf?[- ]?(ft|in)\b", r"\1\2 lbf"),
    (r"(?<=[^\W\d])-(?=[^\W\d]|°)", " "),  # N-m
    (r" per ", "/"),
)
# A name, and any exponent that is written straight after it, as in m2 or s-1.
_NAME = re.compile(r"(%|‰|Δ?°[^\W\d]*|[^\W\d]+(?:(?<=H)2O|(?<=_)\w+)?)(-?\d+)?")
_INVERTED = re.compile(r"(?:\^|\*\*)?\(?-")
_SIGN = re.compile(r"\*\*|[()/]|\*(?! *\(u\d+(?:\*\*|\)\^|\)\*\*)\(?-)")


def _as_formula(text: str) -> tuple[str, list[str]]:
    """In the parser's syntax, over u0, u1, ..., and the unit that each of those stands for."""
    plain = "1" if text.strip() == "-" else text[:LONGEST_UNIT].translate(_SIGNS)
    if re.fullmatch(r"ms\^?-1", plain.strip()):
        raise InputError(f"unit {text!r}, which may be m/s or 1/ms")
    for phrase, meaning in _PHRASES:
        plain = re.sub(phrase, meaning, plain)
    names: list[str] = []

    def symbols(match: re.Match[str]) -> str:
        first = len(names)
        names.extend(split(match[1], bool(_INVERTED.match(plain, match.end(1)))))
        product = ")(".join(f"u{k}" for k in range(first, len(names)))
        return f"({product}{f'**{match[2]}' if match[2] else ''})"

    written = re.sub(r"(?<=[)\d])\s*\.?\s*(?=\()", "*", _NAME.sub(symbols, plain))
    return _with_long_divisors(written), names


def _with_long_divisors(written: str) -> str:
    """All that follows a slash divides, as in J/mol*K, unless its own exponent is negative."""
    is_below = [False]  # for each open bracket

    def sign(match: re.Match[str]) -> str:
        if match[0] == "(":
            is_below.append(False)
        elif match[0] == ")" and is_below[1:]:
            is_below.pop()
        elif match[0] == "/":
            is_below[-1] = True
        return "/" if match[0] == "*" and is_below[-1] else match[0]

    return _SIGN.sub(sign, written)


def read_unit(text: str) -> dict[str, float]:
    """The power of each named unit in a text such as `kg*m^2/s^2`, `kg m2 s-2` or `W/m²K`."""
    written, names = _as_formula(text)
    try:
        formula = parse(written, [f"u{k}" for k in range(len(names))])
    except InputError:
        formula = Formula.number(0)
    product = Formula.apply("/", formula, Formula.constant(1.0))
    found = balance(product, np.eye(len(names) + 1, len(names)))
    is_plain = formula.operators <= {"*", "/", "**", "sqrt"} and not found.clashes
    if len(text) > LONGEST_UNIT or not is_plain or _has_factor(formula):
        raise InputError(f"unreadable unit {text[:40]!r}")
    powers = dict.fromkeys(names, 0.0)
    for name, power in zip(names, found.constants[0].tolist(), strict=True):
        powers[name] += power
    size = sum(power * look_up(name).line[-1] for name, power in powers.items())
    if not (abs(size) < _MOST_LOG_SIZE and all(abs(p) <= _MOST_POWER for p in powers.values())):
        raise InputError(f"absurdly large or small unit {text[:40]!r}")
    return powers


def is_unit(text: str) -> bool:
    try:
        read_unit(text)
    except InputError:
        return False
    return True


def _has_factor(formula: Formula) -> bool:
    """Whether a number other than one multiplies it."""
    return formula.fold(
        lambda node: node.op == CONSTANT and node.value != 1,
        lambda row, *operands: operands[0] if row.name == "**" else any(operands),
    )


def spell_unit(names: Sequence[str], powers: Array) -> str:
    """In Pint's syntax, with one division at most."""

    def side(sign: int) -> list[str]:
        pairs = zip(names, np.round(sign * powers, 9).tolist(), strict=True)
        return [name + _raised(power) for name, power in pairs if power > 0]

    above, below = "*".join(side(1)) or "1", side(-1)
    under = f"({'*'.join(below)})" if len(below) > 1 else "".join(below)
    return f"{above}/{under}" if below else above


def _raised(power: float) -> str:
    fraction = as_fraction(round(power * 12) / 12)
    if fraction and abs(fraction - power) < 1e-8 and fraction.denominator % 3 == 0:
        return f"^({fraction})"
    return "" if power == 1 else f"^{power:.6g}"


def spell_base_unit(line: Array) -> str:
    """From exponents of the base units, which the logarithm of a size may follow."""
    text, size = spell_unit(list(BASE.values()), line[: len(BASE)]), line[len(BASE) :].sum()
    return text if abs(size) < ZERO else f"{np.exp(size):.12g}*{text}".replace("*1", "")


@dataclass(frozen=True)
class Units:
    """The unit of each column and then of the target, as written. An unknown one is empty."""

    texts: tuple[str, ...]

    @staticmethod
    def of(columns: Sequence[str], target: str, given: Mapping[str, str]) -> Units | None:
        """From the headers and from the user's word, which prevails. None if there are none."""
        names = [*columns, target]
        stated = {_place(name, names): text for name, text in given.items()}
        texts = [stated.get(k, for_quantity(*split_unit(name))) for k, name in enumerate(names)]
        for k in (k for k, text in enumerate(texts) if text):
            try:
                read_unit(texts[k])
            except InputError as error:
                cause = f"column {names[k]!r} has the {error}"
                if k in stated:
                    raise InputError(f"{cause}; write one such as kg*m/s^2, or 1") from None
                logging.getLogger("eqseek").warning("%s, which is ignored", cause)
                texts[k] = ""
        return Units(tuple(texts)) if any(texts) else None

    @staticmethod
    def stored(texts: Sequence[str]) -> Units | None:
        """From a model's file, where a name may be one that is no longer read as a unit."""
        return Units(tuple(text if is_unit(text) else "" for text in texts)) if texts else None

    def select(self, columns: Sequence[int]) -> Units:
        return Units((*(self.texts[k] for k in columns), self.texts[-1]))

    @cached_property
    def _written(self) -> tuple[list[str], Array]:
        powers = [read_unit(text or "1") for text in self.texts]
        names = list(dict.fromkeys(name for each in powers[::-1] for name in each)) or ["count"]
        lines = np.array([[each.get(name, 0.0) for name in names] for each in powers])
        return names, np.where([[bool(text)] for text in self.texts], lines, np.nan)

    @cached_property
    def sized(self) -> Array:
        """A line for each: exponents of the base units, then the logarithm of its size."""
        names, lines = self._written
        return np.asarray(lines @ np.array([look_up(name).line for name in names]))

    @property
    def dimensions(self) -> Array:
        return self.sized[:, :-1]

    @property
    def zeros(self) -> Array:
        """How far each column of temperatures has its zero above the absolute one, in its own unit.

        It is NaN for any other column. In a product, as in J/°C, a degree is a difference.
        """
        zeros = np.full(len(self.texts), np.nan)
        for k, text in enumerate(self.texts):
            powers = read_unit(text or "1")
            if list(powers.values()) == [1] and not (name := min(powers)).startswith(
                ("Δ", "delta")
            ):
                line, zero = look_up(name)
                if line[:-1] == look_up("K").line[:-1]:
                    zeros[k] = zero / np.exp(line[-1])
        return zeros

    def of_constants(self, formula: Formula) -> tuple[str, ...]:
        """Each constant's unit, in the table's own units where they serve. Empty if unknown."""
        names, lines = self._written
        formula = without_origins(formula, lambda column, _: bool(self.texts[column]))
        written, base = balance(formula, lines), balance(formula, self.sized)
        if any(np.any(np.abs(clash.excess[:-1]) > ZERO) for clash in base.clashes):
            return ("",) * len(formula.constants)
        texts = []
        for own, line in zip(written.constants, base.constants, strict=True):
            spellings = [spell_unit(names, own)] * (not written.clashes)
            spellings += [spell_base_unit(line)] * (not spellings or not line.any())
            texts.append("" if np.isnan(line).any() else spellings[-1])
        return tuple(texts)


def _place(name: str, names: Sequence[str]) -> int:
    """`y` is the target, unless a column has that name."""
    if name == "y" and "y" not in (split_unit(each)[0] for each in names):
        return len(names) - 1
    return find_column(name, names, "a unit")

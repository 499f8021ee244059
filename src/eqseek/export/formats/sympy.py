"""One expression, or a list of them, for `sympify` or for code that has imported SymPy's names.

Symbols are spelled out, so that columns such as E, I and N are not taken for SymPy's own.
"""

from __future__ import annotations

import math

from eqseek.export import levels
from eqseek.export.dialect import Dialect
from eqseek.export.listing import ListedConstant, Listing
from eqseek.expression.numerals import as_fraction


def _number(value: float) -> str:
    fraction = as_fraction(value)
    if fraction is None:
        return "pi" if value == math.pi else repr(value)
    return (
        str(fraction)
        if value % 1 == 0
        else f"Rational({fraction.numerator}, {fraction.denominator})"
    )


def _constant(entry: ListedConstant) -> str:
    """The groups are numbered from zero."""
    first, *others = (constant.value for constant in entry.values)
    if not others:
        return repr(first) if first > 0 else f"({first!r})"
    cases = (
        f"({value!r}, Eq(Symbol('group_number'), {k}))" for k, value in enumerate([first, *others])
    )
    return f"Piecewise({', '.join(cases)})"


def write(listing: Listing) -> str:
    names = [f"Symbol({listing.equation.symbols[column]!r})" for column in listing.inputs]
    symbols = listing.equation.symbols
    names += (
        levels.in_sympy(e, symbols[e.column]) if e.category else _constant(e)
        for e in listing.entries
    )
    dialect = Dialect("sympy", _number, lambda row: row.sympy)
    texts = dialect.write_all(listing.formulas, names)[1]
    return (f"[{', '.join(texts)}]" if texts[1:] else texts[0]) + "\n"

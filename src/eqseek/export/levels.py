"""A lookup in each language. A level's name is only ever written as a literal of text.

A level that was not fitted gives an error or NaN. The rows with no label take an empty text.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from eqseek.data.categories import MISSING
from eqseek.export.listing import ListedConstant

Number = Callable[[float], str]

EXCEL_LITERAL = 120  # characters. Excel allows 255, and a quote or an emoji counts twice
PYTHON_HELPER = '''
def _by_level(values, labels, column):
    """Each row's value, from its label. 1.0 stands for 1, and None or NaN for no label."""

    def value(label):
        text = label if isinstance(label, str) else str(label).removesuffix(".0")
        if not isinstance(label, str) and text in ("None", "nan", "<NA>"):
            text = ""
        if text not in values:
            raise ValueError(f"{column} has the level {text!r}, which was not fitted")
        return values[text]

    labels = np.asarray(labels, object)
    return np.reshape([value(label) for label in labels.flat], labels.shape)

'''


def names_of(entry: ListedConstant) -> list[str]:
    assert entry.category
    return ["" if level == MISSING else level for level in entry.category.levels]


def _cases(entry: ListedConstant, number: Number) -> Iterator[tuple[str, float, str]]:
    """Each level's name, code and value."""
    assert entry.category
    values = (number(each.value) for each in entry.values)
    return zip(names_of(entry), entry.category.codes, values, strict=True)


def in_python(entry: ListedConstant, argument: str, number: Number) -> list[str]:
    """The lines of one expression."""
    lines = (f"    {name!r}: {value}," for name, _, value in _cases(entry, number))
    return ["_by_level({", *lines, f"}}, {argument}, {argument!r})"]


def in_c(entry: ListedConstant, argument: str, number: Number) -> list[str]:
    """The lines of one expression."""

    def test(name: str, code: float) -> str:
        return f"!strcmp({argument}, {_c_text(name)})" if entry.is_text else f"{argument} == {code}"

    cases = (f"    {test(name, code)} ? {value} :" for name, code, value in _cases(entry, number))
    return [*cases, "    NAN"]


def _c_text(text: str) -> str:
    """In UTF-8, with octal escapes, which no following digit can lengthen."""
    spelt = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in _bytes(text)
    )
    return f'"{"".join(spelt)}"'


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def in_fortran(entry: ListedConstant, name: str, argument: str, number: Number) -> list[str]:
    """Statements, which leave it as it is for any other level."""

    def test(level: str, code: float) -> str:
        return f"{argument} == {_fortran_text(level) if entry.is_text else repr(code) + 'd0'}"

    cases = _cases(entry, number)
    return [f"if ({test(level, code)}) {name} = {value}" for level, code, value in cases]


def _fortran_text(text: str) -> str:
    """In UTF-8. Nothing that could end a literal or continue a line is written in one."""
    parts: list[str] = []
    for is_plain, run in itertools.groupby(
        _bytes(text), lambda b: 32 <= b < 127 and chr(b) not in "'&\\"
    ):
        own = bytes(run)
        parts += [f"'{own.decode()}'"] if is_plain else [f"char({b})" for b in own]
    return "//".join(parts) or "''"


def excel_text(text: str) -> str:
    """On one line, with no tab, so that it can be pasted."""
    parts: list[str] = []
    for is_plain, letters in itertools.groupby(text, lambda letter: letter >= " "):
        run = "".join(letters)
        pieces = (run[k : k + EXCEL_LITERAL] for k in range(0, len(run), EXCEL_LITERAL))
        literals = ('"{}"'.format(piece.replace('"', '""')) for piece in pieces)
        parts += literals if is_plain else (f"CHAR({ord(letter)})" for letter in run)
    return "&".join(parts) or '""'


def in_sympy(entry: ListedConstant, symbol: str) -> str:
    """A case for each number; or for text, a term in each level's indicator, such as sex=male."""
    assert entry.category
    cases = zip(entry.category.levels, entry.values, strict=True)
    if entry.is_text:
        terms = (f"{each.value!r}*Symbol({f'{symbol}={level}'!r})" for level, each in cases)
        return f"({' + '.join(terms)})"
    pieces = (f"({each.value!r}, Eq(Symbol({symbol!r}), {int(level)}))" for level, each in cases)
    return f"Piecewise({', '.join(pieces)})"

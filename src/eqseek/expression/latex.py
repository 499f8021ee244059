"""Formulas as LaTeX, set as a paper would set them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from eqseek.expression.formula import FIXED, Formula, Node
from eqseek.expression.lookups import SUBSCRIPTED, lookups, spelt
from eqseek.expression.numerals import as_fraction, decimal
from eqseek.expression.operators import VARIABLE, Operator
from eqseek.expression.precedence import ATOM, POWER, PRODUCT, SUM
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions

# fmt: off
_GREEK = {
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa",
    "lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi",
    "omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi",
    "Omega", "hbar",
}
# fmt: on
_ESCAPES = {letter: f"\\{letter}" for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# Functions whose whole powers go on the name, as in sin^2(x).
_RAISED_BY_NAME = {"sin", "cos", "tan", "sinh", "cosh", "tanh", "log"}
_OPEN_CASES, _CLOSE_CASES = r"\begin{cases} ", r" \end{cases}"


class _Factor(NamedTuple):
    text: str
    level: int = ATOM
    function: str = ""

    def within(self, least: int) -> str:
        return self.text if self.level >= least else rf"\left({self.text}\right)"


class _Piece(NamedTuple):
    """A product stays open, so that it is set with one sign and one fraction bar."""

    above: tuple[_Factor, ...]
    below: tuple[_Factor, ...] = ()
    negative: bool = False

    def close(self) -> _Factor:
        if self.below:
            text = rf"\frac{{{_product(self.above).text}}}{{{_product(self.below).text}}}"
            factor = _Factor(text, PRODUCT)
        else:
            factor = _product(self.above)
        return _Factor(f"-{factor.within(PRODUCT)}", SUM) if self.negative else factor


def to_latex(formula: Formula, symbols: Sequence[str], functions: Functions = NO_FUNCTIONS) -> str:
    """The right-hand side, for maths mode. It needs the amsmath package."""
    if lookups(formula):
        formula, symbols, _ = spelt(formula, symbols, None)
    names = {column: _name(symbols[column]) for column in formula.columns}
    pi_is_free = r"\pi" not in map(_name, symbols)

    def leaf(node: Node) -> _Piece:
        if node.op == VARIABLE:
            return _Piece((_Factor(names[node.link]),))
        size, negative = abs(node.value), node.value < 0
        if node.role == FIXED and size == math.pi and pi_is_free:
            return _Piece((_Factor(r"\pi"),), (), negative)
        if node.role == FIXED and (fraction := as_fraction(size)) is not None:
            below = (_Factor(str(fraction.denominator)),) * (fraction.denominator > 1)
            return _Piece((_Factor(str(fraction.numerator)),), below, negative)
        return _Piece((_decimal(size),), (), negative)

    return functions.fold(formula, leaf, _branch).close().text


def _branch(row: Operator, *operands: _Piece) -> _Piece:
    left, right = operands[0], operands[-1]
    if row.name == "neg":
        return left._replace(negative=not left.negative)
    if row.name in ("*", "/"):
        above, below = (right.above, right.below) if row.name == "*" else (right.below, right.above)
        return _Piece(left.above + above, left.below + below, left.negative != right.negative)
    if row.name in ("+", "-"):
        sign = "-" if (row.name == "-") != right.negative else "+"
        term = right._replace(negative=False).close().within(PRODUCT)
        return _Piece((_Factor(f"{left.close().text} {sign} {term}", SUM),))
    if row.name == "**":
        if right.close().text in ("1", "1.0"):
            return left
        return _Piece((_power(left.close(), right),))
    if row.relation:
        return _Piece((_cases(row, *(operand.close() for operand in operands)),))
    texts = [operand.close().text for operand in operands]
    own = rf"{_name(row.name)}\left({', '.join(texts)}\right)"  # for a function of the user's
    text = row.latex.format(*texts) or own
    return _Piece((_Factor(text, ATOM if row.name == "abs" else POWER, row.name),))


def _cases(row: Operator, a: _Factor, b: _Factor, then: _Factor, otherwise: _Factor) -> _Factor:
    """A `where` in the last branch adds lines to the same brace."""
    rest = rf"{otherwise.text} & \text{{otherwise}}{_CLOSE_CASES}"
    if otherwise.function == "where":
        rest = otherwise.text.removeprefix(_OPEN_CASES)
    line = rf"{then.text} & \text{{if }} {row.latex.format(a.text, b.text)}"
    return _Factor(rf"{_OPEN_CASES}{line} \\ {rest}", SUM, "where")


def _power(base: _Factor, exponent: _Piece) -> _Factor:
    # A fraction bar is too small to read in a superscript.
    raised = re.sub(r"^(-?)\\frac\{(\d+)\}\{(\d+)\}$", r"\1\2/\3", exponent.close().text)
    if base.function in _RAISED_BY_NAME and raised.isdigit():
        return _Factor(base.text.replace(r"\left(", rf"^{{{raised}}}\left(", 1), POWER)
    return _Factor(f"{base.within(ATOM)}^{{{raised}}}", POWER)


def _product(factors: Sequence[_Factor]) -> _Factor:
    shown = [factor for factor in factors if factor.text not in ("1", "1.0")] or [
        factors[0] if factors else _Factor("1")
    ]
    if len(shown) == 1:
        return shown[0]
    text = shown[0].within(PRODUCT)
    for factor in shown[1:]:
        following = factor.within(PRODUCT)
        if following[0].isdigit():
            text += r" \cdot "
        elif following.startswith(r"\mathrm") or re.search(r"\\mathrm\{\w+\}$", text):
            text += r" \, "  # or two words would run together
        else:
            text += " "
        text += following
    return _Factor(text, PRODUCT)


def _decimal(value: float) -> _Factor:
    digits, _, exponent = decimal(value).partition("e")
    if not exponent:
        return _Factor(digits)
    scale = f"10^{{{int(exponent)}}}"
    return _Factor(scale if digits == "1" else rf"{digits} \times {scale}", PRODUCT)


def _name(symbol: str) -> str:
    """x0 and v_max get a subscript. The underscore that set `lambda_` apart is dropped."""
    if match := SUBSCRIPTED.fullmatch(symbol):
        return f"{_name(match[1])}[{_name(match[2])}]"
    if symbol[:-1] in _GREEK and symbol.endswith("_"):
        return _word(symbol[:-1])
    match = re.fullmatch(r"([^\W\d_]+)(?:(\d+)|_([^\W_]+))", symbol)
    if match and (match[2] or len(match[1]) == 1 or match[1] in _GREEK or len(match[3]) == 1):
        return f"{_word(match[1])}_{{{_word(match[2] or match[3])}}}"
    return _word(symbol)


def _word(word: str) -> str:
    if len(word) == 1 and (title := unicodedata.name(word, "")).startswith("GREEK"):
        letter = title.split(" LETTER ")[-1].lower().replace("lamda", "lambda")
        letter = letter.capitalize() if word.isupper() else letter
        word = letter if letter in _GREEK else word
    if word in _GREEK:
        return f"\\{word}"
    if word.isascii() and word.isalnum():
        return word if len(word) == 1 or word.isdigit() else rf"\mathrm{{{word}}}"
    return rf"\text{{{escape(word)}}}"


def escape(text: str) -> str:
    """Any text, made inert for LaTeX's text mode."""
    return "".join(_ESCAPES.get(each, each) if each.isprintable() else " " for each in text)

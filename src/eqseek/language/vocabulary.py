"""Formulas as tokens: infix, with numbers and column indices spelt digit by digit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from eqseek.errors import InputError
from eqseek.expression.formula import Formula
from eqseek.expression.names import unnamed
from eqseek.expression.operators import BY_NAME
from eqseek.expression.text import to_text

PAD, SOS, EOS, UNK, VAR = range(5)
SPECIALS = ("<PAD>", "<SOS>", "<EOS>", "<UNK>", "<VAR>")
SYMBOLS = (*"0123456789.+-*/^()",)
DEFAULT_TOKENS = (*SPECIALS, *SYMBOLS, "sin", "cos", "tan", "exp", "log", "sqrt")

_SCIENTIFIC = re.compile(r"(?<![\w.])\d+\.?\d*[eE][-+]?\d{1,3}\b")
_PIECE = re.compile(r"x(?![A-Za-z_])|[A-Za-z_]\w*|\*\*|\S")


class Vocabulary:
    """The special tokens, digits and signs, then any of the operator table's unary functions."""

    def __init__(self, tokens: Sequence[str] = DEFAULT_TOKENS) -> None:
        self.tokens = tuple(tokens)
        self.ids = {token: k for k, token in enumerate(self.tokens)}
        fixed = (*SPECIALS, *SYMBOLS)
        self.functions = self.tokens[len(fixed) :]
        if self.tokens[: len(fixed)] != fixed or len(self.ids) < len(self.tokens):
            raise InputError(f"the vocabulary is out of order; start it with {' '.join(fixed)}")
        unary = [name for name, row in BY_NAME.items() if row.arity == 1 and name != "neg"]
        for name in set(self.functions) - set(unary):
            raise InputError(f"the token {name!r} is no function; choose from: {' '.join(unary)}")
        self._spellings = {"x": VAR, "**": self.ids["^"], **self.ids}
        self._texts = ("", "", "", "?", "x", *self.tokens[len(SPECIALS) :])

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """SOS, the tokens of a formula over x0, x1, ..., and EOS. A bare x is x0."""
        text = _SCIENTIFIC.sub(lambda number: f"{Decimal(number[0]):f}", text)
        pieces = _PIECE.findall(re.sub(r"\bx\b", "x0", text))
        return [SOS, *(self._spellings.get(piece, UNK) for piece in pieces), EOS]

    def decode(self, ids: Iterable[int]) -> str:
        """The text of the tokens before the first EOS."""
        if np.ndim(ids) > 1:  # type: ignore[arg-type]
            raise InputError("these are several sequences; decode one at a time")
        listed = [*ids, EOS]
        return "".join(self._texts[k] for k in listed[: listed.index(EOS)])

    def spell(self, formula: Formula) -> list[int]:
        """Encode a formula, with its constants to two digits: they are only starting values."""
        symbols = unnamed(max(formula.columns, default=0) + 1)
        numerals = [
            np.format_float_positional(value, 2, fractional=False, trim="-")
            for value in formula.constants
        ]
        return self.encode(to_text(formula, symbols, numerals))

"""A second opinion on each expression, from SymPy's parser.

That parser runs its text as Python. It must only ever see what the drawer wrote.
"""

from __future__ import annotations

from functools import cache
from tokenize import TokenError
from typing import Any

import sympy
from sympy.parsing.sympy_parser import parse_expr

from eqseek.language.prompts import CONSTANT_NAME, FUNCTIONS, LAST_VARIABLE


@cache
def _names() -> dict[str, Any]:
    """Functions are left undefined: the syntax is in question, and real ones are slow to apply."""
    symbols = [CONSTANT_NAME, *(f"x_{number}" for number in range(1, LAST_VARIABLE + 1))]
    functions = {name: sympy.Function(name, nargs=1) for name in FUNCTIONS}
    return {"__builtins__": {}, **functions, **{name: sympy.Symbol(name) for name in symbols}}


def valid_among(texts: list[str]) -> list[bool]:
    # Evaluation is what makes SymPy slow, and at times makes it hang.
    with sympy.evaluate(False):
        return [_parses(text) for text in texts]


def _parses(text: str) -> bool:
    try:
        return isinstance(parse_expr(text, None, (), _names()), sympy.Expr)
    except (SyntaxError, TokenError, NameError, TypeError):
        return False

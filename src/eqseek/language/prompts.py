"""The prompt that tells a language model which variables and operators it may use."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from eqseek.errors import InputError
from eqseek.expression.formula import FIXED, Formula
from eqseek.expression.operators import CODES, CONSTANT, OPERATORS, SPECIAL
from eqseek.expression.precedence import INFIX

CONSTANT_NAME = "C"
_UNARY = (row.name for row in OPERATORS if row.arity == 1)
FUNCTIONS = tuple(name for name in _UNARY if name not in ("neg", *SPECIAL))
NAMES = frozenset({*INFIX, *FUNCTIONS})  # all that a prompt can offer
LAST_VARIABLE = 999

_NUMBER = r"x_[1-9][0-9]{0,2}"
_FORM = re.compile(rf"vars: ({_NUMBER}(?:, {_NUMBER})*)\noper: (.*)\ncons: C\nexpr:")


class Prompt(NamedTuple):
    variables: tuple[int, ...]  # 1 stands for x_1, which is column 0 of a formula
    operators: tuple[str, ...]

    @staticmethod
    def of(variables: Iterable[int], operators: Iterable[str]) -> Prompt:
        prompt = Prompt(tuple(sorted(set(variables))), tuple(sorted(set(operators))))
        if not (prompt.variables and all(1 <= k <= LAST_VARIABLE for k in prompt.variables)):
            raise InputError(f"a prompt needs variables, numbered from 1 to {LAST_VARIABLE}")
        if not (prompt.operators and NAMES.issuperset(prompt.operators)):
            raise InputError(f"a prompt needs operators, out of: {' '.join(sorted(NAMES))}")
        return prompt

    @staticmethod
    def read(text: str) -> Prompt:
        if not (parts := _FORM.fullmatch(text)):
            raise InputError(f"{text[:40]!r} is no prompt; write vars:, oper:, cons: and expr:")
        return Prompt.of((int(name[2:]) for name in parts[1].split(", ")), parts[2].split(", "))

    @property
    def names(self) -> list[str]:
        return [f"x_{number}" for number in self.variables]

    @property
    def text(self) -> str:
        """A space and the expression follow it."""
        names, operators = ", ".join(self.names), ", ".join(self.operators)
        return f"vars: {names}\noper: {operators}\ncons: {CONSTANT_NAME}\nexpr:"

    def admits(self, formula: Formula) -> bool:
        """Whether it uses only what is on offer. A numeral can only be an exponent."""
        nodes = list(formula)
        for node, following in zip(nodes, [*nodes[1:], nodes[-1]], strict=True):
            if (node.op, node.role) == (CONSTANT, FIXED) and following.op != CODES["**"]:
                return False
        numbers = {column + 1 for column in formula.columns}
        return numbers <= set(self.variables) and formula.operators <= set(self.operators)

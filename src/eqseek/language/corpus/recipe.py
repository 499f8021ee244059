"""What goes into a corpus."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from eqseek.errors import InputError, check_whole
from eqseek.language.notation import ARITIES
from eqseek.language.prompts import LAST_VARIABLE

PUBLISHED_WEIGHTS = {
    "add": 10, "mul": 10, "sub": 5, "div": 5, "sqrt": 4, "pow2": 4,
    "exp": 4, "sin": 4, "cos": 4, "tan": 4, "asin": 2,
}  # fmt: skip
# Seriguela's prompts offer log, abs and **, which its table never draws. Whole powers are drawn as
# such, because a fitted exponent is undefined on negative inputs.
ADDED_WEIGHTS = {"log": 4, "abs": 2, "pow": 3, "pow3": 2, "pow4": 1, "pow5": 1}
MOST_WEIGHT = 10**9
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}


@dataclass(frozen=True)
class Recipe:
    size: int = 500_000  # distinct expressions
    seed: int = 0
    weights: Mapping[str, float] = field(default_factory=lambda: PUBLISHED_WEIGHTS | ADDED_WEIGHTS)
    max_operators: int = 5  # in a tree, before constants are placed on it
    max_length: int = 20  # words in prefix, with the constants
    variables: int = 10  # most prompts draw on x_1 to this
    last_variable: int = 95  # and some go on to this
    constant_share: float = 0.1  # the chance of a constant at each place that can take one

    def __post_init__(self) -> None:
        check_whole("the size of the corpus", self.size, 10, 10**8)
        check_whole("the seed", self.seed, 0)
        check_whole("the most operators", self.max_operators, 1, 50)
        check_whole("the greatest length", self.max_length, 2, 200)
        check_whole("the number of variables", self.variables, 1, LAST_VARIABLE)
        check_whole(
            "the last variable (--last-variable)", self.last_variable, self.variables, LAST_VARIABLE
        )
        if not 0 <= self.constant_share <= 0.5:
            raise InputError(f"the share of constants is {self.constant_share}; give 0 to 0.5")
        known = [*_SIGNS, *(name for name in ARITIES if name not in _SIGNS.values())]
        for name, weight in self.weights.items():
            if name not in known:
                raise InputError(f"unknown operator {name!r}; choose from: {' '.join(known)}")
            if not 0 <= weight <= MOST_WEIGHT:
                raise InputError(f"the weight of {name} is {weight}; give 0 to {MOST_WEIGHT:,}")
        if not self.operators:
            raise InputError("no operator has a weight; give one, as in add:10")

    @property
    def operators(self) -> dict[str, float]:
        """The weights above zero, by the operators' words in prefix."""
        return {_SIGNS.get(name, name): w for name, w in sorted(self.weights.items()) if w}


def read_weights(text: str) -> dict[str, float]:
    """From text such as "add:10, sin:4"."""
    weights = {}
    for entry in text.replace(",", " ").split():
        name, _, weight = entry.partition(":")
        if name in weights:
            raise InputError(f"{name} has two weights; give it one")
        try:
            weights[name] = float(weight)
        except ValueError:
            raise InputError(f"cannot read the weight {entry!r}; write it as in add:10") from None
    return weights

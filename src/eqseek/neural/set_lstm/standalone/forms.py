"""Fits a formula's numbers with torch alone, for a standalone network, which has no kernels.

A form is a sum of terms, each with a scale, and an offset. Those are found by linear least squares,
inside a Levenberg-Marquardt search for the numbers within the terms (variable projection).
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sqrt": torch.sqrt, "exp": torch.exp, "log": torch.log, "log10": torch.log10,
    "sin": torch.sin, "cos": torch.cos, "tan": torch.tan,
    "asin": torch.asin, "acos": torch.acos, "atan": torch.atan,
    "sinh": torch.sinh, "cosh": torch.cosh, "tanh": torch.tanh,
    "abs": torch.abs, "sign": torch.sign, "sigmoid": torch.sigmoid,
    "erf": torch.erf, "erfc": torch.erfc,
    "j0": torch.special.bessel_j0, "j1": torch.special.bessel_j1,
}  # fmt: skip
_SIGNS: dict[type, Callable[[Tensor, Tensor], Tensor]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.Pow: operator.pow,
}  # fmt: skip
FIT_STEPS, NUDGE, SETTLED = 20, 1e-7, 1e-4  # the last two are relative: to a number, and to a loss
DAMPINGS = (1e-8, 1e-3, 1e-1, 1e1)  # all are tried at once, which costs torch no more than one
NEGLIGIBLE = 1e-7  # of the target's spread: a term that adds less is rounding


class ScaledSum(NamedTuple):
    terms: tuple[str, ...]  # in Python's syntax, over x0, x1, ... and the numbers c0, c1, ...
    numbers: tuple[float, ...]
    scales: tuple[float, ...] = ()  # of each term, and then the offset

    def predict(self, X: Tensor) -> Tensor:
        return design(self.terms, X, X.new_tensor([self.numbers]))[0] @ X.new_tensor(self.scales)

    def text(self, digits: int) -> str:
        def numeral(value: float) -> str:
            return f"({value:.{digits}g})"

        terms = [
            f"{numeral(a)}*{t}" for a, t in zip(self.scales, [*self.terms, "1"], strict=True) if a
        ]
        text = re.sub(
            r"\bc(\d+)", lambda m: numeral(self.numbers[int(m[1])]), "+".join(terms) or "0"
        )
        text = re.sub(r" (\*\*?|/) ", r"\1", ast.unparse(ast.parse(text)))
        text = re.sub(
            r"(?:^|(?<=[ (])|(?<=^-)|(?<=[ (]-))1\*(?!\*)|(?<!\*)\*1(?![\d.e*])", "", text
        )
        return text.replace("+ -", "- ").replace("- -", "+ ")


@lru_cache(maxsize=4096)
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def calculate(text: str, X: Tensor, numbers: Tensor | None = None) -> Tensor:
    """A formula's values on the rows X; with lines of `numbers`, a line of values for each."""

    def value(node: Any) -> Tensor:
        match node:
            case ast.Name(id=name) if name[0] == "x":
                return X[:, int(name[1:])]
            case ast.Name(id=name) if numbers is not None:
                return numbers[:, int(name[1:]), None]
            case ast.Constant(value=number):
                return X.new_tensor(float(number))  # type: ignore[arg-type]
            case ast.UnaryOp():
                return -value(node.operand)
            case ast.BinOp():
                return _SIGNS[type(node.op)](value(node.left), value(node.right))
        return FUNCTIONS[node.func.id](value(node.args[0]))

    return value(_parsed(text)).expand((len(X),) if numbers is None else (len(numbers), len(X)))


def design(terms: Sequence[str], X: Tensor, numbers: Tensor) -> Tensor:
    """The terms and a column of ones, as [line of numbers, row, term]."""
    return torch.stack([calculate(term, X, numbers) for term in (*terms, "1")], 2)


def regress(columns: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The scales and residuals for each design. One that is undefined on a row gets NaN."""
    sizes = columns.abs().amax(-2, keepdim=True).clamp(min=1e-300)
    usable = (columns / sizes).nan_to_num(0, 0, 0)
    scales = torch.linalg.lstsq(usable, y[..., None], rcond=1e-11, driver="gelsd").solution
    scales = scales / sizes.mT
    return scales[..., 0], y - (columns @ scales)[..., 0]


def minimise(residuals: Callable[[Tensor], Tensor], starts: Tensor) -> Tensor:
    """The best numbers that any line of `starts` leads to. `residuals` takes lines of numbers."""

    def at(numbers: Tensor) -> Tensor:
        return residuals(numbers.flatten(0, 1)).reshape(*numbers.shape[:2], -1)

    numbers, (count, width) = starts, starts.shape
    losses = residuals(numbers).square().sum(1).nan_to_num(torch.inf, torch.inf)
    eye, dampings = torch.eye(width).double(), starts.new_tensor(DAMPINGS)[:, None, None]
    for _ in range(FIT_STEPS if width else 0):
        nudges = NUDGE * numbers.abs().where(numbers != 0, 1)
        found = at(torch.cat([numbers[:, None], numbers[:, None] + nudges[:, None] * eye], 1))
        slopes = ((found[:, 1:] - found[:, :1]) / nudges[..., None]).nan_to_num(0, 0, 0)
        normal = (slopes @ slopes.mT)[:, None]
        damped = normal + dampings * normal * eye + 1e-300 * eye
        steps = torch.linalg.solve_ex(damped, (slopes @ found[:, 0, :, None])[:, None])[0]
        trials = numbers[:, None] - steps[..., 0]
        least, best = at(trials).square().sum(2).nan_to_num(torch.inf, torch.inf).min(1)
        gains = least < losses * (1 - SETTLED)
        numbers = trials[torch.arange(count), best].where((least < losses)[:, None], numbers)
        losses = losses.minimum(least)
        if not gains.any():
            break
    return numbers[losses.argmin()]


def fit_form(form: ScaledSum, X: Tensor, y: Tensor) -> ScaledSum:
    """From the numbers that it has."""

    def solve(numbers: Tensor) -> tuple[Tensor, Tensor]:
        return regress(design(form.terms, X, numbers), y.expand(len(numbers), -1))

    unit = y.abs().max().clamp(min=1e-300)
    numbers = minimise(lambda lines: solve(lines)[1] / unit, X.new_tensor([form.numbers]))
    scales = solve(numbers[None])[0][0]
    effects = (design(form.terms, X, numbers[None])[0] * scales).abs().amax(0)
    scales = scales.where(~(effects < NEGLIGIBLE * (y.std() or unit)), 0)
    return ScaledSum(form.terms, tuple(numbers.tolist()), tuple(scales.tolist()))


def r_squared(predictions: Tensor, y: Tensor) -> float:
    """Minus infinity if a prediction is undefined. A flat target is measured against its size."""
    unit = y.abs().max().clamp(min=1e-300)
    spread = ((y - y.mean()) / unit).square().sum().clamp(min=1e-16)
    return float(
        (1 - ((y - predictions) / unit).square().sum() / spread).nan_to_num(
            -torch.inf, neginf=-torch.inf
        )
    )

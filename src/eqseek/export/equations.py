"""The front with its names attached. Both interfaces show, choose and predict through these."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqseek.errors import InputError
from eqseek.expression.latex import to_latex
from eqseek.expression.names import constant_names, symbols_for
from eqseek.expression.text import to_text
from eqseek.kernels.evaluate import evaluate
from eqseek.scoring.result import Member, Result


@dataclass(frozen=True)
class Constant:
    """A fitted constant. Its standard error is infinite if the data cannot tell it."""

    value: float
    stderr: float

    def __str__(self) -> str:
        error = f"{self.stderr:.2g}" if math.isfinite(self.stderr) else "unknown"
        return f"{self.value!r} ± {error}"


@dataclass(frozen=True, repr=False)
class Equation:
    """One member of the front, over named columns."""

    member: Member
    symbols: tuple[str, ...]  # one for each input column

    @property
    def size(self) -> int:
        return self.member.size

    @property
    def r2(self) -> float:
        return self.member.r2

    @property
    def rmse(self) -> float:
        return self.member.rmse

    @property
    def text(self) -> str:
        """The right-hand side, in Python syntax."""
        return to_text(self.member.formula, self.symbols)

    @property
    def form(self) -> str:
        """The text with names in place of the fitted constants."""
        return to_text(self.member.formula, self.symbols, list(self.constants))

    @property
    def constants(self) -> dict[str, Constant]:
        values = self.member.formula.constants
        names = constant_names(len(values), self.symbols)
        return dict(zip(names, map(Constant, values, self.member.stderrs), strict=True))

    def latex(self) -> str:
        return to_latex(self.member.formula, self.symbols)

    def sympy(self) -> Any:
        from eqseek.expression.symbolic import to_sympy  # SymPy is slow to import

        return to_sympy(self.member.formula, self.symbols)

    def predict(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """The formula on each row. Where it is undefined, NaN or infinity."""
        return evaluate(self.member.formula, X)

    def __repr__(self) -> str:
        return f"Equation({self.text!r}, size={self.size}, r2={format_r2(self.r2)})"


@dataclass(frozen=True, repr=False)
class Front(Sequence[Equation]):
    """The best equation at each size, from the smallest. It prints as a table."""

    equations: tuple[Equation, ...]
    pick: int  # a place in `equations`

    @staticmethod
    def of(result: Result) -> Front:
        return Front.named(result.front, result.pick, result.columns)

    @staticmethod
    def named(members: Iterable[Member], pick: int, columns: Sequence[str]) -> Front:
        symbols = tuple(symbols_for(columns))
        return Front(tuple(Equation(member, symbols) for member in members), pick)

    def __len__(self) -> int:
        return len(self.equations)

    def __getitem__(self, place: Any) -> Any:
        return self.equations[place]

    def choose(self, size: int | None = None) -> Equation:
        """The pick, or the member of this size."""
        if size is None:
            return self.equations[self.pick]
        for equation in self.equations:
            if equation.size == size:
                return equation
        sizes = ", ".join(str(equation.size) for equation in self.equations)
        raise InputError(f"the front has no formula of size {size!r}; choose from: {sizes}")

    def lines(self) -> list[str]:
        """A header, then one line for each equation, with an arrow at the pick."""
        scores = [format_r2(equation.r2) for equation in self.equations]
        width = max(map(len, ["R²", *scores]))
        lines = [f"  size  {'R²':<{width}}  {'RMSE':<9}  formula"]
        for place, (each, r2) in enumerate(zip(self.equations, scores, strict=True)):
            arrow = ">" if place == self.pick else " "
            lines.append(f"{arrow} {each.size:>4}  {r2:<{width}}  {each.rmse:<9.3g}  {each.text}")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def format_r2(r2: float) -> str:
    """Enough decimals to show how far from 1 a good fit is, up to ten."""
    if not -10 < r2 < 1:
        return f"{r2:.3g}"
    decimals = min(max(4, math.ceil(-math.log10(1 - r2)) + 1), 10)
    return f"{r2:z.{decimals}f}"


def undefined_notice(predictions: NDArray[np.float64]) -> str | None:
    """What to tell a user if the formula has no value on some rows."""
    count = np.count_nonzero(~np.isfinite(predictions))
    return f"the formula is undefined on {count} of {len(predictions)} rows" if count else None

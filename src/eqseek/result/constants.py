"""A fitted constant with its error."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from eqseek.errors import InputError
from eqseek.expression.numerals import LONG_NUMBER, decimal, scientific
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.result import bands


@dataclass(frozen=True)
class Constant:
    """A fitted constant. Its standard error is infinite if the data cannot tell it.

    It is NaN under the largest error, which has none.
    """

    value: float
    stderr: float
    unit: str = ""  # "1" for a pure number; empty if the columns' units do not settle it
    group: str | None = None  # None if every group shares it
    uncertainty: Uncertainty | None = field(default=None, repr=False, compare=False)
    category: str | None = None  # for a lookup's value, the column's symbol; `group` is its level

    @property
    def error(self) -> str:
        """To two digits: 120 rather than 1.2e+02."""
        return f"{float(f'{self.stderr:.2g}'):g}" if math.isfinite(self.stderr) else "unknown"

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The confidence interval. It is Student's, unless the noise level was given."""
        if math.isnan(self.stderr):
            raise InputError(bands.NO_ERRORS)
        reach = self.stderr * bands.known(self.uncertainty).reach(bands.checked(level))
        return self.value - reach, self.value + reach

    def __str__(self) -> str:
        """The value and its error, in the same notation."""
        if abs(self.value) >= LONG_NUMBER and "e+" in self.error:
            value = scientific(self.value)
        elif 10 <= self.stderr < math.inf:  # .0 would claim a digit
            value = decimal(self.value).removesuffix(".0")
        else:
            value = decimal(self.value)
        error = "" if math.isnan(self.stderr) else f" ± {self.error}"
        return value + error + f" {self.unit}" * (self.unit not in ("", "1"))


def describe_constants(constants: Mapping[str, Constant]) -> dict[str, dict[str, object]]:
    """For JSON."""
    return {
        name: {"value": each.value, "stderr": each.stderr}
        | ({"unit": each.unit} if each.unit else {})
        for name, each in constants.items()
    }


def constant_key(name: str, group: str | None) -> str:
    return name if group is None else f"{name}[{group}]"

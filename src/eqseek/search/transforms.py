"""Transforms of the target, under which a law may be simpler."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.jit.blocks import Array
from eqseek.kernels.evaluate import evaluate_all, gradient


class Transform(NamedTuple):
    """The target is `outer` of something simpler. `inner` undoes that."""

    outer: str
    inner: str

    def wrap(self, formula: Formula) -> Formula:
        return step(self.outer).compose(formula)

    def transform(self, y: Array) -> tuple[Array, Array]:
        """The values of `inner`, and its slopes."""
        values, slopes = gradient(step(self.inner), y[:, None])
        return values, slopes[0]

    def suits(self, y: Array, operators: frozenset[str]) -> bool:
        """Whether the outer function is allowed, and can give these values."""
        if not step(self.outer).operators <= operators:
            return False
        back = evaluate_all([_round_trip(self)], y[:, None])[0]
        return bool((np.abs(back - y) <= 1e-6 * np.abs(y)).all())


@cache
def _round_trip(view: Transform) -> Formula:
    return view.wrap(step(view.inner))


PLAIN = Transform("u", "u")
ROOT, NEGATIVE_ROOT = Transform("sqrt(u)", "u**2"), Transform("-sqrt(u)", "u**2")
LOGARITHM, NEGATIVE_LOGARITHM = Transform("log(u)", "exp(u)"), Transform("-log(u)", "exp(-u)")
EXPONENTIAL, SQUARE = Transform("exp(u)", "log(u)"), Transform("u**2", "sqrt(u)")
ARCSINE, ARCCOSINE = Transform("asin(u)", "sin(u)"), Transform("acos(u)", "cos(u)")
ARCTANGENT = Transform("atan(u)", "tan(u)")
AREA_SINE, AREA_TANGENT = (
    Transform("log(u + sqrt(u**2 + 1))", "sinh(u)"),
    Transform("log(u)/2", "exp(2*u)"),
)


def draw_view(
    shares: dict[Transform, float], y: Array, operators: frozenset[str], rng: np.random.Generator
) -> Transform:
    """One that suits, in proportion to its share; or else the plain one."""
    order = sorted(shares, key=lambda view: rng.exponential() / shares[view])
    return next((view for view in order if view.suits(y, operators)), PLAIN)

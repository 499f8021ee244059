"""What one chain approximates: a few well-spread rows, and the terms that it may bring in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.assembly import step, variables
from eqseek.expression.formula import Formula
from eqseek.expression.operators import OPERATORS
from eqseek.jit.blocks import to_blocks
from eqseek.kernels.evaluate import evaluate, evaluate_all, evaluate_blocks
from eqseek.kernels.least_squares import Rows, make_rows
from eqseek.selection.poles import divisors_of

ROWS, CHECKED_ROWS = (64, 160, 256), 512  # for one input, two, and more; and to test entries on
OVERFIT = 3.0  # times its error on the fitted rows, beyond which a formula has only met those
MOST_COLUMNS = 5
# Of chains, where a curve must pass through zero: those that build that in, as in (x0 - x)**p.
# No fit can move a root of infinite slope. The others give the point a heavy row.
ROOT_SHARE = 0.6
_PLAIN = (
    "u", "u**2", "u**3", "sqrt(u)", "log(u)", "exp(u)", "exp(-u)", "exp(-u**2)", "sin(u)", "cos(u)",
    "tanh(u)", "atan(u)", "u*log(u)", "u*sqrt(u)",
)  # fmt: skip
_PAIRS = ("u*v", "u/v", "v/u", "u + v", "u - v", "u**v", "v**u", "u*v**2", "v*u**2")
DRAWS = 5  # of each family's own constant


@dataclass(frozen=True)
class TargetSample:
    """Its residuals are in tolerances, and its weights also divide by the root of the row count."""

    X: Array
    y: Array
    weights: Array
    rows: Rows
    checked: tuple[Array, Array, Array]  # further rows: their blocks, targets and weights
    inputs: tuple[Formula, ...]  # the columns, and their distances from a root
    roots: Array  # points at which a formula must be zero by its very form

    @staticmethod
    def of(data: Dataset, columns: Sequence[int], rng: np.random.Generator) -> TargetSample:
        assert data.tolerance is not None
        some = data.sample(CHECKED_ROWS)
        sizes = np.abs(some.y) if data.noise == "relative" else np.ones(len(some))
        weights = 1 / (data.tolerance * np.maximum(sizes, 1e-12 * sizes.max()))
        chosen = _spread(some.X[:, columns], ROWS[min(len(columns), len(ROWS)) - 1], rng)
        X, y, own = some.X[chosen], some.y[chosen], weights[chosen] / np.sqrt(len(chosen))
        inputs, roots = variables(X.shape[1]), []
        for point, value in _points_to_meet(data):
            if value or rng.random() > ROOT_SHARE:
                X, y = np.vstack([X, point + 1e-12 * (X[0] - point)]), np.append(y, value)
                own = np.append(own, 3 * own.max())
                continue
            roots.append(point)
            for k in (k for k in columns if point[k]):
                ends = Formula.number(point[k]), Formula.variable(k)
                inputs[k] = Formula.apply("-", *ends[:: 1 if point[k] > X[:, k].mean() else -1])
        checked = to_blocks(some.X), some.y, weights / np.sqrt(len(some))
        used = [inputs[k] for k in columns]
        used += [Formula.variable(k) for k in columns if len(inputs[k]) > 1]
        return TargetSample(X, y, own, make_rows(X, y, own), checked, tuple(used), np.array(roots))

    def has_roots(self, formula: Formula) -> bool:
        return not (len(self.roots) and evaluate(formula, self.roots).any())

    def is_sound(self, formula: Formula, error: float) -> bool:
        """Whether it holds on the further rows too, and has put no pole between them."""
        (blocks, y, weights), divisors = self.checked, divisors_of(formula)
        *lines, values = evaluate_blocks([*(d for d in divisors if d.constants), formula], blocks)
        misses = (values[: len(y)] - y) * weights
        is_steady = not any(line.min() < 0 < line.max() for line in lines)
        return self.has_roots(formula) and bool(
            is_steady and misses @ misses <= (OVERFIT * error) ** 2 + 0.01
        )

    def terms(self, operators: frozenset[str], rng: np.random.Generator) -> list[Formula]:
        """Functions of the inputs that have a value on every row."""
        texts = [*_PLAIN, *(f"{name}(u)" for name in added_functions(operators))]
        found = [step(text).compose(each) for each in self.inputs for text in texts]
        found += [step(t).compose(*pair) for pair in combinations(self.inputs, 2) for t in _PAIRS]
        for each, line in zip(self.inputs, evaluate_all(self.inputs, self.X), strict=True):
            found += [
                step(text).compose(each, Formula.constant(value))
                for text, value in _families(line, rng)
            ]
        found = [each for each in found if each.operators <= operators]
        values = evaluate_blocks(found, self.checked[0]) if found else np.zeros((0, 1))
        return [f for f, line in zip(found, values, strict=True) if np.abs(line).max() < 1e100]


def added_functions(operators: frozenset[str]) -> list[str]:
    """Those of the table that the user has turned on."""
    return [r.name for r in OPERATORS if r.arity == 1 and not r.default and r.name in operators]


def _families(line: Array, rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    """Terms in u with a constant v of their own, drawn to suit u's range."""
    span, reach = float(np.ptp(line)) or 1.0, float(np.abs(line).max()) or 1.0
    for _ in range(DRAWS):
        gap = span * 10 ** rng.uniform(-2, 0.5)
        yield "u + v", gap - line.min() if rng.random() < 0.6 else -gap - line.max()
        yield "u**v", rng.uniform(-4, 6) * min(reach / span, 5)
        yield "exp(v*u)", rng.choice([-1, -1, 1]) * 10 ** rng.uniform(-0.3, 1.5) / span
        yield str(rng.choice(["sin(v*u)", "cos(v*u)"])), 10 ** rng.uniform(0, 1.4) / span
    for text in ("tanh(v*u)", "atan(v*u)", "exp(v/u)", "log(u + v)"):
        scale = reach * 10 ** rng.uniform(-1, 0)
        yield text, 1 / scale if "v*u" in text else -scale if "v/u" in text else scale


def _spread(X: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows that are far apart, and crowd the edges as Chebyshev's points do.

    Least squares on such rows is nearly minimax.
    """
    if len(X) <= count:
        return np.arange(len(X))
    ranks = np.column_stack([np.searchsorted(np.sort(line), line) for line in X.T])
    angles = np.arccos(1 - 2 * ranks / np.maximum(ranks.max(axis=0), 1))
    chosen = [*dict.fromkeys([*X.argmin(axis=0), *X.argmax(axis=0), rng.integers(len(X))])]
    gaps = np.min([np.sum((angles - angles[k]) ** 2, axis=1) for k in chosen], axis=0)
    while len(chosen) < count:
        chosen.append(int(gaps.argmax()))
        np.minimum(gaps, np.square(angles - angles[chosen[-1]]).sum(axis=1), out=gaps)
    return np.array(chosen)


def _points_to_meet(data: Dataset) -> Iterator[tuple[Array, float]]:
    """Those that the user says the curve passes through, if they give every input."""
    for claim in data.rules.shape.claims if data.rules.shape else ():
        if claim.kind == "through" and len(claim.at) == data.X.shape[1]:
            point = np.zeros(len(claim.at))
            point[list(claim.columns)] = claim.at
            yield point, float(claim.value or 0)

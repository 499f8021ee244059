"""A slow, obvious evaluator and a maker of random formulas, for any test to compare against."""

import math

import numpy as np
from scipy import special

from eqseek.expression.formula import Formula
from eqseek.expression.operators import BY_NAME, VARIABLE


def choice(holds):
    return lambda a, b, f, g: np.where(
        np.isnan(a) | np.isnan(b), np.nan, np.where(holds(a, b), f, g)
    )


def lambertw(x):
    w = special.lambertw(x, tol=1e-15)
    return np.where(w.imag == 0, w.real, np.nan)


# fmt: off
NUMPY = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    "neg": np.negative, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "sin": np.sin,
    "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "abs": np.abs, "sign": np.sign,
    "log10": np.log10, "erf": special.erf, "min": np.minimum, "max": np.maximum,
    "erfc": special.erfc, "sigmoid": special.expit, "gamma": special.gamma, "j0": special.j0,
    "j1": special.j1, "lambertw": lambertw,
    "where": choice(np.less), "where<=": choice(np.less_equal), "where>": choice(np.greater),
    "where>=": choice(np.greater_equal),
}
# fmt: on
NUMBERS = (1, 2, 3, 4, -1, -2, 0.5, 1.5, -0.5, 1 / 3, math.pi)
EXPONENTS = (2, 2, 3, -1, -2, 0.5, 1.5, -0.5, 1 / 3)


def reference(formula, X, strict=False):
    """The value on each row of X, in float64. `strict` makes NaN of any step that is not finite."""
    X = np.asarray(X, float)

    def leaf(node):
        return X[:, node.link].copy() if node.op == VARIABLE else np.full(len(X), node.value)

    def branch(row, *operands):
        value = NUMPY[row.name](*operands)
        return np.where(np.isfinite([value, *operands]).all(0), value, np.nan) if strict else value

    with np.errstate(all="ignore"):
        return formula.fold(leaf, branch)


def random_formula(rng, size, columns=3, operators=tuple(BY_NAME), tied=True):
    """A formula of about `size` nodes, with fixed, free and tied constants. `rng` is NumPy's."""
    names = sorted(operators)
    weights = np.array([6.0 if name in ("+", "-", "*", "/", "**") else 1.0 for name in names])
    weights[[name.startswith("where") for name in names]] = 0.4
    shared = rng.uniform(0.5, 2.5, 2)

    def leaf():
        draw = rng.random()
        if draw < 0.6:
            return Formula.variable(int(rng.integers(columns)))
        if draw < 0.75:
            return Formula.number(rng.choice(NUMBERS))
        if draw < 0.95 or not tied:
            return Formula.constant(rng.uniform(0.2, 3) * rng.choice([1, 1, -1]))
        role = int(rng.integers(2))
        return Formula.constant(shared[role], role + 1)

    def grow(size):
        if size <= 1:
            return leaf()
        name = names[rng.choice(len(names), p=weights / weights.sum())]
        if BY_NAME[name].arity == 1:
            return Formula.apply(name, grow(size - 1))
        if BY_NAME[name].arity == 4:  # a fresh constant, lest rounding decide between equal sides
            sides = [grow(size // 4), Formula.constant(rng.uniform(0.2, 2))][:: rng.choice([1, -1])]
            return Formula.apply(name, *sides, grow(size // 3), grow(size // 3))
        if name == "**" and rng.random() < 0.75:
            return Formula.apply(name, grow(size - 2), Formula.number(rng.choice(EXPONENTS)))
        left = int(rng.integers(1, max(size - 1, 2)))
        return Formula.apply(name, grow(left), grow(size - 1 - left))

    return grow(size)

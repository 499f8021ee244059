"""The special functions and their derivatives, against mpmath."""

import mpmath
import numpy as np
import pytest
import sympy

from eqseek import SymbolicRegressor, load
from eqseek.expression.parser import parse
from eqseek.expression.symbolic import to_sympy
from eqseek.kernels.evaluate import evaluate, gradient

RNG = np.random.default_rng(0)
SMALL, NEAR = 10 ** RNG.uniform(-12, 0, 12), RNG.uniform(-9, 9, 24)
CASES = {
    "erfc": (mpmath.erfc, [*NEAR, *SMALL, 0, 20]),
    "sigmoid": (lambda x: 1 / (1 + mpmath.exp(-x)), [*NEAR, *SMALL, 0, 50, -600]),
    "gamma": (mpmath.gamma, [*NEAR, *SMALL, *-SMALL, 150.5, -40.3]),
    "j0": (lambda x: mpmath.besselj(0, x), [*NEAR, *SMALL, 0, 1234.5]),
    "j1": (lambda x: mpmath.besselj(1, x), [*NEAR, *SMALL, 0, -1234.5]),
    "lambertw": (mpmath.lambertw, [*abs(NEAR), *SMALL, *-SMALL / 3, -0.3678, 0, 1e9, 1e30]),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_slopes(name):
    exact, points = CASES[name]
    values, (slopes,) = gradient(parse(f"{name}(x)", "x"), np.array(points)[:, None])
    with mpmath.workdps(60):
        expected = [(float(exact(x)), float(mpmath.diff(exact, x, h=1e-25))) for x in points]
    np.testing.assert_allclose(values, np.array(expected)[:, 0], rtol=1e-13)
    np.testing.assert_allclose(slopes, np.array(expected)[:, 1], rtol=1e-12, atol=1e-300)
    in_sympy = to_sympy(parse(f"{name}(x)", "x"), "x").subs(sympy.Symbol("x"), points[0])
    assert float(in_sympy) == pytest.approx(values[0], rel=1e-12)


def test_the_edges_of_their_domains():
    def at(name, *points):
        return evaluate(parse(f"{name}(x)", "x"), np.array(points, float)[:, None])

    found = at("lambertw", -1 / np.e, -0.37, np.inf, np.nan, 1e308)
    np.testing.assert_allclose(found, [-1, np.nan, np.inf, np.nan, 702.6413620341068])
    assert not np.isfinite(at("gamma", 0, -1, -7, 172, np.nan)).any()
    np.testing.assert_array_equal(at("sigmoid", -np.inf, np.inf), [0, 1])


def test_columns_and_constants_keep_these_names(tmp_path):
    import pandas as pd

    X = pd.DataFrame(RNG.uniform(1, 3, (20, 2)), columns=["j0", "sigmoid"])
    y = 2.5 * X.j0 + evaluate(parse("gamma(b)", "ab"), X.to_numpy())
    model = SymbolicRegressor(template="gamma*j0 + gamma(sigmoid)").fit(X, y)
    assert model.formula_ == "2.5*j0 + gamma(sigmoid)"
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").constants_["gamma"].value == pytest.approx(2.5)

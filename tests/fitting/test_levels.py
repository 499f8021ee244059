import numpy as np
from scipy.optimize import least_squares

from eqseek.expression.assembly import step
from eqseek.expression.formula import Formula
from eqseek.expression.lookups import lookup, lookups
from eqseek.fitting.levels import fit_levels
from eqseek.objectives.objective import Working


def test_many_crossed_levels_agree_with_scipy():
    rng = np.random.default_rng(0)
    first, second, x = np.arange(300) % 30, rng.integers(3, size=300), rng.uniform(1, 2, 300)

    def law(values):
        return values[:30][first] * x ** values[30] + np.append(0, values[31:])[second]

    y = law(rng.uniform(1, 2, 33)) + rng.normal(0, 0.01, 300)
    factor = lookup(0, 5 + 2 * np.arange(30), np.ones(30))
    power = Formula.apply("**", Formula.variable(1), Formula.constant(1.0))
    formula = step("u*v + w").compose(factor, power, lookup(2, range(3), np.zeros(3), True))
    X = np.column_stack([5 + 2 * first, x, second])
    fitted = fit_levels(formula, X, lambda *_: Working(y, np.ones(300)), 30)
    expected = least_squares(lambda values: law(values) - y, np.ones(33)).x
    np.testing.assert_allclose(fitted.constants, expected, atol=1e-3)
    assert lookups(fitted)[1].values[0] == 0

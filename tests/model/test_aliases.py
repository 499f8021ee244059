import numpy as np
import pytest
from reference import reference

from eqseek import SymbolicRegressor
from eqseek.expression.parser import parse
from eqseek.model.aliases import is_too_fast, slowest_alias

X = (0.13 + np.arange(30) / 3)[:, None]


@pytest.mark.parametrize("text", ["2*sin(w*x + p)", "cos(w*(x - p))", "x*sin(p + 400*x/w)"])
@pytest.mark.parametrize("rate", [15.85, 21.85, 40.0])
def test_the_slowest_alias_has_the_same_values(text, rate):
    fast = parse(text, ["x"], {"w": 400 / rate if "400" in text else rate, "p": 1.0})
    slow, fine = slowest_alias(fast, X), np.linspace(1, 2, 200)[:, None]
    np.testing.assert_allclose(reference(slow, X), reference(fast, X), atol=1e-7)
    assert np.count_nonzero(np.diff(np.sign(reference(slow, fine)))) <= 2


def test_uneven_rows_have_no_alias_but_a_limit():
    uneven = np.random.default_rng(0).uniform(0, 10, (30, 1))
    fast, absurd = (parse("sin(w*x)", ["x"], {"w": rate}) for rate in (15.0, 500.0))
    assert slowest_alias(fast, uneven) == fast
    assert not is_too_fast(fast, uneven) and is_too_fast(absurd, uneven)


@pytest.mark.parametrize(
    "settings", [{"template": "A*sin(w*x0 + p) + B"}, {"max_evaluations": 8000}]
)
def test_a_fitted_wave_holds_between_the_rows(settings):
    t, between = np.linspace(0, 10, 30)[:, None], np.linspace(0, 10, 101)[:, None]
    y = 2 * np.sin(3.3 * t[:, 0] + 1) + 1 + np.random.default_rng(2).normal(0, 0.02, 30)
    model = SymbolicRegressor(random_state=0, n_jobs=1, **settings).fit(t, y)
    truth = 2 * np.sin(3.3 * between[:, 0] + 1) + 1
    np.testing.assert_allclose(model.predict(between), truth, atol=0.05)

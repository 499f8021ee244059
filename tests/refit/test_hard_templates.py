"""Templates with extreme numbers or steps, and the choice and test of their noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eqseek import SymbolicRegressor
from eqseek.data.dataset import Dataset
from eqseek.objectives.poisson import Poisson, deviance_residuals

u, NOISE = np.linspace(1, 5, 60), np.random.default_rng(0).standard_normal(60)


def fit(template, x, y, rows=None, **parameters):
    model = SymbolicRegressor(template=template, **parameters)
    return model.fit(pd.DataFrame({"x": x}), y, **(rows or {}))


def is_near(model, name, truth, errors=4):
    return abs(model.constants_[name].value - truth) < errors * model.constants_[name].stderr


def noise_of(model):
    return model.front_.choose().member.noise


@pytest.mark.parametrize(
    ("template", "x", "y", "k"),
    [
        ("a*exp(-k/(1.38e-23*x))", 100 * u, 9 * np.exp(-5 / u), 6.9e-21),
        ("a*exp(-k/(1.38*10**-23*x))", 100 * u, 9 * np.exp(-5 / u), 6.9e-21),
        ("a + b*exp(-x*k/1.6e-19)", u, 50 + 3 * np.exp(-u), 1.6e-19),
        ("a*sin(6e23*k*x + b)", u, np.sin(7.2 * u), 1.2e-23),
        ("a*exp(-((x - 1e-9*k)/(1e-9*w))**2)", 1e-7 * u, np.exp(-9 * (u - 3.2) ** 2), 320),
        ("a*exp(-k*(1e-30 + x))", u, np.exp(-u), 1),
    ],
)
def test_starts_heed_the_numerals(template, x, y, k):
    model = fit(template, x, y + 0.003 * NOISE)
    assert model.constants_["k"].value == pytest.approx(k, rel=0.02, abs=0)


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("rate", [0.2, 0.33, -0.3])
def test_a_constant_may_be_beyond_the_root_of_a_floats_range(rate, rows):
    year = np.linspace(1990, 2020, rows)
    y = np.exp(rate * (year - 2000) + 0.03 * np.random.default_rng(1).standard_normal(rows))
    for noise in ("additive", "relative"):
        far, near = (fit(t, year, y, noise=noise) for t in ("a*exp(k*x)", "a*exp(k*(x - 2000))"))
        assert is_near(far, "k", near.constants_["k"].value, errors=0.1)


def test_a_step_is_placed_by_least_squares_and_its_interval_covers():
    covered = banded = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, edge = np.sort(rng.uniform(0, 10, 50)), rng.uniform(3, 7)
        y = np.sign(x - edge) + 0.6 * rng.standard_normal(50)
        model = fit("a + b*sign(x - k)", x, y, noise="additive")
        best = 1 + np.argmin([k * y[:k].var() + (50 - k) * y[k:].var() for k in range(1, 50)])
        assert model.constants_["k"].value == pytest.approx((x[best - 1] + x[best]) / 2)
        assert model.constants_["k"].stderr < 2
        assert not model.tangled_
        covered += is_near(model, "k", edge, errors=2)
        low, high = model.band(pd.DataFrame({"x": [edge + 1e-6]}))
        banded += low[0] < 1 < high[0]
    assert min(covered, banded) >= 24


@pytest.mark.parametrize(
    "template",
    ["a + b*sign(x - k)", "a + b*tanh(1e9*(x - k))", "a + b*abs(x - k)/(x - k)"],
)
def test_a_step_is_found_among_many_rows(template):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 5000)
    model = fit(template, x, np.sign(x - 3.3) + 0.3 * rng.standard_normal(5000))
    assert is_near(model, "k", 3.3)
    assert model.constants_["k"].stderr < 0.01


def test_each_group_has_its_own_step():
    groups = np.arange(60) % 2
    y = np.sign(u - 2.1 - 2 * groups) + 0.1 * NOISE
    model = fit("a + b*sign(x - k)", u, y, {"groups": groups}, shared=["a", "b"])
    assert is_near(model, "k[0]", 2.1, errors=2)
    assert is_near(model, "k[1]", 4.1, errors=2)
    assert model.constants_["k[1]"].stderr < 0.1


def test_a_window_has_a_start_and_a_width():
    y = np.sign(u - 2.12) - np.sign(u - 3.68) + 0.1 * NOISE
    model = fit("a*(sign(x - k) - sign(x - k - w))", u, y)
    assert is_near(model, "k", 2.12)
    assert is_near(model, "w", 1.56)
    assert model.constants_["w"].stderr < 0.1


def test_a_row_may_lie_on_a_step():
    x = np.arange(20.0)
    model = fit("a + b*sign(x - k)", x, 5 + 2 * np.sign(x - 7))
    assert (model.constants_["k"].value, model.tangled_) == (7, [])


def test_a_step_fixes_only_one_number():
    model = fit("a + b*sign(k*x - c)", u, np.sign(u - 3.3) + 0.1 * NOISE)
    assert model.tangled_ == [["k", "c"]]


def test_growing_residuals_get_relative_noise_and_honest_errors(caplog):
    covered = 0
    for seed in range(40):
        y = 2 * np.exp(u) * (1 + 0.05 * np.random.default_rng(seed).standard_normal(60))
        model = fit("a*exp(k*x)", u, y)
        assert noise_of(model) == "relative"
        covered += is_near(model, "k", 1, errors=2)
    assert covered >= 34
    assert "fitted as relative noise" in caplog.text


def test_counts_get_poisson_noise():
    counts = np.random.default_rng(0).poisson(9000 * np.exp(-1.5 * u))
    assert noise_of(fit("a*exp(-k*x)", u, counts)) == "poisson"


def test_additive_noise_is_plain_least_squares():
    y = u**3 * (1 + 0.05 * NOISE)
    model = fit("k*x**3", u, y, noise="additive")
    assert model.constants_["k"].value == pytest.approx(y @ u**3 / np.sum(u**6))
    assert noise_of(model.refit(pd.DataFrame({"x": u}), y)) == "additive"


@pytest.mark.parametrize(
    "y",
    [u**3 + NOISE, np.round(9 * u**3 + 3 * NOISE), u**3 + 0.1 * NOISE + 9 * (u == 5), u**3.2],
    ids=["even noise", "whole numbers", "a wild row", "a wrong form"],
)
def test_nothing_else_changes_the_noise(y, caplog):
    assert noise_of(fit("k*x**3", u, y)) == "additive"
    assert not caplog.text


@pytest.mark.parametrize("rate", [0.3, 4, 19.9, 20.1, 35, 300])
def test_the_expected_deviance_of_ten_million_counts_is_no_surprise(rate):
    counts = np.arange(1000)
    deviance = stats.poisson.pmf(counts, rate) @ deviance_residuals(np.array(rate), counts) ** 2
    data = Dataset.build(np.arange(10)[:, None], np.ones(10), sample_weight=np.full(10, 1e6))
    p_value = Poisson().p_value(data, np.full(10, rate), 1e7 * deviance, 0, 1e7)
    assert p_value == pytest.approx(0.5, abs=0.05)

"""Derived quantities, against a refit in which the quantity is itself a constant."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from eqseek import InputError, SymbolicRegressor, load
from eqseek.cli import main

RNG = np.random.default_rng(0)
T = np.linspace(0, 10, 40)
X = pd.DataFrame({"t [s]": T})
Y = pd.Series(5 * np.exp(-0.3 * T) + RNG.normal(0, 0.05, 40), name="c [mg]")


@pytest.fixture(scope="module")
def decay():
    derived = {"t_half": "log(2)/k", "area": "A/k"}
    return SymbolicRegressor(template="A*exp(-k*t)", derived=derived).fit(X, Y)


def test_the_error_is_that_of_a_fit_of_the_quantity_itself(decay):
    def curve(t, area, half):
        return area * np.log(2) / half * 2 ** (-t / half)

    values, covariance = curve_fit(curve, T, Y, [16, 2])
    found = [decay.derived_["area"], decay.derived_["t_half"]]
    assert [each.value for each in found] == pytest.approx(values, rel=1e-3)
    assert [each.stderr for each in found] == pytest.approx(np.diag(covariance) ** 0.5, rel=5e-3)
    assert [each.unit for each in found] == ["s*mg", "s"]
    low, high = found[1].interval()
    assert low < np.log(2) / 0.3 < high


def test_it_may_use_earlier_ones_and_the_catalogues(decay):
    assert decay.derive("2*t_half").stderr == pytest.approx(2 * decay.derived_["t_half"].stderr)
    gap = decay.derive("half_life - log(2)/k")
    assert (gap.value, gap.stderr) == pytest.approx((0, 0), abs=1e-9)


def test_the_report_lists_them(decay):
    assert "t_half = 2.2" in decay._repr_html_()


def test_from_a_file_and_after_a_refit(decay, tmp_path, capsys):
    decay.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").derived_ == decay.derived_
    assert "t_half = 2.2" in decay.summary()
    assert decay.refit(X, 2 * Y).derived_["area"].value == pytest.approx(
        2 * decay.derived_["area"].value, rel=1e-3
    )
    main(["derive", str(tmp_path / "model.json"), "tau = 1/k", "A/area", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["A/area"]["stderr"] == pytest.approx(decay.constants_["k"].stderr)
    assert printed["tau"]["unit"] == "s"


def test_for_each_group_and_between_groups():
    groups, rates = np.repeat(["a", "b"], 40), np.repeat([0.3, 0.6], 40)
    t = np.tile(T, 2)
    y = 5 * np.exp(-rates * t) + RNG.normal(0, 0.05, 80)
    model = SymbolicRegressor(template="A*exp(-k*x0)", shared="A", derived="tau = 1/k")
    model.fit(t[:, None], y, groups=groups)
    assert list(model.derived_) == ["tau[a]", "tau[b]"]
    assert model.derive("1/k")["b"].value == pytest.approx(1 / 0.6, rel=0.05)
    contrast = np.array([0, -1, 1])
    expected = np.sqrt(contrast @ model.covariance_ @ contrast)
    assert model.derive("k[b] - k[a]").stderr == pytest.approx(expected)
    with pytest.raises(InputError, match="no value for a group 'c'"):
        model.derive("k[c]")


def test_the_data_may_fix_a_product_though_not_its_factors():
    y = 3 * T + RNG.normal(0, 0.1, 40)
    model = SymbolicRegressor(template="a*b*x0").fit(T[:, None], y)
    plain = SymbolicRegressor(template="a*x0").fit(T[:, None], y).constants_["a"]
    assert model.derive("a*b").stderr == pytest.approx(plain.stderr, rel=0.03)
    assert model.derive("a/b").stderr == np.inf


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1/q", "no constant 'q'; choose from: A, k"), ("1/(k", "unclosed"), ("k = 2*A", "already")],
)
def test_what_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        SymbolicRegressor(template="A*exp(-k*t)", derived=text).fit(X, Y)


def test_a_search_keeps_its_result_if_the_pick_lacks_a_name():
    model = SymbolicRegressor(derived=["1/q", "2*c1"], max_evaluations=200, n_jobs=1)
    model.fit(T[:, None], 3.7 * T)
    assert model.derived_["2*c1"].value == pytest.approx(7.4)
    assert "cannot derive '1/q'" in model.summary()

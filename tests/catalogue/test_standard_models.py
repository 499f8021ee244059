"""The standard models as users meet them: found, named, fitted by name, listed and switched off."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from eqseek import InputError, SymbolicRegressor, load
from eqseek.catalogue.identification import identify
from eqseek.cli import main
from eqseek.expression.parser import parse

DOSES = np.repeat([0.0, 0.5, 1, 2, 4, 8, 16, 32, 64], 3)


def noisy(values, level):
    return values + level * np.random.default_rng(0).normal(size=len(values))


def search(x, y, **options):
    options = {"max_evaluations": 9000, "random_state": 0, "n_jobs": 1} | options
    return SymbolicRegressor(**options).fit(np.reshape(x, (len(y), -1)), y)


def hill(x, top, n, half):
    return top * x**n / (half**n + x**n)


def peak(x, height, centre, width):
    return height * np.exp(-(((x - centre) / width) ** 2) / 2)


def test_growth_over_the_years_is_written_around_a_natural_origin():
    years = np.arange(1970.0, 2000)
    y = noisy(40 * np.exp(0.09 * (years - 1970)), 4)
    model = search(years, y)
    assert "x0 - 1970" in model.formula_
    doubling = model.standard_model_.derived["doubling time"]
    assert abs(doubling.value - np.log(2) / 0.09) < 3 * doubling.stderr
    seconds = search((years - 1970) * 3.156e7, y)
    np.testing.assert_allclose(
        seconds.predict([[35 * 3.156e7]]), model.predict([[2005]]), rtol=0.01
    )


def test_overlapping_peaks_on_a_slope_are_found():
    x = np.linspace(0, 100, 120)
    y = noisy(peak(x, 9, 40, 5) + peak(x, 6, 54, 4) + 0.05 * x + 3, 0.1)
    found = search(x, y, max_evaluations=15_000).standard_model_
    assert sorted(key.split("-")[0] for key in found.entries) == ["gaussian", "gaussian", "line"]
    centres = sorted(each.value for name, each in found.constants.items() if "mu" in name)
    assert centres == pytest.approx([40, 54], abs=0.3)


def test_a_trend_with_seasons_has_one_period():
    t = 2001 + np.arange(96) / 12
    y = 50 + 2 * (t - 2001) + 3 * np.sin(2 * np.pi * t + 1) + np.sin(4 * np.pi * t)
    found = search(t, noisy(y, 0.2)).standard_model_
    assert set(found.entries) == {"line", "two-harmonics"}
    (period,) = (each for name, each in found.derived.items() if name.startswith("period"))
    assert period.value == pytest.approx(1, abs=0.005)


def test_each_input_can_have_its_own_factor():
    X = np.random.default_rng(1).uniform([0.2, 1], [20, 5], (60, 2))
    y = 7 * X[:, 0] / (3 + X[:, 0]) * np.exp(-0.45 * X[:, 1])
    found = search(X, noisy(y, 0.01)).standard_model_
    assert set(found.entries) == {"michaelis-menten", "exponential-decay"}


def test_the_users_operators_and_size_hold():
    y = noisy(10 / (1 + np.exp(-0.3 * (DOSES - 12))), 0.1)
    model = search(DOSES, y, operators="+ - * /", max_size=9, max_evaluations=5000)
    for equation in [*model.front_, *model.rivals_]:
        assert equation.size <= 9
        assert equation.member.formula.operators <= {"+", "-", "*", "/", "neg"}


def test_a_far_column_may_have_a_unit():
    kelvin = np.linspace(280, 320, 20)
    y = noisy(3 * np.exp(0.08 * (kelvin - 280)), 0.5)
    found = search(kelvin, y, template="exponential", units={"x0": "K", "y": "A"}).standard_model_
    assert found.constants["r"].value == pytest.approx(0.08, rel=0.05)
    assert "K" in found.constants["r"].unit


@pytest.mark.parametrize("catalogue", [True, False])
def test_an_origin_has_its_columns_unit(catalogue):
    kelvin = np.linspace(280, 320, 20)
    y = noisy(3.4 * np.exp(0.083 * (kelvin - 280)), 0.1)
    model = search(kelvin, y, units={"x0": "K", "y": "A"}, catalogue=catalogue)
    assert "x0 - 280" in model.formula_
    assert "1/K" in [each.unit for each in model.constants_.values()]


def test_pure_noise_on_any_level_is_nothing_found():
    rng, verdicts = np.random.default_rng(0), []
    for rows, level in [(10, 0), (10, 5000), (25, 0), (25, 50), (60, 0), (60, 5000)]:
        y = level + rng.normal(size=rows)
        verdicts.append(search(rng.uniform(1, 10, rows), y, max_evaluations=4000).verdict_)
    assert verdicts.count("nothing-found") >= 5


def test_a_clean_law_keeps_its_exact_numbers_and_is_still_named():
    x = np.linspace(0.1, 5, 40)
    model = search(x, 2 * x / (x + 3))
    assert not model.constants_
    found = model.standard_model_
    assert (found.name, str(found.constants["Km"])) == ("Michaelis-Menten", "3")


def test_a_template_by_name_agrees_with_scipy_and_survives_saving(tmp_path):
    y = noisy(hill(DOSES, 80, 1.8, 6), 2)
    model = search(DOSES, y, template="hill", noise="additive")
    values, covariance = curve_fit(hill, DOSES, y, [80, 2, 6])
    slopes = 9 ** (1 / values[1]) * np.array([0, -values[2] * np.log(9) / values[1] ** 2, 1])
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.template == "hill"
    for found in (model.standard_model_, loaded.standard_model_):
        assert found.constants["EC50"].value == pytest.approx(values[2], rel=1e-4)
        assert found.constants["EC50"].stderr == pytest.approx(covariance[2, 2] ** 0.5, rel=0.01)
        error = (slopes @ covariance @ slopes) ** 0.5
        assert found.derived["EC90"].stderr == pytest.approx(error, rel=0.01)


def test_another_spelling_gives_the_same_constants_and_errors():
    x = DOSES[3:]
    y = noisy(12 * x / (5 + x), 0.2)
    usual, other = (
        search(x, y, template=text).standard_model_ for text in ("Monod", "1/(a + b/x0)")
    )
    assert other.name == usual.name == "Michaelis-Menten"
    for name, each in usual.constants.items():
        assert other.constants[name].value == pytest.approx(each.value, rel=1e-4)
        assert other.constants[name].stderr == pytest.approx(each.stderr, rel=0.01)


def test_a_slow_exponential_is_not_called_a_polynomial():
    slow = parse("a*b**(-x/c) + d", ["x"], {"a": 598.9856, "b": 0.94468, "c": 1725, "d": -598.93})
    assert identify(slow, ((0.5, 80.0),)) is None


def test_each_group_has_its_own_half_life():
    t, rates = np.tile(np.arange(12.0), 2), np.repeat([0.2, 0.5], 12)
    model = SymbolicRegressor(template="decay", shared="a")
    model.fit(t[:, None], noisy(9 * np.exp(-rates * t), 0.02), groups=np.repeat(["A", "B"], 12))
    found = model.standard_model_
    assert list(found.constants) == ["a", "k[A]", "k[B]"]
    assert found.derived["half-life[B]"].value == pytest.approx(np.log(2) / 0.5, rel=0.02)


def test_a_name_needs_its_columns_and_gives_way_to_a_columns():
    X = pd.DataFrame({"power": DOSES, "n": np.arange(27.0) % 4})
    y = noisy(hill(DOSES, 80, 1.8, 6), 2)
    with pytest.raises(InputError, match=r"as in hill\(power\)"):
        SymbolicRegressor(template="hill").fit(X, y)
    with pytest.raises(InputError, match="did you mean hill"):
        SymbolicRegressor(template="hil").fit(X, y)
    with pytest.raises(InputError, match="undefined on some rows"):
        SymbolicRegressor(template="hill(power)").fit(X - 5, y)
    named = SymbolicRegressor(template="hill(power)", bounds={"n_": (2.5, 3)}).fit(X, y)
    assert named.constants_["n_"].value == pytest.approx(2.5)
    assert SymbolicRegressor(template="power").fit(X, y).formula_ == "power"


def test_the_command_line(tmp_path, capsys):
    table, page, saved = (str(tmp_path / name) for name in ("t.csv", "r.html", "m.json"))
    pd.DataFrame({"S": DOSES, "v": noisy(12 * DOSES / (5 + DOSES), 0.2)}).to_csv(table, index=False)

    def run(*words):
        assert main(words) == 0
        return capsys.readouterr().out

    fit = ("fit", table, "--seed", "0", "--jobs", "1", "--max-evaluations", "5000")
    assert "Michaelis-Menten: Vmax*S/(Km + S)" in run(*fit, "--out", saved)
    on, off = (json.loads(run(*fit, "--json", *more)) for more in ([], ["--no-catalogue"]))
    assert on["standard_model"]["constants"]["Km"]["value"] == pytest.approx(5, rel=0.1)
    assert on["evidence"]["cost"] < off["evidence"]["cost"]
    run("report", saved, table, "--out", page)
    assert "Standard model: Michaelis-Menten" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "--no-catalogue --seed 0" in run(*fit, "--no-catalogue", "--out", saved)
    assert load(saved).catalogue is False
    assert "Emax*x**n/(EC50**n + x**n)" in run("models")
    assert "the Hill coefficient" in run("models", "Hill")
    assert len(json.loads(run("models", "--json"))) > 100
    assert main(["models", "nonesuch"]) == 2


def test_derived_quantities_have_units():
    y = noisy(hill(DOSES, 8, 1.5, 6), 0.1)
    found = search(DOSES, y, template="hill", units={"x0": "nM"}).standard_model_
    assert found.derived["EC90"].unit == found.constants["EC50"].unit == "nM"
    kelvin = np.linspace(280, 320, 20)
    y = noisy(9 - 0.02 * (kelvin - 303) ** 2, 0.1)
    found = search(kelvin, y, template="quadratic", units={"x0": "K", "y": "A"}).standard_model_
    assert [each.unit for each in found.derived.values()] == ["K", "A"]
    assert found.derived["vertex"].value == pytest.approx(303, abs=0.2)


@pytest.mark.parametrize("template", ["exponential-decay", "a*exp(-day/b)"])
def test_a_half_life_on_a_date_axis_is_in_days(template):
    dates = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=30)})
    y = noisy(9 * np.exp(-np.arange(30) / 8), 0.05)
    half = SymbolicRegressor(template=template).fit(dates, y).standard_model_.derived["half-life"]
    assert (half.value, half.unit) == (pytest.approx(8 * np.log(2), rel=0.02), "days")

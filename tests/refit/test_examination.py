import numpy as np
import pandas as pd
import pytest

from eqseek import check

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 4, (200, 2)), columns=["d [m]", "t [s]"])
d, t = X.to_numpy().T
Y = pd.Series(d / t + RNG.normal(0, 0.01, 200), name="v [m/s]")


def test_the_law_is_clean():
    found = check("d/t", X, Y)
    assert found.is_clean
    assert found.worst_error == pytest.approx(np.abs(d / t - Y).max())
    assert found.worst.row == np.abs(d / t - Y).argmax()


def test_a_pole_between_rows_and_one_in_a_wider_range():
    (pole,) = check("d/(t - 2.5)", X, Y).poles
    assert pole.where["t"][0] == pytest.approx(2.5, abs=1e-4)
    assert not check("d/(t - 5)", X, Y).poles
    assert check("d/(t - 5)", X, Y, ranges={"t": (1, 6)}).poles


def test_an_undefined_region():
    found = check("sqrt(d - 2)/t", X, Y)
    assert found.undefined_rows == np.flatnonzero(d < 2).tolist()
    assert found.undefined_regions[0].where == {"d": pytest.approx((d.min(), 2), abs=0.02)}


def test_idle_terms():
    assert check("d/t + 1e-9*exp(d - 1)", X, Y).idle_terms == ["1e-09*exp(d - 1)"]


def test_wrong_units():
    assert "d + t" in check("(d + t)/t", X, Y).unit_faults[0]
    assert "target times s^2" in check("d*t", X, Y).unit_faults[0]
    assert "pure number" in check("d/t*exp(t)", X, Y).unit_faults[0]
    assert "1000" in check("d/t", X, Y, units={"d": "km"}).unit_faults[0]


def temperature_faults(formula, target):
    table = pd.DataFrame({"a [°C]": d, "b [°C]": t, "k [K]": 300 + d * t, "dT [°C]": d / t})
    return check(formula, table, Y.rename(f"y [{target}]")).unit_faults


@pytest.mark.parametrize(
    ("formula", "target"),
    [("a", "K"), ("k", "°C"), ("k - a", "K"), ("a/k", "1"), ("(a + b)/2", "K"), ("a - 273", "K")],
)
def test_scales_of_temperature_are_not_mixed(formula, target):
    (fault,) = temperature_faults(formula, target)
    assert "zeros differ" in fault


@pytest.mark.parametrize(
    ("formula", "target"),
    [
        *[("a", "°C"), ("a + 273.15", "K"), ("k - 273", "°C"), ("a - b", "K"), ("k + a - b", "K")],
        *[
            ("k + dT", "K"),
            ("(273.15 + a)/k", "1"),
            ("k - (a + 273.15)", "°C"),
            ("1.8*a + 32", "°F"),
        ],
    ],
)
def test_differences_and_conversions_of_temperature_are_consistent(formula, target):
    assert temperature_faults(formula, target) == []


def test_outlying_rows():
    wild = Y + 3 * np.isin(np.arange(200), [17, 120])
    assert [miss.row for miss in check("d/t", X, wild).outliers] == [17, 120]

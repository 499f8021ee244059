import numpy as np
import pandas as pd
import pytest

from eqseek import check

X = pd.DataFrame({"x": np.arange(1.0, 11.0)})
Y = 2 * X["x"]


def test_a_spike_between_two_rows():
    found = check("2*x + 500*exp(-400*(x - 4.5)**2)", X, Y)
    (spike,) = found.excursions
    assert spike.predicted == pytest.approx(509, rel=0.01)
    assert spike.where["x"] == pytest.approx(4.5, abs=0.01)
    assert not found.is_clean
    assert "target's range of 2 to 20" in repr(found)
    assert found.to_dict()["excursions"][0]["measured"] == (2, 20)


def test_a_plunge_just_past_the_last_row():
    (plunge,) = check("2*x - exp(30*(x - 10.3))", X, Y).excursions
    assert plunge.predicted < -100
    assert 10 < plunge.where["x"] < 11


def test_a_given_range_replaces_that_of_the_table():
    assert not check("2*x", X, Y).excursions
    (far,) = check("2*x", X, Y, ranges={"x": (0, 100)}).excursions
    assert (far.predicted, far.where) == (200, {"x": 100})
    assert not check("2*x + exp(30*(x - 9))", X, Y, ranges={"x": (1, 8)}).excursions


def test_a_law_may_be_large_in_corners_that_no_row_is_near():
    rows = np.random.default_rng(0).uniform(1, 5, (40, 5))
    assert not check("x0*x1*x2*x3*x4", rows, rows.prod(axis=1)).excursions

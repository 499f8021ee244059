"""Rows far outside the fitted range are counted, and an ordinary test set is not."""

import warnings

import numpy as np
import pytest

from eqseek import SymbolicRegressor, load
from eqseek.cli import main


def fitted(x):
    X = np.column_stack([x, np.arange(len(x))])
    return SymbolicRegressor(template="a*x0 + b").fit(X, 2 * x + np.cos(7.0 * X[:, 1]))


def rows(x):
    return np.column_stack([x, np.full(len(x), 1e6)])  # far out in a column that is not read


def test_predict_and_band_count_the_far_rows(tmp_path):
    fitted(np.linspace(1, 10, 40)).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    for method in (model.predict, model.band):
        with pytest.warns(UserWarning, match="2 of 5 rows lie far outside.*'x0' from 1 to 10"):
            method(rows([-20, 0.5, 5, 11, 30]))


def test_decades_below_a_logarithmic_sweep_are_far():
    with pytest.warns(UserWarning, match="1 of 3 rows"):
        fitted(np.geomspace(1, 1000, 30)).predict(rows([1e-5, 0.3, 2000]))


@pytest.mark.parametrize("law", ["uniform", "normal", "exponential", "lognormal"])
def test_more_rows_of_the_same_population_get_no_word(law):
    draw = getattr(np.random.default_rng(0), law)
    with warnings.catch_warnings(action="error"):
        for _ in range(5):
            fitted(draw(size=80)).predict(rows(draw(size=80)))


def test_the_command_counts_them_and_takes_no_code_for_one(tmp_path, capsys):
    model, table = tmp_path / "model.json", tmp_path / "new.csv"
    fitted(np.linspace(1, 10, 40)).save(model)
    table.write_text("x0\n5\n80\n-9999\n")
    assert main(["predict", str(model), str(table), "--band", "confidence"]) == 0
    out, err = capsys.readouterr()
    assert "1 of 3 rows lie far outside" in err and "read -9999" in err
    assert out.splitlines()[-1] == "-9999,,,"

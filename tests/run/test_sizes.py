import numpy as np
import pytest
from laws import picked, search, text_of

from eqseek import SymbolicRegressor
from eqseek.data.dataset import MOST_COLUMNS, MOST_ROWS, Dataset
from eqseek.diagnostics import outliers
from eqseek.refit import long_tables
from eqseek.trees.columns import UsableColumns

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(1, 5, (30_000, 2)), RNG.normal(size=30_000)
LAW = 2.345678 * X[:, 0] ** 1.37 / X[:, 1]
WRONG = RNG.random(len(X)) < 1 / 700


@pytest.mark.parametrize(
    ("y", "sigma"),
    [
        (LAW + 0.1 * NOISE, None),
        (LAW * (1 + 0.02 * NOISE), None),
        (LAW + 0.05 * X[:, 0] * NOISE, 0.05 * X[:, 0]),
        (LAW + 0.1 * NOISE + 50 * WRONG, None),
        (LAW.round(4), None),
        (LAW.round(4), 1e-4),
        (LAW, None),
        (NOISE, None),
    ],
    ids=["additive", "relative", "stated", "outliers", "rounded", "both", "exact", "noise"],
)
def test_sweeps_agree_with_the_plain_refit(y, sigma, monkeypatch):
    plain = search(X, y, sigma, max_evaluations=300)
    monkeypatch.setattr(long_tables, "LONG_ROWS", 10_000)
    monkeypatch.setattr(long_tables, "STAGES", (4000, 12_000))
    monkeypatch.setattr(outliers, "WHOLE_ROWS", 10_000)
    swept = search(X, y, sigma, max_evaluations=300)
    assert (swept.verdict, swept.rows) == (plain.verdict, plain.rows)
    pairs = [(picked(swept), picked(plain))]
    if plain.outliers:
        assert swept.outliers.rows == plain.outliers.rows == tuple(np.flatnonzero(WRONG))
        pairs.append((swept.outliers.included, plain.outliers.included))
    for ours, theirs in pairs:
        assert (ours.formula.skeleton, ours.noise) == (theirs.formula.skeleton, theirs.noise)
        gaps = np.subtract(ours.formula.constants, theirs.formula.constants)
        assert np.all(np.abs(gaps) <= 0.2 * np.array(theirs.stderrs) + 1e-14)
        assert ours.stderrs == pytest.approx(theirs.stderrs, rel=0.02)
        assert (ours.r2, ours.rmse) == pytest.approx((theirs.r2, theirs.rmse), rel=1e-4, abs=1e-6)


def test_the_sample_grows_until_a_faint_term_shows():
    result = search(X, 3 * X[:, 0] + 0.03 * X[:, 1] + 0.5 * NOISE, max_evaluations=12_000)
    assert picked(result).formula.columns == [0, 1], text_of(result)


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: a * b * c,
        lambda a, b, c: a * b + np.cos(2 * c),
        lambda a, b, c: a**3 + 2 * b + 0.5 * c,
    ],
)
def test_columns_that_say_little_alone_are_found_among_200(law):
    wide = np.random.default_rng(1).uniform(-3, 3, (300, 200))
    y = law(*wide[:, [17, 101, 188]].T)
    data = Dataset.build(wide, y + 0.02 * y.std() * NOISE[:300])
    assert set(UsableColumns(data).relevant(3)) == {17, 101, 188}


@pytest.mark.parametrize(
    ("shape", "message"),
    [((MOST_ROWS + 1, 2), "too many rows"), ((5, MOST_COLUMNS + 1), "too many columns")],
)
def test_a_table_past_the_limits_is_refused(shape, message):
    table = np.broadcast_to(np.nan, shape)
    for fit in (Dataset.build, SymbolicRegressor().fit):
        with pytest.raises(ValueError, match=message):
            fit(table, table[:, 0])


def test_every_layout_gives_one_dataset_and_one_prediction():
    table = np.random.default_rng(2).integers(1, 40, (60_000, 3)).astype(float)
    y = table[:, 0] / table[:, 2]
    model, data = (
        SymbolicRegressor(max_evaluations=99).fit(table[:99], y[:99]),
        Dataset.build(table, y),
    )
    assert len(data) == len(np.unique(table, axis=0)) and data.repeats.sum() == len(table)
    np.testing.assert_array_equal(table[data.copies[:, 0]], table[data.copies[:, 1]])
    layouts = [np.asfortranarray(table), table.astype(np.float32), table.repeat(2, 1)[:, ::2]]
    for other in [*layouts, table[::-1].copy()[::-1]]:
        np.testing.assert_array_equal(Dataset.build(other, y).X, data.X)
        np.testing.assert_array_equal(model.predict(other), y)
    table[-1, 2] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(table)


def test_a_long_table_is_written_around_its_natural_origin():
    rng = np.random.default_rng(0)
    years = rng.uniform(1972, 2020, 110_000)
    y = 3.7 * (years - 1970) + 153 + rng.normal(0, 5, len(years))
    options = {"catalogue": False, "max_evaluations": 2000, "random_state": 0, "n_jobs": 1}
    model = SymbolicRegressor(**options).fit(years[:, None], y)
    assert "x0 - 1970" in model.formula_
    assert model.predict([[1970.0]]) == pytest.approx(153, abs=0.3)

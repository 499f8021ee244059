import numpy as np
import pytest

from eqseek.data.dataset import Dataset

X = np.arange(12.0).reshape(6, 2)
Y = np.arange(6.0)


def test_a_repeated_row_is_a_weighted_one():
    weights = np.array([1, 3, 0, 2, 1, 1])
    weighted = Dataset.build(X, Y, sample_weight=weights)
    repeated = Dataset.build(X.repeat(weights, 0)[::-1], Y.repeat(weights)[::-1])
    for name in ("X", "y", "repeats"):
        np.testing.assert_array_equal(getattr(weighted, name), getattr(repeated, name))
    assert dict(zip(weighted.y, weighted.repeats, strict=True)) == {0: 1, 1: 3, 3: 2, 4: 1, 5: 1}


def test_a_sample_of_sorted_rows_is_spread_and_holds_the_extremes():
    x = np.arange(100_000.0)
    sample = Dataset.build(x[:, None], np.where(x == 777, -1e9, x)).sample(1000)
    assert {0, 777, 99_999} <= set(sample.X[:, 0])
    assert np.histogram(sample.X, 10)[0].min() > 70


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1, np.nan, 3, 4, 5]}, "the target 'y' is NaN or infinite in row 3"),
        ({"X": np.where(X == 9, np.inf, X)}, "column 'x1' is NaN or infinite in row 5"),
        ({"X": X[:2], "y": Y[:2]}, "too few rows"),
        ({"y": 1e-305 * Y}, "the target 'y' reaches 5e-305; use units"),
        ({"sigma": 1e-200}, "sigma reaches 1e-200"),
        ({"y": Y[:5]}, "one value for each of 6 rows"),
        ({"columns": ["t", "t"]}, "2 columns are named 't'"),
        ({"sigma": Y}, "sigma is zero or negative in row 1"),
        ({"sample_weight": -Y}, "sample_weight is negative in row 2"),
    ],
)
def test_bad_rows_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Dataset.build(**{"X": X, "y": Y} | arguments)


def test_further_values_stay_with_their_rows():
    x = np.array([1.0, 2, 2, 2, 3, 4, 5])
    sizes = np.array([10.0, 20, 20, 21, 30, 40, 50])
    data = Dataset.build(x[:, None], x, sizes=sizes, pair=np.column_stack([-x, sizes]))
    assert len(data) == 6  # only rows that agree in these too are merged
    for part in (data, data.sample(3), data.without(np.array([0, 2]))):
        assert np.array_equal(part.per_row["sizes"], sizes[part.origins])
        assert np.array_equal(part.per_row["pair"][:, 0], -part.y)

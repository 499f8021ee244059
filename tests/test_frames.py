"""Dates and times in arrays and in each library's data frame."""

from datetime import UTC, date, datetime, timedelta
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from eqseek import InputError, SymbolicRegressor, check, load

DAYS = [0, 1, 3, 4, 9, 12, 13]
X = [2.0, 7.0, 1.0, 8.0, 2.5, 8.5, 1.5]
Y = 5 + 2 * np.array(DAYS) + 3 * np.array(X)
FRAMES = [pd.DataFrame, pa.table]
if find_spec("polars"):
    FRAMES.append(import_module("polars").DataFrame)
TIMES = {
    "date": [date(2024, 1, 20) + timedelta(k) for k in DAYS],
    "datetime": [datetime(2024, 1, 20, 6) + timedelta(k) for k in DAYS],
    "zoned": [datetime(2024, 1, 20, tzinfo=UTC) + timedelta(k) for k in DAYS],
    "duration": [timedelta(k) for k in DAYS],
    "text": [f"{date(2024, 1, 20) + timedelta(k):%d/%m/%Y}" for k in DAYS],
    "compact": [int(f"{date(2024, 1, 20) + timedelta(k):%Y%m%d}") for k in DAYS],
    "number": DAYS,
}


def fitted(inputs, template="a + b*t + c*x", **options):
    return SymbolicRegressor(template=template, **options).fit(inputs, Y)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("kind", TIMES)
def test_a_frames_times_are_counted_from_the_saved_origin(frame, kind, tmp_path):
    model = fitted(frame({"t": TIMES[kind], "x": X}))
    assert [each.value for each in model.constants_.values()] == pytest.approx([5, 2, 3])
    model.save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    for other in FRAMES:
        later = other({"t": TIMES[kind][2:], "x": X[2:]})
        assert model.predict(later) == pytest.approx(Y[2:])
    later = frame({"t": TIMES[kind][2:], "x": X[2:]})
    assert model.band(later)[0] == pytest.approx(Y[2:], abs=2)
    assert model.check(later, Y[2:]).worst_error < 1e-6
    assert model.refit(later, Y[2:]).predict(later) == pytest.approx(Y[2:])


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_arrays_of_dates(unit):
    dates = np.array(TIMES["date"], f"datetime64[{unit}]")[:, None]
    model = SymbolicRegressor(template="a + b*x0").fit(dates, 5 + 2 * np.array(DAYS))
    assert (model.times_["x0"].origin, model.times_["x0"].unit) == ("2024-01-20", "days")
    assert "x0 is in days since 2024-01-20" in model.summary()
    for given in ([[date(2024, 1, 22)]], [["2024-01-22"]], np.array([[20240122]]), [[2.0]]):
        assert model.predict(given) == pytest.approx([9])


def test_mixed_rows_and_a_chosen_unit():
    rows = list(zip(TIMES["datetime"], X, strict=True))
    model = fitted(rows, "a + b*x0 + c*x1", units={"x0": "h"})
    assert model.constants_["b"].value == pytest.approx(2 / 24)
    assert check("5 + 2*x0 + 3*x1", np.array(rows), Y).worst_error < 1e-9


def test_nanoseconds_over_three_centuries():
    dates = np.array(["1700", "1800", "1900", "2020"], "datetime64[ns]")[:, None]
    model = SymbolicRegressor(template="a + b*x0").fit(dates, [0, 100, 200, 320])
    assert model.constants_["b"].value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("frame", FRAMES)
def test_what_cannot_be_counted_is_refused(frame):
    with pytest.raises(InputError, match="where the model was fitted to numbers"):
        fitted(frame({"t": DAYS, "x": X})).predict(frame({"t": TIMES["date"], "x": X}))
    with pytest.raises(InputError, match="'t' is NaN or infinite in row 1"):
        fitted(frame({"t": [None, *TIMES["datetime"][1:]], "x": X}))
    with pytest.raises(InputError, match="ambiguous date"):
        fitted(frame({"t": [f"0{k}/02/2024" for k in range(1, 8)], "x": X}))
    with pytest.raises(InputError, match="y holds dates or durations"):
        SymbolicRegressor().fit(frame({"x": X}), frame({"y": TIMES["duration"]})["y"])

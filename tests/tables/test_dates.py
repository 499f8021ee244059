"""Dates and times in files, held to Python's own calendar."""

import io
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from eqseek.errors import InputError
from eqseek.tables.datasets import to_timed_dataset
from eqseek.tables.roles import Roles

DAYS = [datetime(2024, 2, 9) + timedelta(days) for days in (0, 3, 11, 21, 22, 58)]
MOMENTS = [datetime(2024, 1, 20, 22, 30) + timedelta(minutes=k) for k in (0, 45, 90, 135, 900)]
LAPS = [timedelta(seconds=k) for k in (30, 45.5, 61, 100)]


@pytest.fixture
def load(read):
    """The inputs in the file's order, each time's axis in words, and the notes."""

    def load(content, **roles):
        if isinstance(content, list):
            content = "t,y\n" + "".join(f'"{cell}",{k * k}.5\n' for k, cell in enumerate(content))
        data, axes, notes = to_timed_dataset(read(content), Roles(**roles))
        inputs = dict(zip(data.columns, data.X[np.argsort(data.origins)].T.tolist(), strict=True))
        return inputs, " ".join(map(str, axes.values())), " ".join(notes)

    return load


def elapsed(times, **unit):
    return [(time - times[0]) / timedelta(**unit) for time in times]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y"),
        *("%d.%m.%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %d %b %Y"),
    ],
)
def test_dates_become_days(load, form):
    inputs, axis, notes = load([day.strftime(form) for day in DAYS])
    assert (inputs["t"], axis) == (elapsed(DAYS, days=1), "days since 2024-02-09")
    assert axis in notes


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S"),
        *("%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S,%f", "%a %b %d %H:%M:%S %Y"),
    ],
)
def test_timestamps_become_hours(load, form):
    inputs, axis, _ = load([moment.strftime(form) for moment in MOMENTS])
    assert (inputs["t"], axis) == (elapsed(MOMENTS, hours=1), "hours since 2024-01-20T22:30:00")


def test_months_and_quarters_start_on_their_first_day(load):
    starts = [datetime(2023, month, 1) for month in (1, 4, 10)]
    for cells in (["2023Q1", "2023Q2", "2023Q4"], [f"{day:%b %Y}" for day in starts]):
        assert load(cells)[0]["t"] == elapsed(starts, days=1)
    assert load("month,y\n202301,1\n202304,5\n202310,2\n")[0]["month"] == elapsed(starts, days=1)


def test_zones_are_brought_to_utc(load):
    zones = [timezone(timedelta(hours=hours)) for hours in (1, 2, -5.5, 0, 1)]
    cells = [m.replace(tzinfo=UTC).astimezone(z) for m, z in zip(MOMENTS, zones, strict=True)]
    inputs, axis, _ = load([cell.isoformat() for cell in cells])
    assert (inputs["t"], axis) == (elapsed(MOMENTS, hours=1), "hours since 2024-01-20T22:30:00Z")


@pytest.mark.parametrize(
    ("cells", "values", "axis"),
    [
        (["14:05:00", "14:06:30", "14:09:00"], [0, 1.5, 4], "minutes since 14:05:00"),
        (["0:00:10", "0:00:20.5", "0:01:10"], [10, 20.5, 70], "seconds since 00:00:00"),
        (["00:10.5", "00:20.0", "01:10.0"], [10.5, 20, 70], "seconds since 00:00:00"),
        (["-1 days +12:00:00", "2 days", "1 day, 6:00:00"], [-0.5, 2, 1.25], "days since 00:00:00"),
    ],
)
def test_clocks_and_durations(load, cells, values, axis):
    assert load(cells)[:2] == ({"t": values}, axis)


def test_the_user_can_choose_the_unit_and_the_order(load):
    cells = ["01/02/2024", "02/02/2024", "03/02/2024"]
    assert load(cells, date_order="dmy", time_units={"t": "h"})[0]["t"] == [0, 24, 48]
    assert load(cells, date_order="mdy")[0]["t"] == [0, 31, 60]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/02/2024", "03/02/2024"], "ambiguous.*2024-02-01 or 2024-01-02.*dmy"),
        (["24-01-15", "24-01-16", "24-01-17"], "ambiguous.*--date-order ymd"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "like the others in row 3"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], "like the others in row 3"),
        (["2024-02-28", "2024-02-29", "10:00:00"], "like the others in row 3"),
        (["2024-02-28", "", "2024-03-01", "2024-03-02"], "missing value in row 2"),
        (["2024-02-28 10:00Z", "2024-02-28 11:00", "2024-02-28 12:00"], "with a zone and without"),
        (["23:58:00", "23:59:00", "00:00:00", "00:01:00"], "passes midnight in row 3"),
        (["1/20/48", "1/20/49", "1/20/50"], "unclear century in row 2"),
        (["2024-02-28 10:00", "2024-02-28 11:00", "2024-02-28 99:00"], "like the others in row 3"),
    ],
)
def test_what_is_unclear_is_refused(load, cells, message):
    with pytest.raises(InputError, match=message):
        load(cells)


def test_numbers_that_are_not_all_dates_stay_numbers(load):
    assert load([20240120, 20240150, 20240180])[1] == ""
    assert load([1801010100, 1801010200, 1801010300])[1] == ""  # Unix time
    assert load("f [Hz],y\n20000101,1\n20000102,4\n20000103,2\n")[1] == ""


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_dates_stay_out_beside_other_inputs_unless_named(load, form):
    rows = (f"{k},{day:{form}},{k % 4},{k * k}\n" for k, day in enumerate(DAYS))
    text = "RECORD,day,x,y\n" + "".join(rows)
    assert [*load(text)[0]] == ["x"]
    assert [*load(text, inputs=("day", "x"))[0]] == ["day", "x"]
    assert [*load(text, mentioned=frozenset({"day"}))[0]] == ["day", "x"]
    assert [*load(text, ignore=("x",))[0]] == ["day"]


def test_a_workbooks_dates(load):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["t", *MOMENTS])
        sheet.write_column(0, 1, ["y", 3, 1, 4, 1, 6])
    assert load(file.getvalue())[0]["t"] == elapsed(MOMENTS, hours=1)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (MOMENTS, elapsed(MOMENTS, hours=1)),
        (pd.DatetimeIndex(MOMENTS, tz="Asia/Kolkata"), elapsed(MOMENTS, hours=1)),
        ([day.date() for day in DAYS], elapsed(DAYS, days=1)),
        (LAPS, [30, 45.5, 61, 100]),
        (np.array([-3, 5, 999], "m8[ns]"), [-3, 5, 999]),
        (np.datetime64("2024-01-20", "ns") + np.array([1, 4, 20]), [0, 3, 19]),
    ],
)
def test_parquets_times(load, column, values):
    frame = pd.DataFrame({"t": column, "y": np.arange(len(values)) ** 2})
    assert load(frame.to_parquet())[0]["t"] == values


def table(name, cells):
    return f"{name},y\n" + "".join(f"{cell},{k * k}\n" for k, cell in enumerate(cells))


def test_a_name_tells_what_digits_mean(load):
    days = table("date", [30012024, 31012024, 2022024])
    assert load(days)[:2] == ({"date": [0, 1, 3]}, "days since 2024-01-30")
    short = table("date", [240130, 240131, 240202])
    assert load(short, date_order="ymd")[0]["date"] == [0, 1, 3]
    with pytest.raises(InputError, match="ambiguous"):
        load(short)
    laps = load(table("lap [mm:ss]", ["0:10", "0:45", "1:30"]))
    assert laps[:2] == ({"lap [mm:ss]": [10, 45, 90]}, "seconds since 00:00:00")


@pytest.mark.parametrize("fault", [20240231, -9999])
def test_one_faulty_date_does_not_make_numbers_of_the_rest(load, fault):
    text = table("date", [fault, 20240131, 20240201, 20240203])
    with pytest.raises(InputError, match="no calendar has in row 1"):
        load(text)
    assert load(text, drop_missing=True)[0]["date"] == [0, 1, 3]


@pytest.mark.parametrize(("name", "first"), [("day", "2024-01-0"), ("id", "")])
def test_an_error_bar_is_not_the_target_beside_a_column_that_is_left_out(load, name, first):
    text = f"{name},y,dy\n" + "".join(f"{first}{k},{k * k},0.{k}\n" for k in range(1, 5))
    with pytest.raises(InputError, match="--target y --sigma dy"):
        load(text)
    assert [*load(text, target="y", sigma="dy")[0]] == [name]

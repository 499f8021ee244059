"""JSON, NumPy's files, workbooks with formulas, and the formats that are refused by name."""

import gzip
import io
import json
import pickle
import sqlite3
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xlsxwriter
from table_rows import to_dataset

from eqseek.errors import InputError
from eqseek.tables.reader import open_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source
from eqseek.tables.writer import csv_pages

X, Y = [1.5, 2.25, 4.0], [0.125, -7.0, 3e5]
FRAME = pd.DataFrame({"site": ["#1", "b, c", "Zürich"], "x": X, "y": Y})
RECORDS = FRAME.to_dict("records")
GRID = np.column_stack([X, Y])


def saved(save, *args, **named):
    file = io.BytesIO()
    save(file, *args, **named)
    return file.getvalue()


def fitted(table, **roles):
    data, _ = to_dataset(table, Roles(**roles))
    order = data.X[:, 0].argsort()
    return (*data.columns, data.target), data.X[order, 0].tolist(), data.y[order].tolist()


NAMED = {
    **{k: FRAME.to_json(orient=k) for k in ("records", "columns", "index", "split", "table")},
    "lines": FRAME.to_json(orient="records", lines=True),
    "lines from Windows": FRAME.to_json(orient="records", lines=True)
    .replace("\n", "\r\n\r\n")
    .encode("utf-8-sig"),
    "compressed": gzip.compress(json.dumps(RECORDS, indent=2).encode()),
    "lists": json.dumps(FRAME.to_dict("list")),
    "lists among settings": json.dumps({"run": 3, "tags": ["a"], "x": X, "y": Y, "by": {"n": 1}}),
    "wrapped": json.dumps({"status": "ok", "range": [0, 9], "result": {"rows": RECORDS}}),
    "rows": json.dumps([["x", "y"], *GRID.tolist()]),
    "rows as lines": "\n".join(map(json.dumps, [["x", "y"], *GRID.tolist()])),
    "numbers in quotes": FRAME.astype(str).to_json(orient="records"),
    "keys in any order": json.dumps(
        [RECORDS[0], *(dict(reversed(r.items())) for r in RECORDS[1:])]
    ),
    "structured array": saved(np.save, np.rec.fromarrays([list("abc"), X, Y], names="site,x,y")),
    "archive of arrays": saved(np.savez_compressed, x=X, y=Y, gain=3),
}
UNNAMED = {
    "values": json.dumps(GRID.tolist()),
    "array": saved(np.save, GRID),
    "big-endian, by columns": saved(np.save, np.asfortranarray(GRID.astype(">f4"))),
    "archive of one array": saved(np.savez, GRID),
}


@pytest.mark.parametrize("kind", [*NAMED, *UNNAMED])
def test_each_arrangement_gives_the_clean_table(read, kind):
    names = ("x", "y") if kind in NAMED else ("x0", "x1")
    assert fitted(read((NAMED | UNNAMED)[kind])) == (names, X, Y)


def test_nested_and_missing_values(read):
    table = read('{"a": {"x": 1}, "y": NaN}\n{"a": {"x": 2}, "on": true}\n{"y": 3, "on": null}')
    assert table.names == ("a.x", "y", "on")
    found = [table.numbers(place) for place in range(3)]
    np.testing.assert_equal(found, [[1, 2, np.nan], [np.nan, np.nan, 3], [np.nan, 1, np.nan]])


def test_one_record_is_one_row(read):
    assert list(read('{"x": 1.5, "z": 2}\n').numbers(0)) == [1.5]


def test_skipped_entries_are_told(read):
    assert "skipped 'status', 'range'" in " ".join(read(NAMED["wrapped"]).notes)


def test_json_may_be_one_long_line(read):
    assert len(read(json.dumps({"x": [0.123456789] * 100_000, "y": [1] * 100_000}))) == 100_000


def test_an_array_is_written_back(read):
    assert "".join(csv_pages(read(UNNAMED["array"]), {})).startswith("x0,x1\n1.5,0.125\n")


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t (x)")
    return connection.serialize()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NAMED["records"][:-9], "damaged or cut short"),
        (NAMED["lines"].replace("2.25", "2,25"), "damaged .* line 2"),
        (NAMED["lines"] + "End", "damaged .* line 4"),
        ("[" * 100_000, "damaged"),
        ('[{"\\ud800": 1}]', "damaged"),
        ('{"x": [1, 2, 3], "y": [1, 2]}', "'x' has 3 value.* but 'y' has 2"),
        ("[[1, 2], [3], [5, 6]]", "row 2 of the JSON has 1 value"),
        ('[{"x": 1}, 7]', "item 2"),
        ('[{"x": 1, "y": 2}, {"x": "hot", "y": 3}]', "'x' has text in row 2"),
        (json.dumps({"a": RECORDS, "b": RECORDS[:2]}), "several tables, 'a', 'b'"),
        ('{"name": "run"}', "JSON with no table"),
        (UNNAMED["array"][:-9], "damaged or cut short"),
        (NAMED["archive of arrays"][:-30], "damaged or cut short"),
        (saved(np.save, GRID.astype(object)), "pickled Python objects"),
        (saved(np.savez, x=GRID.astype(object)), "pickled Python objects"),
        (saved(np.save, GRID * 1j), "complex128"),
        (saved(np.save, np.ones((2, 3, 4))), r"shape \(2, 3, 4\)"),
        (saved(np.save, np.ones((2, 20))), "save its transpose"),
        (saved(np.save, np.ones((0, 2))), "has no rows"),
        (pickle.dumps(FRAME), "pickle"),
        (gzip.compress(pickle.dumps(GRID)), "pickle"),
        (saved(scipy.io.savemat, {"x": GRID}), "MATLAB"),
        (saved(FRAME.to_feather), "Feather"),
        (database(), "SQLite"),
        (FRAME.to_html(), "HTML"),
        (b"\x89HDF\r\n\x1a\n" + bytes(2_000_000), "HDF5"),
        (b"CDF\x01" + bytes(28), "NetCDF"),
        (f"SIMPLE  = {'T':>20}".ljust(2880), "FITS"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        fitted(read(content))


def with_formulas(results=(0, 0, 0), header=("x", "y", "z"), is_array=False):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("R&D")
        sheet.write_row("B2", header)
        sheet.write_column("B3", X)
        sheet.write_column("C3", Y)
        if is_array:
            sheet.write_array_formula("D3:D5", "{=2*B3:B5}")
        for row, result in enumerate(() if is_array else results, 3):
            sheet.write_formula(f"D{row}", f"=2*B{row}", None, result)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [with_formulas(), with_formulas(is_array=True), with_formulas(header=())],
    ids=["plain", "array", "no header"],
)
def test_formulas_that_were_never_calculated_are_not_zeros(tmp_path, content):
    (path := tmp_path / "book.xlsx").write_bytes(content)
    refusal = pytest.raises(InputError, match="from cell D3, were never calculated")
    with refusal, open_table(Source(path)) as table:
        fitted(table)


def test_they_do_not_keep_other_columns_from_use(read):
    assert fitted(read(with_formulas()), ignore=("z",)) == (("x", "y"), X, Y)


def test_calculated_zeros_are_zeros(read):
    assert read(with_formulas((0, 4.5, 8))).numbers(2).tolist() == [0, 4.5, 8]
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(with_formulas())) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert read(file.getvalue()).numbers(2).tolist() == [0, 0, 0]

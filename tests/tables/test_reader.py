import bz2
import datetime
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from table_rows import to_dataset

from eqseek.errors import InputError
from eqseek.tables import limits
from eqseek.tables.reader import read_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import STANDARD_INPUT, Source
from eqseek.tables.writer import csv_pages

FRAME = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=4),
        "site": ["Zürich", "b, c", "Zürich", "d"],
        "T (°C)": [0.1, -2.25, 1 / 8, 1500.5],
        "n": [1, 2, 3, 5],
        "y": [1e-30, 2.5, 3.0, 4.125],
    }
)
TEXT = FRAME.to_csv(index=False).encode()
ROWS = [["x", "y"], [1, 2], [3, 4.5], [5, 6]]


def workbook(corner=(0, 0), hidden=(), **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
            sheet.hide() if name in hidden else sheet.activate()
    return file.getvalue()


def archive(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(name, content)
    return file.getvalue()


def fitted(table):
    data, notes = to_dataset(table, Roles())
    return data.columns, data.target, data.X.tolist(), data.y.tolist(), notes


KINDS = {
    "gzip": lambda: gzip.compress(TEXT),
    "bzip2": lambda: bz2.compress(TEXT, 1),
    "xz": lambda: lzma.compress(TEXT),
    "gzip of UTF-16": lambda: gzip.compress(TEXT.decode().encode("utf-16")),
    "Parquet": FRAME.to_parquet,
    "Parquet of categories": FRAME.astype({"site": "category", "n": "Int8", "y": str}).to_parquet,
    "Excel": lambda: workbook((3, 2), Data=[FRAME.columns, *FRAME.itertuples(index=False)]),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_each_kind_of_file_gives_the_clean_result(read, make, monkeypatch):
    expected = fitted(read(TEXT))
    assert expected[:2] == (("T (°C)", "n"), "y")
    assert fitted(read(make())) == expected
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(make())))
    assert fitted(read_table(Source(STANDARD_INPUT))) == expected


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_a_file_cut_short_is_refused(read, make):
    with pytest.raises(InputError, match="damaged or cut short"):
        read(make()[:-30])


def test_the_index_that_pandas_stores_last_is_not_the_target(read):
    *_, target, _, _, notes = fitted(read(FRAME.iloc[[3, 0, 1]].to_parquet()))
    assert (target, "index column" in " ".join(notes)) == ("y", True)


@pytest.mark.parametrize("index", [range(4), range(20, 0, -5), [3, 1, 4, 7]])
def test_a_named_index_is_a_column_however_pandas_keeps_it(read, index, monkeypatch):
    monkeypatch.setattr("eqseek.tables.parquet.BLOCK_CELLS", 15)
    frame = FRAME.set_axis(pd.Index(index, name="step"))
    assert fitted(read(frame.to_parquet())) == fitted(read(frame.to_csv().encode()))


def test_a_sheets_labels_and_durations_are_written_back(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sample", "time", "y"])
        sheet.write_row(1, 0, ["#1", 0, 2])
        sheet.write(1, 1, 1.5 / 86400, book.add_format({"num_format": "[h]:mm:ss"}))
    assert "".join(csv_pages(read(file.getvalue()), {})) == "sample,time,y\n#1,0:00:01.5,2\n"


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:C2", "Title")
        sheet.merge_range("B3:B4", "T")
        sheet.merge_range("B5:B7", "")
        sheet.write("B5", 300)
        sheet.write_column("C3", ["y", "[m]", 1, 2, 3])
    assert fitted(read(file.getvalue()))[:3] == (("T",), "y", [[300]] * 3)


def test_a_sheets_names_may_begin_as_comments_do(read):
    assert read(workbook(Run=[["% yield", "y"], *ROWS[1:]])).names == ("% yield", "y")


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="standard input is closed"):
        read_table(Source(STANDARD_INPUT))


def test_parquet_gaps_durations_and_lists(read):
    frame = FRAME.assign(n=[1, None, 3, 4], day=FRAME["day"] - FRAME["day"][0], site=[[1]] * 4)
    table = read(frame.to_parquet())
    assert [table.wording(0), table.wording(1)] == ["dates", "labels"]
    with pytest.raises(InputError, match=r"'n' has a missing value in row 2 \(''\)"):
        fitted(table)
    assert "".join(csv_pages(table, {"z": table.numbers(3)})).endswith(",1500.5,4,4.125,4.0\n")


def test_the_first_visible_sheet_with_a_table_is_read_and_told(read):
    other = [["a", "b"], [1, 2]]
    data = workbook(hidden=["Old"], Old=other, About=[["Notes"]], Empty=[], Run=ROWS, More=other)
    assert read(data).names == ("x", "y")
    assert "read sheet 'Run'; --sheet" in read(data).notes[0]
    assert [read(data, sheet).names for sheet in ("more", "5", "Old")] == [("a", "b")] * 3


def test_a_sheets_name_prevails_over_its_number(read):
    assert read(workbook(**{"2": ROWS, "1": [["a", "b"], [1, 2]]}), "1").names == ("a", "b")


@pytest.mark.parametrize(
    ("data", "sheet", "message"),
    [
        (workbook(Run=ROWS), "Ran", "no sheet 'Ran'; the sheets are 'Run'"),
        (workbook(Run=ROWS, Empty=[]), "Empty", "no rows of numbers in sheet 'Empty'"),
        (workbook((4, 1), Run=[*ROWS, [7, "hot"]]), None, r"row 4 \(line 9: 'hot'\)"),
        (workbook(Run=[*ROWS, [7, datetime.date(2024, 1, 5)]]), None, "has text in row 4"),
        (workbook(Run=[*ROWS, ["1,234", 8]]), None, "ambiguous number"),
        (workbook(Run=[*ROWS, ["1.200", "0,5"]]), None, "'x' has an ambiguous number"),
        (workbook(Run=[["x", "y"], [1], [2], [3]]), None, "open the workbook and save it[^-]*$"),
        (TEXT, "Run", "not a workbook"),
        (archive("table.csv", TEXT), None, "unpack its table"),
        (FRAME[:0].to_parquet(), None, "has no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, data, sheet, message):
    with pytest.raises(InputError, match=message):
        fitted(read(data, sheet))


def test_a_stray_cell_far_from_the_table_is_refused_before_it_fills_the_memory(read):
    with pytest.raises(InputError, match="spans A1:ALM200005"):
        read(workbook(Run=[*ROWS, *[[]] * 200_000, [*[None] * 1000, 1]]))


@pytest.mark.parametrize("make", [lambda: TEXT, *KINDS.values()], ids=["CSV", *KINDS])
@pytest.mark.parametrize(
    ("limit", "message"),
    [("MOST_ROWS", "3 rows"), ("MOST_COLUMNS", "3 columns"), ("MOST_BYTES", "GB uncompressed")],
)
def test_each_limit_holds_for_each_kind(read, monkeypatch, make, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=message):
        read(make())


def test_a_small_file_cannot_swell_past_the_limits(read, monkeypatch):
    with pytest.raises(InputError, match="line 2 is longer than 1,000,000 bytes"):
        read(gzip.compress(b"x,y\n" + b"1" * 1_500_000 + b"\n"))
    monkeypatch.setattr(limits, "MOST_BYTES", 10**5)
    for data in (gzip.compress(b"1,2\n" * 10**5), archive("xl/a.xml", b" " * 10**6)):
        with pytest.raises(InputError, match="uncompressed"):
            read(data)

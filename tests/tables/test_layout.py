"""Finding the block of numbers in text, as instruments and programs write it."""

import numpy as np
import pytest

from eqseek.errors import InputError
from eqseek.tables import pages
from eqseek.tables.reader import read_table
from eqseek.tables.source import Source

X = [1.5, 2.25, 3.0, 4.75, 6.5, 7.0]
Y = [0.25, 5.5, 2.75, 9.0, 4.25, 8.5]
UNNAMED = ("x0", "x1")


def rows(form="{},{}"):
    return "".join(form.format(x, y, k=k) + "\n" for k, (x, y) in enumerate(zip(X, Y, strict=True)))


CSV, TABS, SPACED = rows(), rows("{}\t{}"), rows("  {}  {}")
SETTINGS = "".join(f"Setting {chr(97 + k % 26)}\t{'on' if k % 8 else k}\n" for k in range(300))
LOGGER = '"TOA5","Mast","CR300","4411","Std.10","CPU:a.CR3","5120","Min"\n'
LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nDecimal_Separator\t.\nDate\t2024/01/02\n"
    "Time\t10:00:01.25\n***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t6\t6\t\n"
    "Date\t2024/01/02\t2024/01/02\t\nY_Unit_Label\tVolts\tVolts\t\n"
    "X0\t0.0000000000000000E+0\t0.0000000000000000E+0\t\nDelta_X\t0.001000\t0.001000\t\n"
    "***End_of_Header***\t\t\t\nX_Value\tx\ty\tComment\n"
)
# The text, and the names of its last two columns.
FILES = {
    "logger": (
        LOGGER + '"TIMESTAMP","RECORD","x","y"\n"TS","RN","Deg C","meters/second"\n'
        '"","","Smp","WVc"\n' + rows('"2024-01-02 10:0{k}:00",{k},{},{}'),
        ("x", "y"),
    ),
    "logger as wide as its first line": (
        LOGGER + "TIMESTAMP,RECORD,a,b,c,d,x,y\nTS,RN,Volts,,%,%,Deg C,Deg C\n"
        ",,Min,Smp,Avg,Avg,Avg,Tot\n" + rows("2024-01-02 10:0{k}:00,{k},1,2,NAN,4,{},{}"),
        ("x", "y"),
    ),
    "LabVIEW": (LABVIEW + rows("0.00{k}\t{}\t{}"), ("x", "y")),
    "LabVIEW with a comment": (
        LABVIEW + rows("0.00{k}\t{}\t{}").replace("\n", "\tvalve open\n", 1),
        ("x", "y"),
    ),
    "LabVIEW with decimal commas": (
        (LABVIEW + rows("0.00{k}\t{}\t{}")).replace(".", ","),
        ("x", "y"),
    ),
    "spectrometer": (
        "Data from a.txt Node\n\nUser: kim\nIntegration Time (sec): 1.0E-1\nPixels: 6\n"
        f">>>>>Begin Spectral Data<<<<<\n{TABS}>>>>>End Spectral Data<<<<<\n",
        UNNAMED,
    ),
    "more settings than rows, on both sides": (
        f"TITLE\tsample\n{SETTINGS}XYDATA\n{TABS}\n[Comments]\n{SETTINGS}",
        UNNAMED,
    ),
    "settings right above the rows": (f"Gain\t3\nPoints\t6\n{TABS}", UNNAMED),
    "settings in prose above commas": ("Gain of stage: 3\n" * 40 + "x,y\n" + CSV, ("x", "y")),
    "a setting of two words": (f"Operator: Kim\n{SPACED}", UNNAMED),
    "a setting in two cells": (f"Operator:,Kim\n{CSV}Points:,6\n", UNNAMED),
    "sections": (f"[Header]\nGain = 3\n[Raw data]\n{SPACED}[End]\n", UNNAMED),
    "a sentence": (f"Scan 3 of the second sample\n{SPACED}End of data\n", UNNAMED),
    "counts in the preamble": (f"36, 1001, 2\nKim\n1\nx, y\n{rows('{}, {}')}", ("x", "y")),
    "xvg": (f'# gmx energy\n@ title "E"\n@TYPE xy\n@ s0 legend "V"\n{SPACED}&\n', UNNAMED),
    "Touchstone": (f"! network analyser\n# Hz S RI R 50\n! second sweep\n{SPACED}", UNNAMED),
    "a ! comment": (f"! created today\n{SPACED}! 3 4\n", UNNAMED),
    "% comments": (f"% Model: a.mph\n% Nodes: 6\n% x    y\n{SPACED}% done\n", ("x", "y")),
    "% comments and commas": (f"% run 2\n%x,y\n{CSV}", ("x", "y")),
    "// comments": (f"// x y\n{SPACED}// 1 2\n", ("x", "y")),
    "; comments": (f"; made today\n{SPACED}", UNNAMED),
    "a name that begins with %": (f"%RH,y\n{CSV}", ("%RH", "y")),
    "a name that begins with @": (f"@t,y\n{CSV}", ("@t", "y")),
    "a unit that begins with %": (f"x,y\n%,mV\n{CSV}", ("x", "y")),
    "names in percent": (f"25%,50%\n{CSV}", ("25%", "50%")),
    "names that are dates": (f"2024-01-01,2024-02-01\n{CSV}", ("2024-01-01", "2024-02-01")),
    "settings as JSON": (f'{{"gain": 3}}\nx,y\n{CSV}', ("x", "y")),
    "a marker below the names": (f"x,y\nBEGIN\n{CSV}END\n", ("x", "y")),
    "names that end in numbers": (f"Run 1   Run 2\n{SPACED}", ("Run 1", "Run 2")),
    "a date for a title": (f"2024-01-02 10:00\nx\ty\n{TABS}", ("x", "y")),
    "labels like settings": (f"site x y\n{rows('P{k}: {} {}')}", ("x", "y")),
    "error bars among spaces": (f"x y\n{rows('{}  {} ± 0.5')}", ("x", "y")),
    "names like limits": (f"Nd,LOD\n{CSV}", ("Nd", "LOD")),
    "a footer": (f"x,y\n{CSV}\nEnd of data\nBench: 2\n", ("x", "y")),
    "a padded footer": (f"x,y\n{CSV},\nMeasured by Kim,\n", ("x", "y")),
    "a count of rows": (f"x | y\n---+---\n{rows('{} | {}')}(6 rows)\n", ("x", "y")),
    "a footer below labels": (f"id,x,y\n{rows('P{k},{},{}')}Source: our lab,,\n", ("x", "y")),
    "an end-of-file mark": (f"x,y\n{CSV}\x1a", ("x", "y")),
}


@pytest.mark.parametrize("page_size", [40, pages.PAGE_SIZE])
@pytest.mark.parametrize(("text", "names"), FILES.values(), ids=FILES)
def test_the_block_of_numbers_is_found(read, text, names, page_size, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", page_size)
    table = read(text)
    last = len(table.names) - 1
    assert table.names[-2:] == names
    assert [table.numbers(last - 1).tolist(), table.numbers(last).tolist()] == [X, Y]


def test_what_was_skipped_is_told_with_its_place(read):
    notes = read(f"Run 3\nx,y\n{CSV}% paused\n8,9\n\nEnd of data\nBench: 2\n").notes
    assert notes == (
        "skipped 1 line(s) of text above the header, from line 1 ('Run 3')",
        "skipped 1 line(s) that begin with %, from line 9",
        "skipped 2 line(s) of text below the rows, from line 12 ('End of data')",
    )


DAMAGE = ["8,hot", "hot,8", "8", "8,9,10", "8;9", "8 9", "8x", "ERR,ERR", "8,9 mV", "?8,9", "*,9"]


@pytest.mark.parametrize("form", ["x,y\n{0}{1}\n", "x,y\n{0}{1}\n\nEnd\n", "x,y\n{0}{1}\n{0}"])
@pytest.mark.parametrize("row", DAMAGE)
def test_a_damaged_row_is_no_footer(read, form, row):
    with pytest.raises(InputError, match="line 8"):
        table = read(form.format(CSV, row))
        table.numbers(0), table.numbers(1)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"x y\n{SPACED}8 sensor fault\n", 8),
        (f"x y\n{SPACED}**** ****\n", 8),
        (f"x,y\n{CSV}\n8,hot\n", 9),
        (f"x,y\n{CSV}End of run\n8,9\n", 8),
        (f"x,y\n{CSV}\nPeaks\nat,height,width\n1,2,3\n", 9),
        (f"x,y\n{CSV}hot,8\n".replace("\n", "\n\n"), 15),
        (f"id,x,y\n{rows('P{k},{},{}')}P6", 8),
        (f"id,x,y\n{rows('P{k},{},{}')}P 6,8", 8),
        (f"x y\n{TABS}", 1),
        (f"x,y\n8,hot\npaused\n{CSV}", 2),
        (f"x,y\nblank,8\nblank,9\n{CSV}", 2),
        (f"x,y\n8,hot\nx,y\n{CSV}", 2),
        (f"{SPACED}&\n{SPACED}", 7),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_no_row_is_lost_above_or_below(read, text, line):
    with pytest.raises(InputError, match=rf"line {line}\b"):
        table = read(text)
        table.numbers(len(table.names) - 2), table.numbers(len(table.names) - 1)


@pytest.mark.parametrize("row", ["NA,NA", "\nNA,NA", "8,", ",8", "<1,<1", "\nn.d.,n.d."])
def test_a_last_row_with_missing_values_is_kept(read, row):
    assert len(read(f"x,y\n{CSV}{row}\nEnd\n")) == 7


@pytest.mark.parametrize("row", ["<1,<1", "n.d.,n.d.", "8,BDL"])
@pytest.mark.parametrize("header", ["x,y\n", "Run 3\nx,y\n"])
def test_a_first_row_of_limits_is_kept(read, header, row):
    table = read(f"{header}{row}\n{CSV}")
    assert (table.names, len(table)) == (("x", "y"), 7)


@pytest.mark.parametrize("cell", ["{}%", "{} %", "{} ± 0.4", "{}+/-0.4", "<{}", "10:0{k}:00"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_qualified_numbers_and_times_are_data(read, cell, delimiter):
    table = read(f"Run 3\nx{delimiter}y\n{rows(cell + delimiter + cell)}End\n")
    assert (table.names, len(table)) == (("x", "y"), 6)


@pytest.mark.parametrize("cell", ["2024-01-0{k}", "2024-01-02 10:0{k}:00", "{} ± 0.4", "{} %"])
def test_a_single_column_of_them_is_a_table(read, cell):
    table = read("when\n" + rows(cell))
    assert (table.names, list(table.cells(0))) == (("when",), rows(cell).splitlines())


def test_labels_may_begin_as_comments_do(read):
    table = read("who,x,y\n@ann,1,2\nbo,3,4\n% a remark, 5, 6\n%Fe,7,8\n")
    assert list(table.cells(0)) == ["@ann", "bo", "%Fe"]


def test_a_footer_is_not_predicted(tmp_path):
    (path := tmp_path / "new.csv").write_text("x,z\n1,2\n,\n3,4\nEnd\n")
    assert len(read_table(Source(path), keep_empty=True)) == 3


@pytest.mark.parametrize("header", ["400,500,600", "2022,2021,2020", "0,500,600", ",500,600"])
def test_a_scale_above_other_numbers_is_a_header(read, header):
    table = read(f"{header}\n{rows('{0},{1},{0}')}")
    assert (table.header, len(table)) == (tuple(header.split(",")), 6)
    assert "took line 1 for the header" in table.notes[0]


@pytest.mark.parametrize(
    "text", ["400.5,500.5\n" + CSV, "2,4,6\n" + rows("{1},{0},{1}"), "400,500\n" + "1,2\n3,5\n" * 3]
)
def test_a_scale_that_may_be_a_row_is_refused(read, text):
    with pytest.raises(InputError, match=r"line 1 .* may be a header or a row"):
        read(text)


@pytest.mark.parametrize(
    "columns",
    [
        lambda x: (x, 1000 * np.exp(-5 * x)),
        lambda x: (x + 1, 2 * x + 2, 3 * (x + 1) ** 2),
        lambda x: (1000 * 0.01**x, 2000 * 0.01**x),
        lambda x: (x, x**2, x**3),
        lambda x: (x + 1, 100 / (x + 1) ** 8),
    ],
)
def test_a_first_row_of_whole_numbers_is_kept(read, columns):
    values = np.transpose(columns(np.arange(12) * 0.3))
    assert len(read("".join(",".join(f"{v:g}" for v in row) + "\n" for row in values))) == 12

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eqseek.data.labels import number_labels
from eqseek.errors import InputError
from eqseek.tables import delimited, pages
from eqseek.tables.reader import read_table
from eqseek.tables.source import Source

CLEAN = "x,y\n0.5,-2.25\n1500.5,4\n3,0.001\n"
VALUES = [[0.5, 1500.5, 3], [-2.25, 4, 0.001]]


def columns(table):
    return [table.numbers(place).tolist() for place in range(len(table.names))]


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "     x      y\n   0.5  -2.25\n1500.5      4\n     3  0.001\n",
    "aligned with tabs": "x\t\ty\n0.5\t\t-2.25\n1500.5\t4\n3\t\t0.001\n",
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'x,y\n"0,5","-2,25"\n"1500,5",4\n3,"0,001"\n',
    "thousands commas": CLEAN.replace("1500.5", '"1,500.5"'),
    "thousands points": "x;y\n0,5;-2,25\n1.500,5;4\n3;0,001\n",
    "thousands spaces": "x;y\n0,5;-2,25\n1\u00a0500,5;4\n3;0,001\n",
    "fortran": "x y\n5.0D-01 -2.25d0\n1.5005D+03 4.\n3 .1E-2\n",
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "empty rows": "\n" + CLEAN.replace("4\n", "4\n\n  \n,\n") + ",\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "comments": '# run 3, "cold\n' + CLEAN.replace("4\n", "4\n# 7,8\n"),
    "commented header": "# made today\n# " + CLEAN,
    "title": "Run 3\n" + CLEAN,
    "title with a comma": "Pendulum, second attempt\n" + CLEAN,
    "padded title": "Report,\n,\n" + CLEAN,
    "settings above": "operator,Kim\ntemperature,25\n\n" + CLEAN,
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "markdown table": "x | y\n:--|--:\n" + CLEAN[4:].replace(",", " | "),
    "underlined header": CLEAN.replace("y\n", "y\n------ ----\n").replace(",", " "),
    "caption": "Data:  " + CLEAN.replace(",", "  "),
    "units": CLEAN.replace("y\n", "y\nkg,m/s\n"),
    "units in brackets": CLEAN.replace("y\n", "y\n[m],\n"),
    "units with a dash": CLEAN.replace("y\n", "y\n-,m\n"),
    "units, all dashes": CLEAN.replace("y\n", "y\n-,-\n"),
    "units with a gap": CLEAN.replace("y\n", "y\n,mV\n"),
    "units with a pure number": CLEAN.replace("y\n", "y\n1,MPa\n"),
    "commented units": "# x y\n# kg m/s\n" + CLEAN[4:],
    "a row commented out": CLEAN + "#3,4\n",
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, text):
    table = read(text)
    assert table.names == ("x", "y")
    assert columns(table) == VALUES
    assert len(table) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_names_survive_each_encoding(read, encoding):
    table = read(CLEAN.replace("x,y", "T (°C),Größe µm").encode(encoding))
    assert table.names == ("T (°C)", "Größe µm")
    assert columns(table) == VALUES


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("flow rate   T (K)\n1 2\n3 4\n", ("flow rate", "T (K)")),
        ("T (K) p [Pa]\n1 2\n3 4\n", ("T (K)", "p [Pa]")),
        ('"length\n(m)",y\n1,2\n3,4\n', ("length (m)", "y")),
        ('"x" "y"\n"1" 1.5 2\n"2" 3.5 4\n', ("x0", "x", "y")),
        ("0,1,2\n1.5,2.0,3.0\n2.5,1.0,4.0\n", ("0", "1", "2")),
        ("Gas, second run\nPa,kg\n1,2\n3,4\n", ("Pa", "kg")),
        ("x\n1.5\n2.5\n", ("x",)),
        ("1,5;2,5\n3,5;4\n", ("x0", "x1")),
        ("0,1\n0.5,1.6\n", ("x0", "x1")),
        ("0,1\n6.1,23.3\n3.0,14.0\n", ("0", "1")),
        (",0,1\n0,6,23\n1,3,14\n", ("x0", "0", "1")),
        ("a,b,c\n0,1,2\n1.5,2.5,3.5\n", ("a", "b", "c")),
        ("t,inf\n1,2\n3,4\n", ("t", "inf")),
        ("pred,true\n1,2\n3,4\n", ("pred", "true")),
        ("dose,25\n1,2\n3,4\n", ("dose", "25")),
        ("north,25\nsouth,2\n", ("x0", "x1")),
        ("     a    y\n0  1.5  2.5\n1  3.5  4.5\n", ("x0", "a", "y")),
    ],
)
def test_headers(read, text, names):
    table = read(text)
    assert table.names == names
    assert len(table) == 2


@pytest.mark.parametrize("law", [np.exp, np.cos, lambda x: np.exp(-x), lambda x: 2 * x + 1])
@pytest.mark.parametrize("step", [1, 0.1])
def test_a_curve_through_0_1_keeps_its_first_row(read, law, step):
    assert len(read("".join(f"{x:g},{law(x):g}\n" for x in np.arange(9) * step))) == 9


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("#1,1,2\n#2,3,4\n", ["#1", "#2"]),
        ("#1,1,2\nblank,3,4\n#Total,4,6\n#2 was spilt\n#3,5,6\n", ["#1", "blank", "#3"]),
        ("#ff0000,1,2\n#00ff00,3,4\n", ["#ff0000", "#00ff00"]),
        ("1,1,2\n#2,3,4\n3,5,6\n", ["1", "3"]),
        ('a,1,2\n"b\n\n# c\n---\nd",3,4\n# e\n', ["a", "b\n\n# c\n---\nd"]),
    ],
)
def test_a_label_may_begin_with_a_hash(read, rows, labels):
    table = read("# run 3\nsample,x,y\n" + rows)
    assert (table.names, list(table.cells(0))) == (("sample", "x", "y"), labels)


def test_a_label_may_span_lines(read):
    table = read('site,x,y,note\n"north\nfield",1,2,a\nsouth,3,4,"cold,\nwet"\n')
    assert table.numbers(2).tolist() == [2, 4]


def test_what_was_skipped_or_assumed_is_told(read):
    assert read(CLEAN).notes == ()
    assert "no header" in read(CLEAN[4:]).notes[0]
    assert "above the header" in read("Title\n" + CLEAN).notes[0]
    assert "units in line 2" in read(SPELLINGS["units"]).notes[0]
    assert "took line 1 for the header" in read("0,1,2\n1.5,2.0,3.0\n").notes[0]
    assert "from line 5" in read(CLEAN + "#3,4\n").notes[0]


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "nan", "#DIV/0!", "#N/A", "-"])
def test_a_missing_value_keeps_its_row(read, gap):
    x, y = columns(read(f"x,y\n{gap},1\n2,3\n4,5\n"))
    assert math.isnan(x[0])
    assert y == [1, 3, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows of numbers"),
        (b"\x89HDF\x00\x00\x00", "not a table"),
        ("x,y\n1,2\n3,4,5\n5,6,7\n7,8,9\n", r"line 1 has 2 name\(s\), but line 3 has 3 cell"),
        ("x,y\n1,2,3\n3,4\n5,6\n", "line 2 has 3 cell"),
        ("x,y,z\n1,2\n3,4,5\n5,6,7\n", "line 2 has 2 cell"),
        ("x,y\nabout 1,2\n3,4\n5,6\n", r"'x' has text in row 1 \(line 2: 'about 1'\)"),
        ("x,y\n1,2\n\n3,hot\n5,6\n", r"'y' has text in row 2 \(line 4: 'hot'\)"),
        ("x,y\n1,2\n3,4\nx,y\n5,6\n7,8\n", "has text in row 3"),
        ("x,y\n1_0,2\n3,4\n5,6\n", "has text in row 1"),
        ("x,y\nm,s\n1,2\n3,4\n", "lines 1 and 2 both look like column names"),
        ("a,b,c\n1,2,3\nx,y\n1,2\n3,4\n5,6\n", "line 2 has numbers above the header"),
        ('x,y,note\n1,2,"\n3,4,"\n5,6,a\n7,8,b\n', "line 2 has an unclosed quotation"),
        ("x\ty\n1,234\t2\n5,678\t4\n", "ambiguous number in row 1"),
        ("x;y\n1.234;0,5\n5.678;4\n", "ambiguous number in row 1"),
        ("x;y\n1,5;2\n2.5;4\n3,5;1\n", "has text in row 2"),
        ("x\n1,5\n2,5\n", "'1', '5'; .* if commas mark decimals"),
        ("t y\n1.1.2024 10:00 2\n2.1.2024 10:00 3\n", "if a date or a number has a space"),
        ("x,y,z\n1,2\n3,4\n", "give each row a cell for each name"),
        ("x,y\n1,2\n3,4\n5,6\nSource: book,\n7,8\n", "line 5: .* begin the line with #"),
        ("x,y\n1,K\n3,4\n5,6\n", "line 2: .* begin the line with #"),
        ("dose,0.5\n1,2\n3,4\n", "if the line is the header"),
        ("x,y\n,V\n1,2\n3,4\n", "lines 1 and 2 both look like column names"),
        ("0,1\n1,8\n2,11\n3,14\n4,17\n", "line 1 counts 0, 1, ..., so may be a header"),
        ("0,1,2\n1,1,6\n2,7,9\n3,3,14\n", "line 1 counts 0, 1, ..., so may be a header"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        columns(read(content))


def test_a_fault_far_below_the_sample_is_found(read):
    with pytest.raises(InputError, match="line 1002 has 3 cell"):
        columns(read("x,y\n" + "1,2\n" * 1000 + "3,4,5\n"))


def test_a_path_is_never_a_pattern(read):
    read("x,y\n1,2\n", name="a.csv")
    assert columns(read(CLEAN, name="[a].csv")) == VALUES


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False)] * 3), min_size=1, max_size=6),
    st.sampled_from(",;\t "),
)
def test_numbers_are_read_exactly(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    lines = [delimiter.join(map(str, row)) for row in ["abc", *rows]]
    path.write_text("\n".join(lines))
    np.testing.assert_array_equal(np.transpose(columns(read_table(Source(path)))), rows)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text('0123456789.,;\t "#-ex\n\n\n\r\u00a0\x1c\u0663', max_size=40))
def test_any_text_gives_a_table_or_our_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(Source(path))
        assert {len(column) for column in columns(table)} == {len(table)}
    except InputError as error:
        assert "\n" not in str(error)


def outcome(path):
    """All that can be learnt from a file, or the refusal."""
    try:
        table = read_table(Source(path))
        places = range(len(table.names))
        rows = [table.locate(row, 0) for row in range(len(table))]
        numbers = [table.wording(k) or repr(table.numbers(k).tolist()) for k in places]
        return rows, numbers, [list(table.cells(k)) for k in places], table.notes
    except InputError as error:
        return str(error)


NUMBERS = st.sampled_from(["1", "-2.5", "3e2", " 4 ", '"5"', "", "NA", "1D1", "0.125"])
LABELS = st.sampled_from(["a", '"b c"', ' "d"', '"e,;f"', '"g\nh"', '"i ""j"""', "1.2.2024", "k#"])
ROWS = st.tuples(NUMBERS, LABELS, NUMBERS) | st.sampled_from([(), ("", "", ""), ("# remark",)])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(ROWS, max_size=12), st.sampled_from(",;\t "), st.integers(1, 30))
def test_short_pages_and_numpy_agree_with_csv_on_the_whole(tmp_path_factory, rows, delimiter, size):
    path = tmp_path_factory.getbasetemp() / "paged.csv"
    text = "\n".join(map(delimiter.join, ["xny", ("1.5", "a", "2"), *rows]))
    path.write_text(text.replace(".", ",") if delimiter == ";" else text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited._PageBlock, "_load", lambda *_: None)
        expected = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "PAGE_SIZE", size)
        assert outcome(path) == expected


def test_a_decimal_mark_that_changes_on_a_later_page_is_refused(read, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 100)
    with pytest.raises(InputError, match=r"row 301 \(line 302: '2,5'\)"):
        columns(read("x;y\n" + "1.5;2\n" * 300 + "2,5;3\n" * 50))


def test_truth_values_are_numbers(read):
    assert list(read("x,on\n1,TRUE\n2,false\n3,True\n").numbers(1)) == [1, 0, 1]


def test_which_labels_are_missing(read):
    table = read("a,b,y\nNone,+,1\nNA,-,2\n-,?,3\n")
    assert [table.labels(k).tolist() for k in (0, 1)] == [["None", "", ""], ["+", "-", ""]]
    assert table.labels(0, known=["NA"])[1] == "NA"
    assert number_labels(np.array(["None", "a"], object), np.ones(2, bool))[1] == ("None", "a")
    with pytest.raises(InputError, match="missing in row 2"):
        number_labels(np.array(["None", None]), np.ones(2, bool))


def test_a_comment_that_begins_with_a_number_is_no_label(read):
    assert len(read("id,x,y\nA,1,2\n#2 bad,6,70\nB,2,3\n#4,3,4\n")) == 3

import pytest
from table_rows import to_dataset

from eqseek.errors import InputError
from eqseek.tables.reader import read_table
from eqseek.tables.roles import Roles
from eqseek.tables.source import Source

ROWS = "1,2.5,3\n2,3.5,5\n3,1.5,4\n4,0.5,9\n"


@pytest.fixture
def assign(tmp_path):
    def assign(text, **roles):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding="utf-8")
        dataset, notes = to_dataset(read_table(Source(path)), Roles(**roles))
        return [*dataset.columns, dataset.target], " ".join(notes)

    return assign


@pytest.mark.parametrize(
    ("header", "roles", "names"),
    [
        ("a,b,c", {}, ["a", "b", "c"]),
        ("a,b,c", {"target": "a"}, ["b", "c", "a"]),
        ("a,b,c", {"ignore": ("c",)}, ["a", "b"]),
        ("a,b,c", {"sigma": "c"}, ["a", "b"]),
        ("x,y,yerr", {"target": "yerr"}, ["x", "y", "yerr"]),
        ("a,b,c", {"inputs": ("b",)}, ["b", "c"]),
        ("a,b,c", {"inputs": ("c,a",)}, ["a", "c", "b"]),
        ("a,b,c", {"inputs": ("c",), "target": "a"}, ["c", "a"]),
        ("index,b,c", {"inputs": ("index", "b")}, ["index", "b", "c"]),
        ("a,index,c", {}, ["a", "index", "c"]),
        ("date,b,c", {}, ["date", "b", "c"]),
        ("n,b,c", {}, ["n", "b", "c"]),
        ("a,index,c", {"ignore": ("a",)}, ["index", "c"]),
        ("a,strain,sigma", {"ignore": ("a",)}, ["strain", "sigma"]),
        ("a,b,signal", {}, ["a", "b", "signal"]),
    ],
)
def test_inputs_then_target(assign, header, roles, names):
    assert assign(f"{header}\n{ROWS}", **roles) == (names, "")


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "index", "#", "Row no."])
def test_an_index_is_left_out_and_told(assign, name):
    names, notes = assign(f"{name},x,y\n{ROWS}")
    assert names == ["x", "y"]
    assert "index column" in notes


def test_an_index_is_never_the_only_input(assign):
    assert assign(",y\n0,1\n1,2\n2,4\n3,8\n")[0] == ["x0", "y"]


def test_labels_and_dates_are_left_out_and_told(assign):
    rows = "".join(f"2024-01-0{k},{k},{k * k},run {k}\n" for k in range(1, 5))
    names, notes = assign("day,x,y,remark\n" + rows)
    assert names == ["x", "y"]
    assert "'day', which holds dates" in notes
    assert "'remark', which holds labels" in notes


def test_a_spreadsheets_serial_dates_are_left_out_unless_they_are_the_only_input(assign):
    text = "Date,x,y\n" + "".join(f"{45300 + k},{k},{k * k}\n" for k in range(4))
    names, notes = assign(text)
    assert (names, "dates" in notes) == (["x", "y"], True)
    assert assign(text, ignore=("x",)) == (["Date", "y"], "")


def test_an_index_in_the_last_column_is_not_the_target(assign):
    assert assign(f"x,y,index\n{ROWS}")[0] == ["x", "y"]


def test_x_as_the_target_is_told(assign):
    assert "--target y" in assign(f"y,a,x\n{ROWS}")[1]


def test_dropped_rows_are_counted(assign):
    _, notes = assign(f"a,b,c\n{ROWS}5,,1\n6,1,inf\n", drop_missing=True)
    assert "dropped 2 of 6 rows" in notes


def test_faults_in_ignored_columns_do_not_matter(assign):
    text = "a,b,x,y\n" + "".join(f"{a},,{k},{k}\n" for k, a in enumerate(["1", "hot", "2", "3"]))
    assert assign(text, ignore=("a,b",)) == (["x", "y"], "")


@pytest.mark.parametrize("name", ["yerr", "y_err", "dy", "sigma", "Error (m)", "e_y", "y ±"])
def test_an_error_bar_is_not_taken_for_the_target(assign, name):
    with pytest.raises(InputError, match="--target y --sigma"):
        assign(f"x,y,{name}\n{ROWS}")


@pytest.mark.parametrize("names", ["dx,dy", "dy,dx", "x_err,y_err"])
def test_an_error_bar_for_each_column_is_seen(assign, names):
    text = f"x,y,{names}\n" + ROWS.replace("\n", ",0.1\n")
    other, sigma = sorted(names.split(","))
    with pytest.raises(InputError, match=f"--target y --sigma {sigma} --x-sigma x={other},"):
        assign(text)
    assert assign(text, target="y", sigma=sigma, ignore=(other,)) == (["x", "y"], "")
    assert f"{sigma!r} is an input; if it is an error bar" in assign(text, target="y")[1]


def test_a_constant_last_column_is_told(assign):
    assert "'valid', is constant" in assign("a,b,y,valid\n" + ROWS.replace("\n", ",TRUE\n"))[1]


@pytest.mark.parametrize(
    ("text", "roles", "message"),
    [
        (
            f"a,b,c\n{ROWS}5,,1\n",
            {},
            "'b' has a missing value in row 5.*--drop-missing.*--ignore b",
        ),
        (f"a,b,c\n{ROWS}5,-inf,1\n", {}, "'b' has an infinite value in row 5"),
        (f"a,b,c\n{ROWS}5,hot,1\n", {"drop_missing": True}, "'b' has text in row 5.*--ignore b"),
        ("a,b,c\n1,2,3 m\n2,3,4 m\n3,4,5 m\n", {}, "'c' has text in row 1"),
        ("a,b,c\n1,2,\n2,3,\n3,4,\n", {}, "'c' has no values"),
        (f"x,x,y\n{ROWS}", {}, "duplicate column name 'x'"),
        (f"a,Period,c\n{ROWS}", {"target": "period"}, "did you mean 'Period'"),
        (f"a,b,c\n{ROWS}", {"ignore": ("z",)}, "the columns are 'a', 'b', 'c'"),
        (f"a,b,c\n{ROWS}", {"target": "b", "sigma": "b"}, "two roles"),
        (f"a,b,c\n{ROWS}", {"inputs": ("a",), "ignore": ("a",)}, "two roles"),
        (f"a,b,c\n{ROWS}", {"inputs": ("a,b,c",)}, "leave the target out of --inputs"),
        ("day,y\nMonday,1\nFriday,3\n", {}, "'day' holds labels, so convert"),
        ("y\n1\n2\n3\n", {}, "two columns of numbers"),
        ("x,y\n1,2\n3,4\n", {}, "rows"),
    ],
)
def test_refusals_name_the_cause(assign, text, roles, message):
    with pytest.raises(InputError, match=message):
        assign(text, **roles)

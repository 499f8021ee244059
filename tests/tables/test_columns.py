"""What cells and columns mean: codes, limits, percentages, error bars and counters."""

import numpy as np
import pytest
from table_rows import to_dataset

from eqseek.errors import InputError
from eqseek.tables.cells import to_number, with_error
from eqseek.tables.roles import Roles
from eqseek.tables.sentinels import find_codes

X = [1.5, 2.25, 3.5, 4.75, 6.5, 9.25]


@pytest.fixture
def load(read):
    """The dataset in the file's order, and the notes."""

    def load(header, *columns, delimiter=",", **roles):
        rows = (delimiter.join(map(str, row)) for row in zip(*columns, strict=True))
        data, notes = to_dataset(read("\n".join([header, *rows, ""])), Roles(**roles))[:2]
        return data.take(np.argsort(data.origins)), " ".join(notes)

    return load


@pytest.mark.parametrize("code", [-9999, -999, -99.9, -999.25, 9999, 999.9, -32768, 9.9e37])
def test_a_code_for_a_missing_value_is_refused_or_dropped(load, code):
    y = [3.1, 4.2, code, 6.6, 7.1, 9.9]
    with pytest.raises(InputError, match=r"code for a missing value in row 3.*--drop-missing"):
        load("x,y", X, y)
    data, notes = load("x,y", X, y, drop_missing=True)
    assert data.y.tolist() == [3.1, 4.2, 6.6, 7.1, 9.9]
    assert "as a code" in notes
    assert load("x,y", X, y, missing=("none",))[0].y.tolist() == y


def test_a_code_can_be_named(load):
    data, _ = load("x,y", X, [3, -1, 5, 6, 8, 13], missing=("-1",), drop_missing=True)
    assert data.y.tolist() == [3, 5, 6, 8, 13]
    with pytest.raises(InputError, match="give numbers, or none"):
        load("x,y", X, X, missing=("blank",))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.arange(1000), []),
        (1 - np.arange(11) ** 4, []),
        (np.arange(11) ** 3 - 1, []),
        ([9, 99, 999, 9999], []),
        ([-99, 99], []),
        ([999, 1500, 1501, 1502], []),
        ([-9999, -9999], []),
        ([np.nan], []),
        ([-9999, -8888, 1, 2, 3, np.nan], [-9999, -8888]),
        ([-9999, 10, 2e5, 5e5, 9e5], [-9999]),
        (np.float32([-999.9, 1, 2]), [np.float32(-999.9)]),
    ],
)
def test_only_a_value_that_lies_apart_is_a_code(values, codes):
    assert find_codes(np.array(values, float)) == codes


@pytest.mark.parametrize("cell", ["<0.01", "< 1e-3", ">100", "≤5", "<LOD", "n.d.", "BDL"])
def test_a_limit_is_refused_or_dropped(load, cell):
    y = [cell, 4.2, 5.3, 6.6, 7.1, 9.9]
    with pytest.raises(InputError, match=r"only a limit.*row 1.*--drop-missing"):
        load("x,y", X, y)
    data, notes = load("x,y", X, y, drop_missing=True)
    assert (data.y.tolist(), "biased" in notes) == (y[1:], True)


def test_a_limit_can_name_a_group(load):
    data, _ = load("age,x,y", ["<5", ">5"] * 3, X, X[::-1], groups="age")
    assert set(data.labels) == {"<5", ">5"}


def test_percentages_are_fractions_unless_the_header_has_the_unit(load):
    cells = ["0.7%", "1.1 %", "-2.9%", "0", "57%", "140%"]
    data, notes = load("x,y", X, cells)
    assert (data.y.tolist(), "50% is 0.5" in notes) == ([0.007, 0.011, -0.029, 0, 0.57, 1.4], True)
    assert load("x,y [%]", X, cells)[0].y.tolist() == [0.7, 1.1, -2.9, 0, 57, 140]
    commas = [cell.replace(".", ",") for cell in cells]
    assert load("x;y", commas, commas[::-1], delimiter=";")[0].X[:, 0].tolist() == data.y.tolist()
    with pytest.raises(InputError, match="no % in row 6"):
        load("x,y", X, [*cells[:5], 12])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("12.3 ± 0.4", (12.3, 0.4)),
        ("-12.3+/-0.4", (-12.3, 0.4)),
        ("1e+3 +- 2e+1", (1000, 20)),
        ("(1.23+/-0.04)e+03", (1230, 40)),
        ("-50 ± 10%", (-50, 5)),
        ("50% ± 2%", (0.5, 0.02)),
        ("(50 ± 2)%", (0.5, 0.02)),
    ],
)
def test_a_value_with_its_error_bar(cell, expected):
    assert (with_error(cell, "."), to_number(cell, ".")) == (expected, expected[0])


@pytest.mark.parametrize("cell", ["± 1", "1 ±", "1 ± -2", "1 ± 2 ± 3", "a ± 1", "1 ± 2 m", "5%%"])
def test_other_cells_with_those_signs_are_text(cell):
    assert to_number(cell, ".") is None


def test_the_targets_error_bars_are_its_sigma(load):
    bars = [0.1, 0.2, 0.3, 0.1, 0.5, 0.4]
    cells = [f"{x} ± {bar}" for x, bar in zip(X, bars, strict=True)]
    data, notes = load("x,y", cells[::-1], cells)
    assert (data.X[::-1, 0].tolist(), data.y.tolist(), data.sigma.tolist()) == (X, X, bars)
    assert "± in column 'x' as its error bars" in notes
    assert load("x,y", X, cells, noise="relative")[0].sigma is None
    with pytest.raises(InputError, match="no error bar in row 6"):
        load("x,y", X, [*cells[:5], 7])
    with pytest.raises(InputError, match="zero or negative in row 6"):
        load("x,y", X, [*cells[:5], "7 ± 0"])


def test_an_error_bar_after_a_column_of_signs_is_not_the_target(load):
    with pytest.raises(InputError, match="--target x1 --sigma x3"):
        load("", X, X[::-1], ["±"] * 6, [0.1] * 6, delimiter="\t")


@pytest.mark.parametrize(
    ("name", "values", "is_input"),
    [
        ("id", range(1, 7), False),
        ("ID", [17, 4, 250, 31, 8, 99], False),
        ("RECORD", range(500, 506), False),
        ("subject_id", [7, 7, 7, 12, 12, 12], False),
        ("SampleID", range(6), False),
        ("Sample no.", range(1, 7), False),
        ("No.", range(1, 7), False),
        ("ID", [10, 10, 15, 15, 25, 25], True),
        ("run", [2, 4, 5, 9, 12, 20], True),
        ("n", range(1, 7), True),
        ("s", range(1, 7), True),
        ("acid", range(1, 7), True),
    ],
)
def test_a_counter_is_no_input(load, name, values, is_input):
    data, notes = load(f"{name},x,y", values, X, X[::-1])
    assert (data.columns, "--inputs" in notes) == (
        (name, "x") if is_input else ("x",),
        not is_input,
    )


def test_a_counter_stays_if_nothing_else_varies(load):
    assert load("id,y", range(6), X)[0].columns == ("id",)
    assert "id" in load("id,volts,y", range(6), [5] * 6, X)[0].columns


def test_a_drain_current_is_still_the_target(load):
    assert load("Vg,Vd,Id", X, X[::-1], [3, 8, 20, 41, 77, 160])[0].target == "Id"

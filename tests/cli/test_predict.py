import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import SymbolicRegressor

# head loss = 2.5*flow_rate**(3/2) - 0.75*log(lambda_), or 4.2 at size 1
MODEL = Path(__file__).parents[1] / "result" / "format-1.json"


@pytest.fixture
def predict(eqseek):
    def predict(text, *options, model=MODEL):
        Path("new.csv").write_text(text, encoding="utf-8")
        status, out, err = eqseek("predict", model, "new.csv", *options)
        return status, list(csv.reader(out.splitlines())), err

    return predict


def test_columns_are_matched_by_name_and_kept(predict):
    status, rows, _ = predict("lambda;site;flow rate\n1;a, b;4\n1;007;1\n")
    assert status == 0
    assert rows[0] == ["lambda", "site", "flow rate", "head loss_predicted"]
    assert [row[:3] for row in rows[1:]] == [["1", "a, b", "4"], ["1", "007", "1"]]
    assert [float(row[3]) for row in rows[1:]] == pytest.approx([20, 2.5])


def test_another_member_needs_only_its_own_columns(predict):
    assert predict("z\n1\n", "--size", 1)[1] == [["z", "head loss_predicted"], ["1", "4.2"]]


def test_rows_without_a_value_are_kept_and_counted(predict):
    status, rows, err = predict("flow rate,lambda\n1,-1\n1,0\n,1\n1,1\n")
    assert (status, [row[-1] for row in rows[1:]]) == (0, ["", "", "", "2.5"])
    assert "undefined on 2 of" in err
    assert "missing or infinite on 1 of 4" in err


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("a,b\n,\n1,2\n,\n3,4\n,\n\n", ["", "1", "", "3", ""]),
        ("a\tb\n1\t2\n\t\n3\t4\n", ["1", "", "3"]),
        ('a\n\n1\n""\n# remark\n3\n\n4\n\n\n', ["", "1", "", "3", "", "4"]),
    ],
)
def test_an_empty_row_keeps_its_place(predict, text, column):
    assert [row[0] for row in predict(text, "--size", 1)[1][1:]] == column


def test_blank_lines_are_told(predict):
    _, rows, err = predict("a,b\n1,2\n\n3,4\n", "--size", 1)
    assert (len(rows), "skipped the blank lines" in err) == (3, True)


def test_decimal_commas_become_points_beside_the_prediction(predict):
    _, rows, _ = predict("x;w;day\n1,250;1.500,5;1.2.2024\n2,125;2.000;a, b\n", "--size", 1)
    assert rows[1:] == [["1.250", "1500.5", "1.2.2024", "4.2"], ["2.125", "2000", "a, b", "4.2"]]


def test_text_stays_text_in_a_spreadsheet(predict):
    _, rows, _ = predict("=1+1,x\n@SUM(A1),-2.5\n-a,+3\n", "--size", 1)
    assert [row[:2] for row in rows] == [["'=1+1", "x"], ["'@SUM(A1)", "-2.5"], ["'-a", "+3"]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("flow rate,z\n1,2\n", (), "no column 'lambda'"),
        ("flow rate,lambda,lambda\n1,2,3\n", (), "duplicate"),
        ("flow rate,lambda\n1,2\n1,hot\n", (), "has text in row 2"),
        ("flow rate,lambda\n1,2\n", ("--size", 2), "choose from: 1, 10"),
    ],
)
def test_bad_input(predict, text, options, message):
    status, rows, err = predict(text, *options)
    assert (status, rows) == (2, [])
    assert message in err


def test_a_model_saved_in_python(predict):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (30, 2)), columns=["a-b", "2theta"])
    model = SymbolicRegressor(max_evaluations=2000, n_jobs=1, random_state=0)
    model.fit(X, 1.7 * X["a-b"] / X["2theta"]).save("model.json")
    _, rows, _ = predict(X[["2theta", "a-b"]].to_csv(index=False), model="model.json")
    assert [float(row[-1]) for row in rows[1:]] == model.predict(X).tolist()


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "long.csv").write_text("flow rate,lambda\n" + "1.5,2.5\n" * 20_000)
    command = [sys.executable, "-m", "eqseek", "predict", MODEL, tmp_path / "long.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"flow rate,")
        process.stdout.close()
        assert process.stderr.read() == b""

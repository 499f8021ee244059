import json
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from eqseek.errors import InputError
from eqseek.expression.parser import parse
from eqseek.result.equations import EquationTable
from eqseek.result.model_file import load_result, save_result
from eqseek.result.summary import to_json

FORMAT_1 = Path(__file__).with_name("format-1.json")


def load_edited(tmp_path, old, new):
    text = FORMAT_1.read_text()
    assert old in text
    (tmp_path / "model.json").write_text(text.replace(old, new))
    return load_result(tmp_path / "model.json")


def test_format_1_still_loads():
    result = load_result(FORMAT_1)
    pick = EquationTable.of(result).choose()
    assert pick.predict(np.array([[4.0, 0.0, math.e]])) == pytest.approx([2.5 * 8 - 0.75])
    assert [constant.stderr for constant in pick.constants.values()] == [0.01, math.inf]
    assert (result.target, result.seed, result.verdict) == ("head loss", 7, "noise-level")


def test_format_1_is_what_is_written(tmp_path):
    save_result(load_result(FORMAT_1), tmp_path / "model.json")
    expected = json.loads(FORMAT_1.read_text())
    assert json.loads((tmp_path / "model.json").read_text()) == expected


def test_the_optional_keys_of_format_1_still_load():
    grouped = load_result(FORMAT_1.with_name("format-1-groups.json"))
    pick = EquationTable.of(grouped).choose()
    assert pick.predict(np.array([[2.0], [2.0]]), ["A", "B"]) == pytest.approx(
        [8.5025, 12.4909], 1e-4
    )
    assert (pick.constants["k[B]"].unit, pick.degrees_of_freedom) == ("m/s^3", 19)
    assert (grouped.roles["sigma"], grouped.knowledge.shared) == ("dv", ("b",))
    searched = load_result(FORMAT_1.with_name("format-1-search.json"))
    assert (searched.outliers.rows, searched.stability.wins) == ((7,), 2)
    assert (searched.ranges, searched.front[searched.pick].held_back.rows) == (((1, 6),), 8)


def test_the_rivals_of_format_1_still_load():
    front = EquationTable.of(load_result(FORMAT_1.with_name("format-1-rivals.json")))
    assert front.choose(rival=1).text == "1.01925*exp(0.98422*x0)"
    with pytest.raises(InputError, match="1 rivals"):
        front.choose(rival=2)


def test_a_round_trip_changes_nothing(tmp_path):
    result = replace(load_result(FORMAT_1), columns=("c1", "pi", "温度"))
    constants = {"a": -1 / 3, "b": 6.62607015e-34}
    formula = parse("a**c1*(pi*(b - 温度)) + a/-2", result.columns, constants)
    member = replace(result.front[1], formula=formula, stderrs=(np.float64(0.1), math.inf))
    result = replace(result, front=(result.front[0], member))
    save_result(result, tmp_path / "model.json")
    assert load_result(tmp_path / "model.json") == result


def test_constants_are_matched_by_name(tmp_path):
    pick = load_edited(tmp_path, "c1*flow_rate**(3/2) + c2*", "c2*flow_rate + c1*").front[1]
    assert (pick.formula.constants, pick.stderrs) == ([-0.75, 2.5], (math.inf, 0.01))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"eqseek-model"', '"other"', "not an eqseek model"),
        ('"format": 1', '"format": 3', "newer; upgrade"),
        ('"format": 1', '"format": 0', "damaged"),
        ('"max_size": 30\n}', '"max_si', "damaged"),
        ('"rows": 50,', "", "damaged.*rows"),
        ('"pick": 1', '"pick": 2', "damaged.*pick"),
        ('"pick": 1', '"pick": -1', "damaged.*pick"),
        ('"value": 2.5', '"value": "2.5"', "damaged.*value"),
        ('"value": 2.5', '"value": NaN', "damaged"),
        ('"value": 2.5', '"value": 1e999', "damaged"),
        ('"verdict": "noise-level"', '"verdict": "great"', "damaged.*verdict"),
        ('"symbol": "unused"', '"symbol": "flow_rate"', "damaged.*one name"),
        ('"formula": "c1"', '"formula": "2"', "damaged.*constants"),
        ('"formula": "c1"', '"formula": "print(c1)"', "damaged.*unknown function"),
        ('"log", "neg"', '"zeta"', "damaged.*unknown operator"),
        ('"rows"', '"deep": ' + "[" * 100_000, "damaged"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_edited(tmp_path, old, new)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        save_result(load_result(FORMAT_1), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_saving_writes_through_a_link(tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    save_result(load_result(FORMAT_1), tmp_path / "link.json")
    assert load_result(tmp_path / "real.json") == load_result(FORMAT_1)


def test_the_summary_is_strict_json():
    summary = json.loads(to_json(load_result(FORMAT_1)), parse_constant=pytest.fail)
    assert summary["constants"]["c2"] == {"value": -0.75, "stderr": None}
    assert summary["symbols"]["flow rate"] == "flow_rate"
    assert [member["size"] for member in summary["front"]] == [1, summary["size"]]


def test_the_r2_on_all_rows_is_optional_and_kept(tmp_path):
    old = load_result(FORMAT_1.with_name("format-1-search.json"))
    assert old.outliers.r2 is None
    save_result(replace(old, outliers=replace(old.outliers, r2=0.25)), tmp_path / "model.json")
    assert load_result(tmp_path / "model.json").outliers.r2 == 0.25

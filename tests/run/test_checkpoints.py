import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from laws import HARD, HARD_X, picked

from eqseek import SymbolicRegressor, load
from eqseek.cli import main

FIXTURE = Path(__file__).with_name("checkpoint-1.json")
GRID = np.array([[a, b] for a in range(1, 9) for b in range(1, 6)], float)
A, B = GRID.T
RATIO = 7 * GRID[:, 0] / (GRID[:, 1] + GRID[:, 0] ** 2)


def fit(path, X=HARD_X, y=HARD, groups=None, **own):
    options = {"max_evaluations": 500, "n_jobs": 1, "keep_outliers": True, "checkpoint": path}
    return SymbolicRegressor(**options | own).fit(X, y, groups=groups)


def best(path):
    return min(each["description_length"] for each in json.loads(path.read_text())["front"])


def length(model):
    return picked(model.result_).description_length


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run.json"
    return path, fit(path, max_evaluations=4000, random_state=3)


@pytest.fixture
def path(first, tmp_path):
    return Path(shutil.copy(first[0], tmp_path))


@pytest.fixture
def arguments(path):
    np.savetxt(
        table := path.with_name("table.csv"),
        np.column_stack([HARD_X, HARD]),
        delimiter=",",
        header="x0,x1,x2,y",
        comments="",
    )
    return ["fit", str(table), "--checkpoint", str(path), "--resume", "--keep-outliers", "--json"]


def test_keeping_a_checkpoint_changes_nothing(first):
    assert fit(None, max_evaluations=4000, random_state=3).result_.front == first[1].result_.front


def test_a_resumed_run_adds_to_the_work_and_loses_nothing(first, path):
    before, again = best(path), fit(path, resume=True, max_evaluations=1)
    assert (again.result_.seed, again.result_.evaluations) == (3, 4001)
    assert best(path) <= before + 1e-6
    assert length(again) <= length(first[1]) + 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resume": False}, "holds an earlier run; resume it"),
        ({"y": HARD + 1e-9}, "other data: the values"),
        ({"X": HARD_X[1:], "y": HARD[1:]}, "it has 300 rows, not 299"),
        ({"X": HARD_X[:, :2]}, "only one has the column 'x2'"),
        ({"max_size": 20}, "its max_size is 50, not 20"),
        ({"operators": "+ *"}, "its operators is"),
        ({"forbid": "x1"}, "its forbid is the default, not 'x1'"),
        ({"random_state": 4}, "its seed is 3, not 4"),
        ({"template": "a*x0"}, "this template needs none"),
        ({"checkpoint": None}, "nothing to resume from"),
    ],
)
def test_another_run_s_checkpoint_is_refused_and_kept(path, change, message):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        fit(path, **{"resume": True} | change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "x,y\n1,2\n", "is not an eqseek checkpoint"),
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: text.replace('"formula": "', '"formula": "open(', 1), "is damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade eqseek"),
    ],
)
def test_a_file_that_cannot_be_read_is_kept(path, spoil, message):
    path.write_text(text := spoil(path.read_text()))
    with pytest.raises(ValueError, match=message):
        fit(path, resume=True)
    assert path.read_text() == text


def test_a_file_that_another_program_replaces_is_left_alone(path, monkeypatch, caplog):
    monkeypatch.setattr("eqseek.run.study.load_kernels", lambda *_: path.write_text("theirs"))
    assert fit(path, resume=True).formula_
    assert path.read_text() == "theirs"
    assert "another program has changed the file" in caplog.text


def test_format_1_is_read(tmp_path):
    model = fit(shutil.copy(FIXTURE, tmp_path), GRID, RATIO, resume=True, max_evaluations=1)
    assert (model.verdict_, model.result_.seed) == ("exact", 5)
    assert model.predict([[10, 40]]) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "route", [{"loss": "huber"}, {"groups": np.arange(300) % 2}, {"template": "f(x0) + a*x2"}]
)
def test_every_route_goes_on_from_its_checkpoint(tmp_path, route):
    route = route | {"operators": "+ - * /", "max_size": 11, "max_evaluations": 60}
    before = fit(tmp_path / "run.json", random_state=0, **route)
    again = fit(tmp_path / "run.json", resume=True, **route | {"max_evaluations": 1})
    assert again.result_.evaluations == before.result_.evaluations + 1
    assert length(again) <= length(before) + 0.1
    then, now = (each.score(HARD_X, HARD, groups=route.get("groups")) for each in (before, again))
    assert now > then - 0.1


@pytest.mark.parametrize(
    ("name", "y", "route"),
    [
        ("groups", (2.5 + np.arange(40) % 2) * A**2 / B, {"groups": np.arange(40) % 2}),
        ("functions", 3 * B + A**2 / 4, {"template": "f(x0) + k*x1"}),
    ],
)
def test_the_turns_of_format_1_are_read(tmp_path, name, y, route):
    path = shutil.copy(FIXTURE.with_stem(f"checkpoint-1-{name}"), tmp_path)
    own = {"keep_outliers": False, "max_size": 15, "max_evaluations": 1}
    model = fit(path, GRID, y, resume=True, **own, **route)
    assert (model.verdict_, model.result_.evaluations > 1) == ("exact", True)
    assert model.predict(GRID, groups=route.get("groups")) == pytest.approx(y)


def test_a_bootstrap_leaves_the_main_search_s_checkpoint(tmp_path):
    model = fit(tmp_path / "run.json", GRID, 3 * GRID[:, 0], bootstrap=2, resume=True)
    stored = json.loads((tmp_path / "run.json").read_text())
    assert (stored["evaluations"], model.bootstrap_.resamples) == (model.result_.evaluations, 2)


def test_a_killed_run_resumes(path, arguments, capsys):
    command, deadline = [sys.executable, "-m", "eqseek", *arguments], time.monotonic() + 300
    with subprocess.Popen([*command, "--time-limit", "300"], stdout=subprocess.DEVNULL) as run:
        while (work := json.loads(path.read_text())["evaluations"]) == 4000:
            assert run.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        run.kill()
    before = best(path)
    assert main([*arguments, "--max-evaluations", "1", "--out", f"{path}.model"]) == 0
    assert json.loads(capsys.readouterr().out)["evaluations"] > work
    assert length(load(f"{path}.model")) <= before + 0.5


def test_a_full_disk_loses_neither_the_checkpoint_nor_the_result(
    first, path, arguments, monkeypatch, capsys
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert main([*arguments, "--max-evaluations", "300"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["r2"] > first[1].equation().r2 - 0.1
    assert err.count("was not written: No space left") == 1
    assert path.read_bytes() == before
    assert {each.name for each in path.parent.iterdir()} == {"run.json", "table.csv"}


def test_a_warm_start_goes_on_from_the_last_fit_even_a_loaded_one(first, tmp_path):
    first[1].save(tmp_path / "model.json")
    model = load(tmp_path / "model.json").set_params(warm_start=True, max_evaluations=1)
    assert length(model.fit(HARD_X, HARD)) <= length(first[1]) + 0.1
    assert model.result_.evaluations == 4001
    fewer = HARD_X[:200], HARD[:200]
    assert max(each.r2 for each in model.fit(*fewer).front_) > first[1].score(*fewer) - 0.1
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.fit(HARD_X[:, :2], HARD)
    assert model.set_params(operators="+ *").fit(
        HARD_X, HARD
    ).equation().member.formula.operators <= {"+", "*", "neg"}
    assert model.set_params(warm_start=False).fit(HARD_X, HARD).result_.evaluations == 1

"""The page's state, with no browser. What it gives is held to what the commands give."""

import csv
import io
import json
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eqseek import load
from eqseek.cli import main
from eqseek.cli.dynamics import dynamics
from eqseek.cli.fit import fit
from eqseek.ui.state import downloads
from eqseek.ui.state.advice import advise, sentence
from eqseek.ui.state.answer import Choice
from eqseek.ui.state.examples import EXAMPLES
from eqseek.ui.state.options import groups
from eqseek.ui.state.pictures import typeset_lines
from eqseek.ui.state.run import LiveRun
from eqseek.ui.state.session import Session
from eqseek.ui.state.sheet import Named

RNG = np.random.default_rng(0)
X, Z, NOISE = RNG.uniform(1, 5, 60), RNG.uniform(1, 3, 60), RNG.normal(size=60)
T = np.tile(np.linspace(0, 10, 30), 2)
BRIEF = {"max_evaluations": "300", "seed": "0", "jobs": "1"}


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Session()
    yield made
    assert made.close() and not made.folder.exists()


def opened(session, content, name="table.csv", **options):
    if isinstance(content, dict):
        content = pd.DataFrame(content).to_csv(index=False)
    Path(name).write_text(content, "utf-8")
    session.open(Named(Path(name), None, name)).result()
    if session.setup:
        session.setup.apply((BRIEF | options).items())
    return session.setup


def found(session):
    session.search().result()
    assert session.failure is None
    return session.answer


def printed(capsys, *words):
    capsys.readouterr()
    assert main(list(words)) == 0
    return capsys.readouterr().out


CASES = {
    "error bars": (
        {"x": X, "dx": 0.05 + 0 * X, "y": X**2 + 0.2 * NOISE, "dy": 0.2 + 0 * X},
        {2: "target", 3: "error of 2", 1: "error of 0"},
    ),
    "groups": ({"g": ["a", "b"] * 30, "x": X, "y": [1, 3] * 30 * X + 0.1 * NOISE}, {0: "groups"}),
    "categories": ({"g": [1, 2] * 30, "x": X, "y": [0, 9] * 30 + X + 0.1 * NOISE}, {0: "category"}),
    "targets": ({"x": X, "z": Z, "a": X * Z + 0.1 * NOISE, "b": X / Z + 0.05 * NOISE}, {2: "also"}),
    "two classes": ({"x": X, "z": Z, "sick": 1 * (X + NOISE > 3)}, {}),
    "three classes": (
        {"x": X, "kind": np.array([*"abc"])[np.digitize(X + NOISE / 2, [2.5, 3.5])]},
        {},
    ),
    "dates": ({"day": pd.date_range("2020-01-01", periods=60), "y": np.arange(60) + NOISE}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_the_commands_give(case, session, capsys):
    table, roles = CASES[case]
    setup = opened(session, table)
    for place, role in roles.items():
        setup.set_role(place, role)
    assert session.preview().result().plot(None).series
    answer, pick = found(session), Choice()
    assert session.frames.latest.front.candidates and "Traceback" not in capsys.readouterr().err
    for each in downloads.files(answer, pick, None):
        if each.label != "Report":
            each.write(Path(each.name))

    command = shlex.split(answer.replay().command)
    lines = printed(capsys, *command[1:]).splitlines()
    assert set(answer.describe(pick).lines) <= set(lines)
    predictions = printed(
        capsys, "predict", "table_model.json", "table.csv", "--band", "confidence"
    )
    assert Path("table_predictions.csv").read_text("utf-8-sig") == predictions

    first = next(csv.DictReader(io.StringIO(predictions)))
    estimate = answer.predict(pick, first).estimates[0].value
    wanted = first[f"{answer.records[0].measured}_predicted"]
    assert estimate == wanted or float(estimate) == pytest.approx(float(wanted), rel=1e-5)

    for each in answer.front(0).candidates:
        assert answer.panels(each.choice)[0] and answer.describe(each.choice).closeness
    session.refit(answer.describe(pick).template).result()
    assert session.failure is None and session.answer.records[0].stop == "fitted"

    session.setup = None
    session.open(Named(Path("table_model.json"), None, "model.json")).result()
    assert session.answer.sheet is None
    assert session.answer.describe(pick).lines == answer.describe(pick).lines
    for axis in session.answer.axes(0):
        assert np.isfinite(session.answer.compare([pick], axis, 0.5).series[-1].y).any()


def rows_of(pattern):
    return "".join(
        pattern.format(k=k, x=x, y=np.sqrt(x) + e / 50, day=k % 12 + 1, g=["None", "b"][k % 2])
        for k, x, e in zip(range(24), X, NOISE, strict=False)
    )


SAVED = {
    "plain": ("x,y\n" + rows_of("{x},{y}\n"), {}),
    "commas": ("x [µM];y\n" + rows_of("{x:.2f};{y:.4f}\n").replace(".", ","), {}),
    "a logger's": ("TX-4\n\nx\ty\nmin\tK\n" + rows_of("{x}\t{y}\n") + "End of data\n", {}),
    "no header": (rows_of("  {x:.4f}  {y:.4f}\n"), {}),
    "gaps": (
        " x, y\n1,n.d.\n2,-1\n" + rows_of("{x},{y}\n"),
        {"drop_missing": True, "missing": "-1"},
    ),
    "bars in cells": ("x,y\n" + rows_of("{x:.3f} ± 0.01,{y:.3f} ± 0.0{day}\n"), {}),
    "percentages": ("x,y\n" + rows_of("{x},{y:.2%}\n"), {}),
    "labels": ("g,x,y\n" + rows_of("{g},{x},{y}\n"), {"template": "a[g]*x**b"}),
    "stamps": ("Date,Time,y\n" + rows_of("01/{day}/2024,{k}:30,{y}\n"), {"date_order": "dmy"}),
}


@pytest.mark.parametrize("case", SAVED)
def test_the_python_repeats_the_run(case, session):
    content, options = SAVED[case]
    opened(session, content, **{"max_evaluations": "60"} | options)
    answer, names = found(session), {}
    exec(answer.replay().script, names)
    assert answer.describe(Choice()).lines[0].partition(" = ")[2] == names["model"].formula_
    answer.save(Path("model.json"))
    own, again = (
        {name: each.stderr for name, each in model.constants_.items()}
        for model in (load("model.json"), names["model"])
    )
    assert again == pytest.approx(own)


def test_the_excel_formula_says_which_cells_it_reads(session, capsys):
    table = {"sample": [f"s{k}" for k in range(60)], "z": Z, "x": X, "y": 2 * X + NOISE / 9}
    opened(session, table, template="a*x")
    answer = found(session)
    assert answer.export(Choice(), "excel").strip().endswith("*B2")
    assert answer.legend(Choice(), "excel") == "The formula reads 'x' from B2, and gives 'y'."
    answer.save(Path("model.json"))
    assert main(["export", "model.json", "--to", "excel"]) == 0
    assert "'x' from B2" in capsys.readouterr().err


def test_an_unchanged_formula_for_classes_refits_to_itself(session):
    opened(session, {"x": X, "sick": 1 * (X + NOISE / 2 > 3)})
    before = found(session).describe(Choice())
    session.refit(before.template).result()
    after = session.answer.describe(Choice())
    for old, new in zip(before.constants, after.constants, strict=True):
        assert float(new["value"]) == pytest.approx(float(old["value"]), rel=0.03)


def test_a_row_of_means_is_pointed_at(session):
    opened(session, "# Run 4\nsample,x,y\n" + rows_of("s{k},{x},{y}\n") + "\nMean,3,1.7\n")
    assert session.preview().result().blamed == (24, None)


def test_a_lone_remark_makes_no_classes(session):
    setup = opened(session, {"x": X, "y": X + NOISE, "Notes": ["door open"] + [""] * 59})
    assert "classes" not in setup.tasks
    assert not any("predict" in note for note in session.preview().result().notes)


def test_time_courses(session, capsys):
    table = {"run": np.repeat(["a", "b"], 30), "t": T}
    setup = opened(session, table | {"c": np.repeat([1, 3], 30) * np.exp(-0.3 * T) + NOISE / 500})
    assert "dynamics" in setup.tasks
    setup.set_task("dynamics")
    assert setup.roles == ["groups", "time", "state"]
    answer, names = found(session), {}
    (line,) = answer.describe(Choice()).lines
    assert line in printed(capsys, *shlex.split(answer.replay().command)[1:]).splitlines()
    exec(answer.replay().script, names)
    assert line == f"c' = {names['model'].equations_['c']}"
    later = answer.predict(Choice(), {"c": "2", "t": "5"}).estimates[0]
    assert float(later.value) == pytest.approx(2 * np.exp(-1.5), rel=0.02)
    assert answer.compare([Choice()], 0, 1.0).series[-1].x[-1] == 20

    longer = answer.launch.longer(answer.records)
    longer.request.arguments["max_evaluations"] = 1  # too few to find anything by itself
    session.launch(longer).result()
    assert session.answer.model.front.choose().r2 > 0.999 and not session.answer.replay().is_exact


def test_stop_keeps_the_result_and_a_longer_search_goes_on_from_it(session, monkeypatch):
    frames, observe = [], LiveRun.observe

    def stop_at_once(run, progress):
        observe(run, progress)
        frames.append(session.frames.latest)
        session.stop()

    monkeypatch.setattr(LiveRun, "observe", stop_at_once)
    opened(
        session, {"x": X, "z": Z, "y": np.sin(X**2 * Z) + X}, max_evaluations="", time_limit="600"
    )
    first = found(session).records[0]
    assert first.stop == "interrupted" and frames[0].lines[0].startswith("y = ")
    session.search_longer().result()
    second = session.answer.records[0]
    assert second.evaluations > first.evaluations > 0 and len(session.answers) == 2
    assert not session.answer.replay().is_exact


def test_a_search_that_is_still_waiting_is_called_off(session):
    opened(session, {"x": X, "y": X})
    session.searching.submit((gate := threading.Event()).wait)
    waiting = session.search()
    session.stop()
    assert (session.run, session.view.screen) == (None, "data")
    gate.set()
    waiting.result()
    assert session.answer is None


def test_failures_leave_the_result_and_the_table(session):
    setup = opened(session, {"x": X, "y": 2 * X}, template="a*x")
    answer = found(session)
    session.refit("a*(x +").result()
    assert session.failure and session.answer is answer
    opened(session, "x,y\n1,2\n2,4\n3,6,7,8\n4,8\n5,10\n", "ragged.csv")
    assert [text for _, text, is_faulty in session.failure.lines if is_faulty] == ["3,6,7,8"]
    opened(session, '{"kind": "eqseek-model", "format": 1}', "cut.json")
    assert "'cut.json' is damaged" in session.failure.message
    assert session.setup is setup and session.answer is answer


@pytest.mark.parametrize(
    ("cell", "remedy"), [("hot", "Leave out b"), ("", "Leave out incomplete rows")]
)
def test_a_refusal_points_at_its_cell_and_a_remedy_mends_it(cell, remedy, session):
    column = [cell if k == 41 else f"{z:.3f}" for k, z in enumerate(Z)]
    setup = opened(session, {"row 7 ('a')": X, "b": column, "y": X})
    refused = session.preview().result()
    assert refused.blamed == (41, 1)
    advice = advise(refused.refusal, setup.sheet.table.names)
    assert "--" not in advice.text
    setup.apply(next(each.flags for each in advice.remedies if each.label == remedy))
    assert not session.preview().result().refusal


def test_advice():
    names = ("flow rate", "err", "--ignore err")
    advice = advise("it is odd; pass --target flow rate --sigma err, or --target err", names)
    assert [each.flags for each in advice.remedies] == [
        (("target", 0), ("sigma", 1)),
        (("target", 1),),
    ]
    quoted = "column '--ignore err' has text in row 2 ('pass --drop-missing')"
    assert advise(quoted, names) == (quoted, ())
    assert sentence("tau is at its bound", ["tau"]) == "tau is at its bound."


def test_a_workbook_offers_its_sheets(session):
    with pd.ExcelWriter("book.xlsx", engine="xlsxwriter") as book:
        for name in ("first", "second"):
            pd.DataFrame({"x": X, name: Z}).to_excel(book, sheet_name=name, index=False)
    session.open(Named(Path("book.xlsx"), "second", "book.xlsx")).result()
    assert session.sheet.others == ("first", "second")
    session.setup.apply({"template": "a + b*x"}.items())
    replay, names = found(session).replay(), {}
    exec(replay.script, names)
    assert "--sheet second" in replay.command and list(names["table"]) == ["x", "second"]

    session.answer.save(Path("model.json"))
    for name in ("model.json", "book.xlsx"):
        session.open(Named(Path(name), None, name)).result()
    assert session.answer.sheet.table.names == ("x", "second")


def test_units_reach_the_constants(session):
    setup = opened(session, {"t": X, "d": 4.9 * X**2 + NOISE / 9}, template="g*t**2/2")
    setup.units = {0: "s", 1: "furlongs per fortnight!"}
    assert session.preview().result().blamed.place == 1
    setup.units[1] = "m"
    found(session).save(Path("model.json"))
    assert load("model.json").constants_["g"].unit == "m/s^2"


@pytest.mark.parametrize("engine", ["ppo:/some/folder", "ppo:hf://owner/name"])
def test_an_engine_cannot_name_a_place(engine, session):
    opened(session, {"x": X, "y": X}, engine=engine)
    assert session.search() is None and "Engine" in session.failure.message


def test_each_option_is_a_flag_and_none_is_a_path():
    for option in (each for group in groups().values() for each in group):
        for task in option.tasks:
            flags = (dynamics if task == "dynamics" else fit).__annotations__
            assert "Path" not in flags[option.name] and option.name != "cluster"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.file)
def test_the_examples_open(example, session):
    session.open_example(example).result()
    assert session.setup.task == example.task and not session.preview().result().refusal


def test_long_sums_and_regimes_are_typeset(session):
    opened(
        session, {"x": X, "y": np.where(X > 3, 5, 1) + NOISE / 9}, template="where(x <= k, a, b)"
    )
    answer = found(session)
    assert len(typeset_lines(answer.describe(Choice()).maths)) == 1
    answer.write_report(Choice(), Path("report.html"))
    assert len(typeset_lines(["y = " + " + ".join([r"1.2345 \sin\left(x + 1\right)"] * 12)])) > 1


def test_other_commands_import_nothing_of_it_and_it_names_its_extra():
    script = """
import json, sys
from eqseek.cli import main
main(["--help"])
loaded = [name for name in sys.modules if name.startswith(("eqseek.ui", "nicegui", "numpy"))]
sys.modules["nicegui"] = None
print(json.dumps([loaded, main(["ui"])]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert json.loads(done.stdout.splitlines()[-1]) == [[], 2]
    assert 'pip install ".[ui]"' in done.stderr

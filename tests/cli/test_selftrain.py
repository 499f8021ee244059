import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.self_training import SelfTrainer

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.csv"
SEVEN = ("--x", "0.1,0.6,1.1,1.6,2.1,2.6,3.0", "--y", "0.60,1.07,1.34,1.40,1.27,0.96,0.64")


@pytest.mark.parametrize("seed", range(5))
def test_the_seven_points(eqseek, seed):
    flags = "--rounds", 15, "--candidates", 96, "--seed", seed, "--json"
    status, out, err = eqseek("selftrain", *SEVEN, *flags)
    assert status == 0
    assert json.loads(out)["r2"] >= 0.99
    assert re.search(r"round +1 .* validation R²", err)


def test_the_printed_seed_replays_the_run(eqseek):
    first = eqseek("selftrain", *SEVEN).out
    again = eqseek("selftrain", *SEVEN, *re.search(r"Replay +(.*)", first)[1].split()).out
    assert first.partition("Search")[0] == again.partition("Search")[0]


def test_a_table_with_the_network_and_the_formula_saved(eqseek):
    flags = "--seed", 0, "--save", "adapted", "--out", "model.json"
    status, out, _ = eqseek("selftrain", PENDULUM, *flags)
    assert status == 0 and re.search(r"^period = .*length", out, re.MULTILINE)
    assert "self-training" in SymbolicRegressionModel.from_pretrained("adapted").history[-1]
    assert "period_predicted" in eqseek("predict", "model.json", PENDULUM).out
    assert eqseek("selftrain", PENDULUM, "--model", "adapted", "--rounds", 1).status == 0


def test_no_command_overwrites_a_network(eqseek):
    assert eqseek("train", "set-lstm", "--sets", 32, "--batch-size", 32, "--out", "run").status == 0
    assert eqseek("selftrain", *SEVEN, "--rounds", 1, "--save", "net").status == 0
    before = Path("net/model.safetensors").read_bytes()
    for command in (
        ("selftrain", *SEVEN, "--model", "net", "--save", "net"),
        ("train", "set-lstm", "--sets", 32, "--out", "net"),
        ("convert", "run/checkpoint.pt", "net"),
    ):
        status, _, err = eqseek(*command)
        assert (status, "would overwrite" in err) == (2, True)
    assert Path("net/model.safetensors").read_bytes() == before


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("x", "y", "form"),
    [
        ("\u22121, 2, 3", "-2 4 6", "2*x"),
        ("1,2,3,4", "2.1,3.9,6.2,7.8", "c1*x"),
        ("1,2,3,4,5", "0.36,-0.65,-0.13,0.78,-0.49", "c1"),
    ],
)
def test_very_few_points_get_a_plain_answer(eqseek, x, y, form, seed):
    out = eqseek("selftrain", "--x", x, "--y", y, "--seed", seed, "--json").out
    assert json.loads(out)["form"].lstrip("-") == form


def test_ctrl_c_gives_the_best_so_far(eqseek, monkeypatch):
    def interrupted(trainer):
        yield trainer.run_round()
        raise KeyboardInterrupt

    monkeypatch.setattr(SelfTrainer, "__iter__", interrupted)
    result = json.loads(eqseek("selftrain", *SEVEN, "--threshold", 1, "--seed", 0, "--json").out)
    assert result["stop"] == "interrupted" and result["r2"] > 0.9


def test_fit_takes_the_engine(eqseek):
    flags = "--engine", "selftrain", "--seed", 0, "--max-evaluations", 3000
    out = eqseek("fit", PENDULUM, *flags).out
    assert re.search(r"R² +0\.99", out)
    assert "--engine selftrain --seed 0 --max-evaluations 3000" in out


def test_the_demo(eqseek):
    status, out, _ = eqseek("demo")
    scores = [float(r2) for r2 in re.findall(r"best sample .* R² (\S+)", out)]
    assert status == 0 and len(scores) == 5 and min(scores) > 0.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--x", "1,2,3,4", "--y", "1,2,3"), "--x has 4 values and --y has 3"),
        (("--x", "1,,3", "--y", "1,2,3"), "value 2 of --x is ''"),
        (("--x", "1,2,3", "--y", "1,2,nan"), "NaN"),
        (("--x", "1,2", "--y", "1,2"), "too few rows"),
        (("--x", "1,5 2,5 3,5", "--y", "3,0 5,0 7,0"), "value 2 of --x is '5 2'"),
        ((*SEVEN, *SEVEN[2:]), "--y is given twice"),
        ((*SEVEN, "--drop-missing"), "are for a table"),
        ((*SEVEN, "--save", "net", "--out", "net/config.json"), "would overwrite the network"),
        (("--x", "1,2,3"), "both --x and --y"),
        ((PENDULUM, *SEVEN), "either a table"),
        ((*SEVEN[:2] * 4, *SEVEN), "at most 4 variables, and the data have 5"),
        ((*SEVEN, "--rounds", 0), "rounds is 0"),
        ((*SEVEN, "--threshold", 99.5), "threshold is 99.5"),
        ((*SEVEN, "--seed", -1), "seed is -1"),
        ((*SEVEN, "--model", "absent"), "cannot read"),
        ((*SEVEN, "--save", PENDULUM), "cannot make"),
    ],
)
def test_bad_input_gets_one_line(eqseek, arguments, message):
    status, out, err = eqseek("selftrain", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


WITHOUT_THE_EXTRA = """
import json, sys
sys.modules.update(torch=None, safetensors=None, huggingface_hub=None)
from eqseek.cli import main
print([main(arguments) for arguments in json.loads(sys.argv[1])])
"""


def test_without_the_extra_only_the_search_runs(tmp_path):
    fit = ["fit", str(PENDULUM), "--max-evaluations", "1"]
    neural = [[*fit, "--engine", "selftrain"], ["selftrain", *SEVEN], ["demo"]]
    neural += [["train", "set-lstm"], ["convert", "a.pt", "b"], ["push", "b", "me/b"]]
    (tmp_path / "a.pt").touch()
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, json.dumps([fit, *neural])]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path, check=True)
    assert done.stdout.endswith("[0, 2, 2, 2, 2, 2, 2]\n")
    assert done.stderr.count('pip install ".[neural]"\n') == 6

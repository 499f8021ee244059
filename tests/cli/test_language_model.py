import json
import sys
from pathlib import Path

import numpy as np
import pytest
from tiny_gpt2 import save_tiny_gpt2

from eqseek import extras


@pytest.fixture
def table(eqseek):
    x = np.linspace(0.2, 3, 30)
    np.savetxt("t.csv", np.c_[x, 2 * np.cos(x)], delimiter=",", header="t,v", comments="")
    return "t.csv"


def refused(outcome, *words):
    return (outcome.status, outcome.err.count("\n")) == (2, 1) and all(
        word in outcome.err for word in words
    )


def test_the_three_stages_and_the_evaluations(eqseek, table):
    assert "160 train" in eqseek("corpus", "--size", 200).out
    save_tiny_gpt2(Path("tiny").resolve())
    training = ("train", "gpt2", "--base", "tiny", "--notation", "prefix", "--samples", 16)
    assert "validation loss" in eqseek(*training, "--out", "mine").err
    assert "resuming after 16" in eqseek(*training, "--out", "mine").err
    fitted = eqseek("fit", table, "--engine", "ppo:mine", "--max-evaluations", 40, "--seed", 0)
    assert "--engine ppo:mine --seed 0" in fitted.out
    compared = eqseek("evaluate", "base:tiny", "mine", "compact", "--unseen", 5, "--json")
    reports = json.loads(compared.out)
    assert reports["mine"]["notation"] == "prefix" and reports["mine"]["unseen"]["prompts"] == 5
    assert reports["base:tiny"]["test"]["kept"] == 0 < reports["compact"]["test"]["kept"]


def test_the_three_stages_over_leaves(eqseek, table):
    assert "Saved 300" in eqseek("corpus", "--leaves", "--size", 300, "--variables", 3).out
    eqseek("train", "gpt2", "--base", "compact", "--samples", 64, "--out", "mine")
    fitted = eqseek("fit", table, "--engine", "ppo:mine", "--max-evaluations", 40, "--seed", 0)
    assert "--engine ppo:mine --seed 0" in fitted.out
    mine = json.loads(eqseek("evaluate", "mine", "--json").out)["mine"]
    shipped = json.loads(eqseek("evaluate", "--json").out)["leaves"]
    assert mine["notation"] == "leaves" and mine["test"]["kept"] < 0.8 < shipped["test"]["kept"]
    assert refused(eqseek("evaluate", "compact"), "is infix", "eqseek corpus")
    assert refused(eqseek("train", "gpt2", "--notation", "prefix"), "written in leaves")


def test_evaluate_reports_r2_and_size_with_no_corpus(eqseek):
    lines = eqseek("evaluate", "--prompts", 0, "--unseen", 0, "--samples", 16).out.splitlines()
    assert len([line for line in lines if "Nguyen" in line and "size" in line]) == 12


def test_fit_logs_its_rounds_only_when_asked(eqseek, table):
    command = ("fit", table, "--engine", "ppo", "--seed", 0, "--max-evaluations", 600, "--json")
    quiet, verbose = eqseek(*command), eqseek(*command, "--verbose")
    assert json.loads(quiet.out)["formula"] == "2*cos(t)"
    assert "reward" in verbose.err and "reward" not in quiet.err


@pytest.mark.parametrize("command", ["fit t.csv --engine ppo:gpt2", "train gpt2"])
def test_a_failed_download_names_the_way_out(command, eqseek, table, monkeypatch):
    def offline(*_, **__):
        raise OSError("no connection")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    eqseek("corpus", "--size", 30)
    assert refused(eqseek(*command.split()), "openai-community/gpt2", "connection", "compact")


@pytest.mark.parametrize("command", ["fit t.csv --engine ppo", "train gpt2", "evaluate"])
def test_a_missing_extra_names_the_way_out(command, eqseek, table, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("eqseek.neural.gpt2")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "peft" else name)
    assert refused(eqseek(*command.split()), 'pip install ".[llm]"')


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("corpus --weights add", "add:10"),
        ("corpus --size 0", "size"),
        ("corpus --leaves --max-length 9", "--max-length"),
        ("corpus --leaves --variables 11", "variables"),
        ("train gpt2", "eqseek corpus"),
        ("train gpt2 --all-weights --rank 4", "only one"),
        ("train gpt2 --notation polish", "infix"),
        ("fit t.csv --engine ppo:nowhere", "eqseek train gpt2"),
        ("fit t.csv --engine search:gpt2", "unknown engine"),
        ("fit t.csv --engine ppo:", "unknown engine"),
        ("fit t.csv --engine ppo --operators erf", "knows none"),
        ("evaluate", "eqseek corpus"),
        ("evaluate --prompts 0 --unseen 0", "nothing"),
    ],
)
def test_bad_input_gets_one_line(command, word, eqseek, table):
    assert refused(eqseek(*command.split()), word)

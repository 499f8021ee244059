"""`eqseek train set-lstm`, and `eqseek convert` on its checkpoints."""

import json
import re
from itertools import islice
from pathlib import Path

import pytest
import torch

from eqseek.neural.set_lstm import SymbolicRegressionConfig, SymbolicRegressionModel
from eqseek.neural.set_lstm.pretraining import Pretrainer, Pretraining

SHORT = ("train", "set-lstm", "--sets", 640, "--batch-size", 32, "--checkpoint-every", 320)


@pytest.fixture(autouse=True)
def few_unseen_problems(monkeypatch):
    monkeypatch.setattr("eqseek.neural.set_lstm.courses.UNSEEN", 20)


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def stop_half_way(folder):
    trainer = Pretrainer(SymbolicRegressionConfig(), Pretraining(640, 0, 32), folder, 320)
    assert len(list(islice(trainer.run(), 13))) == 13


def test_training_learns_and_reports(eqseek):
    status, _, err = eqseek(
        "train", "set-lstm", "--sets", 6400, "--batch-size", 32, "--checkpoint-every", 1600
    )
    accuracies = [float(each) for each in re.findall(r"token accuracy ([\d.]+)%, median R²", err)]
    assert status == 0 and len(accuracies) == 4
    assert accuracies[-1] > max(accuracies[0], 35)


def test_resuming_and_the_recorded_command_give_the_same_weights(eqseek):
    stop_half_way("resumed")
    assert "resuming after 320 sets" in eqseek(*SHORT, "--out", "resumed").err
    (command,) = SymbolicRegressionModel.from_pretrained("resumed").history
    eqseek(*command.split()[1:], "--out", "whole")
    eqseek(*SHORT, "--seed", 1, "--out", "other")
    assert weights("resumed") == weights("whole") != weights("other")


def test_another_shape_trains_and_serves(eqseek):
    Path("shape.json").write_text(json.dumps({"hidden_size": 16, "features": "scale-free"}))
    assert eqseek(*SHORT, "--config", "shape.json", "--variables", 5).status == 0
    config = SymbolicRegressionModel.from_pretrained("set-lstm").config
    assert (config.hidden_size, config.features, config.max_variables) == (16, "scale-free", 5)
    points = *("--x", "1,2,3,5,8") * 5, "--y", "2,4,6,10,16"
    assert eqseek("selftrain", *points, "--model", "set-lstm").status == 0


def test_a_checkpoint_and_bare_weights_convert(eqseek):
    eqseek(*SHORT)
    torch.save(SymbolicRegressionModel.from_pretrained("set-lstm").state_dict(), "weights.bin")
    assert eqseek("convert", "set-lstm/checkpoint.pt", "first").status == 0
    assert eqseek("convert", "weights.bin", "second").status == 0
    assert weights("first") == weights("second") == weights("set-lstm")
    assert "--sets 640 --seed 0" in Path("first/README.md").read_text("utf-8")


class MakesAFile:
    def __reduce__(self):
        return open, ("made", "w")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MakesAFile(), "not a torch file of tensors and plain values"),
        ([1, 2], "damaged or mismatched"),
        ({"model": {"weight": torch.zeros(3)}}, "encoder.phi.0.weight is absent"),
        ({"model": {}, "config": {"hidden_size": -1}}, "width"),
    ],
)
def test_a_foreign_checkpoint_is_refused_and_runs_nothing(eqseek, content, message):
    torch.save(content, "foreign.pt")
    status, _, err = eqseek("convert", "foreign.pt", "folder")
    assert (status, err.count("\n")) == (2, 1) and message in err
    assert [path.name for path in Path().iterdir()] == ["foreign.pt"]


def test_a_checkpoint_of_another_run_or_a_cut_one_is_not_resumed(eqseek):
    stop_half_way("set-lstm")
    status, _, err = eqseek(*SHORT, "--seed", 5)
    assert status == 2 and "is from another run (eqseek train set-lstm --sets 640 --seed 0" in err
    path = Path("set-lstm/checkpoint.pt")
    path.write_bytes(path.read_bytes()[:5000])
    status, _, err = eqseek(*SHORT)
    assert status == 2 and "damaged" in err and path.stat().st_size == 5000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--sets", 0), "number of sets is 0"),
        (("--variables", 0), "number of variables is 0"),
        (("--config", "typo.json"), "unknown key 'hiden_size'"),
    ],
)
def test_bad_options_get_one_line(eqseek, arguments, message):
    Path("typo.json").write_text('{"hiden_size": 8}')
    status, _, err = eqseek("train", "set-lstm", *arguments)
    assert (status, err.count("\n")) == (2, 1) and message in err


def test_a_released_checkpoint_converts(eqseek):
    stored = Path(__file__).parents[1] / "neural" / "set_lstm" / "checkpoint-1.pt"
    assert eqseek("convert", stored, "folder").status == 0
    converted = SymbolicRegressionModel.from_pretrained("folder").state_dict()
    torch.testing.assert_close(converted, torch.load(stored)["model"], rtol=0, atol=0)

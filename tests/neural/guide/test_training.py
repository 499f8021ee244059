import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from eqseek.errors import InputError
from eqseek.language.guide.problems import Laws
from eqseek.neural.guide import training
from eqseek.neural.guide.network import FILES, GuideNetwork

# Written by version 0.1.0 for the `tiny` network, after three steps and after none. Never remake.
STORED = Path(__file__).with_name("checkpoint-1.pt")
UNSTARTED = STORED.with_name("checkpoint-1-unstarted.pt")


@pytest.fixture
def tiny(monkeypatch):
    """So that 72 sets are six steps."""
    for name, width in {"PHI": (8,), "RHO": (), "EMBEDDING": 4, "HIDDEN": 4}.items():
        monkeypatch.setattr(f"eqseek.neural.guide.network.{name}", width)
    monkeypatch.setattr(training, "BATCH", 12)
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 3)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_export_gives_the_logits_of_the_torch_network():
    network, batch = GuideNetwork(), Laws(50, 0).draw(8, 0)
    points, tokens = batch.points[:1], batch.tokens[:1, :5]
    encoder, decoder = map(onnxruntime.InferenceSession, network.to_onnx().values())
    expected = network.decoder(torch.from_numpy(tokens), network(torch.from_numpy(points)))
    hidden = cell = encoder.run(None, {"points": points})[0]
    for step, last in enumerate(tokens.T):
        logits, hidden, cell = decoder.run(None, {"tokens": last, "hidden": hidden, "cell": cell})
        np.testing.assert_allclose(logits, expected[:, step].detach(), atol=1e-4)


def test_a_stopped_run_resumes_to_the_same_losses(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "BATCH", 12)
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 3)
    whole = list(training.train_guide(tmp_path / "whole", 72, 0))
    first = list(islice(training.train_guide(tmp_path / "parts", 72, 0), 3))
    assert first + list(training.train_guide(tmp_path / "parts", 72, 0)) == whole
    with pytest.raises(InputError, match=r"another run \(eqseek train guide --sets 72 --seed 0"):
        next(training.train_guide(tmp_path / "parts", 72, 1))


@pytest.mark.parametrize("name", FILES)
def test_no_run_overwrites_another_guide(name, tmp_path, tiny):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=f"would overwrite .*{name}"):
        next(training.train_guide(tmp_path, 72, 0))
    assert contents(tmp_path) == {name: b"mine"}


def test_an_untrained_guide_is_never_exported(tmp_path, tiny):
    next(training.train_guide(tmp_path, 72, 0))
    assert not contents(tmp_path)


def test_a_finished_run_makes_up_for_a_lost_export(tmp_path, tiny):
    list(training.train_guide(tmp_path, 72, 0))
    whole = contents(tmp_path)
    (tmp_path / FILES[1]).unlink()
    assert not list(training.train_guide(tmp_path, 72, 0))
    assert contents(tmp_path) == whole


def test_a_released_checkpoint_is_restored_whole(tmp_path, tiny, monkeypatch):
    path = shutil.copy(STORED, tmp_path / training.CHECKPOINT_FILE)
    monkeypatch.setattr(training, "descend", lambda *_: None)
    assert len(list(training.train_guide(tmp_path, 72, 0))) == 3
    now, then = torch.load(path), torch.load(STORED)
    assert (now["done"], then["done"]) == (6, 3)
    states = ((each["states"][0], each["states"][1]["state"]) for each in (now, then))
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize(("stored", "left"), [(STORED, 3), (UNSTARTED, 6)])
def test_a_released_checkpoint_trains_on(stored, left, tmp_path, tiny):
    path = shutil.copy(stored, tmp_path / training.CHECKPOINT_FILE)
    (tmp_path / FILES[0]).write_bytes(b"an earlier export")
    assert len(list(training.train_guide(tmp_path, 72, 0))) == left
    assert torch.load(path)["states"][1]["state"][0]["step"] == 6
    assert onnxruntime.InferenceSession(tmp_path / FILES[0]).get_inputs()[0].name == "points"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored.pop("states"), "missing required field"),
        (lambda stored: stored.update(done="3"), "Expected `int`"),
        (lambda stored: stored.update(done=7), "at step 7 of 6"),
        (lambda stored: stored["states"][0].popitem(), "do not match"),
        (lambda stored: stored["states"][0].update(extra=1), "Expected `Tensor`"),
        (lambda stored: stored["states"][1]["state"].pop(0), "do not match"),
        (lambda stored: stored["states"][1]["state"][0]["exp_avg"].fill_(np.nan), "not finite"),
    ],
)
def test_a_damaged_checkpoint_is_named_and_left_alone(damage, message, tmp_path, tiny):
    damage(stored := torch.load(STORED))
    torch.save(stored, tmp_path / training.CHECKPOINT_FILE)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"guide-checkpoint.pt' is damaged.*{message}"):
        next(training.train_guide(tmp_path, 72, 0))
    assert contents(tmp_path) == before


def test_a_cut_checkpoint_is_named(tmp_path, tiny):
    (tmp_path / training.CHECKPOINT_FILE).write_bytes(STORED.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"guide-checkpoint\.pt' is damaged"):
        next(training.train_guide(tmp_path, 72, 0))

import shutil
from pathlib import Path

import pytest
import torch

from eqseek.errors import InputError
from eqseek.neural.set_lstm import SymbolicRegressionConfig, SymbolicRegressionModel
from eqseek.neural.set_lstm.pretraining import CHECKPOINT_FILE, Pretrainer, Pretraining

# Written by version 0.1.0, after three of this run's six steps. Never remake it.
STORED = Path(__file__).with_name("checkpoint-1.pt")
RUN = SymbolicRegressionConfig(2, "standardised", (8,), (), 4, 4), Pretraining(48, 0, 8)


def test_a_released_checkpoint_is_restored_whole_and_trains_on(tmp_path, monkeypatch):
    monkeypatch.setattr("eqseek.neural.set_lstm.courses.UNSEEN", 20)
    shutil.copy(STORED, tmp_path / CHECKPOINT_FILE)
    trainer, stored = Pretrainer(*RUN, tmp_path), torch.load(STORED)
    restored = trainer.model.state_dict(), trainer.optimiser.state_dict()["state"]
    expected = stored["model"], stored["training"]["moments"]
    torch.testing.assert_close(restored, expected, rtol=0, atol=0)
    assert [step.sets for step in trainer.run()] == [32, 40, 48]
    assert SymbolicRegressionModel.from_pretrained(tmp_path).config == RUN[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda training: training.update(step=-1), "at step -1 of 6"),
        (lambda training: training["moments"].pop(0), "do not match"),
        (lambda training: training["moments"][0]["exp_avg"].fill_(torch.nan), "not finite"),
    ],
)
def test_damaged_progress_is_named(damage, message, tmp_path):
    damage((stored := torch.load(STORED))["training"])
    torch.save(stored, tmp_path / CHECKPOINT_FILE)
    with pytest.raises(InputError, match=f"checkpoint.pt' is damaged.*{message}"):
        Pretrainer(*RUN, tmp_path)

from itertools import islice

import numpy as np
import onnxruntime
import pytest
import torch

from eqseek.errors import InputError
from eqseek.language.guide.problems import Laws
from eqseek.neural.guide import training
from eqseek.neural.guide.network import GuideNetwork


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
    with pytest.raises(InputError, match="another run"):
        next(training.train_guide(tmp_path / "parts", 72, 1))

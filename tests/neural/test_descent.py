import pytest
import torch
from torch.nn.utils import clip_grad

from eqseek.neural.descent import descend


def test_gradients_are_clipped_on_a_device_with_no_foreach_kernels(monkeypatch):
    """Torch has none for Apple's GPUs, so here it is told that it has none for any device."""
    monkeypatch.setattr(clip_grad, "_has_foreach_support", lambda *_: False)
    monkeypatch.setattr(clip_grad, "_device_has_foreach_support", lambda *_: False)
    weights = torch.zeros(2, requires_grad=True)
    descend(torch.optim.SGD([weights], 1.0), weights @ torch.tensor([30.0, 40.0]))
    assert weights.tolist() == pytest.approx([-0.6, -0.8], rel=1e-5)

"""The guide: the DeepSets encoder and the LSTM decoder, larger, and their export to ONNX."""

from __future__ import annotations

import io
import warnings

import torch
from torch import Tensor, nn

from eqseek.language.guide.features import POINTS, WIDTH
from eqseek.language.guide.tokens import SIZE
from eqseek.neural.set_lstm.network import SetEncoder, TokenDecoder

PHI, RHO, EMBEDDING, HIDDEN = (128, 96, 128), (320, 256), 48, 128
FILES = ENCODER_FILE, DECODER_FILE = "encoder.onnx", "decoder.onnx"


class GuideNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = SetEncoder(WIDTH, PHI, RHO, HIDDEN)
        self.decoder = TokenDecoder(SIZE, EMBEDDING, HIDDEN)

    def forward(self, points: Tensor) -> Tensor:
        """One vector for each set."""
        code: Tensor = self.encoder(points, torch.full((len(points),), POINTS))
        return code

    def to_onnx(self) -> dict[str, bytes]:
        """The files that `search/strategies/guide/` runs."""
        state = torch.zeros(2, HIDDEN)
        step = {"tokens": torch.zeros(2, dtype=torch.int64), "hidden": state, "cell": state + 0}
        return {
            ENCODER_FILE: _export(self, {"points": torch.zeros(1, POINTS, WIDTH)}, False),
            DECODER_FILE: _export(_Step(self.decoder), step, True),
        }


class _Step(nn.Module):
    """The next logits, hidden state and cell."""

    def __init__(self, decoder: TokenDecoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, tokens: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        decoder = self.decoder
        _, (hidden, cell) = decoder.lstm(
            decoder.embedding(tokens)[:, None], (hidden[None], cell[None])
        )
        return decoder.projection(hidden[0]), hidden[0], cell[0]


def _export(module: nn.Module, inputs: dict[str, Tensor], is_batched: bool) -> bytes:
    file, axes = io.BytesIO(), {name: {0: "batch"} for name in inputs if is_batched}
    with warnings.catch_warnings(action="ignore"):  # tracing warns of branches that never vary here
        torch.onnx.export(
            module, tuple(inputs.values()), file,  # type: ignore[arg-type]
            input_names=list(inputs), dynamic_axes=axes, dynamo=False, opset_version=17,
        )  # fmt: skip
    return file.getvalue()

"""Runs the guide's network, whose two halves lie beside this file, through ONNX Runtime."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.language.guide import tokens
from eqseek.language.vocabulary import EOS, PAD, SOS

FOLDER = Path(__file__).parent
SAMPLES, TEMPERATURE = 96, 0.9


def write(points: Array, columns: int, rng: np.random.Generator) -> Array:
    """Lines of tokens, drawn from the network for one set of points."""
    encoder, decoder = _sessions()
    hidden = cell = np.repeat(encoder.run(None, {"points": points})[0], SAMPLES, axis=0)
    vectors = np.full((SAMPLES, tokens.LONGEST), PAD)
    going, last = np.arange(SAMPLES), np.full(SAMPLES, SOS)
    for step in range(tokens.LONGEST):
        logits, hidden, cell = decoder.run(None, {"tokens": last, "hidden": hidden, "cell": cell})
        logits = logits[:, : tokens.FIRST_COLUMN + columns]
        totals = np.exp((logits - logits.max(axis=1, keepdims=True)) / TEMPERATURE).cumsum(axis=1)
        last = (totals >= rng.random((len(going), 1)) * totals[:, -1:]).argmax(axis=1)
        vectors[going, step] = last
        going, last, hidden, cell = (each[last != EOS] for each in (going, last, hidden, cell))
        if not len(going):
            break
    return vectors


@cache
def _sessions() -> list[Any]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    names = (str(FOLDER / f"{name}.onnx") for name in ("encoder", "decoder"))
    return [onnxruntime.InferenceSession(n, options, ["CPUExecutionProvider"]) for n in names]

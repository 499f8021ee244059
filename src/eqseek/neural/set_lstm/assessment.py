"""How well a network does on random problems."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from eqseek.data.dataset import Array, Dataset
from eqseek.language.problems import Problems
from eqseek.language.reading import read
from eqseek.language.vocabulary import Vocabulary
from eqseek.neural.rewards import Judge
from eqseek.neural.set_lstm.loss import teacher_forced
from eqseek.neural.set_lstm.model import SymbolicRegressionModel

SOLVED = 0.999  # R²


class Assessment(NamedTuple):
    token_accuracy: float  # under teacher forcing
    median_r2: float  # of the greedy formula, fitted
    solved: float  # the share of problems on which that formula passes SOLVED


@np.errstate(all="ignore")
def best_r2(vocabulary: Vocabulary, problems: Problems, tokens: Array) -> Array:
    """Each problem's best fit among its sequences in `tokens` (problems, samples, length)."""
    scores = []
    for X, y, own in zip(problems.X, problems.y, tokens, strict=True):
        scores.append(Judge(Dataset.build(X, y)).grade(read(vocabulary, own)).r2.max())
    return np.array(scores)


@torch.no_grad()
def assess(model: SymbolicRegressionModel, problems: Problems) -> Assessment:
    code, answers = model.encode(problems.X, problems.y), torch.from_numpy(problems.tokens)
    loss = teacher_forced(model.decoder, code, answers, model.config.max_length, graded=True)
    greedy = model.generate(problems.X, problems.y).numpy()
    r2 = best_r2(model.tokenizer, problems, greedy[:, None])
    return Assessment(loss.accuracy or 0.0, float(np.median(r2)), float(np.mean(r2 > SOLVED)))

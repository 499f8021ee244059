"""How well a network does on random problems."""

from __future__ import annotations

from random import Random
from typing import NamedTuple

import numpy as np
import torch

from eqseek.language.problems import Problems, random_tokens
from eqseek.language.reading import read
from eqseek.language.vocabulary import Vocabulary
from eqseek.neural.rewards import Judge
from eqseek.neural.set_lstm.loss import teacher_forced
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.scoring.dataset import Array, Dataset

SOLVED = 0.999  # R²
DISTINCT_TEMPERATURE = 0.7  # with no repeats to waste, the likelier formulas are worth favouring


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


def solved_by(
    model: SymbolicRegressionModel, problems: Problems, samples: int, seed: int, distinct: bool
) -> dict[str, Array]:
    """Which problems the network's samples solve, and which two controls do, by the same fits."""
    own, chance = np.arange(len(problems.y)), Random(f"control {seed}")
    others = own.copy()
    for count in np.unique(problems.columns):  # so that the count of columns gives nothing away
        alike = problems.columns == count
        others[alike] = np.roll(own[alike], 1)

    def sampled(order: Array) -> Array:
        return model.generate(
            problems.X[order], problems.y[order], num_return_sequences=samples, seed=seed,
            temperature=DISTINCT_TEMPERATURE if distinct else 1, distinct=distinct,
        ).numpy()  # fmt: skip

    def drawn(columns: int) -> Array:
        tokens = np.zeros((0, length + 1), np.int64)
        while missing := samples - len(tokens):
            tokens = np.vstack([tokens, random_tokens(words, length, chance, columns, missing)])
            tokens = np.unique(tokens, axis=0) if distinct else tokens
        return tokens

    words, length = model.tokenizer, model.config.max_length
    writers = {
        "its own points": sampled(own),
        "another's points": sampled(others),
        "random formulas": np.array([drawn(count) for count in problems.columns.tolist()]),
    }
    return {
        name: best_r2(words, problems, tokens.reshape(len(own), samples, -1)) > SOLVED
        for name, tokens in writers.items()
    }

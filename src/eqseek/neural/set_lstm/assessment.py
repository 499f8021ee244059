"""How well a network does on random problems."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from eqseek.data.dataset import Array, Dataset
from eqseek.language.problems import Problems
from eqseek.language.reading import read
from eqseek.language.skeletons.problems import TrainingBatch
from eqseek.language.vocabulary import Vocabulary
from eqseek.neural.rewards import Judge
from eqseek.neural.set_lstm.loss import teacher_forced
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.skeleton_model import SkeletonModel

SOLVED = 0.999  # R²
DRAWS = 1000


class Assessment(NamedTuple):
    token_accuracy: float  # under teacher forcing
    median_r2: float  # of the greedy formula, fitted
    solved: float  # the share of problems on which that formula passes SOLVED

    def __str__(self) -> str:
        return (
            f"on unseen formulas: token accuracy {self.token_accuracy:.1%}, "
            f"median R² {self.median_r2:.3f}, {self.solved:.1%} solved"
        )


class SkeletonAssessment(NamedTuple):
    token_accuracy: float
    surprise: float  # minus the log-probability of a law's own skeleton, on average
    likely: float  # the share of laws whose own skeleton is drawn once in DRAWS, or more often

    def __str__(self) -> str:
        return (
            f"on fresh laws: token accuracy {self.token_accuracy:.1%}, "
            f"{self.surprise:.2f} nats a law, {self.likely:.1%} likelier than 1 in {DRAWS:,}"
        )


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


@torch.no_grad()
def assess_skeletons(model: SkeletonModel, batch: TrainingBatch) -> SkeletonAssessment:
    code, tokens = model.embed(batch.seen), torch.from_numpy(batch.tokens)
    columns = np.sum(batch.seen.order >= 0, axis=1)
    logits, answers, *_ = model.follow(code, tokens, columns)
    logs = model.log_probabilities(code, tokens, columns).numpy()
    accuracy = float((logits.argmax(1) == answers).float().mean())
    return SkeletonAssessment(accuracy, -float(logs.mean()), float(np.mean(logs > -np.log(DRAWS))))

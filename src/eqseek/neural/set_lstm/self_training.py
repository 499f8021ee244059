"""Self-training of a network that writes infix, with the kernels to fit its formulas."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor

from eqseek.data.dataset import Array, Dataset
from eqseek.expression.names import unnamed
from eqseek.expression.operator_choice import select_operators
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.kernels.evaluate import evaluate_all
from eqseek.language.problems import random_tokens
from eqseek.language.reading import read
from eqseek.language.vocabulary import Vocabulary
from eqseek.neural.elites import Elite
from eqseek.neural.rewards import Judge, reward
from eqseek.neural.set_lstm.model import SymbolicRegressionModel
from eqseek.neural.set_lstm.policies import Line
from eqseek.neural.set_lstm.recombination import LEADERS, LIBRARY_ROWS, TermLibrary
from eqseek.neural.set_lstm.rounds import Grades, Round, RoundSettings, Trainer


@dataclass(frozen=True)
class SelfTraining(RoundSettings):
    operators: frozenset[str] = DEFAULT_OPERATORS

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "operators", select_operators(self.operators))


class SelfTrainer(Trainer):
    model: SymbolicRegressionModel
    settings: SelfTraining

    def __init__(
        self, model: SymbolicRegressionModel, data: Dataset, settings: SelfTraining, seed: int
    ) -> None:
        self.columns = data.X.shape[1]
        model.check_columns(self.columns)
        self.chance = np.random.default_rng(seed)
        self.judge = Judge.split(data, settings.max_rows, self.chance)
        X, y = map(torch.tensor, self._shown(settings.operators))
        count = min(len(data), settings.max_rows)
        super().__init__(model, (X, y), count, settings, seed, settings.operators)
        rows = self.judge.training
        weights = np.sqrt(rows.shares) / (1 if rows.sigma is None else rows.sigma)
        weights = np.broadcast_to(weights, len(rows))
        self._library = TermLibrary(*(torch.tensor(a[:LIBRARY_ROWS]) for a in (rows.y, weights)))

    @np.errstate(all="ignore")  # wild candidates overflow, and then earn nothing
    def run_round(self, candidates: int | None = None) -> Round:
        return super().run_round(candidates)

    def _shown(self, operators: frozenset[str]) -> tuple[Array, Array]:
        return self.judge.X, self.judge.y

    def _random_tokens(self, count: int) -> list[Line]:
        chance, model = Random(int(self.chance.integers(2**62))), self.model
        length, operators = model.config.max_length, self.settings.operators
        tokens = random_tokens(model.tokenizer, length, chance, self.columns, count, operators)
        return [*map(tuple, tokens.tolist())]

    def _recombine(self, written: list[Line], count: int) -> list[Line]:
        words = self.model.tokenizer
        self._library.note(map(words.decode, written))
        return self.policy.writable(map(words.encode, self._best_sums(count, words)))

    def _best_sums(self, count: int, words: Vocabulary) -> list[str]:
        def evaluate(texts: list[str]) -> Tensor:
            formulas = [parse(text, unnamed(self.columns)) for text in texts]
            return torch.tensor(evaluate_all(formulas, self.judge.X[:LIBRARY_ROWS]))

        fitted = (words.decode(words.spell(elite.formula)) for elite in self.elites[:LEADERS])
        return self._library.best_sums(count, (t for t in fitted if "?" not in t), evaluate)

    def _fit(self, lines: list[Line]) -> Grades:
        graded = self.judge.grade(read(self.model.tokenizer, np.array(lines)))
        r2, rewards = graded.r2.tolist(), graded.rewards.tolist()
        return Grades(
            rewards,
            [len(formula) for formula in graded.formulas],
            lambda k: Elite(lines[k], graded.fitted(k), r2[k], rewards[k]),
        )

    def _validate(self) -> tuple[list[float], list[float]]:
        formulas = [elite.formula for elite in self.elites]
        scores = self.judge.validate(formulas)
        return scores.tolist(), reward(scores, np.array([*map(len, formulas)])).tolist()

"""The twelve problems of Nguyen and others, to measure PPO by. Nothing is trained on their laws."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.expression.operators import DEFAULT_OPERATORS
from eqseek.expression.parser import parse
from eqseek.expression.text import to_text
from eqseek.kernels.evaluate import evaluate
from eqseek.neural.gpt2.episode import PPO, Episode
from eqseek.neural.gpt2.model import ExpressionModel
from eqseek.refit.finish import finish
from eqseek.selection.front import Front
from eqseek.selection.scorer import Scorer

ROWS, FRESH_ROWS, MAX_SIZE = 20, 200, 50
SYMBOLS = ("x", "y")
# Each law, with the range of its inputs.
LAWS = (
    *((" + ".join(f"x**{k}" for k in range(1, degree + 1)), -1, 1) for degree in range(3, 7)),
    ("sin(x**2)*cos(x) - 1", -1, 1),
    ("sin(x) + sin(x + x**2)", -1, 1),
    ("log(x + 1) + log(x**2 + 1)", 0, 2),
    ("sqrt(x)", 0, 4),
    ("sin(x) + sin(y**2)", 0, 1),
    ("2*sin(x)*cos(y)", 0, 1),
    ("x**y", 0, 1),
    ("x**4 - x**3 + y**2/2 - y", 0, 1),
)


class Trial(NamedTuple):
    problem: str
    reward: float  # the mean of all samples
    best_r2: float  # of any sample, on the rows that were fitted
    r2: float  # of the pick, on fresh rows
    size: int  # of the pick
    formula: str


def draw(number: int, rows: int, chance: np.random.Generator) -> Dataset:
    text, low, high = LAWS[number - 1]
    law = parse(text, SYMBOLS)
    X = chance.uniform(low, high, (rows, len(law.columns)))
    return Dataset.build(X, evaluate(law, X))


@np.errstate(all="ignore")  # wild candidates overflow, and are then rejected
def trial(model: ExpressionModel, number: int, samples: int, settings: PPO, seed: int) -> Trial:
    """One episode of exactly so many samples, on the problem of this number."""
    chance = np.random.default_rng([seed, number])
    data, fresh = draw(number, ROWS, chance), draw(number, FRESH_ROWS, chance)
    episode, total = Episode(model, data, settings, seed), 0.0
    while count := min(settings.batch_size, samples - episode.last.samples):
        total += episode.run_round(count).reward * count
    front = Front(Scorer(data), DEFAULT_OPERATORS, MAX_SIZE)
    front.offer(episode.offers())
    front.settle()
    members, place, _ = finish(front, data)
    pick = members[place].formula
    r2 = 1 - np.mean((evaluate(pick, fresh.X) - fresh.y) ** 2) / np.var(fresh.y)
    scores = total / samples, episode.last.best_r2, float(r2) if r2 <= 1 else -np.inf
    return Trial(f"Nguyen-{number}", *scores, len(pick), to_text(pick, SYMBOLS))

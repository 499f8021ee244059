"""Two controls for whether the set-LSTM reads its input. Its benchmark uses them too."""

from random import Random

import numpy as np

from eqseek.language.problems import random_tokens
from eqseek.neural.set_lstm.assessment import SOLVED, best_r2

DISTINCT_TEMPERATURE = 0.7  # with no repeats to waste, the likelier formulas are worth favouring


def solved_by(model, problems, samples, seed, distinct):
    """Which problems the network's samples solve, and which two controls do, by the same fits."""
    own, chance = np.arange(len(problems.y)), Random(f"control {seed}")
    others = own.copy()
    for count in np.unique(problems.columns):  # so that the count of columns gives nothing away
        alike = problems.columns == count
        others[alike] = np.roll(own[alike], 1)

    def sampled(order):
        return model.generate(
            problems.X[order], problems.y[order], num_return_sequences=samples, seed=seed,
            temperature=DISTINCT_TEMPERATURE if distinct else 1, distinct=distinct,
        ).numpy()  # fmt: skip

    def drawn(columns):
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

"""Formulas sampled a second, and where self-training's time goes.

python benchmarks/set_lstm_speed.py [--threads 2]
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from eqseek import SymbolicRegressor
from eqseek.kernels import least_squares
from eqseek.language.problems import FormulaPool
from eqseek.language.reading import read
from eqseek.neural.set_lstm import SymbolicRegressionModel, self_training

SETS, SAMPLES, REPEATS = 64, 32, 5


def sampling(threads: int, batches: int = 20) -> None:
    """From points to formulas that are ready to fit. Each thread takes whole batches."""
    model = SymbolicRegressionModel.from_pretrained()
    pool = FormulaPool(model.tokenizer, 4, 50, 2000, seed=1)

    def sample(seed: int) -> int:
        X, y, _, _ = pool.draw(SETS, 64, seed)
        tokens = model.generate(X, y, temperature=1, num_return_sequences=SAMPLES, seed=seed)
        return len(read(model.tokenizer, tokens.numpy()).formulas)

    sample(0)
    rates = []
    with ThreadPoolExecutor(threads) as executor:
        for _ in range(REPEATS):
            began = time.perf_counter()
            rates.append(sum(executor.map(sample, range(batches))) / (time.perf_counter() - began))
    print(f"{statistics.median(rates):,.0f} formulas a second on {threads} thread(s)")


def shares(evaluations: int = 200_000) -> None:
    """One fit of the engine on one thread, with a law that it has no tokens for."""
    X = np.random.default_rng(0).uniform(-3, 3, (500, 2))
    y = np.abs(X[:, 0] - np.arctan(X[:, 1])) * np.tanh(X[:, 1] + 1)
    model = SymbolicRegressor(engine="selftrain:small", max_evaluations=1, n_jobs=1, random_state=0)
    model.fit(X, y)
    spent: Counter[str] = Counter()

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments)
            spent[part] += time.perf_counter() - began
            return result

        return wrapper

    with ExitStack() as patches:
        for part, owner, name in (
            ("network, sampling", self_training.SelfTrainer, "_sample"),
            ("network, learning", self_training.SelfTrainer, "_learn"),
            ("fitting", least_squares, "_fit_batch"),
        ):
            patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        seconds = model.set_params(max_evaluations=evaluations).fit(X, y).result_.seconds
    spent["Python and the rest"] = seconds - spent.total()
    print(f"Self-training: {evaluations / seconds:,.0f} candidates a second")
    for part, own in spent.items():
        print(f"  {part:22}{own / seconds:4.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    torch.set_num_threads(1)
    sampling(parser.parse_args().threads)
    shares()
